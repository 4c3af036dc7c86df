"""The values that a case's inputs take."""

from __future__ import annotations

import zlib
from collections.abc import Sequence
from math import prod
from typing import Any

import numpy as np

from opkit.device.arithmetic import Array, convert
from opkit.device.halves import converted
from opkit.spec.dtypes import DType
from opkit.spec.errors import InputError
from opkit.testing.values.compare import PRECISIONS

MAX_CASE_BYTES = 1 << 30
"""The most that the drawn inputs of one case may take. A golden needs several times as much."""
_PATTERNS = 1 << 16
_ZERO = bytes(16)
_USUAL_RANGE = (-2, 2)  # the vendor's, where a table gives none


def generator(seed: int, *names: str) -> np.random.Generator:
    """Random numbers that depend on the seed and the names, and not on what else is run."""
    return np.random.default_rng([seed, *(zlib.crc32(name.encode()) for name in names)])


def hollow(name: str, shape: tuple[Any, ...], dtype: DType) -> Array:
    """An array of zeros that takes no memory."""
    try:
        return np.ndarray(shape, dtype.numpy, _ZERO, strides=(0,) * len(shape))
    except (TypeError, ValueError, OverflowError):
        message = f"{name} is a tuple, so a shape, but no tensor has the shape {shape}"
        raise InputError(f"{message}; values go in a list") from None


def draw(rng: np.random.Generator, shape: tuple[int, ...], dtype: DType, exact: bool) -> Array:
    """Normal floats. Integers span their type for an exact operator, and are small for the rest."""
    if dtype.kind == "complex":
        return np.asarray(rng.standard_normal(shape) + 1j * rng.standard_normal(shape), dtype.numpy)
    if dtype.is_float:
        precision = np.float64 if dtype is DType.f64 else np.float32
        if dtype.size == 2 and prod(shape) > 2 * _PATTERNS:
            # There are only so many such numbers, and to pick one is quicker than to draw one.
            picks = rng.integers(0, _PATTERNS, shape, np.uint16)
            picked: Array = draw(rng, (_PATTERNS,), dtype, exact)[picks]
            return picked
        return converted(np.asarray(rng.standard_normal(shape, precision)), dtype.numpy)
    least, greatest = dtype.limits
    if not exact:
        least, greatest = max(least, -100), min(greatest, 100)
    return np.asarray(rng.integers(least, greatest, shape, dtype.numpy, endpoint=True))


def draw_large(rng: np.random.Generator, shape: tuple[int, ...], dtype: DType) -> Array:
    """Whole numbers whose exponentials overflow f32 or vanish in it, and whose products fit f16.

    Their differences are exact in every float type, so a stable formula loses no accuracy on them.
    """
    return np.asarray(rng.integers(112, 128, shape) * rng.choice((-1, 1), shape), dtype.numpy)


def draw_between(
    rng: np.random.Generator, shape: tuple[int, ...], dtype: DType, bounds: Sequence[float | None]
) -> Array:
    """Uniform values between the first two bounds. The bounds and any further values appear."""
    low, high = (
        usual if b is None else b for b, usual in zip(bounds[:2], _USUAL_RANGE, strict=True)
    )
    wanted = [low, high, *(value for value in bounds[2:] if value is not None)]
    with np.errstate(all="ignore"):
        if dtype.kind in ("float", "complex"):
            limit = PRECISIONS[dtype].largest
            first, last = np.clip([low, high], -limit, limit)
            share = rng.random((2, *shape))
            real, imaginary = np.where(low == high, low, first * (1 - share) + last * share)
            result = np.array(
                real + 1j * imaginary if dtype.kind == "complex" else real, dtype.numpy
            )
        else:
            least, greatest = dtype.limits
            wanted = [
                int(min(max(value, least), greatest)) if value == value else 0 for value in wanted
            ]
            first, last = sorted(map(int, wanted[:2]))
            result = np.array(rng.integers(first, last, shape, dtype.numpy, endpoint=True))
        sprinkle(rng, result, wanted, share=0)
    return result


def special_values(dtype: DType) -> list[Any]:
    if dtype not in PRECISIONS:
        return [*dtype.limits, 0]
    subnormal = PRECISIONS[dtype].smallest_normal / 4
    return [np.nan, np.inf, -np.inf, 0.0, -0.0, subnormal, -subnormal]


def sprinkle(
    rng: np.random.Generator, array: Array, values: Sequence[Any], share: float = 0.1
) -> None:
    """Put values at random places: each at least once if there is room, and in a share of all."""
    count = min(array.size, max(len(values), int(array.size * share)))
    places = rng.choice(array.size, count, replace=False)
    array.reshape(-1)[places] = np.resize(np.array(values, array.dtype), count)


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
