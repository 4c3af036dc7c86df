"""The tensors of a formula, and their operators."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable
from typing import Any, TypeAlias

from opkit.compute.terms import (
    MASK,
    Number,
    Scalar,
    Term,
    Unschedulable,
    compared,
    converted,
    filled,
    fitted,
    kind_of,
    spelled,
)
from opkit.spec.dtypes import DType

Operand: TypeAlias = "Tensor | Number"
_MIRRORED = {"<": ">", "<=": ">=", "==": "==", "!=": "!=", ">=": "<=", ">": "<"}
ON_NUMBERS: dict[str, Callable[[Any, Any], Any]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.truediv,
    "**": lambda a, b: a**b if 0 <= b <= 64 and a >= 0 else math.pow(a, b),
    "//": operator.floordiv,
    "%": operator.mod,
    "<<": lambda a, b: a << b if b <= 64 else a * math.pow(2, b),
    "&": operator.and_,
    "|": operator.or_,
    "<": operator.lt,
    "<=": operator.le,
    "==": operator.eq,
    "!=": operator.ne,
    ">=": operator.ge,
    ">": operator.gt,
}


def _method(symbol: str, reflected: bool = False) -> Callable[[Tensor, Operand], Tensor]:
    def method(self: Tensor, other: Operand) -> Tensor:
        return _on_tensors(symbol, other, self) if reflected else _on_tensors(symbol, self, other)

    return method


class Tensor:
    """A value in a formula. It has a dtype, and takes its shape at launch."""

    def __init__(self, term: Term, dtype: DType | None = None) -> None:
        self.term = term
        self.dtype = dtype or term.dtype

    @classmethod
    def input(cls, name: str, dtype: DType) -> Tensor:
        return cls(Term("input", DType.u8 if dtype is MASK else dtype, option=name), dtype)

    __add__, __radd__ = _method("+"), _method("+", True)
    __sub__, __rsub__ = _method("-"), _method("-", True)
    __mul__, __rmul__ = _method("*"), _method("*", True)
    __truediv__, __rtruediv__ = _method("/"), _method("/", True)
    __pow__, __rpow__ = _method("**"), _method("**", True)
    __and__, __rand__ = _method("&"), _method("&", True)
    __or__, __ror__ = _method("|"), _method("|", True)
    __lt__, __le__, __ge__, __gt__ = _method("<"), _method("<="), _method(">="), _method(">")
    __eq__, __ne__ = _method("=="), _method("!=")  # type: ignore[assignment]
    __hash__ = object.__hash__

    def __repr__(self) -> str:
        return f"<{self.dtype} tensor>"

    def __neg__(self) -> Tensor:
        return self * -1

    def __invert__(self) -> Tensor:
        return Tensor(Term("bit_not", MASK, _condition(self, "~")))

    def __bool__(self) -> bool:
        raise Unschedulable(
            "a tensor has no single truth value",
            "choose with where(condition, a, b), and join conditions with & and |",
        )


def checked(operand: object) -> Operand:
    if not isinstance(operand, Tensor | Scalar | int | float):
        raise Unschedulable(f"expected a tensor or a number, not {operand!r:.40}")
    return operand


def work_dtype(*operands: Operand) -> DType:
    """What an operation is done in: f32 if any operand is a float, and otherwise i32."""
    for each in map(checked, operands):
        if each.dtype.is_float if isinstance(each, Tensor) else kind_of(each) is float:
            return DType.f32
    if any(isinstance(each, Tensor) and each.dtype.size > 4 for each in operands):
        raise Unschedulable("ascend910b has no i64 arithmetic", "cast to i32 or f32 first")
    return DType.i32


def is_condition(operand: Operand) -> bool:
    return operand.dtype is MASK if isinstance(operand, Tensor) else kind_of(operand) is bool


def in_dtype(operand: Operand, dtype: DType) -> Term | Number:
    given = checked(operand)
    return converted(given.term, dtype) if isinstance(given, Tensor) else fitted(given, dtype)


def as_term(operand: Operand, dtype: DType) -> Term:
    if dtype is MASK and not isinstance(operand, Tensor):
        return converted(as_term(operand, DType.f32), MASK)
    return filled(in_dtype(operand, dtype), dtype)


def commutative(op: str, a: Operand, b: Operand) -> Tensor:
    dtype = work_dtype(a, b)
    a, b = (a, b) if isinstance(a, Tensor) else (b, a)
    name = op if isinstance(b, Tensor) else f"{op}s"
    return Tensor(Term(name, dtype, as_term(a, dtype), in_dtype(b, dtype)))


def combined(symbol: str, a: Any, b: Any) -> Any:
    """An operator, on tensors, on numbers that are known at launch, or on constants."""
    if not any(isinstance(each, Tensor | Scalar) for each in (a, b)):
        if symbol not in ("==", "!="):
            checked(a), checked(b)
        elif isinstance(a, DType) != isinstance(b, DType):
            advice = "import f16 and its like from opkit.compute"
            raise Unschedulable("a dtype is equal only to another dtype", advice)
        result = ON_NUMBERS[symbol](a, b)
        return float(result) if isinstance(result, int) and result.bit_length() > 63 else result
    checked(a), checked(b)
    if symbol in ("//", "%", "<<"):
        advice = "for tensors and attributes, use floor(a / b), or multiply by a power of 2.0"
        raise Unschedulable(f"{symbol} takes only constants", advice)
    # A scalar unit has no power, and its division by zero would stop the kernel.
    if isinstance(a, Tensor) or isinstance(b, Tensor) or symbol in ("/", "**", "&", "|"):
        return _on_tensors(symbol, a, b)
    kind = bool if symbol in _MIRRORED else float if float in (kind_of(a), kind_of(b)) else int
    return Scalar(f"({spelled(a)} {symbol} {spelled(b)})", kind)


def negated(operand: Any) -> Any:
    if isinstance(checked(operand), Scalar):
        return Scalar(f"(-{operand})", float if operand.kind is float else int)
    return -operand


def _on_tensors(symbol: str, a: Operand, b: Operand) -> Tensor:
    if symbol in ("&", "|"):
        op = "bit_and" if symbol == "&" else "bit_or"
        return Tensor(Term(op, MASK, _condition(a, symbol), _condition(b, symbol)))
    if symbol in ("+", "*"):
        return commutative("add" if symbol == "+" else "mul", a, b)
    if symbol == "/":
        return _quotient(a, b)
    if symbol == "**":
        return _power(a, b)
    dtype = work_dtype(a, b)
    if symbol in _MIRRORED:
        if not isinstance(a, Tensor):
            symbol, a, b = _MIRRORED[symbol], b, a
        return Tensor(compared(symbol, as_term(a, dtype), in_dtype(b, dtype)))
    if isinstance(a, Tensor) and isinstance(b, Tensor):
        return Tensor(Term("sub", dtype, as_term(a, dtype), as_term(b, dtype)))
    subtrahend = in_dtype(b, dtype)
    if isinstance(subtrahend, Term):
        return commutative("add", a, -Tensor(subtrahend))
    return commutative("add", a, negated(subtrahend))


def _condition(operand: Operand, symbol: str) -> Term:
    if not is_condition(operand):
        advice = "put each comparison in parentheses; a formula has no bitwise operations"
        raise Unschedulable(f"{symbol} takes conditions", advice)
    return as_term(operand, MASK)


def _quotient(a: Operand, b: Operand) -> Tensor:
    if isinstance(b, int | float) and abs(math.frexp(b)[0]) == 0.5 and 2**-100 < abs(b) < 2**100:
        return commutative("mul", a, 1 / b)  # only a power of two has an exact reciprocal
    return Tensor(Term("div", DType.f32, as_term(a, DType.f32), as_term(b, DType.f32)))


def _power(a: Operand, b: Operand) -> Tensor:
    dtype = work_dtype(a, b)
    if isinstance(b, int | float) and b in (1, 2, 3, 4):
        base = Tensor(as_term(a, dtype))
        square = base * base
        return (base, square, square * base, square * square)[int(b) - 1]
    if not dtype.is_float:
        advice = "cast to f32 first, or write a constant as a float"
        raise Unschedulable("integers have only the powers 1 to 4", advice)
    if isinstance(b, float) and b == 0.5:
        return Tensor(Term("sqrt", dtype, as_term(a, dtype)))
    base_or_number = in_dtype(a, dtype) if isinstance(b, Tensor) else as_term(a, dtype)
    return Tensor(Term("power", dtype, base_or_number, in_dtype(b, dtype)))
