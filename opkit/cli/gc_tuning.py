"""When the collector runs. Importing and reading make many objects, and next to no garbage."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager

_USUAL, _RARE = gc.get_threshold(), (200_000, 10, 100)


@contextmanager
def rarely_collected() -> Iterator[None]:
    """For the whole process. Python's last collection, at exit, is spared too."""
    gc.set_threshold(*_RARE)
    try:
        yield
    finally:
        gc.freeze()


def collect_as_usual() -> None:
    """Before many launches, because each may leave its tensors in a cycle."""
    if gc.get_threshold()[0] == _RARE[0]:
        gc.freeze()
        gc.set_threshold(*_USUAL)
        # Once glibc has freed so large a block, it keeps the pages of smaller ones for reuse, and
        # so each launch's arrays do not fault theirs in again. This one's are never touched.
        bytes(31 << 20)
