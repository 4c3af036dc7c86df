"""`opkit test`."""

import io
import os
import re
import sys
import time
from contextlib import suppress
from enum import Enum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from opkit.cli.completion import complete_dtypes
from opkit.cli.gc_tuning import collect_as_usual
from opkit.cli.options import (
    FAILED,
    SocOption,
    Standard,
    StandardOption,
    Strict,
    Targets,
    Timeout,
    exit_codes,
    prints_aside,
)

if TYPE_CHECKING:
    from rich.console import Console

    from opkit.testing.running.session import Session

INTERRUPTED = 130


class TestFormat(str, Enum):
    text = "text"
    json = "json"
    junit = "junit"
    html = "html"


_SUFFIXES = {".json": TestFormat.json, ".xml": TestFormat.junit, ".html": TestFormat.html}
_REPORT = re.compile(
    rb'\A\{\s*"seed":|<testsuites name="opkit"|<title>opkit test|seed\s+\d+\n\n|s on the CPU model'
)
"""What a report in any of the formats has near its start."""


@exit_codes()
def test(
    targets: Targets = None,
    dtype: Annotated[
        list[str] | None,
        typer.Option(
            "--dtype",
            metavar="DTYPE",
            help="Only signatures whose first tensor has it. Repeatable.",
            autocompletion=complete_dtypes,
        ),
    ] = None,
    soc: SocOption = None,
    keyword: Annotated[
        str, typer.Option("-k", metavar="EXPR", help="Only cases that match, as in pytest.")
    ] = "",
    seed: Annotated[
        int, typer.Option(min=0, metavar="N", help="For generated cases and drawn values.")
    ] = 0,
    examples: Annotated[
        int | None,
        typer.Option(
            min=0,
            max=10_000,
            metavar="N",
            help="Generated cases for each strategy: 10, or 0 for none.",
        ),
    ] = None,
    cases: Annotated[
        Path | None, typer.Option(metavar="FILE.csv", help="Run a TTK case table instead.")
    ] = None,
    golden: Annotated[
        str | None,
        typer.Option(metavar="FILE[:FUNCTION]", help="Use a golden in TTK's conventions."),
    ] = None,
    no_golden: Annotated[
        bool, typer.Option("--no-golden", help="Run the checks, and compare with nothing.")
    ] = False,
    standard: StandardOption = Standard.opkit,
    save: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Save inputs and expected outputs.")
    ] = None,
    replay: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Test against saved data.")
    ] = None,
    jobs: Annotated[
        int | None,
        typer.Option(
            "--jobs",
            "-j",
            min=0,
            metavar="N",
            help="Processes; 0 for one on each CPU. The default suits the run's size.",
        ),
    ] = None,
    shard: Annotated[str, typer.Option(metavar="I/N", help="Run the Ith of N parts.")] = "1/1",
    timeout: Timeout = None,
    pdb: Annotated[
        bool, typer.Option("--pdb", help="Stop in the kernel at the first fault.")
    ] = False,
    form: Annotated[
        TestFormat | None,
        typer.Option(
            "--format",
            case_sensitive=False,
            help="The default is text, or what --output's ending says.",
        ),
    ] = None,
    output: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Write the report here, and show text as usual."),
    ] = None,
    strict: Strict = False,
) -> None:
    """Run named and generated cases on the device model, against the golden."""
    from opkit.readers.discovery import find
    from opkit.spec.errors import InputError
    from opkit.testing import options as given
    from opkit.testing.results import Status
    from opkit.testing.running.session import Session

    options = given.Options(
        dtypes=given.parse_dtypes(dtype or []),
        soc=given.parse_soc(soc),
        keyword=keyword,
        seed=seed,
        timeout=timeout,
        examples=given.EXAMPLES if examples is None else examples,
        vendor_standard=standard is Standard.vendor,
        golden=given.parse_golden(golden),
        no_golden=no_golden,
        asks_for_examples=bool(examples),
        table=cases and cases.absolute(),
        replay=replay and replay.absolute(),
        save=save and save.absolute(),
        shard=given.parse_shard(shard),
        jobs=1 if pdb else None if jobs is None else min(jobs or os.cpu_count() or 1, 60),
    )
    form = form or _SUFFIXES.get(output.suffix.lower() if output else "", TestFormat.text)
    if output:
        _require_replaceable(output)
    session, started = Session(find(targets or []), options), time.perf_counter()
    with prints_aside(form is not TestFormat.text and not output):
        finished = _run(session, pdb)
    results = [result for outcome in session.outcomes.values() for result in outcome.results]
    if finished and all(result.status is Status.SKIPPED for result in results):
        raise InputError(f"nothing to test: {session.why_nothing()}")
    failed = not finished or any(result.fails(strict) for result in results)
    notes = ["by the vendor's standard"] * options.vendor_standard
    notes += ["checks only, with no golden"] * no_golden + ["interrupted"] * (not finished)
    _report(session, form, output, time.perf_counter() - started, failed, strict, notes)
    raise typer.Exit(INTERRUPTED if not finished else FAILED if failed else 0)


def _require_replaceable(output: Path) -> None:
    from opkit.spec.errors import InputError

    with suppress(OSError):  # writing it will say what is wrong
        if output.is_file() and not output.is_relative_to("/dev"):
            with output.open("rb") as file:
                start = file.read(4096)
            if start and not _REPORT.search(start):
                raise InputError(f"{output} is not a test report, so --output will not replace it")


def _run(session: "Session", pdb: bool) -> bool:
    """Returns False if Ctrl-C cut it short."""
    from opkit.report.progress import progress

    try:
        session.collect()
        collect_as_usual()
        if pdb:
            _debug(session)
        else:
            with progress("testing", len(session.trials), "cases") as advance:
                for _ in session.run():
                    advance()
        session.shrink_failures()
    except KeyboardInterrupt:
        session.skip_the_rest("the run was interrupted")
        return False
    return True


def _debug(session: "Session") -> None:
    from opkit.report.console import terminal
    from opkit.report.findings import show_finding
    from opkit.spec.findings import errors
    from opkit.testing.running.debugging import Debugger
    from opkit.testing.running.judge import judge
    from opkit.testing.running.shrinking import shrink_once

    for trial, result in session.run():
        if errors(result.findings):
            session.skip_the_rest("--pdb stops at the first fault")
            suite = session.suites[trial.source]
            if small := shrink_once(suite, trial, result):
                trial, result = small
            fault = errors(result.findings)[0]
            show_finding(terminal(), fault, [("case", trial.id)])
            judge(suite.without_saving(), trial, debugger := Debugger(fault))
            if not debugger.stopped:
                print(
                    "That line is not running when the fault shows, so there is nowhere to stop.\n"
                )
            return


def _report(
    session: "Session",
    form: TestFormat,
    output: Path | None,
    seconds: float,
    failed: bool,
    strict: bool,
    notes: list[str],
) -> None:
    from opkit.report.console import terminal
    from opkit.report.launches.terminal import show_outcome, show_summary
    from opkit.system.files import replacing

    outcomes, seed = list(session.outcomes.values()), session.options.seed

    def show(console: "Console") -> None:
        for outcome in outcomes:
            if outcome.results:
                show_outcome(console, outcome, seed)
        show_summary(console, outcomes, seconds, failed, notes)

    def document() -> str:
        if form is TestFormat.json:
            from opkit.report.documents import dumps
            from opkit.report.launches import documents

            return dumps(documents.test(outcomes, seed))
        if form is TestFormat.junit:
            from opkit.report.launches.junit import junit

            return junit(outcomes, seed, strict)
        if form is TestFormat.html:
            from opkit.report.launches.page import page

            return page(outcomes, seed, seconds, failed, notes)
        show(terminal(file=(text := io.StringIO()), width=80, color_system=None))
        return text.getvalue()

    if output or form is TestFormat.text:
        show(terminal())
    if output:
        with replacing(output) as file:
            file.write(document().encode())
    elif form is not TestFormat.text:
        sys.stdout.write(document())
