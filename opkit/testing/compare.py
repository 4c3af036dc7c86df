"""Comparing an output with its golden. Every element must agree."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from opkit.device.arithmetic import UNSIGNED, Array
from opkit.spec.dtypes import DType
from opkit.spec.findings import Location

WORST = 5


class Precision(NamedTuple):
    tolerance: float
    """The default limit on the relative error."""
    smallest_normal: float


PRECISIONS = {
    DType.f16: Precision(2**-9, 2**-14),
    DType.bf16: Precision(2**-6, 2**-126),
    DType.f32: Precision(2**-19, 2**-126),
    DType.f64: Precision(2**-48, 2**-1022),
    DType.c64: Precision(2**-19, 2**-126),
    DType.c128: Precision(2**-48, 2**-1022),
}


class Element(NamedTuple):
    position: tuple[int, ...]
    actual: Any
    expected: Any
    ulps: int | None
    """How many representable values apart they are, if both are finite real floats."""
    core: int | None = None
    location: Location | None = None


@dataclass(frozen=True)
class Comparison:
    output: str
    total: int
    wrong: int = 0
    used: float = 0.0
    """The largest error, as a share of what is allowed there."""
    tolerance: float | None = None
    """None for bit for bit."""
    worst: tuple[Element, ...] = ()


def compare(
    output: str,
    actual: Array,
    expected: Array,
    dtype: DType,
    tolerance: float | None,
    scale: Array | None = None,
) -> Comparison:
    """Compare two arrays of one shape and dtype: bit for bit, or within a relative tolerance.

    The error may be `tolerance` times the largest of the expected value, its `scale` and the
    smallest normal number. NaN matches only NaN, and an infinity only itself.
    """
    shape = actual.shape
    ours, theirs = (np.ascontiguousarray(array).reshape(-1) for array in (actual, expected))
    bits = UNSIGNED.get(dtype.size, np.dtype(f"V{dtype.size}"))
    differing = np.flatnonzero(ours.view(bits) != theirs.view(bits))
    if not differing.size:
        return Comparison(output, actual.size, tolerance=tolerance)
    wide = np.complex128 if dtype.kind == "complex" else np.float64
    with np.errstate(all="ignore"):
        got, wanted = ours[differing].astype(wide), theirs[differing].astype(wide)
        error = np.nan_to_num(np.abs(got - wanted), nan=np.inf, posinf=np.inf)
        if tolerance is None:
            share, wrong = error, np.arange(differing.size)
        else:
            size = np.maximum(np.abs(wanted), PRECISIONS[dtype].smallest_normal)
            if scale is not None:
                extra = np.broadcast_to(scale, shape).reshape(-1)[differing]
                size = np.maximum(size, np.where(np.isfinite(extra), extra, 0))
            share = np.nan_to_num(error / (tolerance * size), nan=np.inf, posinf=np.inf)
            share[(got == wanted) | (np.isnan(got) & np.isnan(wanted))] = 0
            wrong = np.flatnonzero(share > 1)
    worst = tuple(
        Element(
            tuple(map(int, np.unravel_index(index, shape))),
            ours[index],
            theirs[index],
            _ulps(ours[index], theirs[index], dtype),
        )
        for index in differing[wrong[np.argsort(-share[wrong], kind="stable")[:WORST]]]
    )
    used = np.inf if tolerance is None else float(share.max())
    return Comparison(output, actual.size, wrong.size, used, tolerance, worst)


def _ulps(a: Any, b: Any, dtype: DType) -> int | None:
    if not (dtype.is_float and np.isfinite(a) and np.isfinite(b)):
        return None
    sign = 1 << dtype.bits - 1
    first, second = (int(np.array(value).view(UNSIGNED[dtype.size])) for value in (a, b))
    return abs(
        (sign - first if first & sign else first) - (sign - second if second & sign else second)
    )
