"""The `opkit` command. Each command imports what it needs only when it runs."""

import io
import os
import sys
from typing import Annotated

import typer

from opkit import __version__
from opkit.cli import (
    build,
    check,
    compare,
    explain,
    gc_tuning,
    graph,
    listing,
    new,
    run,
    test,
    tile,
)

app = typer.Typer(
    help="Write, check and test NPU operators with no NPU and no vendor toolkit.",
    no_args_is_help=True,
    rich_markup_mode=None,  # Rich's help screens take longer to import than a check takes to run
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
app.command("new")(new.new)
app.command("list")(listing.list_operators)
app.command("check")(check.check)
app.command("build")(build.build)
app.command("test")(test.test)
app.command("run")(run.run)
app.command("tile")(tile.tile)
app.command("graph")(graph.graph)
app.command("compare")(compare.compare)
app.command("explain")(explain.explain)


def _show_version(asked: bool) -> None:
    if asked:
        print(f"opkit {__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool,
        typer.Option(
            "--version", help="Show the version and exit.", callback=_show_version, is_eager=True
        ),
    ] = False,
) -> None:
    pass


def main() -> None:
    # Cases run side by side, and BLAS's threads would only spin against them.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # not every console has ✓ and ┌
    # Typer works out the options of every command that it has, and only one can be wanted.
    named = [command for command in app.registered_commands if [command.name] == sys.argv[1:2]]
    app.registered_commands = named or app.registered_commands
    with gc_tuning.rarely_collected():
        app(prog_name="opkit")
