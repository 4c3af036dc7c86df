"""`opkit build`."""

from collections.abc import Sequence
from enum import Enum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from opkit.cli.options import FAILED, Format, FormatOption, Targets, exit_codes, report

if TYPE_CHECKING:
    from opkit.rules.checking.tables import Dispatch


class Target(str, Enum):
    table = "table"


@exit_codes()
def build(
    targets: Targets = None,
    target: Annotated[
        Target, typer.Option(case_sensitive=False, help="What to build.")
    ] = Target.table,
    out: Annotated[Path, typer.Option(help="The folder to write to.")] = Path("build"),
    key: Annotated[
        str | None,
        typer.Option(metavar="N", help="Explain one key, such as 97 or 0x61, and write nothing."),
    ] = None,
    full: Annotated[
        bool, typer.Option("--full", help="Print every signature and key, however many.")
    ] = False,
    form: FormatOption = Format.text,
) -> None:
    """Print dispatch tables, and write each to OUT/NAME.dispatch.json."""
    from opkit.dispatch.decoding import parse_key
    from opkit.report.progress import progress
    from opkit.rules.checking.scope import Scope
    from opkit.rules.checking.tables import dispatches

    number = None if key is None else parse_key(key)
    scope = Scope(targets or [])
    with progress("reading", len(scope.sources)) as advance:
        built = dispatches(scope, advance)
    sound = (
        _write_tables(built, out, form, full) if number is None else _explain(built, number, form)
    )
    raise typer.Exit(0 if sound else FAILED)


def _write_tables(built: Sequence["Dispatch"], out: Path, form: Format, full: bool) -> bool:
    from opkit.report import documents
    from opkit.report.dispatch import show_dispatches
    from opkit.rules.checking.tables import files_for
    from opkit.spec.errors import InputError
    from opkit.system.files import replacing

    files = files_for(built, out)
    for each, path in zip(built, files, strict=True):
        if path:
            with replacing(path) as file:
                file.write(documents.dumps(documents.tables([each])).encode())
    report(
        form,
        lambda: documents.build(built, files),
        lambda console: show_dispatches(console, built, files, full),
    )
    if not any(each.faults or each.reading.spec for each in built):
        raise InputError("no operator could be read, so nothing was built")
    return not any(each.faults for each in built)


def _explain(built: Sequence["Dispatch"], key: int, form: Format) -> bool:
    """Returns whether the key is compiled. Those that only declare it matter if none has it."""
    from opkit.dispatch.decoding import decode
    from opkit.report import documents
    from opkit.report.dispatch import show_keys, why_no_key
    from opkit.spec.errors import InputError

    declared = [
        (each, table, entry)
        for each in built
        for table in each.tables
        if (entry := decode(table, key))
    ]
    selected = [match for match in declared if match[2].selected_at]
    if not declared:
        raise InputError(why_no_key(built, key))
    matches = selected if selected and len(built) > 1 else declared
    report(form, lambda: documents.key(matches), lambda console: show_keys(console, matches))
    return bool(selected)
