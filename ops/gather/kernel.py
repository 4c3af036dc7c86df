"""Only the width of an element matters here, so every dtype moves as unsigned words."""

from opkit.lang import (
    BLOCK,
    Core,
    Global,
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
    u16,
    u32,
    vec,
    wide_length,
    word_type,
)

from .tiling import LanesTiling, RowsTiling, count_tiles


@kernel
def gather_rows(
    core: Core, x: Global, indices: Global, y: Global, t: RowsTiling, *, width: int
) -> None:
    s, word = t.sizes, word_type(width)
    src, dst = x.view(word), y.view(word)
    queue = core.copy_queue(word, t.slabs * t.picks * t.columns)
    down, across = ceil_div(s.picks, t.picks), ceil_div(s.row, t.columns)
    stride = s.row if t.slabs == 1 else s.picks * s.row
    for item in core.share(count_tiles(t)):
        slab, first = item // (down * across) * t.slabs, item // across % down * t.picks
        slabs, picks = min(t.slabs, s.slabs - slab), min(t.picks, s.picks - first)
        column = item % across * t.columns
        n = min(t.columns, s.row - column)

        tile = queue.alloc()
        for pick in range(picks):
            index: int = indices.get(first + pick)
            start = (slab * s.extent + (index + s.extent if index < 0 else index)) * s.row + column
            dma.copy_pad(
                tile[pick * t.columns :], src[start:], n, slabs, t.columns, s.extent * s.row
            )
        start = (slab * s.picks + first) * s.row + column
        queue.store(dst, start, tile, n, slabs * picks, stride, t.columns)


@kernel
def gather_lanes(
    core: Core, x: Global, indices: Global, y: Global, t: LanesTiling, *, width: int
) -> None:
    s, word, lanes = t.sizes, word_type(width), t.tiles.length
    slab, taken, size = s.extent * s.row, s.picks * s.row, lane_size(word)
    edge = BLOCK // word.size  # zeros on each side of the window
    windows = core.input_queue(word, t.window + 2 * edge, buffers=1)
    picks = core.input_queue(indices.dtype, t.tiles.indexes, buffers=1)
    result, part = core.output_queue(word, lanes), core.buffer(word, lanes)
    wide = core.buffer(f16, wide_length(word, t.window + 2 * edge, lanes))
    offsets, work = core.buffer(i32, lanes), core.buffer(i32, lanes)

    # Where each lane's index lies, and its word if that index is 0. All tiles have one pattern.
    slot, base = core.buffer(i32, lanes), core.buffer(i32, lanes)
    vec.arange(offsets, 0, lanes)
    axis_index(slot, offsets, work, s.row, s.picks, lanes)
    vec.muls(slot, slot, indices.dtype.size, lanes)
    remainder(base, offsets, s.row, lanes)
    floor_div(work, offsets, taken, lanes)
    vec.muls(work, work, slab, lanes)
    vec.add(base, base, work, lanes)

    for item in core.share(t.tiles.count):
        start, n = tile_at(t.tiles, item)
        first = start // s.row % s.picks
        chosen = picks.load(indices, first, min(t.tiles.indexes, s.picks - first))
        vec.gather(offsets, chosen.view(i32), slot.view(u32), n)  # the low word of an i64 will do
        picks.free(chosen)
        vec.shift_right(work, offsets, 31, n)  # -1 where the index counts from the end
        vec.muls(work, work, s.extent, n)
        vec.sub(offsets, offsets, work, n)
        vec.muls(offsets, offsets, s.row, n)
        vec.add(offsets, offsets, base, n)
        vec.muls(offsets, offsets, size, n)

        # A lane whose word is in another window takes a zero, so `or` joins the passes.
        out, total = result.alloc(), ceil_div(n, taken) * slab
        for passed in range(0, total, t.window):
            held = min(t.window, total - passed)
            window = windows.alloc()
            source = x.view(word)[start // taken * slab + passed :]
            dma.copy_pad(window, source, held, left=edge, right=1, value=0)
            windows.enqueue(window)
            window = windows.dequeue()
            vec.adds(work, offsets, (edge - passed) * size, n)
            if held < total:
                vec.maxs(work, work, 0, n)
                vec.mins(work, work, (edge + held) * size, n)
            if passed == 0:
                gather_words(out, window, edge + held + 1, work, wide, n)
            else:
                gather_words(part, window, edge + held + 1, work, wide, n)
                halves = align_up(n * word.size, 2) // 2
                vec.bit_or(out.view(u16), out.view(u16), part.view(u16), halves)
            windows.free(window)
        result.store(y.view(word), start, out, n)
