"""The terminal reports of `list` and `new`."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from rich.console import Console
from rich.text import Text

from opkit.readers.model import Reading
from opkit.report.console import columns, joined, mark, plain, show_indented
from opkit.spec.findings import shown
from opkit.spec.words import counted

if TYPE_CHECKING:
    from opkit.scaffold import Scaffold


def show_operators(console: Console, readings: Sequence[Reading]) -> None:
    if any(reading.kind != "package" for reading in readings):
        _show_operators_as_lines(console, readings)
        return
    table = columns("operator", "kind", "dtypes", "SoCs", "path")
    table.columns[0].no_wrap = table.columns[1].no_wrap = True
    table.columns[3].min_width = 12
    for reading in readings:
        spec = reading.spec
        table.add_row(
            plain(reading.name, "bold"),
            plain(reading.kind),
            plain(" ".join(map(str, spec.dtypes))) if spec else Text("cannot be read", "red"),
            plain(" ".join(spec.socs if spec else ())),
            plain(shown(reading.path), "dim"),
        )
    console.print(table)


def _show_operators_as_lines(console: Console, readings: Sequence[Reading]) -> None:
    """A repository's names and paths leave no room for more columns."""
    for reading in readings:
        path = plain(shown(reading.path), "dim")
        console.print(joined([plain(reading.name, "bold"), reading.kind, path]), soft_wrap=True)
        if spec := reading.spec:
            dtypes = map(str, spec.dtypes)
            show_indented(console, joined([" ".join(dtypes), " ".join(spec.socs)]), "  ")
        else:
            console.print(Text("  cannot be read", "red"))
    console.print(f"\n{counted(len(readings), 'operator')}")


def show_scaffold(console: Console, scaffold: Scaffold) -> None:
    files, origin, kind, notes = scaffold.draft
    place = plain(shown(scaffold.folder), "bold")
    sign = mark(failed=False)
    if not scaffold.written:
        console.print(
            Text.assemble(sign, place, plain(f" already holds {origin}; nothing was written"))
        )
        return
    console.print(Text.assemble(sign, "wrote ", place, plain(f" from {origin}\n")))
    purposes = {
        "op.toml": "tensors, dtypes, keys: what is registered",
        "tiling.py": "host: the output's shape, and how the work is cut up",
        "kernel.py": "device: what each core does",
        "compute.py": "the formula, from which opkit writes tiling and kernels",
        "golden.py": "the NumPy reference",
        f"test_{scaffold.name}.py": "named cases",
    }
    table = columns("file", "holds")
    for file, purpose in purposes.items():
        if file in files:
            table.add_row(plain(file, "cyan"), plain(purpose))
    console.print(table)
    if notes:
        console.print()
    for note in notes:
        show_indented(console, plain(note), Text("  note: ", "cyan"))
    if kind == "skeleton":
        console.print(
            "\nOnly the signature carried over. `opkit test` lists what is left to write."
        )
        return
    edit = "edit the lines marked EDIT, then run" if kind == "template" else "run"
    console.print(f"\nNext, {edit} `opkit check` and `opkit test`.")
