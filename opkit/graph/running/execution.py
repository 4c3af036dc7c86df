"""A plan to its outcome: run it, compare the outputs, and trace a difference."""

from __future__ import annotations

from collections.abc import Callable

from opkit.graph.planning import Plan
from opkit.graph.program import Step
from opkit.graph.running.launching import array_of, launch_all
from opkit.graph.running.outcome import Found, Outcome, is_lost
from opkit.graph.running.reference import truths
from opkit.graph.running.tracing import trace
from opkit.runtime.execution import Run
from opkit.spec.errors import KernelError, UnsupportedError
from opkit.spec.words import listing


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

    arrays = launch_all(plan, plan.program, inputs, launched)
    if arrays is None:
        return outcome
    outcome.outputs = outputs = {
        name: array_of(arrays, v) for name, v in plan.program.outputs.items()
    }
    try:
        wanted = {truth.name: truth for truth in truths(plan, inputs) if truth.name in outputs}
        comparisons = [wanted[name].judge(outputs[name], tolerance) for name in outputs]
        is_blind = all(each.agrees and is_lost(outputs[each.output]) for each in comparisons)
        if is_blind and (drawn := plan.feeds.drawn):
            advice = f"give --input for {listing(drawn)}"
            raise UnsupportedError(f"drawn values make every output NaN or infinite; {advice}")
        outcome.comparisons = comparisons
        trace(outcome, inputs, tolerance)
    except KernelError as error:
        outcome.found += map(Found, error.findings)
    except UnsupportedError as error:
        outcome.no_reference = str(error)
    return outcome
