"""Vector instructions that work lane by lane."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache, lru_cache, reduce
from re import search
from typing import Any

import numpy as np

from opkit.device import operands
from opkit.device.arithmetic import (
    NEAREST,
    Array,
    Function,
    convert,
    formula,
    formula_into,
    round_to_whole,
    saturated,
)
from opkit.device.core import AiCore
from opkit.device.footprints import first_shared, run
from opkit.device.halves import QUICK_CASTS, by_way_of_f32, converted
from opkit.device.memory import Undefined, View
from opkit.device.operands import (
    Count,
    Repeats,
    UndefinedLanes,
    by_lane,
    footprint_of,
    has_work,
    load,
    require_same_dtype,
    store,
    to_bits,
)
from opkit.device.registers import Masked
from opkit.device.table import CASTS, INSTRUCTIONS, ROUNDINGS, Flow, Instruction
from opkit.spec.dtypes import DType
from opkit.spec.socs import BLOCK, REPEAT
from opkit.spec.words import listing

_CAST = INSTRUCTIONS["cast"]
_I4_CASTS = {(DType.f16, DType.i4), (DType.i4, DType.f16)}


@cache
def _on_lanes(meaning: str, dtype: DType) -> tuple[Function, bool]:
    """The function that `apply` takes for a meaning, and whether it reads the destination."""
    if dtype.is_float:
        meaning = meaning.replace("quotient(a, b)", "a / b")
    if dtype is DType.f16 and meaning in ("a + b", "a - b", "a * b", "a / b"):
        return by_way_of_f32(formula(meaning)), False
    function = formula_into(meaning)
    if not search(r"\bd\b", meaning):
        return function, False

    def accumulated(out: Array | None, a: Array, b: Any, d: Array) -> Array:
        return function(out, converted(a, d.dtype), converted(b, d.dtype), d)

    return accumulated, True


def elementwise(
    core: AiCore,
    row: Instruction,
    dst: View,
    sources: Sequence[View],
    count: Count,
    value: float | None = None,
) -> None:
    """Any row whose meaning is a formula. `value` is its scalar operand, if it has one."""
    dtype = dst.dtype
    if row.gives:
        core.issue(row, sources[0].dtype, dtype)
        require_same_dtype(core, *sources)
    else:
        core.issue(row, dtype)
        for src in sources:
            if src.dtype is not dtype:
                require_same_dtype(core, dst, *sources)
    function, reads_destination = _on_lanes(row.meaning, dtype)
    if value is not None:
        if dtype.is_integer and row.name.startswith("shift"):
            core.require_range("the shift", int(value), 0, dtype.bits)
        scalar = operands.scalar(core, value, sources[0].dtype if row.gives else dtype)
        apply(core, dst, sources, count, function, (scalar,), reads_destination)
    elif row.accumulates and isinstance(count, tuple) and _feeds_back(core, dst, sources, count):
        _accumulate(core, dst, sources, count, function)
    else:
        apply(core, dst, sources, count, function, (), reads_destination)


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
    function: Function,
) -> None:
    """Run the repeats one by one. The first source may still not see an earlier one's result."""
    a, size = sources[0], repeats.lanes * dst.dtype.size
    written, read = footprint_of(dst, repeats, 0), footprint_of(a, repeats, 1)
    operands.require_apart(core, dst, written, a, read, size, size)
    for step in range(repeats.times):
        target, *others = (
            view.shifted(step * repeats.strides(operand)[0] * BLOCK)
            for operand, view in enumerate((dst, *sources))
        )
        one = repeats._replace(times=1)
        if isinstance(one, Masked):
            one = one._replace(total=min(one.lanes, one.total - step * one.lanes))
        apply(core, target, others, one, function)


def cast(core: AiCore, dst: View, src: View, rounding: str, count: Count) -> None:
    source, target = src.dtype, dst.dtype
    if function := _conversion(core.soc.arch, source, target, rounding):
        core.issue(_CAST, source)
        apply(core, dst, (src,), count, function)
    elif rounding not in ROUNDINGS:
        raise ValueError(f"unknown rounding {rounding!r}; choose from {listing(ROUNDINGS, 'or')}")
    elif (source, target) == (DType.i32, DType.f16) and (scale := core.registers.scale) is not None:
        core.issue(INSTRUCTIONS["cast_scaled"], source)
        apply(core, dst, (src,), count, lambda _, a: convert(a * np.float64(scale), target))
    elif (source, target) in _I4_CASTS:
        _cast_i4(core, dst, src, rounding, count)
    else:
        core.issue(_CAST, source, target)
        core.halt(
            "unsupported-dtype",
            f"{core.soc} cannot cast {source} to {target} with rounding {rounding!r}",
            help=f"use {listing(map(repr, CASTS[core.soc.arch][source, target]), 'or')}",
        )


@lru_cache(maxsize=1024)
def _conversion(arch: int, source: DType, target: DType, rounding: str) -> Function | None:
    """None unless the architecture has that cast."""
    if rounding not in CASTS[arch].get((source, target), ()):
        return None
    if source is target:
        return lambda _, values: round_to_whole(values, rounding)
    if rounding in NEAREST and (quick := QUICK_CASTS.get((source, target))):
        return quick
    return lambda _, values: convert(values, target, rounding)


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


def apply(
    core: AiCore,
    dst: View,
    sources: Sequence[View],
    count: Count,
    function: Function,
    constants: tuple[Any, ...] = (),
    reads_destination: bool = False,
) -> None:
    """`function` is given `out`, the sources, the constants, and then dst if it reads that.

    `out` is dst's own lanes, where it may put its result to save a copy, or else None.
    """
    region, dtype, out = dst.region, dst.dtype, None
    if plain := count if type(count) is int and count > 0 else 0:
        target = run(plain * dtype.size)
        is_inside = 0 <= dst.offset <= len(region.data) - target.size
        if is_inside and not (region.in_gm or dst.offset % BLOCK):
            out = np.frombuffer(region.data, dtype.numpy, plain, dst.offset)
    elif has_work(core, operands.extent(core, count, _widest(dst, sources), len(sources))[1]):
        target = footprint_of(dst, count, 0)
    else:
        return
    arrays: list[Any] = []
    unknown = []
    for src in (*sources, dst) if reads_destination else sources:
        if plain:
            source = run(plain * src.dtype.size)
        else:
            source = footprint_of(src, count, len(arrays) + 1) if sources[len(arrays) :] else target
        values, undefined = load(core, src, source)
        arrays.append(values)
        if undefined:
            unknown.append((undefined, src.dtype.size))
        if src.region is region and not (plain and source is target and src.offset == dst.offset):
            out = None
            lanes = count.lanes if isinstance(count, tuple) else REPEAT // _widest(dst, sources)
            writes, reads = lanes * dtype.size, lanes * src.dtype.size
            operands.require_apart(core, dst, target, src, source, writes, reads)
    if constants:
        arrays[len(sources) : len(sources)] = constants
    result = function(out, *arrays)
    if not sources:
        core.require_range("the count", target.size // dtype.size, 0, 2**24)
        result = np.full(target.size // dtype.size, result)
    elif core.saturating:
        result = saturated(result, dtype)
    undefined = _spread(core, unknown, dtype) if unknown else None
    if result is out:
        core.write(dst, target, None, undefined)
    else:
        store(core, dst, target, result.astype(dtype.numpy, copy=False), undefined)


def _spread(core: AiCore, unknown: list[tuple[Undefined, int]], dtype: DType) -> Undefined | None:
    """The undefined bits of a result, from those of its sources and their lanes' widths."""
    if core.instruction.flow is Flow.BIT:
        bits = reduce(np.bitwise_or, (each.bits for each, _ in unknown))
        return Undefined(bits, unknown[0][0].origin)
    return to_bits(by_lane(*unknown), dtype.size)


def _widest(dst: View, sources: Sequence[View]) -> int:
    is_narrowed = sources and sources[0].dtype.size > dst.dtype.size
    return (sources[0] if is_narrowed else dst).dtype.size


def arange(core: AiCore, dst: View, first: float, count: int | Masked) -> None:
    core.issue(INSTRUCTIONS["arange"], dst.dtype)
    start = operands.scalar(core, first, dst.dtype)
    if has_work(core, total := operands.extent(core, count, dst.dtype.size, 0)[1]):
        core.require_range("the count", total, 0, 2**24)
        values = operands.places(count, REPEAT // dst.dtype.size) + start
        store(core, dst, footprint_of(dst, count, 0), values.astype(dst.dtype.numpy), None)
