"""What several commands share: their options, and how they end."""

import sys
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, redirect_stdout
from enum import Enum
from typing import TYPE_CHECKING, Annotated, Any

import typer

from opkit.cli.completion import complete_operators, complete_socs

if TYPE_CHECKING:
    from rich.console import Console

FAILED, BAD_ARGUMENT = 1, 2


class Format(str, Enum):
    text = "text"
    json = "json"


class Standard(str, Enum):
    opkit = "opkit"
    vendor = "vendor"


Targets = Annotated[
    list[str] | None,
    typer.Argument(
        metavar="[PATH or NAME]...",
        help="Operators, or folders to search. The default is the working folder.",
        show_default=False,
        autocompletion=complete_operators,
    ),
]
FormatOption = Annotated[
    Format, typer.Option("--format", case_sensitive=False, help="How to report.")
]
Strict = Annotated[bool, typer.Option("--strict", help="Fail on warnings and unread files too.")]
SocOption = Annotated[
    str | None,
    typer.Option(
        "--soc",
        metavar="SOC",
        help="The default is ascend910b, or the operator's first.",
        autocompletion=complete_socs,
    ),
]
Timeout = Annotated[
    float | None,
    typer.Option(
        metavar="SECONDS",
        min=0.01,
        help="For each launch. The default is 10, and 20 more for each million elements.",
    ),
]
StandardOption = Annotated[
    Standard,
    typer.Option(
        case_sensitive=False, help="The vendor's default method lets 1% of the elements miss."
    ),
]
Pairs = list[str] | None
Op = Annotated[
    str,
    typer.Argument(
        metavar="OP", help="An operator's name or path.", autocompletion=complete_operators
    ),
]
Attributes = Annotated[
    Pairs, typer.Option("--attr", metavar="NAME=VALUE", help="A list is written 1,2,3.")
]
Wishes = Annotated[
    Pairs,
    typer.Option("--signature", metavar="NAME=TYPE", help="Choose among signatures, as in y=f32."),
]
Shapes = Annotated[
    Pairs,
    typer.Option("--shape", metavar="NAME=SHAPE", help="Of an output that Ascend C cannot infer."),
]


@contextmanager
def exit_codes() -> Iterator[None]:
    """End with a message and the right status when opkit refuses something."""
    from opkit.spec.errors import InputError, OpkitError, out_of_memory

    try:
        try:
            yield
        except MemoryError as error:
            raise out_of_memory(error) from None
    except OpkitError as error:
        from opkit.report.console import terminal
        from opkit.report.findings import show_refusal

        show_refusal(terminal(stderr=True), error)
        raise typer.Exit(BAD_ARGUMENT if isinstance(error, InputError) else FAILED) from None


def prints_aside(when: bool) -> AbstractContextManager[object]:
    """Send what an operator prints to standard error, so that it does not land in a document."""
    return redirect_stdout(sys.stderr) if when else nullcontext()


def report(
    form: Format, document: Callable[[], dict[str, Any]], show: Callable[["Console"], None]
) -> None:
    if form is Format.json:
        from opkit.report.documents import dumps

        sys.stdout.write(dumps(document()))
    else:
        from opkit.report.console import terminal

        show(terminal())
