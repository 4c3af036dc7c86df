"""The keys that a host's plan stands for. The rules on keys and those on structs share this."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import islice, product

from opkit.dispatch import Entry
from opkit.readers.model import HostPlan
from opkit.rules.registry import Subject
from opkit.spec.findings import Severity
from opkit.spec.keys import MAX_KEYS, Axes
from opkit.spec.words import counted


def some_keys(entries: list[Entry]) -> str:
    """`key 3 (mode=rows) and 2 more keys`."""
    first, *rest = entries
    return f"{first} and {counted(len(rest), 'more key')}" if rest else str(first)


def choices(op: Subject, plan: HostPlan) -> Iterator[tuple[Axes, list[Entry]]]:
    """Each combination of the known values in a plan, and the selected keys that have it."""
    known = {name: values for name, values in (plan.axes or {}).items() if values}
    for values in islice(product(*known.values()), MAX_KEYS):
        axes = dict(zip(known, values, strict=True))
        yield axes, op.table.entries_with(axes)


def certainty(plan: HostPlan) -> Severity:
    """Where two axes vary, the host may never combine their values in every way."""
    varying = sum(len(values or ()) > 1 for values in (plan.axes or {}).values())
    return Severity.ERROR if plan.is_certain and varying <= 1 else Severity.WARNING
