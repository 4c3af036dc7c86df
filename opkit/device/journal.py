"""The findings of one launch."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

from opkit.device.memory import Region, Site
from opkit.spec.findings import Finding, Location, Related, Severity

if TYPE_CHECKING:
    from opkit.device.traffic import Access


class Halt(BaseException):
    """Ends a launch that cannot go on. A kernel's `except Exception` must not stop it."""


@lru_cache(maxsize=1024)
def located(site: Site) -> Location:
    return Location(Path(site[0]), site[1])


def span(byte_range: tuple[int, int]) -> str:
    start, stop = byte_range
    return f"byte {start:,}" if stop - start == 1 else f"bytes {start:,} to {stop - 1:,}"


class Observer:
    """Is told of a launch as it happens, while the kernel's frames are still on the stack."""

    def found(self, finding: Finding) -> None:
        """The first finding of a rule at a line."""

    def accessed(self, region: Region, access: Access) -> None:
        """Any access to GM."""

    def allocated(self, core: int, buffer: Region) -> None:
        """A new buffer in UB."""

    def raised(self, error: Exception) -> None:
        """The operator's code has failed, and its frames are now in the cause's traceback."""


class Journal:
    """Keeps the first finding of each rule at each line, and counts the rest."""

    def __init__(self, observer: Observer | None) -> None:
        self.observer = observer
        self.total = 0
        """How often `add` was called."""
        self._first: dict[tuple[str, Site, Severity], Finding] = {}
        self._counts: Counter[tuple[str, Site, Severity]] = Counter()

    def add(
        self,
        rule: str,
        site: Site,
        message: str,
        *,
        help: str = "",
        related: Iterable[tuple[Site, str]] = (),
        severity: Severity = Severity.ERROR,
        core: int | None = None,
        byte_range: tuple[int, int] | None = None,
    ) -> None:
        key = rule, site, severity
        self.total += 1
        self._counts[key] += 1
        if key not in self._first:
            others = tuple(Related(located(other), note) for other, note in related)
            self._first[key] = Finding(
                rule, located(site), message, others, help, severity, "", core, byte_range
            )
            self.announce(self._first[key])

    def adopt(self, finding: Finding) -> None:
        """Take a finding that was made in another process."""
        key = finding.rule, (str(finding.location.file), finding.location.line), finding.severity
        self._counts[key] += finding.count
        if self._first.setdefault(key, finding) is finding:
            self.announce(finding)

    def announce(self, finding: Finding) -> None:
        if self.observer:
            self.observer.found(finding)

    @property
    def findings(self) -> list[Finding]:
        return [replace(first, count=self._counts[key]) for key, first in self._first.items()]
