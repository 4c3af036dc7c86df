"""Running the cases of many operators. One that is broken does not stop the others."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace

from opkit.readers.discovery import Source
from opkit.runtime.package import Package
from opkit.spec.errors import KernelError, UnsupportedError
from opkit.spec.words import listing
from opkit.testing.judge import judge
from opkit.testing.results import Outcome, Result, Status
from opkit.testing.selection import matcher
from opkit.testing.suite import Options, Trial, case_files, read_cases, trials

LOAD = "load"
"""The id of the one result that an operator has if its cases cannot be collected."""


def collect(source: Source, options: Options) -> tuple[Outcome, list[Trial]]:
    """The selected trials of an operator. If it has none to select, the outcome says why."""
    wanted = matcher(options.keyword)
    try:
        package = Package(source, options.timeout)
        cases = read_cases(package, case_files(source.path))
    except KernelError as error:
        name = source.read(code=False).name
        findings = [replace(finding, op=name) for finding in error.findings]
        broken = Result(name, LOAD, LOAD, findings=findings, reason=findings[0].message)
        return Outcome(name, source, results=[broken]), []
    except UnsupportedError as error:
        name = source.read(code=False).name
        unrun = Result(name, LOAD, LOAD, status=Status.UNSUPPORTED, reason=str(error))
        return Outcome(name, source, results=[unrun]), []
    name = package.spec.name
    outcome = Outcome(name, source, table=package.table)
    if not cases:
        reason = f"{name} has no cases; list them as CASES in test_{name}.py"
        outcome.results.append(Result(name, LOAD, LOAD, status=Status.UNSUPPORTED, reason=reason))
    selected = [trial for trial in trials(package, cases, options) if wanted(f"{name}::{trial.id}")]
    outcome.soc = selected[0].soc.name if selected else ""
    return outcome, selected


def run(sources: Sequence[Source], options: Options) -> Iterator[Outcome]:
    """Give each operator's outcome as it is ready. Those with nothing selected have no results."""
    for source in sources:
        outcome, selected = collect(source, options)
        timed_out = None
        for trial in selected:
            if timed_out:  # waiting out the limit for every case would take minutes
                reason = f"not run, because {timed_out} timed out"
                result = Result(
                    outcome.name,
                    trial.id,
                    trial.case.name,
                    trial.signature,
                    Status.SKIPPED,
                    reason=reason,
                )
            else:
                result = judge(trial, options)
                if any(finding.rule == "timeout" for finding in result.findings):
                    timed_out = trial.id
            outcome.results.append(result)
        yield outcome


def why_nothing(outcomes: Sequence[Outcome], options: Options) -> str:
    """Which option left no case to run."""
    specs = [outcome.table.spec for outcome in outcomes if outcome.table]
    names = listing((spec.name for spec in specs), "or", most=3)
    socs = dict.fromkeys(soc for spec in specs for soc in spec.socs)
    dtypes = dict.fromkeys(dtype for spec in specs for dtype in spec.dtypes)
    if options.soc and options.soc not in socs:
        return f"{options.soc} is not a SoC of {names}; choose from {listing(socs, 'or')}"
    if options.dtypes and options.dtypes.isdisjoint(dtypes):
        wanted = listing(sorted(map(str, options.dtypes)), "or")
        return f"{wanted} is not a dtype of {names}; choose from {listing(dtypes, 'or')}"
    return f"no case of {names} is selected"
