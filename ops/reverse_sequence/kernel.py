"""Only the width of an element matters here, so every dtype moves as unsigned words."""

from opkit.lang import (
    Core,
    Global,
    Local,
    Queue,
    align_up,
    ceil_div,
    dma,
    f16,
    gather_words,
    i32,
    kernel,
    lane_offsets,
    lane_size,
    repeat_offsets,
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
    source = core.input_queue(word, held, buffers=2 if t.part == t.lines else 1)
    result = core.output_queue(word, lanes)
    batches = core.input_queue(seq_lengths.dtype, t.tiles.indexes, buffers=1)
    wide = core.buffer(f16, wide_length(word, held, lanes))
    index, work = core.buffer(i32, lanes), core.buffer(i32, lanes)

    # Each lane's step, its word at step 0, and where its length lies. All tiles have one pattern.
    step, column, slot = core.buffer(i32, lanes), core.buffer(i32, lanes), core.buffer(i32, lanes)
    stride, size = s.stride if t.lines == 1 else t.pitch, lane_size(word)
    lane_offsets(step, work, [stride, s.steps], [0, 1, 0], lanes)
    lane_offsets(column, work, [stride, s.steps], [size, 0, stride * s.steps * size], lanes)
    lane_offsets(slot, work, [s.batch_stride, s.batches], [0, seq_lengths.dtype.size, 0], t.pitch)
    repeat_offsets(slot, t.pitch, t.part, 0)

    for item in core.share(t.slabs * t.tiles.count):
        left, columns = tile_at(t.tiles, item % t.tiles.count)
        start = core.narrow(item // t.tiles.count * t.lines * t.line + left, address)
        first = left // s.batch_stride % s.batches
        count = min(t.tiles.indexes, s.batches - first)
        lengths = batches.load(seq_lengths, first, count)
        tile = source.load(x.view(word), start, columns, t.lines, t.line, t.pitch)

        for done in range(0, t.lines, t.part):
            lines = min(t.part, t.lines - done)
            n = columns if t.lines == 1 else lines * t.pitch
            vec.mins(work, slot, (count - 1) * seq_lengths.dtype.size, n)  # for padding lanes
            vec.gather(index, lengths.view(i32), work.view(u32), n)  # an i64's low word will do
            mirror(index, step, work, s.steps, n)
            vec.muls(index, index, stride * size, n)
            vec.add(index, index, column, n)
            out = result.alloc()
            gather_words(out, tile, n if t.lines == 1 else held, index, wide, n)
            result.store(y.view(word), start + done * t.line, out, columns, lines, t.line, t.pitch)
            if t.part < t.lines:  # on to the next part's steps, or back to the first's
                vec.adds(step, step, lines if done + lines < t.lines else -done, lanes)
        batches.free(lengths)
        source.free(tile)


def mirror(length: Local, step: Local, work: Local, steps: int, n: int) -> None:
    """Replace each length by `length - 1 - step`, or by `step` where that is negative."""
    vec.sub(length, length, step, n)
    vec.adds(length, length, -1, n)
    vec.muls(work, length, -steps, n)  # above every step where that is negative, else at most 0
    vec.min(work, work, step, n)
    vec.max(length, length, work, n)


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
    s, word, held = t.sequences, word_type(width), t.rows * t.pitch
    src, dst = x.view(word), y.view(word)
    source, result = core.input_queue(word, held, 1), core.output_queue(word, held, 1)
    copies = core.copy_queue(word, held, 1)

    # Rows that lie apart in GM are padded to blocks in UB, so they can turn as u32.
    padded = s.stride != s.row
    row, size = t.pitch * word.size // 4 if padded else t.pitch, 4 if padded else lane_size(word)
    wide = core.buffer(f16, 0 if padded else wide_length(word, held, held))
    # Offsets that go up the rows from row 0. Adding the last row's start turns a tile upside down.
    upward, index = core.buffer(i32, t.rows * row), core.buffer(i32, t.rows * row)
    lane_offsets(upward, index, [row], [size, -row * size], t.rows * row)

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
            out, n = result.alloc(), flipped * row
            vec.adds(index, upward, (n - row) * size, n)
            if padded:
                vec.gather(out.view(u32), tile.view(u32), index.view(u32), n)
            else:
                gather_words(out, tile, n, index, wide, n)
            result.store(dst, here, out, s.row, flipped, s.stride, t.pitch)
            source.free(tile)
        if flipped < rows:
            rest = core.narrow(here + flipped * s.stride, address)
            copies.move(dst[rest:], src[rest:], s.row, rows - flipped, s.stride, t.pitch)
