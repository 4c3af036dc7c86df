"""Running a plan on the device model, and holding the result against the reference."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from opkit.device.arithmetic import Array
from opkit.graph.lowering import Fate
from opkit.graph.model import Node
from opkit.graph.planning import Plan
from opkit.graph.program import Program, Step, Value
from opkit.graph.reference import Truth, truths
from opkit.runtime.execution import execute
from opkit.runtime.protocol import Tiling, by_label
from opkit.spec.errors import InputError, KernelError, UnsupportedError
from opkit.spec.findings import Finding, Location, errors
from opkit.spec.words import counted, dimensions, listing
from opkit.testing.compare import Comparison
from opkit.testing.results import Status


class Found(NamedTuple):
    finding: Finding
    nodes: tuple[str, ...] = ()
    """Those of the launch that it came from."""


class Divergence(NamedTuple):
    node: Node
    comparison: Comparison


@dataclass
class Outcome:
    plan: Plan
    fates: Mapping[Node, Fate] = field(default_factory=dict)
    unsupported: Mapping[Node, str] = field(default_factory=dict)
    launches: Mapping[Step, Tiling] | None = None
    """None unless the model could be planned."""
    found: list[Found] = field(default_factory=list)
    outputs: Mapping[str, Array] | None = None
    """None unless it ran to its end."""
    comparisons: Sequence[Comparison] = ()
    divergence: Divergence | None = None
    no_reference: str = ""
    """Why the outputs could not be compared."""

    @property
    def status(self) -> Status:
        if errors(finding for finding, _ in self.found):
            return Status.FAILED
        return Status.UNSUPPORTED if self.unsupported or self.no_reference else Status.PASSED

    @property
    def matched(self) -> bool | None:
        return all(each.agrees for each in self.comparisons) if self.comparisons else None

    def node_fates(self) -> dict[Node, str]:
        """A lowered node is in a launch, or moves no byte, or served only for its shape."""
        words: dict[str, str] = {}
        if self.launches is not None:
            words = {node.name: "viewed" for node in self.fates}
            computing = (s for s in self.plan.lowered.program.steps if s.operator or s.formula)
            words |= {name: Fate.UNUSED.value for step in computing for name in step.nodes}
            words |= {name: "launched" for step in self.launches for name in step.nodes}
        return {
            node: words[node.name] if words and fate is Fate.LOWERED else fate.value
            for node, fate in self.fates.items()
        }

    def notes(self) -> list[str]:
        """What a reader must know to trust the result."""
        notes = [f"there is no reference: {self.no_reference}"] if self.no_reference else []
        if self.fates:
            lowered, stand_ins = self.plan.lowered, sorted(self.plan.evaluator.stand_ins)
            reasons = Counter((node.kind, why) for node, why in lowered.passed_over.items())
            for (kind, why), count in reasons.items():
                notes.append(f"{counted(count, f'{kind} node')} went to another creator: {why}")
            if stand_ins:
                notes.append(
                    f"onnxruntime cannot run {listing(stand_ins)}, so onnx's evaluator did"
                )
            if self.comparisons and (custom := sorted({node.kind for node in lowered.custom})):
                notes.append(f"the reference for {listing(custom)} is its operator's golden")
        for name, array in (self.outputs or {}).items():
            if array.size and (array != array).all():
                notes.append(f"all of {name} is NaN, so comparing it shows little")
        return notes


def planned(plan: Plan) -> Outcome:
    """What can be told without running. Raises InputError for a model that is not valid."""
    outcome = Outcome(plan)
    try:
        outcome.fates, outcome.unsupported = plan.lowered.fates, plan.lowered.reasons
        if not outcome.unsupported:
            outcome.launches = plan.tilings
    except KernelError as error:
        outcome.found += map(Found, error.findings)
    return outcome


def run(
    plan: Plan,
    seed: int = 0,
    tolerance: float | None = None,
    advance: Callable[[], None] = lambda: None,
) -> Outcome:
    """Raises InputError also if an operator refuses the values. `advance` follows each launch."""
    if (outcome := planned(plan)).launches is None:
        return outcome
    inputs = plan.feeds.arrays(seed)
    arrays = _execute(plan, plan.program, inputs, outcome.found, advance)
    if arrays is None:
        return outcome
    outcome.outputs = outputs = {name: _read(arrays, v) for name, v in plan.program.outputs.items()}
    try:
        wanted = {truth.name: truth for truth in truths(plan, inputs) if truth.name in outputs}
        outcome.comparisons = [_judged(wanted[name], outputs[name], tolerance) for name in outputs]
        if not outcome.matched:
            _trace(outcome, inputs, tolerance)
    except KernelError as error:
        outcome.found += map(Found, error.findings)
    except UnsupportedError as error:
        outcome.no_reference = str(error)
    return outcome


def _read(arrays: Mapping[Value, Array], value: Value) -> Array:
    return arrays[value] if value.constant is None else value.constant


def _execute(
    plan: Plan,
    program: Program,
    inputs: Mapping[str, Array],
    found: list[Found],
    advance: Callable[[], None] = lambda: None,
    keep: bool = False,
) -> dict[Value, Array] | None:
    """The outputs, or with `keep` every value. None after the first launch with an error."""
    arrays, uses = {value: inputs[name] for name, value in program.inputs.items()}, program.uses()
    for step in program.steps:
        operands = {label: _read(arrays, value) for label, value in step.inputs.items()}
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
            seen = {(finding.rule, finding.location) for finding, _ in found}
            found += (
                Found(f, step.nodes) for f in done.findings if (f.rule, f.location) not in seen
            )
            if done.outputs is None or errors(done.findings):
                return None
            results = by_label(done.outputs)
            advance()
        arrays |= {
            value: results[label].reshape(value.shape) for label, value in step.outputs.items()
        }
        uses.subtract(step.inputs.values())
        for value in () if keep else step.inputs.values():
            if not uses[value]:
                arrays.pop(value, None)
    return arrays


def _judged(truth: Truth, actual: Array, tolerance: float | None) -> Comparison:
    if (actual.dtype, actual.shape) != (truth.array.dtype, truth.array.shape):
        ours, theirs = (f"{a.dtype} {dimensions(a.shape)}" for a in (actual, truth.array))
        raise UnsupportedError(f"{truth.name} is {ours}, but the reference gives {theirs}")
    return truth.judge(actual, tolerance)


def _trace(outcome: Outcome, inputs: Mapping[str, Array], tolerance: float | None) -> None:
    """Find the first node that diverges. It shows best with a launch for each node."""
    plan = outcome.plan
    wrong = [each for each in outcome.comparisons if not each.agrees]
    suspects = set(plan.model.leading_to(each.output for each in wrong))
    for program in (plan.unfused, plan.program):
        arrays = _execute(plan, program, inputs, [], keep=True) or {}
        for truth in truths(plan, inputs):
            held = plan.held(truth.name) if truth.node in suspects else None
            if truth.node and held and held.stored in arrays:
                actual = held.restore(plan.lowered.values[truth.name], arrays[held.stored])
                if not (comparison := _judged(truth, actual, tolerance)).agrees:
                    outcome.divergence = Divergence(truth.node, comparison)
                    outcome.found.append(_mismatch(plan, program, truth.node, comparison))
                    return
    outcome.found.append(
        Found(Finding("mismatch", Location(plan.model.path), _differences(wrong[0])))
    )


def _differences(comparison: Comparison) -> str:
    return str(comparison).replace("from the golden", "from the reference")


def _mismatch(plan: Plan, program: Program, node: Node, comparison: Comparison) -> Found:
    message = f"{node} is the first node to diverge: {_differences(comparison)}"
    advice = "if that is rounding, raise --tolerance" if comparison.used < 10 else ""
    finding = Finding("mismatch", Location(plan.model.path), message, help=advice)
    for step in sorted(program.launches, key=lambda step: step.is_conversion):
        if node.name in step.nodes and step.operator:
            place = step.operator.entry_point(plan.tiling(step))
            return Found(replace(finding, location=place, op=step.op), step.nodes)
    return Found(finding, (node.name,))
