"""The terminal reports of `check`, `list`, `new` and `explain`."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

from rich.console import Console
from rich.text import Text

from opkit.readers.model import Reading
from opkit.report.console import SEVERITY_STYLES, columns, hanging, joined, plain
from opkit.report.findings import show_finding, tally
from opkit.spec.findings import shown
from opkit.spec.words import counted

if TYPE_CHECKING:
    from opkit.rules import Rule, Verdict
    from opkit.scaffold import Scaffold


def show_check(console: Console, verdict: Verdict, strict: bool) -> None:
    for finding in verdict.findings:
        show_finding(console, finding)
    for file, reason in verdict.unread:
        console.print(hanging(Text("unread: ", "yellow"), plain(f"{shown(file)}: {reason}")))
    if verdict.unread:
        console.print()
    tables = verdict.tables
    failed, files = verdict.fails(strict), {entry.file for entry in verdict.unread}
    outcome = tally(verdict.findings)
    if files:
        outcome.append(Text(f"{counted(len(files), 'file')} not fully read", "bold yellow"))
    scope = [
        counted(len(verdict.readings), "operator"),
        counted(sum(len(table.spec.signatures) for table in tables), "signature"),
        counted(sum(len(table.entries) for table in tables), "key"),
    ]
    mark = Text("✗ ", "bold red") if failed else Text("✓ ", "bold green")
    console.print(mark + joined([*(outcome or [Text("consistent", "bold green")]), *scope]))
    if verdict.findings:
        console.print(Text(f"  `opkit explain {verdict.findings[0].rule}` says more", "dim"))


def show_operators(console: Console, readings: Sequence[Reading]) -> None:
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


def show_scaffold(console: Console, scaffold: Scaffold) -> None:
    origin = f"the {scaffold.template} template" if scaffold.template else "the library's operator"
    place = plain(shown(scaffold.folder), "bold")
    mark = Text("✓ ", "bold green")
    if not scaffold.written:
        console.print(Text.assemble(mark, place, f" already holds {origin}; nothing was written"))
        return
    console.print(Text.assemble(mark, "wrote ", place, f" from {origin}\n"))
    purposes = {
        "op.toml": "tensors, dtypes, keys: what is registered",
        "tiling.py": "host: the output's shape, and how the work is cut up",
        "kernel.py": "device: what each core does",
        "golden.py": "the NumPy reference",
        f"test_{scaffold.name}.py": "named cases",
    }
    table = columns("file", "holds")
    for file, purpose in purposes.items():
        table.add_row(plain(file, "cyan"), plain(purpose))
    console.print(table)
    edit = "edit the lines marked EDIT, then run" if scaffold.template else "run"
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
