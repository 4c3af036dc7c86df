"""Running the rules on an operator, and what is kept of it afterwards."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from opkit.readers.faults import OWN_FAULT, cut_short
from opkit.readers.model import Build, Reading
from opkit.rules.duplicates import Claim, claims_of, find_duplicates
from opkit.rules.package.creators import Offer, find_rivals, offers_of
from opkit.rules.registry import Subject, load
from opkit.spec.findings import Finding, Severity, Unread


class Checked(NamedTuple):
    """One operator's outcome. It is plain data, to cross between processes and to be cached."""

    name: str
    path: Path
    findings: tuple[Finding, ...]
    unread: tuple[Unread, ...]
    claims: tuple[Claim, ...]
    has_spec: bool
    was_read: bool
    """Whether anything is known of it, if only that it is broken."""
    signatures: int
    keys: int
    offers: tuple[Offer, ...] = ()

    @property
    def met_own_fault(self) -> bool:
        return any(reason.startswith(OWN_FAULT) for _, reason in self.unread)


@dataclass(frozen=True)
class Verdict:
    operators: Sequence[Checked]
    hidden: Counter[str] = field(default_factory=Counter)
    """How many findings are left out, by the reason."""
    accepted: frozenset[Unread] = frozenset()
    """What a baseline knows to be unread. It is still listed, but does not fail."""
    excluded: int = 0
    """Operators that the settings kept from being read."""
    mended: int = 0
    """Entries of the baseline that no longer occur."""

    @cached_property
    def findings(self) -> list[Finding]:
        return [finding for operator in self.operators for finding in operator.findings]

    @cached_property
    def unread(self) -> list[Unread]:
        return list(dict.fromkeys(each for operator in self.operators for each in operator.unread))

    @property
    def read_nothing(self) -> bool:
        return bool(self.operators) and not any(each.was_read for each in self.operators)

    def fails(self, strict: bool = False) -> bool:
        failing = (Severity.ERROR, Severity.WARNING) if strict else (Severity.ERROR,)
        if any(finding.severity in failing for finding in self.findings):
            return True
        return self.read_nothing or (strict and not self.accepted.issuperset(self.unread))


def examine(reading: Reading) -> Checked:
    """Run the rules that look at one operator. One that fails does not stop the others."""
    builds = [Subject(reading, build) for build in reading.builds]
    sound = [subject for subject in builds if not subject.code.is_garbled]
    subjects = {
        "operator": [Subject(reading, Build(reading.spec, None))] if reading.spec else [],
        "build": sound,
        "code": [subject for subject in sound if subject.build.code],
    }
    found: list[Finding] = []
    for check in (*load(reading.kind), *load("shared")):
        try:
            for subject in subjects[check.scope]:
                found += check.run(subject)
        except Exception as error:
            reading = cut_short(reading, f"applying {check.rule}", error)
    keys: set[int] = set()
    try:
        keys.update(key for subject in builds for key in subject.table.entries)
    except Exception as error:
        reading = cut_short(reading, "listing the keys", error)
    unique = dict.fromkeys((*reading.findings, *found))
    named = (replace(finding, op=reading.name) for finding in unique)
    return Checked(
        reading.name,
        reading.path,
        tuple(sorted(named, key=lambda finding: finding.location)),
        tuple(dict.fromkeys(reading.unread)),
        tuple(claims_of(reading)),
        has_spec=reading.spec is not None,
        was_read=reading.spec is not None or bool(unique),
        signatures=len(reading.spec.signatures) if reading.spec else 0,
        keys=len(keys),
        offers=tuple(offers_of(reading.path, reading.spec)) if reading.spec else (),
    )


def compared(operators: Sequence[Checked]) -> list[Checked]:
    """Add what shows only when operators are set side by side."""
    clashes = find_duplicates([operator.claims for operator in operators])
    rivals = find_rivals([operator.offers for operator in operators])
    outcomes = []
    for operator, clash, others in zip(operators, clashes, rivals, strict=True):
        added = (replace(found, op=operator.name) for found in (clash, *others) if found)
        outcomes.append(operator._replace(findings=(*operator.findings, *added)))
    return outcomes
