"""Comparing an output with its golden."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from opkit.device.arithmetic import UNSIGNED, Array
from opkit.spec.dtypes import DType
from opkit.spec.findings import Location

WORST = 5
MAP_ROWS, MAP_COLUMNS = 6, 48
_SLIGHT = 8  # tolerances


class Precision(NamedTuple):
    tolerance: float
    """The default limit on the relative error."""
    smallest_normal: float
    largest: float


PRECISIONS = {
    DType.f16: Precision(2**-9, 2**-14, 65504.0),
    DType.bf16: Precision(2**-6, 2**-126, 3.38e38),
    DType.f32: Precision(2**-19, 2**-126, 3.4e38),
    DType.f64: Precision(2**-48, 2**-1022, 1.79e308),
    DType.c64: Precision(2**-19, 2**-126, 3.4e38),
    DType.c128: Precision(2**-48, 2**-1022, 1.79e308),
}


class Standard(NamedTuple):
    """How far a float may be from its golden. None in its place means bit for bit."""

    relative: float
    absolute: float = 0.0
    share: float = 1.0
    """Of the elements that must be within that."""
    cap: float = np.inf
    """An error that none may exceed."""

    def __str__(self) -> str:
        relative = f"{self.relative:.2g} of their size"
        if not self.relative and self.absolute:
            return f"{self.absolute:.2g}"
        return f"{self.absolute:.2g} plus {relative}" if self.absolute else relative


_VENDOR = {
    DType.f16: Standard(2**-9, 2**-9, 0.99, 0.1),
    DType.bf16: Standard(2**-6, 2**-6, 0.99, 1.0),
}
_VENDOR_OTHERS = Standard(2**-10, 2**-16, 0.99, 0.01)


def standard_for(
    dtype: DType, exact: bool, tolerance: float | None, vendor: bool
) -> Standard | None:
    """opkit's standard, or the vendor's default, which lets 1% of the elements miss."""
    if dtype not in PRECISIONS:
        return None
    if vendor:
        return _VENDOR.get(dtype, _VENDOR_OTHERS)
    return (
        None if exact else Standard(PRECISIONS[dtype].tolerance if tolerance is None else tolerance)
    )


def vendor_bounds(dtype: DType) -> Standard:
    """The vendor's rtol and atol, for every element."""
    return Standard(*_VENDOR.get(dtype, _VENDOR_OTHERS)[:2])


class Element(NamedTuple):
    position: tuple[int, ...]
    actual: Any
    expected: Any
    ulps: int | None
    """How many representable values apart they are, if both are finite real floats."""
    core: int | None = None
    location: Location | None = None


class Map(NamedTuple):
    """Where the wrong elements lie, with the last axis across and all the others down."""

    rows: int
    columns: int
    cells: tuple[tuple[float, ...], ...]
    """The share of each cell's elements that are wrong."""


@dataclass(frozen=True)
class Comparison:
    output: str
    total: int
    standard: Standard | None
    agrees: bool = True
    wrong: int = 0
    used: float = 0.0
    """The largest error, as a share of what is allowed there."""
    worst: tuple[Element, ...] = ()
    map: Map | None = None
    is_slight: bool = False
    """Whether few are wrong, and by little beside a typical element, as where terms cancel."""

    def __str__(self) -> str:
        limit = f"by more than {self.standard}" if self.standard else "in their bits"
        which = f"{self.wrong:,} of {self.total:,} elements of {self.output}"
        return f"{which} differ from the golden {limit}"


def compare(
    output: str,
    actual: Array,
    expected: Array,
    dtype: DType,
    standard: Standard | None,
    scale: Array | None = None,
) -> Comparison:
    """Compare two arrays of one shape and dtype.

    An element's size is the largest of its expected value, its `scale` and the smallest normal
    number. NaN matches only NaN, and an infinity only itself.
    """
    shape = actual.shape
    ours, theirs = (np.ascontiguousarray(array).reshape(-1) for array in (actual, expected))
    bits = UNSIGNED.get(dtype.size, np.dtype(f"V{dtype.size}"))
    differing = np.flatnonzero(ours.view(bits) != theirs.view(bits))
    if not differing.size:
        return Comparison(output, actual.size, standard)
    wide = np.complex128 if dtype.kind == "complex" else np.float64
    with np.errstate(all="ignore"):
        got, wanted = ours[differing].astype(wide), theirs[differing].astype(wide)
        error = _or_infinite(np.abs(got - wanted))
        if standard is None:
            share, wrong, agrees = error, np.arange(differing.size), False
        else:
            error[(got == wanted) | (np.isnan(got) & np.isnan(wanted))] = 0
            least = PRECISIONS[dtype].smallest_normal if dtype in PRECISIONS else 0
            size = np.maximum(np.abs(wanted), least)
            if scale is not None and not standard.absolute:
                extra = np.broadcast_to(scale, shape).reshape(-1)[differing]
                size = np.maximum(size, np.where(np.isfinite(extra), extra, 0))
            allowed = np.minimum(standard.absolute + standard.relative * size, standard.cap)
            share = np.where(error == 0, 0, _or_infinite(error / allowed))
            wrong = np.flatnonzero(share > 1)
            enough = (actual.size - wrong.size) / actual.size >= standard.share
            agrees = enough and bool(error.max() <= standard.cap)
    worst = tuple(
        Element(
            tuple(map(int, np.unravel_index(index, shape))),
            ours[index],
            theirs[index],
            _ulps(ours[index], theirs[index], dtype),
        )
        for index in differing[wrong[np.argsort(-share[wrong], kind="stable")[:WORST]]]
    )
    used = np.inf if standard is None else float(share.max())
    where = _map(differing[wrong], shape) if wrong.size and actual.size > WORST else None
    slight = False
    if standard and 0 < wrong.size * 4 < actual.size:
        sizes = np.abs(theirs.astype(wide))
        typical = np.sum(sizes / sizes.size, where=np.isfinite(sizes))
        slight = bool(error[wrong].max() <= _SLIGHT * standard.relative * typical)
    return Comparison(output, actual.size, standard, agrees, wrong.size, used, worst, where, slight)


def _or_infinite(values: Array) -> Array:
    return np.where(np.isnan(values), np.inf, values)


def _ulps(a: Any, b: Any, dtype: DType) -> int | None:
    if not (dtype.is_float and np.isfinite(a) and np.isfinite(b)):
        return None
    sign = 1 << dtype.bits - 1
    patterns = (int(np.array(value).view(UNSIGNED[dtype.size])) for value in (a, b))
    first, second = (sign - bits if bits & sign else bits for bits in patterns)
    return abs(first - second)


def _map(wrong: Array, shape: tuple[int, ...]) -> Map:
    columns = shape[-1] if shape else 1
    rows = int(np.prod(shape[:-1], dtype=np.int64))
    down, across = min(rows, MAP_ROWS), min(columns, MAP_COLUMNS)
    cell = wrong // columns * down // rows * across + wrong % columns * across // columns
    counts = np.bincount(cell, minlength=down * across).reshape(down, across)
    heights, widths = (
        np.diff(-(-np.arange(n + 1) * of // n)) for n, of in ((down, rows), (across, columns))
    )
    return Map(rows, columns, tuple(map(tuple, (counts / np.outer(heights, widths)).tolist())))
