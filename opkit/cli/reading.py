"""The commands that never run an operator's code."""

from enum import Enum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from opkit.cli.options import FAILED, Format, FormatOption, Targets, exit_codes, report

if TYPE_CHECKING:
    from rich.console import Console


class Target(str, Enum):
    table = "table"


@exit_codes()
def new(
    name: Annotated[
        str, typer.Argument(help="In snake_case. A library operator's name copies it.")
    ],
    template: Annotated[
        str | None, typer.Option(metavar="T", help="elementwise (the default), reduce or movement.")
    ] = None,
    folder: Annotated[Path, typer.Option("--dir", help="Where the package goes.")] = Path("ops"),
) -> None:
    """Write an operator package that passes check and test at once."""
    from opkit.report.checks import show_scaffold
    from opkit.report.console import terminal
    from opkit.scaffold import create

    show_scaffold(terminal(), create(name, folder, template))


@exit_codes()
def list_operators(
    targets: Targets = None,
    in_library: Annotated[
        bool, typer.Option("--library", help="List opkit's own operators.")
    ] = False,
    form: FormatOption = Format.text,
) -> None:
    """List operators with their dtypes and SoCs."""
    from opkit.readers.discovery import find, library
    from opkit.report import documents
    from opkit.spec.findings import errors

    sources = library().values() if in_library else find(targets or [])
    readings = [source.read(code=False) for source in sources]
    faults = errors(finding for reading in readings for finding in reading.findings)

    def show(console: "Console") -> None:
        from opkit.report.checks import show_operators
        from opkit.report.findings import show_finding

        for finding in faults:
            show_finding(console, finding)
        show_operators(console, readings)

    report(form, lambda: documents.operators(readings), show)
    raise typer.Exit(FAILED if faults else 0)


@exit_codes()
def build(
    targets: Targets = None,
    target: Annotated[
        Target, typer.Option(case_sensitive=False, help="What to build.")
    ] = Target.table,
    out: Annotated[Path, typer.Option(help="The folder to write to.")] = Path("build"),
    form: FormatOption = Format.text,
) -> None:
    """Print dispatch tables, and write each to OUT/NAME.dispatch.json."""
    from opkit import rules
    from opkit.readers.discovery import find
    from opkit.report import documents
    from opkit.spec.files import replacing
    from opkit.spec.findings import errors

    readings = [source.read() for source in find(targets or [])]
    verdict = rules.check(readings)
    faults = errors(verdict.findings)
    tables = [rules.registry.Subject(r, b).table for r in readings for b in r.builds]
    broken = {finding.op for finding in faults}
    sound = {out / f"{t.spec.name}.dispatch.json": t for t in tables if t.spec.name not in broken}
    for path, table in sound.items():
        with replacing(path) as file:
            file.write(documents.dumps(documents.tables([table])).encode())

    def show(console: "Console") -> None:
        from opkit.report.dispatch import show_table
        from opkit.report.findings import show_finding

        for table in tables:
            show_table(console, table, next((p for p, t in sound.items() if t is table), None))
        for finding in faults:
            show_finding(console, finding)

    findings = {"findings": [documents.finding(finding) for finding in faults]}
    report(form, lambda: documents.tables(sound.values()) | findings, show)
    raise typer.Exit(FAILED if faults else 0)


@exit_codes()
def explain(
    rule: Annotated[str | None, typer.Argument(help="Leave it out to list every rule.")] = None,
) -> None:
    """Say what a rule means, with an example and its fix."""
    from opkit.report.checks import show_rule, show_rules
    from opkit.report.console import terminal
    from opkit.rules import RULES
    from opkit.rules.checking.settings import rule_names

    if rule is None:
        show_rules(terminal(), RULES.values())
    else:
        show_rule(terminal(), RULES[rule_names().parse(rule)])
