"""A progress bar for long runs. It is drawn on standard error, and only if that is a terminal."""

from __future__ import annotations

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

_FEWEST = 10
_REDRAW_SECONDS = 0.1


@contextmanager
def progress(doing: str, total: int, noun: str = "operators") -> Iterator[Callable[[], None]]:
    """Gives the function to call as each is done. The bar is wiped at the end."""
    if total < _FEWEST or not sys.stderr.isatty():
        yield lambda: None
        return
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeRemainingColumn

    from opkit.report.console import terminal

    parts = (doing, BarColumn(), MofNCompleteColumn(), noun, TimeRemainingColumn())
    # It has no thread of its own to redraw it, because the pool forks. It leaves standard output
    # and the cursor alone, because a kernel may print or stop at a breakpoint.
    console = terminal(stderr=True)
    bar = Progress(
        *parts, console=console, auto_refresh=False, transient=True, redirect_stdout=False
    )
    task, drawn = bar.add_task(doing, total=total), time.monotonic()

    def advance() -> None:
        nonlocal drawn
        bar.advance(task)
        if time.monotonic() - drawn > _REDRAW_SECONDS:
            bar.refresh()
            drawn = time.monotonic()

    with bar:
        console.show_cursor()
        yield advance
