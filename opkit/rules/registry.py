"""How a rule is declared.

A check's folder says which kind of operator it runs on. `also` gives a rule a check in another.

A rule's text feeds `opkit explain` and the rule page. It ends with an example: a diff that mends
the fault in the package that `opkit new my_op` writes, or in the tests' own C++ operator. The
tests undo it and expect the rule.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable
from functools import cache
from importlib import import_module
from inspect import cleandoc
from pkgutil import iter_modules
from typing import TYPE_CHECKING, Literal, NamedTuple

from opkit.dispatch import Table
from opkit.readers.model import Build, Code, Function, Reading
from opkit.spec.findings import Finding, Location, Related, Severity

if TYPE_CHECKING:
    from opkit.readers.cann.registration.model import Registration
    from opkit.readers.mindspore.model import OpInfo


class Problem(NamedTuple):
    """A finding, before it has its rule's name."""

    location: Location
    message: str
    help: str = ""
    related: Iterable[tuple[Location, str]] = ()
    severity: Severity | None = None
    """Only where it is not the rule's own."""


class Subject:
    """One operator, or one of its builds, as a rule sees it."""

    def __init__(self, reading: Reading, build: Build) -> None:
        self.reading, self.build, self.spec = reading, build, build.spec
        self.code = build.code or Code()
        self.table = Table(self.spec, self.code.structs)
        self.is_package = reading.kind == "package"

    @property
    def kernels(self) -> list[Function]:
        """Those that a variant names, and that exist."""
        names = dict.fromkeys(variant.kernel.name for variant in self.spec.variants)
        return [self.code.kernels[name] for name in names if name in self.code.kernels]

    @property
    def registration(self) -> Registration:
        """Only a CANN operator has one."""
        assert self.reading.registration is not None
        return self.reading.registration

    @property
    def op_info(self) -> OpInfo:
        """Only a MindSpore operator has one."""
        assert self.reading.op_info is not None
        return self.reading.op_info


Scope = Literal["operator", "build", "code"]
"""What a check runs on: the whole operator, each of its builds, or each whose code was read."""
Finder = Callable[[Subject], Iterable[Problem]]
Stage = Literal["check", "run", "check and run", "export"]


class Rule(NamedTuple):
    name: str
    severity: Severity
    stage: Stage
    text: str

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


class Check(NamedTuple):
    rule: str
    severity: Severity
    scope: Scope
    find: Finder

    def run(self, subject: Subject) -> Iterable[Finding]:
        for location, message, advice, related, severity in self.find(subject):
            others = tuple(Related(*each) for each in related)
            yield Finding(self.rule, location, message, others, advice, severity or self.severity)


DECLARED: dict[str, Rule] = {}
"""Those of the modules that have been imported. `catalogue.RULES` has them all."""
_CHECKS: dict[str, list[Check]] = {}
"""By module."""


def rule(
    severity: Severity = Severity.ERROR, stage: Stage = "check", scope: Scope = "operator"
) -> Callable[[Finder], Finder]:
    """Declare a rule by its check. The function gives its name and its text."""

    def declare(find: Finder) -> Finder:
        name = find.__name__.replace("_", "-")
        explain(name, stage, find.__doc__ or "", severity)
        return also(name, severity, scope)(find)

    return declare


def also(
    name: str, severity: Severity = Severity.ERROR, scope: Scope = "operator"
) -> Callable[[Finder], Finder]:
    """Add a check to a rule whose text is with another kind of operator."""

    def declare(find: Finder) -> Finder:
        _CHECKS.setdefault(find.__module__, []).append(Check(name, severity, scope, find))
        return find

    return declare


def explain(name: str, stage: Stage, text: str, severity: Severity = Severity.ERROR) -> None:
    """Declare a rule that is reported from elsewhere."""
    DECLARED[name] = Rule(name, severity, stage, cleandoc(text))


@cache
def load(folder: str) -> list[Check]:
    """Import the modules of a folder of `opkit.rules`, and give the checks that they declare."""
    package = import_module(f"opkit.rules.{folder}")
    found = iter_modules(package.__path__, f"{package.__name__}.")
    modules = [import_module(each.name) for each in found]
    return [check for module in modules for check in _CHECKS.get(module.__name__, ())]
