"""Vector instructions that work lane by lane."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cache, reduce
from re import search

import numpy as np

from opkit.device import operands
from opkit.device.arithmetic import Array, convert, formula, round_to_whole, saturated
from opkit.device.core import AiCore
from opkit.device.footprints import Footprint, first_shared, run
from opkit.device.memory import Undefined, View
from opkit.device.operands import (
    Count,
    Repeats,
    UndefinedLanes,
    by_lane,
    footprint_of,
    has_work,
    to_bits,
)
from opkit.device.registers import Masked
from opkit.device.table import CASTS, INSTRUCTIONS, ROUNDINGS, Flow, Instruction
from opkit.spec.dtypes import DType
from opkit.spec.socs import BLOCK, REPEAT
from opkit.spec.words import listing

_I4_CASTS = {(DType.f16, DType.i4), (DType.i4, DType.f16)}


def load(core: AiCore, view: View, footprint: Footprint) -> tuple[Array, Undefined | None]:
    """Read a vector operand as its dtype."""
    require_local(core, view)
    values, undefined = core.read(view, footprint)
    return values.view(view.dtype.numpy), undefined


def store(
    core: AiCore, view: View, footprint: Footprint, values: Array, undefined: Undefined | None
) -> None:
    require_local(core, view)
    core.write(view, footprint, values.view(np.uint8), undefined)


def require_local(core: AiCore, view: View, alignment: int = BLOCK) -> None:
    if view.region.in_gm:
        name = view.region.name
        raise TypeError(f"{core.instruction.name} works on UB, but {name} is in GM; load it first")
    if view.offset % alignment:
        core.require_aligned(view, alignment)


def require_same_dtype(row: Instruction, *views: View) -> None:
    for view in views:
        if view.dtype is not views[0].dtype:
            dtypes = listing(each.dtype for each in views)
            raise TypeError(f"{row.name} needs operands of one dtype, but got {dtypes}")


@cache
def _reads_destination(meaning: str) -> bool:
    return search(r"\bd\b", meaning) is not None


def elementwise(
    core: AiCore,
    row: Instruction,
    dst: View,
    sources: Sequence[View],
    count: Count,
    value: float | None = None,
) -> None:
    """Any row whose meaning is a formula. `value` is its scalar operand, if it has one."""
    if row.gives:
        require_same_dtype(row, *sources)
        core.issue(row, sources[0].dtype, dst.dtype)
    else:
        require_same_dtype(row, dst, *sources)
        core.issue(row, dst.dtype)
    function = formula(row.meaning)
    if value is not None and row.name.startswith("shift"):
        core.require_range("the shift", int(value), 0, dst.dtype.bits)
    scalars = () if value is None else (operands.scalar(core, value, dst.dtype),)
    if _reads_destination(row.meaning):

        def accumulated(*arrays: Array) -> Array:
            wide = (each.astype(dst.dtype.numpy, copy=False) for each in arrays[:-1])
            return function(*wide, *scalars, arrays[-1])

        lanewise(core, dst, sources, count, accumulated, True)
    elif row.accumulates and isinstance(count, tuple) and _feeds_back(core, dst, sources, count):
        _accumulate(core, dst, sources, count, function)
    else:
        lanewise(
            core, dst, sources, count, (lambda *a: function(*a, *scalars)) if scalars else function
        )


def _feeds_back(
    core: AiCore, dst: View, sources: Sequence[View], repeats: Repeats | Masked
) -> bool:
    """Whether dst lies over the second source in the way that lets repeats build on each other."""
    b = sources[1]
    if (
        dst.dtype not in (DType.f16, DType.f32, DType.i32)
        or not repeats.total
        or dst.region is not b.region
        or 0 not in (repeats.dst_stride, repeats.b_stride)
    ):
        return False
    operands.checked(core, repeats, dst.dtype.size, 2)
    target, source = footprint_of(dst, repeats, 0), footprint_of(b, repeats, 2)
    return first_shared(target, dst.offset, source, b.offset) is not None


def _accumulate(
    core: AiCore,
    dst: View,
    sources: Sequence[View],
    repeats: Repeats | Masked,
    function: Callable[..., Array],
) -> None:
    """Run the repeats one by one. The first source may still not see an earlier one's result."""
    a, size = sources[0], repeats.lanes * dst.dtype.size
    written, read = footprint_of(dst, repeats, 0), footprint_of(a, repeats, 1)
    operands.require_apart(core, dst, written, a, read, size, size)
    for step in range(repeats.times):
        target, *others = (
            View(v.region, v.offset + step * repeats.strides(i)[0] * BLOCK, v.dtype, v.lease)
            for i, v in enumerate((dst, *sources))
        )
        one = repeats._replace(times=1)
        if isinstance(one, Masked):
            one = one._replace(total=min(one.lanes, one.total - step * one.lanes))
        lanewise(core, target, others, one, function)


def cast(core: AiCore, dst: View, src: View, rounding: str, count: Count) -> None:
    if rounding not in ROUNDINGS:
        raise ValueError(f"unknown rounding {rounding!r}; choose from {listing(ROUNDINGS, 'or')}")
    source, target = src.dtype, dst.dtype
    if (scale := core.registers.scale) is not None and (source, target) == (DType.i32, DType.f16):
        core.issue(INSTRUCTIONS["cast_scaled"], source)
        lanewise(core, dst, (src,), count, lambda a: convert(a * np.float64(scale), target))
        return
    if (source, target) in _I4_CASTS:
        _cast_i4(core, dst, src, rounding, count)
        return
    core.issue(INSTRUCTIONS["cast"], source, target)
    if rounding not in (roundings := CASTS[core.soc.arch][source, target]):
        core.halt(
            "unsupported-dtype",
            f"{core.soc} cannot cast {source} to {target} with rounding {rounding!r}",
            help=f"use {listing(map(repr, roundings), 'or')}",
        )
    if source is target:
        lanewise(core, dst, (src,), count, lambda a: round_to_whole(a, rounding))
    else:
        lanewise(core, dst, (src,), count, lambda a: convert(a, target, rounding))


def _cast_i4(core: AiCore, dst: View, src: View, rounding: str, count: Count) -> None:
    """Two lanes share a byte, and the first has its low bits."""
    core.issue(INSTRUCTIONS["cast_i4"], DType.f16)
    lanes, total = operands.extent(core, count, 2, 1)
    if not has_work(core, total):
        return
    if total % 2 or lanes % 2:
        core.halt("misaligned-address", "a cast with i4 works on an even number of lanes")
    packs = dst.dtype is DType.i4
    small, operand = (dst, 0) if packs else (src, 1)
    packed, pairs = View(small.region, small.offset, DType.u8, small.lease), run(total // 2)
    if isinstance(count, tuple):
        pairs = operands.strided((1 << lanes // 2) - 1, total // 2, *count.strides(operand), 1)
    if packs:
        values, undefined = load(core, src, footprint_of(src, count, 1))
        nibbles = convert(values, DType.i8, rounding).clip(-8, 7).view(np.uint8) & 15
        if tainted := by_lane((undefined, 2)):
            undefined = Undefined(_packed(tainted.flags * np.uint8(15)), tainted.origin)
        store(core, packed, pairs, _packed(nibbles), undefined)
    else:
        values, undefined = load(core, packed, pairs)
        tainted = (
            UndefinedLanes(_nibbles(undefined.bits) != 0, undefined.origin) if undefined else None
        )
        wide = ((_nibbles(values) ^ 8).view(np.int8) - 8).astype(np.float16)
        store(core, dst, footprint_of(dst, count, 0), wide, to_bits(tainted, 2))


def _packed(nibbles: Array) -> Array:
    result: Array = nibbles[::2] | nibbles[1::2] << 4
    return result


def _nibbles(packed: Array) -> Array:
    return np.stack((packed & 15, packed >> 4), axis=1).ravel()


def lanewise(
    core: AiCore,
    dst: View,
    sources: Sequence[View],
    count: Count,
    function: Callable[..., Array],
    reads_destination: bool = False,
) -> None:
    dtype = dst.dtype
    widest = max(dtype.size, sources[0].dtype.size) if sources else dtype.size
    if isinstance(count, tuple):
        lanes, total = operands.extent(core, count, widest, len(sources))
    else:
        lanes, total = REPEAT // widest, count
    if not has_work(core, total):
        return
    target = footprint_of(dst, count, 0)
    arrays, unknown = [], []
    for operand, src in enumerate((*sources, dst) if reads_destination else sources, 1):
        source = target if operand > len(sources) else footprint_of(src, count, operand)
        values, undefined = load(core, src, source)
        arrays.append(values)
        if undefined:
            unknown.append((undefined, src.dtype.size))
        if src.region is dst.region:
            writes, reads = lanes * dtype.size, lanes * src.dtype.size
            operands.require_apart(core, dst, target, src, source, writes, reads)
    result = function(*arrays)
    if not sources:
        core.require_range("the count", total, 0, 2**24)
        result = np.full(total, result)
    elif core.saturating:
        result = saturated(result, dtype)
    if not unknown:
        undefined = None
    elif core.instruction.flow is Flow.BIT:
        bits = reduce(np.bitwise_or, (each.bits for each, _ in unknown))
        undefined = Undefined(bits, unknown[0][0].origin)
    else:
        undefined = to_bits(by_lane(*unknown), dtype.size)
    store(core, dst, target, result.astype(dtype.numpy, copy=False), undefined)


def arange(core: AiCore, dst: View, first: float, count: int | Masked) -> None:
    core.issue(INSTRUCTIONS["arange"], dst.dtype)
    start = operands.scalar(core, first, dst.dtype)
    if has_work(core, total := operands.extent(core, count, dst.dtype.size, 0)[1]):
        core.require_range("the count", total, 0, 2**24)
        values = operands.places(count, REPEAT // dst.dtype.size) + start
        store(core, dst, footprint_of(dst, count, 0), values.astype(dst.dtype.numpy), None)
