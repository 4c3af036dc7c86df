"""The terminal. Everything printed goes through `plain`, so users' text never acts as markup."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from rich.console import Console, RenderableType
from rich.padding import Padding
from rich.text import Text

from opkit.spec.findings import Severity, shown

if TYPE_CHECKING:
    from rich.table import Table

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


def columns(*headers: str) -> Table:
    """A table without lines. A header that starts with > is for numbers."""
    from rich.table import Table  # slow to import, and a clean check draws no table

    table = Table(box=None, header_style="dim", padding=(0, 0, 0, 2))
    for header in headers:
        justify: Literal["left", "right"] = "right" if header.startswith(">") else "left"
        table.add_column(plain(header.removeprefix(">")), justify=justify, overflow="fold")
    return table


def indented(block: RenderableType) -> Padding:
    return Padding(block, (0, 0, 0, 2), expand=False)


def show_indented(console: Console, body: Text, label: Text | str) -> None:
    """A label, and a body that wraps beside it. A Rich table would do, but is far slower."""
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


def show_files(console: Console, files: Mapping[Path, str]) -> None:
    """Each file that was written, with what it holds."""
    for path, description in files.items():
        console.print(joined([f"  wrote {shown(path)}", plain(description, "dim")]), soft_wrap=True)
