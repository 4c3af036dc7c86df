"""What opkit reports, and where."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from enum import Enum
from os.path import relpath
from pathlib import Path
from typing import NamedTuple


def shown(path: Path) -> str:
    """A path as reports give it: relative to the working folder."""
    if path.drive and path.drive != Path.cwd().drive:
        return path.as_posix()
    return Path(relpath(path)).as_posix()


class Location(NamedTuple):
    file: Path
    line: int = 1

    def __str__(self) -> str:
        return f"{shown(self.file)}:{self.line}"


class Severity(Enum):
    ERROR = "error"
    WARNING = "warning"
    NOTE = "note"


class Related(NamedTuple):
    """The other side of a disagreement."""

    location: Location
    message: str


@dataclass(frozen=True)
class Finding:
    rule: str
    location: Location
    message: str
    related: tuple[Related, ...] = ()
    help: str = ""
    severity: Severity = Severity.ERROR
    op: str = ""
    core: int | None = None
    byte_range: tuple[int, int] | None = None
    """Start and end, counted from the start of the tensor or buffer that the message names."""
    count: int = 1
    """How often it happened in one launch. The other fields describe the first time."""

    def __str__(self) -> str:
        lines = [f"{self.location}: {self.severity.value}[{self.rule}]: {self.message}"]
        lines += [f"  {location}: {message}" for location, message in self.related]
        return "\n".join([*lines, f"  help: {self.help}"] if self.help else lines)


class Unread(NamedTuple):
    """Something that could not be understood, and so was not checked."""

    file: Path
    reason: str


def errors(findings: Iterable[Finding]) -> list[Finding]:
    return [finding for finding in findings if finding.severity is Severity.ERROR]
