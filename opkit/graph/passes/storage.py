"""Stored layouts: a `trans_data` wherever a signature needs a tensor in one, or out of one."""

from __future__ import annotations

from dataclasses import replace

from opkit.graph.catalogue import Catalogue
from opkit.graph.program import PLAIN, Program, Step, Value
from opkit.runtime.protocol import port_of
from opkit.spec.errors import InputError
from opkit.spec.layouts import Layout


def insert_conversions(program: Program, catalogue: Catalogue) -> Program:
    uses = program.uses()
    copies: dict[Value, dict[Layout, Value]] = {}
    steps: list[Step] = []

    def fetch(value: Value, layout: Layout) -> Value:
        if value.constant is not None:
            return value
        held = copies.setdefault(value, {PLAIN: value})
        if layout not in held:
            source = next(iter(held)) if layout is PLAIN else PLAIN
            steps.append(catalogue.conversion(fetch(value, source), source, layout))
            held[layout] = steps[-1].result
        return held[layout]

    for step in program.steps:
        if step.inputs and uses[step.source] == 1 and PLAIN not in copies.get(step.source, [PLAIN]):
            step = _staying_in(step, next(iter(copies[step.source])), catalogue)
        inputs = {
            label: fetch(value, step.layout_at(label)) for label, value in step.inputs.items()
        }
        copies |= {value: {step.layout_at(label): value} for label, value in step.outputs.items()}
        steps.append(replace(step, inputs=inputs))
    outputs = {name: fetch(value, PLAIN) for name, value in program.outputs.items()}
    return Program(program.inputs, outputs, steps)


def _staying_in(step: Step, layout: Layout, catalogue: Catalogue) -> Step:
    """Take the first input as it is stored, if that at worst moves its conversion to the output."""
    if not (step.operator and step.signature) or step.stored_tensors:
        return step
    wishes = {name: type_.dtype.name for name, type_ in step.signature.types.items()}
    wishes[port_of(next(iter(step.inputs)))] += f":{layout}"
    try:
        fit = catalogue.fit(step.operator, step.inputs, step.attributes, wishes)
    except InputError:
        return step
    other = replace(step, signature=fit.call.signature, formula=None)
    stored = [value for value, _ in other.stored_tensors]
    return other if stored in ([step.source], [step.source, step.result]) else step
