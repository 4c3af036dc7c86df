"""The rule that compares operators with one another."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from opkit.readers.model import Reading
from opkit.rules.registry import explain
from opkit.spec.findings import Finding, Related
from opkit.spec.operator import OpSpec

explain(
    "duplicate-operator",
    "check",
    """Two operators have one name, or one type.

    Only one of them can be registered, and a name on the command line could mean either. This
    happens when a package is copied to start another: change `name` and `type` in the copy.
    """,
)


def find_duplicates(readings: Iterable[Reading]) -> Iterator[Finding]:
    first: dict[tuple[str, str, str], OpSpec] = {}
    for reading in readings:
        if (spec := reading.spec) is None:
            continue
        for field, value in (("name", spec.name), ("type", spec.type)):
            if (other := first.setdefault((reading.kind, field, value), spec)) is not spec:
                yield Finding(
                    "duplicate-operator",
                    spec.location,
                    f"two operators have the {field} {value}",
                    (Related(other.location, "the other is here"),),
                    f"give each a {field} of its own",
                    op=reading.name,
                )
                break
