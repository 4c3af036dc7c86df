"""The vector unit's instructions and registers."""

from __future__ import annotations

from typing import Any

import numpy as np

from opkit.ascendc.kernel.adapters.running import Lanes, Running, adapter, bits_of, number
from opkit.device.arithmetic import convert
from opkit.device.memory import View
from opkit.device.pipes import Pipe
from opkit.device.registers import Masked
from opkit.device.table import INSTRUCTIONS, ROUNDINGS, Instruction
from opkit.device.vector import comparisons, reductions, shuffles, transposes
from opkit.device.vector import lanewise as vector
from opkit.spec.dtypes import DType
from opkit.spec.socs import REPEAT, Space

_RELATIONS = ("<", ">", "==", "<=", ">=", "!=")
"""By CMPMODE."""
_ONE_MASK, _WITH_SCALAR, _WITH_TENSOR = range(3)
_FILL = INSTRUCTIONS["fill"]


@adapter
def set_counting(run: Running, on: int) -> None:
    run.core.registers.counting = bool(on)


@adapter
def set_mask(run: Running, high: int, low: int) -> None:
    run.core.registers.mask = high << 64 | low


@adapter
def set_mask_length(run: Running, length: int) -> None:
    run.core.registers.set_length(length)


@adapter
def lanewise(run: Running, row: Instruction, lanes: Lanes, dst: View, *sources: View) -> None:
    vector.elementwise(run.core, row, dst, sources, run.lanes(lanes, dst.dtype.size))


@adapter
def bitwise(run: Running, row: Instruction, lanes: Lanes, *views: View) -> None:
    """On ascend910b these take 16-bit lanes, and count them, whatever the tensors' dtype."""
    if run.core.soc.arch == 2201:
        for view in views:
            view.dtype = DType.u16
    lanewise(run, row, lanes, *views)


@adapter
def with_scalar(run: Running, row: Instruction, lanes: Lanes, b: float, dst: View, a: View) -> None:
    vector.elementwise(run.core, row, dst, (a,), run.lanes(lanes, dst.dtype.size), b)


@adapter
def fill(run: Running, lanes: Lanes, dst: View, bits: int) -> None:
    count = run.lanes(lanes, dst.dtype.size)
    vector.elementwise(run.core, _FILL, dst, (), count, number(bits, dst.dtype))


@adapter
def arange(run: Running, lanes: Lanes, dst: View, first: float) -> None:
    vector.arange(run.core, dst, first, run.lanes(lanes, dst.dtype.size))


@adapter
def cast(run: Running, lanes: Lanes, dst: View, src: View, rounding: int) -> None:
    wider = dst if dst.dtype.size > src.dtype.size else src
    count = run.lanes(lanes, wider.dtype.size)
    vector.cast(run.core, dst, src, ROUNDINGS[rounding], count)


@adapter
def cast_scalar(run: Running, value: float, source: DType, target: DType, rounding: int) -> int:
    return bits_of(convert(np.array([value], source.numpy), target, ROUNDINGS[rounding]))


@adapter
def set_scale(run: Running, scale: float) -> None:
    run.core.registers.scale = scale


@adapter
def compare(
    run: Running, lanes: Lanes, picks: View | None, a: View, b: View | float, relation: int
) -> None:
    width = a.dtype.size
    if isinstance(lanes, int):
        count: int | Masked = lanes
    elif picks is not None and run.core.soc.arch == 2201:  # there the mask has no effect
        count = Masked.whole(REPEAT // width, lanes[3:])
    else:
        count = _masked(run, lanes, width)
    comparisons.compare(run.core, picks, a, b, _RELATIONS[relation], count)


@adapter
def save_picks(run: Running, dst: View) -> None:
    comparisons.save_picks(run.core, dst)


@adapter
def load_picks(run: Running, src: View) -> None:
    comparisons.load_picks(run.core, src)


@adapter
def select(
    run: Running, lanes: Lanes, dst: View, picks: View | None, a: View, b: Any, mode: int
) -> None:
    """SetCmpMask has given what the call leaves out: the scalar, or the address of the bits."""
    core, prepared = run.core, b is None or picks is None
    if b is None:
        b = number(bits_of(comparisons.held_picks(core, dst.dtype.size)), dst.dtype)
    elif picks is None and mode == _WITH_TENSOR:
        picks = run.view_within(Space.UB, bits_of(comparisons.held_picks(core, 4)), DType.u8)
    count, has_barriers = run.lanes(lanes, dst.dtype.size), core.soc.arch == 2201 and not prepared
    if has_barriers:
        core.ordering.barrier(Pipe.V)
    comparisons.select(core, dst, picks, a, b, count, mode == _ONE_MASK, prepared)
    if has_barriers and isinstance(count, int):
        core.ordering.barrier(Pipe.V)


@adapter
def reduce_all(
    run: Running, row: Instruction, lanes: Lanes, dst: View, src: View, work: View, indexed: int
) -> None:
    count = run.lanes(lanes, src.dtype.size)
    reductions.reduce_all(run.core, row, dst, src, work, count, bool(indexed))
    if run.core.soc.arch == 2201:  # there the scalar pipe waits for the result, and stores it
        run.core.ordering.sync(Pipe.V, Pipe.S)


@adapter
def reduce_parts(
    run: Running, row: Instruction, lanes: Lanes, dst: View, src: View, order: int
) -> None:
    count = _masked(run, lanes, src.dtype.size)
    reductions.reduce_parts(run.core, row, dst, src, count, reductions.Order(order))


@adapter
def get_sum(run: Running) -> int:
    return bits_of(reductions.last_sum(run.core))


@adapter
def move(run: Running, lanes: Lanes, dst: View, src: View) -> None:
    count = _masked(run, lanes, dst.dtype.size)
    if run.core.registers.counting:  # unlike the others, it moves that many in each repeat
        assert isinstance(lanes, tuple)
        count = Masked.whole(count.total, lanes[3:])
    shuffles.move(run.core, dst, src, count)


@adapter
def move_count(run: Running, dst: View, src: View, count: int) -> None:
    shuffles.move(run.core, dst, src, run.lanes(count, dst.dtype.size))


@adapter
def spread(run: Running, dst: View, src: View, times: int, stride: int, block: int) -> None:
    shuffles.spread(run.core, dst, src, times, stride, block)


@adapter
def gather(run: Running, lanes: Lanes, dst: View, src: View, offsets: View, base: int) -> None:
    shuffles.gather(run.core, dst, src, offsets, run.lanes(lanes, dst.dtype.size), base)


@adapter
def compress(
    run: Running,
    dst: View,
    src: View,
    pattern: View | int,
    counting: int,
    lanes: int,
    times: int,
    stride: int,
    block: int,
    pattern_stride: int,
) -> int:
    lanes = lanes if counting else REPEAT // src.dtype.size
    count = Masked.whole(lanes, (times, 8, stride, pattern_stride, 1, block, 1))
    run.core.registers.reset_mask()
    return shuffles.compress(run.core, dst, src, pattern, count)


@adapter
def transpose(run: Running, dst: View, src: View) -> None:
    transposes.transpose(run.core, dst, src)


@adapter
def transpose_blocks(
    run: Running,
    dtype: DType,
    targets: tuple[int, ...],
    sources: tuple[int, ...],
    times: int,
    dst_stride: int,
    src_stride: int,
    dst_high: int,
    src_high: int,
) -> None:
    def blocks(addresses: tuple[int, ...], stride: int, high: int) -> transposes.Blocks:
        low = run.view(min(addresses), dtype)
        start = min(addresses) - low.offset
        views = [
            View(low.region, address - start, dtype, low.lease)
            if address - start < len(low.region.data)
            else run.view(address, dtype)
            for address in addresses
        ]
        return transposes.Blocks(views, stride, bool(high))

    dst, src = blocks(targets, dst_stride, dst_high), blocks(sources, src_stride, src_high)
    transposes.transpose_blocks(run.core, dst, src, times)


def _masked(run: Running, lanes: Lanes, width: int) -> Masked:
    count = run.lanes(lanes, width)
    assert isinstance(count, Masked)
    return count
