"""Consistency rules, and the explanation of every rule that opkit reports under."""

from __future__ import annotations

from collections.abc import Iterable
from importlib import import_module
from pkgutil import walk_packages

from opkit.readers.model import Reading
from opkit.rules.registry import RULES, Rule
from opkit.rules.verdict import Verdict, compared, examine

__all__ = ["RULES", "Rule", "Verdict", "check"]

for _module in walk_packages(__path__, f"{__name__}."):
    if not _module.name.startswith(f"{__name__}.checking"):
        import_module(_module.name)  # each module declares its rules


def check(readings: Iterable[Reading]) -> Verdict:
    """Run every rule on every operator."""
    return Verdict(compared([examine(reading) for reading in readings]))
