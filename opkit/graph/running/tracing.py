"""Finding the first node that diverges from the reference."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from opkit.device.arithmetic import Array
from opkit.graph.model.loading import Node
from opkit.graph.planning import Plan
from opkit.graph.program import Program, Step, Value
from opkit.graph.running.launching import array_of, launch_all
from opkit.graph.running.outcome import Divergence, Found, Outcome
from opkit.graph.running.reference import truths
from opkit.spec.findings import Finding, Location
from opkit.testing.values.compare import Comparison, compare


def trace(outcome: Outcome, inputs: Mapping[str, Array], tolerance: float | None) -> None:
    """Find the first node that diverges, if there is one."""
    plan, wrong = outcome.plan, [each for each in outcome.comparisons if not each.agrees]
    for program, suspects, is_alone in _searches(outcome, [each.output for each in wrong]):
        arrays = launch_all(plan, program, inputs, keep=True) or {}
        if _blame_conversion(outcome, program, arrays):
            return
        actual = _tensors(plan, arrays)
        for truth in truths(plan, inputs, actual if is_alone else None):
            if truth.node and truth.node.name in suspects and truth.name in actual:
                if not (comparison := truth.judge(actual[truth.name], tolerance)).agrees:
                    outcome.divergence = Divergence(truth.node.name, comparison)
                    outcome.found.append(_mismatch(plan, program, truth.node, comparison))
                    return
    if wrong:
        finding = Finding("mismatch", Location(plan.model.path), _differences(wrong[0]))
        outcome.found.append(Found(finding))


def _blame_conversion(outcome: Outcome, program: Program, arrays: Mapping[Value, Array]) -> bool:
    """A conversion's result is no tensor of the model, so its fault would pass for its reader's."""
    plan = outcome.plan
    for step in program.launches:
        if step.is_conversion and step.result in arrays:
            wanted = array_of(arrays, step.source)
            if "perm" in step.attributes:
                wanted = wanted.transpose(step.attributes["perm"])
            comparison = compare("y", arrays[step.result], wanted, step.result.dtype, None)
            if not comparison.agrees:
                message = f"{step.op} of {step.source.name} is wrong: {_differences(comparison)}"
                finding = Finding("mismatch", _place(plan, step), message, op=step.op)
                outcome.found.append(Found(finding, step.nodes))
                outcome.divergence = Divergence((step.op, *step.nodes)[-1], comparison)
                return True
    return False


def _place(plan: Plan, step: Step) -> Location:
    assert step.operator
    return step.operator.entry_point(plan.tiling(step))


def _searches(outcome: Outcome, wrong: Sequence[str]) -> Iterator[tuple[Program, set[str], bool]]:
    """A program, the nodes to look at, and whether each is judged alone, on the device's inputs.

    A user's operators always are, since the outputs' tolerance or a later node can hide a fault.
    """
    plan = outcome.plan
    if outcome.own:
        steps = (step for step in plan.unfused.launches if plan.catalogue.own_among([step]))
        yield plan.unfused, {name for step in steps for name in step.nodes}, True
    if wrong:
        suspects = {node.name for node in plan.model.leading_to(wrong)}
        yield from ((program, suspects, False) for program in (plan.unfused, plan.program))


def _tensors(plan: Plan, arrays: Mapping[Value, Array]) -> dict[str, Array]:
    """Those of the model that are among the arrays, with their own shapes."""
    return {
        name: held.restore(value, arrays[held.stored])
        for name, value in plan.lowered.values.items()
        if (held := plan.held(name)) and held.stored in arrays
    }


def _differences(comparison: Comparison) -> str:
    return str(comparison).replace("from the golden", "from the reference")


def _mismatch(plan: Plan, program: Program, node: Node, comparison: Comparison) -> Found:
    message = f"{node} is the first node to diverge: {_differences(comparison)}"
    advice = "if that is rounding, raise --tolerance" if comparison.used < 10 else ""
    finding = Finding("mismatch", Location(plan.model.path), message, help=advice)
    for step in sorted(program.launches, key=lambda step: step.is_conversion):
        if node.name in step.nodes:
            return Found(replace(finding, location=_place(plan, step), op=step.op), step.nodes)
    return Found(finding, (node.name,))
