"""Loads and stores through raw pointers, which a front end has made and tells of afterwards.

Those of a SIMT thread are part of its function's one instruction on the vector pipe. Any other is
the scalar unit's.
"""

from __future__ import annotations

import numpy as np

from opkit.device.core import AiCore
from opkit.device.footprints import Footprint
from opkit.device.journal import span
from opkit.device.memory import Role, View
from opkit.device.regbase.vector_functions import held
from opkit.device.scalars import report_undefined
from opkit.device.table import INSTRUCTIONS

_RAW = INSTRUCTIONS["set"].but(name="a raw pointer")
_THREAD = INSTRUCTIONS["threads"].but(name="a thread")


def note_load(core: AiCore, view: View, footprint: Footprint, by_thread: bool) -> None:
    _begin(core, view, by_thread)
    _, undefined = core.read(held(view), footprint)
    if undefined and view.offset >= 0:  # before the start, the read has reported an error
        junk = view.offset + footprint.addresses()[undefined.bits != 0]
        byte_range = int(junk[0]), int(junk[np.append(np.diff(junk) != 1, True).argmax()]) + 1
        report_undefined(core, view, byte_range, undefined)


def note_store(core: AiCore, view: View, footprint: Footprint, by_thread: bool) -> None:
    region, start = view.region, view.offset
    _begin(core, view, by_thread)
    if region.role is Role.INPUT or not 0 <= start <= len(region.data) - footprint.extent:
        core.require_writable(view, footprint)
    else:
        core.write(held(view), footprint, None, None)


def require_inside(core: AiCore, element: View) -> None:
    """For a reference to an element of a buffer, which may then be loaded or stored."""
    region, byte_range = element.region, (element.offset, element.offset + element.dtype.size)
    if byte_range[0] < 0 or byte_range[1] > len(region.data):
        core.report(
            "ub-out-of-bounds",
            f"an index stands for {span(byte_range)} of {region.name} ({len(region.data):,} B)",
            help="make the buffer larger, or the index smaller",
            related=[(region.site, "the buffer is declared here")],
            byte_range=byte_range,
        )


def _begin(core: AiCore, view: View, by_thread: bool) -> None:
    if by_thread:
        core.resume(_THREAD)
    else:
        core.issue(_RAW, view.dtype)
