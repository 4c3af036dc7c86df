"""The folders that ship with opkit."""

from __future__ import annotations

from pathlib import Path
from typing import Literal


def bundled(name: Literal["ops", "scaffolds"]) -> Path:
    """A wheel holds these inside the package, and a checkout beside it."""
    package = Path(__file__).resolve().parent.parent
    return package / name if (package / name).is_dir() else package.parent / name
