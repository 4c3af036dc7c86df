"""Random large inputs for the library's operators: any dtype, rank, axis, layout and broadcast."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import partial
from math import prod
from typing import TypeVar

import numpy as np

from benchmarks import workloads
from benchmarks.workloads import Workload, drawn

T = TypeVar("T")
Shape = tuple[int, ...]
LEAST, MOST = 1_000_000, 3_000_000
"""Elements in a workload's largest tensor."""
FLOATS = "f16", "bf16", "f32"
WIDTHS = "i8", "f16", "f32", "i64"
"""A dtype of each size, for the operators that only move data."""
PAIRS: dict[str, np.ufunc] = {
    "add": np.add,
    "sub": np.subtract,
    "mul": np.multiply,
    "minimum": np.minimum,
    "maximum": np.maximum,
    "div": np.divide,
    "pow": np.power,
}


class Draw:
    def __init__(self, seed: int) -> None:
        self.rng = np.random.default_rng(seed)

    def one_of(self, *choices: T) -> T:
        return choices[self.rng.integers(len(choices))]

    def extents(self, size: float, rank: int) -> Shape:
        """The logarithm of the size is cut at random places, so short axes are common."""
        return tuple(round(size**share) for share in self.rng.dirichlet([1] * rank).tolist())

    def shape(self, least_rank: int, most_rank: int) -> Shape:
        rank = self.one_of(*range(least_rank, most_rank + 1))
        while not LEAST <= prod(shape := self.extents(self.rng.uniform(LEAST, MOST), rank)) <= MOST:
            pass
        return shape

    def axes(self, shape: Shape) -> list[int]:
        return [int(axis) for axis in self.rng.permutation(len(shape))]

    def broadcast(self, shape: Shape) -> tuple[Shape, Shape]:
        """Two shapes that broadcast to this one."""
        pairs = [self.one_of((n, n), (n, n), (n, 1), (1, n)) for n in shape]
        return tuple(left for left, _ in pairs), tuple(right for _, right in pairs)

    def pair(self, name: str) -> Workload:
        dtype = self.one_of(*FLOATS, *["i32"] * (name not in ("div", "pow")))
        x1, x2 = (drawn(dtype, *shape) for shape in self.broadcast(self.shape(1, 5)))
        return Workload(name, (abs(x1) if name == "pow" else x1, x2), PAIRS[name])

    def cast(self) -> Workload:
        source = self.one_of(*FLOATS, "i8", "i32", "i64")
        return workloads.cast(source, self.one_of(*FLOATS, "i8", "i32", "i64"), *self.shape(1, 3))

    def scale(self) -> Workload:
        work = workloads.scale(self.one_of("f16", "f32"), *self.shape(2, 4))
        return work._replace(signature={"x": self.one_of("ND", "NC1HWC0")})

    def softmax(self) -> Workload:
        shape = self.shape(1, 4)
        return workloads.softmax(self.one_of(*FLOATS), *shape, axis=self.axes(shape)[0])

    def reduce(self, kind: str) -> Workload:
        shape = self.shape(1, 5)
        axes = self.axes(shape)[: self.rng.integers(len(shape)) + 1]
        return workloads.reduce(kind, self.one_of(*FLOATS), *shape, axes=tuple(sorted(axes)))

    def reverse_sequence(self) -> Workload:
        shape = self.shape(2, 4)
        seq_dim, batch_dim, *_ = self.axes(shape)
        return workloads.reverse(self.one_of(*WIDTHS), *shape, seq_dim=seq_dim, batch_dim=batch_dim)

    def gather(self) -> Workload:
        """The table or the result has the drawn shape, and the other is up to 100 times smaller."""
        shape = list(self.shape(1, 3))
        axis = self.axes(tuple(shape))[0]
        fewer = max(1, round(shape[axis] / 100 ** self.rng.random()))
        shape[axis], picks = self.one_of((shape[axis], fewer), (fewer, shape[axis]))
        return workloads.gather(self.one_of(*WIDTHS), *shape, picks=picks, axis=axis)

    def transpose(self) -> Workload:
        shape = self.shape(2, 6)
        while (perm := self.axes(shape)) == sorted(perm):
            pass
        return workloads.transpose(self.one_of(*WIDTHS), *shape, perm=tuple(perm))

    def trans_data(self) -> Workload:
        pair = self.one_of(
            ("ND", "FRACTAL_NZ"), ("NCHW", "NC1HWC0"), ("NHWC", "NC1HWC0"), ("NCHW", "NHWC")
        )
        source, target = self.one_of(pair, pair[::-1])
        dtype = self.one_of(*WIDTHS)
        return workloads.trans_data(dtype, *self.shape(2, 4), source=source, target=target)

    def matmul(self) -> Workload:
        dtype, layout = self.one_of(
            *((dtype, "") for dtype in (*FLOATS, "i8", "i32")), ("f16", "FRACTAL_NZ")
        )
        rank = self.one_of(3, 4)
        while True:
            *batch, m, k, n = self.extents(LEAST ** self.rng.uniform(1, 1.6), rank)
            if LEAST <= prod(batch) * max(m * k, k * n, m * n) <= MOST:
                break
        turned = self.one_of(False, True), self.one_of(False, True)
        return workloads.matmul(dtype, (*batch, m, k), (*batch, k, n), layout, turned)

    def floats(self, make: Callable[..., Workload], least_rank: int) -> Workload:
        return make(self.one_of(*FLOATS), *self.shape(least_rank, 3))


def at_random(seed: int, rounds: int) -> Iterator[Workload]:
    """In each round, one workload for each of the library's operators."""
    draw = Draw(seed)
    makers: list[Callable[[], Workload]] = [
        *(partial(draw.pair, name) for name in PAIRS),
        partial(draw.floats, workloads.add3, 1),
        partial(draw.floats, workloads.gelu, 1),
        partial(draw.floats, workloads.layer_norm, 1),
        partial(draw.reduce, "sum"),
        partial(draw.reduce, "mean"),
        draw.cast,
        draw.scale,
        draw.softmax,
        draw.reverse_sequence,
        draw.gather,
        draw.transpose,
        draw.trans_data,
        draw.matmul,
    ]
    return (make() for make in makers * rounds)
