"""Random models of every kind of node that has a rule of layouts, on awkward shapes."""

import random
from math import prod

import numpy as np
import pytest

from benchmarks.onnx_models import Draft
from tests.graphs import batch_norm, by_onnxruntime, checked, needs_new_runtime, weight


class Mixed:
    """Sizes repeat and are often 1, so a wrong order of axes can still have the right shape."""

    def __init__(self, seed, nodes):
        self.random, self.draft, self.shapes = random.Random(seed), Draft(), {}
        self.input(*self.random.choices([1, 2, 2, 3, 4], k=self.random.randint(2, 5)))
        kinds = [name for name in dir(self) if name.startswith("add_")] + ["add_transpose"] * 5
        while len(self.draft.nodes) < nodes:
            x = self.random.choice(list(self.shapes)[-3:])
            if not 0 < len(shape := self.shapes[x]) < 7:
                x, shape = self.input(2, 2, 3), (2, 2, 3)
            axis = self.random.randrange(-len(shape), len(shape))
            self.note(getattr(self, self.random.choice(kinds))(x, shape, axis))
        read = {name for node in self.draft.nodes for name in node.input}
        names = [node.output[0] for node in self.draft.nodes]
        outputs = [name for name in names if name not in read or self.random.random() < 0.2]
        self.model = self.draft.model(*outputs)

    def input(self, *shape):
        name = self.draft.input(f"x{len(self.draft.inputs)}", shape)
        self.shapes[name] = shape
        return name

    def note(self, name):
        inputs = {i.name: np.ones(self.shapes[i.name], np.float32) for i in self.draft.inputs}
        self.shapes[name] = by_onnxruntime(self.draft.model(name), inputs)[0].shape
        return name

    def operand(self, *shape):
        """A constant, a tensor that there is, an input, or one that is transposed."""
        alike = [name for name, theirs in self.shapes.items() if theirs == shape]
        kind = self.random.randrange(4)
        if kind == 0:
            return weight(*shape)
        if kind == 1 and len(shape) > 1:
            perm = self.random.sample(range(len(shape)), len(shape))
            source = self.input(*(shape[axis] for axis in np.argsort(perm)))
            return self.note(self.draft.node("Transpose", source, perm=perm))
        return self.random.choice(alike) if alike else self.input(*shape)

    def thinned(self, shape):
        kept = shape[self.random.randint(0, len(shape)) :]
        return [self.random.choice([1, size, size]) for size in kept]

    def add_transpose(self, x, shape, axis):
        return self.draft.node(
            "Transpose", x, perm=self.random.sample(range(len(shape)), len(shape))
        )

    def add_unary(self, x, shape, axis):
        return self.draft.node(self.random.choice(["Tanh", "Neg", "Gelu"]), x)

    def add_binary(self, x, shape, axis):
        operands = self.random.sample([x, self.operand(*self.thinned(shape))], 2)
        return self.draft.node(self.random.choice(["Sub", "Mul"]), *operands)

    def add_affine(self, x, shape, axis):
        channel = (shape[axis], *[1] * (len(shape) - 1 - axis % len(shape)))
        product = self.draft.node("Mul", x, weight(*channel))
        return self.draft.node("Add", weight(*channel, seed=1), product)

    def add_reshape(self, x, shape, axis):
        merged = [*shape[:axis], prod(shape[axis:][:2]), *shape[axis:][2:]]
        options = [merged, shape[::-1], [*shape[:axis], 1, *shape[axis:]]]
        options += [[*shape[:axis], 2, -1, *shape[axis:][1:]]] * (shape[axis] % 2 == 0)
        return self.draft.node("Reshape", x, self.random.choice(options))

    def add_softmax(self, x, shape, axis):
        return self.draft.node(self.random.choice(["Softmax", "LogSoftmax"]), x, axis=axis)

    def add_reduction(self, x, shape, axis):
        kind = self.random.choice(["ReduceMean", "ReduceSum", "ReduceMax"])
        axes = sorted({axis % len(shape), self.random.randrange(len(shape))})
        return self.draft.node(kind, x, axes, keepdims=self.random.randrange(2))

    def add_layer_norm(self, x, shape, axis):
        weights = self.operand(*shape[axis:]), self.operand(*shape[axis:])
        return self.draft.node("LayerNormalization", x, *weights, axis=axis, epsilon=0.1)

    def add_batch_norm(self, x, shape, axis):
        return batch_norm(self.draft, x, shape[1]) if shape[1:] else x

    def add_gather(self, x, shape, axis):
        picks = np.array(self.random.choices(range(-shape[axis], shape[axis]), k=4))
        indices = self.random.choice([picks[0], picks[:3], picks.reshape(2, 2)])
        return self.draft.node("Gather", x, indices, axis=axis)

    def add_slice(self, x, shape, axis):
        return self.draft.node("Slice", x, [-1], [-9], [axis], [self.random.choice([-1, -2])])

    def add_reverse(self, x, shape, axis):
        if len(shape) < 2:
            return x
        time = self.random.randrange(2)
        lengths = self.random.choices(range(1, shape[time] + 1), k=shape[1 - time])
        return self.draft.node("ReverseSequence", x, lengths, time_axis=time, batch_axis=1 - time)

    def add_matmul(self, x, shape, axis):
        batch, size = self.thinned(shape[:-2]), self.random.choice([1, 2, 3])
        if len(shape) > 1 and self.random.randrange(2):
            return self.draft.node("MatMul", self.operand(*batch, size, shape[-2]), x)
        other = self.random.choice([(*batch, shape[-1], size), shape[-1:]])
        return self.draft.node("MatMul", x, self.operand(*other))

    def add_gemm(self, x, shape, axis):
        flat = self.note(self.draft.node("Flatten", x, axis=axis))
        swap_a, swap_b = self.random.randrange(2), self.random.randrange(2)
        b = self.operand(*(self.shapes[flat][1 - swap_a], 3)[:: -1 if swap_b else 1])
        attributes = {"transA": swap_a, "transB": swap_b, "alpha": self.random.choice([1.0, 0.5])}
        return self.draft.node("Gemm", flat, b, self.operand(3), **attributes)


@needs_new_runtime
@pytest.mark.parametrize("first", range(0, 120, 30))
def test_they_match_onnxruntime(first):
    for seed in range(first, first + 30):
        checked(Mixed(seed, 10).model)
