"""Loads and stores through raw pointers. include/kernel/pointers.cpp logs them in batches."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from opkit.ascendc.kernel.adapters.running import Running, adapter
from opkit.device import footprints, pointers
from opkit.device.arithmetic import Array
from opkit.device.footprints import Footprint, Lanes
from opkit.device.memory import View
from opkit.spec.dtypes import DType

_FEW = 8


@adapter
def reach(run: Running, element: View) -> None:
    pointers.require_inside(run.core, element)


def note_accesses(run: Running, is_store: bool, accesses: Array) -> None:
    """Each row is an address and a size. One place in the code has made them all."""
    note = pointers.note_store if is_store else pointers.note_load
    for view, footprint in _joined(run, accesses):
        note(run.core, view, footprint, run.in_threads)


def _joined(run: Running, accesses: Array) -> Iterator[tuple[View, Footprint]]:
    """Many scattered elements of one size within one region count as one access."""
    if len(accesses) > _FEW:
        accesses = accesses[np.lexsort(accesses.T)]
    while len(accesses):
        address, size = accesses[0].tolist()
        view, taken = run.view(address, DType.u8), 1
        if len(accesses) > _FEW and size in (1, 2, 4, 8):
            distances = accesses[:, 0] - address
            alike = (accesses[:, 1] == size) & (distances % size == 0)
            alike &= (view.offset >= 0) & (view.offset + distances + size <= len(view.region.data))
            taken = max(len(alike) if alike.all() else int(alike.argmin()), 1)
        yield view, Lanes(distances[:taken] // size, size) if taken > 1 else footprints.run(size)
        accesses = accesses[taken:]
