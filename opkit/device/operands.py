"""How a vector instruction's operands map to bytes, and how undefined lanes are followed."""

from __future__ import annotations

import operator
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from opkit.device.arithmetic import UNSIGNED, Array
from opkit.device.core import AiCore, whole
from opkit.device.footprints import Footprint, Lanes, first_shared, run
from opkit.device.memory import Origin, Undefined, View
from opkit.spec.dtypes import DType
from opkit.spec.findings import Severity
from opkit.spec.socs import BLOCK, REPEAT

_U8, _U16 = 255, 65_535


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


class UndefinedLanes(NamedTuple):
    flags: Array
    origin: Origin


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


def checked(core: AiCore, repeats: Repeats, width: int, sources: int) -> Repeats:
    """Check the fields of the strided form, for elements of `width` bytes at the widest."""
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


@lru_cache(maxsize=512)
def strided(lanes: int, times: int, stride: int, block: int, width: int) -> Footprint:
    per_block = BLOCK // width
    lane = np.arange(lanes)
    within = lane // per_block * (block * per_block) + lane % per_block
    index = (np.arange(times)[:, None] * (stride * per_block) + within).ravel()
    consecutive = np.array_equal(index, np.arange(len(index)))
    return run(len(index) * width) if consecutive else Lanes(index, width)


def footprint_of(view: View, count: int | Repeats, operand: int) -> Footprint:
    if isinstance(count, Repeats):
        return strided(count.lanes, count.times, *count.strides(operand), view.dtype.size)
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

    A repeat may overwrite exactly what it reads, or the start of that if its result is narrower.
    It may overwrite nothing that a later repeat reads.
    """
    if dst.region is not src.region:
        return
    if dst.offset == src.offset and target.solid and source.solid and writes <= reads:
        return
    shared = first_shared(target, dst.offset, source, src.offset)
    if shared and _clobbers(target, source, src.offset - dst.offset, writes, reads):
        core.report(
            "operand-overlap",
            f"{core.instruction.name} overwrites part of a source that it has yet to read",
            help="write each repeat's result where no later repeat reads"
            if (dst.offset, writes) == (src.offset, reads)
            else "let dst and the source coincide exactly, or write to another buffer",
            byte_range=shared,
        )


@lru_cache(maxsize=512)
def _clobbers(target: Footprint, source: Footprint, distance: int, writes: int, reads: int) -> bool:
    written, read = target.addresses(), source.addresses() + distance
    places, first = np.unique(written, return_index=True)
    found = np.searchsorted(places, read).clip(max=len(places) - 1)
    common = np.flatnonzero(places[found] == read)
    # For each byte that is both read and written: the repeat that reads it, and the first to write.
    reader, writer = common // reads, first[found[common]] // writes
    if (writer < reader).any():
        return True
    for repeat in np.unique(reader[writer == reader]):
        ours, theirs = written[repeat * writes :][:writes], read[repeat * reads :][:reads]
        if not np.array_equal(ours, theirs[: len(ours)]):
            return True
    return False


def scalar(core: AiCore, value: Any, dtype: DType) -> Any:
    """A scalar operand, in the dtype of the tensor that it goes with."""
    if dtype.is_integer:
        if isinstance(value, float):
            raise TypeError(f"a scalar for a tensor of {dtype} must be an int, not {value!r}")
        core.require_range(f"the {dtype} scalar", operator.index(value), *dtype.limits)
    elif not isinstance(value, int | float | complex | np.number):
        raise TypeError(f"expected a number, not {type(value).__name__}")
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
