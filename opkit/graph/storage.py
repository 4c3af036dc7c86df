"""Stored layouts: a `trans_data` wherever a signature needs a tensor in one, or out of one."""

from __future__ import annotations

from dataclasses import replace

from opkit.graph.catalogue import Catalogue
from opkit.graph.program import TRANS_DATA, Program, Step, Value
from opkit.runtime.protocol import port_of
from opkit.spec.errors import InputError
from opkit.spec.layouts import Layout

PLAIN = Layout.ND


def layout_at(step: Step, label: str) -> Layout:
    """All plain layouts are one here, since they hold the same bytes."""
    layout = step.signature.types[port_of(label)].layout if step.signature else PLAIN
    return PLAIN if layout.is_plain else layout


def stored_tensors(step: Step) -> list[tuple[Value, Layout]]:
    """Those that are in a stored layout. Constants are converted ahead of time."""
    tensors = ((value, layout_at(step, label)) for label, value in step.tensors.items())
    return [(v, layout) for v, layout in tensors if layout is not PLAIN and v.constant is None]


def conversion(catalogue: Catalogue, value: Value, source: Layout, target: Layout) -> Step:
    """Between a plain and a stored layout. Raises InputError if `trans_data` refuses."""
    plain = Layout.NCHW if Layout.NC1HWC0 in (source, target) else PLAIN
    x, y = (str(plain if layout is PLAIN else layout) for layout in (source, target))
    step = Step(TRANS_DATA, {"x": value}, {"y": replace(value)}, ())
    return catalogue.bound(step, {"x": x, "y": y})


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
            steps.append(conversion(catalogue, fetch(value, source), source, layout))
            held[layout] = steps[-1].result
        return held[layout]

    for step in program.steps:
        if step.inputs and uses[step.source] == 1 and PLAIN not in copies.get(step.source, [PLAIN]):
            step = _staying_in(step, next(iter(copies[step.source])), catalogue)
        inputs = {
            label: fetch(value, layout_at(step, label)) for label, value in step.inputs.items()
        }
        copies |= {value: {layout_at(step, label): value} for label, value in step.outputs.items()}
        steps.append(replace(step, inputs=inputs))
    outputs = {name: fetch(value, PLAIN) for name, value in program.outputs.items()}
    return Program(program.inputs, outputs, steps)


def _staying_in(step: Step, layout: Layout, catalogue: Catalogue) -> Step:
    """Take the first input as it is stored, if that at worst moves its conversion to the output."""
    if not (step.operator and step.signature) or stored_tensors(step):
        return step
    wishes = {name: type_.dtype.name for name, type_ in step.signature.types.items()}
    wishes[port_of(next(iter(step.inputs)))] += f":{layout}"
    try:
        fit = catalogue.fit(step.operator, step.inputs, step.attributes, wishes)
    except InputError:
        return step
    other = replace(step, signature=fit.call.signature, formula=None)
    stored = [value for value, _ in stored_tensors(other)]
    return other if stored in ([step.source], [step.source, step.result]) else step
