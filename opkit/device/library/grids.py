"""Operands that a library call sees as rows and columns, and the bits undefined in them."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from opkit.device import footprints
from opkit.device.arithmetic import Array
from opkit.device.core import AiCore
from opkit.device.footprints import Footprint
from opkit.device.memory import Origin, View
from opkit.device.operands import UndefinedLanes, by_lane, has_work, load, store, to_bits
from opkit.spec.socs import BLOCK

_MOST = 2**24  # more elements than any UB holds


class Grid(NamedTuple):
    rows: int
    columns: int
    pitch: int
    """Elements from the start of one row to that of the next."""

    def footprint(self, view: View) -> Footprint:
        width = view.dtype.size
        return footprints.rows(self.rows, self.columns * width, self.pitch * width)


class Operands:
    """What one call has read and written. Its results are undefined where their sources were."""

    def __init__(self, core: AiCore) -> None:
        self.core = core
        self.touched: list[tuple[View, Footprint]] = []
        self._origin: Origin | None = None

    def read(self, view: View, grid: Grid) -> tuple[Array, Array]:
        """The matrix, and a flag for each of its lanes that is undefined."""
        self.touched.append((view, grid.footprint(view)))
        values, undefined = load(self.core, *self.touched[-1])
        shape = grid.rows, grid.columns
        if lanes := by_lane((undefined, view.dtype.size)):
            self._origin = self._origin or lanes.origin
        return values.reshape(shape), lanes.flags.reshape(shape) if lanes else np.zeros(shape, bool)

    def write(self, view: View, grid: Grid, values: Array, undefined: Array) -> None:
        """`values` and `undefined` broadcast to the grid."""
        shape, lanes = (grid.rows, grid.columns), None
        if self._origin and undefined.any():
            lanes = UndefinedLanes(np.broadcast_to(undefined, shape).ravel(), self._origin)
        result = np.broadcast_to(values, shape).astype(view.dtype.numpy, order="C").ravel()
        self.touched.append((view, grid.footprint(view)))
        store(self.core, *self.touched[-1], result, to_bits(lanes, view.dtype.size))


def has_elements(core: AiCore, rows: int, columns: int) -> bool:
    core.require_range("the number of rows", rows, 0, _MOST)
    core.require_range("the number of columns", columns, 0, _MOST // max(rows, 1))
    return has_work(core, rows * columns)


def require_whole_blocks(core: AiCore, view: View, pitch: int) -> None:
    if (length := pitch * view.dtype.size) % BLOCK:
        core.report(
            "misaligned-address",
            f"{core.instruction.name} needs rows of whole {BLOCK}-byte blocks, "
            f"but these have {length:,} B",
            help=f"pad each row to a multiple of {BLOCK // view.dtype.size} elements",
            byte_range=(view.offset, view.offset + length),
        )
