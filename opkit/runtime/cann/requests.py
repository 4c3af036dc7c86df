"""A call, as an operator's host code is told of it."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

from opkit.ascendc.host.bridge import Request, Tensor
from opkit.device.arithmetic import Array
from opkit.runtime.protocol import Call, Shape, Slot, each, labelled
from opkit.spec.operator import OpSpec, Port


def request_for(spec: OpSpec, call: Call, outputs: Sequence[Slot[Shape]]) -> Request:
    types = call.signature.types

    def given(port: Port, label: str, array: Array) -> Tensor:
        values = array.tobytes() if port.value_dependent else None
        return Tensor(types[port.name], array.shape, call.stored_shape(label, array.shape), values)

    def wanted(name: str, shape: Shape) -> Tensor:
        return Tensor(types[name], shape, shape and call.stored_shape(name, shape))

    # A signature has its own name for an output that shares an input's, and has none for the
    # inputs that stand in as the results of an operator with no outputs.
    named = zip(list(types)[len(spec.inputs) :], outputs, strict=False)
    return Request(
        [each(labelled(partial(given, p), p.name, call.inputs[p.name])) for p in spec.inputs],
        [[wanted(name, shape) for shape in each(slot)] for name, slot in named],
        list(call.attributes.values()),
        call.cores,
        call.time_limit,
    )
