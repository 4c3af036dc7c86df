"""The scalar unit's access to single elements of GM and UB."""

from __future__ import annotations

from collections.abc import Callable
from ctypes import c_float
from typing import Any

import numpy as np

from opkit.device import operands
from opkit.device.core import AiCore
from opkit.device.footprints import Bytes, run
from opkit.device.journal import Halt, span
from opkit.device.memory import Undefined, View
from opkit.device.pipes import Pipe
from opkit.device.table import INSTRUCTIONS
from opkit.device.traffic import LINE
from opkit.spec.socs import BLOCK, CoreKind
from opkit.spec.structs import align_up

_GET, _SET = INSTRUCTIONS["get"], INSTRUCTIONS["set"]
_CUBE = CoreKind.CUBE


def _ieee(name: str) -> Callable[..., Any]:
    ordinary, by_zero = getattr(float, name), getattr(np.float64, name)

    def method(*given: float) -> Any:
        if not isinstance(given[-1], int | float):
            return NotImplemented
        first, *other = (c_float(each).value for each in given)
        try:
            result = ordinary(first, *other)
        except ZeroDivisionError:
            result = by_zero(np.float64(first), *other)
        return Real(c_float(result).value) if isinstance(result, float) else result

    return method


class Real(float):
    """A float from a tensor or a struct, or computed from one, as the scalar unit has it.

    Operands and results are float32, and division by zero gives infinity or NaN.
    NumPy's floats do that too, but they compare to bools that do not add up as ints do.
    """

    __slots__ = ()
    __add__, __radd__ = _ieee("__add__"), _ieee("__radd__")
    __sub__, __rsub__ = _ieee("__sub__"), _ieee("__rsub__")
    __mul__, __rmul__ = _ieee("__mul__"), _ieee("__rmul__")
    __truediv__, __rtruediv__ = _ieee("__truediv__"), _ieee("__rtruediv__")
    __floordiv__, __rfloordiv__ = _ieee("__floordiv__"), _ieee("__rfloordiv__")
    __mod__, __rmod__ = _ieee("__mod__"), _ieee("__rmod__")
    __neg__, __pos__, __abs__ = _ieee("__neg__"), _ieee("__pos__"), _ieee("__abs__")
    __lt__, __le__, __eq__ = _ieee("__lt__"), _ieee("__le__"), _ieee("__eq__")
    __gt__, __ge__, __ne__ = _ieee("__gt__"), _ieee("__ge__"), _ieee("__ne__")
    __hash__ = float.__hash__


def get_value(core: AiCore, view: View) -> Any:
    value = load(core, view).view(view.dtype.numpy).item()
    return Real(value) if isinstance(value, float) else value


def load(core: AiCore, view: View, survives: bool = False) -> Bytes:
    """With `survives`, an undefined value is reported and then given all the same."""
    dtype, region, start = view.dtype, view.region, view.offset
    core.issue(_GET, dtype)
    if region.space.owner is _CUBE:
        _refuse_cube_memory(core, view)
    if start % dtype.size:
        core.require_aligned(view, dtype.size)
    values, undefined = core.read(view, run(dtype.size))
    if undefined:
        if not 0 <= start < align_up(len(region.data), BLOCK):
            raise Halt  # the read has reported an error, and there is no value to go on with
        report_undefined(core, view, (start, start + dtype.size), undefined)
        if not survives:
            raise Halt
    return values


def report_undefined(
    core: AiCore, view: View, byte_range: tuple[int, int], undefined: Undefined
) -> None:
    core.report(
        "uninitialised-read",
        f"{core.instruction.name} reads {span(byte_range)} of {view.region.name}, "
        "which hold no defined value",
        help="write the element first",
        related=[undefined.origin],
        byte_range=byte_range,
    )


def set_value(core: AiCore, view: View, value: float) -> None:
    core.issue(_SET, view.dtype)
    if view.region.space.owner is _CUBE:
        _refuse_cube_memory(core, view)
    core.require_aligned(view, view.dtype.size)
    values = np.array([operands.scalar(core, value, view.dtype)])
    core.write(view, run(view.dtype.size), values.view(np.uint8), None)
    if view.region.in_gm and not core.ordering.auto_sync:
        _require_line_delivered(core, view)


def _refuse_cube_memory(core: AiCore, view: View) -> None:
    message = f"the scalar unit reaches GM and UB, but not {view.region.space}"
    core.halt("wrong-memory", message, help="read it from GM, or set L1 with cube.fill_l1")


def _require_line_delivered(core: AiCore, view: View) -> None:
    """A scalar store writes back its whole line, so no copy may still be on its way into it."""
    region, start = view.region, view.offset
    scalar, copies = core.ordering.timelines[Pipe.S], core.ordering.timelines[Pipe.MTE3]
    hazard = scalar.unfinished(copies, region, start // LINE * LINE, run(LINE))
    # If the copy covers the element itself, the write has reported it.
    if hazard and start not in range(*hazard.byte_range):
        core.report(
            "missing-sync",
            f"set writes back a whole {LINE}-byte line of {region.name}, but nothing makes it "
            f"wait for MTE3, which {hazard.use.value} {span(hazard.byte_range)} in that line",
            help="put core.sync(Pipe.MTE3, Pipe.S) between the two",
            related=[(hazard.site, "the copy is here")],
            byte_range=hazard.byte_range,
        )


def flush(core: AiCore, line: View | None = None) -> None:
    """Write this core's scalar cache back to GM: the line that holds an address, or all of it."""
    if line is None:
        for traffic in core.traffic.values():
            traffic.cached.pop(core.index, None)
    elif line.region in core.traffic:
        core.traffic[line.region].cached.get(core.index, {}).pop(line.offset // LINE, None)
