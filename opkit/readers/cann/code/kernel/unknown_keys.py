"""Why a kernel's keys may not be known."""

from __future__ import annotations

from opkit.spec.findings import Location


class UnknownKeysError(Exception):
    """The keys cannot be worked out."""

    def __init__(self, reason: str, location: Location) -> None:
        super().__init__(reason)
        self.location = location
