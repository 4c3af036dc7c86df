"""The terminal reports of `explain`."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING

from rich.console import Console
from rich.text import Text

from opkit.report.console import SEVERITY_STYLES, columns, joined, plain

if TYPE_CHECKING:
    from opkit.rules.registry import Rule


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
