"""`opkit graph`: an ONNX model on the operators."""

import sys
from contextlib import nullcontext, redirect_stdout
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from opkit.cli.completion import complete_socs
from opkit.cli.gc_tuning import collect_as_usual
from opkit.cli.options import FAILED, Format, FormatOption, Pairs, Timeout, exit_codes, report

if TYPE_CHECKING:
    from opkit.graph.planning import Plan

_EXTRA = ("onnx", "onnxruntime")


@exit_codes()
def graph(
    model: Annotated[Path, typer.Argument(metavar="MODEL.onnx", show_default=False)],
    inputs: Annotated[
        Pairs,
        typer.Option("--input", metavar="NAME=FILE", help="A .npy file. Other inputs are drawn."),
    ] = None,
    dims: Annotated[
        Pairs, typer.Option("--dim", metavar="NAME=SIZE", help="Fix a symbolic size.")
    ] = None,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Gets <output>.npy for each output.")
    ] = None,
    ops: Annotated[
        list[str] | None,
        typer.Option(metavar="PATH", help="Your operators. The default is the working folder."),
    ] = None,
    only_plan: Annotated[
        bool, typer.Option("--plan", help="Show coverage and launches, and run nothing.")
    ] = False,
    save_plan: Annotated[
        Path | None, typer.Option(metavar="FILE.onnx", help="Write the launches as a graph.")
    ] = None,
    fuse: Annotated[bool, typer.Option(help="Join neighbouring formulas in one launch.")] = True,
    tolerance: Annotated[
        float | None,
        typer.Option(metavar="SHARE", help="The relative error allowed. It goes by dtype."),
    ] = None,
    soc: Annotated[
        str, typer.Option("--soc", metavar="SOC", autocompletion=complete_socs)
    ] = "ascend910b",
    seed: Annotated[int, typer.Option(min=0, metavar="N", help="For drawn values.")] = 0,
    timeout: Timeout = None,
    verbose: Annotated[
        bool, typer.Option("--verbose", "-v", help="List every launch, however many.")
    ] = False,
    form: FormatOption = Format.text,
) -> None:
    """Lower an ONNX model to operators, run it, and compare it with onnxruntime."""
    from opkit.spec.errors import InputError
    from opkit.spec.words import listing

    if missing := [name for name in _EXTRA if not find_spec(name)]:
        raise InputError(
            f"opkit graph needs {listing(missing)}; "
            "in opkit's checkout, run: python -m pip install '.[onnx]'"
        )
    if only_plan and out:
        raise InputError("--plan runs nothing, so there is nothing for --out; drop one of them")
    if tolerance is not None and not 0 <= tolerance < 1:
        raise InputError(f"--tolerance is a relative error from 0 to below 1, not {tolerance}")

    from opkit.cli import arguments
    from opkit.graph import export
    from opkit.graph.running import execution
    from opkit.report.graphs import documents
    from opkit.report.graphs.terminal import show_graph
    from opkit.report.progress import progress
    from opkit.testing.results import Status

    files: dict[Path, str] = {}
    with redirect_stdout(sys.stderr) if form is Format.json else nullcontext():
        plan = _plan(model, inputs, dims, ops, soc, timeout, fuse)
        outcome = execution.planned(plan)
        if save_plan and outcome.launches is not None:
            given = (Path(file).expanduser() for _, file in arguments.pairs("--input", inputs))
            export.save_plan(plan, save_plan, given)
            files[save_plan] = "the plan"
        if not only_plan and outcome.launches is not None:
            collect_as_usual()
            with progress("running", len(outcome.launches), "launches") as advance:
                outcome = execution.run(plan, seed, tolerance, advance)
    stems = export.file_stems(plan.model.outputs)
    if out and outcome.outputs is not None and outcome.status is not Status.FAILED:
        files |= arguments.save({stems[n]: a for n, a in outcome.outputs.items()}, out, inputs)
    saved = {
        name: path for name, stem in stems.items() if out and (path := out / f"{stem}.npy") in files
    }
    report(
        form,
        lambda: documents.graph(outcome, seed, saved),
        lambda console: show_graph(console, outcome, seed, files, verbose),
    )
    raise typer.Exit(0 if outcome.status is Status.PASSED else FAILED)


def _plan(
    path: Path,
    inputs: Pairs,
    dims: Pairs,
    ops: list[str] | None,
    soc: str,
    timeout: float | None,
    fuse: bool,
) -> "Plan":
    from opkit.cli.arguments import pairs
    from opkit.graph.catalogue import Catalogue
    from opkit.graph.model.feeds import bind
    from opkit.graph.model.loading import load_model
    from opkit.graph.planning import Plan
    from opkit.readers.discovery import at, find
    from opkit.runtime.arrays import load_npy
    from opkit.spec.errors import InputError
    from opkit.spec.socs import SOCS

    def once(option: str, given: Pairs) -> dict[str, str]:
        found: dict[str, str] = {}
        for name, text in pairs(option, given):
            if name in found:
                raise InputError(f"{option} {name} is given twice")
            found[name] = text
        return found

    sizes = once("--dim", dims)
    for name, text in sizes.items():
        if not (text.isdecimal() and len(text) < 19):
            raise InputError(f"--dim {name} takes a size, such as {name}=1, and not {text!r}")
    arrays = {n: load_npy(Path(file).expanduser()) for n, file in once("--input", inputs).items()}
    catalogue = Catalogue(SOCS.parse(soc), find(ops) if ops else at(Path.cwd().resolve()), timeout)
    model = load_model(path, catalogue.claimed)
    feeds = bind(model, arrays, {name: int(text) for name, text in sizes.items()})
    return Plan(model, feeds, catalogue, fuse)
