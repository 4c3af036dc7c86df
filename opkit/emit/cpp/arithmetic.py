"""Arithmetic that gives what Python gives: in 64 bits, rounding down, and with Python's floats.

The host computes in double, as Python does. A kernel has only float32.
"""

from __future__ import annotations

import ast
import math
import operator
import re
from collections.abc import Callable
from ctypes import c_float
from dataclasses import replace
from functools import reduce
from typing import Any

from opkit.emit.cpp.scope import Scope
from opkit.emit.cpp.values import (
    BOOL,
    COUNT,
    FLOAT,
    INT,
    NUMBERS,
    CType,
    Known,
    Origin,
    Precedence,
    Value,
    called,
    folded,
    made_from,
    truth,
)
from opkit.emit.literals import cpp_value
from opkit.portable.constants import OPERATORS, VARIES
from opkit.spec.dtypes import DType

_SPELLINGS: dict[type[ast.AST], tuple[str, Precedence]] = {
    ast.Add: ("+", Precedence.SUM),
    ast.Sub: ("-", Precedence.SUM),
    ast.Mult: ("*", Precedence.PRODUCT),
    ast.Div: ("/", Precedence.PRODUCT),
    ast.FloorDiv: ("/", Precedence.PRODUCT),
    ast.Mod: ("%", Precedence.PRODUCT),
    ast.LShift: ("<<", Precedence.SHIFT),
    ast.RShift: (">>", Precedence.SHIFT),
    ast.BitAnd: ("&", Precedence.BIT_AND),
    ast.BitOr: ("|", Precedence.BIT_OR),
    ast.BitXor: ("^", Precedence.BIT_XOR),
    ast.Eq: ("==", Precedence.EQUALITY),
    ast.NotEq: ("!=", Precedence.EQUALITY),
    ast.Lt: ("<", Precedence.ORDER),
    ast.LtE: ("<=", Precedence.ORDER),
    ast.Gt: (">", Precedence.ORDER),
    ast.GtE: (">=", Precedence.ORDER),
}
_HELPERS: dict[type[ast.AST], str] = {
    ast.FloorDiv: "FloorDiv",
    ast.Mod: "FloorMod",
    ast.LShift: "ShiftUp",
    ast.RShift: "ShiftDown",
}
_IN_TILING = "work it out in tiling, and pass it in the struct"


def literal(scope: Scope, value: bool | float) -> Value:
    if isinstance(value, bool):
        return truth(value)
    if isinstance(value, int):
        _require_int64(scope, value)
        code, type_ = cpp_value(value), INT.at_least(value)
    elif not scope.on_device:
        code, type_ = repr(value), FLOAT
        if not math.isfinite(value):
            code = cpp_value(value).replace("float", "double")
    else:
        rounded = c_float(value).value
        special = (
            '__builtin_nanf("")' if math.isnan(value) else f"{'-' * (value < 0)}__builtin_inff()"
        )
        code = cpp_value(rounded) if math.isfinite(rounded) else special
        type_ = _float(Origin.LOOSE if rounded != value and not math.isnan(value) else Origin.EXACT)
    precedence = (
        Precedence.SUM if " " in code else Precedence.UNARY if code[0] == "-" else Precedence.ATOM
    )
    return Value(code, type_, precedence, value, is_static=True, is_narrow=isinstance(value, int))


def _float(origin: Origin) -> CType:
    return replace(FLOAT, known=Known(origin=origin))


def _require_int64(scope: Scope, value: object) -> None:
    if type(value) is int and not fits(value, DType.i64):
        scope.refuse(f"{value:,}, which does not fit in 64 bits,", "ints are int64")


def fits(value: object, dtype: DType) -> bool:
    return isinstance(value, int) and dtype.limits[0] <= value <= dtype.limits[1]


def cast(spelled: str, type_: CType, value: Value, function: Callable[[Any], Any]) -> Value:
    return folded(called(f"static_cast<{spelled}>", type_, value), function, value)


def as_int(scope: Scope, value: Value) -> Value:
    """As `int()` gives it, and 64 bits wide."""
    if value.type.kind == "int" and not value.is_narrow:
        return value
    if value.type.kind == "int" and value.code.isdigit():
        return value._replace(code=f"int64_t{{{value}}}", is_narrow=False)
    if value.type.kind in ("int", "bool"):
        return cast("int64_t", INT.at_least(value.least), value, int)
    if value.constant is not VARIES and math.isfinite(value.constant):
        return as_int(scope, literal(scope, int(value.constant)))
    _require_exact(scope, value)
    return cast("int64_t", INT, value, int)


def as_float(scope: Scope, value: Value) -> Value:
    if value.type.kind == "float":
        return value
    if re.fullmatch(r"-?\d+", value.code):
        return literal(scope, float(value.constant))
    origin = value.type.known.origin if value.type.kind == "number" else Origin.EXACT
    if value.constant is not VARIES:
        origin = literal(scope, float(value.constant)).type.known.origin
    return cast(scope.spell(FLOAT), _float(origin), value, float)


def plain_float(scope: Scope, value: Value) -> Value:
    """`float()`, after which the model too computes in double."""
    value = as_float(scope, value)
    return value._replace(type=FLOAT) if value.type.known.origin is Origin.DEVICE else value


def _require_exact(scope: Scope, *operands: Value) -> None:
    if scope.on_device and max(each.type.known.origin for each in operands) is Origin.LOOSE:
        what = "arithmetic that Python does in double, and a kernel would do in float32,"
        scope.refuse_if_last_pass(what, _IN_TILING)


def infix(a: Value, symbol: str, b: Value, precedence: Precedence, type_: CType) -> Value:
    """With the brackets that C++ needs, and those that its compilers ask for."""
    left, right = int(precedence), precedence + 1
    if precedence in (Precedence.SHIFT, Precedence.BIT_AND, Precedence.BIT_OR, Precedence.BIT_XOR):
        left, right = (
            precedence if a.precedence is precedence else Precedence.UNARY,
            Precedence.UNARY,
        )
    elif precedence in (Precedence.EQUALITY, Precedence.ORDER):
        left = right = Precedence.SHIFT
    elif precedence is Precedence.OR:
        left, right = (
            precedence if a.precedence is precedence else Precedence.EQUALITY,
            Precedence.EQUALITY,
        )
    result = made_from(f"{a.at(left)} {symbol} {b.at(right)}", type_, a, b, precedence=precedence)
    return result._replace(sides=(a, symbol, b)) if type_.kind in NUMBERS[1:] else result


def non_zero(scope: Scope, value: Value) -> Value:
    """A divisor or a step. Python raises on 0, where C++ would crash, hang or go on."""
    if scope.on_device or (value.least or 0) > 0 or value.constant not in (VARIES, 0):
        return value
    type_ = value.type.at_least(1) if value.is_count else value.type
    return called("NonZero", type_, value)._replace(is_static=False, is_narrow=value.is_narrow)


def binary(scope: Scope, kind: type[ast.AST], a: Value, b: Value) -> Value:
    if kind in (ast.Div, ast.FloorDiv, ast.Mod):
        b = non_zero(scope, b)
    widest = max(a.type.kind, b.type.kind, key=NUMBERS.index)
    if widest == "float" or kind is ast.Div:
        return _on_floats(scope, kind, as_float(scope, a), as_float(scope, b))
    (symbol, precedence), apply = _SPELLINGS[kind], OPERATORS[kind]
    if widest == "bool" and symbol in "&|^":
        return _on_bools(scope, kind, a, b)
    if widest == "number":
        types = [each.type for each in (a, b) if each.type.kind == "number"]
        if symbol not in "+-*" or not scope.is_same(types[0], types[-1]):
            what = (
                "this operation on an element that is an int for some dtypes and a float for others"
            )
            scope.refuse(what, "convert it with `int` or `float`, or branch on the dtype")
        return infix(a, symbol, b, precedence, types[0])
    type_ = INT.at_least(_least(kind, a, b))
    constant = folded(Value("", type_), apply, a, b).constant
    _require_int64(scope, constant)
    if kind in _HELPERS and not _is_as_in_cpp(kind, a, b):
        return folded(called(_HELPERS[kind], type_, a, b), apply, a, b)
    is_narrow = _is_narrow(a) and (precedence is Precedence.SHIFT or _is_narrow(b))
    if is_narrow and (precedence is Precedence.SHIFT or not fits(constant, DType.i32)):
        a, is_narrow = as_int(scope, a), False
    result = infix(a, symbol, b, precedence, type_)._replace(is_narrow=is_narrow)
    return folded(result, apply, a, b)


def _on_bools(scope: Scope, kind: type[ast.AST], a: Value, b: Value) -> Value:
    """`&`, `|` and `^` give a bool, where C++ gives an int."""
    if kind is ast.BitXor:
        return compare(scope, ast.NotEq, a, b)
    if b.is_pure:
        return logical(kind is ast.BitAnd, a, b)
    symbol, precedence = _SPELLINGS[kind]
    return cast("bool", BOOL, infix(a, symbol, b, precedence, INT), bool)


def _is_narrow(value: Value) -> bool:
    return value.is_narrow or value.type.kind == "bool"


def _is_as_in_cpp(kind: type[ast.AST], a: Value, b: Value) -> bool:
    if kind is ast.RShift:
        return b.constant is not VARIES and b.constant in range(64)
    if kind is ast.LShift:
        return a.least is not None and a.least >= 1  # so too long a shift has no int64 to give
    return a.is_count and b.is_count


def _least(kind: type[ast.AST], a: Value, b: Value) -> int | None:
    if kind is ast.Add and a.least is not None and b.least is not None:
        return a.least + b.least
    if kind is ast.Sub and a.least is not None and b.constant is not VARIES:
        return a.least - int(b.constant)
    if kind is ast.Mult and a.is_count and b.is_count:
        return (a.least or 0) * (b.least or 0)
    if kind is ast.LShift and a.is_count:
        return a.least
    never_negative: dict[type[ast.AST], bool] = {
        ast.FloorDiv: a.is_count and b.is_count,
        ast.Mod: b.is_count,
        ast.RShift: a.is_count,
        ast.BitAnd: a.is_count or b.is_count,
        ast.BitOr: a.is_count and b.is_count,
        ast.BitXor: a.is_count and b.is_count,
    }
    return 0 if never_negative.get(kind) else None


def _on_floats(scope: Scope, kind: type[ast.AST], a: Value, b: Value) -> Value:
    (symbol, precedence), apply = _SPELLINGS[kind], OPERATORS[kind]
    rounds_down = kind in (ast.FloorDiv, ast.Mod)
    if precedence not in (Precedence.SUM, Precedence.PRODUCT) or (rounds_down and scope.on_device):
        scope.refuse("this operator on a float", "convert it with `int` first")
    if rounds_down:
        return called(f"Float{_HELPERS[kind]}", FLOAT, a, b)
    origin = max(a.type.known.origin, b.type.known.origin)
    result = folded(infix(a, symbol, b, precedence, _float(max(origin, Origin.LOOSE))), apply, a, b)
    if result.constant is not VARIES and scope.on_device:
        whole = literal(scope, result.constant)
        return whole if origin is Origin.LOOSE else result._replace(type=whole.type)
    _require_exact(scope, a, b)
    return result


def compare(scope: Scope, kind: type[ast.AST], a: Value, b: Value) -> Value:
    (symbol, precedence), apply = _SPELLINGS[kind], OPERATORS[kind]
    if "float" in (a.type.kind, b.type.kind):
        if a.constant is not VARIES and b.constant is not VARIES:
            return truth(apply(a.constant, b.constant))
        a, b = as_float(scope, a), as_float(scope, b)
        _require_exact(scope, a, b)
    result = infix(a, symbol, b, precedence, BOOL)
    return folded(result._replace(is_static=a.is_static and b.is_static), apply, a, b)


def unary(scope: Scope, kind: type[ast.AST], value: Value) -> Value:
    if kind is ast.UAdd:
        return as_int(scope, value) if value.type.kind == "bool" else value
    if kind is ast.USub and re.fullmatch(r"[\d.e+-]+f?|__builtin_inff\(\)", value.code):
        return literal(scope, -value.constant)
    if value.type.kind in ("int", "bool"):
        value = as_int(scope, value)
    elif kind is ast.Invert:
        scope.refuse("`~` on a float")
    symbol = "-" if kind is ast.USub else "~"
    type_ = value.type.at_least(None)
    result = made_from(f"{symbol}{value.atom}", type_, value, precedence=Precedence.UNARY)
    return folded(result, OPERATORS[kind], value)


def negated(test: Value) -> Value:
    result = made_from(f"!{test.atom}", BOOL, test, precedence=Precedence.UNARY)
    if test.precedence is Precedence.UNARY and test.code.startswith("!"):
        result = made_from(test.code[1:], BOOL, test)
    return folded(result, operator.not_, test)


def logical(is_and: bool, a: Value, b: Value) -> Value:
    symbol, precedence = ("&&", Precedence.AND) if is_and else ("||", Precedence.OR)
    apply = operator.and_ if is_and else operator.or_
    return folded(infix(a, symbol, b, precedence, BOOL), apply, a, b)


def widest(scope: Scope, *values: Value) -> list[Value]:
    """Numbers, in one type."""
    if any(each.type.kind == "float" for each in values):
        return [as_float(scope, each) for each in values]
    if len({each.type.kind for each in values}) == 1:
        return list(values)
    return [as_int(scope, each) if each.type.kind == "bool" else each for each in values]


def extreme(scope: Scope, name: str, values: list[Value]) -> Value:
    """`min` or `max`."""

    def of_two(a: Value, b: Value) -> Value:
        type_ = max(a.type, b.type, key=lambda each: NUMBERS.index(each.kind))
        known = a.type.known.either(b.type.known)
        if name == "max":
            bounds = [each.least for each in (a, b) if each.least is not None]
            known = known._replace(least=max(bounds, default=None))
        result = called(name.title(), replace(type_, known=known), a, b)
        result = result._replace(is_narrow=a.is_narrow and b.is_narrow)
        return folded(result, min if name == "min" else max, a, b)

    return reduce(of_two, widest(scope, *values))


def absolute(scope: Scope, value: Value) -> Value:
    if value.type.kind in ("int", "bool"):
        return folded(called("Abs", COUNT, as_int(scope, value)), abs, value)
    return folded(called("Abs", value.type, value), abs, value)
