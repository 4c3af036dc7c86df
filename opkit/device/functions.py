"""Library functions that work lane by lane, and need a work buffer to do so."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from opkit.device import operands, vector
from opkit.device.arithmetic import Array, formula
from opkit.device.core import AiCore
from opkit.device.footprints import first_shared, run
from opkit.device.memory import POISON, Origin, Undefined, View
from opkit.device.table import Instruction


def apply(
    core: AiCore,
    row: Instruction,
    dst: View,
    sources: Sequence[View | float],
    work: View,
    count: int,
) -> None:
    """The result is that of the exact function, to f32's precision. Hardware approximates it."""
    views = [source for source in sources if isinstance(source, View)]
    vector.require_same_dtype(row, dst, *views)
    dtype, function = dst.dtype, formula(row.meaning)
    core.issue(row, dtype)
    if not operands.has_work(core, count):
        return
    lanes, used = run(count * dtype.size), run(row.work)
    pairs = [(dst, lanes, view) for view in views] + [(work, used, v) for v in (dst, *views)]
    for written, footprint, other in pairs:
        if written.region is other.region and (
            shared := first_shared(footprint, written.offset, lanes, other.offset)
        ):
            advice = "give the result, the sources and the work buffer a place each"
            message = f"{row.name} cannot work in place"
            core.report("operand-overlap", message, help=advice, byte_range=shared)
            break

    def meaning(*arrays: Array) -> Array:
        loaded = iter(arrays)
        given = (
            next(loaded) if isinstance(source, View) else operands.scalar(core, source, dtype)
            for source in sources
        )
        return function(*(a.astype(np.float32, copy=False) if dtype.is_float else a for a in given))

    vector.lanewise(core, dst, views, count, meaning)
    junk = np.full(row.work, POISON, np.uint8)
    origin = Origin(core.site, f"{row.name} leaves junk in its work buffer")
    vector.store(core, work, used, junk, Undefined(junk, origin))
