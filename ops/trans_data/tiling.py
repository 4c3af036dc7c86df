"""Every layout holds a batch of matrices: an image's rows are pixels, and its columns channels.

Columns are cut into blocks of C0, so the axes of a move are column, row, block and batch.
"""

from opkit.lang import (
    FRACTAL_NZ,
    FRACTAL_ROWS,
    NC1HWC0,
    NCHW,
    NHWC,
    Host,
    Layout,
    Move,
    Output,
    Plan,
    Shape,
    Tensor,
    align_up,
    ceil_div,
    cores_for,
    default_c0,
    plan_clear,
    plan_move,
    product,
    require,
    strategy,
    struct,
)

ZEROS = 16_384  # bytes of UB for the rows that pad a fractal


@struct
class Tiling:
    blocks: Move  # the whole blocks of columns
    rest: Move  # the last block, if it is not whole, with its padding
    pad_rows: Move
    rest_in_x: int  # where these start, in elements
    rest_in_y: int
    first_pad_row: int


def infer(x: Tensor, *, y: Output) -> Shape:
    if FRACTAL_NZ in (x.layout, y.layout):
        return x.shape
    require(2 <= x.rank <= 4, f"x has rank {x.rank}, but an image has rank 2 to 4")
    if x.layout == NHWC:
        return x.shape[:1] + x.shape[x.rank - 1 :] + x.shape[1 : x.rank - 1]
    if y.layout == NHWC:
        return x.shape[:1] + x.shape[2:] + x.shape[1:2]
    return x.shape


def find_matrices(x: Tensor, y: Output) -> tuple[int, int, int]:
    """How many there are, and their rows and columns."""
    shape, last = x.shape, x.rank - 1
    if FRACTAL_NZ in (x.layout, y.layout):
        return product(shape[: last - 1]), shape[last - 1], shape[last]
    if x.layout == NHWC:
        return shape[0], product(shape[1:last]), shape[last]
    return shape[0], product(shape[2:]), shape[1]


def is_blocked(layout: Layout) -> bool:
    return layout in (NC1HWC0, FRACTAL_NZ)


def stored_rows(layout: Layout, rows: int) -> int:
    return align_up(rows, FRACTAL_ROWS) if layout == FRACTAL_NZ else rows


def find_strides(layout: Layout, rows: int, columns: int, c0: int) -> list[int]:
    if is_blocked(layout):
        block = stored_rows(layout, rows) * c0
        return [1, c0, block, ceil_div(columns, c0) * block]
    if layout == NCHW:
        return [rows, 1, c0 * rows, rows * columns]
    return [1, columns, c0, rows * columns]


@strategy
def moves(host: Host, x: Tensor, *, y: Output) -> Plan:
    batch, rows, columns = find_matrices(x, y)
    c0 = max(columns, 1)  # between plain layouts, one block has all the columns
    if is_blocked(x.layout):
        c0 = x.stored_shape[len(x.stored_shape) - 1]
    elif is_blocked(y.layout):
        c0 = default_c0(y.dtype)
    src, dst = find_strides(x.layout, rows, columns, c0), find_strides(y.layout, rows, columns, c0)
    whole, left = divmod(columns, c0)
    x_spare = c0 - left if is_blocked(x.layout) else 0
    y_spare = c0 - left if is_blocked(y.layout) else 0
    spare_rows = stored_rows(y.layout, rows) - rows

    room = (host.ub_size - (ZEROS if spare_rows > 0 else 0)) // (2 if whole > 0 and left > 0 else 1)
    blocks = plan_move(host, room, x.dtype, [c0, rows, whole, batch], src, dst)
    rest = plan_move(host, room, x.dtype, [left, rows, 1, batch], src, dst, x_spare, y_spare)
    pad_rows = plan_clear(host, ZEROS, x.dtype, [c0, spare_rows, ceil_div(columns, c0), batch], dst)
    tiling = Tiling(blocks, rest, pad_rows, whole * src[2], whole * dst[2], rows * c0)
    return Plan(tiling, cores_for(host, max(blocks.tiles, rest.tiles)))
