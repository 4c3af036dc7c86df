"""Reductions, in the order that the hardware adds in, so that rounding errors are realistic."""

from __future__ import annotations

from enum import Enum
from functools import lru_cache

import numpy as np

from opkit.device import footprints, operands
from opkit.device.arithmetic import UNSIGNED, Array, formula, saturated
from opkit.device.core import AiCore
from opkit.device.footprints import Bytes, Footprint, Lanes, run
from opkit.device.memory import POISON, Origin, Undefined, View
from opkit.device.operands import (
    UndefinedLanes,
    by_lane,
    footprint_of,
    has_work,
    load,
    require_local,
    require_same_dtype,
    store,
)
from opkit.device.registers import Masked
from opkit.device.table import Instruction
from opkit.spec.dtypes import DType
from opkit.spec.socs import BLOCK, REPEAT
from opkit.spec.structs import align_up

_U16 = 65_535


class Order(Enum):
    """What a maximum or a minimum writes."""

    VALUE_INDEX = 0
    INDEX_VALUE = 1
    VALUE = 2
    INDEX = 3


def reduce_all(
    core: AiCore,
    row: Instruction,
    dst: View,
    src: View,
    work: View,
    count: int | Masked,
    indexed: bool = False,
) -> None:
    """Reduce the elements into `dst[0]`. With `indexed`, `dst[1]` has the bits of its index."""
    dtype, soc = src.dtype, core.soc
    core.issue(row, dtype)
    require_same_dtype(core, dst, src, work)
    if not has_work(core, count.total if isinstance(count, Masked) else count):
        return
    source = footprint_of(src, count, 1)
    values, undefined = load(core, src, source)
    lanes, is_sum = REPEAT // dtype.size, row.name == "reduce_sum"
    as_tree = soc.sums_as_tree
    if isinstance(count, Masked):
        values = _side_by_side(core, values, count, lanes)
        as_tree = as_tree or not core.registers.counting
    whole = len(values) // lanes * lanes
    pieces = [values[:whole].reshape(-1, lanes), values[whole:].reshape(1, -1)]
    parts = np.concatenate([_tree(core, piece, dtype) for piece in pieces if piece.size])
    if is_sum and not as_tree:
        result = _in_sequence(core, parts, dtype)
    else:
        result = _tree(core, parts.reshape(1, -1), dtype)
    if as_tree if is_sum else soc.extremes_need_work:
        # A maximum or minimum keeps an index beside each partial result.
        each = dtype.size * (1 if is_sum else 2)
        operands.require_apart(core, work, run(len(parts) * each), src, source, each, REPEAT)
        size = align_up(len(parts) * each, BLOCK)
        junk = np.full(size, POISON, np.uint8)
        origin = Origin(core.site, f"{row.name} leaves junk in its work buffer")
        store(core, work, run(size), junk, Undefined(junk, origin))
    else:
        require_local(core, work)  # it goes unused, so it may have any size
    if indexed:
        result = _ordered(core, result, values.reshape(1, -1), Order.VALUE_INDEX)
    tainted = by_lane((undefined, dtype.size))
    tainted = tainted and UndefinedLanes(np.ones(1, np.bool_), tainted.origin)
    written = _finish(core, dst, run(result.nbytes), result, tainted or None, dtype.size)
    if is_sum:
        core.registers.sum = written


def last_sum(core: AiCore) -> Bytes:
    values, undefined = core.registers.sum or (None, None)
    if values is None or undefined:
        message = "the accumulator is read, but no sum has left a defined value in it"
        core.halt("uninitialised-read", message, related=[undefined.origin] if undefined else [])
    return values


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
    core.issue(row, src.dtype)
    require_same_dtype(core, dst, src)
    core.require_range("the number of repeats", times, 0, 255)
    core.require_range("the number of lanes", lanes, 0, REPEAT // src.dtype.size)
    count = Masked((1 << lanes) - 1, times, dst_stride, src_stride, 0, 1, 1, 1, lanes * times)
    _reduce_parts(core, dst, src, count, REPEAT, Order.VALUE)


def reduce_parts(
    core: AiCore, row: Instruction, dst: View, src: View, count: Masked, order: Order
) -> None:
    """Reduce each repeat, block or pair. `dst_stride` counts the results of a whole repeat."""
    core.issue(row, src.dtype)
    require_same_dtype(core, dst, src)
    operands.checked(core, count, src.dtype.size, 1)
    part = {"repeat": REPEAT, "block": BLOCK, "pair": 2 * src.dtype.size}[row.name.split("_")[0]]
    _reduce_parts(core, dst, src, count, part, order)


def _reduce_parts(
    core: AiCore, dst: View, src: View, count: Masked, part: int, order: Order
) -> None:
    """A `part` of so many bytes gives one result, or none if the mask leaves all of it out."""
    core.require_range("src_stride", count.a_stride, 0, _U16)
    core.require_range("dst_stride", count.dst_stride, 0, _U16)
    if not has_work(core, count.total):
        return
    width, per_repeat, source = src.dtype.size, REPEAT // part, footprint_of(src, count, 1)
    values, undefined = load(core, src, source)
    tainted = by_lane((undefined, width))
    size = width if order is Order.VALUE else 4 if order is Order.INDEX else 2 * width
    lanes = count.lanes
    if part == REPEAT and count.bits.bit_length() == lanes and count.total == lanes * count.times:
        parts, results = values.reshape(-1, lanes), 1
        target = footprints.rows(count.times, size, count.dst_stride * size)
        flags = tainted and np.logical_or.reduce(tainted.flags.reshape(-1, lanes), axis=1)
    else:
        owners, used, target = _parts_of(count, part, width, size)
        parts = _side_by_side(core, values, count, REPEAT // width).reshape(-1, part // width)[used]
        flags = tainted and np.isin(used, owners[tainted.flags])
        results = int(used.searchsorted(per_repeat))
    operands.require_apart(core, dst, target, src, source, results * size, lanes * width)
    result = _ordered(core, _tree(core, parts, src.dtype), parts, order)
    tainted = UndefinedLanes(np.asarray(flags), tainted.origin) if tainted else None
    _finish(core, dst, target, result, tainted, min(size * per_repeat, BLOCK))


@lru_cache(maxsize=256)
def _parts_of(count: Masked, part: int, width: int, size: int) -> tuple[Array, Array, Footprint]:
    """The part that each lane is in, the parts that have any lane, and where their results go."""
    owners, per_repeat = operands.places(count, REPEAT // width) // (part // width), REPEAT // part
    used = np.unique(owners)
    index = used // per_repeat * (count.dst_stride * per_repeat) + used % per_repeat
    is_solid = np.array_equal(index, np.arange(len(index)))
    return owners, used, run(len(index) * size) if is_solid else Lanes(index, size)


def _side_by_side(core: AiCore, values: Array, count: Masked, lanes: int) -> Array:
    """Whole repeats, in which the lanes that the mask leaves out cannot change a result."""
    if len(values) == count.times * lanes:
        return values
    kind = core.instruction.name[-3:]
    if values.dtype.kind in "iu":
        least, greatest = np.iinfo(values.dtype).min, np.iinfo(values.dtype).max
        neutral: float = {"sum": 0, "max": least, "min": greatest}[kind]
    else:
        neutral = {"sum": -0.0, "max": -np.inf, "min": np.inf}[kind]
    whole = np.full(count.times * lanes, neutral, values.dtype)
    whole[operands.places(count, lanes)] = values
    return whole


def _ordered(core: AiCore, result: Array, parts: Array, order: Order) -> Array:
    """An index is that of the first lane with the result, as an integer of the same width."""
    if order is Order.VALUE:
        return result
    index: Array = parts.argmax(1) if core.instruction.name.endswith("max") else parts.argmin(1)
    if order is Order.INDEX:
        return index.astype(np.uint32)
    bits = UNSIGNED[result.itemsize]
    pair = result.view(bits), index.astype(bits)
    return np.stack(pair if order is Order.VALUE_INDEX else pair[::-1], axis=1).ravel()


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
    core: AiCore,
    dst: View,
    target: Footprint,
    result: Array,
    tainted: UndefinedLanes | None,
    alignment: int,
) -> tuple[Bytes, Undefined | None]:
    """`tainted` has a flag for each result, with or without its index."""
    require_local(core, dst, alignment)
    undefined = None
    if tainted:
        bits = np.where(tainted.flags, np.uint8(0xFF), np.uint8(0))
        undefined = Undefined(bits.repeat(result.nbytes // len(bits)), tainted.origin)
    core.write(dst, target, result.view(np.uint8), undefined)
    return result.view(np.uint8), undefined
