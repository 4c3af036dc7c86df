"""The high-level API, and sorting."""

from __future__ import annotations

from opkit.ascendc.kernel.adapters.running import Running, adapter
from opkit.device import sync
from opkit.device.library import functions, matrices, sequences, sorting
from opkit.device.library import softmax as powers
from opkit.device.library.grids import Grid
from opkit.device.library.softmax import Figures
from opkit.device.memory import View
from opkit.device.pipes import Pipe
from opkit.device.table import Instruction

Work = View | None
Shape = tuple[int, int, int]
"""Rows, columns and pitch."""
_LISTS = {0b11: 2, 0b111: 3, 0b1111: 4}


def _finish(run: Running) -> None:
    """A library call resets the mask, and ends with a barrier on the vector pipe."""
    run.core.registers.reset_mask()
    sync.barrier(run.core, Pipe.V)


@adapter
def function(
    run: Running, row: Instruction, dst: View, work: Work, count: int, *sources: View | float
) -> None:
    functions.apply(run.core, row, dst, sources, work, count)
    _finish(run)


@adapter
def reduce_lines(
    run: Running,
    row: Instruction,
    dst: View,
    src: View,
    work: Work,
    rows: int,
    columns: int,
    spends_source: int,
) -> None:
    """ascend950 takes the rows to be dense, whatever the call says of their padding."""
    pitch = columns if run.core.soc.arch == 3510 else None
    matrices.reduce(run.core, row, dst, src, work, rows, columns, bool(spends_source), pitch)
    _finish(run)


@adapter
def reduce_rows(
    run: Running,
    row: Instruction,
    dst: View,
    src: View,
    work: Work,
    rows: int,
    columns: int,
    pitch: int,
) -> None:
    matrices.reduce(run.core, row, dst, src, work, rows, columns, pitch=pitch)
    _finish(run)


@adapter
def broadcast(
    run: Running, dst: View, src: View, work: Work, rows: int, columns: int, given: int, axis: int
) -> None:
    """`given` elements make the matrix. If they are one or all, the axis does not matter."""
    if given in (1, rows * columns):
        rows, columns, axis = 1, rows * columns, int(given == 1)
    matrices.broadcast(run.core, dst, src, work, rows, columns, axis)
    _finish(run)


@adapter
def running_sum(
    run: Running, dst: View, last: View | None, src: View, work: Work, *shape: int
) -> None:
    sequences.running_sum(run.core, dst, last, src, work, *shape)
    _finish(run)


@adapter
def progression(run: Running, dst: View, first: float, step: float, count: int) -> None:
    sequences.progression(run.core, dst, first, step, count)
    _finish(run)


@adapter
def select_by_bytes(
    run: Running, dst: View, a: View | float, b: View | float, mask: View, work: View, *shape: int
) -> None:
    sequences.select_by_bytes(run.core, dst, a, b, mask, work, *shape)
    _finish(run)


@adapter
def softmax(run: Running, dst: View, src: View, work: Work, shape: Shape, *figures: View) -> None:
    wanted = Figures(figures[0], figures[1]) if figures else None
    powers.softmax(run.core, dst, src, wanted, work, Grid(*shape))
    _finish(run)


@adapter
def softmax_given(
    run: Running, dst: View, src: View, work: Work, shape: Shape, sums: View, peaks: View
) -> None:
    powers.softmax_given(run.core, dst, src, Figures(sums, peaks), work, Grid(*shape))
    _finish(run)


@adapter
def softmax_part(
    run: Running, dst: View, src: View, work: Work, shape: Shape, dense: int, *figures: View
) -> None:
    """`figures` are the sums and peaks, and for an update the old ones and the factors too."""
    sums, peaks, *old = figures
    earlier = (Figures(old[0], old[1]), old[2]) if old else None
    wanted = Figures(sums, peaks, bool(dense))
    powers.softmax_part(run.core, dst, src, wanted, earlier, work, Grid(*shape))
    _finish(run)


@adapter
def softmax_grad(
    run: Running, dst: View, grad: View, src: View, work: Work, shape: Shape, only_sums: int
) -> None:
    powers.softmax_grad(run.core, dst, grad, src, work, Grid(*shape), bool(only_sums))
    _finish(run)


@adapter
def sort(run: Running, dst: View, scores: View, indexes: View, work: Work, repeats: int) -> None:
    sorting.sort(run.core, dst, scores, indexes, work, repeats)
    if work:
        _finish(run)


@adapter
def merge(
    run: Running,
    dst: View,
    valid: int,
    repeats: int,
    until_one_ends: int,
    lengths: tuple[int, ...],
    *lists: View,
) -> tuple[int, ...]:
    if valid not in _LISTS:
        raise ValueError(f"MrgSort takes a validBit of 3, 7 or 15, not {valid}")
    merged = list(zip(lists, lengths, strict=True))[: _LISTS[valid]]
    return (*sorting.merge(run.core, dst, merged, repeats, bool(until_one_ends)), 0, 0)[:4]


@adapter
def unpair(run: Running, scores: View, indexes: View, pairs: View, repeats: int) -> None:
    sorting.unpair(run.core, scores, indexes, pairs, repeats)
    _finish(run)
