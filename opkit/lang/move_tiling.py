"""Planning a move of elements from one arrangement in GM to another, in the portable subset.

A move has up to 8 axes, each with an extent and a stride on either side. Its tiles are boxes that
are long on the innermost axes of both sides, so that both copy long rows. Lengths count words.
"""

from typing import Annotated

from opkit.lang.host import Host
from opkit.lang.machine_words import WIDE_ROW, word_size
from opkit.lang.markers import struct
from opkit.lang.sizes import BLOCK, MAX_ROWS, align_down, align_up, ceil_div, product
from opkit.spec.dtypes import DType

_SLACK = 5 * BLOCK  # bytes, for the block of zeros in each buffer that holds the source
_WORTH_A_COPY = 8192  # bytes; a copy that moves fewer is mostly start-up


@struct
class Side:
    """How a tile lies in the source or the destination, and in the buffer that goes with it."""

    strides: Annotated[list[int], 8]  # in GM
    pitches: Annotated[list[int], 8]  # in UB
    order: Annotated[list[int], 8]  # the axes, from the innermost in UB
    row_axes: int  # so many of them make up a row
    copy_axes: int  # and so many the rows of one copy
    spare: int  # elements of padding after axis 0, which copies take along
    words: int  # in the buffer


@struct
class Move:
    """What `plan_move` gives, for `run_move`."""

    tiles: int
    """How many there are, to share among the cores."""
    shuffles: bool
    """Whether the vector unit rearranges each tile. Otherwise copies do it all."""
    rank: int
    unit: int  # words in an element
    extents: Annotated[list[int], 8]
    tile: Annotated[list[int], 8]
    src: Side
    dst: Side


@struct
class _Axes:
    """A move's axes in the source's order, with none of extent 1 and none that could merge."""

    rank: int
    word: int
    unit: int
    extents: Annotated[list[int], 8]
    src: Annotated[list[int], 8]
    dst: Annotated[list[int], 8]
    src_spare: int
    dst_spare: int


def plan_move(
    host: Host,
    room: int,
    dtype: DType,
    extents: list[int],
    src: list[int],
    dst: list[int],
    src_spare: int = 0,
    dst_spare: int = 0,
) -> Move:
    """Plan for `room` bytes of UB. `src` and `dst` are the strides of the axes, in elements.

    On one side, a short first axis of stride 1 may have `spare` elements of padding after it. They
    are read and dropped, or written as zeros, so that copies take whole blocks.
    """
    axes = _simplified(dtype, extents, src, dst, src_spare, dst_spare)
    if _is_padded(axes):
        return _planned(host, axes, _box_tile(axes, room), True)
    row = _kept_row(axes) * dtype.size
    across = _longest_across(host, axes)
    rows = axes.extents[across] if across >= 0 else 1
    copies_well = (row >= WIDE_ROW or row % BLOCK == 0) and row * rows >= _WORTH_A_COPY
    if copies_well or axes.rank <= _kept_axes(axes):
        return _planned(host, axes, _row_tile(axes, across, room // 2), False)
    return _planned(host, axes, _box_tile(axes, room), True)


def plan_clear(host: Host, room: int, dtype: DType, extents: list[int], dst: list[int]) -> Move:
    """Plan, for `run_clear`, to write zeros along some axes with the strides `dst`."""
    axes = _simplified(dtype, extents, dst, dst, 0, 0)
    return _planned(host, axes, _row_tile(axes, _longest_across(host, axes), room), False)


def _by_stride(strides: list[int], rank: int) -> list[int]:
    order = [0] * 8
    for axis in range(rank):
        place = 0
        for other in range(rank):
            if strides[other] < strides[axis] or (strides[other] == strides[axis] and other < axis):
                place += 1
        order[place] = axis
    return order


def _simplified(
    dtype: DType, extents: list[int], src: list[int], dst: list[int], src_spare: int, dst_spare: int
) -> _Axes:
    word = word_size(dtype)
    unit = dtype.size // word
    if product(extents) == 0:
        return _Axes(1, word, unit, [0] * 8, [unit] * 8, [unit] * 8, 0, 0)
    sizes, here, there = [1] * 8, [0] * 8, [0] * 8
    apart = 1 if src_spare + dst_spare > 0 else 0  # a padded axis stays first, and joins no other
    if apart == 1:
        sizes[0], here[0], there[0] = extents[0], unit, unit
        if extents[0] > 1:
            here[0], there[0] = src[0] * unit, dst[0] * unit
    order, rank = _by_stride(src, len(extents)), apart
    for place in range(len(extents)):
        axis = order[place]
        if extents[axis] == 1 or axis < apart:
            continue
        last = max(rank - 1, 0)
        follows = src[axis] * unit == here[last] * sizes[last]
        if rank > apart and follows and dst[axis] * unit == there[last] * sizes[last]:
            sizes[last] *= extents[axis]
        else:
            sizes[rank], here[rank], there[rank] = extents[axis], src[axis] * unit, dst[axis] * unit
            rank += 1
    return _Axes(rank, word, unit, sizes, here, there, src_spare, dst_spare)


def _is_padded(axes: _Axes) -> bool:
    return axes.src_spare + axes.dst_spare > 0


def _with_spare(tile: list[int], spare: int) -> list[int]:
    """A tile's extents on a side with that padding."""
    extents = [1] * 8
    for axis in range(8):
        extents[axis] = tile[axis] + (spare if axis == 0 else 0)
    return extents


def _kept_axes(axes: _Axes) -> int:
    """1 if the first axis is contiguous on both sides, and otherwise 0."""
    return 1 if axes.src[0] == axes.unit and axes.dst[0] == axes.unit else 0


def _kept_row(axes: _Axes) -> int:
    return max(axes.extents[0], 1) if _kept_axes(axes) == 1 else 1


def _longest_across(host: Host, axes: _Axes) -> int:
    """The longest axis that one copy can step along on both sides, or -1."""
    best = -1
    for axis in range(_kept_axes(axes), axes.rank):
        reaches = max(axes.src[axis], axes.dst[axis]) * axes.word <= host.max_row_gap
        if reaches and (best < 0 or axes.extents[axis] > axes.extents[best]):
            best = axis
    return best


def _row_tile(axes: _Axes, across: int, room: int) -> list[int]:
    """Some rows along one axis, or a part of one row, in a buffer of `room` bytes."""
    tile, size = [1] * 8, axes.word * axes.unit
    row = min(_kept_row(axes), align_down(room, BLOCK) // size)
    tile[0] = row
    if across >= 0:
        tile[across] = min(axes.extents[across], room // align_up(row * size, BLOCK), MAX_ROWS)
    return tile


def _box_tile(axes: _Axes, room: int) -> list[int]:
    """Double the side whose rows are shorter while the buffers fit, then grow it by less."""
    tile, share = [1] * 8, 1
    tile[0] = axes.extents[0] if _is_padded(axes) else 1
    src_order, dst_order = _by_stride(axes.src, axes.rank), _by_stride(axes.dst, axes.rank)
    queued = 2 * axes.word + (2 if axes.word == 1 else 0)  # two buffers, and bytes widened
    while share <= 4:
        src_axis, src_reach = _first_cut(axes, src_order, tile)
        dst_axis, dst_reach = _first_cut(axes, dst_order, tile)
        if src_axis < 0:
            break
        axis = src_axis if src_reach <= dst_reach else dst_axis
        before = tile[axis]
        tile[axis] = min(before + ceil_div(before, share), axes.extents[axis])
        src_words = _words(axes, axes.src, src_order, _with_spare(tile, axes.src_spare))
        dst_words = _words(axes, axes.dst, dst_order, _with_spare(tile, axes.dst_spare))
        # The table of offsets, and scratch space for its first row.
        first_row = (tile[0] + axes.dst_spare) * axes.unit if axes.dst_spare > 0 else dst_words
        if queued * (src_words + dst_words) + 4 * (dst_words + first_row) + _SLACK > room:
            tile[axis], share = before, 2 * share
    return tile


def _first_cut(axes: _Axes, order: list[int], tile: list[int]) -> tuple[int, int]:
    """The innermost axis that a tile does not cover, or -1, and its elements as far as that."""
    reach = 1
    for place in range(axes.rank):
        reach *= tile[order[place]]
        if tile[order[place]] < axes.extents[order[place]]:
            return order[place], reach
    return -1, reach


def _chain(
    strides: list[int], order: list[int], tile: list[int], first: int, stop: int, step: int
) -> tuple[int, int]:
    """Where the axes from `first` on cease to walk a tile by one `step`, and how many steps."""
    count = 1
    for place in range(first, stop):
        if strides[order[place]] != step * count:
            return place, count
        count *= tile[order[place]]
    return stop, count


def _words(axes: _Axes, strides: list[int], order: list[int], tile: list[int]) -> int:
    """The words that a tile takes in UB, where rows start on blocks."""
    _, row = _chain(strides, order, tile, 0, axes.rank, axes.unit)
    return align_up(row * axes.unit, BLOCK // axes.word) * (product(tile) // row)


def _side(
    host: Host, axes: _Axes, strides: list[int], spare: int, box: list[int], most: int
) -> Side:
    """A row has `most` axes at most. One copy takes the longest chain of the others."""
    by_stride, tile = _by_stride(strides, axes.rank), _with_spare(box, spare)
    row_axes, _ = _chain(strides, by_stride, tile, 0, most, axes.unit)
    first, stop, rows = row_axes, row_axes, 1
    for start in range(row_axes, axes.rank):
        step = strides[by_stride[start]]
        end, count = _chain(strides, by_stride, tile, start, axes.rank, step)
        if count > rows and step * axes.word <= host.max_row_gap:
            first, stop, rows = start, end, count
    copy_axes = row_axes + stop - first
    order, pitches, words = [0] * 8, [0] * 8, axes.unit
    for place in range(axes.rank):
        if row_axes <= place < copy_axes:
            axis = by_stride[first + place - row_axes]
        else:
            axis = by_stride[place - (stop - first) if copy_axes <= place < stop else place]
        if place == row_axes:
            words = align_up(words, BLOCK // axes.word)
        order[place], pitches[axis] = axis, words
        words *= tile[axis]
    words = align_up(words, BLOCK // axes.word)
    return Side(strides, pitches, order, row_axes, copy_axes, spare, words)


def _planned(host: Host, axes: _Axes, tile: list[int], shuffles: bool) -> Move:
    tiles = 1
    for axis in range(axes.rank):
        tiles *= ceil_div(axes.extents[axis], tile[axis])
    most = axes.rank if shuffles else _kept_axes(axes)  # with no shuffle, the sides must agree
    src = _side(host, axes, axes.src, axes.src_spare, tile, most)
    dst = _side(host, axes, axes.dst, axes.dst_spare, tile, most)
    return Move(tiles, shuffles, axes.rank, axes.unit, axes.extents, tile, src, dst)
