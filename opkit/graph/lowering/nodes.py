"""A model's nodes to steps: constants are folded, and every other node goes to a creator."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from enum import Enum
from functools import cache
from math import prod

import numpy as np

from opkit.device.arithmetic import Array
from opkit.graph.catalogue import Catalogue
from opkit.graph.lowering.builder import Builder, Declined, require
from opkit.graph.lowering.creators import CREATORS, Lowering, declared_creator
from opkit.graph.model.evaluation import Evaluator, infer
from opkit.graph.model.feeds import Feeds
from opkit.graph.model.loading import Declared, Model, Node, schema_of
from opkit.graph.program import Program, Step, Value
from opkit.runtime.protocol import Shape
from opkit.spec.dtypes import DType, from_numpy
from opkit.spec.errors import InputError, UnsupportedError
from opkit.spec.words import dimensions

OLDEST_OPSET = 7
"""Broadcasting had other rules before it."""
MAX_FOLDED_BYTES = 1 << 30
_OF_SHAPE = ("Shape", "Size")
_RANDOM = ("Random", "Bernoulli", "Multinomial", "Dropout")


class Fate(Enum):
    LOWERED = "lowered"
    FOLDED = "folded"
    UNUSED = "unused"
    UNSUPPORTED = "unsupported"
    UNJUDGED = "not judged"  # it has a creator, but follows a node whose output is not known


@dataclass(frozen=True)
class Lowered:
    program: Program
    """Whole only if nothing is unsupported."""
    values: Mapping[str, Value]
    """By the model's names for its tensors."""
    fates: Mapping[Node, Fate]
    reasons: Mapping[Node, str]
    """For each node that is unsupported."""
    passed_over: Mapping[Node, str]
    """Why a user's creator declined a node that another then took."""
    custom: Mapping[Node, Step]
    """The nodes that ONNX does not define, so that their operator's golden has to."""


def lower(model: Model, feeds: Feeds, catalogue: Catalogue, evaluator: Evaluator) -> Lowered:
    return _Lowerer(model, feeds, catalogue, evaluator).run()


class _Lowerer:
    def __init__(
        self, model: Model, feeds: Feeds, catalogue: Catalogue, evaluator: Evaluator
    ) -> None:
        self.model, self.feeds, self.catalogue, self.evaluator = model, feeds, catalogue, evaluator
        self.creators = cache(self._creators)
        self.values: dict[str, Value] = {}
        self.constants: dict[str, Array] = {}
        self.foreign: dict[str, str] = {}
        """Tensors of a type that the device model does not have, with words for it."""
        self.pending: set[str] = set()
        """Tensors that would be constants, if the shapes before them were known."""
        self.steps: list[Step] = []
        self.reasons: dict[Node, str] = {}
        self.passed_over: dict[Node, str] = {}
        self.custom: dict[Node, Step] = {}
        for name, array in model.constants.items():
            if name not in feeds.types:
                self._set_constant(name, array)
        for name, type_ in feeds.types.items():
            if isinstance(type_, str):
                self.foreign[name] = type_
            else:
                self.values[name] = Value(name, *type_)
        self.inputs = {name: self.values[name] for name in feeds.types if name in self.values}
        self.given = {self.inputs[n]: array for n, array in feeds.given.items() if n in self.inputs}

    def run(self) -> Lowered:
        model = self.model
        fates, shaping = dict.fromkeys(model.nodes, Fate.UNUSED), self._shape_arithmetic()
        for node in model.needed:
            try:
                fates[node] = self._visit(node, node in shaping)
            except InputError as error:
                raise InputError(f"cannot lower {node}: {error}", error.location) from None
        for name in filter(self.foreign.__contains__, model.outputs):
            reason = f"the output {name} is {self._lacked(name)}"
            if not (writers := model.leading_to([name])):
                raise UnsupportedError(reason)
            fates[writers[-1]], self.reasons[writers[-1]] = Fate.UNSUPPORTED, reason
        outputs = {name: self.values[name] for name in model.outputs if name in self.values}
        program = Program(self.inputs, outputs, self.steps)
        return Lowered(program, self.values, fates, self.reasons, self.passed_over, self.custom)

    def _creators(self, domain: str, type_: str, is_defined: bool) -> list[Lowering]:
        own = [declared_creator(*each) for each in self.catalogue.creators(domain, type_)]
        return own + ([CREATORS[type_]] if is_defined and not domain and type_ in CREATORS else [])

    def _shape_arithmetic(self) -> set[Node]:
        """The nodes whose results serve only as shapes and axes."""
        data, found = set(self.model.outputs), set()
        for node in reversed(self.model.needed):
            if data.isdisjoint(node.outputs):
                found.add(node)
            else:
                shapes = CREATORS[node.kind].shape_inputs if node.kind in CREATORS else ()
                data.update(n for index, n in enumerate(node.inputs) if n and index not in shapes)
        return found

    def _set_constant(self, name: str, array: Array) -> None:
        self.constants[name] = array
        if dtype := from_numpy(array.dtype):
            self.values[name] = Value(name, dtype, array.shape, array)
        else:
            self.foreign[name] = array.dtype.name

    def _lacked(self, name: str) -> str:
        return f"{self.foreign[name]}, which the device model does not have"

    def _known(self, node: Node) -> dict[str, Array]:
        """Its inputs that are constant, or that were given and could be a shape."""
        known = {}
        for name in node.reads:
            if name in self.constants:
                known[name] = self.constants[name]
            elif (array := self.feeds.given.get(name)) is not None and name in self.values:
                if array.dtype.kind == "i" and array.ndim < 2:
                    known[name] = array
        return known

    def _visit(self, node: Node, is_shaping: bool) -> Fate:
        known, inferred = self._known(node), {}
        is_typed = all(name in self.values or name in self.constants for name in node.reads)
        try:
            if _can_fold(node):
                ready = known if is_shaping else self.constants
                lacking = {name for name in node.reads if name not in ready}
                if node.kind in _OF_SHAPE and is_typed:
                    self._infer(node, known)  # which refuses a node that is not valid
                    return self._fold_shape(node)
                if not lacking:
                    return self._fold(node, known)
                waits = node.kind in _OF_SHAPE or lacking <= self.pending
                if waits and self.foreign.keys().isdisjoint(lacking):
                    self.pending.update(node.outputs)
                    return Fate.UNJUDGED
            if node.schema and is_typed and not _has_subgraph(node):
                try:
                    inferred = self._infer(node, known)
                except InputError:
                    # A node with no creator is listed as such, whatever else is wrong with it.
                    if self.creators(node.domain, node.type, True):
                        raise
            elif not node.schema:
                # Shapes are left out: a model's notes of them often hold for one batch size only.
                stated = ((name, self.model.declared.get(name)) for name in node.outputs)
                inferred = {
                    name: Declared(type_.dtype, None)
                    for name, type_ in stated
                    if type_ and isinstance(type_.dtype, DType)
                }
            return self._create(node, inferred)
        except (Declined, UnsupportedError) as reason:
            self.reasons[node] = str(reason)
            self._assume(node, inferred)
            return Fate.UNSUPPORTED

    def _infer(self, node: Node, known: Mapping[str, Array]) -> dict[str, Declared]:
        types = {name: (array.dtype, array.shape) for name, array in known.items()}
        for name in set(node.reads).difference(known):
            types[name] = self.values[name].dtype.numpy, self.values[name].shape
        return infer(node, types, known)

    def _fold_shape(self, node: Node) -> Fate:
        name, limits = node.inputs[0], node.attributes
        shape = (self.constants[name] if name in self.constants else self.values[name]).shape
        sizes = shape[limits.get("start") : limits.get("end")]
        result = sizes if node.type == "Shape" else prod(shape)
        self._set_constant(node.outputs[0], np.array(result, np.int64))
        return Fate.FOLDED

    def _fold(self, node: Node, known: Mapping[str, Array]) -> Fate:
        for dtype, stated in self._infer(node, known).values() if known else ():
            size = prod(self._sizes(stated) or ()) * (1 if isinstance(dtype, str) else dtype.size)
            limit = f"the limit is {MAX_FOLDED_BYTES:,} B"
            require(size <= MAX_FOLDED_BYTES, f"it folds to {size:,} B, but {limit}")
        for name, array in self.evaluator.evaluate(node, known).items():
            self._set_constant(name, array)
        return Fate.FOLDED

    def _create(self, node: Node, inferred: Mapping[str, Declared]) -> Fate:
        creators = self.creators(node.domain, node.type, bool(node.schema))
        if not creators:
            is_unknown = not node.domain and not node.schema
            raise Declined(f"opset {node.opset} has no such type" if is_unknown else "no creator")
        advice = f"convert the model to opset {OLDEST_OPSET} or later"
        require(not _is_old(node), f"opset {node.opset} defines it in an older way; {advice}")
        for name in node.reads:
            if name in self.foreign:
                raise Declined(f"an input is {self._lacked(name)}")
        if not all(name in self.values for name in node.reads):
            self._assume(node, inferred)
            return Fate.UNJUDGED
        inputs = [self.values[name] if name else None for name in node.inputs]
        reasons: list[str] = []
        for creator in creators:
            builder = Builder(node, self.catalogue, self.given, inferred)
            try:
                made = creator.create(builder, *inputs)
                outputs = dict(self._matched(node, made, inferred))
            except Declined as reason:
                reasons.append(str(reason))
                continue
            self.values |= outputs
            self.constants |= {n: v.constant for n, v in outputs.items() if v.constant is not None}
            self.steps += builder.steps
            if reasons:
                self.passed_over[node] = "; ".join(reasons)
            if not node.schema:
                self.custom[node] = builder.steps[0]
            return Fate.LOWERED
        raise Declined("; ".join(dict.fromkeys(reasons)))

    def _matched(
        self, node: Node, made: Value | Sequence[Value | None], inferred: Mapping[str, Declared]
    ) -> Iterator[tuple[str, Value]]:
        """A creator's results by the node's names, provided that they are what ONNX expects."""
        who = "ONNX defines" if node.schema else "the model declares"
        results = dict(enumerate([made] if isinstance(made, Value) else made))
        for index, name in enumerate(node.outputs):
            if not name or (value := results.get(index)) is None:
                lack = f"nothing on the device gives its output {index + 1}"
                require(name not in self.model.read, lack)
                continue
            dtype, stated = inferred.get(name) or (value.dtype, None)
            if (shape := self._sizes(stated)) is None:
                shape = value.shape
            require(
                (value.dtype, value.shape) == (dtype, shape),
                f"the operator gives {value.dtype} {dimensions(value.shape)}, "
                f"but {who} the result as {dtype} {dimensions(shape)}",
            )
            yield name, value

    def _sizes(self, stated: tuple[int | str, ...] | None) -> Shape | None:
        sizes = [self.feeds.sizes.get(s, -1) if isinstance(s, str) else s for s in stated or ()]
        return None if stated is None or -1 in sizes else tuple(sizes)

    def _assume(self, node: Node, inferred: Mapping[str, Declared]) -> None:
        """Give its outputs types where those are known, so that later nodes can be judged."""
        for name in node.outputs:
            for dtype, stated in filter(None, (self.model.declared.get(name), inferred.get(name))):
                if not isinstance(dtype, str) and (shape := self._sizes(stated)) is not None:
                    self.values[name] = Value(name, dtype, shape)


def _has_subgraph(node: Node) -> bool:
    return any(attribute.HasField("g") or attribute.graphs for attribute in node.proto.attribute)


def _can_fold(node: Node) -> bool:
    is_random = node.type.startswith(_RANDOM)
    return bool(node.schema) and not (is_random or _has_subgraph(node) or _is_old(node))


def _is_old(node: Node) -> bool:
    if node.domain or not node.schema or node.opset >= OLDEST_OPSET:
        return False
    later = schema_of(node.type, OLDEST_OPSET, "")
    return later is not None and later.since_version != node.schema.since_version
