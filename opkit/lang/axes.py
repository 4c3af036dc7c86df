"""Telling, on the vector unit, where each lane of a flat tile lies along one axis of its tensor.

This serves operators that need a value for each channel or batch when that axis is too short to
loop over. It is in the portable subset.
"""

from opkit.lang import vec
from opkit.lang.dtypes import f32
from opkit.lang.markers import struct
from opkit.lang.sizes import align_down, ceil_div
from opkit.lang.tensors import Local

EXACT_BELOW = 1 << 21


@struct
class AxisTiles:
    """Flat tiles whose lanes all have one pattern of indexes along an axis, up to a constant."""

    count: int
    length: int
    """Elements in a whole tile."""
    span: int
    """No tile crosses a multiple of this."""
    indexes: int
    """The most indexes of the axis that one tile touches."""


def tile_along(total: int, stride: int, extent: int, limit: int, unit: int = 1) -> AxisTiles:
    """Cut `total` elements into tiles of at most `limit`, for an axis of a stride and an extent.

    Tiles are whole multiples of `unit`, the size of some trailing axes, which must fit the limit.
    """
    if total == 0:
        return AxisTiles(0, 1, 1, 1)
    period = stride * extent
    if period <= limit:
        span, length = total, align_down(min(limit, total), max(period, unit))
    elif stride <= limit:
        span, length = period, align_down(limit, stride)
    else:
        span, length = stride, align_down(limit, unit)
    count = total // span * ceil_div(span, length)
    return AxisTiles(count, length, span, min(extent, ceil_div(length, stride)))


def tile_at(tiles: AxisTiles, index: int) -> tuple[int, int]:
    """Where a tile starts, and its length."""
    span, within = divmod(index, ceil_div(tiles.span, tiles.length))
    start = within * tiles.length
    return span * tiles.span + start, min(tiles.length, tiles.span - start)


def floor_div(dst: Local, src: Local, divisor: int, n: int) -> None:
    """`dst = src // divisor`, for i32 lanes from 0 to 2**21. ascend910b cannot divide integers."""
    real = dst.view(f32)
    vec.cast(real, src, "rint", n)
    vec.adds(real, real, 0.5, n)  # clear of whole quotients, where rounding could go either way
    vec.muls(real, real, 1.0 / divisor, n)
    vec.cast(dst, real, "floor", n)


def remainder(dst: Local, src: Local, divisor: int, n: int) -> None:
    """`dst = src % divisor`, for i32 lanes from 0 to 2**21, in two different buffers."""
    floor_div(dst, src, divisor, n)
    vec.muls(dst, dst, min(divisor, EXACT_BELOW), n)
    vec.sub(dst, src, dst, n)


def axis_index(dst: Local, flat: Local, work: Local, stride: int, extent: int, n: int) -> None:
    """`dst = flat // stride % extent`: the index along an axis of each flat position."""
    floor_div(work, flat, stride, n)
    remainder(dst, work, extent, n)
