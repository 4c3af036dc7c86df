"""A case to a call: its shapes filled with values."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from opkit.device.arithmetic import Array
from opkit.runtime.calls import (
    attribute_values,
    input_slots,
    limit_for,
    name_arguments,
    plain_array,
    require_rank,
    require_runnable,
)
from opkit.runtime.execution import output_shapes
from opkit.runtime.protocol import Call, Operator, by_label, labelled, port_of
from opkit.spec.errors import InputError
from opkit.spec.operator import OpSpec, Signature
from opkit.spec.socs import Soc
from opkit.testing.cases import Case
from opkit.testing.values import drawing
from opkit.testing.values.golden import Reference


def hollow_call(
    spec: OpSpec,
    soc: Soc,
    signature: Signature,
    arguments: Mapping[str, Any],
    timeout: float | None,
    cores: int | None = None,
) -> tuple[Call, set[str]]:
    """A call whose shapes are not yet filled with values, and the labels of those tensors."""
    arguments, unfilled = name_arguments(spec, (), arguments), set()

    def to_array(label: str, given: Any) -> Array:
        dtype = signature.types[name := port_of(label)].dtype
        if name != label and not isinstance(arguments[name], list):
            raise InputError(f"{name} is a dynamic input, so it takes a list of shapes or arrays")
        if not isinstance(given, tuple):
            return plain_array(label, drawing.as_dtype(label, given, dtype))
        require_rank(label, len(given))
        unfilled.add(label)
        return drawing.hollow(label, given, dtype)

    inputs = input_slots(spec, arguments, to_array)
    attributes = attribute_values(spec, arguments)
    return Call(soc, signature, inputs, attributes, timeout or limit_for(inputs), cores), unfilled


def call_for(
    spec: OpSpec, soc: Soc, signature: Signature, case: Case, seed: int, timeout: float | None
) -> tuple[Call, set[str]]:
    """The call for a case, and the inputs that were drawn. Raises InputError if it does not fit.

    Values depend on the seed and the tensor, and not on the case's name, so a copy draws the same.
    """
    require_runnable(signature)
    call, unfilled = hollow_call(spec, soc, signature, case.arguments, timeout, case.cores)
    outputs: dict[str, Any] = {}
    for label, shape in case.output_shapes.items():
        name = port_of(label)
        outputs[name] = shape if label == name else [*outputs.get(name, ()), shape]
    call = replace(call, c0=case.c0, outputs=outputs)
    if not case.launches:
        return call, set()
    size = sum(array.nbytes for label, array in by_label(call.inputs).items() if label in unfilled)
    if size > drawing.MAX_CASE_BYTES:
        raise InputError(
            f"the inputs would take {size:,} B, but the limit is {drawing.MAX_CASE_BYTES:,} B; "
            "a case that ends with .tiling_only() can be of any size"
        )

    def filled(label: str, array: Array) -> Array:
        if label not in unfilled:
            return array
        rng, dtype = drawing.generator(seed, label), call.dtype(label)
        if bounds := case.ranges.get(label) or case.ranges.get(port_of(label)):
            values = drawing.draw_between(rng, array.shape, dtype, bounds)
        elif case.large and dtype.is_float:
            values = drawing.draw_large(rng, array.shape, dtype)
        else:
            values = drawing.draw(rng, array.shape, dtype, spec.exact)
        if case.special and not (case.sample and port_of(label) in case.sample.indexes):
            drawing.sprinkle(rng, values, drawing.special_values(dtype))
        values.flags.writeable = False
        return values

    inputs = {name: labelled(filled, name, slot) for name, slot in call.inputs.items()}
    return replace(call, inputs=inputs), set(map(port_of, unfilled))


def redrawn(
    operator: Operator, reference: Reference, call: Call, drawn: set[str], case: str, seed: int
) -> Call:
    """The call, with the golden's choice of values for the inputs that were drawn."""
    if not drawn:
        return call
    output_shapes(operator, call)  # the golden may rely on what infer requires
    better = reference.redraw(call, case, drawing.generator(seed))
    return replace(
        call, inputs={**call.inputs, **{name: better[name] for name in drawn & set(better)}}
    )
