"""A program's launches, one after another."""

from __future__ import annotations

from collections.abc import Callable, Mapping

from opkit.device.arithmetic import Array
from opkit.graph.planning import Plan
from opkit.graph.program import Program, Step, Value
from opkit.runtime.execution import Run, execute
from opkit.runtime.protocol import by_label
from opkit.spec.errors import InputError
from opkit.spec.findings import errors
from opkit.spec.words import listing


def array_of(arrays: Mapping[Value, Array], value: Value) -> Array:
    return arrays[value] if value.constant is None else value.constant


def launch_all(
    plan: Plan,
    program: Program,
    inputs: Mapping[str, Array],
    launched: Callable[[Step, Run], None] = lambda step, done: None,
    keep: bool = False,
) -> dict[Value, Array] | None:
    """The outputs, or with `keep` every value. None after the first launch with an error."""
    arrays, uses = {value: inputs[name] for name, value in program.inputs.items()}, program.uses()
    for step in program.steps:
        operands = {label: array_of(arrays, value) for label, value in step.inputs.items()}
        if step.operator is None:
            results = {"y": operands["x"]}
        else:
            try:
                done = execute(step.operator, plan.call(step, operands))
            except InputError as error:
                message = f"{step.op} refuses the values at {listing(step.nodes, most=3)}: {error}"
                if plan.feeds.drawn:
                    message += f"; give --input for {listing(plan.feeds.drawn)}, not drawn values"
                raise InputError(message, error.location) from None
            launched(step, done)
            if done.outputs is None or errors(done.findings):
                return None
            results = by_label(done.outputs)
        arrays |= {
            value: results[label].reshape(value.shape) for label, value in step.outputs.items()
        }
        uses.subtract(step.inputs.values())
        for value in () if keep else step.inputs.values():
            if not uses[value]:
                arrays.pop(value, None)
    return arrays
