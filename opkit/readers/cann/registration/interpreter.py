"""Works out what an OpDef's constructor registers by following its syntax tree.

Constructors fill lists in loops, look them up in maps and pass configs to helpers, so patterns
are not enough. Only the values in `values` exist here: the code can reach nothing outside them.
"""

from __future__ import annotations

import re
from collections import ChainMap
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from opkit.readers.cann.cpp.arithmetic import UNARY
from opkit.readers.cann.registration import values
from opkit.readers.cann.registration.builders import Builder, Call, Config, Ignored, OpDef
from opkit.readers.cann.registration.program import (
    Program,
    Syntax,
    expression,
    name_of,
    parameters_of,
    part,
)
from opkit.readers.cann.registration.values import Symbol, known
from opkit.readers.cann.syntax import line_of, text_of
from opkit.spec.dtypes import DType
from opkit.spec.findings import Location
from opkit.spec.layouts import Layout

if TYPE_CHECKING:
    from tree_sitter import Node

MAX_STEPS = 200_000
_REGISTERS = re.compile(r"\bthis\b(?!->)|\b(Input|Output|Attr|AddConfig)\s*\(")
_CONSTANTS = {"true": True, "false": False, "null": 0}
_INERT = ("using_declaration", "static_assert_declaration", "namespace_alias_definition")
_MISFITS = (ArithmeticError, AttributeError, LookupError, RuntimeError, TypeError, ValueError)
"""What comes of C++ that the few values here cannot stand for, or that recurses without end."""
_TYPES = ("alias_declaration", "type_definition", "struct_specifier")


class NotUnderstoodError(Exception):
    def __init__(self, source: Syntax) -> None:
        words = " ".join(text_of(source.node).split())
        self.code = words if len(words) <= 50 else f"{words[:49]}…"
        self.location = Location(source.file, line_of(source.node))


class Jump(NamedTuple):
    """How a statement ended, if not by running off its end."""

    kind: str
    value: Any = None


class Scope(NamedTuple):
    file: Path
    variables: ChainMap[str, Any]

    def inner(self) -> Scope:
        return Scope(self.file, self.variables.new_child())


def constant(text: str, file: Path) -> Any:
    """The value of an expression that uses no declaration, or a symbol."""
    try:
        return Interpreter(Program()).value_of(Syntax(expression(text), file))
    except (NotUnderstoodError, LookupError):
        return Symbol(text)


def _is_constructed(type_: str, braced: Any) -> bool:
    """Whether braces hold a constructor's arguments, and not items: a count is no dtype."""
    match braced:
        case [int(), DType() | Layout()]:
            return "vector" in type_
    return "OpAICoreConfig" in type_


class Interpreter:
    """Has a method `_<type>` for each type of node that it understands."""

    def __init__(self, program: Program) -> None:
        self.program = program
        self.op_def = OpDef()
        self._globals: dict[str, Any] = {}
        self._steps = 0

    def construct(self, class_name: str, arguments: Sequence[Any]) -> None:
        self.program.enter(class_name)
        self._call(class_name, *arguments)

    def value_of(self, source: Syntax) -> Any:
        return self.evaluate(source.node, Scope(source.file, ChainMap(self._globals)))

    def _call(self, name: str, *arguments: Any) -> Any:
        if not (function := self.program.function(name, len(arguments))):
            raise LookupError(name)
        scope = Scope(function.file, ChainMap(self._globals))
        try:
            return self._invoke(function.node, scope, *arguments)
        except _MISFITS:
            raise NotUnderstoodError(function) from None

    def evaluate(self, node: Node, scope: Scope) -> Any:
        self._steps += 1
        try:
            if self._steps > MAX_STEPS:
                raise OverflowError
            if node.type in _CONSTANTS:
                return _CONSTANTS[node.type]
            return getattr(self, f"_{node.type}")(node, scope)
        except _MISFITS:
            raise NotUnderstoodError(Syntax(node, scope.file)) from None

    def attempt(self, node: Node, scope: Scope) -> Any:
        """A value, or a symbol for it: it may never matter. But no call to a builder is lost."""
        try:
            return self.evaluate(node, scope)
        except NotUnderstoodError as error:
            if self._steps > MAX_STEPS or _REGISTERS.search(text_of(node)):
                raise
            return Symbol(error.code)

    def _at(self, node: Node, field: str, scope: Scope) -> Any:
        return self.evaluate(part(node, field), scope)

    def _invoke(self, function: Node, outer: Scope, *arguments: Any) -> Any:
        scope = outer.inner()
        for position, parameter in enumerate(parameters_of(function)):
            given = arguments[position : position + 1]
            value = given[0] if given else self._at(parameter, "default_value", scope)
            self._bind(parameter.child_by_field_name("declarator"), value, scope)
        lists = (c for c in function.named_children if c.type == "field_initializer_list")
        for initialiser in (each for found in lists for each in found.named_children):
            named, *_, listed = initialiser.named_children
            name = name_of(named)
            self.program.load(name)
            if name in self.program.classes:
                self.construct(name, self._argument_list(listed, scope))
            elif name != "OpDef":
                (self._globals[name],) = self._argument_list(listed, scope)
        jump = self._at(function, "body", scope)
        return jump.value if jump else None

    def _bind(self, declarator: Node | None, value: Any, scope: Scope) -> None:
        if declarator is None:
            return
        shape = text_of(declarator).partition("=")[0]
        if "&" not in shape and "*" not in shape and isinstance(value, list | Builder):
            value = value.copy()
        if shape.lstrip("& ").startswith("["):  # a structured binding
            names = shape.strip("& []").replace(",", " ").split()
            scope.variables.update(zip(names, value, strict=True))
        else:
            scope.variables[name_of(declarator)] = value

    def _new(self, type_: Node | None, arguments: Sequence[Any]) -> Any:
        """What `Type(arguments)` gives."""
        name = text_of(type_)
        name = self.program.aliases.get(name, name)
        if "OpAICoreConfig" in name:
            return next((each.copy() for each in arguments if isinstance(each, Config)), Config())
        if "opaicpuconfig" in name.lower():
            return Ignored()
        if "vector" in name:
            return values.items_from(*arguments)
        return arguments[0] if arguments else Symbol(name)

    # Statements

    def _compound_statement(self, node: Node, scope: Scope) -> Jump | None:
        return self._run(node.named_children, scope.inner())

    def _run(self, statements: Sequence[Node], scope: Scope) -> Jump | None:
        for statement in statements:
            if statement.type in _TYPES:
                self.program.declare(statement, scope.file)
            elif statement.type not in _INERT:
                if isinstance(jump := self.evaluate(statement, scope), Jump):
                    return jump
        return None

    def _expression_statement(self, node: Node, scope: Scope) -> None:
        for child in node.named_children:
            self.evaluate(child, scope)

    def _declaration(self, node: Node, scope: Scope) -> None:
        type_ = node.child_by_field_name("type")
        for declarator in node.children_by_field_name("declarator"):
            given = declarator.child_by_field_name("value") or node.child_by_field_name(
                "default_value"
            )
            if declarator.type == "function_declarator":
                # `vector<T> v(n, x);` looks like a function's declaration.
                given = part(expression(text_of(declarator)), "arguments")
            if given is None or given.type == "argument_list":
                value = self._new(type_, self._argument_list(given, scope) if given else [])
            else:
                value = self.attempt(given, scope)
                if given.type == "initializer_list" and _is_constructed(text_of(type_), value):
                    value = self._new(type_, value)
            self._bind(declarator, value, scope)

    _field_declaration = _declaration

    def _return_statement(self, node: Node, scope: Scope) -> Jump:
        return Jump("return", *(self.evaluate(child, scope) for child in node.named_children))

    def _break_statement(self, node: Node, scope: Scope) -> Jump:
        return Jump("break")

    def _continue_statement(self, node: Node, scope: Scope) -> Jump:
        return Jump("continue")

    def _condition_clause(self, node: Node, scope: Scope) -> Any:
        return known(self._at(node, "value", scope))

    def _if_statement(self, node: Node, scope: Scope) -> Jump | None:
        if self._at(node, "condition", scope):
            return self._run([part(node, "consequence")], scope)
        otherwise = node.child_by_field_name("alternative")
        return self._run(otherwise.named_children, scope) if otherwise else None

    def _switch_statement(self, node: Node, scope: Scope) -> Jump | None:
        subject, cases = self._at(node, "condition", scope), part(node, "body").named_children
        labels = [case.child_by_field_name("value") for case in cases]
        equal = values.OPERATORS["=="]
        starts = [
            n for n, at in enumerate(labels) if at and equal(self.evaluate(at, scope), subject)
        ]
        start = [*starts, *(n for n, label in enumerate(labels) if not label), len(cases)][0]
        statements = [
            statement
            for case, label in zip(cases[start:], labels[start:], strict=True)
            for statement in case.named_children[1 if label else 0 :]
        ]
        jump = self._run(statements, scope.inner())
        return None if jump == Jump("break") else jump

    def _for_range_loop(self, node: Node, scope: Scope) -> Jump | None:
        def turns() -> Iterator[Scope]:
            for item in values.items_from(list(known(self._at(node, "right", scope)))):
                self._bind(part(node, "declarator"), item, inner := scope.inner())
                yield inner

        return self._loop(node, turns())

    def _for_statement(self, node: Node, scope: Scope) -> Jump | None:
        def turns() -> Iterator[Scope]:
            self._run(node.children_by_field_name("initializer"), inner := scope.inner())
            while known(self._at(node, "condition", inner)):
                yield inner
                self._run(node.children_by_field_name("update"), inner)

        return self._loop(node, turns())

    _while_statement = _for_statement

    def _do_statement(self, node: Node, scope: Scope) -> Jump | None:
        def turns() -> Iterator[Scope]:
            yield scope
            while known(self._at(node, "condition", scope)):
                yield scope

        return self._loop(node, turns())

    def _loop(self, node: Node, turns: Iterator[Scope]) -> Jump | None:
        for scope in turns:
            jump = self._run([part(node, "body")], scope)
            if jump and jump.kind != "continue":
                return jump if jump.kind == "return" else None
        return None

    # Expressions

    def _this(self, node: Node, scope: Scope) -> OpDef:
        return self.op_def

    def _number_literal(self, node: Node, scope: Scope) -> float:
        return values.number(text_of(node))

    def _string_literal(self, node: Node, scope: Scope) -> str:
        return values.string(text_of(node))

    def _concatenated_string(self, node: Node, scope: Scope) -> str:
        return "".join(self.evaluate(child, scope) for child in node.named_children)

    def _identifier(self, node: Node, scope: Scope) -> Any:
        name = name_of(node)
        if name in scope.variables:
            return scope.variables[name]
        self.program.load(name)
        if self.program.functions.get(name):
            return partial(self._call, name)
        if source := self.program.variables.pop(name, None):  # popped, so a cycle ends
            self.value_of(source)
        return self._globals.get(name, values.builtin(name))

    _qualified_identifier = _template_function = _field_identifier = _identifier

    def _initializer_list(self, node: Node, scope: Scope) -> list[Any]:
        if (items := values.enumerators(text_of(node))) is not None:
            return items
        return [self.evaluate(child, scope) for child in node.named_children]

    def _argument_list(self, node: Node, scope: Scope) -> list[Any]:
        return [self.attempt(child, scope) for child in node.named_children]

    def _cast_expression(self, node: Node, scope: Scope) -> Any:
        return self.evaluate(node.named_children[-1], scope)

    _parenthesized_expression = _compound_literal_expression = _cast_expression
    _initializer_pair = _cast_expression

    def _pointer_expression(self, node: Node, scope: Scope) -> Any:
        return values.pointee(self._at(node, "argument", scope))

    def _lambda_expression(self, node: Node, scope: Scope) -> Callable[..., Any]:
        return partial(self._invoke, node, scope)

    def _conditional_expression(self, node: Node, scope: Scope) -> Any:
        holds = known(self._at(node, "condition", scope))
        return self._at(node, "consequence" if holds else "alternative", scope)

    def _unary_expression(self, node: Node, scope: Scope) -> Any:
        value = known(self._at(node, "argument", scope))
        return UNARY[text_of(part(node, "operator"))](value)

    def _binary_expression(self, node: Node, scope: Scope) -> Any:
        left, sign = self._at(node, "left", scope), text_of(part(node, "operator"))
        if sign in ("&&", "||"):
            decided = bool(known(left)) == (sign == "||")
            return bool(left if decided else known(self._at(node, "right", scope)))
        return values.bounded(values.OPERATORS[sign](left, self._at(node, "right", scope)))

    def _subscript_expression(self, node: Node, scope: Scope) -> Any:
        return values.element(*self._subscript(node, scope))

    def _subscript(self, node: Node, scope: Scope) -> tuple[Any, Any]:
        (key,) = self._argument_list(part(node, "indices"), scope)
        return known(self._at(node, "argument", scope)), key

    def _field_expression(self, node: Node, scope: Scope) -> Any:
        owner = known(values.pointee(self._at(node, "argument", scope)))
        if owner is self.op_def:
            return self._at(node, "field", scope)
        return owner[self.program.field_position(name_of(part(node, "field")))]

    def _assignment_expression(self, node: Node, scope: Scope) -> None:
        sign = text_of(part(node, "operator")).removesuffix("=")
        self._store(part(node, "left"), sign, self._at(node, "right", scope), scope)

    def _update_expression(self, node: Node, scope: Scope) -> Any:
        target, sign = part(node, "argument"), text_of(part(node, "operator"))
        before = self.evaluate(target, scope)
        self._store(target, sign[0], 1, scope)
        return self.evaluate(target, scope) if text_of(node).startswith(sign) else before

    def _store(self, target: Node, sign: str, value: Any, scope: Scope) -> None:
        old = self.evaluate(target, scope)
        new = values.bounded(values.OPERATORS[sign](old, value)) if sign else value
        if target.type == "subscript_expression":
            items, key = self._subscript(target, scope)
            items[key] = new
        elif isinstance(old, list):  # in place, since it may be a reference
            old[:] = known(new)
        elif isinstance(old, Config):
            vars(old).update(vars(new.copy()))
        else:
            name = name_of(target)
            holders = [holder for holder in scope.variables.maps if name in holder]
            holders[0][name] = new

    def _call_expression(self, node: Node, scope: Scope) -> Any:
        callee = part(node, "function")
        arguments = partial(self._argument_list, part(node, "arguments"), scope)
        if callee.type in ("parenthesized_expression", "lambda_expression"):
            return self.evaluate(callee, scope)(*arguments())
        if callee.type == "primitive_type":  # a cast
            return self._new(callee, arguments())
        if callee.type == "field_expression":
            owner, named = self._at(callee, "argument", scope), part(callee, "field")
        else:
            owner, named = None, callee
        name = name_of(named)
        if owner is None or owner is self.op_def:
            if callable(function := self._identifier(named, scope)):
                return function(*arguments())
            if name in values.FUNCTIONS:
                return values.FUNCTIONS[name](*arguments())
            if name in ("OpAICoreConfig", *self.program.aliases):
                return self._new(callee, arguments())
            owner = self.op_def
        if isinstance(owner, Builder):
            return owner.call(Call(name, Location(scope.file, line_of(named)), arguments))
        result = values.METHODS[name](known(owner), *arguments())
        values.bounded(owner)
        return result
