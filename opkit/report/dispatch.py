"""A dispatch table in the terminal."""

from __future__ import annotations

from pathlib import Path

from rich.console import Console
from rich.text import Text

from opkit.dispatch import Entry, Table
from opkit.report.console import columns, joined, plain
from opkit.spec.findings import shown
from opkit.spec.keys import spelled
from opkit.spec.operator import Signature
from opkit.spec.words import counted


def show_table(console: Console, table: Table, written: Path | None) -> None:
    spec = table.spec
    console.print(joined([plain(spec.name, "bold"), spec.type, ", ".join(spec.socs)]))
    console.print()
    _show_signatures(console, table)
    console.print()
    keys = columns(">key", *(axis.name for axis in spec.keys.axes), "struct", ">bytes", "kernel")
    for entry in table.entries.values():
        keys.add_row(
            Text(str(entry.key), "bold cyan"),
            *(plain(spelled(value)) for value in entry.axes.values()),
            *_binding(table, entry),
        )
    console.print(keys)
    mark = Text("\n✓ ", "bold green") if written else Text("\n✗ ", "bold red")
    summary = [
        f"wrote {shown(written)}" if written else "not written",
        counted(len(table.entries), "key"),
        f"tiling buffer {table.capacity} B",
    ]
    console.print(mark + joined(summary), end="\n\n")


def _binding(table: Table, entry: Entry) -> tuple[Text, Text, Text]:
    if entry.variant is None:
        return Text(counted(len(entry.variants), "variant"), "red"), Text(), Text()
    struct = table.structs.get(entry.struct or "")
    return plain(entry.struct or ""), plain(struct.size if struct else ""), plain(entry.kernel)


def _show_signatures(console: Console, table: Table) -> None:
    """Signatures that differ in one tensor only, and have the same keys, share a row."""
    spec = table.spec
    partial = any(signature.socs != spec.socs for signature in spec.signatures)

    def cells(signature: Signature) -> list[str]:
        types = [str(type_) for type_ in signature.types.values()]
        first = spec.ports[0].name
        follows = [
            f"= {first}" if tied else t for t, tied in zip(types, tied_to_first, strict=True)
        ]
        keys = " ".join(str(entry.key) for entry in table.entries_for(signature))
        return [*follows, *([" ".join(signature.socs)] if partial else []), keys]

    by_port = list(zip(*(signature.types.values() for signature in spec.signatures), strict=True))
    tied_to_first = [index > 0 and column == by_port[0] for index, column in enumerate(by_port)]
    rows = [cells(signature) for signature in spec.signatures]
    for column in reversed(range(len(spec.ports))):
        merged: dict[tuple[str, ...], list[str]] = {}
        for row in rows:
            merged.setdefault((*row[:column], *row[column + 1 :]), []).append(row[column])
        rows = [[*rest[:column], " ".join(own), *rest[column:]] for rest, own in merged.items()]
    grid = columns(*(port.name for port in spec.ports), *(["SoCs"] if partial else []), "keys")
    for *types, keys in rows:
        grid.add_row(
            *(plain(text, "dim" if text.startswith("=") else "") for text in types),
            plain(keys, "cyan"),
        )
    console.print(grid)
