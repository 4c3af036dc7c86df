"""Writing a file so that a reader finds the old contents or the new, and never a part."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from opkit.spec.errors import InputError
from opkit.spec.findings import shown


def cache_folder() -> Path:
    from platformdirs import user_cache_dir

    return Path(os.environ.get("OPKIT_CACHE_DIR") or user_cache_dir("opkit"))


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """Raises InputError if the place cannot be written."""
    partial = path.with_name(f".{path.name}.{os.getpid()}.partial")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            with partial.open("wb") as file:
                yield file
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(f"cannot write {shown(path)}: {error.strerror}") from None
