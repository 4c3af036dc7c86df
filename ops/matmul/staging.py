"""Bringing tiles into L1, and from there to where `mmad` reads them."""

from opkit.lang import BLOCK, DType, Global, Local, Queue, align_up, cube, dma, i8, u16

from .product import Operand

MAX_STRIDE = 65_535  # of a copy into L1: in elements for ND, and in blocks for NZ


def passed(queue: Queue, buffer: Local) -> Local:
    """Hand a buffer from the pipe that filled it to the one that reads it."""
    queue.enqueue(buffer)
    return queue.dequeue()


def padded(dtype: DType, side: int) -> int:
    """A side of a matrix, as L1 holds it."""
    return align_up(side, 32 if dtype == i8 else 16)


def fetch(
    l1: Queue, x: Global, of: Operand, nz: bool, row: int, column: int, rows: int, columns: int
) -> Local:
    """A tile of a matrix, as GM has it: transposed or not."""
    if of.transposed:
        row, column, rows, columns = column, row, columns, rows
    tile, width = l1.alloc(), BLOCK // x.dtype.size
    height = padded(tile.dtype, rows)
    if nz:
        x, strip = x[column // width * of.stride + row * width :], height * width
        strips = align_up(columns, width) // width
        together = strips if of.stride // width <= MAX_STRIDE else 1
        for first in range(0, strips, together):
            source = x[first * of.stride :]
            dma.copy(tile[first * strip :], source, strip, together, strip, of.stride)
    else:
        together, stride = rows if of.stride <= MAX_STRIDE else 1, min(of.stride, MAX_STRIDE)
        for first in range(0, rows, together):
            source = x[(row + first) * of.stride + column :]
            cube.copy_nz(tile[first * width :], source, together, columns, stride, height)
    return passed(l1, tile)


def constant(l1: Queue, value: int, rows: int, columns: int) -> Local:
    """A tile with one value throughout."""
    tile = l1.alloc()
    size = padded(tile.dtype, rows) * padded(tile.dtype, columns)
    if l1.dtype == i8:  # L1 is filled 16 bits at a time
        cube.fill_l1(tile.view(u16), (value & 0xFF) * 0x101, size // 2)
    else:
        cube.fill_l1(tile, value, size)
    return passed(l1, tile)


def to_left(
    l0a: Queue, tile: Local, transposed: bool, m: int, k: int, first: int, depth: int
) -> Local:
    """Load `k` columns, from `first`, of an m × `depth` tile."""
    a, height = l0a.alloc(), padded(tile.dtype, depth if transposed else m)
    start = first * (BLOCK // tile.dtype.size if transposed else height)
    cube.load_a(a, tile[start:], m, k, transposed, height)
    return passed(l0a, a)


def to_right(
    l0b: Queue, tile: Local, transposed: bool, k: int, n: int, first: int, depth: int
) -> Local:
    """Load `k` rows, from `first`, of a `depth` × n tile."""
    b, height = l0b.alloc(), padded(tile.dtype, n if transposed else depth)
    start = first * (height if transposed else BLOCK // tile.dtype.size)
    cube.load_b(b, tile[start:], k, n, transposed, height)
    return passed(l0b, b)


def to_table(table: Queue, l1: Queue, bias: Global, n: int) -> Local:
    tile = l1.alloc()
    cube.copy_nz(tile.view(bias.dtype), bias, 1, n, n, height=1)
    tile, row = passed(l1, tile), table.alloc()
    cube.copy_bias(row, tile.view(bias.dtype), n)
    l1.free(tile)
    return passed(table, row)
