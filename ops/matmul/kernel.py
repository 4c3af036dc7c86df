"""The cube kernel. A cube core can only multiply, so a bias or an offset is one more product.

The vector kernels are imported so that op.toml can name them.
"""

from opkit.lang import (
    Core,
    Global,
    Local,
    Pipe,
    Queue,
    align_down,
    align_up,
    bf16,
    cube,
    f32,
    i8,
    i32,
    kernel,
)

from .lanes import multiply_lanes  # noqa: F401
from .outer import multiply_outer  # noqa: F401
from .product import matrix_start, tile_count, tile_place
from .staging import constant, fetch, padded, passed, to_left, to_right, to_table
from .tiling import TilesTiling


@kernel
def multiply_tiles(
    core: Core,
    x1: Global,
    x2: Global,
    bias: Global | None,
    offset_w: Global | None,
    y: Global,
    t: TilesTiling,
) -> None:
    p, wide = t.product, i32 if x1.dtype == i8 else f32
    l1a = core.l1_queue(x1.dtype, t.tile.m * t.depth)
    l1b = core.l1_queue(x1.dtype, t.depth * t.tile.n)
    l0a = core.l0a_queue(x1.dtype, t.tile.m * t.tile.k, buffers=1)
    l0b = core.l0b_queue(x1.dtype, t.tile.k * t.tile.n, buffers=1)
    l0c = core.l0c_queue(wide, t.tile.m * t.tile.n, buffers=1)
    table = core.bias_queue(wide, 0 if bias is None else align_up(t.tile.n, 32), buffers=1)

    for item in core.share(tile_count(p, t.tile)):
        batch, row, column = tile_place(p, t.tile, item)
        m, n = min(t.tile.m, p.m - row), min(t.tile.n, p.n - column)
        left, right = x1[matrix_start(p, p.x1, batch) :], x2[matrix_start(p, p.x2, batch) :]
        height = align_up(p.m, 16)
        strips = y[(batch * align_up(p.n, 16) + column) * height + row * 16 :]

        if t.nz and (m % 16 != 0 or n % 16 != 0):  # zeros first, which stay in the padding
            c = l0c.alloc()
            start(core, c, l1a, l1b, l0a, l0b, m, n, None)
            c = passed(l0c, c)
            cube.fixpipe(strips, c, align_up(m, 16), align_up(n, 16), height * 16, nz=True)
            l0c.free(c)

        c = l0c.alloc()
        if bias is None:
            if p.k == 0:
                start(core, c, l1a, l1b, l0a, l0b, m, n, None)
        elif bias.dtype == bf16:  # which the bias table of ascend910b does not take
            tile = l1b.alloc()
            cube.copy_nz(tile, bias[column:], 1, n, n)
            tile = passed(l1b, tile)
            b = to_right(l0b, tile, False, 1, n, 0, 1)
            l1b.free(tile)
            constant_times(core, c, l1a, l0a, 1, b, m, 1, n, False, None)
            l0b.free(b)
        else:
            first_row = to_table(table, l1b, bias[column:], n)
            start(core, c, l1a, l1b, l0a, l0b, m, n, first_row)
            table.free(first_row)

        for done in range(0, p.k, t.depth):
            depth = min(t.depth, p.k - done)
            rows = fetch(l1a, left, p.x1, t.nz, row, done, m, depth)
            columns = fetch(l1b, right, p.x2, t.nz, done, column, depth, n)
            for first in range(0, depth, t.tile.k):
                k = min(t.tile.k, depth - first)
                a = to_left(l0a, rows, p.x1.transposed, m, k, first, depth)
                b = to_right(l0b, columns, p.x2.transposed, k, n, first, depth)
                cube.mmad(c, a, b, m, k, n, accumulate=done + first > 0 or bias is not None)
                core.barrier(Pipe.M)
                l0a.free(a)
                rest = -t.offset_x  # x1 - offset_x does not fit i8, so each part is a product
                while rest != 0:
                    part = max(-128, min(rest, 127))
                    constant_times(core, c, l1a, l0a, part, b, m, k, n, True, None)
                    rest -= part
                l0b.free(b)
            l1a.free(rows)
            l1b.free(columns)

        c = passed(l0c, c)
        if t.nz:
            whole = align_down(n, 16)
            cube.fixpipe(strips, c, m, whole, height * 16, nz=True)
            cube.fixpipe(strips[whole * height :], c[whole * align_up(m, 16) :], m, n - whole, 16)
        else:
            corner = y[(batch * p.m + row) * p.n + column :]
            cube.fixpipe(corner, c, m, n, p.n, padded(x1.dtype, m))
        l0c.free(c)


def start(
    core: Core,
    c: Local,
    l1a: Queue,
    l1b: Queue,
    l0a: Queue,
    l0b: Queue,
    m: int,
    n: int,
    bias: Local | None,
) -> None:
    """Set every row of `c` to the bias, or to zero."""
    zeros = constant(l1b, 0, n, 1)
    b = to_right(l0b, zeros, True, 1, n, 0, 1)
    l1b.free(zeros)
    constant_times(core, c, l1a, l0a, 0, b, m, 1, n, False, bias)
    l0b.free(b)


def constant_times(
    core: Core,
    c: Local,
    l1a: Queue,
    l0a: Queue,
    value: int,
    b: Local,
    m: int,
    k: int,
    n: int,
    accumulate: bool,
    bias: Local | None,
) -> None:
    """Multiply an m × k matrix that has one value throughout by `b`, into `c`."""
    tile = constant(l1a, value, m, k)
    a = to_left(l0a, tile, False, m, k, 0, k)
    l1a.free(tile)
    cube.mmad(c, a, b, m, k, n, accumulate, bias)
    core.barrier(Pipe.M)
    l0a.free(a)
