"""Shrinking a failed generated case, for a line to paste and a command that repeats it."""

from __future__ import annotations

import shlex
from collections.abc import Callable
from dataclasses import replace
from math import prod

from opkit.spec.findings import Location, errors, shown
from opkit.testing.generation.samples import Sample
from opkit.testing.options import EXAMPLES
from opkit.testing.results import Result, Shrunk
from opkit.testing.running.judge import judge
from opkit.testing.suite import Suite, Trial

_MOST_FAULTS = 5  # of one operator
_MOST_TRIES = 80


def shrink_once(suite: Suite, trial: Trial, result: Result) -> tuple[Trial, Result] | None:
    """Set `result.shrunk` if this is the first generated case to meet its fault, and give it."""
    faults, case = _faults(result), trial.case
    if (
        not (case.sample and faults)
        or faults[0] in suite.shrunk
        or len(suite.shrunk) == _MOST_FAULTS
    ):
        return None
    suite.shrunk.add(fault := faults[0])
    small, unsaved = (trial, replace(result)), suite.without_saving()
    stuck = result.timed_out

    def still_fails(sample: Sample) -> bool:
        nonlocal small, stuck
        if stuck:  # every further try might wait out the limit
            return False
        candidate = trial._replace(case=sample.case(case.name, case.location, case.launches))
        found = judge(unsaved, candidate)
        stuck = found.timed_out
        is_as_bad = result.may_be_rounding or not found.may_be_rounding
        if fails := is_as_bad and fault in _faults(found):
            small = candidate, found
        return fails

    _shrink(case.sample, still_fails)
    types = {name: str(suite.signatures[trial.label].types[name]) for name in suite.label_tensors}
    source = small[0].case.source(fault[0].replace("-", "_"), types, suite.options.seed)
    if suite.is_ascendc:  # it has no test file to paste into
        source = small[0].case.described()
    result.shrunk = Shrunk(fault, small[1], source, _command(suite, trial), not suite.is_ascendc)
    return small


def _faults(result: Result) -> list[tuple[str, Location]]:
    return [(finding.rule, finding.location) for finding in errors(result.findings)]


def _shrink(sample: Sample, still_fails: Callable[[Sample], bool]) -> Sample:
    """The tries are limited, and not the time, so the result is the same on any machine."""
    tries = 0

    def accept(candidate: Sample) -> bool:
        nonlocal sample, tries
        if candidate == sample or tries == _MOST_TRIES:
            return False
        tries += 1
        if fails := still_fails(candidate):
            sample = candidate
        return fails

    accept(replace(sample, special=False, large=False))
    for _ in range(2):
        before = sample
        for axis in sorted(range(len(sample.sizes)), key=lambda n: -before.sizes[n]):
            if any(
                accept(sample.resized({axis: size})) for size in (1, 2) if size < sample.sizes[axis]
            ):
                continue
            passing = 2
            while (gap := sample.sizes[axis] - passing) > 1 and tries < _MOST_TRIES:
                # A tail fault needs an odd size, so keep the parity while there is room to.
                size = sample.sizes[axis] - (gap // 4 * 2 or 1)
                if not accept(sample.resized({axis: size})):
                    passing = size
        if prod(sample.sizes) == prod(before.sizes):
            break
    tries = 0
    accept(replace(sample, cores=None))
    return sample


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
