"""For which keys a condition may hold, worked out for all of them at once."""

from __future__ import annotations

from collections.abc import Mapping
from functools import reduce
from typing import NamedTuple

from opkit.readers.cann.code.kernel.plain_keys import KEY_TESTS
from opkit.readers.cann.code.toolchain import TYPE_CODES
from opkit.readers.cann.cpp.constants import Constants
from opkit.readers.cann.cpp.expressions import (
    TYPE_PREFIX,
    Expression,
    Operation,
    evaluate,
    names_in,
)
from opkit.spec.keys import PLAIN_AXIS, KeySpace, number

Bindings = Mapping[str, Expression]
"""What the names in scope stand for, in terms of the key's fields."""
_FIELD = "key."
_MAX_NAMES = 200


class Outcome(NamedTuple):
    """Masks of keys. A key for which the condition cannot be decided is in both."""

    holds: int
    fails: int
    is_on_key: bool

    def negated(self) -> Outcome:
        return Outcome(self.fails, self.holds, self.is_on_key)

    def both(self, other: Outcome) -> Outcome:
        is_on_key = self.is_on_key or other.is_on_key
        return Outcome(self.holds & other.holds, self.fails | other.fails, is_on_key)


def field(name: str) -> Expression:
    """Stands for a field of the key, and for nothing that C++ could declare."""
    return _FIELD + name


def bound(tree: Expression, bindings: Bindings) -> Expression:
    if isinstance(tree, str):
        return bindings.get(tree.removeprefix(TYPE_PREFIX), tree)
    if not isinstance(tree, Operation):
        return tree
    operands = tuple(bound(operand, bindings) for operand in tree.operands)
    if tree.symbol == "()" and operands[0] in KEY_TESTS:
        key = bindings.get(PLAIN_AXIS)
        return Operation("||", tuple(Operation("==", (key, each)) for each in operands[1:]))
    return Operation(tree.symbol, operands)


def bind_constant(tree: Expression, bindings: Bindings) -> Expression:
    """Constants that each use the last one twice would otherwise double in size for ever."""
    tree = bound(tree, bindings)
    return tree if sum(1 for _ in names_in(tree)) <= _MAX_NAMES else None


def _fields_in(tree: Expression) -> list[str]:
    return [name for name in dict.fromkeys(names_in(tree)) if name.startswith(_FIELD)]


class Conditions:
    def __init__(self, space: KeySpace, constants: Constants) -> None:
        self.everything = space.index.everything
        self._masks = space.index.masks
        self._constants = constants
        self._outcomes: dict[Expression, Outcome] = {}
        self._values: dict[str, int | None] = {}

    def outcome(self, tree: Expression) -> Outcome:
        """Of a condition whose names are bound."""
        if tree not in self._outcomes:
            self._outcomes[tree] = self._work_out(tree)
        return self._outcomes[tree]

    def _work_out(self, tree: Expression) -> Outcome:
        if not isinstance(tree, Operation) or tree.symbol not in ("!", "&&", "||"):
            return self._compare(tree)
        parts = (self.outcome(operand) for operand in tree.operands)
        always = Outcome(self.everything, 0, False)
        if tree.symbol == "&&":
            return reduce(Outcome.both, parts, always)
        none_holds = reduce(Outcome.both, map(Outcome.negated, parts), always)
        return none_holds.negated() if tree.symbol == "||" else none_holds

    def _compare(self, tree: Expression) -> Outcome:
        cases: list[tuple[dict[str, int], int]] = [({}, self.everything)]
        fields = _fields_in(tree)
        for name in fields:
            cases = [
                ({**values, name: number(value)}, mask & having)
                for values, mask in cases
                for value, having in self._masks.get(name.removeprefix(_FIELD), {}).items()
                if mask & having
            ]
        constants = {name: self._constant(name) for name in names_in(tree) if name not in fields}
        holds = fails = 0
        for values, mask in cases:
            result = evaluate(tree, (constants | values).get)
            holds |= mask if result != 0 else 0
            fails |= mask if not result else 0
        return Outcome(holds, fails, bool(fields))

    def _constant(self, name: str) -> int | None:
        if name not in self._values:
            is_type = name.startswith(TYPE_PREFIX)
            look_up = TYPE_CODES.get if is_type else self._constants.named
            self._values[name] = look_up(name.removeprefix(TYPE_PREFIX))
        return self._values[name]
