"""Sharing searches and cases among processes, where that pays and changes no result."""

from __future__ import annotations

import pickle
import re
import sys
from collections.abc import Callable, Generator, Sequence
from typing import TypeVar

from opkit.readers.discovery import Source
from opkit.runtime import importing
from opkit.spec.errors import KernelError, UnsupportedError
from opkit.system.pool import Pace, spread
from opkit.testing.generation.choice import Generated
from opkit.testing.options import Options
from opkit.testing.results import Result
from opkit.testing.running.judge import judge
from opkit.testing.suite import SearchTask, Suite, Trial, open_suite

T = TypeVar("T")
R = TypeVar("R")
FEWEST_FOR_A_POOL = 16
_SEARCH_SECONDS, _CASE_SECONDS = 0.11, 0.002
"""What a search and a case are taken to cost, until some have been timed."""
_PRINTS_OR_STOPS = re.compile(rb"\b(?:print|breakpoint|set_trace)\(")


class Workers:
    """A copy in another process loads the operators for itself, unless it was forked."""

    def __init__(self, options: Options, suites: dict[Source, Suite]) -> None:
        self._options, self._suites = options, suites
        self._timed_out: set[Source] = set()

    def __reduce__(self) -> tuple[type[Workers], tuple[Options, dict[Source, Suite]]]:
        return Workers, (self._options, {})

    def search(self) -> None:
        """Make the packages' searches ahead of time. One that fails is left to its suite."""
        packages = [suite for suite in self._suites.values() if not suite.is_ascendc]
        tasks = [task for suite in packages for task in suite.searches_left()]
        named = [suite.named for suite in packages]
        jobs = self._options.jobs and min(self._options.jobs, len(tasks))
        found = self._map(self._search, tasks, lambda _: None, jobs, _SEARCH_SECONDS, named)
        for task, generated in zip(tasks, found, strict=True):
            if generated:
                self._suites[task.source].found[task] = generated

    def judge(
        self, trials: Sequence[Trial], lost: Callable[[Trial], Result]
    ) -> Generator[Result | None, None, None]:
        """None after a timeout in the same operator: waiting out every case would take minutes."""
        jobs = self._options.jobs if len(trials) >= FEWEST_FOR_A_POOL else 1
        return self._map(self._judge, trials, lost, jobs, _CASE_SECONDS, trials)

    def _suite(self, source: Source) -> Suite:
        if source not in self._suites:
            self._suites[source] = open_suite(source, self._options)
        return self._suites[source]

    def _search(self, task: SearchTask) -> Generated | None:
        try:
            return self._suite(task.source).search(task)
        except (KernelError, UnsupportedError):
            return None

    def _judge(self, trial: Trial) -> Result | None:
        if trial.source in self._timed_out:
            return None
        result = judge(self._suite(trial.source), trial)
        if result.timed_out:
            self._timed_out.add(trial.source)
        return result

    def _map(
        self,
        work: Callable[[T], R],
        items: Sequence[T],
        lost: Callable[[T], R],
        jobs: int | None,
        guess: float,
        user_data: object,
    ) -> Generator[R, None, None]:
        """Work here until the rest is worth a pool. `user_data` would be pickled for it."""
        pace = Pace(guess)
        for done, item in enumerate(items):
            workers = jobs or pace.workers_for(len(items) - done)
            if workers > 1:
                if (jobs or self._is_unattended()) and _can_be_sent(user_data):
                    yield from spread(work, items[done:], workers, lost)
                    return
                jobs = 1
            yield pace.time(work, item)

    def _is_unattended(self) -> bool:
        """A pool would shuffle what is printed, and a debugger in it has no keyboard.

        Ascend C stays in one process too, or each would compile the same kernels.
        """
        if sys.gettrace() or any(suite.is_ascendc for suite in self._suites.values()):
            return False
        files = [file for source in self._suites for file in source.path.rglob("*.py")]
        files += self._options.golden[:1] if self._options.golden else ()
        try:
            return not any(_PRINTS_OR_STOPS.search(file.read_bytes()) for file in files)
        except OSError:
            return False


def _can_be_sent(user_data: object) -> bool:
    """A case may hold anything, such as an instance of a class that only its test file has."""
    try:
        return importing.PREFIX.encode() not in pickle.dumps(user_data)
    except (pickle.PicklingError, TypeError, AttributeError):
        return False
