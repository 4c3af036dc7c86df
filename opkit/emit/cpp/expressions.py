"""Python expressions to C++. One that C++ cannot hold in place gets statements before it."""

from __future__ import annotations

import ast
import operator
from collections.abc import Callable, Iterable, Sequence
from functools import partial

from opkit.emit.cpp import arithmetic, containers, structs
from opkit.emit.cpp.containers import SEQUENCES, content, convert
from opkit.emit.cpp.scope import Scope
from opkit.emit.cpp.text import Block, Declaration, Line, Node
from opkit.emit.cpp.values import (
    BOOL,
    NONE,
    NUMBERS,
    CType,
    Effect,
    Precedence,
    Value,
    called,
    folded,
    made_from,
    truth,
)
from opkit.portable.constants import VARIES
from opkit.portable.modules import nodes_in

UNPACKED = CType("tuple")
"""Wanted of a value that is about to be taken apart."""
_MAY_DIVIDE = ast.Call | ast.Div | ast.FloorDiv | ast.Mod
_Operand = Callable[[], Value]


class Expressions(Scope):
    divisor = ""
    """A name that is not 0, since the expression at hand is divided by it."""

    def named(self, node: ast.Name | ast.Attribute) -> Value | None:
        """A variable or a constant. None for an attribute of a value."""
        raise NotImplementedError

    def call(self, node: ast.Call) -> Value:
        raise NotImplementedError

    def value(self, node: ast.expr, wanted: CType | None = None) -> Value:
        """`wanted` only guides: it tells a tuple from a shape."""
        value = self.in_place(node, wanted)
        return containers.as_array(self, value) if value.type.form == "field" else value

    def in_place(self, node: ast.expr, wanted: CType | None = None) -> Value:
        """As `value`, but the array of a tiling struct is not copied."""
        outer, self.line = self.line, node.lineno
        value = self._translate(node, wanted)
        self.line = outer
        return value

    def _translate(self, node: ast.expr, wanted: CType | None) -> Value:
        match node:
            case ast.Constant(value=None):
                return Value("", NONE)
            case ast.Constant(value=str(word)):
                if "\0" in word:
                    self.refuse("a string with a NUL", "C++ would cut it short there")
                return self.library.constant(word)
            case ast.Constant(value=int(number) | float(number)):
                return arithmetic.literal(self, number)
            case ast.UnaryOp(ast.USub(), ast.Constant(value=int(number))):
                return arithmetic.literal(self, -number)
            case ast.Name() | ast.Attribute() if value := self.named(node):
                return value
            case ast.Attribute(owner, name):
                return self._attribute(self.value(owner), name)
            case ast.Subscript():
                return self._subscript(node)
            case ast.Call():
                return self.call(node)
            case ast.BinOp(left, kind, right):
                return self.binary(type(kind), *self.sides(left, kind, right))
            case ast.UnaryOp(ast.Not(), operand):
                return arithmetic.negated(self.condition(operand))
            case ast.UnaryOp(kind, operand):
                return arithmetic.unary(self, type(kind), self.number(self.value(operand)))
            case ast.BoolOp(kind, operands):
                parts = [partial(self._boolean, each) for each in operands]
                return self._logical(isinstance(kind, ast.And), parts)
            case ast.Compare():
                return self._comparisons(node)
            case ast.IfExp():
                return self._choice(node, wanted)
            case ast.Tuple(elts=items) | ast.List(elts=items):
                return self._sequence(items, isinstance(node, ast.Tuple), wanted)
            case ast.JoinedStr(pieces):
                held = (p.value if isinstance(p, ast.FormattedValue) else p for p in pieces)
                return Value("", CType("message"), items=tuple(self.values(held)))
        return self.refuse(f"`{ast.unparse(node)}`", "docs/export-code.md lists what can be used")

    def values(self, nodes: Iterable[ast.expr]) -> list[Value]:
        return self.in_order([partial(self.value, node) for node in nodes])

    def in_order(self, operands: Sequence[_Operand]) -> list[Value]:
        """Python works operands out from left to right, and C++ in any order."""
        found = []
        for operand in operands:
            with self.block() as frame:
                found.append((operand(), frame.nodes))
        if all(value.is_pure and not before for value, before in found):  # as most are
            return [value for value, _ in found]
        values = []
        for position, (value, before) in enumerate(found):
            self.emit(*before)
            later = [Effect.WRITES if nodes else v.effect for v, nodes in found[position + 1 :]]
            # A write clashes with a read or a write, whichever comes first.
            clashes = value.effect + max(later, default=0) > Effect.WRITES
            values.append(self.in_variable(value) if clashes and value.code else value)
        return values

    def sides(self, left: ast.expr, kind: ast.operator, right: ast.expr) -> list[Value]:
        """In `(n + d - 1) // d`, the sum only matters if `d` is not 0, and then is not negative."""
        is_division = isinstance(kind, ast.FloorDiv | ast.Mod) and isinstance(right, ast.Name)
        if not is_division or any(isinstance(each, _MAY_DIVIDE) for each in nodes_in(left)):
            return self.values([left, right])

        def dividend() -> Value:
            self.divisor = ast.unparse(right)
            value = self.value(left)
            self.divisor = ""
            return value

        return self.in_order([dividend, partial(self.value, right)])

    def number(self, value: Value) -> Value:
        if (value := content(self, value)).type.kind not in NUMBERS:
            self.refuse(f"arithmetic on {value.type}", containers.advice_for(value.type))
        return value

    def binary(self, kind: type[ast.AST], a: Value, b: Value) -> Value:
        if content(self, a).type.kind in SEQUENCES:
            return containers.combined(self, kind, a, content(self, b))
        return arithmetic.binary(self, kind, self.number(a), self.number(b))

    def condition(self, node: ast.expr) -> Value:
        return self.truth_of(self.value(node))

    def truth_of(self, value: Value) -> Value:
        kind, zero = value.type.kind, arithmetic.literal(self, 0)
        if kind == "bool":
            return value
        if kind in NUMBERS:
            return arithmetic.compare(self, ast.NotEq, value, zero)
        if kind in SEQUENCES:
            return arithmetic.compare(self, ast.NotEq, containers.length(self, value), zero)
        if content(self, value).type.kind in (*NUMBERS, *SEQUENCES, "str"):
            self.refuse(f"the truth of {value.type}", "compare it, or test `is not None`")
        return containers.is_present(self, value)

    def _boolean(self, node: ast.expr) -> Value:
        if (value := self.value(node)).type.kind != "bool":
            self.refuse("`and` or `or` on a value that is not a bool", "compare first")
        return value

    def _logical(self, is_and: bool, operands: Sequence[_Operand]) -> Value:
        result = operands[0]()
        for operand in operands[1:]:
            if result.is_decided and self.on_device:
                if result.constant != is_and:
                    break
                result = operand()
                continue
            with self.block(at_run_time=True) as frame:
                value = operand()
            if frame.nodes:
                outcome = self.variable(self.new_name("holds"), BOOL)
                outcome.is_changed, held = True, Value(outcome.name, BOOL)
                test = held if is_and else arithmetic.negated(held)
                body = [*frame.nodes, Line(f"{held} = {value};")]
                self.emit(Declaration([outcome], f" = {result}"), Block(f"if ({test})", body))
                result = held
            elif not (value.is_decided and self.on_device):
                result = arithmetic.logical(is_and, result, value)
            elif value.constant != is_and:
                is_pure = result.is_pure
                result = value if is_pure else arithmetic.logical(is_and, result, value)
        return result

    def _comparisons(self, node: ast.Compare) -> Value:
        held = self.values([node.left, node.comparators[0]])

        def link(position: int) -> Value:
            if position:
                held[:] = held[1], self.value(node.comparators[position])
            if position + 1 < len(node.ops) and held[1].effect is Effect.WRITES:
                if position:
                    self.refuse("so long a chain of comparisons with calls", "join them with `and`")
                held[:] = (v if v.is_pure else self.in_variable(v) for v in held)
            return self._compare(type(node.ops[position]), *held)

        return self._logical(True, [partial(link, n) for n in range(len(node.ops))])

    def _compare(self, kind: type[ast.AST], a: Value, b: Value) -> Value:
        if kind in (ast.In, ast.NotIn):
            found = self._contains(b, a)
            return found if kind is ast.In else arithmetic.negated(found)
        if "none" in (a.type.kind, b.type.kind):
            present = containers.is_present(self, b if a.type.kind == "none" else a)
            return present if kind in (ast.IsNot, ast.NotEq) else arithmetic.negated(present)
        if kind in (ast.Is, ast.IsNot):
            if a.type.kind not in ("dtype", "layout", "bool", "Pipe"):
                self.refuse(f"`is` on {a.type}", "compare with `==`")
            kind = ast.Eq if kind is ast.Is else ast.NotEq
        is_equality = kind in (ast.Eq, ast.NotEq)
        if is_equality and "optional" in (a.type.kind, b.type.kind):
            if self.on_device:
                self.refuse("comparing a value that may be None", "test `is not None` first")
            type_ = containers.common(self, a.type, b.type)
            return arithmetic.compare(self, kind, convert(self, a, type_), convert(self, b, type_))
        a, b = content(self, a), content(self, b)
        if a.type.kind in NUMBERS and b.type.kind in NUMBERS:
            return arithmetic.compare(self, kind, a, b)
        type_ = containers.common(self, a.type, b.type)
        if is_equality and type_.kind in SEQUENCES:
            if a.type.known.is_list != b.type.known.is_list:
                what = "comparing a list with a tuple, which are never equal,"
                self.refuse_if_last_pass(
                    what, "write a tuple: shapes and list attributes are tuples"
                )
            self.unit.features.add("ComparesArrays")
            type_ = containers.as_array(self, Value("parts", type_)).type
            return arithmetic.compare(self, kind, convert(self, a, type_), convert(self, b, type_))
        if not is_equality or type_.kind not in ("str", "dtype", "layout", "Pipe"):
            self.refuse(f"this comparison of {a.type} and {b.type}", "compare their parts")
        if type_.kind == "dtype" and self.on_device:
            same = Value(f"Std::is_same_v<{a}, {b}>", BOOL, is_static=True)
            same = truth(True) if self.is_same(a.type, b.type) else folded(same, operator.eq, a, b)
            return same if kind is ast.Eq else arithmetic.negated(same)
        if a.is_narrow and b.is_narrow:  # two C strings would be compared by address
            a = called(self.spell(type_), type_, a)
        return arithmetic.compare(self, kind, a, b)

    def _contains(self, items: Value, item: Value) -> Value:
        if items.items is None or items.type.kind not in SEQUENCES:
            items = containers.as_array(self, items)
            return made_from(f"{items.atom}.Contains({item})", BOOL, items, item, pure=False)
        item = self.in_variable(item) if item.effect is Effect.WRITES else item
        tests = [partial(self._compare, ast.Eq, item, each) for each in items.items]
        return self._logical(False, tests) if tests else truth(False)

    def _choice(self, node: ast.IfExp, wanted: CType | None) -> Value:
        test = self.condition(node.test)
        if test.is_decided and self.on_device:
            return self.value(node.body if test.constant else node.orelse, wanted)
        is_static = test.is_static and self.on_device
        arms, frames = [], []
        for arm, outcome in ((node.body, True), (node.orelse, False)):
            with self.assuming(test, outcome), self.block(not is_static) as frame:
                arms.append(self.value(arm, wanted))
            frames.append(frame)
        type_ = containers.common(self, arms[0].type, arms[1].type)
        if type_.kind == "dtype" and self.on_device:
            return self.dtype(self.dtypes_by(test, arms[0].type, arms[1].type).element)
        for position, frame in enumerate(frames):
            self.frames.append(frame)
            arms[position] = convert(self, arms[position], type_, exactly=True)
            if type_.kind == "array":
                containers.share(self, arms[position])
            self.frames.pop()
        is_alike = self.is_same(arms[0].type, arms[1].type)
        if type_.has_dtype:
            type_ = self.dtypes_by(test, arms[0].type, arms[1].type)
            if not is_alike:
                self.for_compiler(test, "a choice between tensors of two dtypes or queues")
        has_effect = any(not arm.is_pure for arm in arms)
        if not is_alike or frames[0].nodes or frames[1].nodes or (is_static and has_effect):
            return self._branches(test, type_, arms, [frame.nodes for frame in frames])
        return _conditional(test, arms[0], arms[1], type_)

    def _branches(
        self, test: Value, type_: CType, arms: list[Value], bodies: list[list[Node]]
    ) -> Value:
        chosen = self.variable(self.new_name("chosen"), type_)
        chosen.is_changed = True
        for arm, body in zip(arms, bodies, strict=True):
            containers.share(self, arm)
            body.append(Line(f"{chosen.name} = {arm};"))
        self.emit(Declaration([chosen], "{}"), Block(self.head(test), bodies[0]))
        self.emit(Block("else", bodies[1]))
        return Value(chosen.name, type_, is_fresh=all(arm.is_fresh for arm in arms))

    def head(self, test: Value) -> str:
        if not (test.is_static and self.on_device):
            return f"if ({test})"
        self.for_compiler(test, "a test")
        return f"if constexpr ({test})"

    def _sequence(self, nodes: list[ast.expr], is_tuple: bool, wanted: CType | None) -> Value:
        wanted = wanted.args[0] if wanted and wanted.kind == "optional" else wanted
        hints = wanted.args * len(nodes) if wanted and wanted.args else [None] * len(nodes)
        items = self.in_order(
            [partial(self.value, *pair) for pair in zip(nodes, hints, strict=False)]
        )
        for item in items:
            containers.share(self, item)
        is_shape = all(item.type.kind == "int" for item in items) or len(items) < 2
        if is_tuple and (wanted.kind == "tuple" if wanted and items[1:] else not is_shape):
            return containers.tuple_of(self, items)
        if self.on_device and any(item.type.kind == "dtype" for item in items):
            return containers.tuple_of(self, items)
        item_type = wanted.args[0] if wanted and wanted.kind == "array" else None
        return containers.array(self, items, item_type, "Shape" if is_tuple else "", not is_tuple)

    def _attribute(self, owner: Value, name: str) -> Value:
        if (held := content(self, owner)).type.kind == "struct":
            return structs.field_of(self, held, name)
        if (value := self.library.attribute(self, owner, name)) is None:
            self.refuse(f"`.{name}` of {held.type} {self.where}")
        return value

    def _subscript(self, node: ast.Subscript) -> Value:
        index = node.slice
        bounds = [index.lower, index.upper] if isinstance(index, ast.Slice) else [index]
        operands = [partial(self.value, each) for each in bounds if each]
        owner, *given = self.in_order([partial(self.in_place, node.value), *operands])
        owner = content(self, owner)
        indexes = (convert(self, each, CType("int")) for each in given)
        lower, upper = (next(indexes) if each else None for each in [*bounds, None][:2])
        if owner.type.kind in ("Local", "Global"):
            code = f"{owner.atom}[{lower}]" if lower else owner.code
            return made_from(code, owner.type, owner, *given)
        if isinstance(index, ast.Slice):
            return containers.sliced(self, owner, lower, upper)
        assert lower is not None
        return containers.item_at(self, owner, lower)


def _conditional(test: Value, a: Value, b: Value, type_: CType) -> Value:
    code = f"{test.at(Precedence.OR)} ? {a.at(Precedence.OR)} : {b}"
    result = made_from(code, type_, test, a, b, precedence=Precedence.CHOICE)
    result = result._replace(
        is_static=test.is_static and a.is_static and b.is_static,
        is_narrow=a.is_narrow and b.is_narrow,
        is_fresh=a.is_fresh and b.is_fresh,
        arms=(test, a, b),
    )
    if type_.kind in NUMBERS and (test.by_dtype or test.constant is not VARIES):
        return folded(result, lambda holds, first, second: first if holds else second, test, a, b)
    return result
