"""Cutting a tensor into flat tiles that all meet one of its axes in the same way.

This serves operators that need a value for each channel or batch when that axis is too short to
loop over: one table of `lane_offsets` then does for every tile.
"""

from opkit.lang.markers import struct
from opkit.lang.sizes import align_down, ceil_div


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
