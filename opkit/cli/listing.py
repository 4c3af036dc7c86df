"""`opkit list`."""

from typing import TYPE_CHECKING, Annotated

import typer

from opkit.cli.options import FAILED, Format, FormatOption, Targets, exit_codes, report

if TYPE_CHECKING:
    from rich.console import Console


@exit_codes()
def list_operators(
    targets: Targets = None,
    in_library: Annotated[
        bool, typer.Option("--library", help="List opkit's own operators.")
    ] = False,
    form: FormatOption = Format.text,
) -> None:
    """List operators with their dtypes and SoCs."""
    from opkit.readers.discovery import library
    from opkit.readers.forest import Forest
    from opkit.report import documents
    from opkit.report.progress import progress
    from opkit.rules.checking.scope import Scope
    from opkit.spec.errors import InputError
    from opkit.spec.findings import errors

    sources = list(library().values()) if in_library else Scope(targets or []).sources
    forest, readings = Forest(), []
    with progress("reading", len(sources)) as advance:
        for source in sources:
            readings.append(forest.read(source, code=False))
            advance()
    # A fault beside a CANN operator's OpDef, as in a binary config, leaves its line true.
    broken = [reading for reading in readings if not reading.spec or reading.kind == "package"]
    faults = errors(finding for reading in broken for finding in reading.findings)

    def show(console: "Console") -> None:
        from opkit.report.findings import show_findings, show_unread
        from opkit.report.operators import show_operators

        show_findings(console, faults)
        show_unread(console, [entry for reading in broken for entry in reading.unread])
        show_operators(console, readings)

    report(form, lambda: documents.operators(readings), show)
    if not faults and not any(reading.spec for reading in readings):
        raise InputError("no operator could be read")
    raise typer.Exit(FAILED if faults else 0)
