"""The rule that compares operators with one another."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from opkit.readers.cann.layout import repository_root
from opkit.readers.model import Reading
from opkit.rules.registry import explain
from opkit.spec.findings import Finding, Location, Related, Severity

DUPLICATE_OPERATOR = "duplicate-operator"

explain(
    DUPLICATE_OPERATOR,
    "check",
    """Two operators have one name, or one type.

    Only one of them can be registered, and a name on the command line could mean either. This
    happens when an operator is copied to start another: change the name and the type in the copy.

    CANN operators are compared only with those that are built with them, so a namesake under
    experimental/ or in another project is fine. MindSpore allows one registration of an operator
    for static shapes and one for dynamic shapes. For both kinds it is a warning, since a build or
    an import may pick just one of the two.
    """,
)


class Claim(NamedTuple):
    """Something that only one operator of a registry can have."""

    kind: str
    registry: str
    field: str
    value: str
    location: Location


def claims_of(reading: Reading) -> Iterator[Claim]:
    if (spec := reading.spec) is None:
        return
    if info := reading.op_info:
        if info.name:
            yield Claim(reading.kind, info.registry, "name", spec.name, spec.location)
        return
    registry = ""
    if reading.kind == "cann":
        # One build takes the families of one folder, or the operators of one project.
        registry = str(max(repository_root(reading.path), reading.path.parent.parent))
    yield Claim(reading.kind, registry, "name", spec.name, spec.location)
    yield Claim(reading.kind, registry, "type", spec.type, spec.location)


def find_duplicates(operators: Iterable[Sequence[Claim]]) -> Iterator[Finding | None]:
    """For each operator, its first clash with an earlier one."""
    first: dict[tuple[str, ...], Claim] = {}
    for claims in operators:
        pairs = [(claim, first.setdefault(claim[:4], claim)) for claim in claims]
        yield next((_clash(claim, other) for claim, other in pairs if other is not claim), None)


def _clash(claim: Claim, other: Claim) -> Finding:
    message = f"two operators have the {claim.field} {claim.value}"
    advice = f"give each a {claim.field} of its own"
    if claim.kind == "mindspore":
        message = f"{claim.value} is registered twice for {claim.registry}"
        advice = "drop one, or give it another name"
    related = (Related(other.location, "the other is here"),)
    severity = Severity.ERROR if claim.kind == "package" else Severity.WARNING
    return Finding(DUPLICATE_OPERATOR, claim.location, message, related, advice, severity)
