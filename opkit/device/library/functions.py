"""Library functions that work lane by lane, and need a work buffer to do so."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from opkit.device import operands
from opkit.device.arithmetic import Array, formula
from opkit.device.core import AiCore
from opkit.device.footprints import run
from opkit.device.library.scratch import require_disjoint, use_work
from opkit.device.memory import View
from opkit.device.table import Instruction
from opkit.device.table.functions import HAPPEN_TO_WORK_IN_PLACE, IN_PLACE
from opkit.device.vector import lanewise
from opkit.spec.findings import Severity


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
    dtype, function = dst.dtype, formula(row.meaning)
    core.issue(row, dtype)
    operands.require_same_dtype(core, dst, *views)
    if not operands.has_work(core, count):
        return
    lanes = run(count * dtype.size)
    read = [(view, lanes) for view in views]
    is_over_a = isinstance(a := sources[0], View) and (a.region, a.offset) == (
        dst.region,
        dst.offset,
    )
    if not is_over_a or row.name not in IN_PLACE | HAPPEN_TO_WORK_IN_PLACE:
        require_disjoint(core, (dst, lanes), read)
    elif row.name not in IN_PLACE:
        severity = (
            Severity.ERROR if _loses_signs(core, row, dst, sources, count) else Severity.WARNING
        )
        require_disjoint(core, (dst, lanes), read[:1], severity)
        require_disjoint(core, (dst, lanes), read[1:])

    def meaning(_: Array | None, *arrays: Array) -> Array:
        loaded = iter(arrays)
        given = (
            next(loaded) if isinstance(source, View) else operands.scalar(core, source, dtype)
            for source in sources
        )
        return function(*(a.astype(np.float32, copy=False) if dtype.is_float else a for a in given))

    lanewise.apply(core, dst, views, count, meaning)
    use_work(core, work, row.wide_work if dtype.size == 4 else row.work, [(dst, lanes), *read])


def _loses_signs(
    core: AiCore, row: Instruction, dst: View, sources: Sequence[View | float], count: int
) -> bool:
    """A power of 32-bit bases looks at them again after it has written its first result."""
    if row.name != "power" or dst.dtype.size != 4:
        return False
    if dst.dtype.is_integer:
        return True
    bases, exponent = operands.load(core, dst, run(count * 4))[0], sources[1]
    return (isinstance(exponent, View) or exponent % 2 != 0) and bool((bases < 0).any())
