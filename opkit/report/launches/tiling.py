"""The terminal report of `opkit tile`."""

from __future__ import annotations

from itertools import cycle, groupby

from rich.console import Console
from rich.text import Text

from opkit.report.console import columns, indented, joined, plain, show_indented
from opkit.report.findings import show_finding
from opkit.runtime.protocol import by_label
from opkit.spec.socs import CoreKind, Space
from opkit.spec.words import dimensions
from opkit.testing.breakdown import STRIP, Breakdown, Buffers

_COLOURS = ("cyan", "magenta", "green", "yellow", "blue", "red")
_DIGITS = "0123456789abcdefghijklmnopqrstuvwxyz"
_BAR = 36
_MOST_BARS = 12


def show_breakdown(console: Console, breakdown: Breakdown) -> None:
    call, tiling = breakdown.call, breakdown.tiling
    inputs = (
        f"{n} {call.dtype(n)} {dimensions(a.shape)}" for n, a in by_label(call.inputs).items()
    )
    console.print(joined([plain(breakdown.op, "bold"), call.soc.name, *inputs]))
    if breakdown.stored:
        _heading(console, "Stored layouts")
        table = columns("tensor", "layout", "logical", "stored")
        for label, each in breakdown.stored.items():
            shapes = map(dimensions, (each.shape, each.stored_shape))
            table.add_row(*map(plain, (label, each.layout.name, *shapes)))
        console.print(table)

    _heading(console, "Strategy")
    for name, reason in tiling.declined:
        show_indented(console, plain(reason, "dim"), plain(f"  - {name}: ", "dim"))
    chosen = joined(
        [plain(tiling.strategy, "bold green"), str(tiling.entry), tiling.entry.kernel or ""]
    )
    show_indented(console, chosen, Text("  ✓ ", "green"))

    struct, buffer = tiling.struct, f"a tiling buffer of {breakdown.capacity} B"
    if struct:
        _heading(console, struct.name, f"{struct.size} B of {buffer}")
    else:
        _heading(console, "Tiling data", "its struct is not known; --format json gives its bytes")
    fields = columns("field", ">value")
    for name, value in tiling.fields.items():
        fields.add_row(plain(name), plain(f"{value:,}" if type(value) is int else value))
    if struct:
        console.print(fields)

    workspace = f"workspace {tiling.workspace:,} B" if tiling.workspace else ""
    kind = tiling.entry.core
    title = "Cube cores" if kind is CoreKind.CUBE else "Cores"
    _heading(console, title, f"{tiling.cores} of {call.soc.cores(kind)}", workspace)
    if breakdown.work:
        _show_split(console, breakdown)
    for space in Space:
        if buffers := [each for each in breakdown.buffers if each.space is space]:
            _show_memory(console, space, call.soc.capacity(space), buffers)
    if breakdown.not_launched:
        _heading(console, "Nothing counted", breakdown.not_launched)
    else:
        _show_counts(console, breakdown)
    for finding in breakdown.findings:
        console.print()
        show_finding(console, finding)


def _heading(console: Console, title: str, *details: str) -> None:
    console.print(Text("\n") + joined([plain(title, "bold"), *details]))


def _show_split(console: Console, breakdown: Breakdown) -> None:
    """Neighbouring cores with equal work share a bar."""
    if breakdown.owners:
        strip = (
            ("·", "dim")
            if core is None
            else (_DIGITS[core % 10], f"reverse {_COLOURS[core % len(_COLOURS)]}")
            for core in breakdown.owners
        )
        legend = "the output from start to end, by the last digit of the core that writes"
        show_indented(console, Text(legend, "dim"), "  ")
        console.print(indented(Text.assemble(*strip)))
    work = breakdown.work
    if len(list(groupby(work))) > _MOST_BARS:  # too uneven: a band of cores counts as its busiest
        band = -(-len(work) // _MOST_BARS)
        work = [max(work[core // band * band :][:band]) for core in range(len(work))]
    runs = [(list(cores), moved) for moved, cores in groupby(range(len(work)), work.__getitem__)]
    table = columns(">cores", ">most bytes moved", "")
    for cores, moved in runs:
        bar = "█" * -(-moved * _BAR // max(*work, 1))
        table.add_row(
            Text("-".join(map(str, sorted({cores[0], cores[-1]})))),
            Text(f"{moved:,}"),
            Text(bar, "cyan"),
        )
    console.print(table)


def _show_memory(console: Console, space: Space, size: int, buffers: list[Buffers]) -> None:
    used = sum(sum(each.sizes) for each in buffers)
    _heading(
        console,
        "Bias table" if space is Space.BIAS else space.name,
        f"{used:,} of {size:,} B",
        f"{used / size:.0%}",
    )
    table, strip, end = columns("", "buffers", ">bytes", "declared at"), Text(), 0
    for letter, colour, (name, location, _, sizes) in zip(
        cycle(_DIGITS[10:]), cycle(_COLOURS), buffers
    ):
        end += sum(sizes)
        strip.append(
            letter * (round(end * STRIP / max(used, size)) - len(strip)), f"reverse {colour}"
        )
        each = f"{len(sizes)} × {sizes[0]:,}" if len(set(sizes)) == 1 else f"{sum(sizes):,}"
        kind = name.split(" ", 1)[1].removesuffix("buffer").strip() or "scratch"
        table.add_row(
            Text(letter, colour),
            plain(kind),
            Text(each),
            plain(f"{location.file.name}:{location.line}"),
        )
    console.print(indented(strip + Text("·" * (STRIP - len(strip)), "dim")))
    console.print(table)


def _show_counts(console: Console, breakdown: Breakdown) -> None:
    moved, least = (
        sum(getattr(each, field) for each in breakdown.movements) for field in ("moved", "distinct")
    )
    _heading(
        console, "GM", f"{moved:,} B moved", f"{moved / least:.2f} × the least" if least else ""
    )
    table = columns("tensor", ">bytes", ">least (each once)", ">moved")
    for name, _, *numbers in breakdown.movements:
        table.add_row(plain(name), *(Text(f"{number:,}") for number in numbers))
    if breakdown.movements:
        console.print(table)
    _heading(console, "Instructions", "on all cores")
    table = columns(*(f">{pipe}" for pipe in breakdown.instructions))
    table.add_row(*(Text(f"{count:,}") for count in breakdown.instructions.values()))
    console.print(table)
