"""The instructions of ascend950's register API.

A register is 256 bytes, and a pair of them holds 64 lanes of a 64-bit type. A mask is 256 bits,
which are shared out evenly among the lanes. Only the lowest bit of a lane counts.
"""

from __future__ import annotations

from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from opkit.device import operands
from opkit.device.arithmetic import UNSIGNED, Array, formula, saturated
from opkit.device.footprints import Footprint, Lanes, run
from opkit.device.memory import Origin, Undefined, View
from opkit.device.operands import by_lane, to_bits
from opkit.device.regbase.vector_functions import Contents, VectorFunction
from opkit.device.table import INSTRUCTIONS, Instruction
from opkit.spec.dtypes import DType
from opkit.spec.socs import REPEAT

Mask = int | None
"""Its bits, or None if nothing has set it."""

_WIDENED = {DType.i8: DType.i16, DType.u8: DType.u16}
_INDEXES = {2: (DType.u16,), 4: (DType.u32,), 8: (DType.u32, DType.u64)}
_LOAD, _STORE = INSTRUCTIONS["reg_load"], INSTRUCTIONS["reg_store"]


class Register(NamedTuple):
    """An operand: a variable of the kernel, seen as one dtype."""

    number: int
    dtype: DType
    size: int
    contents: Contents | None
    """None until something writes it."""

    @property
    def lanes(self) -> int:
        return self.size // self.dtype.size


class _Active(NamedTuple):
    """The lanes that a mask lets through."""

    lanes: Array
    bytes: Array
    footprint: Footprint


def create_mask(function: VectorFunction, dtype: DType, lanes: int, pattern: str) -> int:
    function.issue(INSTRUCTIONS["mask_create"], dtype)
    if pattern.startswith("M"):
        return _mask(lanes, lanes, int(pattern[1:]))
    named = {"ALL": lanes, "H": lanes // 2, "Q": lanes // 4, "ALLF": 0}
    return _mask(lanes, named[pattern] if pattern in named else min(int(pattern[2:]), lanes))


def update_mask(function: VectorFunction, dtype: DType, lanes: int, count: int) -> tuple[int, int]:
    """A mask for the first of `count` lanes, and how many are left."""
    function.issue(INSTRUCTIONS["mask_update"], dtype)
    return _mask(lanes, min(count, lanes)), max(count - lanes, 0)


def pack_mask(function: VectorFunction, mask: Mask, high: bool) -> Mask:
    function.issue(INSTRUCTIONS["mask_pack"], DType.u8)
    if mask is None:
        return None
    return int(f"{mask:0{REPEAT}b}"[1::2], 2) << high * REPEAT // 2


def load(function: VectorFunction, dst: Register, src: View) -> Contents:
    """A load has no mask, so the last one of a loop may pass the end of its buffer."""
    core, region = function.core, src.region
    function.issue(_LOAD, dst.dtype)
    operands.require_local(core, src)
    inside = len(region.data) - src.offset
    if not 0 < inside < dst.size or region.address + src.offset + dst.size > core.soc.ub_size:
        return function.read(src, run(dst.size), dst.number)
    origin = Origin(core.site, f"loaded from past the end of {region.name}")
    beyond = Contents.garbage(dst.size - inside, origin)
    return function.read(src, run(inside), dst.number).then(beyond)


def store(function: VectorFunction, dst: View, src: Register, mask: Mask) -> None:
    function.issue(_STORE, src.dtype)
    operands.require_local(function.core, dst)
    active = _active(function, mask, src)
    if len(active.lanes):
        contents = _contents(function, src).part(active.bytes)
        function.write(dst, active.footprint, contents, src.number)


def append(function: VectorFunction, dst: View, src: Register, holder: int, count: int) -> None:
    function.issue(INSTRUCTIONS["reg_append"], src.dtype)
    function.core.require_range("the number of elements", count, 0, src.size // dst.dtype.size)
    contents = _contents(function, src).part(slice(count * dst.dtype.size))
    function.append(dst, contents, src.number, holder)


def flush(function: VectorFunction, dst: View, holder: int) -> None:
    function.issue(INSTRUCTIONS["reg_flush"], dst.dtype)
    function.flush(dst, holder)


def gather(
    function: VectorFunction, dst: Register, src: View, index: Register, mask: Mask
) -> Contents:
    """Indexes count elements. A byte fills the low half of its lane, whatever its sign."""
    core, lane = function.core, _WIDENED.get(src.dtype, src.dtype)
    function.issue(INSTRUCTIONS["reg_gather"], src.dtype)
    if dst.dtype is not lane or index.dtype not in _INDEXES[lane.size] or index.lanes < dst.lanes:
        core.halt(
            "unsupported-dtype",
            f"{core.soc} has no reg_gather of {src.dtype} into {dst.lanes} lanes of {dst.dtype} "
            f"by {index.lanes} indexes of {index.dtype}",
            help=f"gather into {lane}, with an index of {_INDEXES[lane.size][0]} for each lane",
        )
    operands.require_local(core, src)
    active = _active(function, mask, dst)
    if not len(active.lanes):
        return _zeros(dst.size)
    indexes, undefined = _contents(function, index)
    if (unknown := by_lane((undefined, index.dtype.size))) and unknown.flags[active.lanes].any():
        core.halt(
            "uninitialised-read",
            "reg_gather takes an index from a lane that holds no defined value",
            help="give every lane that it gathers an index, or mask the lane out",
            related=[unknown.origin],
        )
    # An index that is too great for int64 is as far out of bounds at 2**32.
    places = np.minimum(indexes.view(index.dtype.numpy)[active.lanes], np.uint64(2**32))
    found = function.read(src, Lanes(places.astype(np.int64), src.dtype.size), dst.number)
    which = active.bytes if lane is src.dtype else active.bytes[::2]
    return _placed(found, which, _zeros(dst.size))


def elementwise(
    function: VectorFunction, row: Instruction, a: Register, b: Register, mask: Mask, old: Register
) -> Contents:
    """Any row whose meaning is a formula. Lanes that are masked out come from `old`."""
    dtype = a.dtype
    function.issue(row, dtype)
    first, second = _contents(function, a), _contents(function, b)
    values = formula(row.meaning)(first.data.view(dtype.numpy), second.data.view(dtype.numpy))
    if function.core.saturating:
        values = saturated(values, dtype)
    unknown = by_lane((first.undefined, dtype.size), (second.undefined, dtype.size))
    data = values.astype(dtype.numpy, copy=False).view(np.uint8)
    return _merged(function, Contents(data, to_bits(unknown, dtype.size)), mask, old)


def fill(function: VectorFunction, value: Any, mask: Mask, old: Register) -> Contents:
    function.issue(INSTRUCTIONS["reg_fill"], old.dtype)
    return _merged(function, Contents(np.full(old.lanes, value).view(np.uint8)), mask, old)


def arange(function: VectorFunction, dst: Register, least: Any, falls: bool) -> Contents:
    """Integers wrap."""
    function.issue(INSTRUCTIONS["reg_arange"], dst.dtype)
    steps = np.arange(dst.lanes).astype(dst.dtype.numpy)
    return Contents(((steps[::-1] if falls else steps) + least).view(np.uint8))


def pack(function: VectorFunction, dst: Register, src: Register, high: bool) -> Contents:
    core, width = function.core, src.dtype.size
    function.issue(INSTRUCTIONS["reg_pack"], src.dtype)
    narrow = UNSIGNED[width // 2]
    if dst.dtype.numpy != narrow or (high and src.size > dst.size):
        core.halt(
            "unsupported-dtype",
            f"{core.soc} has no reg_pack of {src.lanes} lanes of {src.dtype} into the "
            f"{'high' if high else 'low'} lanes of {dst.dtype}",
            help=f"pack into u{4 * width}, and a pair of registers with LOWEST",
        )
    halves = _contents(function, src).part(np.arange(src.size) % width < width // 2)
    rest = _zeros(dst.size - len(halves.data))
    return rest.then(halves) if high else halves.then(rest)


def zeroed(register: Register) -> Register:
    return register._replace(contents=_zeros(register.size))


def _contents(function: VectorFunction, register: Register) -> Contents:
    if register.contents is None:
        origin = Origin(function.core.site, "nothing in this function has written the register")
        return Contents.garbage(register.size, origin)
    if len(register.contents.data) != register.size:
        raise ValueError("opkit does not model a cast between a register and a pair of them")
    return register.contents


def _merged(function: VectorFunction, result: Contents, mask: Mask, old: Register) -> Contents:
    active = _active(function, mask, old)
    if len(active.lanes) == old.lanes:
        return result
    return _placed(result.part(active.bytes), active.bytes, _contents(function, old))


def _placed(part: Contents, which: Array, old: Contents) -> Contents:
    """`old`, with `part` in place of some of its bytes."""
    data = old.data.copy()
    data[which] = part.data
    if not (first := part.undefined or old.undefined):
        return Contents(data)
    bits = old.undefined.bits.copy() if old.undefined else np.zeros_like(data)
    bits[which] = part.undefined.bits if part.undefined else 0
    return Contents(data, Undefined(bits, first.origin))


def _active(function: VectorFunction, mask: Mask, register: Register) -> _Active:
    if mask is None:
        function.core.halt(
            "uninitialised-read",
            f"{function.core.instruction.name} takes a mask that nothing in this function has set",
            help="set it with CreateMask or UpdateMask",
        )
    return _lanes_in(mask, register.lanes, register.dtype.size)


@lru_cache(maxsize=1024)
def _lanes_in(mask: int, lanes: int, width: int) -> _Active:
    index = np.flatnonzero([mask >> bit & 1 for bit in range(0, REPEAT, REPEAT // lanes)])
    solid = not len(index) or index[-1] == len(index) - 1
    footprint = run(len(index) * width) if solid else Lanes(index, width)
    return _Active(index, footprint.addresses(), footprint)


@lru_cache(maxsize=1024)
def _mask(lanes: int, count: int, step: int = 1) -> int:
    return sum(1 << lane * (REPEAT // lanes) for lane in range(0, count, step))


@lru_cache(maxsize=8)
def _zeros(size: int) -> Contents:
    return Contents(np.zeros(size, np.uint8))
