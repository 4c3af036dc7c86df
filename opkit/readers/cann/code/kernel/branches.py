"""Following every key through a kernel's entry, to what it runs and the struct that it fetches."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from opkit.readers.cann.code.kernel import conditions
from opkit.readers.cann.code.kernel.conditions import (
    Bindings,
    Conditions,
    Outcome,
    bind_constant,
    bound,
)
from opkit.readers.cann.code.kernel.guards import Guards
from opkit.readers.cann.code.kernel.statements import Choice, Simple, Statement, read_body
from opkit.readers.cann.cpp.brackets import bare, split
from opkit.readers.cann.cpp.constants import Constants
from opkit.readers.cann.cpp.expressions import Expression, expression
from opkit.readers.cann.cpp.outline import Definition, declared_names
from opkit.readers.cann.cpp.source import Text
from opkit.spec.findings import Location
from opkit.spec.keys import PLAIN_AXIS, KeySpace
from opkit.spec.operator import Reference

_MAX_CALL_DEPTH = 4
_MAX_HELPERS = 2000
_FETCH = re.compile(r"GET_TILING_DATA(\w*)\s*\(\s*([^,]*),")
_CONSTANT = re.compile(r"(?:static\s+)?const(?:expr)?\s[\w\s:]*?\b(\w+)\s*=(.*);", re.DOTALL)
_ALIAS = re.compile(r"using\s+(\w+)\s*=\s*(?:typename\s+)?([\w:]+)")
_OBJECT = re.compile(
    r"(?!return\b)([\w:]+)(?:\s*<.*>\s*|\s+)(\w+)\s*[({;]|auto\s+(\w+)\s*=\s*([\w:]+)", re.DOTALL
)
_METHOD = re.compile(r"(\w+)\s*(?:\.|->)\s*(?:template\s+)?(\w+)\b(?!\s*=)")
_FUNCTION = re.compile(r"(?:return\s+)?([\w:]+)\s*(?:<(.*?)>\s*)?\(", re.DOTALL)
_WORD = re.compile(r"\w+")
_NOT_A_TENSOR = re.compile("tiling|work_?space|pipe", re.IGNORECASE)
_PLUMBING = ("GlobalTensor", "TPipe", "ListTensorDesc")


class Step(NamedTuple):
    """A statement, and the keys that may reach it."""

    reference: Reference
    keys: int
    is_on_key: bool
    """Whether it lies in a branch on the key."""
    is_sure: bool
    """Whether nothing but the key decides that it runs."""


@dataclass
class Paths:
    """Sets of keys are masks over the selected keys."""

    runs: list[Step] = field(default_factory=list)
    """Classes and functions that are given the operator's tensors."""
    fetches: list[Step] = field(default_factory=list)
    """Structs. The name is empty for the default one."""
    arms: list[tuple[Location, int]] = field(default_factory=list)
    """The innermost branches on the key, and the keys that take each."""
    shadowed: list[tuple[Location, int]] = field(default_factory=list)
    """Branches that are never taken, as earlier ones take all their keys."""
    escapes: int = 0
    """The keys for which the tiling pointer goes to code that was not followed."""
    is_whole: bool = True

    def handled(self, everything: int) -> int:
        """An empty branch handles its key. A preamble that only sometimes runs handles none."""
        on_key = [position for position, step in enumerate(self.runs) if step.is_on_key]
        if not on_key or not self.is_whole:
            return everything
        handled = 0
        for position, step in enumerate(self.runs):
            if step.is_on_key or step.is_sure or position > on_key[-1]:
                handled |= step.keys
        for _, keys in self.arms:
            handled |= keys
        return handled


class _Scope(NamedTuple):
    """A function that is being followed."""

    origin: Location
    guards: Guards
    tensors: set[str]
    tiling: set[str]
    bindings: dict[str, Expression]
    types: dict[str, str]
    depth: int = 0
    is_on_key: bool = False
    is_sure: bool = True

    def at(self, line: int) -> Location:
        return Location(self.origin.file, self.origin.line + line)

    def guard(self, line: int) -> Outcome:
        return self.guards.at(self.origin.line + line)


def follow(text: Text, entry: Definition, space: KeySpace, constants: Constants) -> Paths:
    names = [PLAIN_AXIS] if space.is_plain else _template_parameters(entry, constants)
    bindings = {
        name: conditions.field(axis.name) for name, axis in zip(names, space.axes, strict=False)
    }
    walk = _Walk(Conditions(space, constants), constants)
    walk.function(text, entry, bindings, space.index.everything, None)
    return walk.paths


def _template_parameters(function: Definition, constants: Constants) -> list[str]:
    return function._replace(prefix=constants.unit.expand(function.prefix)).template_parameters


class _Walk:
    def __init__(self, tests: Conditions, constants: Constants) -> None:
        self.paths = Paths()
        self._tests = tests
        self._constants = constants
        self._unit = constants.unit
        self._helpers: dict[str, tuple[Text, Definition] | None] = {}
        self._followed = 0

    def function(
        self, text: Text, function: Definition, bindings: Bindings, keys: int, caller: _Scope | None
    ) -> None:
        unit, origin = self._unit, text.location(function.opening)
        lines = range(origin.line, text.location(function.end).line)
        within = (guard for guard in unit.guards.get(text.path, ()) if guard.first in lines)
        guards = Guards(within, self._tests, bindings)
        names = declared_names(unit.expand(function.parameter_list))
        # An entry ends with the workspace and the tiling data, whatever it calls them.
        tensors = {n for n in (names if caller else names[:-2]) if not _NOT_A_TENSOR.search(n)}
        tiling = {n for n in names if "tiling" in n.lower()} if caller else set(names[-1:])
        scope = _Scope(origin, guards, tensors, tiling, dict(bindings), {})
        if caller:
            scope = scope._replace(
                depth=caller.depth + 1, is_on_key=caller.is_on_key, is_sure=caller.is_sure
            )
        body = read_body(unit.expand(text.code[function.opening : function.end]))
        self.paths.is_whole &= body.is_whole
        self._block(body.statements, keys, scope)
        for line, taken in guards.innermost_on_key():
            self.paths.arms.append((Location(text.path, line), keys & taken))

    def _block(self, statements: Sequence[Statement], keys: int, scope: _Scope) -> int:
        """Returns the keys that may get to its end."""
        for statement in statements:
            if isinstance(statement, Choice):
                keys = self._choice(statement, keys, scope)
                continue
            guard = scope.guard(statement.line)
            if keys & guard.holds:
                self._simple(statement, keys & guard.holds, _inside(scope, guard, keys))
                keys &= guard.fails if statement.code.startswith("return") else keys
        return keys

    def _choice(self, choice: Choice, keys: int, scope: _Scope) -> int:
        tests = [self._tests.outcome(bound(arm.condition, scope.bindings)) for arm in choice.arms]
        is_on_key = any(test.is_on_key for test in tests)
        inner, arriving, after = scope._replace(is_on_key=scope.is_on_key or is_on_key), keys, 0
        for test, (_, body, line) in zip(tests, choice.arms, strict=True):
            outcome = scope.guard(line).both(test)
            inner, known = _inside(inner, outcome, keys), len(self.paths.arms)
            if taken := keys & outcome.holds:
                after |= self._block(body, taken, inner)
            elif test.is_on_key and arriving & outcome.holds & ~test.fails:
                self.paths.shadowed.append((scope.at(line), arriving & outcome.holds))
            if is_on_key and known == len(self.paths.arms):
                self.paths.arms.append((scope.at(line), taken))
            keys &= outcome.fails
        return after | keys

    def _simple(self, statement: Simple, keys: int, scope: _Scope) -> None:
        code, location = statement.code, scope.at(statement.line)

        def step(name: str) -> Step:
            return Step(Reference(bare(name), location), keys, scope.is_on_key, scope.is_sure)

        if fetch := _FETCH.match(code):
            self.paths.fetches.append(step(fetch[2] if fetch[1] else ""))
            return
        if constant := _CONSTANT.match(code):
            scope.bindings[constant[1]] = bind_constant(expression(constant[2]), scope.bindings)
        words = set(_WORD.findall(code))
        call = _FUNCTION.match(code)
        if call and self._followed_into(call, keys, scope):
            return
        if words & scope.tiling and not code.startswith("(void)"):
            self.paths.escapes |= keys
        if name := _what_runs(code, call, bool(words & scope.tensors), scope.types):
            self.paths.runs.append(step(name))

    def _followed_into(self, call: re.Match[str], keys: int, scope: _Scope) -> bool:
        """Follows a call, if it is of a function that carries on with the dispatch."""
        name = bare(call[1])
        if name not in self._helpers:
            self._helpers[name] = self._helper(name)
        helper = self._helpers[name]
        if not helper or scope.depth >= _MAX_CALL_DEPTH or self._followed >= _MAX_HELPERS:
            return False
        self._followed += 1
        text, function = helper
        given = (bound(expression(each), scope.bindings) for each in split(call[2] or ""))
        names = _template_parameters(function, self._constants)
        bindings = dict.fromkeys(names) | dict(zip(names, given, strict=False))
        bindings[PLAIN_AXIS] = scope.bindings.get(PLAIN_AXIS)
        self.function(text, function, bindings, keys, scope)
        return True

    def _helper(self, name: str) -> tuple[Text, Definition] | None:
        found = [
            (text, function)
            for text in self._unit.texts
            if not name.isupper()
            and (text.mentions("GET_TILING_DATA") or text.mentions("TILING_KEY_"))
            for function in text.functions
            if function.name == name and not function.owner
        ]
        if len(found) != 1:
            return None
        text, function = found[0]
        body = self._unit.expand(text.code[function.opening : function.end])
        return found[0] if "GET_TILING_DATA" in body or "TILING_KEY_" in body else None


def _inside(scope: _Scope, guard: Outcome, keys: int) -> _Scope:
    is_sure = scope.is_sure and not guard.holds & guard.fails & keys
    if is_sure == scope.is_sure and not guard.is_on_key:
        return scope
    return scope._replace(is_on_key=scope.is_on_key or guard.is_on_key, is_sure=is_sure)


def _what_runs(
    code: str, call: re.Match[str] | None, takes_tensor: bool, types: dict[str, str]
) -> str | None:
    """The class or function that a statement sets to work. Notes declarations in `types`."""
    name = None
    if alias := _ALIAS.match(code):
        types[alias[1]] = alias[2]
    elif method := _METHOD.match(code):
        name = types.get(method[1]) if takes_tensor or "Process" in method[2] else None
    elif call:
        is_launch = takes_tensor or (call[2] is not None and "cast" not in call[1])
        name = types.get(call[1], call[1]) if is_launch else None
    elif declared := _OBJECT.match(code):
        type_ = declared[1] or declared[4]
        types[declared[2] or declared[3]] = types.get(type_, type_)
        name = types.get(type_, type_) if takes_tensor and declared[1] else None
    return None if name is None or bare(name) in _PLUMBING else name
