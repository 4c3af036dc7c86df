"""The exceptions that reach opkit's users."""

from __future__ import annotations

from opkit.spec.findings import Finding, Location, Related


class OpkitError(Exception):
    """The base of every error that opkit raises on purpose."""


class InputError(OpkitError, ValueError):
    """An argument that opkit, or the operator, does not accept."""

    def __init__(self, message: str, location: Location | None = None) -> None:
        super().__init__(message)
        self.location = location
        """The operator's line that refused it, if one did."""


class KernelError(OpkitError):
    """The operator is broken: `findings` says how."""

    def __init__(self, *findings: Finding) -> None:
        super().__init__(*findings)
        self.findings = findings

    def __str__(self) -> str:
        return "\n".join(map(str, self.findings))


class UnsupportedError(OpkitError):
    """Something valid that opkit cannot run."""


def fault(
    rule: str, location: Location, message: str, advice: str = "", *related: Related
) -> KernelError:
    return KernelError(Finding(rule, location, message, related, advice))


def out_of_memory(error: MemoryError) -> UnsupportedError:
    detail = f" ({error})" if str(error) else ""
    return UnsupportedError(f"out of memory{detail}; try a smaller input, and see `ulimit -v`")
