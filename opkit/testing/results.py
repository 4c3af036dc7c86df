"""What came of running cases."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import Enum
from typing import NamedTuple

from opkit.dispatch import Table
from opkit.readers.discovery import Source
from opkit.spec.findings import Finding, Location, Severity, errors
from opkit.spec.operator import Signature
from opkit.testing.values.compare import Comparison

ROUNDING_ADVICE = "if terms cancel in this formula, give golden.py an error_scale"
"""The help of a mismatch that has only a few small errors."""


class Status(Enum):
    FAILED = "failed"
    UNSUPPORTED = "unsupported"
    SKIPPED = "skipped"
    PASSED = "passed"


@dataclass
class Result:
    op: str
    id: str
    case: str
    """The name that the runs of one case share across signatures."""
    label: str = ""
    """Names its signature, if it has one."""
    generated: bool = False
    status: Status = Status.FAILED
    matched: bool | None = None
    """The golden comparison alone, or None if none ran."""
    findings: list[Finding] = field(default_factory=list)
    comparisons: list[Comparison] = field(default_factory=list)
    reason: str = ""
    shape: tuple[int, ...] | None = None
    """That of the first input."""
    key: int | None = None
    strategy: str = ""
    cores: int = 0
    launched: bool = False
    seconds: float = 0.0
    shrunk: Shrunk | None = None

    @property
    def timed_out(self) -> bool:
        return any(finding.rule == "timeout" for finding in self.findings)

    @property
    def may_be_rounding(self) -> bool:
        faults = errors(self.findings)
        return bool(faults) and all(finding.help == ROUNDING_ADVICE for finding in faults)

    def fails(self, strict: bool = False) -> bool:
        warned = any(finding.severity is Severity.WARNING for finding in self.findings)
        return self.status in (Status.FAILED, Status.UNSUPPORTED) or (strict and warned)


class Shrunk(NamedTuple):
    """A small case with the same fault as a generated one."""

    fault: tuple[str, Location]
    """The rule and the line."""
    result: Result
    source: str
    """The line to paste into a test file."""
    command: str
    """Repeats the generated case, and the shrinking."""
    is_code: bool = True
    """False if `source` only describes the case."""


class Problem(NamedTuple):
    """One rule at one line, with every case that met it."""

    finding: Finding
    result: Result
    """The one that the finding is from: a shrunk case if there is one."""
    ids: list[str]
    shrunk: Shrunk | None

    @property
    def is_silent(self) -> bool:
        """Whether it is an error that the values do not show."""
        finding = self.finding
        return bool(self.result.matched and errors([finding]) and finding.rule != "mismatch")

    @property
    def comparison(self) -> Comparison | None:
        return next((c for c in self.result.comparisons if str(c) == self.finding.message), None)


class Coverage(NamedTuple):
    """Keys."""

    run: list[int]
    tiled: list[int]
    unreached: list[int]


@dataclass
class Outcome:
    """The results for one operator."""

    name: str
    source: Source
    soc: str = ""
    table: Table | None = None
    signatures: Mapping[str, Signature] = field(default_factory=dict)
    """Those of the SoC, by label."""
    results: list[Result] = field(default_factory=list)

    def coverage(self) -> Coverage:
        run = {r.key for r in self.results if r.launched and r.key is not None}
        tiled = {r.key for r in self.results if r.key is not None} - run
        selected = set(self.table.entries) if self.table else set()
        return Coverage(sorted(run), sorted(tiled), sorted(selected - run - tiled))

    def matrix(self) -> dict[str, Counter[Status]]:
        """For each signature that had a case, how many had each result."""
        counts = {label: Counter[Status]() for label in self.signatures}
        for result in self.results:
            if result.label:
                counts[result.label][result.status] += 1
        return {label: count for label, count in counts.items() if count}


def problems(results: list[Result]) -> list[Problem]:
    """Each is shown by a gross mismatch before a slight one, and then by its shrunk case."""
    groups: dict[tuple[str, Location, Severity], list[Problem]] = {}
    for result in results:
        for finding in result.findings:
            key = finding.rule, finding.location, finding.severity
            problem = Problem(finding, result, [result.id], None)
            if (shrunk := result.shrunk) and (*shrunk.fault, Severity.ERROR) == key:
                faults = errors(shrunk.result.findings)
                twin = next(f for f in faults if (f.rule, f.location) == shrunk.fault)
                problem = Problem(twin, shrunk.result, [result.id], shrunk)
            groups.setdefault(key, []).append(problem)

    def rank(problem: Problem) -> tuple[bool, bool]:
        return problem.finding.help == ROUNDING_ADVICE, problem.shrunk is None

    return [
        min(group, key=rank)._replace(ids=[each.ids[0] for each in group])
        for group in groups.values()
    ]
