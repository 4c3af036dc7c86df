"""`opkit tile`."""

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
    from opkit.report.findings import show_findings
    from opkit.report.launches import documents
    from opkit.report.launches.tiling import show_breakdown
    from opkit.runtime.calls import candidates, choose_soc, make_call
    from opkit.runtime.execution import Run
    from opkit.runtime.protocol import by_label
    from opkit.spec.errors import InputError, KernelError
    from opkit.spec.findings import errors
    from opkit.testing.breakdown import break_down
    from opkit.testing.cases import Case
    from opkit.testing.options import Options, parse_soc
    from opkit.testing.suite import open_suite

    source = find_one(op)
    try:
        with prints_aside(form is Format.json):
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
            breakdown = break_down(suite, signature, case.changed(output_shapes=stated))
    except KernelError as error:
        name, failed = source.read_name(), Run(list(error.findings))
        report(
            form,
            lambda: documents.run(name, "", failed, {}),
            lambda console: show_findings(console, failed.findings),
        )
        raise typer.Exit(FAILED) from None
    report(
        form, lambda: documents.tile(breakdown), lambda console: show_breakdown(console, breakdown)
    )
    raise typer.Exit(FAILED if errors(breakdown.findings) else 0)
