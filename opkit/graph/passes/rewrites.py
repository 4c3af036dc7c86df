"""Pairs of steps that one operator can do."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from opkit.device.arithmetic import Array
from opkit.graph.lowering.builder import Builder, Declined
from opkit.graph.lowering.creators.rows import can_scale, scaled
from opkit.graph.program import Program, Step, Value

Rewrite = Callable[[Step, Step], Sequence[Step] | None]
_ADD, _MUL = ("add", "x1", "x2"), ("mul", "x1", "x2", "scale")
_F32 = np.finfo(np.float32)


def _pairwise(program: Program, rewrite: Rewrite) -> Program:
    """Offer each step with those before it whose result it alone reads."""
    uses, steps = program.uses(), list[Step]()
    writers: dict[Value, Step] = {}
    for step in program.steps:
        made: Sequence[Step] = [step]
        for value in step.inputs.values():
            if uses[value] == 1 and value in writers and value in made[-1].inputs.values():
                made = rewrite(writers[value], made[-1]) or made
        steps += made
        writers |= dict.fromkeys(made[-1].outputs.values(), made[-1])
    return program.with_steps(steps)


def _either_way(step: Step, op: tuple[str, ...]) -> Iterator[tuple[Value, Value]]:
    """The operands of a fusable float operator that has the library's name and parameters."""
    is_op = (step.op, *step.inputs, *step.attributes) == op and step.result.dtype.is_float
    if is_op and step.operator and step.operator.spec.fusable:
        yield step.inputs["x1"], step.inputs["x2"]
        yield step.inputs["x2"], step.inputs["x1"]


def fold_factors(program: Program) -> Program:
    """(a * b) * 2 and (a * 2) * b become mul(a, b, scale=2)."""

    def rewrite(first: Step, second: Step) -> list[Step] | None:
        outer = [other for inner, other in _either_way(second, _MUL) if inner is first.result]
        if not outer or not any(_either_way(first, _MUL)):
            return None
        operands = [*first.inputs.values(), *outer]
        for index, factor in enumerate(operands):
            if factor.number is None:
                continue
            x1, x2 = operands[:index] + operands[index + 1 :]
            scale = factor.number * first.attributes["scale"] * second.attributes["scale"]
            if float(_F32.tiny) <= abs(scale) <= float(_F32.max):
                if max(x1.rank, x2.rank) == second.result.rank:
                    inputs, nodes = {"x1": x1, "x2": x2}, first.nodes + second.nodes
                    return [
                        replace(second, inputs=inputs, nodes=nodes, attributes={"scale": scale})
                    ]
        return None

    return _pairwise(program, rewrite)


def _per_channel(weight: Value, x: Value) -> Array | None:
    """A constant's value for each index of x's axis 1, if it varies along no other."""
    shape = (1,) * (x.rank - weight.rank) + weight.shape
    if weight.constant is None or len(shape) != x.rank or shape[1] != weight.size:
        return None
    return np.broadcast_to(weight.constant.reshape(-1).astype(np.float64), x.shape[1])


def make_scales(program: Program, builder_for: Callable[[str], Builder]) -> Program:
    """x * w + b, with a constant w and b for each channel, becomes one `scale`.

    This follows layout inference, and so never costs a transpose to bring the channels to axis 1.
    """

    def rewrite(first: Step, second: Step) -> list[Step] | None:
        addends = [other for inner, other in _either_way(second, _ADD) if inner is first.result]
        for x, weight in _either_way(first, _MUL) if addends else ():
            if x.rank < 2 or x.shape != second.result.shape or weight.size < 2:
                continue
            scale, bias = _per_channel(weight, x), _per_channel(addends[0], x)
            if scale is None or bias is None:
                continue
            build = builder_for(first.nodes[0])
            weights = {"scale": scale * first.attributes["scale"], "bias": bias}
            if not can_scale(x.dtype, **weights):
                return None
            try:
                scaled(build, x, *(build.constant(n, w, x.dtype) for n, w in weights.items()))
            except Declined:
                return None
            nodes = first.nodes + second.nodes
            *before, last = (replace(s, nodes=nodes, order=second.order) for s in build.steps)
            return [*before, replace(last, outputs={"y": second.result})]
        return None

    return _pairwise(program, rewrite)
