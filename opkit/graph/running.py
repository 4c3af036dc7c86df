"""Running a plan on the device model, and holding the result against the reference."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace

from opkit.device.arithmetic import Array
from opkit.graph.model import Node
from opkit.graph.outcome import Divergence, Found, Outcome, is_lost
from opkit.graph.planning import Plan
from opkit.graph.program import Program, Step, Value
from opkit.graph.reference import Truth, truths
from opkit.runtime.execution import Run, execute
from opkit.runtime.protocol import by_label
from opkit.spec.errors import InputError, KernelError, UnsupportedError
from opkit.spec.findings import Finding, Location, errors
from opkit.spec.words import dimensions, listing
from opkit.testing.compare import Comparison, compare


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
    inputs = plan.inputs(seed)

    def launched(step: Step, done: Run) -> None:
        seen = {(finding.rule, finding.location) for finding, _ in outcome.found}
        new = (f for f in done.findings if (f.rule, f.location) not in seen)
        outcome.found += (Found(finding, step.nodes) for finding in new)
        if done.device:
            outcome.ran.append(step)
        advance()

    arrays = _execute(plan, plan.program, inputs, launched)
    if arrays is None:
        return outcome
    outcome.outputs = outputs = {name: _read(arrays, v) for name, v in plan.program.outputs.items()}
    try:
        wanted = {truth.name: truth for truth in truths(plan, inputs) if truth.name in outputs}
        comparisons = [_judged(wanted[name], outputs[name], tolerance) for name in outputs]
        is_blind = all(each.agrees and is_lost(outputs[each.output]) for each in comparisons)
        if is_blind and (drawn := plan.feeds.drawn):
            advice = f"give --input for {listing(drawn)}"
            raise UnsupportedError(f"drawn values make every output NaN or infinite; {advice}")
        outcome.comparisons = comparisons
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
    launched: Callable[[Step, Run], None] = lambda step, done: None,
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


def _judged(truth: Truth, actual: Array, tolerance: float | None) -> Comparison:
    if (actual.dtype, actual.shape) != (truth.array.dtype, truth.array.shape):
        ours, theirs = (f"{a.dtype} {dimensions(a.shape)}" for a in (actual, truth.array))
        raise UnsupportedError(f"{truth.name} is {ours}, but the reference gives {theirs}")
    return truth.judge(actual, tolerance)


def _trace(outcome: Outcome, inputs: Mapping[str, Array], tolerance: float | None) -> None:
    """Find the first node that diverges, if there is one."""
    plan, wrong = outcome.plan, [each for each in outcome.comparisons if not each.agrees]
    for program, suspects, is_alone in _searches(outcome, [each.output for each in wrong]):
        arrays = _execute(plan, program, inputs, keep=True) or {}
        if _blame_conversion(outcome, program, arrays):
            return
        actual = _tensors(plan, arrays)
        for truth in truths(plan, inputs, actual if is_alone else None):
            if truth.node and truth.node.name in suspects and truth.name in actual:
                if not (comparison := _judged(truth, actual[truth.name], tolerance)).agrees:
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
            wanted = _read(arrays, step.source)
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
