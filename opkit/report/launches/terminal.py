"""The terminal reports of `test`, `run` and `compare`."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path

from rich.console import Console
from rich.text import Text

from opkit.report.console import columns, indented, joined, mark, plain, show_files, show_indented
from opkit.report.findings import show_finding
from opkit.report.launches.problems import STATUS_STYLES, evidence, show_problems
from opkit.runtime.execution import Run
from opkit.spec.findings import errors, shown
from opkit.spec.words import counted, dimensions, listing
from opkit.testing.results import Outcome, Result, Status
from opkit.testing.values.compare import Comparison

_MOST_ROWS = 40


def origin(outcome: Outcome) -> str:
    return "the library's" if outcome.source.is_shipped else shown(outcome.source.path)


def show_outcome(console: Console, outcome: Outcome, seed: int) -> None:
    details = origin(outcome), outcome.soc, f"seed {seed}"
    console.print(joined([plain(outcome.name, "bold"), *details]), end="\n\n")
    if any(result.label for result in outcome.results):
        _show_cases(console, outcome.results)
        _show_matrix(console, outcome)
        _show_coverage(console, outcome)
    show_problems(console, outcome.results)


def _show_cases(console: Console, results: Sequence[Result]) -> None:
    """A row for each named case, and one for each strategy's generated cases."""
    named: dict[str, list[Result]] = {}
    generated: dict[str, list[Result]] = {}
    for result in results:
        group = (
            generated.setdefault(result.strategy, [])
            if result.generated
            else named.setdefault(result.case, [])
        )
        group.append(result)
    if len(named) > _MOST_ROWS:
        quiet = [
            name for name, group in named.items() if not any(r.fails(strict=True) for r in group)
        ]
        if others := [result for name in quiet for result in named.pop(name)]:
            named[counted(len(quiet), "case")] = others
    table = columns("case", "input", "strategy", ">cores", ">passed", "result")
    for name, group in named.items():
        shapes = {result.shape for result in group if result.shape is not None}
        table.add_row(*_row(plain(name), dimensions(*shapes) if len(shapes) == 1 else "", group))
    for group in generated.values():
        shapes = {result.shape for result in group if result.shape is not None}
        table.add_row(*_row(Text("generated", "italic"), counted(len(shapes), "shape"), group))
    console.print(table)
    console.print()


def _row(name: Text, inputs: str, results: Sequence[Result]) -> list[Text]:
    symbol, style = next(STATUS_STYLES[s] for s in Status if any(r.status is s for r in results))
    cores = sorted({result.cores for result in results if result.cores})
    passed = sum(result.status is Status.PASSED for result in results)
    return [
        Text.assemble((f"{symbol} ", f"bold {style}"), name, no_wrap=True, overflow="ellipsis"),
        plain(inputs),
        plain(" ".join(dict.fromkeys(r.strategy for r in results if r.strategy)), "cyan"),
        Text("-".join(map(str, dict.fromkeys(cores[:1] + cores[-1:])))),
        Text(f"{passed}/{len(results)}", style),
        Text(*verdict(results)),
    ]


def verdict(results: Sequence[Result]) -> tuple[str, str]:
    """A few words on some results, and their style."""
    findings = [finding for result in results for finding in result.findings]
    if rules := Counter(fault.rule for fault in errors(findings)):
        (commonest, _), *others = rules.most_common()
        return commonest + f" +{len(others)}" * bool(others), "red"
    for status in (Status.UNSUPPORTED, Status.SKIPPED):
        if any(result.status is status for result in results):
            return status.value, STATUS_STYLES[status][1]
    if findings:
        return findings[0].rule, "yellow"
    if all(result.matched is None for result in results):
        if any(result.launched for result in results):
            return "not compared", "dim"
        return "tiled" if any(result.strategy for result in results) else "refused", "dim"
    return closeness([each for result in results for each in result.comparisons]), "dim"


def closeness(comparisons: Sequence[Comparison]) -> str:
    if wrong := sum(each.wrong for each in comparisons):
        return f"{wrong:,} out of tolerance"
    used = max((each.used for each in comparisons), default=0)
    return f"{max(used, 0.01):.0%} of tolerance" if used else "exact"


def statuses_in(outcome: Outcome) -> list[Status]:
    """The columns of its matrix: passed, and whatever else occurs."""
    met = {Status.PASSED, *(result.status for result in outcome.results if result.label)}
    return [status for status in reversed(Status) if status in met]


def _show_matrix(console: Console, outcome: Outcome) -> None:
    """Signatures with the same counts share a row."""
    matrix = outcome.matrix()
    statuses = statuses_in(outcome)
    rows: dict[tuple[int, ...], list[str]] = {}
    for label, counts in matrix.items():
        rows.setdefault(tuple(counts[status] for status in statuses), []).append(label)
    table = columns(*(f">{status.value}" for status in statuses), "signature")
    for numbers, labels in rows.items():
        cells = (
            Text(f"{n:,}", STATUS_STYLES[s][1] if n else "dim")
            for n, s in zip(numbers, statuses, strict=True)
        )
        each = Text("each of " if labels[1:] else "", "dim")
        table.add_row(*cells, Text.assemble(each, plain(" ".join(labels))))
    console.print(table)
    console.print()


def coverage(outcome: Outcome) -> list[tuple[str, str]]:
    """Labels and their values."""
    run, tiled, unreached = outcome.coverage()
    launched = {result.label for result in outcome.results if result.launched}
    total = len(run + tiled + unreached)
    signatures = f"{len(launched)} of {counted(len(outcome.signatures), 'signature')}"
    lines = [("ran", f"{signatures} and {len(run)} of {counted(total, 'key')}")]
    table, selected = outcome.table, (outcome.signatures[label] for label in outcome.matrix())
    possible = (
        {entry.key for signature in selected for entry in table.entries_for(signature)}
        if table
        else set()
    )
    if tiled:
        lines.append(("tiled only", f"{'keys' if tiled[1:] else 'key'} {listing(tiled)}"))
    if never := [key for key in unreached if key in possible]:
        lines.append(("never reached", f"{'keys' if never[1:] else 'key'} {listing(never)}"))
    if others := len(unreached) - len(never):
        lines.append(("not selected", f"{counted(others, 'key')} of other signatures"))
    return lines


def _show_coverage(console: Console, outcome: Outcome) -> None:
    for label, value in coverage(outcome):
        style = "yellow" if label == "never reached" else "dim"
        show_indented(console, Text(value), Text(f"  {label:<15}", style))
    console.print()


def tally(outcomes: Sequence[Outcome]) -> list[tuple[str, str]]:
    """The parts of the summary, each with its style."""
    results = [result for outcome in outcomes for result in outcome.results]
    counts = Counter(result.status for result in results)
    parts = [
        (f"{counts[s]:,} {s.value}", f"bold {STATUS_STYLES[s][1]}") for s in Status if counts[s]
    ]
    if warned := sum(r.status is Status.PASSED and bool(r.findings) for r in results):
        parts.append((f"{warned:,} with warnings", "bold yellow"))
    if idle := [outcome.name for outcome in outcomes if not outcome.results]:
        parts.append((f"nothing selected in {listing(idle, most=3)}", "yellow"))
    return parts


def show_summary(
    console: Console,
    outcomes: Sequence[Outcome],
    seconds: float,
    failed: bool,
    notes: Sequence[str],
) -> None:
    parts = [plain(*part) for part in tally(outcomes)]
    console.print(mark(failed) + joined([*parts, *notes, f"{seconds:.2f} s on the CPU model"]))


def show_run(console: Console, name: str, soc: str, run: Run, files: Mapping[Path, str]) -> None:
    for finding in run.findings:
        show_finding(console, finding)
    parts: list[Text | str] = [plain(name, "bold"), soc]
    if run.tiling:
        parts += [str(run.tiling.entry), counted(run.tiling.cores, "core")]
    failed = bool(errors(run.findings))
    console.print(mark(failed) + joined([*parts, "nothing was written" * failed]))
    show_files(console, files)


def show_comparisons(console: Console, compared: Sequence[tuple[Path, Comparison]]) -> None:
    for file, comparison in compared:
        if comparison.agrees:
            details = [shown(file), counted(comparison.total, "element"), closeness([comparison])]
            console.print(mark(False) + joined(details), soft_wrap=True)
        else:
            console.print(mark(True) + plain(shown(file), "bold"), soft_wrap=True)
            show_indented(console, plain(comparison), "  ")
            console.print(indented(evidence(comparison)))
            console.print()
    if compared[1:]:
        wrong = sum(not comparison.agrees for _, comparison in compared)
        console.print(
            mark(wrong > 0)
            + Text(f"{wrong:,} of {counted(len(compared), 'output')} differ", "bold")
        )
