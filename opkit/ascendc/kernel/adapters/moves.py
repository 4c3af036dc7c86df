"""Copies, and the scalar unit's access to memory."""

from __future__ import annotations

from opkit.ascendc.kernel.adapters.cube import copy_bias
from opkit.ascendc.kernel.adapters.running import Running, adapter, bits_of, number
from opkit.device import copies, scalars
from opkit.device.cube import loads
from opkit.device.memory import View
from opkit.spec.dtypes import DType
from opkit.spec.socs import BLOCK, Space
from opkit.spec.structs import align_up

Rows = tuple[int, int, int, int]
"""blockCount, blockLen, and the gaps of the source and the destination."""
_BIAS = Space.BIAS


@adapter
def copy_bytes(run: Running, dst: View, src: View, size: int) -> None:
    if dst.region.space is _BIAS:
        loads.copy_bias(run.core, dst, src, size)
    else:
        run.before_read(src, size)
        copies.copy(run.core, dst, src, 1, size, 0, 0)


@adapter
def copy_blocks(run: Running, dst: View, src: View, rows: Rows) -> None:
    count, blocks, src_gap, dst_gap = rows
    if dst.region.space is _BIAS:
        copy_bias(run, dst, src, count, blocks)
        return
    pitches = (blocks + dst_gap) * BLOCK, (blocks + src_gap) * BLOCK
    run.before_read(src, blocks * BLOCK)
    copies.copy(run.core, dst, src, count, blocks * BLOCK, *pitches)


@adapter
def copy_pad_in(
    run: Running, dst: View, src: View, rows: Rows, pads: int, left: int, right: int, bits: int
) -> None:
    count, size, src_gap, dst_gap = rows
    run.before_read(src, size)
    registers, padding = run.core.registers, None
    if pads:
        registers.padding = bits
    if pads or left or right:
        known = registers.padding is not None
        value = number(registers.padding or 0, dst.dtype) if known else None
        padding = copies.Padding(left, right, value)
    pitch = align_up(size + (left + right) * dst.dtype.size, BLOCK) + dst_gap * BLOCK
    copies.copy_pad(run.core, dst, src, count, size, pitch, size + src_gap, padding)


@adapter
def copy_pad_out(run: Running, dst: View, src: View, rows: Rows) -> None:
    count, size, src_gap, dst_gap = rows
    pitch = align_up(size, BLOCK) + src_gap * BLOCK
    copies.copy_pad(run.core, dst, src, count, size, size + dst_gap, pitch)


@adapter
def set_pad_value(run: Running, bits: int) -> None:
    run.core.registers.padding = bits


@adapter
def fill_global(run: Running, dst: View, count: int, bits: int) -> None:
    copies.fill_global(run.core, dst, number(bits, dst.dtype), count)
    run.core.registers.reset_mask()


@adapter
def set_atomic(run: Running, mode: str | None, dtype: DType) -> None:
    copies.set_atomic(run.core, mode, dtype)


@adapter
def get_value(run: Running, view: View) -> int:
    run.before_read(view, view.dtype.size)
    return bits_of(scalars.load(run.core, view, survives=view.dtype.is_float))


@adapter
def set_value(run: Running, view: View, bits: int) -> None:
    scalars.set_value(run.core, view, number(bits, view.dtype))


@adapter
def flush(run: Running, line: View | None) -> None:
    scalars.flush(run.core, line)
