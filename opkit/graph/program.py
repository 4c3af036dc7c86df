"""A lowered model: values, and the steps that make them."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from math import prod
from typing import TYPE_CHECKING, Any

from opkit.device.arithmetic import Array
from opkit.runtime.package import Package
from opkit.runtime.protocol import Shape, port_of
from opkit.spec.dtypes import DType
from opkit.spec.layouts import Layout
from opkit.spec.operator import Signature

if TYPE_CHECKING:
    from opkit.graph.axes import Rule

Order = tuple[int, ...]
"""Stored axis i is the tensor's axis `order[i]`, or one of size 1 where that is NEW_AXIS."""
NEW_AXIS = -1
VIEW, TRANSPOSE, TRANS_DATA, FUSED = "view", "transpose", "trans_data", "fused"
PLAIN = Layout.ND
"""Stands for every plain layout, since they all hold the same bytes."""


@dataclass(frozen=True, eq=False)
class Value:
    name: str
    dtype: DType
    shape: Shape
    constant: Array | None = field(default=None, repr=False)

    @property
    def rank(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> int:
        return prod(self.shape)

    @property
    def number(self) -> float | None:
        """The value of a constant of one element."""
        if self.constant is None or self.size != 1:
            return None
        item = self.constant.reshape(())
        return float(item) if self.dtype.is_float else item.item()

    def shape_in(self, order: Order) -> Shape:
        return tuple(1 if axis == NEW_AXIS else self.shape[axis] for axis in order)

    def reshaped(self, shape: Shape) -> Value:
        constant = None if self.constant is None else self.constant.reshape(shape)
        return Value(self.name, self.dtype, shape, constant)

    def permuted(self, order: Order) -> Value:
        shape, axes = self.shape_in(order), [axis for axis in order if axis != NEW_AXIS]
        constant = None if self.constant is None else self.constant.transpose(axes).reshape(shape)
        return Value(self.name, self.dtype, shape, constant)


@dataclass(frozen=True, eq=False)
class Step:
    """A launch, or a view, which gives the same bytes another shape."""

    op: str
    inputs: Mapping[str, Value]
    """By label, as are the outputs: `x`, or `xs[0]` in a list."""
    outputs: Mapping[str, Value]
    nodes: tuple[str, ...]
    attributes: Mapping[str, Any] = field(default_factory=dict)
    operator: Package | None = None
    """None for a view, and for a formula that is not scheduled yet."""
    signature: Signature | None = None
    formula: Callable[..., Any] | None = None
    """If it may be fused: from tensors of the compute DSL and the attributes to its results."""
    by_row: bool = False
    """Whether the formula reduces along the last axis."""
    rule: Rule | None = None
    """The other orders of axes that it can work in, if there are any."""
    order: Order | None = None
    """The order that its first output is stored in, if that is not the node's own."""
    members: tuple[Step, ...] = ()
    """The steps that were fused into it."""

    @property
    def parts(self) -> tuple[str, ...]:
        return tuple(member.op for member in self.members)

    @cached_property
    def tensors(self) -> Mapping[str, Value]:
        return {**self.inputs, **self.outputs}

    @property
    def is_conversion(self) -> bool:
        return self.op in (TRANSPOSE, TRANS_DATA)

    @property
    def source(self) -> Value:
        return next(iter(self.inputs.values()))

    @property
    def result(self) -> Value:
        return next(iter(self.outputs.values()))

    def layout_at(self, label: str) -> Layout:
        layout = self.signature.types[port_of(label)].layout if self.signature else PLAIN
        return PLAIN if layout.is_plain else layout

    @property
    def stored_tensors(self) -> list[tuple[Value, Layout]]:
        """Those that are in a stored layout. Constants are converted ahead of time."""
        tensors = ((value, self.layout_at(label)) for label, value in self.tensors.items())
        return [(v, layout) for v, layout in tensors if layout is not PLAIN and v.constant is None]


def view(source: Value, result: Value, nodes: tuple[str, ...] = ()) -> Step:
    return Step(VIEW, {"x": source}, {"y": result}, nodes)


@dataclass(frozen=True)
class Program:
    inputs: Mapping[str, Value]
    outputs: Mapping[str, Value]
    steps: Sequence[Step]

    @property
    def launches(self) -> Iterator[Step]:
        return (step for step in self.steps if step.operator)

    @property
    def conversions(self) -> int:
        return sum(step.is_conversion for step in self.steps)

    def uses(self) -> Counter[Value]:
        """How often each value is read. Being an output counts."""
        read = (value for step in self.steps for value in step.inputs.values())
        return Counter([*read, *self.outputs.values()])

    def with_steps(self, steps: Sequence[Step]) -> Program:
        """Those of the steps that the outputs depend on, in place of its own."""
        wanted, kept = set(self.outputs.values()), []
        for step in reversed(steps):
            if not wanted.isdisjoint(step.outputs.values()):
                wanted.update(step.inputs.values())
                kept.append(step)
        return replace(self, steps=kept[::-1])
