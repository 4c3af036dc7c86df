"""Only the width of an element matters here, so every dtype moves as unsigned words."""

from opkit.lang import (
    Core,
    Global,
    Queue,
    align_up,
    axis_index,
    ceil_div,
    dma,
    f16,
    floor_div,
    gather_words,
    i32,
    kernel,
    lane_size,
    remainder,
    tile_at,
    u32,
    vec,
    wide_length,
    word_type,
)

from .tiling import LongTiling, RowsTiling, Sequences, ShortTiling


def find(s: Sequences, seq_lengths: Global, sequence: int) -> tuple[int, int]:
    """Where a sequence starts, and how many of its steps are reversed."""
    slab, column = divmod(sequence * s.row, s.stride)
    start = slab * s.steps * s.stride + column
    return start, seq_lengths.get(start // s.batch_stride % s.batches)


@kernel
def reverse_rows(
    core: Core, x: Global, seq_lengths: Global, y: Global, t: RowsTiling, *, width: int
) -> None:
    s, word = t.sequences, word_type(width)
    src, dst = x.view(word), y.view(word)
    queue = core.copy_queue(word, align_up(t.rows, t.block) * t.columns)
    down, across = ceil_div(s.steps, t.rows), ceil_div(s.row, t.columns)
    for item in core.share(s.count * down * across):
        start, length = find(s, seq_lengths, item // (down * across))
        first, column = item // across % down * t.rows, item % across * t.columns
        rows, n = min(t.rows, s.steps - first), min(t.columns, s.row - column)
        flipped = min(max(length - first, 0), rows)
        start += column
        if flipped > 0:
            mirror = start + (length - first - flipped) * s.stride
            flip(queue, dst[start + first * s.stride :], src[mirror:], flipped, n, t)
        if flipped < rows:
            rest = start + (first + flipped) * s.stride
            queue.move(dst[rest:], src[rest:], n, rows - flipped, s.stride, t.columns)


def flip(queue: Queue, dst: Global, src: Global, rows: int, n: int, t: RowsTiling) -> None:
    """No copy steps backwards. So the way in reverses each block, and the way out their order."""
    stride = t.sequences.stride
    tile = queue.alloc()
    for row in range(min(t.block, rows)):
        place, blocks = tile[(t.block - 1 - row) * t.columns :], ceil_div(rows - row, t.block)
        dma.copy_pad(place, src[row * stride :], n, blocks, t.block * t.columns, t.block * stride)
    queue.enqueue(tile)
    tile = queue.dequeue()
    for stop in range(align_up(rows, t.block), 0, -t.block):
        missing = max(stop - rows, 0)  # from the last block
        block, row = tile[(stop - t.block + missing) * t.columns :], max(rows - stop, 0)
        dma.copy_pad(dst[row * stride :], block, n, t.block - missing, stride, t.columns)
    queue.free(tile)


@kernel
def reverse_short(
    core: Core,
    x: Global,
    seq_lengths: Global,
    y: Global,
    t: ShortTiling,
    *,
    width: int,
    address: int,
) -> None:
    s, word = t.sequences, word_type(width)
    held, lanes = t.lines * t.pitch, t.part * t.pitch
    source = core.input_queue(word, held)
    result = core.output_queue(word, lanes)
    batches = core.input_queue(seq_lengths.dtype, t.tiles.indexes, buffers=1)
    wide = core.buffer(f16, wide_length(word, held, lanes))
    index, work = core.buffer(i32, lanes), core.buffer(i32, lanes)

    # Each lane's number, its step, and where its length lies. Every tile has the same pattern.
    lane, step, slot = core.buffer(i32, lanes), core.buffer(i32, lanes), core.buffer(i32, lanes)
    step_pitch = s.stride if t.lines == 1 else t.pitch
    vec.arange(lane, 0, lanes)
    axis_index(step, lane, work, step_pitch, s.steps, lanes)
    remainder(index, lane, t.pitch, lanes)
    axis_index(slot, index, work, s.batch_stride, s.batches, lanes)
    vec.muls(slot, slot, seq_lengths.dtype.size, lanes)

    for item in core.share(t.slabs * t.tiles.count):
        column, columns = tile_at(t.tiles, item % t.tiles.count)
        start = core.narrow(item // t.tiles.count * t.lines * t.line + column, address)
        first = column // s.batch_stride % s.batches
        count = min(t.tiles.indexes, s.batches - first)
        lengths = batches.load(seq_lengths, first, count)
        tile = source.load(x.view(word), start, columns, t.lines, t.line, t.pitch)

        for done in range(0, t.lines, t.part):
            lines = min(t.part, t.lines - done)
            n = columns if t.lines == 1 else lines * t.pitch
            vec.mins(work, slot, (count - 1) * seq_lengths.dtype.size, n)  # for padding lanes
            vec.gather(index, lengths.view(i32), work.view(u32), n)  # an i64's low word will do

            # A lane takes the word that lies (length - 1 - 2 * step) steps on, if step < length.
            vec.sub(index, index, step, n)
            vec.mins(work, index, done + 1, n)
            vec.maxs(work, work, done, n)
            if done > 0:
                vec.adds(work, work, -done, n)
            vec.sub(index, index, step, n)
            vec.adds(index, index, -1 - 2 * done, n)
            vec.mul(index, index, work, n)
            if done > 0:
                vec.adds(index, index, done, n)
            vec.muls(index, index, step_pitch, n)
            vec.add(index, index, lane, n)
            vec.muls(index, index, lane_size(word), n)

            out = result.alloc()
            gather_words(out, tile, n if t.lines == 1 else held, index, wide, n)
            result.store(y.view(word), start + done * t.line, out, columns, lines, t.line, t.pitch)
        batches.free(lengths)
        source.free(tile)


@kernel
def reverse_long(
    core: Core,
    x: Global,
    seq_lengths: Global,
    y: Global,
    t: LongTiling,
    *,
    width: int,
    address: int,
) -> None:
    s, word, lanes = t.sequences, word_type(width), t.rows * t.pitch
    src, dst = x.view(word), y.view(word)
    source = core.input_queue(word, lanes)
    result = core.output_queue(word, lanes)
    copies = core.copy_queue(word, lanes)
    wide = core.buffer(f16, wide_length(word, lanes, lanes))

    # Each lane's column minus the start of its row. Adding the last row's start mirrors it.
    mirror, index = core.buffer(i32, lanes), core.buffer(i32, lanes)
    vec.arange(index, 0, lanes)
    floor_div(mirror, index, t.pitch, lanes)
    vec.muls(mirror, mirror, -2 * t.pitch, lanes)
    vec.add(mirror, mirror, index, lanes)

    down = ceil_div(s.steps, t.rows)
    for item in core.share(s.count * down):
        start, length = find(s, seq_lengths, item // down)
        first = item % down * t.rows
        rows = min(t.rows, s.steps - first)
        flipped = min(max(length - first, 0), rows)
        here = core.narrow(start + first * s.stride, address)
        if flipped > 0:
            there = core.narrow(start + (length - first - flipped) * s.stride, address)
            tile = source.load(src, there, s.row, flipped, s.stride, t.pitch)
            out = result.alloc()
            n = flipped * t.pitch
            vec.adds(index, mirror, (flipped - 1) * t.pitch, n)
            vec.muls(index, index, lane_size(word), n)
            gather_words(out, tile, n, index, wide, n)
            result.store(dst, here, out, s.row, flipped, s.stride, t.pitch)
            source.free(tile)
        if flipped < rows:
            rest = core.narrow(here + flipped * s.stride, address)
            copies.move(dst[rest:], src[rest:], s.row, rows - flipped, s.stride, t.pitch)
