"""The line of source that a finding points at, cut to fit the terminal."""

from __future__ import annotations

import re
from functools import lru_cache
from pathlib import Path

from rich.cells import cell_len, set_cell_size

from opkit.spec.findings import Location

_TAG = re.compile(r"</?[a-zA-Z][^<>]*>")
_NEXT_CELL = re.compile(r"</t[dh]>\s*(?=<t[dh]\b)")
_NAMES = re.compile(r"[\w\s、,/]*", re.ASCII)
_TERM = re.compile(r"(?<=`)\w+(?=`)|\b\w+(?:_|[a-z][A-Z])\w+")
_NARROWEST_CELL = 7


@lru_cache(maxsize=32)
def _lines(file: Path) -> list[bytes]:
    try:
        with file.open("rb") as stream:
            return stream.read(1 << 24).splitlines()
    except OSError:
        return []


def source_line(location: Location) -> str:
    line = b"".join(_lines(location.file)[location.line - 1 : location.line])
    return line[:4000].decode("utf-8-sig", "replace").strip()


def code_excerpt(line: str, about: str, width: int) -> str:
    """A line too long to show starts later, if that brings a name that `about` has into view."""
    line = line.expandtabs(4)
    found = (re.search(rf"\b{term}\b", line) for term in _TERM.findall(about))
    first = min((match.span() for match in found if match), default=None)
    if cell_len(line) <= width or first is None or cell_len(line[: first[1]]) < width:
        return line
    return f"…{line[max(first[0] - width // 3, 0) :]}"


def table_excerpt(line: str, width: int) -> str:
    """A row of a README's table without its markup. Prose gives way to names and dtypes."""
    text = " ".join(_TAG.sub(" ", _NEXT_CELL.sub(" | ", line)).split()) or line
    cells = text.split(" | ")
    for n in sorted(range(1, len(cells)), key=lambda n: -cell_len(cells[n])):
        room = max(cell_len(cells[n]) - cell_len(" | ".join(cells)) + width, _NARROWEST_CELL)
        if cell_len(cells[n]) > room and not _NAMES.fullmatch(cells[n].removesuffix("|")):
            cells[n] = f"{set_cell_size(cells[n], room - 1).rstrip()}…"
    return " | ".join(cells)
