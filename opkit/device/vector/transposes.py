"""Vector instructions that turn 16 blocks, so that each element of a block goes to another."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from opkit.device.arithmetic import UNSIGNED
from opkit.device.core import AiCore
from opkit.device.footprints import Bytes, Footprint, Lanes, run
from opkit.device.memory import Origin, Region, Undefined, View
from opkit.device.operands import has_work, require_local
from opkit.device.table import INSTRUCTIONS
from opkit.spec.socs import BLOCK

_ROWS = 16


class Blocks(NamedTuple):
    """Where the first repeat's 16 blocks are, and how many blocks further on the next one's are."""

    starts: Sequence[View]
    stride: int
    high: bool
    """With 8-bit elements only half of each block takes part. This says which."""


def transpose(core: AiCore, dst: View, src: View) -> None:
    core.issue(INSTRUCTIONS["transpose"], src.dtype)
    require_local(core, src)
    require_local(core, dst)
    values, undefined = core.read(src, square := run(_ROWS * BLOCK))
    undefined = undefined and undefined._replace(bits=_turned(undefined.bits, 1, 2))
    core.write(dst, square, _turned(values, 1, 2), undefined)


def transpose_blocks(core: AiCore, dst: Blocks, src: Blocks, times: int) -> None:
    """TransDataTo5HD. A single repeat starts one stride on, as the vendor's documents say."""
    dtype = src.starts[0].dtype
    core.issue(INSTRUCTIONS["transpose_blocks"], dtype)
    if not has_work(core, times):
        return
    shape = times, _ROWS, BLOCK // 2 if dtype.size == 1 else BLOCK
    values, bits = np.empty(shape, np.uint8), np.zeros(shape, np.uint8)
    origin: Origin | None = None
    for rows, view, footprint in _by_buffer(core, src, shape):
        part, undefined = core.read(view, footprint)
        values[:, rows] = part.reshape(times, len(rows), -1)
        if undefined:
            bits[:, rows], origin = undefined.bits.reshape(times, len(rows), -1), undefined.origin
    values, bits = (_turned(each, times, dtype.size).reshape(shape) for each in (values, bits))
    for rows, view, footprint in _by_buffer(core, dst, shape):
        undefined = Undefined(bits[:, rows].ravel(), origin) if origin else None
        core.write(view, footprint, values[:, rows].ravel(), undefined)


def _turned(data: Bytes, times: int, width: int) -> Bytes:
    elements = data.view(UNSIGNED[width]).reshape(times, _ROWS, -1)
    return elements.transpose(0, 2, 1).ravel().view(np.uint8)


def _by_buffer(
    core: AiCore, blocks: Blocks, shape: tuple[int, int, int]
) -> Iterator[tuple[list[int], View, Footprint]]:
    times, _, size = shape
    groups: dict[Region, list[int]] = {}
    for row, view in enumerate(blocks.starts):
        require_local(core, view)
        groups.setdefault(view.region, []).append(row)
    skipped = (size < BLOCK and blocks.high) * size + (times == 1) * blocks.stride * BLOCK
    for rows in groups.values():
        offsets = [blocks.starts[row].offset for row in rows]
        first = blocks.starts[rows[offsets.index(min(offsets))]]
        starts = tuple(offset - first.offset for offset in offsets)
        yield rows, first.shifted(skipped), _footprint(starts, times, blocks.stride, size)


@lru_cache(maxsize=256)
def _footprint(starts: tuple[int, ...], times: int, stride: int, size: int) -> Footprint:
    blocks = np.arange(times)[:, None] * (stride * BLOCK) + np.array(starts)
    return Lanes((blocks.reshape(-1, 1) // 8 + np.arange(size // 8)).ravel(), 8)
