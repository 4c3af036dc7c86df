"""Findings in the terminal: what disagrees, both places, and the way out."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from textwrap import wrap

from rich.cells import cell_len
from rich.console import Console, RenderableType
from rich.segment import Segment, Segments
from rich.style import Style
from rich.text import Text

from opkit.report.console import (
    SEVERITY_STYLES,
    indented,
    joined,
    plain,
    show_headline,
    show_indented,
)
from opkit.report.excerpts import code_excerpt, source_line, table_excerpt
from opkit.spec.errors import InputError
from opkit.spec.findings import Finding, Location, Severity, Unread, shown
from opkit.spec.words import counted

_MOST_IN_FULL = 40
"""Past this many findings, each is only a place and a message: more is slow to draw and to read."""
_MOST_UNREAD = 20
_MOST_RELATED = 8
_GUTTER = "blue"


def _show_place(console: Console, corner: str, location: Location, note: str) -> None:
    label = Text.assemble((f"  {corner} ", _GUTTER), plain(location, "cyan"))
    if note and label.cell_len + len(note) + 2 > console.width:
        console.print(label, soft_wrap=True)  # a path must stay whole to be clicked on
        show_indented(console, plain(note), Text("  │  ", _GUTTER))
    else:
        console.print(joined([label, note], ": "), soft_wrap=True)


def _show_source(console: Console, location: Location, about: str, style: str = "") -> None:
    gutter = Text("  │     ", _GUTTER)
    if line := source_line(location):
        width, is_page = console.width - gutter.cell_len, location.file.suffix == ".md"
        text = table_excerpt(line, width) if is_page else code_excerpt(line, about, width)
        code = Text.assemble(gutter, plain(text, style))
        console.print(code, no_wrap=True, overflow="ellipsis")


def show_finding(
    console: Console,
    finding: Finding,
    notes: Sequence[tuple[str, str]] = (),
    detail: RenderableType | None = None,
) -> None:
    style = f"bold {SEVERITY_STYLES[finding.severity]}"
    title = Text(f"{finding.severity.value}[{finding.rule}]", style)
    show_headline(console, joined([title, plain(finding.message, "bold")], ": "))
    when = [] if finding.core is None else [f"core {finding.core}"]
    if finding.count > 1:
        when.append(f"the first of {finding.count:,} times")
    _show_place(console, "┌─", finding.location, ", ".join(when))
    _show_source(console, finding.location, finding.message, "bold")
    for location, note in finding.related[:_MOST_RELATED]:
        _show_place(console, "├─", location, note)
        if location != finding.location:
            _show_source(console, location, f"{note} {finding.message}")
    if detail is not None:
        console.print(indented(detail))
    for label, text in (*notes, ("help", finding.help)):
        if text:
            show_indented(console, plain(text), Text(f"  = {label}: ", _GUTTER))
    console.print()


def is_brief(findings: Sequence[Finding], full: bool) -> bool:
    return not full and len(findings) > _MOST_IN_FULL


def show_findings(console: Console, findings: Sequence[Finding], full: bool = False) -> None:
    """In brief, errors come last, nearest the prompt."""
    if not is_brief(findings, full):
        for finding in findings:
            show_finding(console, finding)
        return
    ordered = (f for severity in reversed(Severity) for f in findings if f.severity is severity)
    segments = [segment for finding in ordered for segment in _in_brief(finding, console.width)]
    console.print(Segments([*segments, Segment.line()]), crop=False)


def _in_brief(finding: Finding, width: int) -> Iterator[Segment]:
    """One line if it fits. Otherwise the path, which must stay whole, stands above the rest."""
    place, title = plain(finding.location).plain, f"{finding.severity.value}[{finding.rule}]"
    body = f"{title}: {plain(finding.message).plain}"
    fits = cell_len(f"{place}: {body}") <= width
    lines = [body] if fits else wrap(body, max(width - 2, 40), break_on_hyphens=False)
    yield Segment(place, Style.parse("cyan"))
    yield Segment(": " if fits else "\n  ")
    yield Segment(title, Style.parse(f"bold {SEVERITY_STYLES[finding.severity]}"))
    yield Segment("\n  ".join(lines).removeprefix(title) + "\n")


def show_unread(console: Console, unread: Sequence[Unread], full: bool = False) -> None:
    label = Text("unread: ", "yellow")
    for reason, alike in groupby(unread if full else unread[:_MOST_UNREAD], lambda u: u.reason):
        for file, _ in alike:
            console.print(label + plain(shown(file), "cyan"), soft_wrap=True)
        show_indented(console, plain(reason), "  ")
    if not full and (rest := len(unread[_MOST_UNREAD:])):
        console.print(label + Text(f"{rest:,} more, which `opkit check --full` lists"))
    if unread:
        console.print()


def show_refusal(console: Console, error: Exception) -> None:
    console.print(joined([Text("error", "bold red"), plain(error)], ": "), soft_wrap=True)
    if isinstance(error, InputError) and error.location:
        _show_place(console, "└─", error.location, "refused here")


def tally(findings: Iterable[Finding]) -> list[Text]:
    """`2 errors`, `1 warning`."""
    counts = Counter(finding.severity for finding in findings)
    return [
        Text(counted(counts[severity], severity.value), f"bold {SEVERITY_STYLES[severity]}")
        for severity in Severity
        if counts[severity]
    ]
