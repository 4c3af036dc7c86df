"""The model as ONNX defines it, node by node, and how close a result must come to that."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np

from opkit.device.arithmetic import Array
from opkit.graph.lowering.creators.declared import in_order, tensors_for
from opkit.graph.model.loading import Node
from opkit.graph.planning import Plan
from opkit.spec.dtypes import DType, from_numpy
from opkit.spec.errors import InputError, UnsupportedError
from opkit.spec.words import dimensions
from opkit.testing.values.compare import Comparison, Standard, compare

TOLERANCES = {DType.f32: 2**-13, DType.f16: 2**-6, DType.bf16: 2**-3}
"""Wider than an operator's, since errors add up from node to node."""
ONE_LAUNCH = 1 / 4
"""The part of that tolerance which holds where both sides start from the same inputs."""
_MOST_SPREAD = 64


class Truth(NamedTuple):
    node: Node | None
    """None for an input or an initializer."""
    name: str
    array: Array
    tolerance: float
    """That of the coarsest float type on the way to it."""

    def judge(self, actual: Array, tolerance: float | None) -> Comparison:
        """An element's size is at least the tensor's usual one, since sums cancel."""
        if (actual.dtype, actual.shape) != (self.array.dtype, self.array.shape):
            ours, theirs = (f"{a.dtype} {dimensions(a.shape)}" for a in (actual, self.array))
            raise UnsupportedError(f"{self.name} is {ours}, but the reference gives {theirs}")
        dtype = from_numpy(actual.dtype)
        assert dtype
        if not dtype.is_float:
            return compare(self.name, actual, self.array, dtype, None)
        standard = Standard(self.tolerance if tolerance is None else tolerance)
        return compare(self.name, actual, self.array, dtype, standard, _usual_size(self.array))


def _usual_size(array: Array) -> Array:
    """The upper quartile of its distinct sizes, unless a mask has made that far larger."""
    sizes = np.unique(np.abs(array[np.isfinite(array) & (array != 0)].astype(np.float64)))
    if not sizes.size:
        return np.asarray(0.0)
    lower, upper = (sizes[(sizes.size - 1) * quarters // 4] for quarters in (1, 3))
    return np.asarray(min(upper, lower * _MOST_SPREAD))


def truths(
    plan: Plan, inputs: Mapping[str, Array], actual: Mapping[str, Array] | None = None
) -> Iterator[Truth]:
    """Every tensor that the outputs depend on, in order. Each is dropped after its last use.

    With `actual`, nodes read those arrays in place of the reference's, so no error is passed on.
    """
    model, nodes = plan.model, plan.model.needed
    part = 1.0 if actual is None else ONE_LAUNCH
    uses = Counter(name for node in nodes for name in node.reads)
    arrays, tolerances = {**model.constants, **inputs}, {}

    def truth(node: Node | None, name: str, inherited: float) -> Truth:
        own = part * TOLERANCES.get(from_numpy(arrays[name].dtype) or DType.undefined, 0.0)
        found = Truth(node, name, arrays[name], max(inherited, own))
        tolerances[name] = found.tolerance
        if actual and name in actual:
            arrays[name], tolerances[name] = actual[name], own
        return found

    yield from [truth(None, name, 0.0) for name in arrays]
    for node in nodes:
        try:
            custom = node in plan.lowered.custom
            results = (
                _golden(plan, node, arrays) if custom else plan.evaluator.evaluate(node, arrays)
            )
        except InputError as error:
            raise InputError(f"the reference refuses {node}: {error}") from None
        arrays |= results
        inherited = max((tolerances[name] for name in node.reads), default=0.0)
        yield from [truth(node, name, inherited) for name in results]
        uses.subtract(node.reads)
        for name in {*node.reads, *results}:
            if not uses[name]:
                del arrays[name]


def _golden(plan: Plan, node: Node, arrays: Mapping[str, Array]) -> dict[str, Array]:
    from opkit.testing.suite import golden_of

    step = plan.lowered.custom[node]
    assert step.operator
    spec = step.operator.spec
    inputs = {label: arrays[name] for label, name in tensors_for(spec, node.inputs) if name}
    expected = golden_of(step.operator).expect(plan.call(step, inputs), node.name).values
    results = zip(node.outputs, in_order(spec, expected), strict=False)
    return {name: array for name, array in results if name}
