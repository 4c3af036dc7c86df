"""Test results as one HTML file, which has no script and loads nothing."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from jinja2 import Environment, StrictUndefined

from opkit.report.console import plain
from opkit.report.excerpts import source_line
from opkit.report.launches import terminal
from opkit.report.launches.problems import VALUES_MATCH, not_run
from opkit.spec.words import dimensions, listing
from opkit.testing.results import Outcome, problems


def page(
    outcomes: Sequence[Outcome], seed: int, seconds: float, failed: bool, notes: Sequence[str]
) -> str:
    environment = Environment(
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: plain(value).plain,
    )
    template = Path(__file__).with_name("page.html.jinja").read_text(encoding="utf-8")
    text = environment.from_string(template).render(
        outcomes=[outcome for outcome in outcomes if outcome.results],
        summary=[*(text for text, _ in terminal.tally(outcomes)), *notes],
        seed=seed,
        seconds=seconds,
        failed=failed,
        terminal=terminal,
        problems=problems,
        not_run=not_run,
        source_line=source_line,
        dimensions=dimensions,
        listing=listing,
        values_match=VALUES_MATCH,
    )
    # Character references keep it right whatever encoding standard output has.
    return text.encode("ascii", "xmlcharrefreplace").decode() + "\n"
