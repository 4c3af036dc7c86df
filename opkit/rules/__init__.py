"""Consistency rules, and the explanation of every rule that opkit reports under."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from importlib import import_module
from pkgutil import walk_packages

from opkit.dispatch import Table
from opkit.readers.model import Build, Reading
from opkit.rules.duplicates import find_duplicates
from opkit.rules.registry import RULES, Rule, Subject
from opkit.spec.findings import Finding, Severity, Unread

__all__ = ["RULES", "Rule", "Verdict", "check"]

for _module in walk_packages(__path__, f"{__name__}."):
    import_module(_module.name)  # each module declares its rules


@dataclass(frozen=True)
class Verdict:
    readings: Sequence[Reading]
    tables: Sequence[Table]
    findings: Sequence[Finding]
    unread: Sequence[Unread]

    def fails(self, strict: bool = False) -> bool:
        failing = (Severity.ERROR, Severity.WARNING) if strict else (Severity.ERROR,)
        return any(f.severity in failing for f in self.findings) or (strict and bool(self.unread))


def check(readings: Sequence[Reading]) -> Verdict:
    """Run every rule on every operator."""
    tables: list[Table] = []
    findings: list[Finding] = []
    for reading in readings:
        builds = [Subject(reading, build) for build in reading.builds]
        tables += (subject.table for subject in builds)
        findings += _findings(reading, builds)
    findings += find_duplicates(readings)
    unread = dict.fromkeys(entry for reading in readings for entry in reading.unread)
    return Verdict(readings, tables, findings, list(unread))


def _findings(reading: Reading, builds: list[Subject]) -> list[Finding]:
    subjects = {
        "operator": [Subject(reading, Build(reading.spec, None))] if reading.spec else [],
        "build": builds,
        "code": [subject for subject in builds if subject.build.code],
    }
    found = list(reading.findings)
    for rule in RULES.values():
        for subject in subjects[rule.scope] if rule.check else ():
            found += rule.run(subject)
    named = (replace(finding, op=reading.name) for finding in dict.fromkeys(found))
    return sorted(named, key=lambda finding: finding.location)
