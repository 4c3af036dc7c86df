"""Large inputs for every library operator, each with the same work in plain NumPy.

The shapes are awkward on purpose: odd sizes, short last axes, broadcasts and padded layouts.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np

from benchmarks.peers import on_numpy
from opkit.spec.dtypes import DType
from opkit.testing import Array

RNG = np.random.default_rng(0)


class Workload(NamedTuple):
    operator: str
    inputs: tuple[Array, ...]
    plain: Callable[..., Array]
    attributes: Mapping[str, Any] = {}
    signature: Mapping[str, str] = {}

    def __str__(self) -> str:
        shapes = ", ".join("×".join(map(str, array.shape)) for array in self.inputs)
        given = (f"{name}={value}" for name, value in {**self.attributes, **self.signature}.items())
        return " ".join([self.operator, str(self.inputs[0].dtype), shapes, *given])


def drawn(dtype: str, *shape: int) -> Array:
    if DType[dtype].is_float:
        return RNG.standard_normal(shape, np.float32).astype(DType[dtype].numpy)
    return RNG.integers(-100, 100, shape).astype(DType[dtype].numpy)


def in_f32(function: Callable[..., Array]) -> Callable[..., Array]:
    return lambda x, *rest: function(*(a.astype(np.float32) for a in (x, *rest))).astype(x.dtype)


def add3(dtype: str, *shape: int) -> Workload:
    inputs = drawn(dtype, *shape), drawn(dtype, *shape)
    return Workload("add3", inputs, in_f32(lambda a, b: a + b + 3), {"const_bias": 3.0})


def cast(source: str, target: str, *shape: int) -> Workload:
    x = drawn(source, *shape)
    return Workload("cast", (x,), lambda x: x.astype(DType[target].numpy), {}, {"y": target})


def gelu(dtype: str, *shape: int) -> Workload:
    plain = in_f32(lambda x: x / 2 * (1 + np.tanh(0.7978846 * (x + 0.044715 * x * x * x))))
    return Workload("gelu", (drawn(dtype, *shape),), plain)  # NumPy has no erf


def scale(dtype: str, *shape: int) -> Workload:
    inputs = drawn(dtype, *shape), drawn(dtype, shape[1]), drawn(dtype, shape[1])
    channels = (-1,) + (1,) * (len(shape) - 2)
    return Workload("scale", inputs, lambda x, s, b: x * s.reshape(channels) + b.reshape(channels))


def softmax(dtype: str, *shape: int, axis: int = -1) -> Workload:
    def plain(x: Array) -> Any:
        powers = np.exp(x - x.max(axis, keepdims=True))
        return powers / powers.sum(axis, keepdims=True)

    return Workload("softmax", (drawn(dtype, *shape),), in_f32(plain), {"axis": axis})


def layer_norm(dtype: str, *shape: int) -> Workload:
    def plain(x: Array, gamma: Array, beta: Array) -> Any:
        deviation = np.sqrt(x.var(-1, keepdims=True) + 1e-5)
        return (x - x.mean(-1, keepdims=True)) / deviation * gamma + beta

    inputs = drawn(dtype, *shape), drawn(dtype, shape[-1]), drawn(dtype, shape[-1])
    return Workload("layer_norm", inputs, in_f32(plain))


def reduce(kind: str, dtype: str, *shape: int, axes: tuple[int, ...]) -> Workload:
    plain = in_f32(lambda x: getattr(x, kind)(axes))
    return Workload(f"reduce_{kind}", (drawn(dtype, *shape),), plain, {"axes": list(axes)})


def reverse(dtype: str, *shape: int, seq_dim: int, batch_dim: int) -> Workload:
    def plain(x: Array, lengths: Array) -> Array:
        y = x.copy()
        source, target = (np.moveaxis(a, (batch_dim, seq_dim), (0, 1)) for a in (x, y))
        for batch, length in enumerate(lengths):
            target[batch, :length] = source[batch, :length][::-1]
        return y

    lengths = RNG.integers(1, shape[seq_dim] + 1, shape[batch_dim], np.int32)
    attributes = {"seq_dim": seq_dim, "batch_dim": batch_dim}
    return Workload("reverse_sequence", (drawn(dtype, *shape), lengths), plain, attributes)


def gather(dtype: str, *shape: int, picks: int, axis: int = 0) -> Workload:
    inputs = drawn(dtype, *shape), RNG.integers(0, shape[axis], picks, np.int32)
    return Workload("gather", inputs, lambda x, indices: x.take(indices, axis), {"axis": axis})


def transpose(dtype: str, *shape: int, perm: tuple[int, ...]) -> Workload:
    x = drawn(dtype, *shape)
    return Workload("transpose", (x,), lambda x: x.transpose(perm).copy(), {"perm": list(perm)})


def trans_data(dtype: str, *shape: int, source: str, target: str) -> Workload:
    """Arrays are logical, so the launch also converts to or from the stored layout."""
    channels = (-1, 1) if source == "NHWC" else (1, -1) if target == "NHWC" else (0, 0)
    return Workload(
        "trans_data",
        (drawn(dtype, *shape),),
        lambda x: np.moveaxis(x, *channels).copy(),
        signature={"x": source, "y": target},
    )


def matmul(
    dtype: str,
    left: tuple[int, ...],
    right: tuple[int, ...],
    layout: str = "",
    transposed: tuple[bool, bool] = (False, False),
) -> Workload:
    """Plain NumPy uses BLAS wherever that is exact enough: for all but i32."""
    wide = {"i8": np.float64, "i32": np.int32}.get(dtype, np.float32)
    result = (DType[dtype] if DType[dtype].is_float else DType.i32).numpy

    def turned(*operands: Array) -> Iterator[Array]:
        return (x.swapaxes(-1, -2) if t else x for x, t in zip(operands, transposed, strict=True))

    return Workload(
        "matmul",
        tuple(x.copy() for x in turned(drawn(dtype, *left), drawn(dtype, *right))),
        lambda a, b: np.matmul(*turned(a.astype(wide), b.astype(wide))).astype(result),
        {f"transpose_x{place + 1}": True for place in (0, 1) if transposed[place]},
        {"x1": layout} if layout else {},
    )


def awkward() -> Iterator[Workload]:
    yield Workload("add", (drawn("f16", 2_000_003), drawn("f16", 2_000_003)), np.add)
    yield Workload("add", (drawn("f32", 300_007, 3), drawn("f32", 3)), np.add)
    yield Workload("sub", (drawn("bf16", 1009, 1), drawn("bf16", 1, 1013)), np.subtract)
    yield Workload("mul", (drawn("i32", 37, 1, 53, 7), drawn("i32", 101, 1, 7)), np.multiply)
    yield Workload("div", (drawn("f32", 100_003, 11), drawn("f32", 100_003, 1)), np.divide)
    yield Workload("pow", (abs(drawn("f32", 1_000_003)), drawn("f32", 1_000_003)), np.power)
    yield Workload("maximum", (drawn("f16", 1021, 1031), drawn("f16", 1031)), np.maximum)
    yield Workload("minimum", (drawn("bf16", 1_000_003), drawn("bf16", 1)), np.minimum)
    yield add3("bf16", 1_000_003)
    yield cast("f32", "i8", 1_000_003)
    yield cast("i64", "bf16", 1_000_003)
    yield gelu("f16", 1_000_003)
    yield scale("f32", 200_003, 5)
    yield scale("f16", 3, 67, 71, 73)
    yield scale("f16", 31, 35, 29, 31)._replace(signature={"x": "NC1HWC0"})
    yield softmax("f32", 300_007, 3)
    yield softmax("bf16", 7, 150_001)
    yield softmax("f16", 53, 1009, 19, axis=1)
    yield layer_norm("bf16", 1301, 771)
    yield layer_norm("f32", 150_001, 7)
    yield reduce("sum", "f32", 200_003, 5, axes=(0,))
    yield reduce("sum", "f16", 331, 3001, axes=(1,))
    yield reduce("mean", "bf16", 31, 67, 23, 23, axes=(0, 2, 3))
    yield reverse("f16", 80_021, 13, seq_dim=1, batch_dim=0)
    yield reverse("i8", 11, 100_003, seq_dim=1, batch_dim=0)
    yield reverse("f32", 17, 211, 301, seq_dim=1, batch_dim=0)
    yield reverse("f16", 1001, 1021, seq_dim=0, batch_dim=1)
    yield reverse("f16", 4001, 257, seq_dim=0, batch_dim=1)
    yield reverse("f32", 503, 131, 17, seq_dim=0, batch_dim=1)
    yield gather("f16", 5003, 771, picks=2003)
    yield gather("f32", 1009, 1013, picks=997, axis=1)
    yield gather("f16", 50_021, 33, picks=30_011)
    yield gather("f32", 200_003, 5, picks=100_003)
    yield gather("i32", 1_000_003, picks=200_003)
    yield transpose("f16", 1021, 1031, perm=(1, 0))
    yield transpose("i8", 300_007, 3, perm=(1, 0))
    yield transpose("f32", 7, 131, 17, 67, perm=(0, 2, 1, 3))
    yield transpose("i64", 5, 6, 7, 5, 6, 7, 5, 3, perm=(7, 2, 5, 0, 3, 6, 1, 4))
    yield trans_data("f16", 1021, 1031, source="ND", target="FRACTAL_NZ")
    yield trans_data("f16", 3000, 17, 19, source="ND", target="FRACTAL_NZ")
    yield trans_data("f32", 3000, 17, 19, source="FRACTAL_NZ", target="ND")
    yield trans_data("f16", 7, 3, 223, 227, source="NCHW", target="NC1HWC0")
    yield matmul("bf16", (701, 513), (513, 997))
    yield matmul("f16", (701, 513), (513, 997), "FRACTAL_NZ")
    yield matmul("f32", (300_007, 3), (3, 3))
    yield matmul("f16", (1000, 4, 4), (1000, 4, 4))
    yield matmul("i8", (701, 513), (513, 997))
    yield matmul("i32", (255, 257), (257, 259))
    yield matmul("i32", (300_007, 3), (3, 3))


def growing(times: int) -> Iterator[Workload]:
    """Inputs that already fill every core at `times` = 1."""
    yield add3("f16", 1_500_007 * times)
    yield softmax("f32", 1001 * times, 1003)
    yield reverse("f16", 61 * times, 101, 301, seq_dim=1, batch_dim=0)
    yield transpose("f16", 1021 * times, 1031, perm=(1, 0))
    yield matmul("f16", (1501 * times, 513), (513, 509))


def small() -> Iterator[Workload]:
    yield add3("f16", 4096)
    yield softmax("f16", 8, 100)
    yield reverse("f16", 4, 9, 5, seq_dim=1, batch_dim=0)
    yield matmul("f16", (33, 17), (17, 65))


def of_peers() -> Iterator[Workload]:
    """The five that `benchmarks.peers` gives to other interpreters."""
    shapes = on_numpy.SHAPES
    yield add3("f16", *shapes["add3"])
    yield reverse("f16", *shapes["reverse_sequence"], seq_dim=1, batch_dim=0)
    yield softmax("f16", *shapes["softmax"])
    yield matmul("f16", shapes["matmul"], shapes["matmul"])
    yield scale("f32", *shapes["scale"])
