"""Library functions that work lane by lane, and need a work buffer to do so."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from opkit.device import operands, vector
from opkit.device.arithmetic import Array, formula
from opkit.device.core import AiCore
from opkit.device.footprints import run
from opkit.device.memory import View
from opkit.device.scratch import require_disjoint, use_work
from opkit.device.table import Instruction


def apply(
    core: AiCore,
    row: Instruction,
    dst: View,
    sources: Sequence[View | float],
    work: View | None,
    count: int,
) -> None:
    """The result is that of the exact function, to f32's precision. Hardware approximates it."""
    views = [source for source in sources if isinstance(source, View)]
    vector.require_same_dtype(row, dst, *views)
    dtype, function = dst.dtype, formula(row.meaning)
    core.issue(row, dtype)
    if not operands.has_work(core, count):
        return
    lanes = run(count * dtype.size)
    read = [(view, lanes) for view in views]
    require_disjoint(core, (dst, lanes), read)

    def meaning(*arrays: Array) -> Array:
        loaded = iter(arrays)
        given = (
            next(loaded) if isinstance(source, View) else operands.scalar(core, source, dtype)
            for source in sources
        )
        return function(*(a.astype(np.float32, copy=False) if dtype.is_float else a for a in given))

    vector.lanewise(core, dst, views, count, meaning)
    use_work(core, work, row.work, [(dst, lanes), *read])
