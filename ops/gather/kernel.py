"""Only the width of an element matters here, so every dtype moves as unsigned words."""

from opkit.lang import (
    BLOCK,
    Core,
    Global,
    Local,
    ceil_div,
    dma,
    f16,
    gather_words,
    i32,
    kernel,
    lane_offsets,
    lane_size,
    u16,
    u32,
    vec,
    wide_length,
    word_type,
)

from .tiling import Tiling, count_tiles


@kernel
def gather_rows(
    core: Core, x: Global, indices: Global, y: Global, t: Tiling, *, width: int
) -> None:
    s, word = t.sizes, word_type(width)
    src, dst = x.view(word), y.view(word)
    queue = core.copy_queue(word, t.slabs * t.picks * t.columns)
    down, across = ceil_div(s.picks, t.picks), ceil_div(s.row, t.columns)
    slab_length, stride = s.extent * s.row, s.row if t.slabs == 1 else s.picks * s.row
    for item in core.share(count_tiles(t)):
        slab, first = item // (down * across) * t.slabs, item // across % down * t.picks
        slabs, picks = min(t.slabs, s.slabs - slab), min(t.picks, s.picks - first)
        column = item % across * t.columns
        n = min(t.columns, s.row - column)

        tile, table = queue.alloc(), src[slab * slab_length + column :]
        for pick in range(picks):
            index: int = indices.get(first + pick)
            row = table[(index + s.extent if index < 0 else index) * s.row :]
            dma.copy_pad(tile[pick * t.columns :], row, n, slabs, t.columns, slab_length)
        start = (slab * s.picks + first) * s.row + column
        queue.store(dst, start, tile, n, slabs * picks, stride, t.columns)


@kernel
def gather_lanes(
    core: Core, x: Global, indices: Global, y: Global, t: Tiling, *, width: int
) -> None:
    s, word = t.sizes, word_type(width)
    lanes, size = t.slabs * t.picks * s.row, lane_size(word)
    edge, per_index = BLOCK // word.size, indices.dtype.size // word.size
    source = core.input_queue(word, t.window + 2 * edge, buffers=1)
    result = core.output_queue(word, lanes, buffers=1)
    wide = core.buffer(f16, wide_length(word, t.window + 2 * edge, lanes))
    offsets, work, part = core.buffer(i32, lanes), core.buffer(i32, lanes), core.buffer(i32, lanes)

    groups, known = ceil_div(s.slabs, t.slabs), -1
    for item in core.share(count_tiles(t)):
        first, slab = item // groups * t.picks, item % groups * t.slabs
        slabs, picks = min(t.slabs, s.slabs - slab), min(t.picks, s.picks - first)
        if first != known:  # the same picks have the same offsets in every slab
            chosen = source.load(indices.view(word), first * per_index, picks * per_index)
            find_offsets(offsets, chosen, work, part, t, picks, indices.dtype.size, size)
            source.free(chosen)
            known = first

        # A lane whose word is in another window takes a zero from this one's edge.
        out, n, total = result.alloc(), slabs * picks * s.row, slabs * s.extent * s.row
        for passed in range(0, total, t.window):
            held, window = min(t.window, total - passed), source.alloc()
            words = x.view(word)[slab * s.extent * s.row + passed :]
            dma.copy_pad(window, words, held, left=edge, right=1, value=0)
            source.enqueue(window)
            window = source.dequeue()
            vec.adds(work, offsets, (edge - passed) * size, n)
            if passed > 0:
                vec.maxs(work, work, 0, n)
            if passed + held < total:
                vec.mins(work, work, (edge + held) * size, n)
            found = out if passed == 0 else part.view(word)
            gather_words(found, window, edge + held + 1, work, wide, n)
            if passed > 0:
                halves = ceil_div(n * word.size, 2)
                vec.bit_or(out.view(u16), out.view(u16), found.view(u16), halves)
            source.free(window)
        result.store(y.view(word), (slab * s.picks + first) * s.row, out, n)


def find_offsets(
    offsets: Local,
    chosen: Local,
    table: Local,
    work: Local,
    t: Tiling,
    picks: int,
    index_size: int,
    size: int,
) -> None:
    """Where each lane's word lies among a tile's slabs. `size` is the step from word to word."""
    s = t.sizes
    n = t.slabs * picks * s.row
    lane_offsets(table, work, [s.row, picks], [0, index_size, 0], n)
    vec.gather(offsets, chosen.view(i32), table.view(u32), n)  # the low word of an i64 will do
    vec.shift_right(work, offsets, 31, n)  # -1 where the index counts from the end
    vec.muls(work, work, s.extent, n)
    vec.sub(offsets, offsets, work, n)
    vec.muls(offsets, offsets, s.row * size, n)
    if n > picks:
        lane_offsets(table, work, [s.row, picks], [size, 0, s.extent * s.row * size], n)
        vec.add(offsets, offsets, table, n)
