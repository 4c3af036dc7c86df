"""What becomes of an exception in opkit's own code, so that one operator never stops a run."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path

from opkit.readers.model import Reading
from opkit.spec.errors import KernelError
from opkit.spec.findings import Unread

OWN_FAULT = "opkit failed"
"""How the reason for such an `Unread` starts."""


def own_fault(path: Path, doing: str, error: Exception) -> Unread:
    from traceback import extract_tb

    frame = extract_tb(error.__traceback__)[-1]
    cause = f"{type(error).__name__} at {Path(frame.filename).name}:{frame.lineno}"
    return Unread(path, f"{OWN_FAULT} while {doing} ({cause}: {error!s:.200})")


def cut_short(reading: Reading, doing: str, error: Exception) -> Reading:
    """What had been read, with the reason why the rest was not."""
    if isinstance(error, KernelError):
        return replace(reading, findings=(*reading.findings, *error.findings))
    return replace(reading, unread=(*reading.unread, own_fault(reading.path, doing, error)))
