"""The terminal report of `check`."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from rich.console import Console
from rich.text import Text

from opkit.report.console import SEVERITY_STYLES, columns, joined, mark, plain, show_indented
from opkit.report.findings import is_brief, show_findings, show_unread, tally
from opkit.spec.findings import Severity, errors, shown
from opkit.spec.words import counted, listing

if TYPE_CHECKING:
    from opkit.rules.verdict import Verdict

_HIDDEN = {
    "baseline": "in the baseline",
    "rule": "of ignored rules",
    "path": "in ignored paths",
    "comment": "by comments",
}


def show_check(console: Console, verdict: Verdict, strict: bool, full: bool = False) -> None:
    show_findings(console, verdict.findings, full)
    show_unread(console, verdict.unread, full)
    if len(verdict.findings) > 5:
        _show_by_rule(console, verdict)
    outcome = tally(verdict.findings)
    if files := {entry.file for entry in verdict.unread}:
        outcome.append(Text(f"{counted(len(files), 'file')} not fully read", "bold yellow"))
    all_well = "nothing new" if verdict.hidden else "consistent"
    signatures = sum(operator.signatures for operator in verdict.operators)
    keys = sum(operator.keys for operator in verdict.operators)
    scope = [
        counted(len(verdict.operators), "operator"),
        counted(signatures, "signature") if signatures else "",
        counted(keys, "key") if keys else "",
    ]
    sign = mark(verdict.fails(strict))
    if verdict.operators:
        summary = joined([*(outcome or [Text(all_well, "bold green")]), *scope])
        show_indented(console, summary, sign)
    else:
        console.print(sign + Text("no operator to check"))
    for remark in _remarks(verdict, is_brief(verdict.findings, full)):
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
