"""A product as a batch of m × k by k × n, and where each of its matrices lies in GM."""

from opkit.lang import FRACTAL_NZ, Shape, Tensor, align_up, ceil_div, product, struct
from opkit.lang.broadcast import Extents, axis_breaks, broadcast_shape, merged_extents


@struct
class Operand:
    stride: int
    """Elements from row to row, or in NZ from one strip of 16 columns to the next."""
    transposed: bool
    steps: Extents
    """Elements from matrix to matrix along each batch axis: 0 where it is broadcast."""


@struct
class Product:
    m: int
    k: int
    n: int
    batches: int
    extents: Extents
    """Of the batch axes, from the last to the first, merged where both operands allow it."""
    x1: Operand
    x2: Operand


@struct
class Tile:
    """What a core multiplies in one step. Its matrices are neighbours on the last batch axis."""

    batches: int
    m: int
    k: int
    n: int


def sides(x: Tensor, transposed: bool, is_left: bool) -> tuple[int, int]:
    """Rows and columns. As in NumPy, a vector is a row on the left and a column on the right."""
    if x.rank == 1:
        return (1, x.shape[0]) if is_left else (x.shape[0], 1)
    return (x.shape[-1], x.shape[-2]) if transposed else (x.shape[-2], x.shape[-1])


def batch_shape(x1: Tensor, x2: Tensor) -> Shape:
    return broadcast_shape(x1.shape[:-2], x2.shape[:-2], "x1's batch axes", "x2's")


def operand(x: Tensor, transposed: bool, is_left: bool, breaks: int) -> Operand:
    rows, columns = sides(x, False, is_left)
    stride, size = columns, rows * columns
    if x.layout == FRACTAL_NZ:
        stride = align_up(rows, 16) * 16
        size = stride * ceil_div(columns, 16)
    extents, steps = merged_extents(x.shape[:-2], breaks), [0] * 8
    for axis in range(8):
        steps[axis] = size if extents[axis] > 1 else 0
        size *= extents[axis]
    return Operand(stride, transposed and x.rank > 1, steps)


def describe(x1: Tensor, x2: Tensor, transpose_x1: bool, transpose_x2: bool) -> Product:
    m, k = sides(x1, transpose_x1, True)
    n = sides(x2, transpose_x2, False)[1]
    batch = batch_shape(x1, x2)
    breaks = axis_breaks(x1.shape[:-2], batch) | axis_breaks(x2.shape[:-2], batch)
    left, right = operand(x1, transpose_x1, True, breaks), operand(x2, transpose_x2, False, breaks)
    if product(x2.shape[:-2]) == 1 and not left.transposed and x1.layout != FRACTAL_NZ:
        return Product(product(batch) * m, k, n, 1, [1] * 8, left, right)  # one tall matrix
    return Product(m, k, n, product(batch), merged_extents(batch, breaks), left, right)


def tile_count(p: Product, tile: Tile) -> int:
    """The tiles of the result."""
    groups = ceil_div(p.extents[0], tile.batches) * (p.batches // max(p.extents[0], 1))
    return groups * ceil_div(p.m, tile.m) * ceil_div(p.n, tile.n)


def tile_place(p: Product, tile: Tile, item: int) -> tuple[int, int, int]:
    """The first batch, row and column of one of them."""
    band, across = divmod(item, ceil_div(p.n, tile.n))
    group, down = divmod(band, ceil_div(p.m, tile.m))
    outer, along = divmod(group, ceil_div(p.extents[0], tile.batches))
    return outer * p.extents[0] + along * tile.batches, down * tile.m, across * tile.n


def matrix_start(p: Product, x: Operand, batch: int) -> int:
    start, axis = 0, 0
    while batch > 0:
        batch, index = divmod(batch, p.extents[axis])
        start += index * x.steps[axis]
        axis += 1
    return start
