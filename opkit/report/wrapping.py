"""Wrapped text for long reports, where a Rich table for each line would take seconds."""

from __future__ import annotations

import re

from rich.cells import cell_len, set_cell_size
from rich.console import Console
from rich.text import Text

_TAG = re.compile(r"</?[a-zA-Z][^<>]*>")
_NEXT_CELL = re.compile(r"</t[dh]>\s*(?=<t[dh]\b)")
_NAMES = re.compile(r"[\w\s、,/]*", re.ASCII)
_TERM = re.compile(r"(?<=`)\w+(?=`)|\b\w+(?:_|[a-z][A-Z])\w+")
_NARROWEST_CELL = 7


def show_indented(console: Console, body: Text, label: Text | str) -> None:
    """The label stands before the first line, and as many spaces before the others."""
    label = Text(label) if isinstance(label, str) else label
    for number, line in enumerate(_wrapped(console, body, label.cell_len)):
        console.print(
            Text.assemble(" " * label.cell_len if number else label, line), soft_wrap=True
        )


def show_headline(console: Console, headline: Text, indent: str = "    ") -> None:
    """The first line starts at the margin, and the others are indented."""
    first, *others = _wrapped(console, headline, 0)
    console.print(first, soft_wrap=True)
    if others:
        rest = headline[len(first) :]
        show_indented(console, rest[len(rest) - len(rest.plain.lstrip()) :], indent)


def _wrapped(console: Console, body: Text, margin: int) -> list[Text]:
    width = max(console.width - margin, 20)
    fits = body.cell_len <= width and "\n" not in body.plain
    lines = [body.copy()] if fits else list(body.wrap(console, width, overflow="fold"))
    for line in lines:
        line.rstrip()
    return lines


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
