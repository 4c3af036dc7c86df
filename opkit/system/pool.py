"""A process pool that keeps order, survives a worker's death and leaves no worker behind."""

from __future__ import annotations

import os
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeVar

T = TypeVar("T")
R = TypeVar("R")
_CHUNK = 4
"""Neighbours share files, so they go to one worker together."""

_MOST_WORKERS = 8
_FORKS = sys.platform == "linux" and sys.version_info < (3, 14)
SECONDS_PER_WORKER = 0.15 if _FORKS else 1.0
"""The least work that is worth a process. One that is not forked imports everything anew."""

_work: Callable[[Any], Any]


def useful_workers() -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(cores or 1, _MOST_WORKERS)


class Pace:
    """Learns how long items take, to tell how many processes the rest of them are worth."""

    def __init__(self, guess: float) -> None:
        self._total, self._slowest, self._count = 2 * guess, guess, 1

    def time(self, work: Callable[[T], R], item: T) -> R:
        started = time.process_time()
        result = work(item)
        seconds = time.process_time() - started
        self._total, self._count = self._total + seconds, self._count + 1
        self._slowest = max(self._slowest, seconds)
        return result

    def workers_for(self, left: int) -> int:
        mean = (self._total - self._slowest) / self._count  # one large item says little of the rest
        return min(int(left * mean / SECONDS_PER_WORKER), left, useful_workers())


def spread(
    work: Callable[[T], R], items: Sequence[T], workers: int, lost: Callable[[T], R]
) -> Iterator[R]:
    """`map(work, items)`. Each worker has its own copy of `work`, and keeps it between items.

    `lost` gives the result for an item whose process dies.
    """
    from concurrent.futures.process import BrokenProcessPool, ProcessPoolExecutor

    done, chunk = 0, max(min(_CHUNK, len(items) // (_CHUNK * workers)), 1)
    while done < len(items):
        try:
            pool = ProcessPoolExecutor(workers, initializer=_start, initargs=(work,))
        except (OSError, NotImplementedError):  # some sandboxes have no semaphores
            yield from map(work, items[done:])
            return
        try:
            for result in pool.map(_call, items[done:], chunksize=chunk):
                yield result
                done += 1
        except BrokenProcessPool:
            if workers == chunk == 1:
                yield lost(items[done])
                done += 1
            workers = chunk = 1  # from here on, so that the next death shows whose it is
        finally:
            pool.shutdown(cancel_futures=True)


def _start(work: Callable[[Any], Any]) -> None:
    global _work
    _work = work
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # at Ctrl-C, end at once and with no traceback
    threading.Thread(target=_end_with_parent, daemon=True).start()


def _end_with_parent() -> None:
    import multiprocessing

    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


def _call(item: Any) -> Any:
    return _work(item)
