"""Reductions, in the order that the hardware adds in, so that rounding errors are realistic."""

from __future__ import annotations

import numpy as np

from opkit.device import footprints, operands
from opkit.device.arithmetic import Array, formula, saturated
from opkit.device.core import AiCore
from opkit.device.footprints import Footprint, run
from opkit.device.memory import POISON, Origin, Undefined, View
from opkit.device.operands import UndefinedLanes, by_lane, has_work, to_bits
from opkit.device.table import Instruction
from opkit.device.vector import load, require_local, require_same_dtype, store
from opkit.spec.dtypes import DType
from opkit.spec.socs import BLOCK, REPEAT
from opkit.spec.structs import align_up

_U16 = 65_535


def reduce_all(
    core: AiCore, row: Instruction, dst: View, src: View, work: View, count: int
) -> None:
    """Reduce the first `count` elements into `dst[0]`."""
    require_same_dtype(row, dst, src, work)
    dtype, soc = src.dtype, core.soc
    core.issue(row, dtype)
    if not has_work(core, count):
        return
    source = run(count * dtype.size)
    values, undefined = load(core, src, source)
    lanes, is_sum = REPEAT // dtype.size, row.name == "reduce_sum"
    whole = count // lanes * lanes
    pieces = [values[:whole].reshape(-1, lanes), values[whole:].reshape(1, -1)]
    parts = np.concatenate([_tree(core, piece, dtype) for piece in pieces if piece.size])
    if is_sum and not soc.sums_as_tree:
        result = _in_sequence(core, parts, dtype)
    else:
        result = _tree(core, parts.reshape(1, -1), dtype)
    if soc.sums_as_tree if is_sum else soc.extremes_need_work:
        # A maximum or minimum keeps an index beside each partial result.
        each = dtype.size * (1 if is_sum else 2)
        operands.require_apart(core, work, run(len(parts) * each), src, source, each, REPEAT)
        size = align_up(len(parts) * each, BLOCK)
        junk = np.full(size, POISON, np.uint8)
        origin = Origin(core.site, f"{row.name} leaves junk in its work buffer")
        store(core, work, run(size), junk, Undefined(junk, origin))
    else:
        require_local(core, work)  # it goes unused, so it may have any size
    _finish(core, dst, run(dtype.size), result, undefined)


def reduce_repeats(
    core: AiCore,
    row: Instruction,
    dst: View,
    src: View,
    lanes: int,
    times: int,
    src_stride: int,
    dst_stride: int,
) -> None:
    """Reduce each repeat to one element. `src_stride` counts blocks, and `dst_stride` elements."""
    require_same_dtype(row, dst, src)
    width = src.dtype.size
    core.issue(row, src.dtype)
    core.require_range("the number of repeats", times, 0, 255)
    core.require_range("the number of lanes", lanes, 0, REPEAT // width)
    core.require_range("src_stride", src_stride, 0, _U16)
    core.require_range("dst_stride", dst_stride, 0, _U16)
    if has_work(core, lanes * times):
        source = operands.strided(lanes, times, src_stride, 1, width)
        target = footprints.rows(times, width, dst_stride * width)
        values, undefined = load(core, src, source)
        operands.require_apart(core, dst, target, src, source, width, lanes * width)
        result = _tree(core, values.reshape(times, lanes), src.dtype)
        _finish(core, dst, target, result, undefined)


def _tree(core: AiCore, rows: Array, dtype: DType) -> Array:
    """Reduce each row by combining neighbours, level by level."""
    combine = formula(core.instruction.meaning)
    while (width := rows.shape[1]) > 1:
        paired = combine(rows[:, 0 : width - 1 : 2], rows[:, 1::2])
        if core.saturating:
            paired = saturated(paired, dtype)
        rows = np.concatenate([paired, rows[:, -1:]], axis=1) if width % 2 else paired
    return rows[:, 0].copy()


def _in_sequence(core: AiCore, parts: Array, dtype: DType) -> Array:
    if not core.saturating:
        return np.add.accumulate(parts)[-1:]
    total = parts[:1]
    for part in parts[1:]:
        total = saturated(total + part, dtype)
    return total


def _finish(
    core: AiCore, dst: View, target: Footprint, result: Array, undefined: Undefined | None
) -> None:
    width = dst.dtype.size
    require_local(core, dst, width)
    if lanes := by_lane((undefined, width)):
        flags = np.logical_or.reduce(lanes.flags.reshape(len(result), -1), axis=1)
        lanes = UndefinedLanes(flags, lanes.origin)
    core.write(dst, target, result.view(np.uint8), to_bits(lanes, width))
