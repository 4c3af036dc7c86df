"""Comparisons, which give one bit a lane, and the selection that takes such bits."""

from __future__ import annotations

from functools import reduce

import numpy as np

from opkit.device import operands
from opkit.device.arithmetic import Array, formula
from opkit.device.core import AiCore
from opkit.device.footprints import Bytes, Footprint, run
from opkit.device.memory import POISON, Origin, Undefined, View
from opkit.device.operands import (
    Count,
    UndefinedLanes,
    by_lane,
    footprint_of,
    has_work,
    load,
    require_local,
    require_same_dtype,
    store,
    to_bits,
)
from opkit.device.registers import Masked
from opkit.device.table import EQUALITY_ONLY, INSTRUCTIONS, RELATIONS
from opkit.spec.dtypes import DType
from opkit.spec.findings import Severity
from opkit.spec.socs import REPEAT, Space
from opkit.spec.words import listing

_REGISTER = run(16)
"""The compare register has a bit for each lane of one repeat."""


def compare(
    core: AiCore, mask: View | None, a: View, b: View | float, relation: str, count: int | Masked
) -> None:
    """One bit a lane, lowest bit first. With no `mask`, they go to the compare register."""
    if relation not in RELATIONS:
        raise ValueError(f"unknown relation {relation!r}; choose from {listing(RELATIONS, 'or')}")
    row = INSTRUCTIONS["compare" if isinstance(b, View) else "compares"]
    dtype = a.dtype
    core.issue(row, dtype)
    if dtype is EQUALITY_ONLY[core.soc.arch] and relation != "==":
        core.halt("unsupported-dtype", f"{core.soc} compares {dtype} only with ==")
    if isinstance(count, Masked):
        if not has_work(core, operands.checked(core, count, dtype.size, 2).total):
            return
    elif not (has_work(core, count) and (count := _whole_repeats(core, a, count))):
        return
    source = footprint_of(a, count, 1)
    left, left_undefined = load(core, a, source)
    right, right_undefined, other = _tensor_or_scalar(core, a, b, count)
    flags = formula(f"a {relation} b")(left, right)
    lanes = by_lane((left_undefined, dtype.size), (right_undefined, dtype.size))
    if isinstance(count, Masked) and (mask is None or count.lanes != REPEAT // dtype.size):
        flags, lanes = _widened(core, flags, lanes, count, dtype, mask is None)
    undefined = lanes and Undefined(np.packbits(lanes.flags, bitorder="little"), lanes.origin)
    packed = np.packbits(flags, bitorder="little")
    if mask is None:
        core.registers.picks = packed, undefined or None
        return
    target = run(len(packed))
    for src, read in ((a, source), (b, other)):
        if isinstance(src, View):
            operands.require_apart(core, mask, target, src, read, _mask_bytes(dtype), REPEAT)
    store(core, mask, target, packed, undefined or None)


def _whole_repeats(core: AiCore, a: View, count: int) -> int:
    size, goes_on = a.dtype.size, core.soc.compares_tail
    if skipped := count % (REPEAT // size):
        fate = "so nothing is promised for" if goes_on else "so it skips"
        core.report(
            "misaligned-address",
            f"{core.instruction.name} works on whole {REPEAT}-byte repeats, {fate} the last "
            f"{skipped} of these {count:,} elements",
            help=f"round the count, and the buffers, up to a multiple of {REPEAT // size}",
            severity=core.breach if goes_on else Severity.ERROR,
            byte_range=(a.offset + (count - skipped) * size, a.offset + count * size),
        )
    return count if goes_on else count - skipped


def _widened(
    core: AiCore,
    flags: Array,
    lanes: UndefinedLanes | None,
    count: Masked,
    dtype: DType,
    to_register: bool,
) -> tuple[Array, UndefinedLanes]:
    """Give the lanes that the mask leaves out their bits too, as undefined ones."""
    places = operands.places(count, REPEAT // dtype.size)
    size = 8 * _REGISTER.size if to_register else count.times * REPEAT // dtype.size
    wide, unknown = np.zeros(size, np.bool_), np.ones(size, np.bool_)
    wide[places], unknown[places] = flags, lanes.flags if lanes else False
    origin = lanes.origin if lanes else Origin(core.site, "the mask leaves these lanes out")
    return wide, UndefinedLanes(unknown, origin)


def save_picks(core: AiCore, dst: View) -> None:
    core.issue(INSTRUCTIONS["save_picks"], dst.dtype)
    store(core, dst, _REGISTER, *_register(core))


def load_picks(core: AiCore, src: View) -> None:
    core.issue(INSTRUCTIONS["load_picks"], src.dtype)
    require_local(core, src)
    values, undefined = core.read(src, _REGISTER)
    core.registers.picks = values.copy(), undefined


def held_picks(core: AiCore, size: int) -> Bytes:
    """The first bytes of the compare register, where they stand for a scalar or an address."""
    values, undefined = _register(core)
    if undefined and undefined.bits[:size].any():
        message = "select takes an operand from the compare register, which holds no defined value"
        core.halt("uninitialised-read", message, related=[undefined.origin])
    return values[:size]


def _register(core: AiCore) -> tuple[Bytes, Undefined | None]:
    if core.registers.picks:
        return core.registers.picks
    junk = np.full(_REGISTER.size, POISON, np.uint8)
    return junk, Undefined(junk, Origin(core.site, "nothing has set the compare register"))


def select(
    core: AiCore,
    dst: View,
    mask: View | None,
    a: View,
    b: View | float,
    count: Count,
    rereads: bool = False,
    prepared: bool = False,
) -> None:
    """Take `a` where the mask's bit is set, and `b` elsewhere.

    With `rereads`, every repeat takes the first one's bits. With no `mask`, they are the compare
    register's. With `prepared`, the kernel has loaded that register itself.
    """
    row, width = INSTRUCTIONS["select"], dst.dtype.size
    core.issue(row, dst.dtype)
    require_same_dtype(core, dst, a)
    if core.soc.select_scratch and not (rereads or prepared):
        _borrow(core, 32 * (4 if isinstance(b, View) else width))
    lanes, total = operands.extent(core, count, width, 2)
    if not has_work(core, total):
        return
    places = None
    if rereads or isinstance(count, tuple):
        places = operands.places(count, REPEAT // width)
        places = places % (REPEAT // width) if rereads else places
    used = total if places is None else int(places.max()) + 1
    target, source, bits = (
        footprint_of(dst, count, 0),
        footprint_of(a, count, 1),
        run(-(-used // 8)),
    )
    if mask is None:
        packed, mask_undefined = _register(core)
    else:
        require_local(core, mask)
        packed, mask_undefined = core.read(mask, bits)
        if not rereads:
            operands.require_apart(core, dst, target, mask, bits, REPEAT, _mask_bytes(dst.dtype))
    picks = _unpacked(packed, used, places)
    left, left_undefined = load(core, a, source)
    right, right_undefined, other = _tensor_or_scalar(core, a, b, count)
    for src, read in ((a, source), (b, other)):
        if isinstance(src, View):
            operands.require_apart(core, dst, target, src, read, lanes * width, lanes * width)
    unknown = []
    if mask_undefined:
        flags = _unpacked(mask_undefined.bits, used, places)
        unknown.append(UndefinedLanes(flags, mask_undefined.origin))
    for undefined, picked in ((left_undefined, picks), (right_undefined, ~picks)):
        if tainted := by_lane((undefined, width)):
            unknown.append(UndefinedLanes(tainted.flags & picked, tainted.origin))
    tainted = None
    if unknown := [each for each in unknown if each.flags.any()]:
        flags = reduce(np.logical_or, (each.flags for each in unknown))
        tainted = UndefinedLanes(flags, unknown[0].origin)
    store(core, dst, target, np.where(picks, left, right), to_bits(tainted, width))


def _borrow(core: AiCore, size: int) -> None:
    """The vendor's Select loads the compare register by way of the top of UB."""
    if core.scratch < core.soc.select_scratch:
        core.scratch = core.soc.select_scratch
        core.require_capacity()
    address = core.soc.ub_size - core.scratch
    if core.tops.get(Space.UB, 0) <= address or core.backing is None:
        return
    origin = Origin(core.site, f"select overwrites {size} B at byte {address:,} of UB")
    core.backing(Space.UB)[address : address + size] = POISON
    for buffer in core.buffers:
        buffer.spoil(address - buffer.address, address + size - buffer.address, origin)


def _unpacked(packed: Bytes, count: int, places: Array | None) -> Array:
    flags = np.unpackbits(packed, count=count, bitorder="little").view(np.bool_)
    return flags if places is None else flags.take(places)


def _mask_bytes(dtype: DType) -> int:
    """The bytes of a mask that go with one repeat."""
    return REPEAT // dtype.size // 8


def _tensor_or_scalar(
    core: AiCore, a: View, b: View | float, count: Count
) -> tuple[Array, Undefined | None, Footprint]:
    if not isinstance(b, View):
        return operands.scalar(core, b, a.dtype), None, _REGISTER
    require_same_dtype(core, a, b)
    footprint = footprint_of(b, count, 2)
    return *load(core, b, footprint), footprint
