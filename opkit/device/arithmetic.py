"""What the vector unit computes: the table's meanings, casts and saturation."""

from __future__ import annotations

import ast
import math
from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from opkit.device.halves import converted
from opkit.spec.dtypes import DType

Array = NDArray[Any]
Function = Callable[..., Array]
UNSIGNED = {size: np.dtype(f"u{size}") for size in (1, 2, 4, 8)}
NEAREST = "none", "rint"
"""The roundings that give the nearest float."""
_BF16 = DType.bf16
_ERF_STEPS = 2048
_LARGEST = {DType.f16: 65504.0, DType.bf16: float.fromhex("0x1.fep127")}


def _quotient(a: Array, b: Array) -> Array:
    """Division, which truncates for integers."""
    result: Array = (a - np.fmod(a, b)) // b if a.dtype.kind in "iu" else a / b
    return result


def _power(a: Array, b: Array) -> Array:
    """A negative power of an integer truncates, as division does."""
    if np.result_type(a, b).kind != "i":
        return np.power(a, b)
    return np.where((b >= 0) | (np.abs(a) == 1), np.power(a, np.abs(b).clip(0)), 0)


@cache
def _erf_table() -> tuple[Array, Array]:
    places = np.arange(-4 * _ERF_STEPS, 4 * _ERF_STEPS + 1) / _ERF_STEPS
    return np.array(list(map(math.erf, places))), np.exp(-places * places) * 2 / math.sqrt(math.pi)


def _erf(a: Array) -> Array:
    """NumPy has none. Two terms of its series about the nearest tabled place are good to f32."""
    values, slopes = _erf_table()
    wide = a.astype(np.float64).clip(-4, 4)
    nearest = np.rint(np.nan_to_num(wide) * _ERF_STEPS)
    index, place = nearest.astype(np.intp) + 4 * _ERF_STEPS, nearest / _ERF_STEPS
    step = wide - place
    series = values.take(index) + slopes.take(index) * step * (1 - place * step)
    result: Array = np.copysign(series, wide)
    return result


def _lgamma(a: float) -> float:
    return math.inf if a <= 0 and (math.isinf(a) or a % 1 == 0) else math.lgamma(a)


_SCOPE = vars(np) | {"quotient": _quotient, "erf": _erf, "power": _power}
_SCOPE |= {"erfc": np.vectorize(math.erfc, "d"), "lgamma": np.vectorize(_lgamma, "d")}
_UFUNCS = {ast.Add: "add", ast.Sub: "subtract", ast.Mult: "multiply", ast.Div: "divide"}


@cache
def formula(meaning: str) -> Function:
    """The function of `a`, `b` and `d` that a meaning in the instruction table spells."""
    return _compiled(f"lambda a, b=None, d=None: {meaning}")


def formula_into(meaning: str) -> Function:
    """The same with `out` first: an array that its last step writes to if it can, or None."""
    match ast.parse(meaning, mode="eval").body:
        case ast.BinOp(left, kind, right) if type(kind) in _UFUNCS:
            meaning = f"{_UFUNCS[type(kind)]}({ast.unparse(left)}, {ast.unparse(right)}, out=out)"
        case ast.Call(ast.Name(name)) if isinstance(_SCOPE[name], np.ufunc):
            meaning = f"{meaning[:-1]}, out=out)"
    return _compiled(f"lambda out, a, b=None, d=None: {meaning}")


def _compiled(source: str) -> Function:
    function: Function = eval(source, _SCOPE)
    return function


def saturated(values: Array, dtype: DType) -> Array:
    """A result in saturating mode: a 16-bit float's infinity becomes its limit, and NaN zero."""
    if dtype not in _LARGEST:
        return values
    limit = _LARGEST[dtype]
    return np.nan_to_num(values.astype(np.float32), posinf=limit, neginf=-limit).astype(dtype.numpy)


def convert(values: Array, target: DType, rounding: str = "rint") -> Array:
    """Cast with one rounding. Integer results saturate, and NaN becomes zero."""
    if target.is_float:
        return _to_float(values, target, rounding)
    least, greatest = target.limits
    if values.dtype.kind in "iu":
        source = np.iinfo(values.dtype)
        return values.clip(max(least, source.min), min(greatest, source.max)).astype(target.numpy)
    wide = converted(values, np.dtype(np.float64 if values.itemsize == 8 else np.float32))
    whole = round_to_whole(wide, rounding)
    if least <= whole.item(whole.argmin()) and whole.item(whole.argmax()) <= greatest:
        return whole.astype(target.numpy)
    # The greatest integer may not be a float, but the one after it is.
    too_great = whole >= float(greatest + 1)
    fitting = np.where(too_great | np.isnan(whole), 0, np.maximum(whole, float(least)))
    result = fitting.astype(target.numpy)
    result[too_great] = greatest
    return result


def round_to_whole(values: Array, rounding: str) -> Array:
    if rounding == "round":
        whole = np.trunc(values)
        return np.where(np.abs(values - whole) >= 0.5, whole + np.sign(values), whole)
    result: Array = getattr(np, "rint" if rounding == "none" else rounding)(values)
    return result


def _to_float(values: Array, target: DType, rounding: str) -> Array:
    if target is _BF16 and values.dtype.itemsize >= 4 and values.dtype != np.float32:
        # ml_dtypes would round to nearest twice. Rounding to odd first keeps the second exact.
        values = _to_float(values, DType.f32, "odd")
    nearest = converted(values, target.numpy)
    if rounding in NEAREST:
        return nearest
    error = _difference(values, nearest)
    negative = np.signbit(nearest.astype(np.float64))
    inexact = (error > 0) | (error < 0)
    # Within one sign, a float's neighbours are the next and the previous bit pattern.
    inner = nearest.view(UNSIGNED[target.size]) - (inexact & ((error < 0) != negative))
    outer = inner + inexact
    if rounding == "round":
        tie = _difference(values, inner.view(target.numpy)) == -_difference(
            values, outer.view(target.numpy)
        )
        bits = np.where(tie, outer, nearest.view(inner.dtype))
    elif rounding == "odd":
        bits = inner | inexact
    else:
        outwards = negative if rounding == "floor" else ~negative & (rounding == "ceil")
        bits = np.where(outwards, outer, inner)
    result: Array = bits.view(target.numpy)
    return result


def _difference(values: Array, rounded: Array) -> Array:
    """`values - rounded`, exact enough to give its sign and to find a tie."""
    low = values & 0x7FF if values.dtype.kind in "iu" and values.itemsize == 8 else 0
    result: Array = ((values - low).astype(np.float64) - rounded.astype(np.float64)) + low
    return result
