"""A package that is not yet written."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Literal, NamedTuple


class Draft(NamedTuple):
    files: Mapping[str, bytes]
    origin: str
    """Where it comes from, in words."""
    kind: Literal["template", "copy", "skeleton"]
    notes: tuple[str, ...] = ()
    """How it differs from its source."""
