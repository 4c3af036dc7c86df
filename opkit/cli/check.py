"""`opkit check`."""

from enum import Enum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from opkit.cli.options import FAILED, Format, Strict, Targets, exit_codes, report

if TYPE_CHECKING:
    from rich.console import Console


class CheckFormat(str, Enum):
    text = "text"
    json = "json"
    sarif = "sarif"


Rules = list[str] | None


@exit_codes()
def check(
    targets: Targets = None,
    form: Annotated[
        CheckFormat, typer.Option("--format", case_sensitive=False, help="How to report.")
    ] = CheckFormat.text,
    strict: Strict = False,
    select: Annotated[
        Rules, typer.Option(metavar="RULE,...", help="Only these rules, whatever the settings say.")
    ] = None,
    ignore: Annotated[Rules, typer.Option(metavar="RULE,...", help="Not these rules.")] = None,
    baseline: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Hide the findings that this file records.")
    ] = None,
    update_baseline: Annotated[
        bool, typer.Option("--update-baseline", help="First record today's findings in that file.")
    ] = False,
    changed: Annotated[
        bool,
        typer.Option(
            "--changed",
            help="For commit hooks: pass over paths that no operator owns or that are excluded.",
        ),
    ] = False,
    full: Annotated[
        bool, typer.Option("--full", help="Show source lines and advice, however long the report.")
    ] = False,
    jobs: Annotated[
        int | None,
        typer.Option("--jobs", "-j", min=1, metavar="N", help="The default suits the run's size."),
    ] = None,
    no_cache: Annotated[
        bool, typer.Option("--no-cache", help="Neither read nor write the cache.")
    ] = False,
) -> None:
    """Check that registrations and code agree, without running either."""
    from opkit.report.progress import progress
    from opkit.rules.checking.batch import check_all
    from opkit.rules.checking.scope import Scope
    from opkit.spec.errors import InputError

    if update_baseline and baseline is None:
        raise InputError("--update-baseline needs --baseline FILE")
    scope, known = Scope(targets or [], select or [], ignore or [], changed), None
    if baseline is not None:
        from opkit.rules.checking.baseline import Baseline

        known = Baseline(baseline, scope, may_be_missing=update_baseline)
    with progress("checking", len(scope.sources)) as advance:
        verdict = scope.sift(check_all(scope.sources, jobs, not no_cache, advance))
    written = known if update_baseline and not verdict.read_nothing else None
    if written:
        written.update(verdict)
    if known:
        verdict = known.apply(verdict)

    def document() -> dict[str, object]:
        from opkit.report import documents, sarif

        return sarif.log(verdict) if form is CheckFormat.sarif else documents.check(verdict)

    def show(console: "Console") -> None:
        from opkit.report.checks import show_baseline, show_check

        show_check(console, verdict, strict, full)
        if written:
            show_baseline(console, written.file, written.entries.total())

    report(Format.text if form is CheckFormat.text else Format.json, document, show)
    if verdict.read_nothing:
        raise InputError("no operator could be read, so nothing was checked")
    raise typer.Exit(FAILED if verdict.fails(strict) else 0)
