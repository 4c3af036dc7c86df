"""`opkit compare`."""

from pathlib import Path
from typing import Annotated

import typer

from opkit.cli.completion import complete_dtypes
from opkit.cli.options import (
    FAILED,
    Format,
    FormatOption,
    Standard,
    StandardOption,
    exit_codes,
    report,
)


@exit_codes()
def compare(
    expected: Annotated[Path, typer.Argument(help="Saved cases, or one .npy or raw file.")],
    actual: Annotated[Path, typer.Argument(help="A folder laid out the same way, or one file.")],
    standard: StandardOption = Standard.opkit,
    exact: Annotated[
        bool, typer.Option("--exact", help="Floats too must match bit for bit.")
    ] = False,
    dtype: Annotated[
        str | None,
        typer.Option(
            "--dtype", metavar="DTYPE", help="Of raw files.", autocompletion=complete_dtypes
        ),
    ] = None,
    shape: Annotated[str | None, typer.Option(metavar="2,3", help="Of raw files.")] = None,
    layout: Annotated[
        str, typer.Option("--layout", metavar="LAYOUT", help="Of raw files. --shape is logical.")
    ] = "ND",
    form: FormatOption = Format.text,
) -> None:
    """Compare outputs that were dumped elsewhere, such as on an NPU."""
    from opkit.cli.arguments import parse_shape
    from opkit.report.launches import documents
    from opkit.report.launches.terminal import show_comparisons
    from opkit.spec.dtypes import DTYPES
    from opkit.spec.errors import InputError
    from opkit.spec.layouts import LAYOUTS
    from opkit.testing.values.dumps import Settings, compare_dumps

    if exact and standard is Standard.vendor:
        raise InputError("--exact allows no error, so it does not go with --standard vendor")
    settings = Settings(
        standard is Standard.vendor,
        exact,
        None if dtype is None else DTYPES.parse(dtype),
        None if shape is None else parse_shape(shape),
        LAYOUTS.parse(layout),
    )
    compared = list(compare_dumps(expected, actual, settings))
    if not any(comparison.total for _, comparison in compared):
        raise InputError("every tensor is empty, so nothing was compared")
    report(
        form, lambda: documents.comparisons(compared), lambda out: show_comparisons(out, compared)
    )
    raise typer.Exit(0 if all(comparison.agrees for _, comparison in compared) else FAILED)
