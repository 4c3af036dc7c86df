"""A case to a call: its shapes filled with values."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np

from opkit.device.arithmetic import Array
from opkit.runtime.calls import make_call, name_arguments
from opkit.runtime.execution import output_shapes
from opkit.runtime.protocol import Call, Operator, labelled, port_of
from opkit.spec.errors import InputError
from opkit.spec.operator import OpSpec, Presence, Signature
from opkit.spec.socs import Soc
from opkit.testing.cases import Case
from opkit.testing.values import drawing
from opkit.testing.values.golden import Reference


def call_for(
    spec: OpSpec, soc: Soc, signature: Signature, case: Case, seed: int, timeout: float | None
) -> tuple[Call, set[str]]:
    """The call for a case, and the inputs that were drawn. Raises InputError if it does not fit.

    Values depend on the seed and the tensor, and not on the case's name, so a copy draws the same.
    """
    arguments = name_arguments(spec, (), case.arguments)
    shapes: dict[str, tuple[int, ...]] = {}

    def placeholder(label: str, given: Any) -> Array:
        dtype = signature.types[port_of(label)].dtype
        if not isinstance(given, tuple):
            return drawing.as_dtype(label, given, dtype)
        shapes[label] = given
        return drawing.hollow(label, given, dtype)

    for port in spec.inputs:
        if (given := arguments.get(port.name)) is not None:
            if port.presence is not Presence.DYNAMIC:
                arguments[port.name] = placeholder(port.name, given)
            elif isinstance(given, list):
                arguments[port.name] = labelled(placeholder, port.name, given)
    call = make_call(spec, soc, [signature], arguments, timeout)
    outputs: dict[str, Any] = {}
    for label, shape in case.output_shapes.items():
        name = port_of(label)
        outputs[name] = shape if label == name else [*outputs.get(name, ()), shape]
    call = replace(call, cores=case.cores, c0=case.c0, outputs=outputs)
    if not case.launches:
        return call, set()
    size = sum(
        int(np.prod(shape, dtype=object)) * call.dtype(n).size for n, shape in shapes.items()
    )
    if size > drawing.MAX_CASE_BYTES:
        raise InputError(
            f"the inputs would take {size:,} B, but the limit is {drawing.MAX_CASE_BYTES:,} B; "
            "a case that ends with .tiling_only() can be of any size"
        )

    def filled(label: str, array: Array) -> Array:
        if label not in shapes:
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
    return replace(call, inputs=inputs), set(map(port_of, shapes))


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
