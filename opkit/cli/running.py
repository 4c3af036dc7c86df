"""The commands that launch kernels."""

import sys
import time
from contextlib import nullcontext, redirect_stdout
from pathlib import Path
from typing import Annotated

import typer

from opkit.cli.options import (
    FAILED,
    Format,
    FormatOption,
    SocOption,
    Strict,
    Targets,
    Timeout,
    exit_codes,
    report,
)

Pairs = list[str] | None


@exit_codes()
def test(
    targets: Targets = None,
    dtype: Annotated[
        list[str] | None,
        typer.Option(
            metavar="DTYPE", help="Only signatures whose first tensor has it. Repeatable."
        ),
    ] = None,
    soc: SocOption = None,
    keyword: Annotated[
        str, typer.Option("-k", metavar="EXPR", help="Only cases that match, as in pytest.")
    ] = "",
    seed: Annotated[int, typer.Option(min=0, metavar="N", help="For drawn inputs.")] = 0,
    timeout: Timeout = None,
    form: FormatOption = Format.text,
    strict: Strict = False,
) -> None:
    """Run cases on the device model, and compare with the golden."""
    from opkit.readers.discovery import find
    from opkit.report import documents
    from opkit.report.console import terminal
    from opkit.report.tests import show_outcome, show_summary
    from opkit.spec.errors import InputError
    from opkit.testing import runner
    from opkit.testing.suite import Options

    options = Options.parse(dtype or [], soc, keyword, seed, timeout)
    sources, outcomes, started = find(targets or []), [], time.perf_counter()
    # What an operator prints must not land in the JSON.
    with redirect_stdout(sys.stderr) if form is Format.json else nullcontext():
        for outcome in runner.run(sources, options):
            outcomes.append(outcome)
            if outcome.results and form is Format.text:
                show_outcome(terminal(), outcome, seed)
    if not any(outcome.results for outcome in outcomes):
        raise InputError(f"nothing to test: {runner.why_nothing(outcomes, options)}")
    failed = any(result.fails(strict) for outcome in outcomes for result in outcome.results)
    seconds = time.perf_counter() - started
    report(
        form,
        lambda: documents.test(outcomes, seed),
        lambda console: show_summary(console, outcomes, seconds, failed),
    )
    raise typer.Exit(FAILED if failed else 0)


@exit_codes()
def run(
    op: Annotated[str, typer.Argument(metavar="OP", help="An operator's name or path.")],
    out: Annotated[Path, typer.Option(metavar="DIR", help="Gets <output>.npy for each output.")],
    inputs: Annotated[
        Pairs, typer.Option("--input", metavar="NAME=FILE", help="A .npy file for each input.")
    ] = None,
    attrs: Annotated[
        Pairs, typer.Option("--attr", metavar="NAME=VALUE", help="A list is written 1,2,3.")
    ] = None,
    signature: Annotated[
        Pairs, typer.Option(metavar="NAME=TYPE", help="Choose among signatures, as in y=f32.")
    ] = None,
    soc: SocOption = None,
    timeout: Timeout = None,
    form: FormatOption = Format.text,
) -> None:
    """Launch an operator once, on your own data."""
    from opkit.cli import arguments
    from opkit.readers.discovery import find_one
    from opkit.report import documents
    from opkit.report.tests import show_run
    from opkit.runtime.execution import Run
    from opkit.runtime.function import load
    from opkit.spec.errors import KernelError
    from opkit.spec.findings import errors

    source, chip, files = find_one(op), "", {}
    with redirect_stdout(sys.stderr) if form is Format.json else nullcontext():
        try:
            wishes = dict(arguments.pairs("--signature", signature))
            function = load(source.path, soc=soc, signature=wishes, timeout=timeout)
        except KernelError as error:
            name, done = source.read(code=False).name, Run(list(error.findings))
        else:
            spec = function.operator.spec
            name, chip = spec.name, function.soc.name
            done = function.run(
                **arguments.inputs(spec, inputs), **arguments.attributes(spec, attrs)
            )
    if done.outputs is not None and not errors(done.findings):
        files = arguments.save(done.outputs, out, inputs)
    label = f"{name} (the library's)" if source.is_shipped else name
    report(
        form,
        lambda: documents.run(name, chip, done, files),
        lambda console: show_run(console, label, chip, done, files),
    )
    raise typer.Exit(FAILED if errors(done.findings) else 0)
