"""The library's running sums, arithmetic progressions and selection by a mask of whole numbers."""

from __future__ import annotations

import numpy as np

from opkit.device.core import AiCore
from opkit.device.footprints import run
from opkit.device.library.grids import Grid, Operands, has_elements, require_whole_blocks
from opkit.device.library.scratch import use_work
from opkit.device.memory import View
from opkit.device.operands import scalar, store
from opkit.device.table import INSTRUCTIONS
from opkit.spec.socs import BLOCK
from opkit.spec.structs import align_up

_SELECT_WORK = 1024
_TRANSPOSED_ROWS = 16


def running_sum(
    core: AiCore,
    dst: View,
    last_row: View | None,
    src: View,
    work: View | None,
    rows: int,
    columns: int,
    axis: int,
) -> None:
    """Sums grow in sequence and in f32. `last_row` gets a copy of the result's last row."""
    core.issue(INSTRUCTIONS["running_sum"], src.dtype)
    if not has_elements(core, rows, columns):
        return
    require_whole_blocks(core, src, columns)
    call, grid = Operands(core), Grid(rows, columns, columns)
    values, undefined = call.read(src, grid)
    sums, undefined = values.cumsum(axis, np.float32), np.logical_or.accumulate(undefined, axis)
    call.write(dst, grid, sums, undefined)
    if last_row:
        call.write(last_row, Grid(1, columns, columns), sums[-1], undefined[-1])
    # Along rows, the library transposes 16 at a time, there and back.
    widened = 4 * rows * columns if src.dtype.size == 2 else 0
    size = 2 * _TRANSPOSED_ROWS * columns * src.dtype.size if axis else widened
    use_work(core, work, size, call.touched)


def progression(core: AiCore, dst: View, first: float, step: float, count: int) -> None:
    """Past its first block, it fills whole blocks."""
    dtype = dst.dtype
    core.issue(INSTRUCTIONS["progression"], dtype)
    if has_elements(core, 1, count):
        lanes = BLOCK // dtype.size
        lane = np.arange(count if count <= lanes else align_up(count, lanes))
        values = (scalar(core, first, dtype) + scalar(core, step, dtype) * lane).astype(dtype.numpy)
        store(core, dst, run(values.nbytes), values, None)


def select_by_bytes(
    core: AiCore,
    dst: View,
    a: View | float,
    b: View | float,
    mask: View,
    work: View,
    rows: int,
    columns: int,
    mask_pitch: int,
) -> None:
    """Take `a` where the mask is zero, and `b` elsewhere."""
    core.issue(INSTRUCTIONS["select_by_bytes"], dst.dtype)
    if not has_elements(core, rows, columns):
        return
    require_whole_blocks(core, dst, columns)
    if mask_pitch != columns:
        require_whole_blocks(core, mask, mask_pitch)
    call, grid = Operands(core), Grid(rows, columns, columns)
    flags, undefined = call.read(mask, grid._replace(pitch=mask_pitch))
    (left, left_undefined), (right, right_undefined) = (
        call.read(side, grid) if isinstance(side, View) else (scalar(core, side, dst.dtype), False)
        for side in (a, b)
    )
    undefined = undefined | np.where(flags, right_undefined, left_undefined)
    call.write(dst, grid, np.where(flags, right, left), undefined)
    use_work(core, work, _SELECT_WORK, call.touched)
