"""Copies between GM and UB or L1, and atomic copies."""

from __future__ import annotations

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from opkit.device import footprints
from opkit.device.arithmetic import formula
from opkit.device.core import AiCore
from opkit.device.footprints import Bytes, Footprint, filled, first_shared
from opkit.device.memory import POISON, Origin, Undefined, View
from opkit.device.operands import by_lane, passes_again, scalar, to_bits
from opkit.device.ordering import Use
from opkit.device.pipes import Pipe
from opkit.device.table import ATOMIC_DTYPES, ATOMICS, INSTRUCTIONS, Instruction
from opkit.device.traffic import LINE
from opkit.spec.dtypes import DType
from opkit.spec.socs import BLOCK, MAX_ROWS, CoreKind, Space
from opkit.spec.structs import align_up

_U16 = 65_535
_MAX_PADDED_LENGTH = 2_097_151
_FILLER = f"the copy fills each row up to a multiple of {BLOCK} B with junk"
_CUBE = CoreKind.CUBE
_PAD_IN, _PAD_OUT = INSTRUCTIONS["copy_pad_in"], INSTRUCTIONS["copy_pad_out"]


class Padding(NamedTuple):
    """Elements to put on each side of every row on the way into UB. They fill its block too."""

    left: int = 0
    right: int = 0
    value: float | None = None


def set_atomic(core: AiCore, mode: str | None, dtype: DType = DType.f32) -> None:
    if dtype not in ATOMIC_DTYPES:
        has = ", ".join(str(other) for other in DType if other in ATOMIC_DTYPES)
        core.halt("unsupported-dtype", f"{core.soc} has no atomic {mode} for {dtype}; it has {has}")
    core.atomic = (mode, dtype, core.site) if mode else None


def copy(
    core: AiCore, dst: View, src: View, rows: int, length: int, dst_pitch: int, src_pitch: int
) -> None:
    """DataCopy. Lengths and pitches are in bytes, and must be whole blocks."""
    name = "copy_out" if dst.region.in_gm else "copy_in" if src.region.in_gm else "copy_local"
    if Space.L1 in (dst.region.space, src.region.space):
        name = {"copy_in": "copy_l1", "copy_out": "copy_l1_out"}.get(name, name)
    _issue(core, INSTRUCTIONS[name], dst, src)
    core.require_range("the number of rows", rows, 0, MAX_ROWS)
    core.require_range("the row's length in blocks", length // BLOCK, 0, _U16)
    if length % BLOCK:
        core.report(
            "misaligned-address",
            f"{name} moves whole {BLOCK}-byte blocks, so it drops the last "
            f"{length % BLOCK} of these {length:,} B",
            help="use dma.copy_pad, which takes any length",
            byte_range=(src.offset + length // BLOCK * BLOCK, src.offset + length),
        )
        length -= length % BLOCK
    if not rows or not length:
        return
    for view in (dst, src):
        core.require_aligned(view, view.dtype.size if view.region.in_gm else BLOCK)
    target = _block_rows(core, dst, rows, length, dst_pitch, _U16)
    source = _block_rows(core, src, rows, length, src_pitch, _U16)
    if dst.region is src.region and (dst.offset, target) != (src.offset, source):
        if shared := first_shared(target, dst.offset, source, src.offset):
            core.report("operand-overlap", f"{name} writes over its own source", byte_range=shared)
    deliver(core, dst, target, *fetch(core, src, source))


def copy_pad(
    core: AiCore,
    dst: View,
    src: View,
    rows: int,
    length: int,
    dst_pitch: int,
    src_pitch: int,
    padding: Padding | None = None,
) -> None:
    """DataCopyPad. Rows have any length in GM, and start on blocks in UB."""
    if dst.region.in_gm:
        if padding:
            raise TypeError("only a copy into UB takes padding")
        _issue(core, _PAD_OUT, dst, src)
        if paths := _rows_out(core, dst, src, rows, length, dst_pitch, src_pitch):
            if src.offset % BLOCK:
                core.require_aligned(src)
            values, undefined = core.read(src, paths[1])
            deliver(core, dst, paths[0], values, undefined)
        return
    if not src.region.in_gm:
        raise TypeError("copy_pad moves data between GM and UB; within UB, use dma.copy")
    _issue(core, _PAD_IN, dst, src)
    left, right = _pad_sizes(core, dst.dtype, padding) if padding else (0, 0)
    if paths := _rows_in(core, dst, src, rows, length, dst_pitch, src_pitch, left + right):
        target, source = paths
        if dst.offset % BLOCK:
            core.require_aligned(dst)
        values, undefined = fetch(core, src, source)
        if target.size != source.size:
            shape, value = (rows, target.size // rows), padding.value if padding else None
            values, undefined = _pad(core, dst.dtype, values, undefined, shape, left, value)
        core.write(dst, target, values, undefined)


@passes_again
def _rows_out(
    core: AiCore, dst: View, src: View, rows: int, length: int, dst_pitch: int, src_pitch: int
) -> tuple[Footprint, Footprint] | None:
    if not _has_rows(core, rows, length):
        return None
    source = _block_rows(core, src, rows, length, src_pitch, core.soc.ub_gap_limit)
    return _gm_rows(core, dst, rows, length, dst_pitch, 0), source


@passes_again
def _rows_in(
    core: AiCore,
    dst: View,
    src: View,
    rows: int,
    length: int,
    dst_pitch: int,
    src_pitch: int,
    added: int,
) -> tuple[Footprint, Footprint] | None:
    if not _has_rows(core, rows, length):
        return None
    source = _gm_rows(core, src, rows, length, src_pitch, -length if core.soc.rereads_rows else 0)
    padded = align_up(length + added, BLOCK)
    return _block_rows(core, dst, rows, padded, dst_pitch, core.soc.ub_gap_limit), source


def _has_rows(core: AiCore, rows: int, length: int) -> bool:
    core.require_range("the number of rows", rows, 0, MAX_ROWS)
    core.require_range("the row's length in bytes", length, 0, _MAX_PADDED_LENGTH)
    return bool(rows and length)


def fill_global(core: AiCore, dst: View, value: float, count: int) -> None:
    """InitOutput: the vector unit fills spare UB, and that is copied out."""
    core.issue(INSTRUCTIONS["fill_global"], dst.dtype)
    core.ordering.sync(Pipe.V, Pipe.MTE3)
    if count:
        target = footprints.run(count * dst.dtype.size)
        fitting = min(count, len(dst.region.data) + (1 << 22))  # any more is a halt
        values = np.full(fitting, scalar(core, value, dst.dtype)).view(np.uint8)
        deliver(core, dst, target, values, None)


def _issue(core: AiCore, row: Instruction, dst: View, src: View) -> None:
    if dst.region.in_gm and src.region.in_gm:
        raise TypeError("no instruction copies from GM to GM; pass the data through a copy queue")
    if dst.dtype is not src.dtype:
        raise TypeError(f"a copy cannot turn {src.dtype} into {dst.dtype}; use vec.cast or view()")
    if core.kind is _CUBE and not row.name.startswith("copy_l1"):
        core.halt(
            "wrong-memory",
            f"{row.name} does not go from {src.region.space} to {dst.region.space}",
            help="on a cube core, dma.copy goes between GM and L1, and `cube` has the other moves",
        )
    core.issue(row, src.dtype)


def _block_rows(
    core: AiCore, view: View, rows: int, length: int, pitch: int, limit: int
) -> Footprint:
    """Rows whose gaps the hardware counts in blocks."""
    if rows > 1:
        _require_pitch(core, view, rows, pitch)
        if pitch % BLOCK:
            core.report(
                "misaligned-address",
                f"rows lie {pitch:,} B apart in {view.region.name}, "
                f"but {core.instruction.name} can only step by {BLOCK}-byte blocks there",
                help=f"round the pitch up to {align_up(pitch, BLOCK):,} B",
                byte_range=(view.offset + pitch, view.offset + pitch + length),
            )
            pitch = align_up(pitch, BLOCK)
        gap = (pitch - align_up(length, BLOCK)) // BLOCK
        core.require_range("the gap between rows, in blocks,", gap, 0, limit)
    return footprints.rows(rows, length, pitch)


def _gm_rows(
    core: AiCore, view: View, rows: int, length: int, pitch: int, least_gap: int
) -> Footprint:
    if rows > 1:
        if least_gap == 0:  # otherwise a stride of 0 reads one row over and over
            _require_pitch(core, view, rows, pitch)
        gap = pitch - length
        core.require_range("the gap between rows, in bytes,", gap, least_gap, core.soc.gm_gap_limit)
    return footprints.rows(rows, length, pitch)


def _require_pitch(core: AiCore, view: View, rows: int, pitch: int) -> None:
    if pitch == 0:
        name = "stride" if view.region.in_gm else "pitch"
        core.halt(
            "narrow-integer",
            f"{core.instruction.name} moves {rows:,} rows, but their {name} in "
            f"{view.region.name} is missing or 0",
            help=f"give the elements from one row's start to the next: a queue takes `{name}`, "
            "and dma takes `dst_pitch` and `src_pitch`",
        )


def _pad_sizes(core: AiCore, dtype: DType, padding: Padding) -> tuple[int, int]:
    for side in (padding.left, padding.right):
        core.require_range("the padding in bytes", side * dtype.size, 0, BLOCK)
    if padding.value and dtype.size == 8:
        core.halt("unsupported-dtype", f"{dtype} can only be padded with 0")
    return padding.left * dtype.size, padding.right * dtype.size


def _pad(
    core: AiCore,
    dtype: DType,
    values: Bytes,
    undefined: Undefined | None,
    shape: tuple[int, int],
    left: int,
    value: float | None,
) -> tuple[Bytes, Undefined | None]:
    """Widen rows to whole blocks. Without a pad value, what is added counts as undefined."""
    rows, padded = shape
    length = len(values) // rows
    data = footprints.rows(rows, length, padded)
    result = filled(rows * padded, POISON)
    if value is not None:
        result.view(dtype.numpy).fill(scalar(core, value, dtype))
    data.put(result, left, values)
    if undefined:
        bits = filled(rows * padded, 0xFF if value is None else 0)
        data.put(bits, left, undefined.bits)
        return result, Undefined(bits, undefined.origin)
    if value is None:
        return result, Undefined(_around(data, left, rows * padded), Origin(core.site, _FILLER))
    return result, None


@lru_cache(maxsize=32)
def _around(data: Footprint, start: int, size: int) -> Bytes:
    bits = filled(size, 0xFF)
    data.put(bits, start, 0)
    return bits


def fetch(core: AiCore, src: View, source: Footprint) -> tuple[Bytes, Undefined | None]:
    if src.region in core.traffic:
        _require_flushed(core, src, source)
    return core.read(src, source)


def deliver(
    core: AiCore, dst: View, target: Footprint, values: Bytes, undefined: Undefined | None
) -> None:
    region = dst.region
    if region in core.traffic:
        _require_flushed(core, dst, target)
    if not (region.in_gm and core.atomic):
        core.write(dst, target, values, undefined)
        return
    mode, dtype, site = core.atomic
    if dtype is not dst.dtype:
        core.halt(
            "unsupported-dtype",
            f"{core.instruction.name} moves {dst.dtype}, but atomic {mode} is set for {dtype}",
            help=f"give core.atomic_{mode} the copy's dtype, or call core.atomic_off() first",
            related=[(site, "the atomic mode is set here")],
        )
    if 0 <= dst.offset <= len(region.data) - target.extent:
        old, old_undefined = region.load(dst.offset, target)
        merged = formula(ATOMICS[mode])(old.view(dtype.numpy), values.view(dtype.numpy))
        lanes = by_lane((old_undefined, dtype.size), (undefined, dtype.size))
        values, undefined = merged.view(np.uint8), to_bits(lanes, dtype.size)
    core.write(dst, target, values, undefined, Use[mode.upper()])


def _require_flushed(core: AiCore, view: View, footprint: Footprint) -> None:
    """A copy bypasses the scalar cache, so it must not touch bytes that are still in there."""
    if not (cached := core.traffic[view.region].cached.get(core.index)):
        return
    lines = range(view.offset // LINE, (view.offset + footprint.extent - 1) // LINE + 1)
    for line in lines if len(lines) < len(cached) else cached:
        store = cached.get(line)
        if store and (
            shared := first_shared(footprint, view.offset, footprints.run(LINE), line * LINE)
        ):
            core.report(
                "missing-sync",
                f"{core.instruction.name} touches a {LINE}-byte line of {view.region.name} "
                "that is still in the scalar cache",
                help="call core.flush() after the scalar store",
                related=[(store.site, "the scalar store is here")],
                byte_range=shared,
            )
            return
