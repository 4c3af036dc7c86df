"""Checking many operators: from the cache where it can be, and on several cores where it pays."""

from __future__ import annotations

from collections.abc import Callable, Generator, Sequence
from contextlib import closing
from dataclasses import replace

from opkit.readers.discovery import Source
from opkit.readers.faults import OWN_FAULT
from opkit.readers.forest import Forest, blank
from opkit.rules.verdict import Checked, compared, examine
from opkit.spec.findings import Unread
from opkit.system.pool import spread, useful_workers

OPERATORS_PER_WORKER = 24
"""Fewer take less time to read than a process takes to start and to learn the shared files."""
Done = tuple[Checked, bytes | None]
"""An outcome, and its entry for the cache."""


def check_all(
    sources: Sequence[Source],
    jobs: int | None = None,
    use_cache: bool = True,
    advance: Callable[[], None] = lambda: None,
) -> list[Checked]:
    """In the order of `sources`, however the work was split. `advance` is called after each."""
    outcomes: dict[Source, Checked] = {}
    cache = None
    if use_cache and (costly := list(filter(_is_costly, sources))):
        from opkit.rules.checking.cache import Cache

        cache = Cache()
        for source in costly:
            if checked := cache.load(source):
                outcomes[source] = checked
                advance()
    pending = [source for source in sources if source not in outcomes]
    with closing(_run(pending, jobs, use_cache)) as results:
        for source, (checked, entry) in zip(pending, results, strict=True):
            outcomes[source] = checked
            if cache and entry:
                cache.store(source, entry)
            advance()
    return compared([outcomes[source] for source in sources])


def _is_costly(source: Source) -> bool:
    """The other kinds are read in about the time that it takes to find them."""
    return source.kind == "cann"


class _Checker:
    def __init__(self, with_entries: bool) -> None:
        self._forest, self._with_entries = Forest(), with_entries

    def __call__(self, source: Source) -> Done:
        tree = self._forest.tree_of(source)
        with tree.recording() as seen:
            checked = examine(self._forest.read(source))
        # A failure may be the machine's, such as a lack of memory, and so is not kept.
        if checked.met_own_fault or not self._with_entries or not _is_costly(source):
            return checked, None
        from opkit.rules.checking.cache import entry_for

        return checked, entry_for(checked, tree, seen)


def _lost(source: Source) -> Done:
    unread = Unread(source.path, f"{OWN_FAULT} while reading this operator (its process died)")
    return examine(replace(blank(source), unread=(unread,))), None


def _run(sources: Sequence[Source], jobs: int | None, entries: bool) -> Generator[Done, None, None]:
    if jobs is None:
        jobs = min(useful_workers(), sum(map(_is_costly, sources)) // OPERATORS_PER_WORKER)
    if min(jobs, len(sources)) < 2:
        yield from map(_Checker(entries), sources)
    else:
        yield from spread(_Checker(entries), sources, min(jobs, len(sources)), _lost)
