"""A product as a batch of m × k by k × n, and where each of its matrices lies in GM."""

from typing import Annotated

from opkit.lang import FRACTAL_NZ, Shape, Tensor, align_up, ceil_div, product, struct
from opkit.lang.broadcast import broadcast_shape, extent_from_end

BATCH_AXES = 6


@struct
class Operand:
    stride: int
    """Elements from row to row, or in NZ from one strip of 16 columns to the next."""
    transposed: bool
    steps: Annotated[list[int], BATCH_AXES]
    """Elements from matrix to matrix along each batch axis: 0 where it is broadcast."""


@struct
class Product:
    m: int
    k: int
    n: int
    batches: int
    extents: Annotated[list[int], BATCH_AXES]
    """Of the batch axes, from the last to the first."""
    x1: Operand
    x2: Operand


def sides(x: Tensor, transposed: bool, is_left: bool) -> tuple[int, int]:
    """Rows and columns. As in NumPy, a vector is a row on the left and a column on the right."""
    if x.rank == 1:
        return (1, x.shape[0]) if is_left else (x.shape[0], 1)
    return (x.shape[-1], x.shape[-2]) if transposed else (x.shape[-2], x.shape[-1])


def batch_shape(x1: Tensor, x2: Tensor) -> Shape:
    return broadcast_shape(x1.shape[:-2], x2.shape[:-2], "x1's batch axes", "x2's")


def operand(x: Tensor, transposed: bool, is_left: bool) -> Operand:
    rows, columns = sides(x, False, is_left)
    stride, size = columns, rows * columns
    if x.layout == FRACTAL_NZ:
        stride = align_up(rows, 16) * 16
        size = stride * ceil_div(columns, 16)
    steps = [0] * BATCH_AXES
    for axis in range(BATCH_AXES):
        extent = extent_from_end(x.shape, 2 + axis)
        steps[axis] = size if extent > 1 else 0
        size *= extent
    return Operand(stride, transposed and x.rank > 1, steps)


def describe(x1: Tensor, x2: Tensor, transpose_x1: bool, transpose_x2: bool) -> Product:
    m, k = sides(x1, transpose_x1, True)
    n = sides(x2, transpose_x2, False)[1]
    left, right = operand(x1, transpose_x1, True), operand(x2, transpose_x2, False)
    batch, extents = batch_shape(x1, x2), [1] * BATCH_AXES
    if product(x2.shape[:-2]) == 1 and not left.transposed and x1.layout != FRACTAL_NZ:
        return Product(product(batch) * m, k, n, 1, extents, left, right)  # one tall matrix
    for axis in range(len(batch)):
        extents[axis] = batch[-1 - axis]
    return Product(m, k, n, product(batch), extents, left, right)


def tile_count(p: Product, tile_m: int, tile_n: int) -> int:
    return p.batches * ceil_div(p.m, tile_m) * ceil_div(p.n, tile_n)


def tile_place(p: Product, tile_m: int, tile_n: int, item: int) -> tuple[int, int, int]:
    """The batch, first row and first column of one of the result's tiles."""
    band, across = divmod(item, ceil_div(p.n, tile_n))
    batch, down = divmod(band, ceil_div(p.m, tile_m))
    return batch, down * tile_m, across * tile_n


def matrix_start(p: Product, x: Operand, batch: int) -> int:
    start = 0
    for axis in range(BATCH_AXES):
        batch, index = divmod(batch, p.extents[axis])
        start += index * x.steps[axis]
    return start
