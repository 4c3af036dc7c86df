"""Creators for the library's compute operators."""

from __future__ import annotations

from opkit.graph.lowering.builder import Builder, Declined, require
from opkit.graph.lowering.creators.registry import creator
from opkit.graph.model.loading import dtype_of
from opkit.graph.program import Value
from opkit.spec.dtypes import DType

_OPERATORS = {
    "Add": "add",
    "Sub": "sub",
    "Mul": "mul",
    "Div": "div",
    "Sum": "add",
    "Mean": "add",
    "Min": "minimum",
    "Max": "maximum",
}


@creator(*_OPERATORS)
def chain(build: Builder, result: Value, *others: Value) -> Value:
    for other in others:
        result = build.launch(_OPERATORS[build.node.type], x1=result, x2=other)
    if build.node.type == "Mean" and others:
        count = build.constant("count", 1 + len(others), result.dtype)
        return build.launch("div", x1=result, x2=count)
    return result


@creator("Pow")
def power(build: Builder, base: Value, exponent: Value) -> Value:
    require(base.dtype.is_float, f"its base is {base.dtype}, but pow takes floats")
    if exponent.dtype is base.dtype or base.dtype is DType.f64:  # f32 would lose its bits
        return build.launch("pow", x1=base, x2=exponent)
    wide = (converted(build, value, DType.f32) for value in (base, exponent))
    return converted(build, build.launch("pow", x1=next(wide), x2=next(wide)), base.dtype)


@creator("Gelu")
def gelu(build: Builder, x: Value) -> Value:
    return build.launch("gelu", x=x, approximate=build.attributes["approximate"])


@creator("Cast", "CastLike")
def cast(build: Builder, x: Value, like: Value | None = None) -> Value:
    dtype = like.dtype if like else dtype_of(build.attributes["to"])
    if isinstance(dtype, str):
        raise Declined(f"it gives {dtype}, which the device model does not have")
    # From i64 to i32 is how models narrow their indices, which fit.
    if x.dtype.is_integer and dtype.is_integer and (x.dtype, dtype) != (DType.i64, DType.i32):
        (least, greatest), (low, high) = x.dtype.limits, dtype.limits
        wraps = f"from {x.dtype} to {dtype} ONNX wraps, but cast saturates"
        require(low <= least and greatest <= high, wraps)
    return converted(build, x, dtype)


def converted(build: Builder, x: Value, dtype: DType) -> Value:
    if x.dtype is dtype:
        return x
    if x.constant is not None and dtype.is_float:
        return build.constant(x.name, x.constant, dtype)
    return build.call("cast", {"x": x}, wishes={"y": dtype.name})["y"]
