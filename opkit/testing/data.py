"""The values that a case's inputs take."""

from __future__ import annotations

import zlib
from math import prod
from typing import Any

import numpy as np

from opkit.device.arithmetic import Array, convert
from opkit.spec.dtypes import DType
from opkit.spec.errors import InputError

MAX_CASE_BYTES = 1 << 30
"""The most that the drawn inputs of one case may take. A golden needs several times as much."""


def generator(seed: int, *names: str) -> np.random.Generator:
    """Random numbers that depend on the seed and the names, and not on what else is run."""
    return np.random.default_rng([seed, *(zlib.crc32(name.encode()) for name in names)])


def drawn_bytes(name: str, shape: tuple[Any, ...], dtype: DType) -> int:
    if not all(isinstance(extent, int | np.integer) and extent >= 0 for extent in shape):
        raise InputError(
            f"{name} is a tuple, so a shape, but {shape} is not one; use a list for values"
        )
    return prod(map(int, shape)) * dtype.size


def draw(rng: np.random.Generator, shape: tuple[int, ...], dtype: DType, exact: bool) -> Array:
    """Normal floats. Integers span their type for an exact operator, and are small for the rest."""
    if dtype.kind == "complex":
        return np.asarray(rng.standard_normal(shape) + 1j * rng.standard_normal(shape), dtype.numpy)
    if dtype.is_float:
        precision = np.float64 if dtype is DType.f64 else np.float32
        return np.asarray(rng.standard_normal(shape, precision)).astype(dtype.numpy, copy=False)
    least, greatest = dtype.limits
    if not exact:
        least, greatest = max(least, -100), min(greatest, 100)
    return np.asarray(rng.integers(least, greatest, shape, dtype.numpy, endpoint=True))


def as_dtype(name: str, values: Any, dtype: DType) -> Array:
    """Values as an array of a dtype. Floats are rounded once, and integers must fit exactly."""
    try:
        array = np.asarray(values)
    except ValueError as error:
        raise InputError(f"{name} is not an array: {error}") from None
    if array.dtype == dtype.numpy:
        return array
    if array.dtype.kind in "OSU" or (array.dtype.kind == "c" and dtype.kind != "complex"):
        raise InputError(f"{name} holds {array.dtype} values, which cannot be {dtype}")
    with np.errstate(all="ignore"):
        if dtype.is_float:
            return convert(array.reshape(-1), dtype).reshape(array.shape)
        result = array.astype(dtype.numpy)
    if dtype.kind != "complex" and (wrong := array[result != array]).size:
        raise InputError(f"{name} holds {wrong[0]}, which {dtype} cannot")
    return result
