"""A process pool that keeps order, survives a worker's death and leaves no worker behind."""

from __future__ import annotations

import multiprocessing
import os
import signal
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from typing import Any, TypeVar

T = TypeVar("T")
R = TypeVar("R")
_CHUNK = 4
"""Neighbours share files, so they go to one worker together."""

_work: Callable[[Any], Any]


def spread(
    work: Callable[[T], R], items: Sequence[T], workers: int, lost: Callable[[T], R]
) -> Iterator[R]:
    """`map(work, items)`. Each worker has its own copy of `work`, and keeps it between items.

    `lost` gives the result for an item whose process dies.
    """
    done, chunk = 0, _CHUNK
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
            if chunk == 1:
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
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


def _call(item: Any) -> Any:
    return _work(item)
