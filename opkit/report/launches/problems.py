"""What went wrong in some cases, in the terminal: each fault once, with the evidence."""

from __future__ import annotations

from collections import Counter

from rich.console import Console, Group, RenderableType
from rich.table import Table
from rich.text import Text

from opkit.report.console import columns, plain, show_indented, terminal
from opkit.report.findings import show_finding
from opkit.spec.words import listing
from opkit.testing.results import Result, Status, problems
from opkit.testing.values.compare import Comparison, Map

STATUS_STYLES = {
    Status.FAILED: ("✗", "red"),
    Status.UNSUPPORTED: ("?", "magenta"),
    Status.SKIPPED: ("-", "yellow"),
    Status.PASSED: ("✓", "green"),
}
VALUES_MATCH = "the values match the golden here, but a device may not be so kind"


def show_problems(console: Console, results: list[Result]) -> None:
    for number, problem in enumerate(problems(results)):
        finding, result, ids, shrunk = problem
        notes = [("cases" if ids[1:] else "case", listing(ids, most=3))] if result.label else []
        if problem.is_silent and not number:
            notes.append(("note", VALUES_MATCH))
        show_finding(
            console, finding, notes, evidence(problem.comparison) if problem.comparison else None
        )
        if shrunk:
            for label, line in (
                ("shrunk to this, for CASES", f"{shrunk.source},")
                if shrunk.is_code
                else ("shrunk to this", shrunk.source),
                ("to repeat", shrunk.command),
            ):
                console.print(Text(f"  {label}:", "blue"))
                console.print(plain(f"    {line}", "bold"), soft_wrap=True)  # whole, for copying
            console.print()
    for (status, reason), count in not_run(results).items():
        tally = Text(f"{count:,} {status.value}: ", STATUS_STYLES[status][1])
        show_indented(console, plain(reason), tally)
        console.print()


def not_run(results: list[Result]) -> Counter[tuple[Status, str]]:
    """How many cases were unsupported or skipped for each reason."""
    statuses = Status.UNSUPPORTED, Status.SKIPPED
    return Counter((r.status, r.reason) for r in results if r.status in statuses)


def describe_failure(result: Result) -> str:
    """What the terminal would show of one result's problems, as plain text."""
    console = terminal(width=100, color_system=None)
    with console.capture() as capture:
        show_problems(console, [result])
    return capture.get().rstrip()


def evidence(comparison: Comparison, against: str = "golden") -> RenderableType:
    return Group(_worst(comparison, against), *([_map(comparison.map)] if comparison.map else []))


def _worst(comparison: Comparison, against: str) -> Table:
    traced = any(element.location for element in comparison.worst)
    table = columns("worst elements", ">actual", f">{against}", ">ULPs", *["written by"] * traced)
    for position, actual, expected, ulps, core, location in comparison.worst:
        writer = f"core {core}, {location.file.name}:{location.line}" if location else "no core"
        table.add_row(
            plain(f"{comparison.output}{list(position) or ''}"),
            plain(actual, "red"),
            plain(expected, "green"),
            Text("" if ulps is None else f"{ulps:,}"),
            *[plain(writer)] * traced,
        )
    return table


def _map(where: Map) -> Table:
    """A cell is · if it is right, and darker the more of it is wrong."""
    table = columns(">row", f"where, along the last axis of {where.columns:,}")
    for number, cells in enumerate(where.cells):
        shades = (("░▒▓█"[int(share * 3)], "red") if share else ("·", "dim") for share in cells)
        table.add_row(
            Text(f"{-(-number * where.rows // len(where.cells)):,}", "dim"), Text.assemble(*shades)
        )
    return table
