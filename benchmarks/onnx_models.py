"""Seeded ONNX models for benchmarks/graphs.py and the tests, and the fewest transposes they need.

Within one random model no two axes have the same size, unless that is 1. A layout can therefore be
written as the sizes in their stored order, and the search here shares nothing with opkit's own.
"""

from __future__ import annotations

import random
from collections.abc import Iterator
from functools import cache
from itertools import count, permutations
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper

Shape = tuple[int, ...]
Copy = tuple[str, Shape]
_SIZES = (2, 3, 4, 5)
_KINDS = {
    "unary": 4,
    "join": 6,
    "weight": 2,
    "Transpose": 7,
    "BatchNormalization": 4,
    "Softmax": 1,
    "ReduceMean": 2,
    "LayerNormalization": 1,
    "MatMul": 1,
}


class Draft:
    """A model that is being put together. An array among a node's inputs becomes a constant."""

    def __init__(self, opset: int = 20) -> None:
        self.opset = opset
        self.nodes: list[onnx.NodeProto] = []
        self.inputs: list[onnx.ValueInfoProto] = []
        self.constants: list[onnx.TensorProto] = []

    def input(self, name: str, shape: tuple[int | str | None, ...], dtype: Any = np.float32) -> str:
        code = helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
        self.inputs.append(helper.make_tensor_value_info(name, code, shape))
        return name

    def node(self, type_: str, *inputs: Any, name: str = "", **attributes: Any) -> str:
        """Gives its output, which has the node's name."""
        name, names = name or f"{type_.lower()}{len(self.nodes)}", []
        for given in inputs:
            if not isinstance(given, str):
                constant = numpy_helper.from_array(np.asarray(given), f"c{len(self.constants)}")
                self.constants.append(constant)
            names.append(given if isinstance(given, str) else constant.name)
        self.nodes.append(helper.make_node(type_, names, [name], name, **attributes))
        return name

    def model(self, *outputs: str) -> onnx.ModelProto:
        results = [helper.make_empty_tensor_value_info(name) for name in outputs]
        graph = helper.make_graph(self.nodes, "model", self.inputs, results, self.constants)
        opsets = dict.fromkeys((node.domain for node in self.nodes), 1) | {"": self.opset}
        imports = [helper.make_opsetid(*each) for each in opsets.items()]
        return helper.make_model(graph, opset_imports=imports, ir_version=10)


class RandomModel:
    """Each node reads some of the last `reach` tensors. What nothing reads is an output."""

    def __init__(self, seed: int, nodes: int, reach: int = 4) -> None:
        self._random, self._values = random.Random(seed), np.random.default_rng(seed)
        self.draft, self._reach = Draft(), reach
        self.shapes: dict[str, Shape] = {}
        self._recent: list[str] = []
        self._input(tuple(self._random.sample(_SIZES, 4)))
        while len(self.draft.nodes) < nodes:
            (kind,) = self._random.choices(list(_KINDS), list(_KINDS.values()))
            self._grow(kind, nodes - len(self.draft.nodes))
        read = {name for node in self.draft.nodes for name in node.input}
        names = (node.output[0] for node in self.draft.nodes)
        self.outputs = [name for name in names if name not in read or self._random.random() < 0.1]
        self.model = self.draft.model(*self.outputs)

    def _note(self, name: str, shape: Shape) -> str:
        self.shapes[name] = shape
        self._recent = [*self._recent, name][-self._reach :]
        return name

    def _input(self, shape: Shape) -> str:
        return self._note(self.draft.input(f"x{len(self.draft.inputs)}", shape), shape)

    def _weight(self, *shape: int) -> Any:
        return self._values.uniform(0.5, 1, shape).astype(np.float32)

    def _transposed(self, x: str, perm: list[int]) -> str:
        shape = tuple(self.shapes[x][axis] for axis in perm)
        return self._note(self.draft.node("Transpose", x, perm=perm), shape)

    def _grow(self, kind: str, room: int) -> None:
        choose, node = self._random.choice, self.draft.node
        shape = self.shapes[x := choose(self._recent)]
        rank, axis = len(shape), self._random.randrange(-len(shape), len(shape))
        if kind == "Transpose":
            usual = [[0, *range(2, rank), 1], [0, rank - 1, *range(1, rank - 1)]]
            self._transposed(x, choose([*usual, self._random.sample(range(rank), rank)]))
            return
        if kind == "join":
            other = self._partner(x, room)
            y = node(choose(["Add", "Sub", "Max"]), *self._random.sample([x, other], 2))
        elif kind == "weight":
            y = node(
                choose(["Add", "Mul"]), x, self._weight(*[choose([1, n]) for n in shape[axis:]])
            )
        elif kind == "BatchNormalization":
            y = node(kind, x, *(self._weight(shape[1]) for _ in range(4)))
        elif kind == "Softmax":
            y = node(kind, x, axis=axis)
        elif kind == "LayerNormalization":
            y = node(kind, x, self._weight(shape[-1]), self._weight(shape[-1]), epsilon=0.01)
        elif kind == "MatMul":
            y = node(kind, x, self._weight(shape[-1], shape[-1]))
        elif kind == "ReduceMean" and 1 not in shape and rank > 2:
            keep, axis_ = choose([0, 1]), axis % rank
            y = node(kind, x, [axis], keepdims=keep)
            shape = (*shape[:axis_], *[1] * keep, *shape[axis_ + 1 :])
        else:
            y = node(choose(["Relu", "Tanh", "Sigmoid", "Gelu"]), x)
        self._note(y, shape)
        if len(self.draft.nodes) % 50 == 0:  # or a long model would lose its axes one by one
            self._recent = [self._input(tuple(self._random.sample(_SIZES, 4))), y]

    def _partner(self, x: str, room: int) -> str:
        """A tensor that broadcasts to x: one there is, one transposed to fit, or a new input."""
        shape = self.shapes[x]
        for other in self._random.sample(self._recent, len(self._recent)):
            theirs = self.shapes[other]
            if other == x or len(theirs) > len(shape):
                continue
            if all(a in (1, b) for a, b in zip(theirs[::-1], shape[::-1], strict=False)):
                return other
            if room > 1 and sorted(theirs) == sorted(shape):
                return self._transposed(other, [theirs.index(size) for size in shape])
        return self._input(shape[self._random.choice([0, 0, len(shape) - 2]) :])


def _long(sizes: Shape) -> Shape:
    return tuple(size for size in sizes if size > 1)


def _ways(node: onnx.NodeProto, shapes: dict[str, Shape]) -> Iterator[tuple[Shape, Shape]]:
    """Each order that a node's inputs can have, with the order that its output then has."""
    whole = max((shapes.get(name, ()) for name in node.input), key=lambda s: (len(s), np.prod(s)))
    for order in permutations(whole):
        if node.op_type == "MatMul":
            if set(order[-2:]) == set(whole[-2:]):
                yield from ((order, order), (order, (*order[:-2], order[-1], order[-2])))
        elif node.op_type == "BatchNormalization":
            yield from [(order, order)] * (order[1] == whole[1])
        elif node.op_type != "LayerNormalization" or order[-1] == whole[-1]:
            yield order, order


def fewest_transposes(model: RandomModel) -> int:
    """Try every order of axes at every node, with one more transpose allowed each time round."""
    shapes, roots = model.shapes, {name: name for name in model.shapes}
    for node in model.draft.nodes:
        if node.op_type == "Transpose":
            roots[node.output[0]] = roots[node.input[0]]

    def copy(name: str, order: Shape) -> Copy:
        return roots[name], tuple(size for size in _long(order) if size in shapes[name])

    def with_outputs(made: Copy) -> frozenset[Copy]:
        owed = (copy(name, shapes[name]) for name in model.outputs if roots[name] == made[0])
        return frozenset([made, *owed])

    stages = [
        {(frozenset[Copy](), with_outputs(copy(each.name, shapes[each.name])))}
        for each in model.draft.inputs
    ]
    for node in model.draft.nodes:
        if node.op_type != "Transpose":
            names = [name for name in node.input if name in shapes]
            stages.append(set())
            for before, after in _ways(node, shapes):
                needs = frozenset(copy(name, before) for name in names)
                stages[-1].add((needs, with_outputs(copy(node.output[0], after))))
    later = [
        {root for ways in stages[index + 1 :] for needs, _ in ways for root, _ in needs}
        for index in range(len(stages))
    ]

    @cache
    def fits(index: int, held: frozenset[Copy], allowed: int) -> bool:
        if index == len(stages):
            return True
        for needs, makes in stages[index]:
            if (left := allowed - len(needs - held) - (len(makes) - 1)) >= 0:
                after = frozenset(each for each in held | needs | makes if each[0] in later[index])
                if fits(index + 1, after, left):
                    return True
        return False

    return next(allowed for allowed in count() if fits(0, frozenset(), allowed))
