"""Lengths and pitches count elements, and a pitch runs from row start to row start."""

from __future__ import annotations

from opkit.device import copies
from opkit.device.core import whole
from opkit.lang.sites import here
from opkit.lang.tensors import Global, Local


def copy(
    dst: Global | Local,
    src: Global | Local,
    n: int,
    rows: int = 1,
    dst_pitch: int = 0,
    src_pitch: int = 0,
) -> None:
    """Copy rows of whole 32-byte blocks between GM and UB, or within UB."""
    size = src.dtype.size
    length = whole(n, "the count") * size
    copies.copy(here(dst._core), dst, src, rows, length, dst_pitch * size, src_pitch * size)


def copy_pad(
    dst: Global | Local,
    src: Global | Local,
    n: int,
    rows: int = 1,
    dst_pitch: int = 0,
    src_pitch: int = 0,
    left: int = 0,
    right: int = 0,
    value: float | None = None,
) -> None:
    """Copy rows of any length between GM and UB. In UB, each row starts on a 32-byte block.

    On the way in, `left` and `right` elements of `value` go around each row, and also fill its
    last block. With neither, the rest of that block is undefined.
    """
    size = src.dtype.size
    padding = copies.Padding(left, right, value) if left or right else None
    length = whole(n, "the count") * size
    copies.copy_pad(
        here(dst._core), dst, src, rows, length, dst_pitch * size, src_pitch * size, padding
    )
