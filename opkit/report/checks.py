"""The terminal reports of `check`, `list`, `new` and `explain`."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from textwrap import wrap
from typing import TYPE_CHECKING

from rich.cells import cell_len
from rich.console import Console
from rich.segment import Segment, Segments
from rich.style import Style
from rich.text import Text

from opkit.readers.model import Reading
from opkit.report.console import SEVERITY_STYLES, columns, joined, mark, plain
from opkit.report.findings import show_finding, tally
from opkit.report.wrapping import show_indented
from opkit.spec.findings import Finding, Severity, Unread, errors, shown
from opkit.spec.words import counted, listing

if TYPE_CHECKING:
    from opkit.rules import Rule, Verdict
    from opkit.scaffold import Scaffold

MOST_IN_FULL = 40
"""Past this many findings, each is only a place and a message: more is slow to draw and to read."""
_MOST_UNREAD = 20
_HIDDEN = {
    "baseline": "in the baseline",
    "rule": "of ignored rules",
    "path": "in ignored paths",
    "comment": "by comments",
}


def show_check(console: Console, verdict: Verdict, strict: bool, full: bool = False) -> None:
    brief = show_findings(console, verdict.findings, full)
    show_unread(console, verdict.unread, full)
    if len(verdict.findings) > 5:
        _show_by_rule(console, verdict)
    outcome = tally(verdict.findings)
    if files := {entry.file for entry in verdict.unread}:
        outcome.append(Text(f"{counted(len(files), 'file')} not fully read", "bold yellow"))
    all_well = "nothing new" if verdict.hidden else "consistent"
    scope = [
        counted(len(verdict.operators), "operator"),
        counted(sum(operator.signatures for operator in verdict.operators), "signature"),
        counted(sum(operator.keys for operator in verdict.operators), "key"),
    ]
    sign = mark(verdict.fails(strict))
    if verdict.operators:
        summary = joined([*(outcome or [Text(all_well, "bold green")]), *scope])
        show_indented(console, summary, sign)
    else:
        console.print(sign + Text("no operator to check"))
    for remark in _remarks(verdict, brief):
        show_indented(console, Text(remark, "dim"), "  ")


def _remarks(verdict: Verdict, brief: bool) -> Iterator[str]:
    if hidden := verdict.hidden:
        reasons = (f"{hidden[key]:,} {why}" for key, why in _HIDDEN.items() if hidden[key])
        yield f"{counted(hidden.total(), 'finding')} hidden: {listing(reasons)}"
    if verdict.excluded:
        yield f"{counted(verdict.excluded, 'operator')} left out by the settings"
    if verdict.mended:
        yield f"{counted(verdict.mended, 'finding')} gone; --update-baseline locks that in"
    if brief:
        yield "for both places and the way out, check one operator or add --full"
    if verdict.findings:
        worst = errors(verdict.findings) or verdict.findings
        yield f"`opkit explain {worst[0].rule}` says more"


def show_findings(console: Console, findings: Sequence[Finding], full: bool = False) -> bool:
    """Returns whether they were cut short. Then errors come last, nearest the prompt."""
    if full or len(findings) <= MOST_IN_FULL:
        for finding in findings:
            show_finding(console, finding)
        return False
    ordered = (f for severity in reversed(Severity) for f in findings if f.severity is severity)
    segments = [segment for finding in ordered for segment in _in_brief(finding, console.width)]
    console.print(Segments([*segments, Segment.line()]), crop=False)
    return True


def _in_brief(finding: Finding, width: int) -> Iterator[Segment]:
    """One line if it fits. Otherwise the path, which must stay whole, stands above the rest."""
    place, title = plain(finding.location).plain, f"{finding.severity.value}[{finding.rule}]"
    body = f"{title}: {plain(finding.message).plain}"
    fits = cell_len(f"{place}: {body}") <= width
    lines = [body] if fits else wrap(body, max(width - 2, 40), break_on_hyphens=False)
    yield Segment(place, Style.parse("cyan"))
    yield Segment(": " if fits else "\n  ")
    yield Segment(title, Style.parse(f"bold {SEVERITY_STYLES[finding.severity]}"))
    yield Segment("\n  ".join(lines).removeprefix(title) + "\n")


def show_unread(console: Console, unread: Sequence[Unread], full: bool = False) -> None:
    label = Text("unread: ", "yellow")
    for file, reason in unread if full else unread[:_MOST_UNREAD]:
        console.print(label + plain(shown(file), "cyan"), soft_wrap=True)
        show_indented(console, plain(reason), "  ")
    if not full and (rest := len(unread[_MOST_UNREAD:])):
        console.print(label + Text(f"{rest:,} more, which `opkit check --full` lists"))
    if unread:
        console.print()


def _show_by_rule(console: Console, verdict: Verdict) -> None:
    found = Counter((finding.rule, finding.severity) for finding in verdict.findings)
    operators = Counter(rule for op in verdict.operators for rule in {f.rule for f in op.findings})
    severities = [each for each in Severity if any(found[rule, each] for rule in operators)]
    rows = {rule: [found[rule, each] for each in severities] for rule in sorted(operators)}
    table = columns("rule", *(f">{severity.value}s" for severity in severities), ">operators")
    for rule, counts in sorted(rows.items(), key=lambda row: row[1], reverse=True):
        cells = (
            Text(f"{count:,}" if count else "", SEVERITY_STYLES[severity])
            for severity, count in zip(severities, counts, strict=True)
        )
        table.add_row(plain(rule), *cells, f"{operators[rule]:,}")
    console.print(table)
    console.print()


def show_baseline(console: Console, file: Path, findings: int) -> None:
    summary = [f"wrote {shown(file)}", f"{counted(findings, 'finding')} recorded"]
    console.print(mark(failed=False) + joined(summary))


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


def show_rules(console: Console, rules: Iterable[Rule]) -> None:
    table = columns("rule", "means")
    table.columns[0].no_wrap = True
    for rule in sorted(rules, key=lambda each: each.name):
        table.add_row(Text(rule.name, SEVERITY_STYLES[rule.severity]), plain(rule.summary))
    console.print(table)


def show_rule(console: Console, rule: Rule) -> None:
    title = Text(rule.name, f"bold {SEVERITY_STYLES[rule.severity]}")
    console.print(joined([title, rule.severity.value, f"reported by {rule.reported_by}"]))
    for paragraph in rule.prose.split("\n\n"):
        console.print(plain("\n" + " ".join(paragraph.split())))
    if rule.example:
        console.print(
            Text.assemble(
                "\nFor example, ", ("the fault", "red"), " and ", ("its fix", "green"), ":\n"
            )
        )
    for line in rule.example.splitlines():
        style = {"#": "cyan", "-": "red", "+": "green"}.get(line[:1], "")
        console.print(plain(f"  {line.removeprefix('# ')}", style), soft_wrap=True)
