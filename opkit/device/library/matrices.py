"""Library calls that reduce the rows or the columns of a matrix, or repeat a line to make one."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from opkit.device import footprints
from opkit.device.arithmetic import UNSIGNED, Array, formula
from opkit.device.core import AiCore
from opkit.device.footprints import run
from opkit.device.library.grids import Grid, has_elements, require_whole_blocks
from opkit.device.library.scratch import require_disjoint, spoil, use_work
from opkit.device.memory import Undefined, View
from opkit.device.operands import UndefinedLanes, by_lane, load, require_same_dtype, store, to_bits
from opkit.device.table import INSTRUCTIONS, Instruction
from opkit.spec.socs import BLOCK, REPEAT
from opkit.spec.structs import align_up

_EXTREMES = {"maximum(a, b)": np.maximum, "minimum(a, b)": np.minimum}
_FEW_LINES = 32  # from here on, NumPy is faster if each line is dense


def reduce(
    core: AiCore,
    row: Instruction,
    dst: View,
    src: View,
    work: View | None,
    rows: int,
    columns: int,
    spends_source: bool = False,
    pitch: int | None = None,
) -> None:
    """Reduce each row, or each column, to one element. Rows start on blocks, or a pitch apart.

    With `spends_source`, the source serves as the work buffer.
    """
    core.issue(row, src.dtype)
    require_same_dtype(core, dst, src)
    if not has_elements(core, rows, columns):
        return
    width, by_rows = src.dtype.size, row.name.startswith("row")
    source = Grid(rows, columns, pitch or align_up(columns, BLOCK // width)).footprint(src)
    target = run((rows if by_rows else columns) * width)
    values, undefined = load(core, src, source)
    if row.meaning in _EXTREMES and src.dtype.size == 4:  # NumPy is slow on 16-bit floats
        result = _extreme(values, rows, by_rows, _EXTREMES[row.meaning])
    else:
        result = _fold(_lines(values, rows, by_rows), formula(row.meaning))
    if row.name.endswith("mean"):
        result = (result * np.float32(1 / (columns if by_rows else rows))).astype(result.dtype)
    if lanes := by_lane((undefined, width)):
        flags = _extreme(lanes.flags, rows, by_rows, np.logical_or)
        lanes = UndefinedLanes(flags, lanes.origin)
    require_disjoint(core, (dst, target), [(src, source)])
    size = reduce_work(row, width, rows, columns)
    if spends_source:
        use_work(core, src, size, [])
    else:
        use_work(core, work, size, [(dst, target), (src, source)])
    store(core, dst, target, result, to_bits(lanes, width))
    if pitch is None and core.soc.arch == 3510 and (gap := -columns * width % BLOCK):
        # Its library takes only dense rows, so the padding is made to take part.
        view, length = src if by_rows else dst, columns * width
        padding = footprints.rows(rows if by_rows else 1, gap, length + gap)
        spoil(core, view.shifted(length), padding)


def reduce_work(row: Instruction, width: int, rows: int, columns: int) -> int:
    """The bytes of work buffer that a reduction needs. They never exceed those of its source."""
    length = columns * width
    if row.name.startswith("column"):
        return _first_fold(rows) * align_up(length, BLOCK)
    if "plain" in row.name:  # a sum for each repeat of one row
        return align_up(length // REPEAT * width, BLOCK) if length > REPEAT else 0
    if row.meaning == "a * b":
        return _first_fold(columns) * width
    if row.meaning == "a + b":
        return rows * _first_fold(columns) * width if length > REPEAT else 0
    return 0 if length <= BLOCK else rows * (BLOCK if length < REPEAT else REPEAT)


def _first_fold(count: int) -> int:
    """The greatest power of two below `count`, or 0 for a single line."""
    return 1 << (count - 1).bit_length() >> 1


def _lines(values: Array, rows: int, by_rows: bool) -> Array:
    """The matrix with the axis to reduce first, and its longer axis dense, which is faster."""
    matrix = values.reshape(rows, -1)
    lines = matrix.T if by_rows else matrix
    return np.asarray(lines, order="F" if len(lines) > lines.shape[1] else "C")


def _extreme(values: Array, rows: int, by_rows: bool, combine: np.ufunc) -> Array:
    """Where the order does not matter."""
    result: Array = combine.reduce(_lines(values, rows, by_rows))
    return result


def _fold(lines: Array, combine: Callable[..., Array]) -> Array:
    """Reduce the first axis as a tree: fold what lies past a power of two, and then halve."""
    half = _first_fold(len(lines))
    if len(lines) == 2 * half:
        lines = combine(lines[:half], lines[half:])
    elif half:
        rest, lines = lines[half:], lines[:half].copy("K")
        lines[: len(rest)] = combine(lines[: len(rest)], rest)
    while half := half // 2:
        if half == _FEW_LINES:
            lines = np.ascontiguousarray(lines)
        lines = combine(lines[:half], lines[half:])
    return np.array(lines[0])


def broadcast(
    core: AiCore, dst: View, src: View, work: View | None, rows: int, columns: int, axis: int
) -> None:
    """Fill a dense matrix with copies of one row (axis 0) or of one column (axis 1)."""
    if axis not in (0, 1):
        raise ValueError(f"broadcast takes axis 0 or 1, not {axis!r}")
    row, width = INSTRUCTIONS["broadcast"], src.dtype.size
    core.issue(row, src.dtype)
    require_same_dtype(core, dst, src)
    if not has_elements(core, rows, columns):
        return
    in_blocks = core.soc.arch == 2201
    if in_blocks and axis == 0 and min(rows, columns) > 1:
        require_whole_blocks(core, src, columns)
    source, target = run((rows if axis else columns) * width), run(rows * columns * width)

    def repeated(line: Array) -> Array:
        line = line.view(UNSIGNED[width])
        return line.repeat(columns) if axis else line[None].repeat(rows, 0).ravel()

    values, undefined = load(core, src, source)
    if undefined:
        undefined = Undefined(repeated(undefined.bits).view(np.uint8), undefined.origin)
    result = repeated(values)
    require_disjoint(core, (dst, target), [(src, source)])
    size = broadcast_work(width, rows, columns, axis) if in_blocks else 0
    use_work(core, work, size, [(dst, target), (src, source)])
    store(core, dst, target, result, undefined)


def broadcast_work(width: int, rows: int, columns: int, axis: int) -> int:
    """The fewest bytes of work buffer that a broadcast needs on ascend910b."""
    if width == 1:  # bytes go by way of f16
        lengths = (rows if axis else columns), rows * columns
        return sum(align_up(2 * n, BLOCK) for n in lengths) + broadcast_work(2, rows, columns, axis)
    if min(rows, columns) == 1:
        return 0
    if axis == 0:
        return BLOCK
    lanes = BLOCK // width
    return BLOCK * (lanes + (align_up(columns, lanes) if columns % lanes else 0))
