"""Creators for the nodes that are a short formula in the compute DSL."""

from __future__ import annotations

import inspect
from collections.abc import Callable
from typing import TypeVar

from opkit import compute
from opkit.compute import Tensor, exp, log, maximum, minimum, sigmoid, tanh, where
from opkit.graph.lowering.builder import FLOATS, NUMBERS, Builder
from opkit.graph.lowering.creators.registry import creator
from opkit.graph.program import Value
from opkit.spec.dtypes import DType

F = TypeVar("F", bound=Callable[..., Tensor])
_BOOL = (DType.bool,)


def _formula(
    type_: str, dtypes: tuple[DType, ...] = FLOATS, dtype: DType | None = None
) -> Callable[[F], F]:
    """The function takes the node's inputs, and then its attributes by their names."""

    def declare(function: F) -> F:
        names = list(inspect.signature(function).parameters)

        @creator(type_)
        def create(build: Builder, *inputs: Value) -> Value:
            attributes = {name: build.attributes[name] for name in names[len(inputs) :]}
            tensors = dict(zip(names, inputs, strict=False))
            return build.formula(function, dtypes, dtype, **tensors, **attributes)

        return function

    return declare


for _name in ("Ceil", "Cos", "Erf", "Exp", "Floor", "Log", "Sigmoid", "Sin", "Sqrt", "Tanh"):
    _formula(_name)(getattr(compute, _name.lower()))
_formula("Abs", NUMBERS)(compute.abs)
_formula("Round")(compute.rint)


@_formula("Neg", NUMBERS)
def neg(x: Tensor) -> Tensor:
    return -x


@_formula("Reciprocal")
def reciprocal(x: Tensor) -> Tensor:
    return 1.0 / x


@_formula("Sign", NUMBERS)
def sign(x: Tensor) -> Tensor:
    return where(x > 0, 1, where(x < 0, -1, x))


@_formula("Relu", NUMBERS)
def relu(x: Tensor) -> Tensor:
    return maximum(x, 0)


@_formula("LeakyRelu")
def leaky_relu(x: Tensor, alpha: float) -> Tensor:
    return where(x < 0, x * alpha, x)


@_formula("PRelu")
def prelu(x: Tensor, slope: Tensor) -> Tensor:
    return where(x < 0, x * slope, x)


@_formula("ThresholdedRelu")
def thresholded_relu(x: Tensor, alpha: float) -> Tensor:
    return where(x > alpha, x, 0.0)


def _expm1(x: Tensor) -> Tensor:
    """exp(x) - 1 for x up to 0, in a form in which nothing cancels."""
    return tanh(x * 0.5) * (exp(x) + 1.0)


@_formula("Elu")
def elu(x: Tensor, alpha: float) -> Tensor:
    return where(x < 0, _expm1(x) * alpha, x)


@_formula("Selu")
def selu(x: Tensor, alpha: float, gamma: float) -> Tensor:
    return elu(x, alpha) * gamma


@_formula("HardSigmoid")
def hard_sigmoid(x: Tensor, alpha: float, beta: float) -> Tensor:
    return minimum(maximum(x * alpha + beta, 0.0), 1.0)


@_formula("HardSwish")
def hard_swish(x: Tensor) -> Tensor:
    return x * hard_sigmoid(x, 1 / 6, 0.5)


@_formula("Swish")
def swish(x: Tensor, alpha: float) -> Tensor:
    return x * sigmoid(x * alpha)


def log1p(x: Tensor) -> Tensor:
    """For a finite x from 0 on. The second term is what 1 + x rounds away."""
    rounded = x + 1.0
    return log(rounded) + (x - (rounded - 1.0)) / rounded


@_formula("Softplus")
def softplus(x: Tensor) -> Tensor:
    return maximum(x, 0.0) + log1p(exp(-compute.abs(x)))


@_formula("Mish")
def mish(x: Tensor) -> Tensor:
    return x * tanh(softplus(x))


@_formula("Softsign")
def softsign(x: Tensor) -> Tensor:
    return x / (compute.abs(x) + 1.0)


@_formula("Equal", NUMBERS, DType.bool)
def equal(a: Tensor, b: Tensor) -> Tensor:
    return a == b


@_formula("Less", NUMBERS, DType.bool)
def less(a: Tensor, b: Tensor) -> Tensor:
    return a < b


@_formula("LessOrEqual", NUMBERS, DType.bool)
def less_or_equal(a: Tensor, b: Tensor) -> Tensor:
    return a <= b


@_formula("Greater", NUMBERS, DType.bool)
def greater(a: Tensor, b: Tensor) -> Tensor:
    return a > b


@_formula("GreaterOrEqual", NUMBERS, DType.bool)
def greater_or_equal(a: Tensor, b: Tensor) -> Tensor:
    return a >= b


@_formula("Not", _BOOL)
def not_(a: Tensor) -> Tensor:
    return ~a


@_formula("And", _BOOL)
def and_(a: Tensor, b: Tensor) -> Tensor:
    return a & b


@_formula("Or", _BOOL)
def or_(a: Tensor, b: Tensor) -> Tensor:
    return a | b


@creator("Where")
def choose(build: Builder, condition: Value, a: Value, b: Value) -> Value:
    dtypes = NUMBERS if a.dtype is DType.bool else (*NUMBERS, DType.bool)
    return build.formula(where, dtypes, a.dtype, condition=condition, a=a, b=b)


def _clip(x: Tensor, low: Tensor | float | None, high: Tensor | float | None) -> Tensor:
    x = x if low is None else maximum(x, low)
    return x if high is None else minimum(x, high)


@creator("Clip")
def clip(build: Builder, x: Value, low: Value | None = None, high: Value | None = None) -> Value:
    """The bounds are attributes before opset 11."""
    bounds = {
        "low": low or build.attributes.get("min"),
        "high": high or build.attributes.get("max"),
    }
    if all(bound is None for bound in bounds.values()):
        return x
    return build.formula(_clip, NUMBERS, None, x=x, **bounds)
