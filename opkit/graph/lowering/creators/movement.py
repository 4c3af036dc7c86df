"""Creators for the nodes that move data, or only give it another shape."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import accumulate
from math import prod

import numpy as np

from opkit.graph.axes import Letters, along
from opkit.graph.lowering.builder import Builder, broadcast, require
from opkit.graph.lowering.creators.registry import creator
from opkit.graph.program import Value
from opkit.lang import normal_axis
from opkit.spec.dtypes import DType
from opkit.spec.errors import InputError


@creator("Identity")
def identity(build: Builder, x: Value) -> Value:
    return x


@creator("Dropout", shape_inputs=(1, 2))
def dropout(
    build: Builder, x: Value, ratio: Value | None = None, training: Value | None = None
) -> Value:
    require(not (training and build.read(training).any()), "it is in training mode")
    return x


@creator("Reshape", shape_inputs=(1,))
def reshape(build: Builder, x: Value, shape: Value) -> Value:
    sizes = list(build.integers(shape, "shape"))
    if not build.attributes.get("allowzero"):
        sizes = [size or x.shape[axis] for axis, size in enumerate(sizes)]
    if -1 in sizes and (others := -prod(sizes)):
        sizes[sizes.index(-1)] = x.size // others
    return build.view(x, tuple(sizes))


@creator("Flatten")
def flatten(build: Builder, x: Value) -> Value:
    axis = build.attributes["axis"]
    return build.view(x, (prod(x.shape[:axis]), prod(x.shape[axis:])))


@creator("Squeeze", shape_inputs=(1,))
def squeeze(build: Builder, x: Value, axes: Value | None = None) -> Value:
    dropped = [normal_axis(axis, x.rank, "an axis") for axis in build.integers(axes, "axes")]
    if axes is None and not dropped:
        dropped = [axis for axis, size in enumerate(x.shape) if size == 1]
    return build.view(x, tuple(size for axis, size in enumerate(x.shape) if axis not in dropped))


@creator("Unsqueeze", shape_inputs=(1,))
def unsqueeze(build: Builder, x: Value, axes: Value | None = None) -> Value:
    added, shape = build.integers(axes, "axes"), list(x.shape)
    for axis in sorted(normal_axis(axis, x.rank + len(added), "an axis") for axis in added):
        shape.insert(axis, 1)
    return build.view(x, tuple(shape))


@creator("Transpose")
def transpose(build: Builder, x: Value) -> Value:
    perm = tuple(build.attributes.get("perm", reversed(range(x.rank))))
    require(sorted(perm) == list(range(x.rank)), f"{list(perm)} is no order of {x.rank} axes")
    return build.transpose(x, perm)


@creator("ReverseSequence")
def reverse_sequence(build: Builder, x: Value, lengths: Value) -> Value:
    return build.launch(
        "reverse_sequence",
        along(x.rank, "seq_dim", "batch_dim"),
        x=x,
        seq_lengths=lengths,
        seq_dim=build.axis(x, "time_axis"),
        batch_dim=build.axis(x, "batch_axis"),
    )


@creator("Gather")
def gather(build: Builder, x: Value, indices: Value) -> Value:
    return _taken(build, x, indices, build.axis(x))


def _taken(build: Builder, x: Value, indices: Value, axis: int) -> Value:
    picked = [axis] * indices.rank
    letters = {"x": range(x.rank), "y": [*range(axis), *picked, *range(axis + 1, x.rank)]}
    return build.launch("gather", Letters(letters, ("axis",)), x=x, indices=indices, axis=axis)


def _part(build: Builder, x: Value, axis: int, indices: Sequence[int]) -> Value:
    if indices == range(x.shape[axis]):
        return x
    return _taken(build, x, build.constant("indices", np.array(indices, int), DType.i32), axis)


@creator("Slice", shape_inputs=(1, 2, 3, 4))
def slice_(
    build: Builder,
    x: Value,
    starts: Value | None = None,
    ends: Value | None = None,
    axes: Value | None = None,
    steps: Value | None = None,
) -> Value:
    firsts, stops = build.integers(starts, "starts"), build.integers(ends, "ends")
    named = build.integers(axes, "axes") or range(len(firsts))
    strides = build.integers(steps, "steps") or [1] * len(firsts)
    if not len(named) == len(firsts) == len(stops) == len(strides) or 0 in strides:
        raise InputError("it needs a start, an end and a step other than 0 for each axis")
    for axis, first, stop, stride in zip(named, firsts, stops, strides, strict=True):
        size = x.shape[axis := normal_axis(axis, x.rank, "an axis")]
        # Going backward from before the start, ONNX takes the first element and Python none.
        x = _part(build, x, axis, range(size)[max(first, -size) : stop : stride])
    return x


@creator("Split", shape_inputs=(1,))
def split(build: Builder, x: Value, sizes: Value | None = None) -> list[Value]:
    axis, count = build.axis(x), len(build.node.outputs)
    whole = range(x.shape[axis])
    lengths = build.integers(sizes, "split")
    if lengths and (sum(lengths) != len(whole) or min(lengths) < 0 or len(lengths) != count):
        raise InputError(f"{list(lengths)} does not split {len(whole)} into {count} parts")
    lengths = lengths or (-(-len(whole) // count),) * count
    starts = accumulate(lengths, initial=0)
    return [
        _part(build, x, axis, whole[at : at + n]) for n, at in zip(lengths, starts, strict=False)
    ]


@creator("Expand", shape_inputs=(1,))
def expand(build: Builder, x: Value, shape: Value) -> Value:
    sizes = broadcast(x.shape, build.integers(shape, "shape"))
    require(
        max(sizes, default=0) < 1 << 28, f"it repeats an element {max(sizes, default=0):,} times"
    )
    x = build.view(x, (1,) * (len(sizes) - x.rank) + x.shape)
    for axis, size in enumerate(sizes):
        if size != x.shape[axis]:
            x = _taken(
                build, x, build.constant("indices", np.zeros(size, np.int32), DType.i32), axis
            )
    return x
