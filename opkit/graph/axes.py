"""How a step can work on tensors whose axes are stored in another order.

As in einsum, each axis of a step's tensors has a letter. An order of the letters then gives every
tensor its order of axes.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import product
from typing import Protocol

from opkit.graph.program import NEW_AXIS, Order, Step, Value
from opkit.runtime.protocol import Shape

Form = tuple[Order, ...]
"""An order for each of a step's tensors: its inputs, then its outputs."""


class Rule(Protocol):
    @property
    def binds(self) -> bool:
        """Whether it rules some orders out. If so, its own order is offered to its neighbours."""

    def forms(self, step: Step, label: str, axes: Order) -> Iterator[Form]:
        """Forms that keep some axes of one tensor in this order, as far as the step allows."""

    def adapt(self, step: Step, form: Form) -> Step:
        """The step, whose tensors are now in that form, with attributes to match."""


def as_declared(step: Step) -> Form:
    return tuple(tuple(range(value.rank)) for value in step.tensors.values())


def _arranged(count: int, letters: Sequence[int]) -> list[int]:
    """All the letters, with some in a given order and the others in their own places."""
    wanted = dict.fromkeys(letters)
    following = iter(wanted)
    return [next(following) if letter in wanted else letter for letter in range(count)]


def _broadcast(rank: int, order: Sequence[int]) -> Order:
    """For an operand that is aligned with the last axes. It gains axes where it needs them."""
    missing = len(order) - rank
    axes = [letter - missing if letter >= missing else NEW_AXIS for letter in order]
    while axes and axes[0] == NEW_AXIS:
        del axes[0]
    return tuple(axes)


@dataclass(frozen=True)
class Broadcast:
    """Tensors that broadcast together. The letters are the axes of the widest."""

    inner: int = 0
    """How many of the last axes must stay the last ones, in any order."""

    @property
    def binds(self) -> bool:
        return self.inner > 0

    def forms(self, step: Step, label: str, axes: Order) -> Iterator[Form]:
        ranks = tuple(value.rank for value in step.tensors.values())
        if min(ranks) >= min(max(ranks), self.inner):
            yield _broadcast_form(ranks, self.inner, step.tensors[label].rank, axes)

    def adapt(self, step: Step, form: Form) -> Step:
        return step


@lru_cache(maxsize=4096)
def _broadcast_form(ranks: tuple[int, ...], inner: int, own: int, axes: Order) -> Form:
    """`axes` are those of a tensor whose rank is `own`."""
    rank = max(ranks)
    order = _arranged(rank, [axis + rank - own for axis in axes])
    order.sort(key=lambda letter: letter >= rank - inner)
    return tuple(_broadcast(each, order) for each in ranks)


@dataclass(frozen=True)
class Letters:
    """Axes that share a letter stay together, and a tensor with no letters stays as it is."""

    letters: Mapping[str, Sequence[int]]
    """Of each axis, by the tensor's label."""
    attributes: tuple[str, ...] = ()
    """Those that name one or more axes of the first input, counted from the front."""
    pinned: int | None = None
    """A letter that must keep its place."""

    @property
    def binds(self) -> bool:
        shared = any(len(set(each)) < len(each) for each in self.letters.values())
        return shared or self.pinned is not None

    def forms(self, step: Step, label: str, axes: Order) -> Iterator[Form]:
        if label not in self.letters:
            return
        count = 1 + max(letter for each in self.letters.values() for letter in each)
        order = _arranged(count, [self.letters[label][axis] for axis in axes])
        if self.pinned is not None:
            order.remove(self.pinned)
            order.insert(self.pinned, self.pinned)

        def order_of(name: str, value: Value) -> Order:
            letters = self.letters.get(name, [0] * value.rank)
            return tuple(sorted(range(value.rank), key=lambda axis: order.index(letters[axis])))

        yield tuple(order_of(*each) for each in step.tensors.items())

    def adapt(self, step: Step, form: Form) -> Step:
        attributes, place = dict(step.attributes), form[0].index
        for name in self.attributes:
            axes = attributes[name]
            attributes[name] = (
                place(axes) if isinstance(axes, int) else tuple(sorted(map(place, axes)))
            )
        return replace(step, attributes=attributes)


def along(rank: int, *attributes: str, pinned: int | None = None) -> Letters:
    """For an operator from `x` to a `y` with the same axes."""
    return Letters(dict.fromkeys("xy", range(rank)), attributes, pinned)


def regrouping(source: Shape, result: Shape) -> Letters | None:
    """For a view. The axes that it merges or splits move as one."""
    if 0 in source or not source or not result:
        return None
    starts = [_sizes_before(source), _sizes_before(result)]
    shared = set(starts[0]).intersection(starts[1])
    x, y = ([sum(edge <= start for edge in shared) - 1 for start in each] for each in starts)
    return Letters({"x": x, "y": y})


def _sizes_before(shape: Shape) -> list[int]:
    sizes = [1]
    for size in shape[:-1]:
        sizes.append(sizes[-1] * size)
    return sizes


@dataclass(frozen=True)
class Product:
    """For matmul: batch axes in any order, and either operand with its last two axes swapped.

    The result can be had swapped too, as the product of the swapped operands in the other order.
    """

    binds = True

    def forms(self, step: Step, label: str, axes: Order) -> Iterator[Form]:
        tensors, rank = step.tensors, step.result.rank
        if label == "bias":
            return
        own = tensors[label].rank
        batch = _arranged(rank - 2, [axis + rank - own for axis in axes if axis < own - 2])

        def orders(name: str, value: Value) -> list[Order]:
            if name == "bias":
                return [(0,)]
            plain = _broadcast(value.rank, [*batch, rank - 2, rank - 1])
            swapped = (*plain[:-2], plain[-1], plain[-2])
            if value.constant is not None or (name == "y" and "bias" in tensors):
                return [plain]
            return [plain] if 1 in value.shape[-2:] else [plain, swapped]

        yield from product(*(orders(*each) for each in tensors.items()))

    def adapt(self, step: Step, form: Form) -> Step:
        x1, x2, y = (order[-1] < order[-2] for order in (form[0], form[1], form[-1]))
        if not y:
            return replace(step, attributes={"transpose_x1": x1, "transpose_x2": x2})
        inputs = {"x1": step.inputs["x2"], "x2": step.inputs["x1"]}
        return replace(
            step, inputs=inputs, attributes={"transpose_x1": not x2, "transpose_x2": not x1}
        )
