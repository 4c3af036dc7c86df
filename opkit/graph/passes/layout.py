"""Layout inference: the order of axes that each step works in, and the transposes that are left.

A model's transposes, and its views that only add or drop axes of size 1, become other names for
one tensor. Steps then learn which layouts occur around them, `search` picks among those, and a
transpose is put wherever a tensor is needed in a layout that it does not have yet.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from opkit.device.arithmetic import Array
from opkit.graph.axes import Form, as_declared
from opkit.graph.passes.search import Option, cheapest
from opkit.graph.program import NEW_AXIS, TRANSPOSE, VIEW, Order, Program, Step, Value, view

MOST_LAYOUTS = 8
"""That one tensor passes on to its neighbours. Those from nearby come first."""
_PER_TRANSPOSE, _PER_BYTE = 1 << 128, 1 << 32
"""Fewer transposes always win, then fewer bytes. A step that leaves its own order costs 1."""


class Held(NamedTuple):
    """Where a tensor of the model is in the program."""

    stored: Value
    axes: Order
    """The tensor's axes in their stored order, without those of size 1."""

    def restore(self, tensor: Value, array: Array) -> Array:
        if array.size:
            array = array.reshape(tensor.shape_in(self.axes)).transpose(np.argsort(self.axes))
        return array.reshape(tensor.shape)


def _long_axes(value: Value, order: Iterable[int]) -> Order:
    """Moving the other axes moves no byte."""
    if 0 in value.shape:
        return ()
    return tuple(axis for axis in order if axis != NEW_AXIS and value.shape[axis] != 1)


_Copy = tuple[Value, Order]
"""A root in one layout."""


class _Name(NamedTuple):
    """A value as another name for `root`. A layout is an order of the root's long axes."""

    root: Value
    axes: Mapping[int, int]
    """From the value's long axes to the root's."""

    def layout(self, order: Iterable[int]) -> Order:
        return tuple([self.axes[axis] for axis in order if axis in self.axes])

    def copy(self, order: Iterable[int]) -> _Copy:
        return self.root, self.layout(order)

    def order(self, layout: Order) -> Order:
        return tuple(sorted(self.axes, key=lambda axis: layout.index(self.axes[axis])))


class Layouts:
    """`program` is the result, on stored values. `bind` gives a new transpose its operator."""

    def __init__(self, program: Program, bind: Callable[[Step], Step]) -> None:
        self._program, self._bind = program, bind
        self._names: dict[Value, _Name] = {}
        self._renamings: dict[Value, Step] = {}
        self._steps = [step for step in program.steps if not self._renames(step)]
        self._copies: dict[Value, dict[Order, Value]] = {}
        self._views: dict[tuple[Value, tuple[int, ...]], Value] = {}
        self._placed: list[Step] = []
        self.program = self._apply()

    def _name(self, value: Value) -> _Name:
        if value not in self._names:
            axes = _long_axes(value, range(value.rank))
            self._names[value] = _Name(value, {axis: axis for axis in axes})
        return self._names[value]

    def _renames(self, step: Step) -> bool:
        if step.op not in (TRANSPOSE, VIEW) or step.operator:
            return False
        source, result = step.source, step.result
        before = _long_axes(source, step.attributes.get("perm", range(source.rank)))
        after = _long_axes(result, range(result.rank))
        if source.shape_in(before) != result.shape_in(after):
            return False
        name = self._name(source)
        self._names[result] = _Name(name.root, dict(zip(after, name.layout(before), strict=True)))
        self._renamings[result] = step
        return True

    def _declared(self, value: Value) -> _Copy:
        return self._name(value).copy(range(value.rank))

    def _layouts(self, step: Step, form: Form) -> tuple[_Copy, ...]:
        """One for each tensor. Constants are permuted ahead of time, and are left out."""
        pairs = zip(step.tensors.values(), form, strict=True)
        return tuple(self._name(v).copy(order) for v, order in pairs if v.constant is None)

    def _forms(self) -> dict[Step, dict[tuple[_Copy, ...], Form]]:
        """Spread layouts outward from where they are fixed. A step's own form comes first."""
        program = self._program
        users: dict[Value, list[tuple[Step, str, _Name]]] = {}
        for step in self._steps:
            for label, value in step.tensors.items() if step.rule else ():
                name = self._name(value)
                users.setdefault(name.root, []).append((step, label, name))
        forms = {step: {self._layouts(step, f := as_declared(step)): f} for step in self._steps}
        pending = deque(map(self._declared, (*program.inputs.values(), *program.outputs.values())))
        for step in self._steps:
            if step.rule is None or step.rule.binds:
                pending += next(iter(forms[step]))
        seen: dict[Value, set[Order]] = {}
        offered: set[tuple[Step, Form]] = set()
        while pending:
            root, layout = pending.popleft()
            known = seen.setdefault(root, set())
            if layout in known or len(known) == MOST_LAYOUTS or len(layout) < 2:
                continue
            known.add(layout)
            for step, label, name in users.get(root, ()):
                assert step.rule
                for form in step.rule.forms(step, label, name.order(layout)):
                    if (step, form) not in offered:
                        offered.add((step, form))
                        forms[step].setdefault(layouts := self._layouts(step, form), form)
                        pending += layouts
        return forms

    def _choose(self) -> list[Form]:
        program, forms = self._program, self._forms()
        numbers: dict[_Copy, int] = {}

        def copies(layouts: Iterable[_Copy]) -> frozenset[int]:
            return frozenset(numbers.setdefault(each, len(numbers)) for each in layouts)

        promised: dict[Value, list[_Copy]] = {}
        for value in program.outputs.values():
            if value.constant is None:
                promised.setdefault(self._name(value).root, []).append(self._declared(value))

        def option(step: Step, layouts: tuple[_Copy, ...], cost: int) -> Option:
            """The layouts that the model's outputs are promised in are paid for at once."""
            needs, makes = layouts[: -len(step.outputs)], layouts[-len(step.outputs) :]
            owed = {each for root, _ in makes for each in promised.get(root, ())}.difference(makes)
            cost += sum(_price(root) for root, _ in owed)
            return Option(copies(needs), copies([*makes, *owed]), cost)

        given = [self._declared(value) for value in program.inputs.values()]
        given += [each for root, _ in given for each in promised.get(root, ())]
        stages = [[Option(frozenset(), copies(given))]]
        for step in self._steps:
            stages.append([option(step, each, n > 0) for n, each in enumerate(forms[step])])
        roots = [root for root, _ in numbers]
        chosen = cheapest(stages, list(map(_price, roots)), roots)[1:]
        return [list(found.values())[n] for found, n in zip(forms.values(), chosen, strict=True)]

    def _apply(self) -> Program:
        for value in self._program.inputs.values():
            self._copies[value] = {self._declared(value)[1]: value}
        for step, form in zip(self._steps, self._choose(), strict=True):
            orders = dict(zip(step.tensors, form, strict=True))
            inputs = {label: self._fetch(v, orders[label]) for label, v in step.inputs.items()}
            outputs = {label: v.permuted(orders[label]) for label, v in step.outputs.items()}
            for label, value in step.outputs.items():
                self._copies[value] = {self._name(value).layout(orders[label]): outputs[label]}
            placed = replace(step, inputs=inputs, outputs=outputs)
            if step.rule and form != as_declared(step):
                order = form[len(inputs)]
                moved = order if list(order) != sorted(order) else None
                placed = replace(step.rule.adapt(placed, form), order=moved)
            self._placed.append(placed)
        outputs = {
            name: self._fetch(value, tuple(range(value.rank)))
            for name, value in self._program.outputs.items()
        }
        return Program(self._program.inputs, outputs, self._placed)

    def _fetch(self, value: Value, order: Order) -> Value:
        if value.constant is not None:
            return value if order == tuple(range(value.rank)) else value.permuted(order)
        name = self._name(value)
        copies, layout = self._copies[name.root], name.layout(order)
        shape = value.shape_in(order)
        if layout not in copies:
            copies[layout] = self._transposed(value, layout, shape)
        if (copy := copies[layout]).shape == shape:
            return copy
        if (copy, shape) not in self._views:
            self._views[copy, shape] = value.reshaped(shape)
            self._placed.append(view(copy, self._views[copy, shape]))
        return self._views[copy, shape]

    def _transposed(self, value: Value, layout: Order, shape: tuple[int, ...]) -> Value:
        first, source = next(iter(self._copies[self._name(value).root].items()))
        long = _long_axes(source, range(source.rank))
        moved = (long[first.index(axis)] for axis in layout)
        units = (axis for axis in range(source.rank) if axis not in long)
        sizes = shape if len(shape) == source.rank else source.shape
        perm = tuple(next(units if size == 1 else moved) for size in sizes)
        result = Value(value.name, value.dtype, source.shape_in(perm))
        nodes: list[str] = []
        while renaming := self._renamings.pop(value, None):
            nodes += renaming.nodes * (renaming.op == TRANSPOSE)
            value = renaming.source
        step = Step(TRANSPOSE, {"x": source}, {"y": result}, tuple(nodes[::-1]), {"perm": perm})
        self._placed.append(self._bind(step))
        return result

    def held(self, value: Value) -> Held | None:
        """None for a constant, and for a value that is no longer computed."""
        name = self._name(value)
        for layout, stored in self._copies.get(name.root, {}).items():
            return Held(stored, name.order(layout))
        return None


def _price(value: Value) -> int:
    return _PER_TRANSPOSE + value.size * value.dtype.size * _PER_BYTE
