"""Moving matrices from GM to L1, and on to L0A, L0B and the bias table.

The tuples hold the fields of the vendor's parameter structs, in their order and units.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from opkit.device import copies, footprints
from opkit.device.arithmetic import UNSIGNED, Array
from opkit.device.core import AiCore
from opkit.device.cube.fractals import (
    FRACTAL,
    ROWS,
    U8,
    U12,
    U16,
    arranged,
    disjoint_rows,
    flat,
    require_in,
    require_multiple,
    swapped,
    transposed,
)
from opkit.device.footprints import Bytes
from opkit.device.memory import POISON, Origin, Undefined, View
from opkit.device.operands import by_lane, require_same_dtype, scalar, to_bits
from opkit.device.pipes import Pipe
from opkit.device.table import INSTRUCTIONS
from opkit.spec.socs import BLOCK, Space
from opkit.spec.structs import align_up

_U14, _U15 = 16_384, 32_767
BIAS_UNIT = 64
"""The bias table is filled in runs of so many bytes."""


class Nd2Nz(NamedTuple):
    """Source strides and `dst_matrix_stride` count elements, and the other strides blocks."""

    matrices: int
    rows: int
    columns: int
    src_matrix_stride: int
    src_stride: int
    dst_strip_stride: int
    dst_row_stride: int = 1
    dst_matrix_stride: int = 0


class Load2D(NamedTuple):
    """Everything counts fractals."""

    start: int
    times: int
    src_stride: int
    dst_gap: int = 0
    transpose: bool = False


class LoadTransposed(NamedTuple):
    """`start` and `src_stride` count squares, which are two fractals unless elements are 16-bit."""

    start: int
    times: int
    src_stride: int
    dst_gap: int = 0
    dst_fractal_gap: int = 0


class Load2DV2(NamedTuple):
    """Everything counts fractals. The strides go from strip to strip."""

    first_row: int
    first_strip: int
    rows: int
    strips: int
    src_stride: int
    dst_stride: int
    transpose: bool = False


class Load3D(NamedTuple):
    """The case of a 1 × 1 filter, in which the feature map is an Nz matrix. It counts elements."""

    height: int
    width: int
    columns: int
    rows: int
    first_column: int = 0
    first_row: int = 0
    transpose: bool = False
    dst_stride: int = 0
    """Fractals from strip to strip, which ascend950 takes from SetLoadDataRepeat."""


def copy_nz(core: AiCore, dst: View, src: View, fields: Nd2Nz) -> None:
    """DataCopy with Nd2NzParams. It fills each row's last block with zeros, and no other row."""
    core.issue(INSTRUCTIONS["copy_nz"], src.dtype)
    require_same_dtype(core, dst, src)
    require_in(core, dst, "destination", Space.L1)
    require_in(core, src, "source", Space.GM)
    matrices, rows, columns, *_ = fields
    core.require_range("the number of matrices", matrices, 0, U12)
    core.require_range("the number of rows", rows, 0, _U14)
    core.require_range("the number of columns", columns, 0, U16)
    if not (matrices and rows and columns):
        return
    core.require_range("the stride between matrices in GM", fields.src_matrix_stride, 0, U16)
    core.require_range("the stride between rows in GM", fields.src_stride, 1, U16)
    core.require_range("the stride between strips in L1", fields.dst_strip_stride, 1, _U14)
    core.require_range("the stride between rows in L1", fields.dst_row_stride, 1, _U14)
    core.require_range("the stride between matrices in L1", fields.dst_matrix_stride, 0, _U14)
    size = src.dtype.size
    length, strips = columns * size, -(-columns * size // BLOCK)
    source = footprints.rows(rows, length, fields.src_stride * size)
    strip_pitch, row_pitch = fields.dst_strip_stride * BLOCK, fields.dst_row_stride * BLOCK

    def arrange(data: Bytes) -> Bytes:
        if length % BLOCK:
            data, short = np.zeros(rows * strips * BLOCK, np.uint8), data
            footprints.rows(rows, length, strips * BLOCK).put(data, 0, short)
        return swapped(data, rows, strips)

    for matrix in range(matrices):
        origin = src.shifted(matrix * fields.src_matrix_stride * size)
        values, undefined = arranged(arrange, *copies.fetch(core, origin, source))
        target = dst.shifted(matrix * fields.dst_matrix_stride * size)
        if row_pitch == BLOCK:
            written = disjoint_rows(core, strips, rows * BLOCK, strip_pitch)
        else:
            starts = np.add.outer(np.arange(strips) * strip_pitch, np.arange(rows) * row_pitch)
            written = _scattered(core, starts.ravel(), BLOCK)
        core.write(target, written, values, undefined)


def _scattered(core: AiCore, starts: Array, length: int) -> footprints.Lanes:
    """Runs to write at any starts, which are multiples of their length."""
    if len(np.unique(starts)) < len(starts):
        disjoint_rows(core, 2, length, 0)
    return footprints.Lanes(np.add.outer(starts // 8, np.arange(length // 8)).ravel(), 8)


def fill_l1(core: AiCore, dst: View, value: float, times: int, blocks: int, gap: int = 0) -> None:
    """Fill: `times` runs of some blocks, with a gap between them."""
    core.issue(INSTRUCTIONS["fill_l1"], dst.dtype)
    require_in(core, dst, "destination", Space.L1)
    core.require_range("the number of repeats", times, 0, _U15)
    core.require_range("the number of blocks", blocks, 0, _U15)
    core.require_range("the gap in blocks", gap, 0, _U15)
    if times and blocks:
        target = footprints.rows(times, blocks * BLOCK, (blocks + gap) * BLOCK)
        if target.size > core.soc.l1_size:
            core.halt("ub-out-of-bounds", f"fill_l1 writes {target.size:,} B, more than all of L1")
        count = target.size // dst.dtype.size
        core.write(dst, target, flat(np.full(count, scalar(core, value, dst.dtype))), None)


def _begin_load(core: AiCore, name: str, dst: View, src: View) -> None:
    core.ordering.barrier(Pipe.MTE1)  # the vendor's own loads overwrite one another's padding
    core.issue(INSTRUCTIONS[name], src.dtype)
    require_same_dtype(core, dst, src)
    require_in(core, dst, "destination", Space.L0A, Space.L0B)
    require_in(core, src, "source", Space.L1)


def _require_line(core: AiCore, fields: Load2D | LoadTransposed) -> None:
    core.require_range("the start index", fields.start, 0, U16)
    core.require_range("the number of repeats", fields.times, 0, U8)
    core.require_range("the source's stride", fields.src_stride, 0, U16)


def load_2d(core: AiCore, dst: View, src: View, fields: Load2D) -> None:
    """LoadData with LoadData2DParams. `transpose` turns each fractal where it is."""
    _begin_load(core, "load_2d", dst, src)
    _require_line(core, fields)
    core.require_range("the destination's gap", fields.dst_gap, 0, 0 if core.soc.a_is_nz else U16)
    if fields.transpose and src.dtype.size != 2:
        message = f"load_2d transposes only 16-bit types, not {src.dtype}"
        core.halt("unsupported-dtype", message, help="use LoadDataWithTranspose")
    if not fields.times:
        return
    source = footprints.rows(fields.times, FRACTAL, fields.src_stride * FRACTAL)
    moved = core.read(src.shifted(fields.start * FRACTAL), source)
    if fields.transpose:
        moved = arranged(lambda data: swapped(data, ROWS, ROWS, 2), *moved)
    core.write(dst, footprints.rows(fields.times, FRACTAL, (fields.dst_gap + 1) * FRACTAL), *moved)


def load_transposed(core: AiCore, dst: View, src: View, fields: LoadTransposed) -> None:
    """LoadDataWithTranspose. A square is two fractals: stacked for i8, and side by side for f32."""
    _begin_load(core, "load_transposed", dst, src)
    if core.soc.a_is_nz:
        require_in(core, dst, "destination", Space.L0B)
    _require_line(core, fields)
    core.require_range("the destination's gap", fields.dst_gap, 0, U16)
    core.require_range("the gap between a square's fractals", fields.dst_fractal_gap, 0, U16)
    if not fields.times:
        return
    size = src.dtype.size
    halves, strips = (1 if size == 2 else 2), (2 if size == 4 else 1)
    square, side = halves * FRACTAL, BLOCK // size

    def arrange(data: Bytes) -> Bytes:
        squares = data.view(UNSIGNED[size]).reshape(fields.times, strips, -1, side, side)
        return flat(squares.transpose(0, 2, 1, 4, 3))

    source = footprints.rows(fields.times, square, fields.src_stride * square)
    moved = arranged(arrange, *core.read(src.shifted(fields.start * square), source))
    step, apart = fields.dst_gap + 1, fields.dst_fractal_gap + 1
    if halves == 1 or apart == 1:
        target = disjoint_rows(core, fields.times, square, step * FRACTAL)
    else:
        starts = np.add.outer(np.arange(fields.times) * step, (0, apart))
        target = _scattered(core, starts.ravel() * FRACTAL, FRACTAL)
    core.write(dst, target, *moved)


def load_2d_v2(core: AiCore, dst: View, src: View, fields: Load2DV2) -> None:
    """LoadData with LoadData2DParamsV2: part of an Nz matrix, or its transpose, as Nz."""
    _begin_load(core, "load_2d_v2", dst, src)
    first_row, first_strip, rows, strips, src_stride, dst_stride, transpose = fields
    core.require_range("the number of fractals in a strip", rows, 0, U8)
    core.require_range("the number of strips", strips, 0, U8)
    core.require_range("the source's stride", src_stride, 0, _U15)
    core.require_range("the destination's stride", dst_stride, 0, U16)
    if not (rows and strips):
        return
    size = src.dtype.size
    start = src.shifted((first_strip * src_stride + first_row) * FRACTAL)
    moved = core.read(start, footprints.rows(strips, rows * FRACTAL, src_stride * FRACTAL))
    count = strips
    if transpose:
        require_multiple(core, "the number of fractals in a strip", rows, 2 if size == 1 else 1)
        require_multiple(core, "the number of strips", strips, 2 if size == 4 else 1)
        moved = arranged(lambda data: transposed(data, strips, size), *moved)
        count = rows * ROWS * size // BLOCK
    target = disjoint_rows(core, count, len(moved[0]) // count, dst_stride * FRACTAL)
    core.write(dst, target, *moved)


def load_3d(core: AiCore, dst: View, src: View, fields: Load3D) -> None:
    """LoadData with LoadData3DParamsV2. It gives what Mmad reads, so it always transposes B."""
    _begin_load(core, "load_3d", dst, src)
    height, width, columns, rows, first_column, first_row, transpose, dst_stride = fields
    core.require_range("the feature map's height", height, 0, _U15)
    core.require_range("the number of channels", width, 0, U16)
    core.require_range("the number of rows", rows, 0, U16)
    core.require_range("the number of columns", columns, 0, U16)
    if not (height and width and rows and columns):
        return
    size, to_b = src.dtype.size, dst.region.space is Space.L0B
    side, transpose = BLOCK // size, transpose or to_b
    if transpose and size == 1 and not core.soc.a_is_nz:
        message = f"{core.soc} has no load_3d that transposes {src.dtype}"
        core.halt("unsupported-dtype", message, help="use LoadDataWithTranspose")
    require_multiple(core, "the first column", first_column, side)
    core.require_range("the last row", first_row + rows, rows, align_up(height, ROWS))
    core.require_range("the last column", first_column + columns, columns, align_up(width, side))
    strips, rows = -(-columns // side), min(rows, height - first_row)
    start = src.shifted((first_column // side * height + first_row) * BLOCK)
    moved = core.read(start, footprints.rows(strips, rows * BLOCK, height * BLOCK))
    whole_rows = align_up(rows, max(ROWS, side) if transpose else ROWS)
    whole_strips = align_up(strips, 2) if transpose and size == 4 else strips
    if (whole_rows, whole_strips) != (rows, strips):
        moved = _padded(core, *moved, (strips, rows * BLOCK), (whole_strips, whole_rows * BLOCK))
    count = whole_rows // side if transpose else strips
    fractals = len(moved[0]) // count // FRACTAL
    if transpose:
        moved = arranged(lambda data: transposed(data, whole_strips, size), *moved)
    target = footprints.run(len(moved[0]))
    if core.soc.a_is_nz:
        target = disjoint_rows(core, count, fractals * FRACTAL, dst_stride * FRACTAL)
    elif not to_b:
        moved = arranged(lambda data: swapped(data, count, fractals, FRACTAL), *moved)
    core.write(dst, target, *moved)


def _padded(
    core: AiCore,
    values: Bytes,
    undefined: Undefined | None,
    shape: tuple[int, int],
    whole: tuple[int, int],
) -> tuple[Bytes, Undefined]:
    """Widen strips to whole fractals, with undefined bytes."""
    data, bits = np.full((2, whole[0] * whole[1]), POISON, np.uint8)
    held = footprints.rows(*shape, whole[1])
    held.put(data, 0, values)
    held.put(bits, 0, undefined.bits if undefined else 0)
    filler = Origin(core.site, "the load fills up its last fractals with junk")
    return data, Undefined(bits, undefined.origin if undefined else filler)


def copy_bias(core: AiCore, dst: View, src: View, length: int) -> None:
    """DataCopy of `length` bytes from L1 to the bias table, which widens 16-bit floats."""
    core.issue(INSTRUCTIONS["copy_bias"], src.dtype, dst.dtype)
    require_in(core, dst, "destination", Space.BIAS)
    require_in(core, src, "source", Space.L1)
    core.require_range("the length in bytes", length, 0, U16 * BLOCK)
    narrow = src.dtype.size < dst.dtype.size
    unit = BLOCK if narrow and core.soc.a_is_nz else BIAS_UNIT
    require_multiple(core, "the length in bytes", length, unit)
    if length:
        values, undefined = core.read(src, footprints.run(length))
        values = flat(values.view(src.dtype.numpy).astype(dst.dtype.numpy))
        undefined = to_bits(by_lane((undefined, src.dtype.size)), dst.dtype.size)
        core.write(dst, footprints.run(len(values)), values, undefined)
