"""Asking a golden for inputs and for expected outputs."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple, Protocol

import numpy as np

from opkit.device.arithmetic import Array
from opkit.device.halves import converted
from opkit.runtime.package import Package, defined_at, output_types
from opkit.runtime.protocol import Call, Slot, by_label, labelled, mapped
from opkit.spec.dtypes import DType
from opkit.spec.errors import InputError, UnsupportedError
from opkit.spec.findings import Location
from opkit.spec.operator import OpSpec, Presence
from opkit.testing.values.drawing import as_dtype


class Expected(NamedTuple):
    """Arrays by the label of their output."""

    values: Mapping[str, Array]
    scales: Mapping[str, Array]
    location: Location
    quantised: frozenset[DType] = frozenset()
    """Integer dtypes that the golden allows to be off by one."""


class Reference(Protocol):
    """Methods raise KernelError if the golden is broken. `case` is the case's name."""

    spec: OpSpec
    """The operator's, with any tolerance that the golden states."""

    def redraw(self, call: Call, case: str, rng: np.random.Generator) -> dict[str, Slot[Array]]:
        """Inputs to use in place of plain random ones."""

    def expect(self, call: Call, case: str) -> Expected: ...


class Absent:
    """Stands where there is no golden to use. The checks can still run."""

    def __init__(self, spec: OpSpec, reason: str) -> None:
        self.spec, self._reason = spec, reason

    def redraw(self, call: Call, case: str, rng: np.random.Generator) -> dict[str, Slot[Array]]:
        return {}

    def expect(self, call: Call, case: str) -> Expected:
        raise UnsupportedError(self._reason)


class Golden:
    """A package's golden.py, in opkit's own convention."""

    def __init__(self, package: Package) -> None:
        self._package, self.spec = package, package.spec

    def _function(self, name: str) -> Callable[..., Any] | None:
        module = self._package.golden
        return self._package.function(module, name) if hasattr(module, name) else None

    def redraw(self, call: Call, case: str, rng: np.random.Generator) -> dict[str, Slot[Array]]:
        if (draw := self._function("draw")) is None:
            return {}
        with self._package.guard(defined_at(draw), call.time_limit):
            arguments = *call.inputs.values(), *call.attributes.values()
            drawn = draw(rng, *arguments, **output_types(draw, call))
            if not isinstance(drawn, dict) or not set(drawn) <= set(call.inputs):
                raise TypeError("draw must return a dict from the names of inputs to their values")
            return as_inputs(call, drawn)

    def expect(self, call: Call, case: str) -> Expected:
        """Run it in double precision, unless the operator is exact, and round once."""
        package, spec = self._package, self._package.spec

        def promoted(array: Array) -> Array:
            if spec.exact or array.dtype.kind in "iub":
                return array.copy()
            if array.dtype == np.float16:  # twice as quick by way of f32
                array = converted(array, np.dtype(np.float32))
            return array.astype(np.complex128 if array.dtype.kind == "c" else np.float64)

        def results(function: Callable[..., Any]) -> dict[str, Array]:
            with np.errstate(all="ignore"):
                inputs = (mapped(promoted, slot) for slot in call.inputs.values())
                result = function(
                    *inputs, *call.attributes.values(), **output_types(function, call)
                )
            return by_output(spec, [result] if len(spec.outputs) == 1 else result)

        golden = package.function(package.golden, "golden")
        with package.guard(defined_at(golden), call.time_limit):
            values = rounded(call, results(golden))
        scales = {}
        if error_scale := self._function("error_scale"):
            with package.guard(defined_at(error_scale), call.time_limit):
                for label, scale in results(error_scale).items():
                    scales[label] = np.broadcast_to(np.abs(scale), values[label].shape)
        return Expected(values, scales, defined_at(golden))


def as_inputs(call: Call, given: Mapping[str, Any]) -> dict[str, Slot[Array]]:
    """Values for the inputs that the call has, in their dtypes."""

    def in_its_dtype(label: str, values: Any) -> Array:
        return as_dtype(label, values, call.dtype(label))

    return {
        name: labelled(
            in_its_dtype, name, list(values) if isinstance(slot, list) else np.asarray(values)
        )
        for name, values in given.items()
        if (slot := call.inputs[name]) is not None
    }


def by_output(spec: OpSpec, parts: Any) -> dict[str, Array]:
    """A result for each output, by the labels of their tensors."""
    if not isinstance(parts, list | tuple) or len(parts) != len(spec.outputs):
        raise TypeError(f"expected a result for each of {len(spec.outputs)} outputs")
    slots: dict[str, Slot[Array]] = {}
    for port, part in zip(spec.outputs, parts, strict=True):
        if port.presence is Presence.DYNAMIC:
            slots[port.name] = [np.asarray(item) for item in part]
        elif part is not None:
            slots[port.name] = np.asarray(part)
    return by_label(slots)


def rounded(call: Call, results: Mapping[str, Array]) -> dict[str, Array]:
    """Results in the outputs' dtypes. Integers wrap, as they do on the device."""
    try:
        return {
            label: array.astype(dtype.numpy)
            if (dtype := call.dtype(label)).is_integer and array.dtype.kind in "iu"
            else as_dtype(label, array, dtype)
            for label, array in results.items()
        }
    except InputError as error:
        raise ValueError(f"the golden's {error}") from None
