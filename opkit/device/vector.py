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
from opkit.device.operands import Repeats, UndefinedLanes, by_lane, footprint_of, has_work, to_bits
from opkit.device.table import (
    CASTS,
    EQUALITY_ONLY,
    INSTRUCTIONS,
    RELATIONS,
    ROUNDINGS,
    Flow,
    Instruction,
)
from opkit.spec.dtypes import DType
from opkit.spec.socs import BLOCK, REPEAT
from opkit.spec.words import listing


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
    count: int | Repeats,
    value: float | None = None,
) -> None:
    """Any row whose meaning is a formula. `value` is its scalar operand, if it has one."""
    require_same_dtype(row, dst, *sources)
    core.issue(row, dst.dtype)
    function = formula(row.meaning)
    if value is not None and row.name.startswith("shift"):
        core.require_range("the shift", int(value), 0, dst.dtype.bits)
    scalars = () if value is None else (operands.scalar(core, value, dst.dtype),)
    if _reads_destination(row.meaning):
        lanewise(core, dst, sources, count, lambda *a: function(*a[:-1], *scalars, a[-1]), True)
    elif row.accumulates and isinstance(count, Repeats) and _feeds_back(core, dst, sources, count):
        _accumulate(core, dst, sources, count, function)
    else:
        lanewise(
            core, dst, sources, count, (lambda *a: function(*a, *scalars)) if scalars else function
        )


def _feeds_back(core: AiCore, dst: View, sources: Sequence[View], repeats: Repeats) -> bool:
    """Whether dst lies over the second source in the way that lets repeats build on each other."""
    b = sources[1]
    if (
        dst.dtype not in (DType.f16, DType.f32, DType.i32)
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
    repeats: Repeats,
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
        lanewise(core, target, others, repeats._replace(times=1), function)


def cast(core: AiCore, dst: View, src: View, rounding: str, count: int | Repeats) -> None:
    if rounding not in ROUNDINGS:
        raise ValueError(f"unknown rounding {rounding!r}; choose from {listing(ROUNDINGS, 'or')}")
    source, target = src.dtype, dst.dtype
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


def lanewise(
    core: AiCore,
    dst: View,
    sources: Sequence[View],
    count: int | Repeats,
    function: Callable[..., Array],
    reads_destination: bool = False,
) -> None:
    dtype = dst.dtype
    widest = max(dtype.size, sources[0].dtype.size) if sources else dtype.size
    if isinstance(count, Repeats):
        operands.checked(core, count, widest, len(sources))
        lanes, total = count.lanes, count.lanes * count.times
    else:
        lanes, total = REPEAT // widest, count
    if not has_work(core, total):
        return
    target = footprint_of(dst, count, 0)
    reads = [(src, footprint_of(src, count, operand)) for operand, src in enumerate(sources, 1)]
    if reads_destination:
        reads.append((dst, target))
    arrays, unknown = [], []
    for src, source in reads:
        values, undefined = load(core, src, source)
        arrays.append(values)
        if undefined:
            unknown.append((undefined, src.dtype.size))
    for src, source in reads:
        if src.region is dst.region:
            sizes = lanes * dtype.size, lanes * src.dtype.size
            operands.require_apart(core, dst, target, src, source, *sizes)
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


def arange(core: AiCore, dst: View, first: float, count: int) -> None:
    core.issue(INSTRUCTIONS["arange"], dst.dtype)
    start = operands.scalar(core, first, dst.dtype)
    if has_work(core, count):
        core.require_range("the count", count, 0, 2**24)
        values = (np.arange(count) + start).astype(dst.dtype.numpy)
        store(core, dst, run(values.nbytes), values, None)


def compare(core: AiCore, mask: View, a: View, b: View | float, relation: str, count: int) -> None:
    """One bit a lane, lowest bit first."""
    if relation not in RELATIONS:
        raise ValueError(f"unknown relation {relation!r}; choose from {listing(RELATIONS, 'or')}")
    row = INSTRUCTIONS["compare" if isinstance(b, View) else "compares"]
    dtype = a.dtype
    core.issue(row, dtype)
    if dtype is EQUALITY_ONLY[core.soc.arch] and relation != "==":
        core.halt("unsupported-dtype", f"{core.soc} compares {dtype} only with ==")
    if not has_work(core, count):
        return
    if skipped := count % (REPEAT // dtype.size):
        core.report(
            "misaligned-address",
            f"{row.name} works on whole {REPEAT}-byte repeats, so it skips the last {skipped} "
            f"of these {count:,} elements",
            help=f"round the count, and the buffers, up to a multiple of {REPEAT // dtype.size}",
            byte_range=(a.offset + (count - skipped) * dtype.size, a.offset + count * dtype.size),
        )
        if not (count := count - skipped):
            return
    target, source = run(count // 8), run(count * dtype.size)
    left, left_undefined = load(core, a, source)
    right, right_undefined = _tensor_or_scalar(core, a, b, count)
    for src in (a, b):
        if isinstance(src, View):
            operands.require_apart(core, mask, target, src, source, _mask_bytes(dtype), REPEAT)
    flags = formula(f"a {relation} b")(left, right)
    lanes = by_lane((left_undefined, dtype.size), (right_undefined, dtype.size))
    undefined = lanes and Undefined(np.packbits(lanes.flags, bitorder="little"), lanes.origin)
    store(core, mask, target, np.packbits(flags, bitorder="little"), undefined or None)


def select(core: AiCore, dst: View, mask: View, a: View, b: View | float, count: int) -> None:
    """Take `a` where the mask's bit is set, and `b` elsewhere."""
    row, width = INSTRUCTIONS["select"], dst.dtype.size
    require_same_dtype(row, dst, a)
    core.issue(row, dst.dtype)
    if core.scratch < core.soc.select_scratch:
        core.scratch = core.soc.select_scratch
        core.require_capacity()
    if not has_work(core, count):
        return
    require_local(core, mask)
    bits = run(-(-count // 8))
    packed, mask_undefined = core.read(mask, bits)
    picks = np.unpackbits(packed, count=count, bitorder="little").view(np.bool_)
    footprint = run(count * width)
    left, left_undefined = load(core, a, footprint)
    right, right_undefined = _tensor_or_scalar(core, a, b, count)
    for src in (a, b):
        if isinstance(src, View):
            operands.require_apart(core, dst, footprint, src, footprint, REPEAT, REPEAT)
    operands.require_apart(core, dst, footprint, mask, bits, REPEAT, _mask_bytes(dst.dtype))
    unknown = []
    if mask_undefined:
        flags = np.unpackbits(mask_undefined.bits, count=count, bitorder="little").view(np.bool_)
        unknown.append(UndefinedLanes(flags, mask_undefined.origin))
    for undefined, picked in ((left_undefined, picks), (right_undefined, ~picks)):
        if lanes := by_lane((undefined, width)):
            unknown.append(UndefinedLanes(lanes.flags & picked, lanes.origin))
    unknown = [lanes for lanes in unknown if lanes.flags.any()]
    lanes = None
    if unknown:
        lanes = UndefinedLanes(reduce(np.logical_or, (u.flags for u in unknown)), unknown[0].origin)
    store(core, dst, footprint, np.where(picks, left, right), to_bits(lanes, width))


def _mask_bytes(dtype: DType) -> int:
    """The bytes of a mask that go with one repeat."""
    return REPEAT // dtype.size // 8


def _tensor_or_scalar(
    core: AiCore, a: View, b: View | float, count: int
) -> tuple[Array, Undefined | None]:
    if not isinstance(b, View):
        return operands.scalar(core, b, a.dtype), None
    require_same_dtype(core.instruction, a, b)
    return load(core, b, run(count * b.dtype.size))
