"""What a creator builds a node's steps with."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from functools import lru_cache
from math import prod
from typing import Any

import numpy as np

from opkit.compute import Tensor, Unschedulable
from opkit.compute.terms import REDUCTIONS, walk
from opkit.device.arithmetic import Array
from opkit.graph.axes import Broadcast, Rule, regrouping
from opkit.graph.catalogue import Catalogue
from opkit.graph.model.loading import Declared, Node
from opkit.graph.program import PLAIN, TRANS_DATA, TRANSPOSE, Order, Step, Value, view
from opkit.lang import normal_axis
from opkit.readers.discovery import Source
from opkit.runtime.protocol import Shape, port_of
from opkit.spec.dtypes import DType
from opkit.spec.errors import InputError, OpkitError, UnsupportedError
from opkit.spec.socs import MAX_RANK
from opkit.spec.words import dimensions, listing
from opkit.testing.values.drawing import as_dtype

FLOATS = (DType.f16, DType.bf16, DType.f32)
NUMBERS = (*FLOATS, DType.i32)


class Declined(OpkitError):
    """Why a creator does not take a node."""


def require(condition: object, reason: str) -> None:
    if not condition:
        raise Declined(reason)


@contextmanager
def _declining(op: str) -> Iterator[None]:
    """An operator's refusal is a reason to decline."""
    try:
        yield
    except (InputError, UnsupportedError, Unschedulable) as error:
        raise Declined(str(error) if op in str(error) else f"{op}: {error}") from None


class Builder:
    """Collects the steps of one node. Its methods raise Declined for what cannot be done."""

    def __init__(
        self,
        node: Node,
        catalogue: Catalogue,
        given: Mapping[Value, Array],
        expected: Mapping[str, Declared],
    ) -> None:
        self.node, self.attributes, self.catalogue = node, node.attributes, catalogue
        self.steps: list[Step] = []
        self.expected = expected
        """The types of the node's outputs, as far as they are known."""
        self._given = given

    def read(self, value: Value) -> Array:
        """The elements of a constant, or of a graph input that was given."""
        if (array := self._given.get(value, value.constant)) is None:
            raise Declined(
                f"it needs the values of {value.name} while planning, "
                "so they must be constant, or come from an --input"
            )
        return array

    def integers(self, value: Value | None, attribute: str) -> tuple[int, ...]:
        """A list that is an input in later opsets, and an attribute in earlier ones."""
        if value is None:
            return tuple(self.attributes.get(attribute, ()))
        if value.rank > 1:
            raise InputError(f"its {attribute} must be a vector, not {dimensions(value.shape)}")
        return tuple(self.read(value).reshape(-1).tolist())

    def axis(self, x: Value, attribute: str = "axis") -> int:
        """An attribute that names an axis of x, counted from the front."""
        return normal_axis(self.attributes[attribute], x.rank, attribute)

    def constant(self, name: str, values: Any, dtype: DType) -> Value:
        array = as_dtype(name, values, dtype)
        return Value(f"{self.node.name}.{name}", dtype, array.shape, array)

    def view(self, source: Value, shape: Shape) -> Value:
        if source.shape == shape:
            return source
        if prod(shape) != source.size or min(shape, default=0) < 0:
            raise InputError(f"{dimensions(source.shape)} cannot be seen as {dimensions(shape)}")
        result = source.reshaped(shape)
        if source.constant is None:
            step = view(source, result, (self.node.name,))
            self.steps.append(replace(step, rule=regrouping(source.shape, shape)))
        return result

    def transpose(self, source: Value, perm: Order) -> Value:
        """Layout inference decides whether this becomes a launch."""
        result, attributes = source.permuted(perm), {"perm": perm}
        if source.constant is None:
            package = self.catalogue.package(TRANSPOSE)
            with _declining(TRANSPOSE):
                self.catalogue.fit(package, {"x": source}, attributes, {})
            step = Step(TRANSPOSE, {"x": source}, {"y": result}, (self.node.name,), attributes)
            self.steps.append(step)
        return result

    def launch(self, op: str, rule: Rule | None = None, **arguments: Any) -> Value:
        """An operator with one output. Arguments that are None are left out."""
        return next(iter(self.call(op, arguments, rule).values()))

    def call(
        self,
        op: str | Source,
        arguments: Mapping[str, Any],
        rule: Rule | None = None,
        wishes: Mapping[str, str] | None = None,
    ) -> dict[str, Value]:
        """The outputs by label. A compute operator brings its own rule."""
        package = self.catalogue.package(op)
        spec = package.spec
        known = {port.name for port in spec.inputs if port.value_dependent}
        inputs = {
            label: replace(value, constant=self.read(value)) if port_of(label) in known else value
            for label, value in arguments.items()
            if isinstance(value, Value)
        }
        given = {n: v for n, v in arguments.items() if n not in inputs and v is not None}
        with _declining(spec.name):
            fit = self.catalogue.fit(package, inputs, given, wishes or {})
        outputs = {
            label: Value(f"{self.node.name}.{label}", fit.call.dtype(label), shape)
            for label, shape in fit.shapes.items()
        }
        step = Step(spec.name, inputs, outputs, (self.node.name,), fit.call.attributes, package)
        step = replace(step, signature=fit.call.signature, rule=rule)
        if package.formula:
            absent = dict.fromkeys(port.name for port in spec.inputs if port.name not in inputs)
            step = replace(step, attributes={**absent, **step.attributes})
            step = _with_formula(step, package.formula.apply)
            step = step if spec.fusable else replace(step, formula=None)
        for value, layout in step.stored_tensors:
            step = replace(step, rule=None, formula=None)
            with _declining(TRANS_DATA):
                self.catalogue.conversion(value, PLAIN, layout)
        self.steps.append(step)
        return outputs

    def formula(
        self,
        function: Callable[..., Tensor],
        dtypes: tuple[DType, ...] = FLOATS,
        dtype: DType | None = None,
        **arguments: Any,
    ) -> Value:
        """A function of the compute DSL. The result has `dtype`, or else the first input's."""
        name = function.__name__.strip("_")
        inputs = {label: value for label, value in arguments.items() if isinstance(value, Value)}
        for value in inputs.values():
            takes = f"the {name} formula takes {listing(dtypes, 'or')}"
            require(value.dtype in dtypes, f"its input is {value.dtype}, but {takes}")
            require(value.rank <= MAX_RANK, f"it has rank {value.rank}, but the most is {MAX_RANK}")
        shape = broadcast(*(value.shape for value in inputs.values()))
        result = Value(f"{self.node.name}.y", dtype or next(iter(inputs.values())).dtype, shape)
        attributes = {label: value for label, value in arguments.items() if label not in inputs}
        step = _with_formula(
            Step(name, inputs, {"result": result}, (self.node.name,), attributes), function
        )
        if step.by_row and attributes.get("keepdims"):
            result = replace(result, shape=(*shape[:-1], 1))
        self.steps.append(replace(step, outputs={"result": result}))
        return result


def _with_formula(step: Step, formula: Callable[..., Any]) -> Step:
    dtypes = tuple((label, value.dtype) for label, value in step.inputs.items())
    with _declining(step.op):
        keeps = _reductions(formula, dtypes, **step.attributes)
    if not all(keeps):
        return replace(step, formula=None, by_row=True, rule=None)
    return replace(step, formula=formula, by_row=bool(keeps), rule=Broadcast(int(bool(keeps))))


@lru_cache(maxsize=1024, typed=True)
def _reductions(
    formula: Callable[..., Any], dtypes: tuple[tuple[str, DType], ...], /, **attributes: Any
) -> tuple[bool, ...]:
    """For each reduction in a formula, whether it keeps its axis."""
    results = formula(**{name: Tensor.input(name, dtype) for name, dtype in dtypes}, **attributes)
    terms = (result.term for result in (results if isinstance(results, tuple) else [results]))
    return tuple(bool(term.option) for term in walk(*terms) if term.op in REDUCTIONS)


def broadcast(*shapes: Shape) -> Shape:
    try:
        return np.broadcast_shapes(*shapes)
    except ValueError:
        raise InputError(f"{listing(map(dimensions, shapes))} do not broadcast") from None
