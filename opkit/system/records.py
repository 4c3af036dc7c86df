"""Small values in the cache. One that is missing, cut short or changed reads as None."""

from __future__ import annotations

import hashlib
import json
import os
import sys
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

from opkit.system.files import replacing


def digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value).encode()).hexdigest()[:32]


def save(record: Path, value: object) -> None:
    with replacing(record) as file:
        file.write(json.dumps([digest([record.name, value]), value]).encode())


def load(record: Path) -> Any:
    with suppress(OSError, ValueError, TypeError, RecursionError):
        check, value = json.loads(record.read_bytes())
        if check == digest([record.name, value]):
            return value
    return None


@cache
def opkit_digest() -> str:
    """Of opkit's source and the Python that runs it, which every result depends on."""
    total = hashlib.sha256(sys.version.encode())
    for folder, _, names in sorted(os.walk(Path(__file__).parents[1])):
        for name in sorted(name for name in names if name.endswith(".py")):
            with suppress(OSError):  # an editor's lock, such as `.#core.py`, is a link to nowhere
                total.update(name.encode(errors="replace") + Path(folder, name).read_bytes())
    return total.hexdigest()
