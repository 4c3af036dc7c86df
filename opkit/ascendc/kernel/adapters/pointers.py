"""Stores through raw pointers. C++ has made them already, and tells of them afterwards."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from opkit.ascendc.kernel.adapters.running import Running
from opkit.device import scalars
from opkit.device.arithmetic import Array
from opkit.device.footprints import Footprint, Lanes, run
from opkit.device.memory import Site
from opkit.spec.dtypes import DType

_FEW = 8


def note_stores(running: Running, stores: Array, locate: Callable[[int], Site]) -> None:
    """Each row of `stores` is an address, a size, and the address of the code that did it."""
    if len(stores) > _FEW:
        stores = stores[np.lexsort(stores.T)]
    while len(stores):
        address, size, code = stores[0].tolist()
        view = running.view(address, DType.u8)
        footprint: Footprint = run(size)
        taken = 1
        if len(stores) > _FEW and size in (1, 2, 4, 8):
            # Scattered elements, from one line into one tensor, count as one access.
            distances = stores[:, 0] - address
            alike = (stores[:, 1:] == (size, code)).all(axis=1) & (distances % size == 0)
            alike &= (distances >= 0) & (view.offset + distances + size <= len(view.region.data))
            if (taken := max(len(alike) if alike.all() else int(alike.argmin()), 1)) > 1:
                footprint = Lanes(distances[:taken] // size, size)
        running.core.site = locate(code)
        scalars.note_store(running.core, view, footprint, running.in_threads)
        stores = stores[taken:]
