"""What `opkit build` did with each output, for the terminal and as JSON."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from rich.console import Console
from rich.text import Text

from opkit.report import documents
from opkit.report.console import joined, mark, plain, show_indented
from opkit.report.findings import show_findings
from opkit.spec.findings import shown
from opkit.spec.words import counted
from opkit.system.output import Mode, Output, State

if TYPE_CHECKING:
    from opkit.emit.exporting import Export

_CAVEATS = {
    "ascendc": "Not built with CANN, and not run on an NPU. `opkit test {}` runs it on the model.",
    "mindspore": "This is the registration only: MindSpore also needs a TBE kernel.",
}


def outcome(output: Output | None, mode: Mode) -> documents.Document:
    """Each file's state is the one from before the command."""
    states = output.states.items() if output else ()
    files = [{"file": shown(output.out / p), "state": s.value} for p, s in states if output]
    return {"status": mode.status(output), "files": files}


def document(built: Sequence[Export], target: str, mode: Mode) -> documents.Document:
    return {
        "target": target,
        "ops": [{"op": each.name, **outcome(each.output, mode)} for each in built],
        "findings": [documents.finding(found) for each in built for found in each.faults],
    }


def show_exports(console: Console, built: Sequence[Export], target: str, mode: Mode) -> None:
    show_findings(console, [finding for each in built for finding in each.faults])
    for name, output, faults in built:
        if output is None:
            summary = [f"{name} was not exported", counted(len(faults), "error")]
            show_indented(console, joined(summary), mark(failed=True))
        else:
            show_output(console, shown(output.out / name), output, mode)
    written = [(n, output) for n, output, _ in built if output and mode.status(output) == "written"]
    for name, output in written[:1]:
        place = shown(output.out / name if len(written) == 1 else output.out)
        show_indented(console, plain(_CAVEATS[target].format(place), "dim"), "  ")


def show_output(console: Console, place: str, output: Output, mode: Mode) -> None:
    status, total = mode.status(output), len(output.having(State.CURRENT))
    if status == "current":
        summary = [f"{place} is up to date", counted(total, "file")]
    elif status == "written":
        removed = sum(not file.exists() for file in output.having(State.STALE, State.EDITED))
        summary = [
            f"wrote {place}",
            counted(len(output.states) - total - removed, "file"),
            f"{total:,} unchanged" * bool(total),
            f"{removed:,} removed" * bool(removed),
        ]
    else:
        summary = [f"{place} {'is out of date' if mode.check else 'was left as it is'}"]
    console.print(mark(not mode.succeeds(output)) + joined(summary), soft_wrap=True)
    if mode.succeeds(output):
        return
    for path, state in output.states.items():
        if state is State.EDITED or (mode.check and state is not State.CURRENT):
            label = Text(f"  {state.value:<9}", "yellow")
            console.print(label + plain(shown(output.out / path)), soft_wrap=True)
    advice = "run the same command without --check"
    if output.having(State.EDITED):
        advice = "opkit did not write that text: move it away, or lose it with --force"
    show_indented(console, Text(advice, "dim"), "  ")
