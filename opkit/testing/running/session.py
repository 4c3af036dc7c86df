"""Running the cases of many operators. One that is broken does not stop the others."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING

from opkit.readers.discovery import Source
from opkit.spec.errors import KernelError, UnsupportedError
from opkit.spec.findings import Finding
from opkit.spec.words import listing
from opkit.testing.keywords import Keywords
from opkit.testing.options import Options
from opkit.testing.results import Outcome, Result, Status
from opkit.testing.running.judge import blank_result
from opkit.testing.running.shrinking import shrink_once
from opkit.testing.running.workers import Workers
from opkit.testing.suite import Suite, Trial, open_suite

if TYPE_CHECKING:
    from opkit.testing.values.saved import Saved
    from opkit.testing.vendor.tables import Row

LOAD = "load"
"""The id of the one result that an operator has if its cases cannot be collected."""
_DIED = "the process that ran this case died"


class Session:
    """`outcomes` holds what has finished so far, so an interrupted run can still be reported."""

    def __init__(self, sources: Sequence[Source], options: Options) -> None:
        self.sources, self.options = sources, options
        self.outcomes: dict[Source, Outcome] = {}
        self.suites: dict[Source, Suite] = {}
        self.trials: list[Trial] = []
        self._keywords = Keywords(options.keyword)

    @cached_property
    def _rows(self) -> list[Row]:
        if not self.options.table:
            return []
        from opkit.testing.vendor.tables import read_table

        return read_table(self.options.table)

    @cached_property
    def _saved(self) -> list[Saved]:
        from opkit.testing.values.saved import find_saved

        return list(find_saved(self.options.replay)) if self.options.replay else []

    def collect(self) -> None:
        options = self.options
        generates = not (options.table or options.replay)
        for source in self.sources:
            with self._loading(source):
                self.suites[source] = suite = open_suite(source, options)
                self.outcomes[source] = Outcome(
                    suite.spec.name, source, suite.soc.name, suite.operator.table, suite.signatures
                )
                if generates and not suite.is_ascendc:
                    _ = suite.named  # so that a broken test file stops no other's search
        if generates:
            Workers(options, self.suites).search()
        trials: list[Trial] = []
        for source, suite in list(self.suites.items()):
            with self._loading(source):
                listed = self._trials(suite)
                trials += (each for each in listed if self._is_wanted(suite.spec.name, each.id))
        shard, shards = options.shard
        self.trials = trials[shard - 1 :: shards]
        if self.trials:
            self._add_stray_rows()

    @contextmanager
    def _loading(self, source: Source) -> Iterator[None]:
        try:
            yield
        except (KernelError, UnsupportedError) as error:
            self.outcomes[source] = _unloaded(source, error)
            self.suites.pop(source, None)

    def _is_wanted(self, op: str, case: str) -> bool:
        return self._keywords.match(f"{op}::{case}")

    def _trials(self, suite: Suite) -> list[Trial]:
        if self.options.table:
            return suite.from_rows(self._rows)
        if self.options.replay:
            return suite.from_typed([s.case for s in self._saved if s.op == suite.spec.name])
        return suite.trials()

    def _add_stray_rows(self) -> None:
        """A row for none of the operators cannot run. Its op_name may only be misspelt."""
        if not self._rows:
            return
        from opkit.testing.vendor.rows import is_for

        names = [outcome.name for outcome in self.outcomes.values()]
        known = [*names, *(suite.spec.type for suite in self.suites.values())]
        for row in self._rows:
            if row.enabled and not is_for(row, known) and self._is_wanted(row.op, row.name):
                reason = (
                    f"op_name is {row.op}, and the run is for {listing(names, most=3)}; "
                    f"mend it, test that operator too, or leave it out with -k"
                )
                source = Source("table", row.location.file, row.op)
                result = Result(
                    row.op, row.name, row.name, status=Status.UNSUPPORTED, reason=reason
                )
                self.outcomes.setdefault(source, Outcome(row.op, source)).results.append(result)

    def run(self) -> Iterator[tuple[Trial, Result]]:
        """Give each result as it is ready, in the order of the trials, whatever the jobs."""
        stopped: dict[Source, str] = {}
        with closing(Workers(self.options, self.suites).judge(self.trials, self._lost)) as results:
            for trial, result in zip(self.trials, results, strict=False):
                if result is None or trial.source in stopped:
                    reason = (
                        f"not run, because {stopped.get(trial.source, 'another case')} timed out"
                    )
                    result = blank_result(self.suites[trial.source], trial, Status.SKIPPED, reason)
                elif result.timed_out:
                    stopped[trial.source] = trial.id
                self.outcomes[trial.source].results.append(result)
                yield trial, result

    def _lost(self, trial: Trial) -> Result:
        result = blank_result(self.suites[trial.source], trial, Status.FAILED, _DIED)
        result.findings.append(Finding("crash", trial.case.location, _DIED, op=result.op))
        return result

    def skip_the_rest(self, reason: str) -> None:
        done = sum(len(self.outcomes[source].results) for source in self.suites)
        for trial in self.trials[done:]:
            skipped = blank_result(self.suites[trial.source], trial, Status.SKIPPED, reason)
            self.outcomes[trial.source].results.append(skipped)

    def shrink_failures(self) -> None:
        for source, suite in self.suites.items():
            results = self.outcomes[source].results
            if not any(result.reason == _DIED for result in results):  # or this process might
                trials = (trial for trial in self.trials if trial.source == source)
                # Rounding may fail the same line as a gross fault, and must not stand in for it.
                judged = zip(trials, results, strict=False)
                for trial, result in sorted(judged, key=lambda pair: pair[1].may_be_rounding):
                    shrink_once(suite, trial, result)

    def why_nothing(self) -> str:
        """Which option left no case to run."""
        options, specs = self.options, [suite.spec for suite in self.suites.values()]
        names = listing((spec.name for spec in specs), "or", most=3)
        socs = dict.fromkeys(soc for spec in specs for soc in spec.socs)
        dtypes = dict.fromkeys(dtype for spec in specs for dtype in spec.dtypes)
        stated = dict.fromkeys([row.op for row in self._rows] + [each.op for each in self._saved])
        if self.trials:
            first = next(r for outcome in self.outcomes.values() for r in outcome.results)
            return f"every case was skipped; for the first, {first.reason}"
        if options.table and not self._rows:
            return "the table has no rows"
        if options.soc and options.soc not in socs:
            return f"{options.soc} is not a SoC of {names}; choose from {listing(socs, 'or')}"
        if options.dtypes and options.dtypes.isdisjoint(dtypes):
            wanted = listing(sorted(map(str, options.dtypes)), "or")
            return f"{wanted} is not a dtype of {names}; choose from {listing(dtypes, 'or')}"
        if stated and not any(spec.name in stated for spec in specs):
            return f"the cases are for {listing(stated, most=3)}, and not for {names}"
        return f"no case of {names} is selected"


def _unloaded(source: Source, error: KernelError | UnsupportedError) -> Outcome:
    name = source.read_name()
    result = Result(name, LOAD, LOAD, status=Status.UNSUPPORTED, reason=str(error))
    if isinstance(error, KernelError):
        result.findings = [replace(finding, op=name) for finding in error.findings]
        result.status, result.reason = Status.FAILED, error.findings[0].message
    return Outcome(name, source, results=[result])
