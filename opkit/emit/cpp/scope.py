"""The state of one function's translation: its blocks, its names, and what it knows of dtypes."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import NoReturn

from opkit.emit.cpp import names
from opkit.emit.cpp.passes import Fact
from opkit.emit.cpp.text import Declaration, Node, initialiser
from opkit.emit.cpp.unit import Unit
from opkit.emit.cpp.values import (
    BY_REFERENCE,
    MEMBERS,
    ByDtype,
    CType,
    Element,
    Value,
    Variable,
)
from opkit.emit.rendering import refuse
from opkit.portable.modules import Module, Symbol
from opkit.spec.dtypes import DType
from opkit.spec.errors import KernelError
from opkit.spec.findings import Location

TUPLES = {2: "Pair", 3: "Triple"}


@dataclass(eq=False)
class Frame:
    """A C++ block."""

    depth: int = 0
    """How many loops and run-time branches lie around it."""
    is_loop: bool = False
    nodes: list[Node] = field(default_factory=list)
    variables: dict[str, Variable] = field(default_factory=dict)
    """By their names in Python."""
    aliases: dict[str, str] = field(default_factory=dict)
    """The name that a `using` gives a type."""


class Scope:
    def __init__(self, unit: Unit, module: Module, function: Symbol | None = None) -> None:
        self.unit, self.module, self.function = unit, module, function
        self.library, self.learnt, self.shared = unit.library, unit.learnt, unit.shared
        self.on_device = unit.library.on_device
        self.where = "in a kernel" if self.on_device else "in tiling"
        self.key = self.on_device, function
        """What is learnt of the function is kept under this."""
        self.frames = [Frame()]
        self.taken = set(unit.shared.reserved)
        self.line = function.node.lineno if function else 1
        self.is_trial = False
        """Whether it is translated only to learn the type of its result."""
        self.is_returning = False
        self.definitions: dict[str, str] = {}
        """What each `using` and each constexpr variable stands for."""
        self.compiled: set[str] = set()
        """The names whose values the compiler has to know."""
        self.guards: list[tuple[Value, bool]] = []
        """The compile-time tests around here, each with its outcome."""
        self._narrowed: Mapping[str, frozenset[DType]] = {}

    def refuse(self, what: str, instead: str = "") -> NoReturn:
        refuse(Location(self.module.path, self.line), f"{what} cannot be exported", instead)

    def refuse_if_last_pass(self, what: str, instead: str) -> None:
        """For a refusal that rests on a guess, which a later pass may correct."""
        try:
            self.refuse(what, instead)
        except KernelError as error:
            self.unit.findings += () if self.is_trial else error.findings

    def emit(self, *nodes: Node) -> None:
        self.frames[-1].nodes += nodes

    @contextmanager
    def block(self, at_run_time: bool = False, is_loop: bool = False) -> Iterator[Frame]:
        self.frames.append(Frame(self.frames[-1].depth + (at_run_time or is_loop), is_loop))
        yield self.frames[-1]
        self.frames.pop()

    def new_name(self, hint: str) -> str:
        self.taken.add(name := names.unique(hint, self.taken))
        return name

    def variable(self, name: str, type_: CType) -> Variable:
        is_changed = type_.holds(*BY_REFERENCE)
        spelled = self.spell(type_)
        return Variable(name, type_, spelled, self.frames[-1].depth, is_changed=is_changed)

    def in_variable(self, value: Value, hint: str = "value", is_changed: bool = False) -> Value:
        """Work a value out now, into a variable of its own."""
        if value.type.kind in (*BY_REFERENCE, "none", "dtype") and not value.is_fresh:
            return value
        variable = self.variable(self.new_name(hint), value.type)
        variable.is_changed |= is_changed
        is_pure = value.is_pure
        self.emit(Declaration([variable], initialiser(variable, value), is_pure))
        return Value(variable.name, value.type, is_fresh=value.is_fresh)

    def repeatable(self, value: Value, hint: str = "value") -> Value:
        """A value that may be written more than once."""
        return value if value.is_repeatable else self.in_variable(value, hint)

    def implicit(self) -> str:
        """The name of the library's own parameter, which the function then takes."""
        self.learnt.note(self.key, Fact.TAKES_IMPLICIT)
        return self.library.implicit.split()[-1]

    def spell(self, type_: CType) -> str:
        args = ", ".join(map(self.spell, type_.args))
        match type_.kind:
            case "int":
                return "int64_t"
            case "float":
                return "float" if self.on_device else "double"
            case "bool":
                return "bool"
            case "none":
                return "void"
            case "array" if type_.form == "list":
                return self.library.spell(type_)
            case "array":
                return "Shape" if (type_.form, args) == ("Shape", "int64_t") else f"Array<{args}>"
            case "tuple" if 2 <= len(type_.args) <= len(MEMBERS):
                return f"{TUPLES.get(len(type_.args), f'Tuple{len(type_.args)}')}<{args}>"
            case "optional" if type_.present:
                return args
            case "optional":
                return f"Optional<{args}>" if self.on_device else f"std::optional<{args}>"
            case "struct" if type_.symbol:
                return self.shared.name(type_.symbol)
        if not (spelled := self.library.spell(type_)):
            self.refuse(f"a value of type {type_} {self.where}")
        return spelled

    def expanded(self, code: str) -> str:
        """With each `using` and constexpr variable of this function replaced by its definition."""
        if not self.definitions:
            return code
        return re.sub(r"(?<![\w.:])\w+", lambda word: self.definitions.get(word[0], word[0]), code)

    def shortened(self, type_: CType) -> CType:
        """With the names that the blocks around here have for its dtypes."""
        aliases = {code: name for frame in self.frames for code, name in frame.aliases.items()}

        def shorten(part: CType) -> CType:
            if not part.element or part.element.code not in aliases:
                return part
            return replace(part, element=part.element._replace(code=aliases[part.element.code]))

        return type_.mapped(shorten)

    def define(self, name: str, value: Value) -> None:
        self.definitions[name] = self.expanded(value.atom)

    def for_compiler(self, value: Value, what: str) -> str:
        """The code of a template's argument, or of an `if constexpr`."""
        if not value.is_static:
            self.refuse(
                f"{what} that is known only at run time",
                "make it follow from dtypes, key axes and constants, or branch on it with `if`",
            )
        self.compiled |= names.identifiers(self.expanded(value.code))
        return f"({value})" if re.search(" [<>]", value.code) else value.code

    @contextmanager
    def assuming(self, test: Value, outcome: bool) -> Iterator[None]:
        """In a branch on a dtype, fewer dtypes are possible."""
        outer, guards = self._narrowed, self.guards
        if test.is_static:
            self.guards = [*guards, (test._replace(code=self.expanded(test.code)), outcome)]
        if test.by_dtype:
            kept = (dtype for dtype, holds in test.by_dtype.values.items() if holds == outcome)
            self._narrowed = {**outer, test.by_dtype.subject: frozenset(kept)}
        yield
        self._narrowed, self.guards = outer, guards

    def narrowed(self, type_: CType, expand: bool = False) -> CType:
        """With what the branches around here say of its dtypes. `expand` as in `expanded`."""
        if not (expand or type_.has_dtype):
            return type_

        def narrow(part: CType) -> CType:
            if expand and part.present:
                part = replace(part, present=self.standing_alone(part.present))
            if not part.element:
                return part
            code, choices = part.element
            choices &= self._narrowed.get(self.expanded(code), choices)
            if len(choices) == 1:
                code = self.library.constant(*choices).code
            element = Element(self.expanded(code) if expand else code, choices)
            return part if element == part.element else replace(part, element=element)

        return type_.mapped(narrow)

    def standing_alone(self, value: Value) -> Value:
        """A compile-time value, or the type of another, as it can be named from anywhere."""
        type_ = self.narrowed(value.type, expand=True)
        return value._replace(code=self.expanded(value.code), type=type_)

    def is_same(self, first: CType, second: CType) -> bool:
        """Whether two types are one in C++."""
        ours, theirs = (self.spell(self.narrowed(each, expand=True)) for each in (first, second))
        return ours.replace("Shape", "Array<int64_t>") == theirs.replace("Shape", "Array<int64_t>")

    def dtype(self, element: Element | None) -> Value:
        type_ = self.narrowed(CType("dtype", element=element))
        assert type_.element is not None
        code, choices = type_.element
        if len(choices) == 1:
            return self.library.constant(*choices)
        table = ByDtype(self.expanded(code), {each: each for each in DType if each in choices})
        return Value(code, type_, is_static=True, by_dtype=table)

    def dtypes_by(self, test: Value, first: CType, second: CType) -> CType:
        """A type with the dtypes of `first` if a compile-time test holds, or else of `second`."""
        others = second.parts()

        def choose(part: CType) -> CType:
            other = next(others, part).element
            if not (part.element and other) or part.element == other:
                return part
            return replace(part, element=self._element_by(test, part.element, other))

        return first.mapped(choose)

    def _element_by(self, test: Value, first: Element, second: Element) -> Element:
        if self.expanded(first.code) == self.expanded(second.code):
            return Element(first.code, first.choices | second.choices)
        if test.by_dtype:
            subject, outcomes = test.by_dtype
            if all(
                self.expanded((side := first if holds else second).code) == subject
                or side.choices == {dtype}
                for dtype, holds in outcomes.items()
            ):
                return Element(subject, frozenset(outcomes))
        condition = self.for_compiler(test, "a choice of dtype")
        code = f"Std::conditional_t<{condition}, {first.code}, {second.code}>"
        return Element(code, first.choices | second.choices)
