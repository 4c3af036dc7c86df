"""Vector instructions that move lanes to other places."""

from __future__ import annotations

import numpy as np

from opkit.device.arithmetic import UNSIGNED, Array
from opkit.device.core import AiCore
from opkit.device.footprints import Footprint, first_shared, run
from opkit.device.journal import Halt
from opkit.device.memory import Undefined, View
from opkit.device.operands import has_work, require_apart
from opkit.device.table import INSTRUCTIONS
from opkit.device.vector import load, require_same_dtype, store
from opkit.spec.dtypes import DType
from opkit.spec.socs import BLOCK, REPEAT


def gather(core: AiCore, dst: View, src: View, offsets: View, count: int) -> None:
    """`dst[i]` is the element that starts `offsets[i]` bytes into `src`."""
    row, width = INSTRUCTIONS["gather"], src.dtype.size
    require_same_dtype(row, dst, src)
    if offsets.dtype is not DType.u32:
        raise TypeError(f"gather takes u32 byte offsets, not {offsets.dtype}; use view(u32)")
    core.issue(row, src.dtype)
    if not has_work(core, count):
        return
    places, undefined = load(core, offsets, run(count * 4))
    target, reads = run(count * width), REPEAT // width * 4
    require_apart(core, dst, target, offsets, run(count * 4), REPEAT, reads)
    if undefined:
        first = offsets.offset + int(undefined.bits.nonzero()[0][0]) // 4 * 4
        core.halt(
            "uninitialised-read",
            "gather takes an offset from bytes that were never written",
            help="give every lane that it gathers an offset, padding lanes too",
            related=[undefined.origin],
            byte_range=(first, first + 4),
        )
    if int(np.bitwise_or.reduce(places)) % width:
        odd = src.offset + int(places[places % width != 0][0])
        core.report(
            "misaligned-address",
            f"gather reads a {src.dtype} at byte {odd:,}, which is not a multiple of {width}",
            help=f"offsets count bytes: multiply the index by {width}",
            byte_range=(odd, odd + width),
        )
    index, last = places // width, int(places.max()) // width * width
    if src.offset + last + width > len(src.region.data):
        core.read(View(src.region, src.offset + last, src.dtype, src.lease), run(width))
        raise Halt  # the read has reported it
    _shuffle(core, dst, src, run(last + width), index)


def spread(core: AiCore, dst: View, src: View, times: int) -> None:
    """Brcb: each of `8 * times` elements fills one block."""
    row, width = INSTRUCTIONS["spread"], src.dtype.size
    require_same_dtype(row, dst, src)
    core.issue(row, src.dtype)
    core.require_range("the number of repeats", times, 0, 255)
    if has_work(core, count := times * (REPEAT // BLOCK)):
        _shuffle(core, dst, src, run(count * width), np.arange(count).repeat(BLOCK // width))


def _shuffle(core: AiCore, dst: View, src: View, source: Footprint, index: Array) -> None:
    bits = UNSIGNED[src.dtype.size]
    target = run(len(index) * bits.itemsize)
    if dst.region is src.region and (
        shared := first_shared(target, dst.offset, source, src.offset)
    ):
        core.report(
            "operand-overlap",
            f"{core.instruction.name} cannot work in place",
            help="write to another buffer",
            byte_range=shared,
        )
    values, undefined = load(core, src, source)
    if undefined:
        moved = undefined.bits.view(bits).take(index)
        undefined = Undefined(moved.view(np.uint8), undefined.origin) if moved.any() else None
    store(core, dst, target, values.view(bits).take(index), undefined)
