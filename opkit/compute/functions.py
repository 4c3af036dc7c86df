"""The functions of a formula. Each has NumPy's meaning."""

from __future__ import annotations

from opkit.compute.tensors import (
    Operand,
    Tensor,
    as_term,
    commutative,
    in_dtype,
    is_condition,
    work_dtype,
)
from opkit.compute.terms import COLUMNS, MASK, Term, Unschedulable, converted
from opkit.spec.dtypes import DType

_F32 = DType.f32


def _real(op: str, x: Operand) -> Tensor:
    return Tensor(Term(op, _F32, as_term(x, _F32)))


def exp(x: Operand) -> Tensor:
    return _real("exp", x)


def log(x: Operand) -> Tensor:
    return _real("ln", x)


def sqrt(x: Operand) -> Tensor:
    return _real("sqrt", x)


def rsqrt(x: Operand) -> Tensor:
    return 1 / sqrt(x)  # the instruction of that name is only approximate


def tanh(x: Operand) -> Tensor:
    return _real("tanh", x)


def sigmoid(x: Operand) -> Tensor:
    return _real("sigmoid", x)


def erf(x: Operand) -> Tensor:
    return _real("erf", x)


def sin(x: Operand) -> Tensor:
    return _real("sin", x)


def cos(x: Operand) -> Tensor:
    return _real("cos", x)


def abs(x: Operand) -> Tensor:
    if work_dtype(x).is_float:
        return _real("abs", x)
    whole = Tensor(as_term(x, DType.i32))
    return maximum(whole, -whole)


def _rounded(rounding: str, x: Operand) -> Tensor:
    if isinstance(x, Tensor) and not x.dtype.is_float:
        return x
    return Tensor(Term("cast", _F32, as_term(x, _F32), option=rounding))


def floor(x: Operand) -> Tensor:
    return _rounded("floor", x)


def ceil(x: Operand) -> Tensor:
    return _rounded("ceil", x)


def rint(x: Operand) -> Tensor:
    return _rounded("rint", x)


def trunc(x: Operand) -> Tensor:
    return _rounded("trunc", x)


def minimum(a: Operand, b: Operand) -> Tensor:
    return commutative("min", a, b)


def maximum(a: Operand, b: Operand) -> Tensor:
    return commutative("max", a, b)


def clip(x: Operand, low: Operand, high: Operand) -> Tensor:
    return minimum(maximum(x, low), high)


def where(condition: Operand, a: Operand, b: Operand) -> Tensor:
    chosen = Tensor(as_term(condition, MASK))
    if is_condition(a) and is_condition(b):
        return (chosen & a) | (~chosen & b)
    dtype = work_dtype(a, b)
    otherwise = in_dtype(b, dtype) if dtype.is_float else as_term(b, dtype)
    return Tensor(Term("select", dtype, chosen.term, as_term(a, dtype), otherwise))


def cast(x: Operand, dtype: DType) -> Tensor:
    """Floats round to nearest. Integers are cut toward zero, and saturate."""
    if not isinstance(dtype, DType):
        raise Unschedulable(f"cast takes a dtype, not {dtype!r:.40}", "import f16 and its like")
    return Tensor(converted(x.term if isinstance(x, Tensor) else as_term(x, work_dtype(x)), dtype))


def _reduced(name: str, x: Tensor, axis: int, keepdims: bool) -> Tensor:
    if not isinstance(x, Tensor):
        raise Unschedulable(f"{name} reduces a tensor", "for two values, use minimum or maximum")
    if type(axis) is not int or axis != -1 or type(keepdims) is not bool:
        advice = f"for two values, use {name}imum" if name in ("max", "min") else ""
        raise Unschedulable(f"{name} takes axis=-1 only, and keepdims=True or False", advice)
    if x.dtype.is_integer:
        raise Unschedulable(f"ascend910b has no {name} of integers", "cast to f32 first")
    return Tensor(Term(f"row_{name}", _F32, as_term(x, _F32), option="keep" if keepdims else ""))


def sum(x: Tensor, axis: int = -1, keepdims: bool = False) -> Tensor:
    return _reduced("sum", x, axis, keepdims)


def mean(x: Tensor, axis: int = -1, keepdims: bool = False) -> Tensor:
    return sum(cast(x, _F32), axis, keepdims) / COLUMNS


def max(x: Tensor, axis: int = -1, keepdims: bool = False) -> Tensor:
    return _reduced("max", x, axis, keepdims)


def min(x: Tensor, axis: int = -1, keepdims: bool = False) -> Tensor:
    return _reduced("min", x, axis, keepdims)


def require(condition: bool, message: str) -> None:
    """Refuse a call, with an `InputError`, unless a condition on its attributes holds."""
    if not condition:
        raise Unschedulable(message)
