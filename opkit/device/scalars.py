"""The scalar unit's access to single elements of GM and UB."""

from __future__ import annotations

from typing import Any

import numpy as np

from opkit.device import operands
from opkit.device.core import AiCore
from opkit.device.footprints import run
from opkit.device.journal import Halt, span
from opkit.device.memory import View
from opkit.device.table import INSTRUCTIONS
from opkit.spec.socs import BLOCK
from opkit.spec.structs import align_up

_GET, _SET = INSTRUCTIONS["get"], INSTRUCTIONS["set"]


def get_value(core: AiCore, view: View) -> Any:
    dtype, region, start = view.dtype, view.region, view.offset
    core.issue(_GET, dtype)
    core.require_aligned(view, dtype.size)
    values, undefined = core.read(view, run(dtype.size))
    if not 0 <= start < align_up(len(region.data), BLOCK):
        raise Halt  # the read has reported an error, and there is no value to go on with
    if undefined:
        byte_range = start, start + dtype.size
        core.halt(
            "uninitialised-read",
            f"get reads {span(byte_range)} of {region.name}, which hold no defined value",
            help="write the element first",
            related=[undefined.origin],
            byte_range=byte_range,
        )
    return values.view(dtype.numpy).item()


def set_value(core: AiCore, view: View, value: float) -> None:
    core.issue(_SET, view.dtype)
    core.require_aligned(view, view.dtype.size)
    values = np.array([operands.scalar(core, value, view.dtype)])
    core.write(view, run(view.dtype.size), values.view(np.uint8), None)


def flush(core: AiCore) -> None:
    """Write this core's scalar cache back to GM."""
    core.step()
    for traffic in core.traffic.values():
        traffic.cached.pop(core.index, None)
