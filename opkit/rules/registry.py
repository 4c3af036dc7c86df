"""How a rule is declared.

A rule's text feeds `opkit explain` and the rule page. It ends with an example: a diff that mends
the fault in the package that `opkit new my_op` writes, or in the tests' own C++ operator. The
tests undo it and expect the rule.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property
from inspect import cleandoc
from typing import Literal, NamedTuple

from opkit.dispatch import Table
from opkit.readers.model import Build, Code, Reading
from opkit.spec.findings import Finding, Location, Related, Severity
from opkit.spec.operator import OpSpec


class Problem(NamedTuple):
    """A finding, before it has its rule's name."""

    location: Location
    message: str
    help: str = ""
    related: Iterable[tuple[Location, str]] = ()
    severity: Severity | None = None
    """Only where it is not the rule's own."""


@dataclass(frozen=True)
class Subject:
    """One operator, or one of its builds, as a rule sees it."""

    reading: Reading
    build: Build

    @property
    def spec(self) -> OpSpec:
        return self.build.spec

    @property
    def code(self) -> Code:
        return self.build.code or Code()

    @property
    def is_package(self) -> bool:
        return self.reading.kind == "package"

    @cached_property
    def table(self) -> Table:
        return Table(self.spec, self.code.structs)


Scope = Literal["operator", "build", "code"]
"""What a check runs on: the whole operator, each of its builds, or each whose code was read."""
Check = Callable[[Subject], Iterable[Problem]]
Stage = Literal["check", "run", "check and run", "export"]


class Rule(NamedTuple):
    name: str
    severity: Severity
    stage: Stage
    text: str
    check: Check | None = None
    """None if a reader or the device model reports it."""
    scope: Scope = "operator"

    @property
    def summary(self) -> str:
        return " ".join(self.text.partition("\n\n")[0].split())

    @property
    def prose(self) -> str:
        return self.text.partition("```diff")[0].strip()

    @property
    def example(self) -> str:
        return self.text.partition("```diff\n")[2].removesuffix("```")

    @property
    def reported_by(self) -> str:
        if self.stage == "export":
            return "`opkit build`"
        return self.stage.replace("check", "`opkit check`").replace("run", "a launch")

    def run(self, subject: Subject) -> Iterable[Finding]:
        assert self.check is not None
        for location, message, advice, related, severity in self.check(subject):
            others = tuple(Related(*each) for each in related)
            yield Finding(self.name, location, message, others, advice, severity or self.severity)


RULES: dict[str, Rule] = {}


def rule(
    severity: Severity = Severity.ERROR, stage: Stage = "check", scope: Scope = "operator"
) -> Callable[[Check], Check]:
    """Declare a rule by its check. The function gives its name and its text."""

    def declare(check: Check) -> Check:
        name = check.__name__.replace("_", "-")
        RULES[name] = Rule(name, severity, stage, cleandoc(check.__doc__ or ""), check, scope)
        return check

    return declare


def explain(name: str, stage: Stage, text: str, severity: Severity = Severity.ERROR) -> None:
    """Declare a rule that is reported from elsewhere."""
    RULES[name] = Rule(name, severity, stage, cleandoc(text))
