"""Fusion: neighbouring formulas become one, and every formula becomes an operator."""

from __future__ import annotations

from collections import Counter
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from opkit.compute import Tensor, Unschedulable, cast
from opkit.graph.catalogue import Catalogue
from opkit.graph.program import FUSED, Program, Step, Value
from opkit.runtime.fused import Fused
from opkit.runtime.protocol import Shape
from opkit.spec.errors import InputError, KernelError

MOST_TENSORS = 8
"""Inputs of one launch, and outputs: each takes two buffers in UB."""
MOST_STEPS = 24


@dataclass(eq=False)
class _Group:
    steps: list[Step]
    shape: Shape
    """What all its inputs broadcast to."""
    is_open: bool = True
    """Once a step outside has read from it, one that joined could depend on that step."""


def _operands(step: Step) -> list[Value]:
    """The inputs that are tensors in a fused formula. A constant of one element is a number."""
    return [v for v in step.inputs.values() if v.number is None] or list(step.inputs.values())


def _inputs(steps: Sequence[Step]) -> list[Value]:
    made = {value for step in steps for value in step.outputs.values()}
    return list(dict.fromkeys(v for step in steps for v in _operands(step) if v not in made))


def _outputs(steps: Sequence[Step], uses: Counter[Value]) -> list[Value]:
    inside = Counter(value for step in steps for value in step.inputs.values())
    return [
        value for step in steps for value in step.outputs.values() if uses[value] > inside[value]
    ]


def groups(program: Program) -> Iterator[list[Step]]:
    """All the steps, in sets that can be one launch, in an order that can run."""
    uses = program.uses()
    homes: dict[Value, _Group] = {}
    ending: dict[Step, _Group] = {}

    def can_join(earlier: _Group, group: _Group) -> bool:
        steps = earlier.steps + group.steps
        if not earlier.is_open or len(steps) > MOST_STEPS:
            return False
        outputs = _outputs(steps, uses)
        if earlier.shape != group.shape:
            # A smaller result can be worked out again for each element, but cannot be written.
            if any(s.by_row or set(outputs) & set(s.outputs.values()) for s in earlier.steps):
                return False
        return max(len(_inputs(steps)), len(outputs)) <= MOST_TENSORS

    for step in program.steps:
        shapes = (value.shape for value in step.inputs.values())
        fusable = step.formula is not None
        group = _Group([step], np.broadcast_shapes(*shapes) if fusable else (), fusable)
        for earlier in dict.fromkeys(homes[v] for v in step.inputs.values() if v in homes):
            if fusable and can_join(earlier, group):
                del ending[earlier.steps[-1]]
                group.steps[:0] = earlier.steps
            earlier.is_open = False
        ending[step] = group
        homes |= {value: group for member in group.steps for value in member.outputs.values()}
    return (group.steps for group in ending.values())


class Fuser:
    """Formulas of one structure share an operator."""

    def __init__(self, catalogue: Catalogue) -> None:
        self._catalogue = catalogue
        self._operators: dict[Hashable, Fused | None] = {}

    def fused(self, program: Program) -> Program:
        uses, steps = program.uses(), list[Step]()
        for group in groups(program):
            joined = self._joined(group, _outputs(group, uses)) if group[1:] else None
            steps += [joined] if joined else map(self._alone, group)
        return replace(program, steps=steps)

    def apart(self, program: Program) -> Program:
        """With a launch for each formula."""
        return replace(program, steps=list(map(self._alone, program.steps)))

    def _alone(self, step: Step) -> Step:
        if step.operator or not step.formula:
            return step
        if not (alone := self._joined([step], list(step.outputs.values()))):
            raise InputError(f"the formula for {step.nodes[0]} cannot be scheduled")
        return alone

    def _joined(self, steps: Sequence[Step], results: Sequence[Value]) -> Step | None:
        """None if the scheduler, or the tiling that it wrote, refuses."""
        inputs = {f"x{n}": value for n, value in enumerate(_inputs(steps))}
        outputs = {f"y{n}": value for n, value in enumerate(results)}
        name = FUSED if steps[1:] else steps[0].op
        if (key := _structure(steps, inputs, outputs)) not in self._operators:
            try:
                self._operators[key] = self._schedule(name, steps, inputs, outputs)
            except (Unschedulable, KernelError):
                self._operators[key] = None
        if (operator := self._operators[key]) is None:
            return None
        try:
            fit = self._catalogue.fit(operator, inputs, {}, {})
        except InputError:
            return None
        for label, value in outputs.items():
            # A constant that became a number may have brought axes of size 1.
            if (1,) * (value.rank - len(shape := fit.shapes[label])) + shape != value.shape:
                return None
        nodes = tuple(dict.fromkeys(node for step in steps for node in step.nodes))
        step = Step(name, inputs, outputs, nodes, {}, operator, fit.call.signature)
        return replace(step, order=steps[-1].order, members=tuple(steps) if steps[1:] else ())

    def _schedule(
        self, name: str, steps: Sequence[Step], inputs: dict[str, Value], outputs: dict[str, Value]
    ) -> Fused:
        given = [Tensor.input(label, value.dtype) for label, value in inputs.items()]
        tensors = dict(zip(inputs.values(), given, strict=True))
        for step in steps:
            results = _applied(step, tensors)
            results = results if isinstance(results, tuple) else (results,)
            # Each result is rounded as its own launch would round it, so fusion changes no value.
            for value, result in zip(step.outputs.values(), results, strict=True):
                tensors[value] = cast(result, value.dtype)
        typed = {label: (tensors[value], value.dtype) for label, value in outputs.items()}
        return Fused(name, given, typed, self._catalogue.soc)


def _applied(step: Step, tensors: Mapping[Value, Tensor]) -> Any:
    """The step's formula, on those tensors and with numbers for its other inputs."""
    assert step.formula
    operands: dict[str, Any] = {name: tensors.get(v, v.number) for name, v in step.inputs.items()}
    try:
        return step.formula(**operands, **step.attributes)
    except Unschedulable:  # as when it asks a number for its dtype
        filled = {name: cast(operands[name], v.dtype) for name, v in step.inputs.items()}
        return step.formula(**filled, **step.attributes)


def _structure(
    steps: Sequence[Step], inputs: dict[str, Value], outputs: dict[str, Value]
) -> Hashable:
    made = (value for step in steps for value in step.outputs.values())
    numbers = {value: (n, value.dtype) for n, value in enumerate((*inputs.values(), *made))}
    body = (
        (
            step.formula,
            repr(step.attributes),
            *((label, numbers.get(v) or repr(v.number)) for label, v in step.tensors.items()),
        )
        for step in steps
    )
    return *body, *(numbers[value] for value in outputs.values())
