"""The library's softmax calls. Each works on the rows of a matrix, in f32, and in place or not.

A figure of each row, such as its sum, fills one block, unless the call is for dense figures.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from opkit.device.arithmetic import Array
from opkit.device.core import AiCore
from opkit.device.library.grids import Grid, Operands, has_elements, require_whole_blocks
from opkit.device.library.scratch import use_work
from opkit.device.memory import View
from opkit.device.table import INSTRUCTIONS
from opkit.spec.socs import BLOCK, REPEAT


class Figures(NamedTuple):
    """Where each row's sum of powers and its greatest value lie."""

    sums: View
    peaks: View
    dense: bool = False


class _Call(Operands):
    """Keeps one flag for each row, since anything undefined in a row spoils all of it."""

    def __init__(self, core: AiCore, name: str, src: View, grid: Grid) -> None:
        super().__init__(core)
        core.issue(INSTRUCTIONS[name], src.dtype)
        self.has_work = has_elements(core, grid.rows, grid.columns)
        require_whole_blocks(core, src, grid.pitch)
        self.grid, self.spoilt = grid, np.zeros((grid.rows, 1), bool)

    def matrix(self, view: View, grid: Grid | None = None) -> Array:
        values, undefined = self.read(view, grid or self.grid)
        self.spoilt = self.spoilt | undefined.any(1, keepdims=True)
        return values.astype(np.float32)

    def figure(self, view: View, dense: bool) -> Array:
        return self.matrix(view, self._figures(view, dense))[:, :1]

    def give(self, view: View, values: Array) -> None:
        self.write(view, self.grid, values, self.spoilt)

    def give_figure(self, view: View, values: Array, dense: bool = False) -> None:
        self.write(view, self._figures(view, dense), values, self.spoilt)

    def _figures(self, view: View, dense: bool) -> Grid:
        lanes = 1 if dense else BLOCK // view.dtype.size
        return Grid(self.grid.rows, lanes, lanes)

    def finish(self, work: View | None) -> None:
        """The work buffer holds a block and a repeat, and for f16 a row in f32."""
        widened = 4 * self.grid.pitch if self.touched[0][0].dtype.size == 2 else 0
        use_work(self.core, work, BLOCK + REPEAT + widened, self.touched)


def softmax(
    core: AiCore, dst: View, src: View, figures: Figures | None, work: View | None, grid: Grid
) -> None:
    if (call := _Call(core, "softmax", src, grid)).has_work:
        values = call.matrix(src)
        peaks = values.max(1, keepdims=True)
        powers = np.exp(values - peaks)
        sums = powers.sum(1, keepdims=True)
        call.give(dst, powers / sums)
        if figures:
            call.give_figure(figures.sums, sums, figures.dense)
            call.give_figure(figures.peaks, peaks, figures.dense)
        call.finish(work)


def softmax_given(
    core: AiCore, dst: View, src: View, figures: Figures, work: View | None, grid: Grid
) -> None:
    if (call := _Call(core, "softmax_given", src, grid)).has_work:
        powers = np.exp(call.matrix(src) - call.figure(figures.peaks, figures.dense))
        call.give(dst, powers / call.figure(figures.sums, figures.dense))
        call.finish(work)


def softmax_part(
    core: AiCore,
    dst: View,
    src: View,
    figures: Figures,
    earlier: tuple[Figures, View] | None,
    work: View | None,
    grid: Grid,
) -> None:
    """The powers of one part of long rows, undivided, and the figures of the rows so far.

    `earlier` has the figures of the parts before, and the place for the factor that rescales them.
    """
    if not (call := _Call(core, "softmax_part", src, grid)).has_work:
        return
    values, dense = call.matrix(src), figures.dense
    peaks, carried = values.max(1, keepdims=True), np.float32(0)
    if earlier:
        old_sums, old_peaks = (call.figure(view, dense) for view in earlier[0][:2])
        peaks = np.maximum(peaks, old_peaks)
        factors = np.exp(old_peaks - peaks)
        carried = old_sums * factors
        call.give_figure(earlier[1], factors, dense)
    powers = np.exp(values - peaks)
    call.give(dst, powers)
    call.give_figure(figures.sums, carried + powers.sum(1, keepdims=True), dense)
    call.give_figure(figures.peaks, peaks, dense)
    call.finish(work)


def softmax_grad(
    core: AiCore, dst: View, grad: View, src: View, work: View | None, grid: Grid, only_sums: bool
) -> None:
    if (call := _Call(core, "softmax_grad", src, grid)).has_work:
        slopes, values = call.matrix(grad), call.matrix(src)
        sums = (slopes * values).sum(1, keepdims=True)
        if only_sums:
            call.give_figure(dst, sums)
        else:
            call.give(dst, (slopes - sums) * values)
        call.finish(work)
