"""The workloads: their inputs, the peers' tiles, and the results in plain NumPy."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
F16, F32 = np.float16, np.float32
CONST = 3.0
TILE = 8192
"""Elements. Such tiles fit 192 KiB with double buffering, and Triton needs a power of two."""
SHAPES = {
    "add3": (16 << 20,),
    "reverse_sequence": (64, 512, 512),
    "softmax": (4096, 1024),
    "matmul": (1024, 1024),
    "scale": (8, 64, 112, 112),
}


def inputs(workload: str, shape: tuple[int, ...]) -> list[Array]:
    rng = np.random.default_rng(0)
    if workload == "scale":
        return [rng.standard_normal(each, F32) for each in (shape, shape[1:2], shape[1:2])]
    count = 2 if workload in ("add3", "matmul") else 1
    arrays: list[Array] = [rng.standard_normal(shape, F32).astype(F16) for _ in range(count)]
    if workload == "reverse_sequence":
        arrays.append(rng.integers(1, shape[1] + 1, shape[0], np.int32))
    return arrays


def rows_per_tile(rows: int, width: int) -> int:
    return min(rows, TILE // width)


def matmul_tiles(n: int) -> tuple[int, int]:
    return min(n, 128), min(n, 64)  # output tile side, K step


def plane_tile(plane: int) -> int:
    return plane // -(-plane // TILE)  # 112*112 -> two tiles of 6272


def add3(x: Array, y: Array) -> Array:
    return x + y + F16(CONST)


def reverse_sequence(x: Array, lengths: Array) -> Array:
    out = x.copy()
    for b, n in enumerate(lengths):
        out[b, :n] = x[b, :n][::-1]
    return out


def softmax(x: Array) -> Array:
    e = x.astype(F32)
    e -= e.max(axis=1, keepdims=True)
    np.exp(e, out=e)
    e /= e.sum(axis=1, keepdims=True)
    return e.astype(F16)


def matmul(a: Array, b: Array) -> Array:
    return (a.astype(F32) @ b.astype(F32)).astype(F16)


def scale(x: Array, factor: Array, bias: Array) -> Array:
    out = x * factor[:, None, None]
    out += bias[:, None, None]
    return out
