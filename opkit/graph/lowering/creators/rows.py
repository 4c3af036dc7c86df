"""Creators for reductions and normalisations."""

from __future__ import annotations

from math import prod

import numpy as np

from opkit import compute
from opkit.compute import Tensor, exp, rsqrt, where
from opkit.device.arithmetic import Array
from opkit.graph.axes import Broadcast, Letters, along
from opkit.graph.lowering.builder import FLOATS, Builder, require
from opkit.graph.lowering.creators.arithmetic import converted
from opkit.graph.lowering.creators.functions import log1p
from opkit.graph.lowering.creators.registry import creator
from opkit.graph.program import Value
from opkit.lang import normal_axis
from opkit.spec.dtypes import DType
from opkit.spec.errors import InputError
from opkit.spec.words import counted, dimensions
from opkit.testing.values.compare import PRECISIONS

_ONE_AXIS_SINCE = 13
"""Before this opset, a softmax is over all the axes from `axis` on."""


def _as_rows(build: Builder, x: Value, axis: int) -> Value:
    """With the axes from `axis` on as one."""
    return build.view(x, (*x.shape[:axis], prod(x.shape[axis:])))


@creator("Softmax")
def softmax(build: Builder, x: Value) -> Value:
    axis = build.axis(x)
    rows = x if build.node.opset >= _ONE_AXIS_SINCE else _as_rows(build, x, axis)
    return build.view(build.launch("softmax", along(rows.rank, "axis"), x=rows, axis=axis), x.shape)


def _log_softmax(x: Tensor) -> Tensor:
    shifted = x - compute.max(x, keepdims=True)
    # The greatest term is 1. It is left out of the sum, where it would round the small ones away.
    others = compute.sum(where(shifted == 0, 0.0, exp(shifted)), keepdims=True)
    ties = compute.sum(where(shifted == 0, 1.0, 0.0), keepdims=True) - 1.0
    return shifted - log1p(others + ties)


@creator("LogSoftmax")
def log_softmax(build: Builder, x: Value) -> Value:
    axis = build.axis(x)
    require(x.size, "its input is empty")
    if build.node.opset < _ONE_AXIS_SINCE:
        return build.view(build.formula(_log_softmax, x=_as_rows(build, x, axis)), x.shape)
    swap = list(range(x.rank))
    swap[axis], swap[-1] = swap[-1], swap[axis]
    return build.transpose(build.formula(_log_softmax, x=build.transpose(x, (*swap,))), (*swap,))


def _reduced_axes(build: Builder, x: Value, given: Value | None) -> tuple[int, ...]:
    axes = build.integers(given, "axes")
    if not axes and not build.attributes.get("noop_with_empty_axes"):
        return tuple(range(x.rank))
    return tuple(sorted({normal_axis(axis, x.rank, "an axis") for axis in axes}))


def _summed(build: Builder, op: str, x: Value, axes: tuple[int, ...], keep: bool) -> Value:
    if not axes:
        return x
    is_defined = op == "reduce_sum" or all(x.shape[axis] for axis in axes)
    require(is_defined, "ONNX does not define the mean of no elements")
    kept = [axis for axis in range(x.rank) if keep or axis not in axes]
    rule = Letters({"x": range(x.rank), "y": kept}, ("axes",))
    return build.launch(op, rule, x=x, axes=axes, keep_dims=keep)


@creator("ReduceMean", "ReduceSum", shape_inputs=(1,))
def reduce(build: Builder, x: Value, axes: Value | None = None) -> Value:
    op = "reduce_mean" if build.node.type == "ReduceMean" else "reduce_sum"
    return _summed(build, op, x, _reduced_axes(build, x, axes), bool(build.attributes["keepdims"]))


@creator("GlobalAveragePool")
def global_average_pool(build: Builder, x: Value) -> Value:
    return _summed(build, "reduce_mean", x, tuple(range(2, x.rank)), keep=True)


@creator("ReduceMax", "ReduceMin", shape_inputs=(1,))
def extreme(build: Builder, x: Value, axes: Value | None = None) -> Value:
    if not (reduced := _reduced_axes(build, x, axes)):
        return x
    require(x.size, "its input is empty")
    kept = [axis for axis in range(x.rank) if axis not in reduced]
    rows = _as_rows(build, build.transpose(x, (*kept, *reduced)), len(kept))
    function = compute.max if build.node.type == "ReduceMax" else compute.min
    shape = (1 if axis in reduced else size for axis, size in enumerate(x.shape))
    result = build.formula(function, x=rows, keepdims=True)
    return build.view(result, tuple(shape) if build.attributes["keepdims"] else rows.shape[:-1])


@creator("LayerNormalization")
def layer_norm(build: Builder, x: Value, gamma: Value, beta: Value | None = None) -> list[Value]:
    axis, statistics = build.axis(x), any(build.node.outputs[1:])
    row = x.shape[axis:]
    arguments = {"axis": axis, "epsilon": build.attributes["epsilon"], "statistics": statistics}
    # The operator takes weights of the row's own shape. ONNX lets them broadcast.
    own = all(w.shape[-len(row) :] == row and w.size == prod(row) for w in (gamma, beta) if w)
    if own:
        arguments |= {"gamma": build.view(gamma, row), "beta": beta and build.view(beta, row)}
    y, *others = build.call("layer_norm", {"x": x, **arguments}, Broadcast(len(row))).values()
    if not own:
        y = build.launch("mul", x1=y, x2=gamma)
        y = build.launch("add", x1=y, x2=beta) if beta else y
    return [y, *others]


def _rms_norm(x: Tensor, gamma: Tensor, epsilon: float) -> Tensor:
    return x * rsqrt(compute.mean(x * x, keepdims=True) + epsilon) * gamma


@creator("RMSNormalization")
def rms_norm(build: Builder, x: Value, gamma: Value) -> Value:
    axis, epsilon = build.axis(x), build.attributes["epsilon"]
    require(x.size, "its input is empty")
    require(gamma.shape == x.shape[axis:], "its scale has another shape than the axes from axis on")
    rows, weights = _as_rows(build, x, axis), _as_rows(build, gamma, 0)
    y = build.formula(_rms_norm, FLOATS, gamma.dtype, x=rows, gamma=weights, epsilon=epsilon)
    return build.view(y, x.shape)


def _channel_scale(gamma: Tensor, variance: Tensor, epsilon: float) -> Tensor:
    return gamma * rsqrt(variance + epsilon)


def _channel_bias(beta: Tensor, mean: Tensor, scale: Tensor) -> Tensor:
    return beta - mean * scale


def _batch_norm(x: Tensor, scale: Tensor, bias: Tensor) -> Tensor:
    return x * scale + bias


def can_scale(dtype: DType, scale: Array, bias: Array) -> bool:
    """Whether weights survive in f16. A tiny factor matters only if all of them are tiny."""
    if dtype is not DType.f16:
        return True
    limits, factor = PRECISIONS[dtype], np.abs(scale).max(initial=0)
    overflows = max(factor, np.abs(bias).max(initial=0)) > limits.largest
    return not (overflows or 0 < factor < limits.smallest_normal)


@creator("BatchNormalization")
def batch_norm(build: Builder, x: Value, *weights: Value) -> Value:
    """One `scale`. Its weights are worked out now if they can be, and else on the device."""
    is_training = build.attributes.get("training_mode") or any(build.node.outputs[1:])
    require(not is_training, "it is in training mode")
    require(build.attributes.get("spatial", 1), "it has statistics for each position (spatial = 0)")
    epsilon, channels = build.attributes["epsilon"], x.shape[1] if x.rank > 1 else 1
    if wrong := [weight for weight in weights if weight.shape != (channels,)]:
        has = f"its input has {counted(channels, 'channel')} on axis 1"
        raise InputError(f"{has}, but {wrong[0].name} is {dimensions(wrong[0].shape)}")
    if all(weight.constant is not None for weight in weights):
        gamma, beta, mean, variance = (build.read(w).astype(np.float64) for w in weights)
        with np.errstate(all="ignore"):
            factor = gamma / np.sqrt(variance + epsilon)
            folded = {"scale": factor, "bias": beta - mean * factor}
        if x.dtype is DType.bf16 or not can_scale(x.dtype, **folded):
            shape = (channels, *[1] * (x.rank - 2))
            wider = {n: build.constant(n, w.reshape(shape), DType.f32) for n, w in folded.items()}
            return build.formula(_batch_norm, FLOATS, None, x=x, **wider)
        scale, bias = (build.constant(name, w, x.dtype) for name, w in folded.items())
    else:
        g, b, m, v = weights
        wide = build.formula(
            _channel_scale, FLOATS, DType.f32, gamma=g, variance=v, epsilon=epsilon
        )
        scale = converted(build, wide, x.dtype)
        bias = build.formula(_channel_bias, FLOATS, x.dtype, beta=b, mean=m, scale=wide)
    return scaled(build, x, scale, bias)


def scaled(build: Builder, x: Value, scale: Value, bias: Value) -> Value:
    """`scale` has its channels on axis 1 of at most four."""
    shape = x.shape
    if x.rank <= 2:
        shape = (*shape, 1, 1, 1, 1)[:4]
    elif x.rank > 4:
        shape = (*shape[:2], prod(shape[2:-1]), shape[-1])
    rule = along(len(shape), pinned=1)
    return build.view(
        build.launch("scale", rule, x=build.view(x, shape), scale=scale, bias=bias), x.shape
    )
