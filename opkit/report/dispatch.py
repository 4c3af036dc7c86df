"""Dispatch tables in the terminal, and the answer to "what is this key?"."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from rich.cells import cell_len
from rich.console import Console
from rich.text import Text

from opkit.dispatch import Entry, Table
from opkit.report.console import columns, joined, mark, plain, show_indented
from opkit.report.findings import show_findings, show_unread
from opkit.spec.findings import Location, shown
from opkit.spec.keys import spelled
from opkit.spec.operator import OpSpec, Signature
from opkit.spec.words import counted, listing

if TYPE_CHECKING:
    from opkit.rules.checking.tables import Dispatch, Match

_MOST_OPERATORS = 12
"""Past this many, each takes a line."""
_MOST_ROWS = 64
_MORE = "`--full` prints them all"


def show_dispatches(
    console: Console, built: Sequence[Dispatch], files: Sequence[Path | None], full: bool
) -> None:
    brief = len(built) > _MOST_OPERATORS and not full
    for each, file in zip(built, files, strict=True):
        if (spec := each.reading.spec) and not brief:
            _show_operator(console, spec, each, full)
        if spec or brief:
            _show_outcome(console, each, file, brief)
    if brief:
        console.print(Text("  name an operator to see its table\n", "dim"))
    show_findings(console, [finding for each in built for finding in each.faults], full)
    unread = (entry for each in built if not each.is_package for entry in each.unread)
    show_unread(console, list(dict.fromkeys(unread)), full)
    if others := sum(each.other_errors for each in built):
        remark = f"`opkit check` shows {counted(others, 'error')} outside the tables"
        console.print(Text(remark, "dim"))


def _show_operator(console: Console, spec: OpSpec, built: Dispatch, full: bool) -> None:
    type_ = spec.type if spec.type != spec.name else ""
    show_indented(console, joined([plain(spec.name, "bold"), type_, ", ".join(spec.socs)]), "")
    console.print()
    if spec.signatures:
        _show_signatures(console, spec, built.tables[0] if built.is_package else None, full)
        console.print()
    for table in (table for table in built.tables if table.entries):
        if table.spec.socs != spec.socs:
            room = f"tiling buffer {table.capacity} B" if table.is_sized else ""
            socs = plain(", ".join(table.spec.socs), "bold")
            show_indented(console, joined([socs, counted(len(table.entries), "key"), room]), "")
        _show_keys(console, table, full)
        console.print()


def _show_outcome(console: Console, built: Dispatch, file: Path | None, brief: bool) -> None:
    keys = {key for table in built.tables for key in table.entries}
    sizes = {t.capacity if t.is_sized or built.is_package else None for t in built.tables}
    size = sizes.pop() if len(sizes) == 1 and not brief else None
    summary = [
        f"wrote {shown(file)}" if file else f"{built.reading.name} " * brief + "not written",
        counted(len(keys), "key") if keys or built.is_package else "",
        f"tiling buffer {size} B" if size else "",
        Text("not fully read", "yellow") if built.unread and not built.is_package else "",
    ]
    console.print(mark(not file) + joined(summary), end="\n" if brief else "\n\n", soft_wrap=True)


def _show_grid(console: Console, headers: Sequence[str], rows: Sequence[Sequence[Text]]) -> bool:
    """Returns False, having printed nothing, if the columns would not fit side by side."""
    widths = (
        max(cell_len(header.removeprefix(">")), *(cell.cell_len for cell in cells))
        for header, *cells in zip(headers, *rows, strict=True)
    )
    if sum(width + 2 for width in widths) > console.width:
        return False
    grid = columns(*headers)
    for row in rows:
        grid.add_row(*row)
    console.print(grid)
    return True


def _show_signatures(console: Console, spec: OpSpec, keyed: Table | None, full: bool) -> None:
    """Signatures that differ in one tensor only, and have the same keys, share a row."""
    names = list(spec.signatures[0].types)
    partial = any(signature.socs != spec.socs for signature in spec.signatures)
    by_name = [[signature.types.get(name, "") for signature in spec.signatures] for name in names]
    tied = [index > 0 and column == by_name[0] for index, column in enumerate(by_name)]

    def cells(signature: Signature) -> list[str]:
        types = (
            f"= {names[0]}" if follows else str(signature.types.get(name, "-"))
            for name, follows in zip(names, tied, strict=True)
        )
        keys = [" ".join(str(e.key) for e in keyed.entries_for(signature))] if keyed else []
        return [*types, *([" ".join(signature.socs)] if partial else []), *keys]

    rows = [cells(signature) for signature in spec.signatures]
    for column in reversed(range(len(names))):
        merged: dict[tuple[str, ...], dict[str, None]] = {}
        for row in rows:
            merged.setdefault((*row[:column], *row[column + 1 :]), {})[row[column]] = None
        rows = [[*rest[:column], " ".join(own), *rest[column:]] for rest, own in merged.items()]
    headers = [*names, *["SoCs"] * partial, *["keys"] * bool(keyed)]
    first = rows if full else rows[:_MOST_ROWS]
    styled = [
        [
            plain(text, "cyan" if header == "keys" else "dim" if text.startswith("=") else "")
            for header, text in zip(headers, row, strict=True)
        ]
        for row in first
    ]
    if not _show_grid(console, headers, styled):
        for row in first:
            show_indented(console, _by_type(names, row, headers[len(names) :]), "  - ")
    if rest := len(rows) - len(first):
        console.print(Text(f"  and {counted(rest, 'more row')}; {_MORE}", "dim"))


def _by_type(names: Sequence[str], row: Sequence[str], others: Sequence[str]) -> Text:
    """`x, y: f16 · mean: f32`, for an operator with more tensors than a line has columns."""
    tensors: dict[tuple[str, str], list[str]] = {}
    for name, types in zip(names, row, strict=False):
        is_choice = " " in types and not types.startswith("=")  # each tensor makes its own
        tensors.setdefault((types, name if is_choice else ""), []).append(name)
    pairs = [(", ".join(own), types) for (types, _), own in tensors.items()]
    pairs += zip(others, row[len(names) :], strict=True)
    return joined(plain(f"{label}: ", "dim") + plain(value, "not dim") for label, value in pairs)


def _show_keys(console: Console, table: Table, full: bool) -> None:
    """A row for each key if that fits, and else a paragraph for each struct and kernel."""
    entries = list(table.entries.values())
    axes = [] if table.spec.keys.is_plain else list(entries[0].axes)
    in_rows = full or len(entries) <= _MOST_ROWS
    if in_rows and not table.spec.keys.is_plain:
        rows = [[*_key_cells(entry, axes), *_binding(table, entry)] for entry in entries]
        if _show_grid(console, [">key", *axes, "struct", ">bytes", "kernel"], rows):
            return
    groups: dict[tuple[str, ...], list[Entry]] = {}
    for entry in entries:
        groups.setdefault(tuple(cell.plain for cell in _binding(table, entry)), []).append(entry)
    for (struct, size, kernel), own in list(groups.items())[: None if full else _MOST_ROWS]:
        bound = [plain(kernel, "bold"), plain(f"{struct} ({size} B)" if size else struct)]
        show_indented(console, joined(bound), "  ")
        _show_group(console, own, axes, in_rows)
    if not in_rows:
        if rest := len(groups) - min(len(groups), _MOST_ROWS):
            console.print(Text(f"  and {counted(rest, 'more kernel')}", "dim"))
        console.print(Text(f"  `--key N` explains one key, and {_MORE}", "dim"))


def _show_group(console: Console, entries: Sequence[Entry], axes: list[str], in_rows: bool) -> None:
    varying = [axis for axis in axes if len({entry.axes[axis] for entry in entries}) > 1]
    if in_rows and varying:
        if fixed := [axis for axis in axes if axis not in varying]:
            show_indented(console, _values(entries, fixed), "    ")
        rows = [[Text(), *_key_cells(entry, varying)] for entry in entries]
        if not _show_grid(console, ["", ">key", *varying], rows):
            for entry in entries:
                label = Text(f"    {entry.key}  ", "bold cyan")
                show_indented(console, _values([entry], varying), label)
        return
    if axes:
        show_indented(console, _values(entries, axes), "    ")
    keys = listing((entry.key for entry in entries), most=len(entries) if in_rows else 24)
    show_indented(console, Text(keys, "bold cyan"), "    keys " if entries[1:] else "    key ")


def _values(entries: Sequence[Entry], axes: Iterable[str]) -> Text:
    """`MODE=1  WIDTH=1|2|4`."""
    taken = ((axis, dict.fromkeys(spelled(entry.axes[axis]) for entry in entries)) for axis in axes)
    return plain("  ".join(f"{axis}={'|'.join(values)}" for axis, values in taken))


def _key_cells(entry: Entry, axes: Iterable[str]) -> list[Text]:
    return [Text(str(entry.key), "bold cyan"), *(plain(spelled(entry.axes[a])) for a in axes)]


def _binding(table: Table, entry: Entry) -> tuple[Text, Text, Text]:
    if entry.variant is None:
        fault = counted(len(entry.variants), "variant") if entry.variants else "no kernel"
        return Text(fault, "red"), Text(), Text()
    struct = table.structs.get(entry.struct or "")
    return plain(entry.struct or ""), plain(struct.size if struct else ""), plain(entry.kernel)


def show_keys(console: Console, matches: Sequence[Match]) -> None:
    for _, table, entry in matches:
        title = plain(f"key {entry.key} ({entry.key:#x})", "bold cyan")
        show_indented(console, joined([title, table.spec.name, ", ".join(table.spec.socs)]), "")
        axes = {} if table.spec.keys.is_plain else entry.axes
        facts = [(axis, spelled(value), None) for axis, value in axes.items()]
        rows: list[tuple[str, str, Location | None]] = [*facts, *_origins(table, entry)]
        width = max(len(label) for label, _, _ in rows)
        console.print()
        for label, value, place in rows:
            margin = plain(f"  {label:{width}}  ", "dim")
            if value:
                show_indented(console, plain(value), margin)
            if place:  # a path must stay whole to be clicked on
                margin = Text(" " * margin.cell_len) if value else margin
                console.print(Text.assemble(margin, plain(place, "cyan")), soft_wrap=True)
        console.print()
        if not entry.selected_at:
            message = (
                "declared, but not selected: no kernel is compiled for it, so a launch with it "
                "fails. Select it, or change the host that returns it."
            )
            show_indented(console, Text(message), mark(failed=True))
            console.print()


def _origins(table: Table, entry: Entry) -> Iterable[tuple[str, str, Location | None]]:
    for variant in entry.variants:
        if variant.struct:
            struct = table.structs.get(variant.struct.name)
            size = f" ({struct.size} B)" if struct else ""
            yield "struct", variant.struct.name + size, (struct or variant.struct).location
        yield "kernel", variant.kernel.name, variant.kernel.location
    if entry.selected_at and not entry.variants:
        yield "kernel", "none handles it", None
    for place in entry.selected_at:
        yield "selected", "", place
    if not entry.selected_at:
        yield "declared", "", table.spec.keys.axes[0].location


def why_no_key(built: Sequence[Dispatch], key: int) -> str:
    names = listing((each.reading.name for each in built), "or", most=3)
    keys = sorted({known for each in built for table in each.tables for known in table.entries})
    nearest = sorted(sorted(keys, key=lambda known: abs(known - key))[:4])
    advice = f"the nearest: {listing(nearest)}" if keys else "no keys were found"
    if any(each.unread or not each.reading.spec for each in built):
        advice += "; not everything could be read, as `opkit check` shows"
    return f"{key} is not a key of {names}; {advice}"
