"""The findings of one launch."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from opkit.device.memory import Site
from opkit.spec.findings import Finding, Location, Related, Severity


class Halt(BaseException):
    """Ends a launch that cannot go on. A kernel's `except Exception` must not stop it."""


def located(site: Site) -> Location:
    return Location(Path(site[0]), site[1])


def span(byte_range: tuple[int, int]) -> str:
    start, stop = byte_range
    return f"byte {start:,}" if stop - start == 1 else f"bytes {start:,} to {stop - 1:,}"


class Journal:
    """Keeps the first finding of each rule at each line, and counts the rest."""

    def __init__(self) -> None:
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
        self._counts[key] += 1
        if key not in self._first:
            others = tuple(Related(located(other), note) for other, note in related)
            self._first[key] = Finding(
                rule, located(site), message, others, help, severity, "", core, byte_range
            )

    @property
    def findings(self) -> list[Finding]:
        return [replace(first, count=self._counts[key]) for key, first in self._first.items()]
