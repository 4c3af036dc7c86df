"""A finding in the terminal: what disagrees, both places, and the way out."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Sequence
from functools import lru_cache
from pathlib import Path

from rich.console import Console, RenderableType
from rich.padding import Padding
from rich.text import Text

from opkit.report.console import SEVERITY_STYLES, joined, plain
from opkit.report.wrapping import code_excerpt, show_headline, show_indented, table_excerpt
from opkit.spec.errors import InputError
from opkit.spec.findings import Finding, Location, Severity
from opkit.spec.words import counted

_MOST_RELATED = 8
_GUTTER = "blue"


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
        console.print(Padding(detail, (0, 0, 0, 2), expand=False))
    for label, text in (*notes, ("help", finding.help)):
        if text:
            show_indented(console, plain(text), Text(f"  = {label}: ", _GUTTER))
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
