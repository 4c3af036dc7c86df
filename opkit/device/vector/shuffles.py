"""Vector instructions that move lanes to other places."""

from __future__ import annotations

import numpy as np

from opkit.device import operands
from opkit.device.arithmetic import UNSIGNED, Array
from opkit.device.core import AiCore
from opkit.device.footprints import Bytes, Footprint, Lanes, first_shared, rows, run
from opkit.device.journal import Halt
from opkit.device.memory import Undefined, View
from opkit.device.operands import (
    footprint_of,
    has_work,
    load,
    require_apart,
    require_local,
    require_same_dtype,
    store,
)
from opkit.device.registers import Masked
from opkit.device.table import INSTRUCTIONS
from opkit.spec.dtypes import DType
from opkit.spec.findings import Severity
from opkit.spec.socs import BLOCK, REPEAT

_PATTERNS = [(1, 0), (0, 1), (1, 0, 0, 0), (0, 1, 0, 0), (0, 0, 1, 0), (0, 0, 0, 1), (1,)]


def gather(
    core: AiCore, dst: View, src: View, offsets: View, count: int | Masked, base: int = 0
) -> None:
    """`dst[i]` is the element that starts `base + offsets[i]` bytes into `src`."""
    row, width = INSTRUCTIONS["gather"], src.dtype.size
    if offsets.dtype is not DType.u32:
        raise TypeError(f"gather takes u32 byte offsets, not {offsets.dtype}; use view(u32)")
    core.issue(row, src.dtype)
    require_same_dtype(core, dst, src)
    lanes, total = operands.extent(core, count, width, 1)
    if not has_work(core, total):
        return
    target, listed = footprint_of(dst, count, 0), run(total * 4)
    if isinstance(count, Masked):
        listed = operands.strided(count.bits, total, REPEAT // width * 4 // BLOCK, 1, 4)
    places, undefined = load(core, offsets, listed)
    require_apart(core, dst, target, offsets, listed, lanes * width, lanes * 4)
    if undefined:
        first = offsets.offset + int(undefined.bits.nonzero()[0][0]) // 4 * 4
        core.halt(
            "uninitialised-read",
            "gather takes an offset from bytes that were never written",
            help="give every lane that it gathers an offset, padding lanes too",
            related=[undefined.origin],
            byte_range=(first, first + 4),
        )
    if base:
        places = places + np.uint32(base)
    if int(np.bitwise_or.reduce(places)) % width:
        odd = src.offset + int(places[places % width != 0][0])
        core.report(
            "misaligned-address",
            f"gather reads a {src.dtype} at byte {odd:,}, which is not a multiple of {width}",
            help=f"offsets count bytes: multiply the index by {width}",
            byte_range=(odd, odd + width),
        )
    index, last = places // width, int(places[places.argmax()]) // width * width
    if src.offset + last + width > len(src.region.data):
        core.read(src.shifted(last), run(width))
        raise Halt  # the read has reported it
    _shuffle(core, dst, target, src, run(last + width), index)


def spread(core: AiCore, dst: View, src: View, times: int, stride: int = 8, block: int = 1) -> None:
    """Brcb: each of `8 * times` elements fills one block."""
    row, width = INSTRUCTIONS["spread"], src.dtype.size
    core.issue(row, src.dtype)
    require_same_dtype(core, dst, src)
    core.require_range("the number of repeats", times, 0, 255)
    if has_work(core, count := times * (REPEAT // BLOCK)):
        index = np.arange(count).repeat(BLOCK // width)
        target = operands.strided((1 << REPEAT // width) - 1, len(index), stride, block, width)
        _shuffle(core, dst, target, src, run(count * width), index)


def move(core: AiCore, dst: View, src: View, count: int | Masked) -> None:
    """Copy: from UB to UB, with the mask and the strides of a vector instruction."""
    core.issue(INSTRUCTIONS["move"], src.dtype)
    lanes, total = operands.extent(core, count, src.dtype.size, 1)
    if has_work(core, total):
        target, source = footprint_of(dst, count, 0), footprint_of(src, count, 1)
        size = lanes * src.dtype.size
        require_apart(core, dst, target, src, source, size, size)
        values, undefined = load(core, src, source)
        store(core, dst, target, values, undefined)


def compress(core: AiCore, dst: View, src: View, pattern: View | int, count: Masked) -> int:
    """GatherMask: pack the lanes whose bit is set, and give their number.

    The bits are those of a buffer, where `b_stride` steps by repeat, or of a numbered pattern.
    """
    width = src.dtype.size
    core.issue(INSTRUCTIONS["compress"], src.dtype)
    if not has_work(core, count.total):
        return 0
    if isinstance(pattern, View):
        kept = _kept(core, pattern, count)
    else:
        core.require_range("the pattern", pattern, 1, len(_PATTERNS))
        kept = np.tile(np.resize(_PATTERNS[pattern - 1], count.lanes), count.times)
    source, index = footprint_of(src, count, 1), np.flatnonzero(kept)
    values, undefined = load(core, src, source)
    if len(index):
        store(core, dst, run(len(index) * width), *_moved(values, undefined, index))
    return len(index)


def _kept(core: AiCore, pattern: View, count: Masked) -> Array:
    require_local(core, pattern)
    size = -(-count.lanes // 8)
    packed, undefined = core.read(pattern, rows(count.times, size, count.b_stride * BLOCK))

    def unpacked(bits: Bytes) -> Array:
        return np.unpackbits(bits.reshape(-1, size), 1, count.lanes, "little").ravel()

    if undefined and unpacked(undefined.bits).any():
        message = "compress takes its pattern from bits that were never written"
        core.halt("uninitialised-read", message, related=[undefined.origin])
    return unpacked(packed)


def _shuffle(
    core: AiCore, dst: View, target: Footprint, src: View, source: Footprint, index: Array
) -> None:
    if (
        dst.region is src.region
        and first_shared(target, dst.offset, source, src.offset)
        and (shared := first_shared(target, dst.offset, Lanes(index, src.dtype.size), src.offset))
    ):
        core.report(
            "operand-overlap",
            f"{core.instruction.name} cannot work in place",
            help="write to another buffer",
            severity=core.breach if target.size <= REPEAT else Severity.ERROR,
            byte_range=shared,
        )
    store(core, dst, target, *_moved(*load(core, src, source), index))


def _moved(
    values: Array, undefined: Undefined | None, index: Array
) -> tuple[Array, Undefined | None]:
    bits = UNSIGNED[values.itemsize]
    if undefined:
        index = index.astype(np.intp, copy=False)  # or each take would
        moved = undefined.bits.view(bits).take(index).view(np.uint8)
        undefined = Undefined(moved, undefined.origin) if np.count_nonzero(moved) else None
    return values.view(bits).take(index), undefined
