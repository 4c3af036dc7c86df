"""Warm launches through `opkit.load`, with every check on, beside plain NumPy.

python benchmarks/launches.py
"""

from __future__ import annotations

import time
import tracemalloc
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from rich.console import Console
from rich.table import Table

import opkit
from opkit.testing import Array

RNG = np.random.default_rng(0)


class Workload(NamedTuple):
    label: str
    elements: int
    model: Callable[[], Array]
    plain: Callable[[], Array]


def normal(shape: tuple[int, ...], dtype: type[np.floating[Any]]) -> Array:
    return RNG.standard_normal(shape, np.float32).astype(dtype)


def add3(mebi: int) -> Workload:
    x1, x2 = normal((mebi << 20,), np.float16), normal((mebi << 20,), np.float16)
    model = partial(opkit.load("add3"), x1, x2, const_bias=3.0)
    return Workload(f"add3 f16 {mebi} Mi", x1.size, model, lambda: x1 + x2 + np.float16(3))


def reverse(shape: tuple[int, ...], seq_dim: int, batch_dim: int) -> Workload:
    x = normal(shape, np.float16)
    lengths = RNG.integers(1, shape[seq_dim] + 1, shape[batch_dim], dtype=np.int32)

    def plain() -> Array:
        y = x.copy()
        source, target = (np.moveaxis(a, (batch_dim, seq_dim), (0, 1)) for a in (x, y))
        for batch, length in enumerate(lengths):
            target[batch, :length] = source[batch, :length][::-1]
        return y

    model = partial(
        opkit.load("reverse_sequence"), x, lengths, seq_dim=seq_dim, batch_dim=batch_dim
    )
    return Workload(f"reverse f16 {'×'.join(map(str, shape))} on {seq_dim}", x.size, model, plain)


def scale(shape: tuple[int, ...]) -> Workload:
    x, factor, bias = (normal(each, np.float32) for each in (shape, shape[1:2], shape[1:2]))
    channels = (-1,) + (1,) * (len(shape) - 2)
    return Workload(
        f"scale f32 {'×'.join(map(str, shape))}",
        x.size,
        partial(opkit.load("scale"), x, factor, bias),
        lambda: x * factor.reshape(channels) + bias.reshape(channels),
    )


def workloads() -> Iterator[Workload]:
    yield from map(add3, (4, 16, 64))
    yield reverse((64, 512, 512), 1, 0)
    yield reverse((300_007, 13), 1, 0)
    yield reverse((41, 100_003), 1, 0)
    yield reverse((4001, 1021), 0, 1)
    yield scale((8, 64, 112, 112))
    yield scale((1_000_003, 5))


def best_of(function: Callable[[], Array], runs: int = 3) -> float:
    times = []
    for _ in range(runs):
        started = time.process_time()
        function()
        times.append(time.process_time() - started)
    return min(times)


def peak_bytes(function: Callable[[], Array]) -> int:
    tracemalloc.start()
    function()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def main() -> None:
    table = Table("workload", "opkit s", "NumPy s", "ratio", "s/M", "peak MB", box=None)
    for label, elements, model, plain in workloads():
        np.testing.assert_array_equal(model(), plain())
        ours, theirs = best_of(model), best_of(plain)
        table.add_row(
            label,
            f"{ours:.3f}",
            f"{theirs:.3f}",
            f"{ours / theirs:.1f}",
            f"{ours / elements * 1e6:.3f}",
            f"{peak_bytes(model) / 1e6:.0f}",
        )
    Console().print(table)


if __name__ == "__main__":
    main()
