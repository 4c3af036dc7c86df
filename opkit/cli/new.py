"""`opkit new`."""

from pathlib import Path
from typing import Annotated

import typer

from opkit.cli.options import exit_codes


@exit_codes()
def new(
    name: Annotated[
        str, typer.Argument(help="In snake_case. A library operator's name copies it.")
    ],
    template: Annotated[
        str | None,
        typer.Option(
            metavar="T", help="compute (the default), elementwise, reduce, movement or matmul."
        ),
    ] = None,
    source: Annotated[
        str | None,
        typer.Option(
            "--from",
            metavar="SOURCE",
            help="A library operator, a package, an msopgen JSON file, a MindSpore op-info file "
            "or a CANN operator's folder.",
        ),
    ] = None,
    socs: Annotated[
        list[str] | None,
        typer.Option("--soc", metavar="SOC", help="With --from: a SoC to register. Repeatable."),
    ] = None,
    folder: Annotated[Path, typer.Option("--dir", help="Where the package goes.")] = Path("ops"),
) -> None:
    """Write an operator package, from a template or from something that exists."""
    from opkit.report.console import terminal
    from opkit.report.operators import show_scaffold
    from opkit.scaffold import create

    show_scaffold(terminal(), create(name, folder, template, source, socs or ()))
