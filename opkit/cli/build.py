"""`opkit build`."""

from collections.abc import Sequence
from enum import Enum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from opkit.cli.options import FAILED, Format, FormatOption, Targets, exit_codes, report

if TYPE_CHECKING:
    from rich.console import Console

    from opkit.rules.checking.scope import Scope
    from opkit.rules.checking.tables import Dispatch
    from opkit.system.output import Mode


class Target(str, Enum):
    table = "table"
    ascendc = "ascendc"
    mindspore = "mindspore"


@exit_codes()
def build(
    targets: Targets = None,
    target: Annotated[
        Target, typer.Option(case_sensitive=False, help="What to build.")
    ] = Target.table,
    out: Annotated[Path, typer.Option(help="The folder to write to.")] = Path("build"),
    force: Annotated[
        bool, typer.Option("--force", help="Overwrite files that someone has edited.")
    ] = False,
    check: Annotated[
        bool, typer.Option("--check", help="Write nothing, and fail if the output is out of date.")
    ] = False,
    key: Annotated[
        str | None,
        typer.Option(metavar="N", help="Explain one key, such as 97 or 0x61, and write nothing."),
    ] = None,
    full: Annotated[
        bool, typer.Option("--full", help="Print every signature and key, however many.")
    ] = False,
    show_kernel: Annotated[
        bool,
        typer.Option(
            "--show-kernel",
            help="Print the tiling and kernels that a formula is scheduled to, and write nothing.",
        ),
    ] = False,
    form: FormatOption = Format.text,
) -> None:
    """Write dispatch tables to OUT/NAME.dispatch.json, or export packages to OUT/NAME/."""
    from opkit.dispatch.decoding import parse_key
    from opkit.report.progress import progress
    from opkit.rules.checking.scope import Scope
    from opkit.rules.checking.tables import dispatches
    from opkit.spec.errors import InputError
    from opkit.system.output import Mode

    given = {"--key": key is not None, "--show-kernel": show_kernel, "--check": check}
    given |= {"--force": force, f"--target {target.value}": target is not Target.table}
    match [option for option in given if given[option]]:
        case ["--key" | "--show-kernel" as one, other, *_] | [
            "--check" as one,
            "--force" as other,
            *_,
        ]:
            raise InputError(f"{one} writes nothing, so it does not go with {other}")
    if show_kernel:
        _show_kernels(targets or [], form)
        return
    number, mode = None if key is None else parse_key(key), Mode(check, force)
    scope = Scope(targets or [])
    if target is not Target.table:
        raise typer.Exit(0 if _export(scope, target.value, out, mode, form) else FAILED)
    with progress("reading", len(scope.sources)) as advance:
        built = dispatches(scope, advance)
    if number is None:
        raise typer.Exit(0 if _write_tables(built, out, mode, form, full) else FAILED)
    raise typer.Exit(0 if _explain(built, number, form) else FAILED)


def _show_kernels(targets: Sequence[str], form: Format) -> None:
    from opkit.readers.discovery import find
    from opkit.report import schedules
    from opkit.spec.errors import InputError, KernelError
    from opkit.spec.scheduled import FORMULA

    found = []
    for source in find(targets):
        if source.kind == "package" and (source.path / FORMULA).is_file():
            reading = source.read(code=False)
            if not (reading.spec and reading.spec.schedule):
                raise KernelError(*reading.findings)
            found.append((reading.name, reading.spec.schedule))
    if not found:
        raise InputError("--show-kernel is for operators that have a compute.py, and none has")
    report(form, lambda: schedules.document(found), lambda console: schedules.show(console, found))


def _export(scope: "Scope", target: str, out: Path, mode: "Mode", form: Format) -> bool:
    from opkit.emit.exporting import exports
    from opkit.report.exports import document, show_exports
    from opkit.report.progress import progress

    with progress("exporting", len(scope.sources)) as advance:
        built = list(exports(scope, target, out, advance))
    for each in built:
        if each.output:
            mode.apply(each.output)
    report(
        form,
        lambda: document(built, target, mode),
        lambda console: show_exports(console, built, target, mode),
    )
    return all(mode.succeeds(each.output) for each in built)


def _write_tables(
    built: Sequence["Dispatch"], out: Path, mode: "Mode", form: Format, full: bool
) -> bool:
    import json

    from opkit.report import documents
    from opkit.report.dispatch import show_dispatches
    from opkit.report.exports import outcome, show_output
    from opkit.report.findings import show_findings
    from opkit.rules.checking.tables import files_for
    from opkit.spec.errors import InputError
    from opkit.spec.findings import shown
    from opkit.system.files import read_data, require_format
    from opkit.system.output import Output, State

    files, outputs = files_for(built, out), {}
    for each, path in zip(built, files, strict=True):
        if path:
            name, text = path.relative_to(out).as_posix(), documents.dumps(documents.tables([each]))
            outputs[path] = Output(out, name.removesuffix(".json"), {name: text})
            if outputs[path].having(State.OUTDATED) and not mode.force:
                require_format(path, json.loads(read_data(path))["format"], documents.TABLE_FORMAT)
            mode.apply(outputs[path])
    withheld = {path: output for path, output in outputs.items() if not mode.succeeds(output)}

    def document() -> documents.Document:
        states = [outcome(output, mode) for output in withheld.values()]
        return documents.build(built, files) | ({"outputs": states} if states else {})

    def show(console: "Console") -> None:
        if mode.check:
            show_findings(console, [finding for each in built for finding in each.faults], full)
        else:
            show_dispatches(console, built, [None if f in withheld else f for f in files], full)
        for path, output in (outputs if mode.check else withheld).items():
            show_output(console, shown(path), output, mode)

    report(form, document, show)
    if not any(each.faults or each.reading.spec for each in built):
        raise InputError("no operator could be read, so nothing was built")
    return not withheld and not any(each.faults for each in built)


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
