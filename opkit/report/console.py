"""The terminal. Everything printed goes through `plain`, so users' text never acts as markup."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any, Literal

from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

from opkit.spec.findings import Severity

SEVERITY_STYLES = {Severity.ERROR: "red", Severity.WARNING: "yellow", Severity.NOTE: "cyan"}
_CONTROL = {
    code: f"\\x{code:02x}" for code in (*range(32), *range(127, 160)) if chr(code) not in "\t\n"
}


def terminal(**options: Any) -> Console:
    return Console(markup=False, emoji=False, highlight=False, **options)


def plain(value: object, style: str = "") -> Text:
    """Text with its control characters spelled out."""
    return Text(str(value).translate(_CONTROL).encode(errors="backslashreplace").decode(), style)


def mark(failed: bool) -> Text:
    return Text("✗ ", "bold red") if failed else Text("✓ ", "bold green")


def joined(parts: Iterable[Text | str], separator: str = " · ") -> Text:
    """Join the parts that are not empty."""
    texts = (part if isinstance(part, Text) else plain(part) for part in parts)
    return Text().join(
        piece for index, text in enumerate(filter(None, texts))
        for piece in ([Text(separator, "dim"), text] if index else [text])
    )  # fmt: skip


def hanging(label: Text, body: Text) -> Table:
    """A label, and a body that wraps beside it."""
    grid = Table.grid(Column(no_wrap=True), Column(overflow="fold"))
    grid.add_row(label, body)
    return grid


def columns(*headers: str) -> Table:
    """A table without lines. A header that starts with > is for numbers."""
    table = Table(box=None, header_style="dim", padding=(0, 0, 0, 2))
    for header in headers:
        justify: Literal["left", "right"] = "right" if header.startswith(">") else "left"
        table.add_column(plain(header.removeprefix(">")), justify=justify, overflow="fold")
    return table
