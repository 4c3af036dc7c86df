"""How a vector instruction's operands map to bytes, and how undefined lanes are followed."""

from __future__ import annotations

import operator
from collections.abc import Callable
from functools import lru_cache
from typing import Any, Concatenate, NamedTuple, ParamSpec, TypeVar

import numpy as np

from opkit.device.arithmetic import UNSIGNED, Array
from opkit.device.core import AiCore, whole
from opkit.device.footprints import Footprint, Lanes, first_shared, rows, run
from opkit.device.memory import Origin, Undefined, View
from opkit.device.registers import Masked
from opkit.spec.dtypes import DType
from opkit.spec.findings import Severity
from opkit.spec.socs import BLOCK, REPEAT
from opkit.spec.words import listing

_U8, _U16 = 255, 65_535
_OWN, _LATER = 1, 2
_F16, _F32, _BYTE = DType.f16, DType.f32, np.dtype(np.uint8)
_NUMBERS = float, int, complex, np.number


class Repeats(NamedTuple):
    """The strided form of a vector instruction: `times` repeats of the first `lanes` lanes.

    Strides run from start to start and count 32-byte blocks. `*_stride` steps from one repeat to
    the next, and `*_block` from one block of a repeat to the next.
    """

    lanes: int
    times: int
    dst_stride: int = 8
    a_stride: int = 8
    b_stride: int = 8
    dst_block: int = 1
    a_block: int = 1
    b_block: int = 1

    def strides(self, operand: int) -> tuple[int, int]:
        """The repeat and block strides of dst (0), a (1) or b (2)."""
        return self[2 + operand], self[5 + operand]

    @property
    def total(self) -> int:
        return self.lanes * self.times


Count = int | Repeats | Masked
"""What a vector instruction works on."""
P = ParamSpec("P")
T = TypeVar("T")
R = TypeVar("R", bound=Repeats | Masked)


class UndefinedLanes(NamedTuple):
    flags: Array
    origin: Origin


def passes_again(
    check: Callable[Concatenate[AiCore, View, View, P], T],
) -> Callable[Concatenate[AiCore, View, View, P], T]:
    """Keep the result of a check for the fields that pass it, since a loop repeats them.

    The result must follow from the SoC and the fields alone. The two views are for messages.
    """
    passed = lru_cache(maxsize=1024, typed=True)(lambda *_: list[T]())

    def checked_once(core: AiCore, dst: View, src: View, /, *fields: P.args, **_: P.kwargs) -> T:
        if result := passed(core.soc.name, *fields):
            return result[0]
        findings = core.journal.total
        fresh = check(core, dst, src, *fields, **_)
        if core.journal.total == findings:
            result.append(fresh)
        return fresh

    return checked_once


def has_work(core: AiCore, count: int) -> bool:
    """Check an element count, and say whether it is more than none."""
    if type(count) is not int:
        count = whole(count, "the count")
    if count > 0:
        return True
    core.require_range("the count", count, 0, 2**31 - 1)
    if not core.soc.empty_is_noop:
        message = (
            f"{core.soc} does not promise that {core.instruction.name} of 0 elements is a no-op"
        )
        core.report("narrow-integer", message, help="skip the call", severity=Severity.WARNING)
    return False


def checked(core: AiCore, repeats: R, width: int, sources: int) -> R:
    """Check the fields of the strided form, for elements of `width` bytes at the widest."""
    if isinstance(repeats, Masked):  # its strides have come through fields of the right width
        if not 0 <= repeats.times <= _U8 and not core.registers.counting:
            core.require_range("the number of repeats", repeats.times, 0, _U8)
        return repeats
    if width not in (2, 4):
        message = f"{core.instruction.name} takes Repeats only for 16- and 32-bit types"
        core.halt("unsupported-dtype", message, help="give it a plain count")
    core.require_range("the number of repeats", repeats.times, 0, _U8)
    core.require_range("the number of lanes", repeats.lanes, 0, REPEAT // width)
    for operand, name in enumerate(("dst", "a", "b")[: sources + 1]):
        stride, block = repeats.strides(operand)
        core.require_range(f"{name}_stride", stride, 0, _U8)
        core.require_range(f"{name}_block", block, name == "dst", _U8 if sources == 2 else _U16)
    return repeats


def extent(core: AiCore, count: Count, width: int, sources: int) -> tuple[int, int]:
    """Check a count as `checked` does, and give the lanes in one repeat and in all."""
    if isinstance(count, tuple):
        return checked(core, count, width, sources).lanes, count.total
    return REPEAT // width, count


def _bits(repeats: Repeats | Masked) -> int:
    return repeats.bits if isinstance(repeats, Masked) else (1 << repeats.lanes) - 1


def _lanes_of(bits: int) -> Array:
    packed = np.frombuffer(bits.to_bytes(-(-bits.bit_length() // 8), "little"), np.uint8)
    return np.flatnonzero(np.unpackbits(packed, bitorder="little"))


@lru_cache(maxsize=128)
def places(count: Count, lanes: int) -> Array:
    """Where each lane that takes part would lie, if repeats of so many lanes were side by side."""
    if not isinstance(count, tuple):
        return np.arange(count)
    starts = np.arange(count.times)[:, None] * lanes
    result: Array = (starts + _lanes_of(_bits(count))).ravel()[: count.total]
    return result


@lru_cache(maxsize=1024)
def strided(bits: int, total: int, stride: int, block: int, width: int) -> Footprint:
    """The first `total` lanes of repeats that each have the lanes in `bits`."""
    per_block, lanes = BLOCK // width, bits.bit_count()
    if bits & bits + 1 == 0 and (block == 1 or lanes <= per_block):
        if total <= lanes or stride * per_block == lanes:
            return run(total * width)
        if total % lanes == 0:
            return rows(total // lanes, lanes * width, stride * BLOCK)
    lane = _lanes_of(bits)
    within = lane // per_block * (block * per_block) + lane % per_block
    starts = np.arange(-(-total // lanes))[:, None] * (stride * per_block)
    return Lanes((starts + within).ravel()[:total], width)


def footprint_of(view: View, count: Count, operand: int) -> Footprint:
    if isinstance(count, tuple):
        return strided(_bits(count), count.total, *count.strides(operand), view.dtype.size)
    return run(count * view.dtype.size)


def require_apart(
    core: AiCore,
    dst: View,
    target: Footprint,
    src: View,
    source: Footprint,
    writes: int,
    reads: int,
) -> None:
    """Check a source against a destination. A repeat `writes` and `reads` so many bytes.

    A repeat may overwrite exactly what it reads, or any of it if its result has another width.
    It may overwrite nothing that a later repeat reads.
    """
    if dst.region is not src.region:
        return
    if dst.offset == src.offset and target.solid and source.solid and writes <= reads:
        return
    shared = first_shared(target, dst.offset, source, src.offset)
    if shared and (harm := _clobbers(target, source, src.offset - dst.offset, writes, reads)):
        core.report(
            "operand-overlap",
            f"{core.instruction.name} overwrites part of a source that it has yet to read",
            help="write each repeat's result where no later repeat reads"
            if (dst.offset, writes) == (src.offset, reads)
            else "let dst and the source coincide exactly, or write to another buffer",
            severity=core.breach if harm == _OWN else Severity.ERROR,
            byte_range=shared,
        )


@lru_cache(maxsize=512)
def _clobbers(target: Footprint, source: Footprint, distance: int, writes: int, reads: int) -> int:
    """Whose source a repeat overwrites, if any: a later repeat's, or only its own."""
    written, read = target.addresses(), source.addresses() + distance
    places, first = np.unique(written, return_index=True)
    found = np.searchsorted(places, read).clip(max=len(places) - 1)
    common = np.flatnonzero(places[found] == read)
    # For each byte that is both read and written: the repeat that reads it, and the first to write.
    reader, writer = common // reads, first[found[common]] // writes
    if (writer < reader).any():
        return _LATER
    for repeat in np.unique(reader[writer == reader]) if writes == reads else ():
        ours, theirs = written[repeat * writes :][:writes], read[repeat * reads :][:reads]
        if not np.array_equal(ours, theirs[: len(ours)]):
            return _OWN
    return 0


def scalar(core: AiCore, value: Any, dtype: DType) -> Any:
    """A scalar operand, in the dtype of the tensor that it goes with."""
    if dtype is _F32 and isinstance(value, float):
        return np.array(value, dtype.numpy)  # NumPy would make an array of a scalar, more slowly
    if dtype.is_integer:
        if isinstance(value, float):
            raise TypeError(f"a scalar for a tensor of {dtype} must be an int, not {value!r}")
        least, greatest = dtype.limits
        if not least <= (value := operator.index(value)) <= greatest:
            core.require_range(f"the {dtype} scalar", value, least, greatest)
    elif not isinstance(value, _NUMBERS) and type(value) is not dtype.numpy.type:
        raise TypeError(f"expected a number, not {type(value).__name__}")
    elif dtype is _F16:  # the scalar unit holds it as float32 first
        value = np.float32(value)
    return dtype.numpy.type(value)


def by_lane(*sources: tuple[Undefined | None, int]) -> UndefinedLanes | None:
    """The lanes in which any source, given with its element width, has an undefined bit."""
    result = None
    for undefined, width in sources:
        if undefined is not None:
            flags = undefined.bits.view(UNSIGNED[width]) != 0
            result = (
                UndefinedLanes(flags | result.flags, result.origin)
                if result
                else UndefinedLanes(flags, undefined.origin)
            )
    return result


def to_bits(lanes: UndefinedLanes | None, width: int) -> Undefined | None:
    if lanes is None:
        return None
    return Undefined(np.negative(lanes.flags.astype(UNSIGNED[width])).view(np.uint8), lanes.origin)


def load(core: AiCore, view: View, footprint: Footprint) -> tuple[Array, Undefined | None]:
    """Read a vector operand as its dtype."""
    if view.offset % BLOCK or view.region.in_gm:
        require_local(core, view)
    values, undefined = core.read(view, footprint)
    return values.view(view.dtype.numpy), undefined


def store(
    core: AiCore, view: View, footprint: Footprint, values: Array, undefined: Undefined | None
) -> None:
    if view.offset % BLOCK or view.region.in_gm:
        require_local(core, view)
    core.write(view, footprint, values.view(_BYTE), undefined)


def require_local(core: AiCore, view: View, alignment: int = BLOCK) -> None:
    if view.region.in_gm:
        name = view.region.name
        raise TypeError(f"{core.instruction.name} works on UB, but {name} is in GM; load it first")
    if view.offset % alignment:
        core.require_aligned(view, alignment)


def require_same_dtype(core: AiCore, *views: View) -> None:
    for view in views:
        if view.dtype is not views[0].dtype:
            dtypes = listing(each.dtype for each in views)
            message = f"{core.instruction.name} takes operands of one dtype, not {dtypes}"
            core.halt("unsupported-dtype", message, help="cast them to one dtype first")
