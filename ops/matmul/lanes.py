"""The vector kernel for small or thin matrices.

Lane (k, batch, m, n) of a step multiplies x1[batch, m, k] by x2[batch, k, n]. The lanes of one k
are a plane, and the sum of the planes is a tile of the result.
"""

from opkit.lang import (
    Core,
    Global,
    Local,
    Queue,
    f16,
    f32,
    i8,
    i32,
    kernel,
    lane_offsets,
    narrow,
    repeat_offsets,
    u32,
    vec,
)

from .product import Operand, Tile, matrix_start, tile_count, tile_place
from .tiling import VectorTiling, operand_length, plane_length


@kernel
def multiply_lanes(
    core: Core,
    x1: Global,
    x2: Global,
    bias: Global | None,
    offset_w: Global | None,
    y: Global,
    t: VectorTiling,
) -> None:
    p, tile, wide = t.product, t.tile, f32 if x1.dtype.is_float else i32
    plane, held = plane_length(tile), operand_length(tile)
    lanes = tile.k * plane
    source, values = core.input_queue(x1.dtype, held), core.buffer(wide, held)
    biases = core.input_queue(y.dtype, tile.n, buffers=1)
    result = core.output_queue(y.dtype, plane, buffers=1)
    a, b, sums = core.buffer(wide, lanes), core.buffer(wide, lanes), core.buffer(wide, lanes)
    a_offsets, b_offsets = core.buffer(i32, lanes), core.buffer(i32, lanes)
    bias_offsets, work = core.buffer(i32, plane), a.view(i32)
    find_offsets(a_offsets, work, p.x1, tile, True)
    find_offsets(b_offsets, work, p.x2, tile, False)
    if bias is not None:
        lane_offsets(bias_offsets, work, [tile.n], [wide.size, 0], plane)

    for item in core.share(tile_count(p, tile)):
        batch, row, column = tile_place(p, tile, item)
        batches = min(tile.batches, p.extents[0] - batch % p.extents[0])
        m, n = min(tile.m, p.m - row), min(tile.n, p.n - column)
        left, right = x1[matrix_start(p, p.x1, batch) :], x2[matrix_start(p, p.x2, batch) :]

        if p.k == 0:
            vec.fill(sums, 0, plane)
        for first in range(0, p.k, tile.k):
            k = min(tile.k, p.k - first)
            raw = load(source, left, p.x1, batches, row, first, m, k, tile.m, tile.k)
            spread(a, source, raw, values, held, a_offsets, k * plane)
            raw = load(source, right, p.x2, batches, first, column, k, n, tile.k, tile.n)
            spread(b, source, raw, values, held, b_offsets, k * plane)
            if t.offset_x != 0:
                vec.adds(a, a, -t.offset_x, k * plane)
            vec.mul(sums if first == 0 else a, a, b, k * plane)
            if first > 0:
                vec.add(sums, sums, a, k * plane)

        planes = tile.k
        while planes > 1:
            half = planes // 2
            planes -= half
            vec.add(sums, sums, sums[planes * plane :], half * plane)
        if bias is not None:
            spread(a, biases, biases.load(bias, column, n), values, n, bias_offsets, plane)
            vec.add(sums, sums, a, plane)
        out = result.alloc()
        if wide == f32:
            narrow(out, sums, plane)
        else:
            vec.adds(out, sums, 0, plane)
        result.store(y, (batch * p.m + row) * p.n + column, out, n, batches * m, p.n, tile.n)


def find_offsets(offsets: Local, work: Local, of: Operand, tile: Tile, is_left: bool) -> None:
    """The byte at which each lane finds its factor, in a tile of 4-byte elements."""
    side, plane = tile.m if is_left else tile.n, plane_length(tile)
    k_is_last = is_left != of.transposed
    along, deeper = 4 * tile.k if k_is_last else 4, 4 if k_is_last else 4 * side
    matrix = 4 * side * tile.k if of.steps[0] > 0 else 0
    strides = [0, along, matrix] if is_left else [along, 0, matrix]
    lane_offsets(offsets, work, [tile.n, tile.m], strides, plane)
    repeat_offsets(offsets, plane, tile.k, deeper)
    vec.mins(offsets, offsets, 4 * (operand_length(tile) - 1), tile.k * plane)  # for padding lanes


def load(
    source: Queue,
    x: Global,
    of: Operand,
    batches: int,
    row: int,
    column: int,
    rows: int,
    columns: int,
    tile_rows: int,
    tile_columns: int,
) -> Local:
    """A part of one matrix, or several whole ones, as GM has them: transposed or not."""
    if of.transposed:
        row, column, rows, columns, tile_columns = column, row, columns, rows, tile_rows
    rows *= batches if of.steps[0] > 0 else 1
    return source.load(x, row * of.stride + column, columns, rows, of.stride, tile_columns)


def spread(
    dst: Local, queue: Queue, raw: Local, values: Local, held: int, offsets: Local, n: int
) -> None:
    """Give `n` lanes their elements of `raw`, and free it. Narrow ones widen into `values`."""
    if raw.dtype == dst.dtype:
        vec.gather(dst, raw, offsets.view(u32), n)
    else:
        if raw.dtype == i8:  # ascend910b widens it only to f16
            vec.cast(dst.view(f16), raw, "none", held)
            vec.cast(values, dst.view(f16), "rint", held)
        else:
            vec.cast(values, raw, "none", held)
        vec.gather(dst, values, offsets.view(u32), n)
    queue.free(raw)
