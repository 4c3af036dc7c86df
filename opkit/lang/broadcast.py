"""Broadcasting, for the source that `opkit.compute` writes and for matmul's batch axes.

A result is cut into tiles that are contiguous in GM, and so is each operand's part of a tile.
Extents here go from the last axis outward, with neighbouring axes merged where every operand
allows it. An operand has the extent 1 on an axis that it is broadcast along.
"""

from typing import Annotated

from opkit.lang import vec
from opkit.lang.core import Core
from opkit.lang.dtypes import i32, u32
from opkit.lang.host import Shape, require
from opkit.lang.markers import struct
from opkit.lang.offsets import lane_offsets
from opkit.lang.sizes import align_up, ceil_div, product
from opkit.lang.tensors import Local

Extents = Annotated[list[int], 8]
ROW_LANES = 8
"""The f32 lanes in a block, on which each row of a reduction must start."""


@struct
class Cut:
    """A tile has some indexes of one axis, and all of the axes inside it."""

    extents: Extents
    axis: int
    step: int
    """Indexes of that axis in a whole tile."""
    pieces: int
    """Tiles along that axis."""
    count: int
    """Tiles in all."""
    length: int
    """Elements in a whole tile."""


def extent_from_end(shape: Shape, place: int) -> int:
    """The extent that many axes before the last. It is 1 before the first axis."""
    return shape[len(shape) - 1 - place] if place < len(shape) else 1


def broadcast_shape(a: Shape, b: Shape, a_name: str, b_name: str) -> Shape:
    """The shape that two broadcast to, as in NumPy. Those that do not are refused."""
    rank = max(len(a), len(b))
    shape = a[:0]
    for axis in range(rank):
        left, right = extent_from_end(a, rank - 1 - axis), extent_from_end(b, rank - 1 - axis)
        require(
            left == right or left == 1 or right == 1,
            f"{a_name} {a} and {b_name} {b} do not broadcast: "
            f"{left} and {right} must be equal, or one of them 1",
        )
        shape = shape + (right if left == 1 else left,)  # noqa: RUF005
    return shape


def axis_breaks(operand: Shape, shape: Shape) -> int:
    """A bit for each axis, from the last, that an operand keeps apart from the axes after it."""
    breaks, before = 0, -1
    for place in range(len(shape)):
        if extent_from_end(shape, place) != 1:
            moves = 0 if extent_from_end(operand, place) == 1 else 1
            if before >= 0 and moves != before:
                breaks |= 1 << place
            before = moves
    return breaks


def merged_extents(shape: Shape, breaks: int) -> list[int]:
    """The extents of an operand or of the result, given the breaks of all the operands."""
    extents, axis = [1] * 8, 0
    for place in range(len(shape)):
        axis += breaks >> place & 1
        extents[axis] *= extent_from_end(shape, place)
    return extents


def cut_tiles(extents: list[int], limit: int, innermost: int = 0, outermost: int = 7) -> Cut:
    """Tiles of about one size, of at most `limit` elements, cut along an axis within two bounds."""
    axis, inner = innermost, max(1, product(extents[:innermost]))
    while (
        axis < outermost and 0 < inner * extents[axis] <= limit and product(extents[axis + 1 :]) > 1
    ):
        inner *= extents[axis]
        axis += 1
    pieces = max(1, ceil_div(extents[axis], max(1, limit // inner)))
    step = max(1, ceil_div(extents[axis], pieces))
    count = pieces * product(extents[axis + 1 :]) if product(extents) > 0 else 0
    return Cut(extents, axis, step, pieces, count, step * inner)


def part_at(cut: Cut, extents: list[int], tile: int) -> tuple[int, int]:
    """Where a tile's part of a tensor starts, and its length."""
    outer, piece = divmod(tile, cut.pieces)
    inner, along = product(extents[: cut.axis]), extents[cut.axis]
    first = 0 if along == 1 else piece * cut.step
    start, stride = first * inner, along * inner
    for axis in range(cut.axis + 1, 8):
        if outer == 0:
            break
        outer, index = divmod(outer, cut.extents[axis])
        if extents[axis] != 1:
            start += index * stride
            stride *= extents[axis]
    return start, min(cut.step, along - first) * inner


def stretch_table(
    core: Core, cut: Cut, whole: list[int], part: list[int], size: int, scratch: Local
) -> Local:
    """For each lane of a tile, the byte at which an operand's part has its value.

    `size` is that of an element, and `scratch` is a tile of i32.
    """
    n = product(whole[: cut.axis]) * min(cut.step, whole[cut.axis])
    if n == 0 or whole[: cut.axis + 1] == part[: cut.axis + 1]:
        return scratch.view(u32)  # `stretch` will have no use for it
    table = core.buffer(i32, n)
    strides = [0] * 8
    for axis in range(8):
        strides[axis] = 0 if part[axis] == 1 else product(part[:axis]) * size
    lane_offsets(table, scratch, whole[: cut.axis], strides[: cut.axis + 1], n)
    return table.view(u32)


def stretch(dst: Local, part: Local, table: Local, length: int, n: int) -> Local:
    """An operand's part of a tile, with a value for each of `n` lanes. It may be `part` itself."""
    if length == n:
        return part
    vec.gather(dst, part, table, n)
    return dst


def padding_table(core: Core, columns: int, n: int, scratch: Local) -> Local:
    """The table that moves f32 rows of `columns` onto blocks, for a tile of `n` padded lanes."""
    pitch = align_up(columns, ROW_LANES)
    if pitch == columns:
        return scratch.view(u32)
    table = core.buffer(i32, n)
    lane_offsets(table, scratch, [pitch], [4, 4 * columns], n)
    return table.view(u32)
