"""Reading a file within a limit, and writing one so that a reader never finds a part."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from opkit.spec.errors import InputError
from opkit.spec.findings import shown

MAX_DATA_BYTES = 64 << 20
_STREAMS = (Path("/dev"), Path("/dev/fd"))


def read_data(path: Path) -> bytes:
    """A table, a baseline or the like, even from a pipe. Raises InputError."""
    try:
        with path.open("rb") as file:
            data = file.read(MAX_DATA_BYTES + 1)
    except OSError as error:
        raise InputError(f"cannot read {shown(path)}: {error.strerror}") from None
    if len(data) > MAX_DATA_BYTES:
        raise InputError(f"{shown(path)} is larger than the limit of {MAX_DATA_BYTES:,} B")
    return data


def require_format(path: Path, found: object, known: int) -> None:
    if type(found) is not int or found != known:
        advice = "; upgrade opkit" if isinstance(found, int) and found > known else ""
        message = f"{shown(path)} has format {found!r:.20}, but opkit reads format {known}"
        raise InputError(message + advice)


def cache_folder() -> Path:
    from platformdirs import user_cache_dir

    return Path(os.environ.get("OPKIT_CACHE_DIR") or user_cache_dir("opkit"))


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """Raises InputError if the place cannot be written."""
    partial = path.with_name(f".{path.name}.{os.getpid()}.partial")
    try:
        if path.parent in _STREAMS:  # as root, /dev/null could be replaced
            with path.open("ab") as file:
                yield file
            return
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            with partial.open("wb") as file:
                yield file
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(f"cannot write {shown(path)}: {error.strerror}") from None
