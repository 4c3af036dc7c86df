"""`opkit run`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from opkit.cli.options import (
    FAILED,
    Attributes,
    Format,
    FormatOption,
    Op,
    Pairs,
    Shapes,
    SocOption,
    Timeout,
    Wishes,
    exit_codes,
    prints_aside,
    report,
)


@exit_codes()
def run(
    op: Op,
    out: Annotated[Path, typer.Option(metavar="DIR", help="Gets <output>.npy for each output.")],
    inputs: Annotated[
        Pairs, typer.Option("--input", metavar="NAME=FILE", help="A .npy file for each input.")
    ] = None,
    attrs: Attributes = None,
    wishes: Wishes = None,
    shapes: Shapes = None,
    soc: SocOption = None,
    timeout: Timeout = None,
    form: FormatOption = Format.text,
) -> None:
    """Launch an operator once, on your own data."""
    from opkit.cli import arguments
    from opkit.readers.discovery import find_one
    from opkit.report.launches import documents
    from opkit.report.launches.terminal import show_run
    from opkit.runtime.execution import Run
    from opkit.runtime.function import load_source
    from opkit.spec.errors import KernelError
    from opkit.spec.findings import errors, shown

    source, chip, files = find_one(op), "", {}
    with prints_aside(form is Format.json):
        try:
            function = load_source(
                source, soc, dict(arguments.pairs("--signature", wishes)), timeout
            )
        except KernelError as error:
            reading, done = source.read(code=False), Run(list(error.findings))
            name, outputs = reading.name, reading.spec.outputs if reading.spec else ()
        else:
            spec = function.operator.spec
            name, outputs, chip = spec.name, spec.outputs, function.soc.name
            done = function.with_shapes(**arguments.outputs(spec, shapes)).run(
                **arguments.inputs(spec, inputs), **arguments.attributes(spec, attrs)
            )
    if done.outputs is not None and not errors(done.findings):
        files = arguments.save(done.outputs, out, inputs)
    for path in arguments.left_over(outputs, out, files):
        print(f"warning: {shown(path)} is not from this launch", file=sys.stderr)
    label = f"{name} (the library's)" if source.is_shipped else name
    report(
        form,
        lambda: documents.run(name, chip, done, files),
        lambda console: show_run(console, label, chip, done, files),
    )
    raise typer.Exit(FAILED if errors(done.findings) else 0)
