"""The vector kernel for large i32 matrices. Each k adds a column of x1 times a row of x2."""

from opkit.lang import Core, Global, align_up, i32, kernel, lane_offsets, u32, vec

from .lanes import load
from .product import matrix_start, tile_count, tile_place
from .tiling import BROADCAST_WORK, VectorTiling, operand_length


@kernel
def multiply_outer(
    core: Core,
    x1: Global,
    x2: Global,
    bias: Global | None,
    offset_w: Global | None,
    y: Global,
    t: VectorTiling,
) -> None:
    p, tile, held = t.product, t.tile, operand_length(t.tile)
    source, result = core.input_queue(i32, held), core.output_queue(i32, tile.m * tile.n, buffers=1)
    a, b = core.buffer(i32, tile.m * tile.n), core.buffer(i32, tile.m * tile.n)
    columns, rows = core.buffer(i32, held), core.buffer(i32, held)
    work = core.buffer(i32, BROADCAST_WORK)

    # A gather puts the elements of each k together, whichever way GM has them.
    to_columns, to_rows = core.buffer(i32, held), core.buffer(i32, held)
    strides = [4, 4 * tile.m] if p.x1.transposed else [4 * tile.k, 4]
    lane_offsets(to_columns, rows, [tile.m], strides, tile.k * tile.m)
    strides = [4 * tile.k, 4] if p.x2.transposed else [4, 4 * tile.n]
    lane_offsets(to_rows, rows, [tile.n], strides, tile.k * tile.n)

    for item in core.share(tile_count(p, tile)):
        batch, row, column = tile_place(p, tile, item)
        m, n = min(tile.m, p.m - row), min(tile.n, p.n - column)
        left, right = x1[matrix_start(p, p.x1, batch) :], x2[matrix_start(p, p.x2, batch) :]
        sums, pitch = result.alloc(), align_up(n, 8)
        if bias is None:
            vec.fill(sums, 0, m * pitch)
        else:
            raw = source.load(bias, column, n)
            vec.broadcast(sums, raw, work, m, pitch, 0)
            source.free(raw)
        for first in range(0, p.k, tile.k):
            k = min(tile.k, p.k - first)
            raw = load(source, left, p.x1, 1, row, first, m, k, tile.m, tile.k)
            vec.gather(columns, raw, to_columns.view(u32), k * tile.m)
            source.free(raw)
            raw = load(source, right, p.x2, 1, first, column, k, n, tile.k, tile.n)
            vec.gather(rows, raw, to_rows.view(u32), k * tile.n)
            source.free(raw)
            for step in range(k):
                vec.broadcast(a, columns[step * tile.m :], work, m, pitch, 1)
                vec.broadcast(b, rows[step * tile.n :], work, m, pitch, 0)
                vec.mul(a, a, b, m * pitch)
                vec.add(sums, sums, a, m * pitch)
        result.store(y, (batch * p.m + row) * p.n + column, sums, n, m, p.n, pitch)
