"""Carrying out a planned move, in the portable subset. Every core calls these, for its share."""

from opkit.lang import dma, vec
from opkit.lang.core import Core
from opkit.lang.dtypes import f16, i32, u16
from opkit.lang.machine_words import gather_words, lane_size, wide_length
from opkit.lang.move_tiling import Move, Side
from opkit.lang.offsets import lane_offsets, repeat_offsets
from opkit.lang.sizes import BLOCK, ceil_div, product
from opkit.lang.tensors import Global, Local


def run_move(core: Core, dst: Global, src: Global, move: Move) -> None:
    """Move the elements, between tensors that are viewed as words. It makes its own buffers."""
    if not _has_share(core, move):
        return
    if move.shuffles:
        _shuffle_tiles(core, dst, src, move)
        return
    queue = core.copy_queue(src.dtype, move.src.words)
    for item in core.share(move.tiles):
        sizes, here, there = _tile(move, item)
        tile = queue.alloc()
        _copy(src[here:], tile, move, move.src, sizes, True)
        queue.enqueue(tile)
        tile = queue.dequeue()
        _copy(dst[there:], tile, move, move.dst, sizes, False)
        queue.free(tile)


def run_clear(core: Core, dst: Global, move: Move) -> None:
    """Write the zeros of `plan_clear` to a tensor that is viewed as words."""
    if not _has_share(core, move):
        return
    queue = core.output_queue(dst.dtype, move.dst.words, buffers=1)
    zeros = queue.alloc()
    vec.fill(zeros.view(u16), 0, move.dst.words * dst.dtype.size // 2)
    queue.enqueue(zeros)
    zeros = queue.dequeue()
    for item in core.share(move.tiles):
        sizes, _, there = _tile(move, item)
        _copy(dst[there:], zeros, move, move.dst, sizes, False)
    queue.free(zeros)


def _has_share(core: Core, move: Move) -> bool:
    return move.tiles * core.index // core.count < move.tiles * (core.index + 1) // core.count


def _shuffle_tiles(core: Core, dst: Global, src: Global, move: Move) -> None:
    held, lanes = move.src.words + BLOCK // src.dtype.size, move.dst.words  # and a block of zeros
    source, result = core.input_queue(src.dtype, held), core.output_queue(src.dtype, lanes)
    wide = core.buffer(f16, wide_length(src.dtype, held, lanes))
    offsets = core.buffer(i32, lanes)
    _find_offsets(core, offsets, move, lane_size(src.dtype))
    for item in core.share(move.tiles):
        sizes, here, there = _tile(move, item)
        tile = source.alloc()
        _copy(src[here:], tile, move, move.src, sizes, True)
        source.enqueue(tile)
        tile, out = source.dequeue(), result.alloc()
        if move.dst.spare > 0:
            vec.fill(tile[move.src.words :].view(u16), 0, BLOCK // 2)
        gather_words(out, tile, held, offsets, wide, lanes)
        source.free(tile)
        result.enqueue(out)
        out = result.dequeue()
        _copy(dst[there:], out, move, move.dst, sizes, False)
        result.free(out)


def _find_offsets(core: Core, offsets: Local, move: Move, size: int) -> None:
    """Where each lane of the result lies in the source's buffer. All tiles have one pattern."""
    side = move.dst
    dense = 1 if side.spare > 0 else side.row_axes  # the axes of the first row of lanes
    row = side.pitches[side.order[dense]] if dense < move.rank else side.words
    extents, strides = [move.unit] * 9, [1] * 9  # the words of an element are the first axis
    for place in range(dense):
        axis = side.order[place]
        extents[place + 1], strides[place + 1] = move.tile[axis], move.src.pitches[axis]
    vec.fill(offsets, move.src.words, row)  # padding lanes take the word after the tile
    filled = product(extents[: dense + 1])
    work = core.buffer(i32, filled)
    lane_offsets(offsets, work, extents[:dense], strides[: dense + 1], filled)
    for place in range(dense, move.rank):
        axis = side.order[place]
        repeat_offsets(offsets, side.pitches[axis], move.tile[axis], move.src.pitches[axis])
    vec.mins(offsets, offsets, move.src.words, side.words)
    vec.muls(offsets, offsets, size, side.words)


def _tile(move: Move, item: int) -> tuple[list[int], int, int]:
    """A tile's extents, and where it starts in the source and in the destination."""
    sizes, here, there, rest = [1] * 8, 0, 0, item
    for place in range(move.rank):
        axis = move.dst.order[place]
        rest, index = divmod(rest, ceil_div(move.extents[axis], move.tile[axis]))
        first = index * move.tile[axis]
        sizes[axis] = min(move.tile[axis], move.extents[axis] - first)
        here += first * move.src.strides[axis]
        there += first * move.dst.strides[axis]
    return sizes, here, there


def _span(side: Side, sizes: list[int], first: int, stop: int) -> int:
    count = 1
    for place in range(first, stop):
        axis = side.order[place]
        count *= sizes[axis] + (side.spare if axis == 0 else 0)
    return count


def _copy(
    tensor: Global, tile: Local, move: Move, side: Side, sizes: list[int], inward: bool
) -> None:
    n = move.unit * _span(side, sizes, 0, side.row_axes)
    rows = _span(side, sizes, side.row_axes, side.copy_axes)
    across = side.order[side.row_axes] if rows > 1 else 0
    stride, pitch = side.strides[across], side.pitches[across]
    for copy in range(_span(side, sizes, side.copy_axes, move.rank)):
        far, near, rest = 0, 0, copy
        for place in range(side.copy_axes, move.rank):
            axis = side.order[place]
            rest, index = divmod(rest, sizes[axis])
            far += index * side.strides[axis]
            near += index * side.pitches[axis]
        if inward:
            dma.copy_pad(tile[near:], tensor[far:], n, rows, pitch, stride)
        else:
            dma.copy_pad(tensor[far:], tile[near:], n, rows, stride, pitch)
