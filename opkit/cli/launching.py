"""`opkit run` and `opkit tile`: one launch."""

import sys
from contextlib import nullcontext, redirect_stdout
from pathlib import Path
from typing import Annotated

import typer

from opkit.cli.completion import complete_operators
from opkit.cli.options import FAILED, Format, FormatOption, SocOption, Timeout, exit_codes, report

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
    with redirect_stdout(sys.stderr) if form is Format.json else nullcontext():
        try:
            function = load_source(
                source, soc, dict(arguments.pairs("--signature", wishes)), timeout
            )
        except KernelError as error:
            name, done = source.read(code=False).name, Run(list(error.findings))
        else:
            spec = function.operator.spec
            name, chip = spec.name, function.soc.name
            done = function.with_shapes(**arguments.outputs(spec, shapes)).run(
                **arguments.inputs(spec, inputs), **arguments.attributes(spec, attrs)
            )
    if done.outputs is not None and not errors(done.findings):
        files = arguments.save(done.outputs, out, inputs)
        for path in arguments.left_over(spec, out, files):
            print(f"warning: {shown(path)} is not from this launch", file=sys.stderr)
    label = f"{name} (the library's)" if source.is_shipped else name
    report(
        form,
        lambda: documents.run(name, chip, done, files),
        lambda console: show_run(console, label, chip, done, files),
    )
    raise typer.Exit(FAILED if errors(done.findings) else 0)


@exit_codes()
def tile(
    op: Op,
    inputs: Annotated[
        Pairs,
        typer.Option(
            "--input", metavar="NAME=DTYPE:SHAPE", help="As in x=f16:64,512, or a .npy file."
        ),
    ] = None,
    attrs: Attributes = None,
    wishes: Wishes = None,
    shapes: Shapes = None,
    soc: SocOption = None,
    seed: Annotated[int, typer.Option(min=0, metavar="N", help="For drawn values.")] = 0,
    timeout: Timeout = None,
    form: FormatOption = Format.text,
) -> None:
    """Explain the tiling for a shape, and count what its launch does."""
    from opkit.cli import arguments
    from opkit.readers.discovery import find_one
    from opkit.report.launches import documents
    from opkit.report.launches.tiling import show_anatomy, show_failure
    from opkit.runtime.calls import candidates, choose_soc, make_call
    from opkit.runtime.execution import Run
    from opkit.runtime.protocol import by_label
    from opkit.spec.errors import InputError, KernelError
    from opkit.spec.findings import errors
    from opkit.testing.anatomy import dissect
    from opkit.testing.cases import Case
    from opkit.testing.options import Options, parse_soc
    from opkit.testing.suite import open_suite

    source = find_one(op)
    try:
        with redirect_stdout(sys.stderr) if form is Format.json else nullcontext():
            options = Options(soc=parse_soc(soc), seed=seed, timeout=timeout, no_golden=True)
            suite = open_suite(source, options)
            spec, chip = suite.spec, choose_soc(suite.spec, soc)
            tensors, values = (
                arguments.inputs(spec, inputs, shapes=True),
                arguments.attributes(spec, attrs),
            )
            fitting = candidates(spec, chip, dict(arguments.pairs("--signature", wishes)))
            signature = make_call(spec, chip, fitting, tensors | values).signature
            case = Case("tile", **arguments.as_case(tensors), **values)
            stated = by_label(arguments.outputs(spec, shapes))
            if stated and not suite.is_ascendc:
                raise InputError(f"{spec.name} is a package, so it infers every shape itself")
            anatomy = dissect(suite, signature, case.changed(output_shapes=stated))
    except KernelError as error:
        name, failed = source.read_name(), Run(list(error.findings))
        report(
            form,
            lambda: documents.run(name, "", failed, {}),
            lambda console: show_failure(console, failed.findings),
        )
        raise typer.Exit(FAILED) from None
    report(form, lambda: documents.tile(anatomy), lambda console: show_anatomy(console, anatomy))
    raise typer.Exit(FAILED if errors(anatomy.findings) else 0)
