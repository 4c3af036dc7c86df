"""A failed generated case to a small one, a line to paste and a command to repeat."""

from __future__ import annotations

import shlex
from dataclasses import replace

from opkit.spec.findings import errors, shown
from opkit.testing.generation.samples import Sample
from opkit.testing.generation.shrinking import shrink
from opkit.testing.judge import judge
from opkit.testing.options import EXAMPLES
from opkit.testing.results import Result, Shrunk
from opkit.testing.suite import Suite, Trial

_MOST_FAULTS = 5  # of one operator


def reduce_once(suite: Suite, trial: Trial, result: Result) -> tuple[Trial, Result] | None:
    """Set `result.shrunk` if this is the first generated case to meet its fault, and give it."""
    faults, case = [(f.rule, f.location) for f in errors(result.findings)], trial.case
    if (
        not (case.sample and faults)
        or faults[0] in suite.reduced
        or len(suite.reduced) == _MOST_FAULTS
    ):
        return None
    suite.reduced.add(fault := faults[0])
    small, unsaved = (trial, replace(result)), suite.without_saving()
    stuck = result.timed_out

    def still_fails(sample: Sample) -> bool:
        nonlocal small, stuck
        if stuck:  # every further try might wait out the limit
            return False
        candidate = trial._replace(case=sample.case(case.name, case.location, case.launches))
        found = judge(unsaved, candidate)
        stuck = found.timed_out
        if fails := fault in ((f.rule, f.location) for f in errors(found.findings)):
            small = candidate, found
        return fails

    shrink(case.sample, still_fails)
    types = {name: str(suite.signatures[trial.label].types[name]) for name in suite.telling}
    source = small[0].case.source(fault[0].replace("-", "_"), types, suite.options.seed)
    if suite.is_ascendc:  # it has no test file to paste into
        source = small[0].case.described()
    result.shrunk = Shrunk(fault, small[1], source, _command(suite, trial), not suite.is_ascendc)
    return small


def _command(suite: Suite, trial: Trial) -> str:
    options, source = suite.options, trial.source
    words = ["opkit", "test", suite.spec.name if source.is_shipped else shown(source.path)]
    words += ["--dtype", str(suite.signatures[trial.label].dtype), "-k", trial.id]
    golden = options.golden and f"{shown(options.golden[0])}:{options.golden[1]}".rstrip(":")
    for option, value, default in (
        ("--soc", options.soc, None),
        ("--seed", options.seed, 0),
        (
            "--examples",
            options.examples,
            None if options.asks_for_examples and suite.is_ascendc else EXAMPLES,
        ),
        ("--standard", "vendor" * options.vendor_standard, ""),
        ("--golden", golden, None),
    ):
        words += [option, str(value)] if value != default else []
    return shlex.join(words + ["--no-golden"] * options.no_golden)
