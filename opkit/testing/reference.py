"""Asking a package's golden.py for inputs and for expected outputs."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from opkit.device.arithmetic import Array
from opkit.runtime.package import Package, defined_at
from opkit.runtime.protocol import Call, Slot, by_label, labelled, mapped
from opkit.spec.dtypes import DType
from opkit.spec.errors import InputError
from opkit.spec.findings import Location
from opkit.spec.operator import Presence
from opkit.testing.data import as_dtype


class Expected(NamedTuple):
    """Arrays by the label of their output."""

    values: Mapping[str, Array]
    scales: Mapping[str, Array]
    location: Location


def redraw(package: Package, call: Call, rng: np.random.Generator) -> dict[str, Slot[Array]]:
    """The inputs that the golden's `draw` gives in place of plain random ones."""
    if not hasattr(package.golden, "draw"):
        return {}
    draw = package.function(package.golden, "draw")
    with package.guard(defined_at(draw), call.time_limit):
        drawn = draw(rng, *call.inputs.values(), *call.attributes.values())
        if not isinstance(drawn, dict) or not set(drawn) <= set(call.inputs):
            raise TypeError("draw must return a dict from the names of inputs to their values")
        return {
            name: _converted(name, values, call.signature.types[name].dtype, call.inputs[name])
            for name, values in drawn.items()
            if call.inputs[name] is not None
        }


def _converted(name: str, values: Any, dtype: DType, like: Slot[Array]) -> Slot[Array]:
    given = list(values) if isinstance(like, list) else np.asarray(values)
    return labelled(lambda label, array: as_dtype(label, array, dtype), name, given)


def expect(package: Package, call: Call) -> Expected:
    """Run the golden, in double precision unless the operator is exact, and round once."""
    golden = package.function(package.golden, "golden")

    def promoted(array: Array) -> Array:
        if package.spec.exact or array.dtype.kind in "iub":
            return array.copy()
        return array.astype(np.complex128 if array.dtype.kind == "c" else np.float64)

    def results(function: Any) -> dict[str, Array]:
        with np.errstate(all="ignore"):
            inputs = (mapped(promoted, slot) for slot in call.inputs.values())
            result = function(*inputs, *call.attributes.values())
        outputs = package.spec.outputs
        parts = [result] if len(outputs) == 1 else result
        if not isinstance(parts, list | tuple) or len(parts) != len(outputs):
            raise TypeError(f"{function.__name__} must return a tuple of {len(outputs)} outputs")
        slots: dict[str, Slot[Array]] = {}
        for port, part in zip(outputs, parts, strict=True):
            if port.presence is Presence.DYNAMIC:
                slots[port.name] = [np.asarray(item) for item in part]
            elif part is not None:
                slots[port.name] = np.asarray(part)
        return by_label(slots)

    with package.guard(defined_at(golden), call.time_limit):
        values = {
            label: _rounded(label, array, call.signature.types[label.partition("[")[0]].dtype)
            for label, array in results(golden).items()
        }
    scales = {}
    if hasattr(package.golden, "error_scale"):
        error_scale = package.function(package.golden, "error_scale")
        with package.guard(defined_at(error_scale), call.time_limit):
            for label, scale in results(error_scale).items():
                scales[label] = np.broadcast_to(np.abs(scale), values[label].shape)
    return Expected(values, scales, defined_at(golden))


def _rounded(label: str, array: Array, dtype: DType) -> Array:
    try:
        return as_dtype(label, array, dtype)
    except InputError as error:
        raise ValueError(f"the golden's {error}") from None
