"""The terminal reports of `test` and `run`."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path

from rich.console import Console
from rich.table import Table
from rich.text import Text

from opkit.report.console import columns, hanging, joined, plain, terminal
from opkit.report.findings import show_finding
from opkit.runtime.execution import Run
from opkit.spec.findings import Finding, Location, Severity, errors, shown
from opkit.spec.words import counted, dimensions, listing
from opkit.testing.compare import Comparison
from opkit.testing.results import Outcome, Result, Status

_STYLES = {
    Status.FAILED: ("✗", "red"),
    Status.UNSUPPORTED: ("?", "magenta"),
    Status.SKIPPED: ("-", "dim"),
    Status.PASSED: ("✓", "green"),
}


def show_outcome(console: Console, outcome: Outcome, seed: int) -> None:
    source = outcome.source
    where = "the library's" if source.is_shipped else shown(source.path)
    console.print(
        joined([plain(outcome.name, "bold"), where, outcome.soc, f"seed {seed}"]), end="\n\n"
    )
    by_case: dict[str, list[Result]] = {}
    for result in outcome.results:
        if result.signature:
            by_case.setdefault(result.case, []).append(result)
    if by_case:
        table = columns("case", "input", "strategy", ">cores", ">passed", "result")
        for name, results in by_case.items():
            table.add_row(*_case_row(name, results))
        console.print(table)
        _show_coverage(console, outcome)
    _show_problems(console, outcome.results)


def describe_failure(result: Result) -> str:
    """What the terminal would show of one result's problems, as plain text."""
    console = terminal(width=100, color_system=None)
    with console.capture() as capture:
        _show_problems(console, [result])
    return capture.get().rstrip()


def _case_row(name: str, results: Sequence[Result]) -> list[Text]:
    mark, style = next(_STYLES[s] for s in _STYLES if any(r.status is s for r in results))
    cores = sorted({result.cores for result in results if result.cores})
    shape = next((result.shape for result in results if result.shape is not None), None)
    passed = sum(result.status is Status.PASSED for result in results)
    return [
        Text.assemble((f"{mark} ", f"bold {style}"), plain(name)),
        plain("" if shape is None else dimensions(shape)),
        plain(" ".join(dict.fromkeys(r.strategy for r in results if r.strategy)), "cyan"),
        Text("-".join(map(str, dict.fromkeys(cores[:1] + cores[-1:])))),
        Text(f"{passed}/{len(results)}", style),
        _verdict(results),
    ]


def _verdict(results: Sequence[Result]) -> Text:
    findings = [finding for result in results for finding in result.findings]
    if faults := errors(findings):
        return Text(faults[0].rule, "red")
    for status in (Status.UNSUPPORTED, Status.SKIPPED):
        if any(result.status is status for result in results):
            return Text(status.value, _STYLES[status][1])
    if findings:
        return Text(findings[0].rule, "yellow")
    if all(result.matched is None for result in results):
        return Text("refused", "dim")
    used = max((each.used for result in results for each in result.comparisons), default=0)
    return Text(f"{max(used, 0.01):.0%} of tolerance" if used else "exact", "dim")


def _show_coverage(console: Console, outcome: Outcome) -> None:
    assert outcome.table is not None
    run, tiled, unreached = outcome.coverage()
    signatures = {result.signature for result in outcome.results if result.launched}
    registered = [each for each in outcome.table.spec.signatures if outcome.soc in each.socs]
    dtypes = " ".join(dict.fromkeys(str(s.dtype) for s in registered if s in signatures))
    parts = [
        f"ran {len(signatures)} of {counted(len(registered), 'signature')}"
        + f" ({dtypes})" * (0 < len(signatures) < len(registered)),
        f"{len(run)} of {counted(len(run + tiled + unreached), 'key')}",
    ]
    console.print()
    console.print(hanging(Text("  "), Text(" and ".join(parts), "dim")), end="")
    console.print()


def _show_problems(console: Console, results: Sequence[Result]) -> None:
    """Each fault once, with the cases that met it."""
    groups: dict[tuple[str, Location, Severity], list[tuple[Result, Finding]]] = {}
    for result in results:
        for finding in result.findings:
            groups.setdefault((finding.rule, finding.location, finding.severity), []).append(
                (result, finding)
            )
    for group in groups.values():
        result, finding = group[0]
        cases = listing(dict.fromkeys(each.id for each, _ in group if each.signature), most=3)
        wrong = [each for each in result.comparisons if each.wrong and finding.rule == "mismatch"]
        detail = next((_worst(c) for c in wrong if f" of {c.output} " in finding.message), None)
        notes = [("cases" if group[1:] else "case", cases)] if result.signature else []
        if result.matched and finding.severity is Severity.ERROR and finding.rule != "mismatch":
            notes.append(
                ("note", "the values match the golden here, but a device may not be so kind")
            )
        show_finding(console, finding, notes, detail)
    unrun = (r for r in results if r.status in (Status.UNSUPPORTED, Status.SKIPPED))
    for (status, reason), count in Counter((r.status, r.reason) for r in unrun).items():
        console.print(hanging(Text(f"{count} {status.value}: ", _STYLES[status][1]), plain(reason)))
        console.print()


def _worst(comparison: Comparison) -> Table:
    table = columns("worst elements", ">kernel", ">golden", ">ULPs", "written by")
    for position, actual, expected, ulps, core, location in comparison.worst:
        writer = f"core {core}, {location.file.name}:{location.line}" if location else "no core"
        table.add_row(
            plain(f"{comparison.output}{list(position)}"),
            plain(actual, "red"),
            plain(expected, "green"),
            Text("" if ulps is None else f"{ulps:,}"),
            plain(writer),
        )
    return table


def show_summary(
    console: Console, outcomes: Sequence[Outcome], seconds: float, failed: bool
) -> None:
    results = [result for outcome in outcomes for result in outcome.results]
    counts = Counter(result.status for result in results)
    parts = [
        Text(f"{counts[status]:,} {status.value}", f"bold {style}")
        for status, (_, style) in _STYLES.items()
        if counts[status]
    ]
    if warned := sum(r.status is Status.PASSED and bool(r.findings) for r in results):
        parts.append(Text(f"{warned:,} with warnings", "bold yellow"))
    if idle := [outcome.name for outcome in outcomes if not outcome.results]:
        parts.append(plain(f"nothing selected in {listing(idle, most=3)}", "yellow"))
    mark = Text("✗ ", "bold red") if failed else Text("✓ ", "bold green")
    console.print(mark + joined([*parts, f"{seconds:.2f} s on the CPU model"]))


def show_run(console: Console, name: str, soc: str, run: Run, files: Mapping[Path, str]) -> None:
    """`files` describes each array that was written."""
    for finding in run.findings:
        show_finding(console, finding)
    parts: list[Text | str] = [plain(name, "bold"), soc]
    if run.tiling:
        parts += [str(run.tiling.entry), counted(run.tiling.cores, "core")]
    if errors(run.findings):
        console.print(Text("✗ ", "bold red") + joined([*parts, "nothing was written"]))
        return
    console.print(Text("✓ ", "bold green") + joined(parts))
    for path, description in files.items():
        console.print(joined([f"  wrote {shown(path)}", plain(description, "dim")]), soft_wrap=True)
