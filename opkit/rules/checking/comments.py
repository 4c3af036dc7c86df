"""Comments that silence a finding: `// opkit: ignore[debug-print]`."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from opkit.readers.tree import read_bytes
from opkit.rules.checking.settings import rules_in
from opkit.spec.errors import InputError, KernelError
from opkit.spec.findings import Finding, Location, Related

_MARKERS = ("//", "/*", "#", "<!--", ";")
_COMMENT = re.compile(
    rf"(?:{'|'.join(map(re.escape, _MARKERS))})\s*opkit:\s*ignore(?P<file>-file)?"
    r"(?:\s*\[(?P<rules>[^\]]*)\]|(?=\s*(?:$|\*/|-->)))"
)
_CLOSED = re.compile(r"^(?:\s*(?:/\*.*?\*/|<!--.*?-->))+")


class _Comment(NamedTuple):
    location: Location
    lines: range
    rules: frozenset[str] | None
    """None for every rule."""
    fault: str = ""


class Comments:
    """Only the files that findings point to are looked through."""

    def __init__(self) -> None:
        self._by_file: dict[Path, list[_Comment]] = {}

    def silence(self, finding: Finding) -> bool:
        return any(c.rules is None or finding.rule in c.rules for c in self._about(finding))

    def annotated(self, finding: Finding) -> Finding:
        """The finding, with the reason why a comment that was meant to silence it does not."""
        faults = [Related(c.location, c.fault) for c in self._about(finding) if c.fault]
        return replace(finding, related=(*faults[:1], *finding.related)) if faults else finding

    def _about(self, finding: Finding) -> Iterator[_Comment]:
        # Either side of a disagreement can hold the comment, since JSON has none.
        for file, line in (finding.location, *(other.location for other in finding.related)):
            if file not in self._by_file:
                self._by_file[file] = list(_comments_in(file))
            yield from (comment for comment in self._by_file[file] if line in comment.lines)


def _comments_in(file: Path) -> Iterator[_Comment]:
    try:
        data = read_bytes(file)
    except KernelError:
        return
    if b"opkit:" not in data:
        return
    lines = [line.decode("utf-8-sig", "replace").strip() for line in data.splitlines()]
    for number, line in enumerate(lines, 1):
        if match := _COMMENT.search(line):
            last = number
            if _is_comment(line):  # on a line of its own, it is about the next line of code
                while last < len(lines) and _is_comment(lines[last - 1]):
                    last += 1
            span = range(len(lines) + 2) if match["file"] else range(number, last + 1)
            here = Location(file, number)
            try:
                rules = None if match["rules"] is None else rules_in([match["rules"]])
                yield _Comment(here, span, rules)
            except InputError as error:
                yield _Comment(here, span, frozenset(), f"this comment has an {error}")


def _is_comment(line: str) -> bool:
    """Whether it holds comments and nothing else."""
    rest = _CLOSED.sub("", line).lstrip()
    return rest.startswith(("//", "# ")) or bool(_COMMENT.match(rest) or (line and not rest))
