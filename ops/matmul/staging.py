"""Bringing tiles into L1, and from there to where `mmad` reads them."""

from opkit.lang import BLOCK, Global, Local, Queue, align_up, cube, dma, i8, u16

from .product import Operand

MAX_STRIDE = 65_535  # of a copy into L1: in elements for ND, and in blocks for NZ


def passed(queue: Queue, buffer: Local) -> Local:
    queue.enqueue(buffer)
    return queue.dequeue()


def fetch(
    l1: Queue, x: Global, of: Operand, nz: bool, row: int, column: int, rows: int, columns: int
) -> Local:
    """A tile of a matrix, as GM has it: transposed or not."""
    if of.transposed:
        row, column, rows, columns = column, row, columns, rows
    tile, width = l1.alloc(), BLOCK // x.dtype.size
    height = align_up(rows, max(16, width))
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
    tile, unit = l1.alloc(), 32 if l1.dtype == i8 else 16
    size = align_up(rows, unit) * align_up(columns, unit)
    if l1.dtype == i8:  # L1 is filled 16 bits at a time
        cube.fill_l1(tile.view(u16), (value & 0xFF) * 0x101, size // 2)
    else:
        cube.fill_l1(tile, value, size)
    return passed(l1, tile)


def to_left(l0a: Queue, l1: Queue, tile: Local, m: int, k: int, transposed: bool) -> Local:
    a = l0a.alloc()
    cube.load_a(a, tile, m, k, transposed)
    l1.free(tile)
    return passed(l0a, a)


def to_right(l0b: Queue, l1: Queue, tile: Local, k: int, n: int, transposed: bool) -> Local:
    b = l0b.alloc()
    cube.load_b(b, tile, k, n, transposed)
    l1.free(tile)
    return passed(l0b, b)


def to_table(table: Queue, l1: Queue, bias: Global, n: int) -> Local:
    tile = l1.alloc()
    cube.copy_nz(tile.view(bias.dtype), bias, 1, n, n, height=1)
    tile, row = passed(l1, tile), table.alloc()
    cube.copy_bias(row, tile.view(bias.dtype), n)
    l1.free(tile)
    return passed(table, row)
