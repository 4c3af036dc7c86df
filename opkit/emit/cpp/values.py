"""What a Python expression has become: C++ code, its type, and what is known of its value."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from enum import IntEnum
from typing import Any, NamedTuple

from opkit.portable.constants import VARIES
from opkit.portable.modules import Symbol
from opkit.spec.dtypes import DType
from opkit.spec.words import listing

NUMBERS = ("bool", "int", "number", "float")
"""Each holds those before it. A `number` is an int or a float, as a tensor's dtype decides."""
HANDLES = ("Local", "Global", "Queue", "Core")
"""Through these a function can change what its caller sees."""
BY_REFERENCE = ("Queue", "Core")
"""A copy of one of these would not be the same thing."""
MEMBERS = ("first", "second", "third", "fourth", "fifth", "sixth", "seventh", "eighth")
"""The names of a tuple's items in C++."""


class Precedence(IntEnum):
    """That of a C++ expression's outermost operator, loosest first."""

    CHOICE, OR, AND, BIT_OR, BIT_XOR, BIT_AND, EQUALITY = range(7)
    ORDER, SHIFT, SUM, PRODUCT, UNARY, ATOM = range(7, 13)


class Effect(IntEnum):
    """What working an expression out may do. It decides whether the order of two matters."""

    PURE = 0
    READS = 1  # or may refuse the input
    WRITES = 2


class Origin(IntEnum):
    """What Python holds where a kernel has a float32."""

    EXACT = 0  # the same number
    LOOSE = 1  # a double that rounds to it
    DEVICE = 2  # a float from a tensor or a struct, with which the model too computes in float32


class Element(NamedTuple):
    """A dtype in a kernel: a C++ type, and every dtype that it may stand for."""

    code: str
    choices: frozenset[DType]


class Known(NamedTuple):
    """What holds for every value that an expression takes."""

    least: int | None = None
    """A lower bound of an int."""
    words: frozenset[str] = frozenset()
    """The values that a str may have."""
    origin: Origin = Origin.EXACT
    is_list: bool = False
    """Whether Python may hold this array as a list, whatever its annotation says."""

    def either(self, other: Known) -> Known:
        least = None if self.least is None or other.least is None else min(self.least, other.least)
        origin = max(self.origin, other.origin)
        return Known(least, self.words | other.words, origin, self.is_list or other.is_list)


NO_VALUE_YET = Known(least=1)
"""The best case, which each value that a place is given can only make worse."""


@dataclass(frozen=True)
class CType:
    kind: str
    """A scalar's name, a class of opkit.lang, or array, tuple, optional, struct or none.

    `either` is a union, `message` an f-string, and `element` a tensor's element in its own dtype.
    """
    args: tuple[CType, ...] = ()
    symbol: Symbol | None = None
    element: Element | None = None
    form: str = field(default="", compare=False)
    """Which C++ type of its kind it is: a queue's class, `Shape`, or `field` for a C array."""
    present: Value | None = field(default=None, compare=False)
    """Whether an optional is there, if the compiler knows. C++ then holds just its content."""
    known: Known = field(default=Known(), compare=False)

    def __str__(self) -> str:
        if self.kind == "optional":
            return f"{self.args[0]} | None"
        if self.kind == "element" and self.element:
            return f"an element of {listing(sorted(map(str, self.element.choices)), 'or')}"
        name = self.symbol.name if self.symbol else {"array": "list"}.get(self.kind, self.kind)
        return f"{name}[{', '.join(map(str, self.args))}]" if self.args else name

    def parts(self) -> Iterator[CType]:
        """Itself, and every type within it."""
        yield self
        for argument in self.args:
            yield from argument.parts()

    def holds(self, *kinds: str) -> bool:
        """Whether it is of one of some kinds, or has such a type within it."""
        return self.kind in kinds or any(argument.holds(*kinds) for argument in self.args)

    def mapped(self, function: Callable[[CType], CType]) -> CType:
        """With each of `parts` changed, in their order."""
        outer = function(self)
        if not self.args:
            return outer
        return replace(outer, args=tuple(argument.mapped(function) for argument in self.args))

    @property
    def has_dtype(self) -> bool:
        return bool(self.element) or any(argument.has_dtype for argument in self.args)

    def at_least(self, least: int | None) -> CType:
        return replace(self, known=self.known._replace(least=least))

    def as_list(self, is_list: bool = True) -> CType:
        return replace(self, known=self.known._replace(is_list=is_list))


BOOL, INT, FLOAT, NONE = CType("bool", known=Known(0)), CType("int"), CType("float"), CType("none")
COUNT = INT.at_least(0)


class ByDtype(NamedTuple):
    """A compile-time value for each dtype that one C++ type may stand for."""

    subject: str
    """The C++ type."""
    values: Mapping[DType, Any]


class Value(NamedTuple):
    code: str
    type: CType
    precedence: Precedence = Precedence.ATOM
    constant: Any = VARIES
    """Its value in Python, if that is always the same. For a `field` array, its length."""
    is_static: bool = False
    """Whether the C++ compiler can work it out."""
    effect: Effect = Effect.PURE
    is_narrow: bool = False
    """Whether C++ gives it a narrower type than Python's: `int` for 1, and `char*` for a string."""
    by_dtype: ByDtype | None = None
    items: tuple[Value, ...] | None = None
    """Of a tuple or a list that is written out, or the pieces of a message."""
    arms: tuple[Value, Value, Value] | None = None
    """Of a conditional, after its test."""
    sides: tuple[Value, str, Value] | None = None
    """Of arithmetic, around its operator."""
    variable: Variable | None = None
    """If it is nothing but the read of one."""
    is_fresh: bool = False
    """Whether no other name has this list or this queue."""
    stored: Value | None = None
    """For a tensor's element, the same in the tensor's own dtype."""

    def __str__(self) -> str:
        return self.code

    def at(self, precedence: int) -> str:
        """The code, for a place where it must bind at least so tightly."""
        return self.code if self.precedence >= precedence else f"({self.code})"

    @property
    def atom(self) -> str:
        return self.at(Precedence.ATOM)

    @property
    def is_repeatable(self) -> bool:
        """Whether its code costs nothing to write twice."""
        return self.is_static or bool(re.fullmatch(r"(?:[\w.]|->)+", self.code))

    @property
    def least(self) -> int | None:
        return self.type.known.least

    @property
    def is_pure(self) -> bool:
        return self.effect is Effect.PURE

    @property
    def is_decided(self) -> bool:
        """Whether its constant can stand in for it."""
        return self.constant is not VARIES and self.is_pure

    @property
    def is_count(self) -> bool:
        """Whether it is never negative."""
        return self.least is not None and self.least >= 0


@dataclass(eq=False)
class Variable:
    name: str
    type: CType
    spelled: str
    """Its type in C++."""
    depth: int = 0
    """How many loops and run-time branches lie around its declaration."""
    value: Value | None = None
    """If it is constexpr."""
    parameter: str | None = None
    """Its name in Python, if it is one."""
    is_changed: bool = False
    is_counter: bool = False
    """Whether a loop counts with it."""
    is_shared: bool = False
    """Whether another name may have the same list."""
    edited_in: set[object] = field(default_factory=set)
    """The loops in which an item of it is assigned."""


def made_from(
    code: str,
    type_: CType,
    *operands: Value,
    precedence: Precedence = Precedence.ATOM,
    pure: bool = True,
) -> Value:
    """An expression over some operands. Only a `pure` one can be a compile-time constant."""
    effect = max((each.effect for each in operands), default=Effect.PURE)
    if any(each.variable and each.type.kind == "array" for each in operands):
        effect = max(effect, Effect.READS)  # its items may be assigned
    is_static = pure and type_.kind in NUMBERS and all(each.is_static for each in operands)
    return Value(code, type_, precedence, is_static=is_static, effect=effect)


def truth(outcome: bool) -> Value:
    type_ = BOOL.at_least(int(outcome))
    return Value(str(outcome).lower(), type_, constant=outcome, is_static=True)


def called(name: str, type_: CType, *arguments: Value) -> Value:
    return made_from(f"{name}({', '.join(map(str, arguments))})", type_, *arguments)


def folded(result: Value, function: Callable[..., Any], *operands: Value) -> Value:
    """With its value, or its value for each dtype, if the operands have theirs."""
    tables = [each.by_dtype for each in operands if each.constant is VARIES]
    try:
        if not tables:
            return result._replace(constant=function(*(each.constant for each in operands)))
        if not tables[0] or any(not t or t.subject != tables[0].subject for t in tables):
            return result
        values = {
            dtype: function(
                *(v.by_dtype.values[dtype] if v.by_dtype else v.constant for v in operands),
            )
            for dtype in tables[0].values
        }
    except (ArithmeticError, KeyError, ValueError):
        return result
    if result.type.kind == "bool" and len(outcomes := set(values.values())) == 1:
        return result._replace(constant=outcomes.pop())
    return result._replace(by_dtype=ByDtype(tables[0].subject, values))
