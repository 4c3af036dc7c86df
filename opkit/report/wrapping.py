"""Wrapped text for long reports, where a Rich table for each line would take seconds."""

from __future__ import annotations

from rich.console import Console
from rich.text import Text


def show_indented(console: Console, body: Text, label: Text | str) -> None:
    """The label stands before the first line, and as many spaces before the others."""
    label = Text(label) if isinstance(label, str) else label
    width = max(console.width - label.cell_len, 20)
    lines = [body] if body.cell_len <= width else body.wrap(console, width, overflow="fold")
    for number, line in enumerate(lines):
        line.rstrip()
        console.print(
            Text.assemble(" " * label.cell_len if number else label, line), soft_wrap=True
        )
