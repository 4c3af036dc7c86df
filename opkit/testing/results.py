"""What came of running cases."""

from __future__ import annotations

from dataclasses import dataclass, field
from enum import Enum

from opkit.dispatch import Table
from opkit.readers.discovery import Source
from opkit.spec.findings import Finding, Severity
from opkit.spec.operator import Signature
from opkit.testing.compare import Comparison


class Status(Enum):
    PASSED = "passed"
    FAILED = "failed"
    UNSUPPORTED = "unsupported"
    SKIPPED = "skipped"


@dataclass
class Result:
    op: str
    id: str
    case: str
    """The name that the runs of one case share across signatures."""
    signature: Signature | None = None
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

    def fails(self, strict: bool = False) -> bool:
        warned = any(finding.severity is Severity.WARNING for finding in self.findings)
        return self.status in (Status.FAILED, Status.UNSUPPORTED) or (strict and warned)


@dataclass
class Outcome:
    """The results for one operator."""

    name: str
    source: Source
    soc: str = ""
    table: Table | None = None
    results: list[Result] = field(default_factory=list)

    def coverage(self) -> tuple[list[int], list[int], list[int]]:
        """The keys that were run, those that only tiling reached, and the rest."""
        run = {r.key for r in self.results if r.launched and r.key is not None}
        tiled = {r.key for r in self.results if r.key is not None} - run
        selected = set(self.table.entries) if self.table else set()
        return sorted(run), sorted(tiled), sorted(selected - run - tiled)
