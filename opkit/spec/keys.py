"""Tiling keys, packed as the vendor's GET_TPL_TILING_KEY packs them."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from math import prod
from typing import Literal, NamedTuple

from opkit.spec.dtypes import DType
from opkit.spec.findings import Location
from opkit.spec.layouts import Layout

KEY_BITS = 64
MAX_KEYS = 65_536
PLAIN_AXIS = "TILING_KEY_VAR"
"""The one axis of keys that are bare numbers."""

AxisValue = int | bool | str | DType | Layout
_Box = dict[str, tuple[AxisValue, ...]]
Axes = Mapping[str, AxisValue]
"""One key, as a value for each axis."""


class Source(NamedTuple):
    """The property of a tensor that fixes an axis, so that the host need not choose it."""

    property: str  # one of SOURCE_PROPERTIES
    tensor: str

    def value_for(self, type_: tuple[DType, Layout]) -> AxisValue:
        """The axis's value when the tensor has a type. A type does not decide presence."""
        dtype, layout = type_
        return (
            dtype if self.property == "dtype" else dtype.size if self.property == "size" else layout
        )


SOURCE_PROPERTIES = ("dtype", "size", "layout", "presence")


@dataclass(frozen=True)
class Axis:
    name: str
    kind: Literal["uint", "bool", "dtype", "layout", "number"]
    values: tuple[AxisValue, ...]
    bits: int
    location: Location
    source: Source | None = None

    def stored(self, value: AxisValue) -> int:
        """The bits for a value. A uint axis stores the value's position, not the value."""
        if self.kind == "uint":
            return self.places[value]
        return number(value)

    @cached_property
    def places(self) -> Mapping[AxisValue, int]:
        """Of each value in the declared list."""
        return {value: place for place, value in enumerate(self.values)}


def number(value: AxisValue) -> int:
    """A value as C++ sees it."""
    if isinstance(value, DType):
        return value.code
    return value.value if isinstance(value, Layout) else int(value)


@dataclass(frozen=True)
class Selection:
    """A set of keys: every combination of the listed values. An axis left out takes any value."""

    values: Mapping[str, tuple[AxisValue, ...]]
    location: Location

    def __contains__(self, axes: Axes) -> bool:
        return all(axes[name] in values for name, values in self.values.items())


class SelectedKey(NamedTuple):
    key: int
    axes: Axes
    places: tuple[Location, ...]
    """Of the selections that hold it."""


@dataclass(frozen=True)
class KeySpace:
    """An operator's key axes, and the combinations of them that are compiled."""

    axes: tuple[Axis, ...] = ()
    selections: tuple[Selection, ...] = ()
    reserved: tuple[str, ...] = ()
    """Structs that the tiling buffer has room for, even if no variant binds them."""

    @cached_property
    def selected(self) -> Sequence[SelectedKey]:
        """In the order of the selections."""
        keys: dict[int, SelectedKey] = {}
        for selection in self.selections:
            for axes in self.expand(selection):
                key = self.encode(axes)
                earlier = keys[key].places if key in keys else ()
                keys[key] = SelectedKey(key, axes, (*earlier, selection.location))
        return list(keys.values())

    @cached_property
    def index(self) -> KeyIndex:
        """Of the selected keys."""
        return KeyIndex([key.axes for key in self.selected])

    @property
    def is_plain(self) -> bool:
        """Whether a key is a bare number, with no fields."""
        return [(axis.name, axis.bits) for axis in self.axes] == [(PLAIN_AXIS, KEY_BITS)]

    def encode(self, axes: Axes) -> int:
        """Pack a key. The first axis takes the lowest bits."""
        key = shift = 0
        for axis in self.axes:
            key |= axis.stored(axes[axis.name]) << shift
            shift += axis.bits
        return key

    def size(self, selection: Selection) -> int:
        return prod(len(selection.values.get(axis.name, axis.values)) for axis in self.axes)

    def expand(self, selection: Selection) -> Iterator[Axes]:
        names = [axis.name for axis in self.axes]
        choices = [selection.values.get(axis.name, axis.values) for axis in self.axes]
        return (dict(zip(names, values, strict=True)) for values in product(*choices))

    def why_not_chosen(self, names: Collection[str]) -> str | None:
        """What is wrong, if a host that sets these axes does not set just those it has to."""
        axes = {axis.name: axis for axis in self.axes}
        for name in names:
            if name not in axes:
                return f"the host sets `{name}`, which is not a key axis"
            if source := axes[name].source:
                return f"the host sets `{name}`, which follows the {' of '.join(source)}"
        unset = (axis.name for axis in self.axes if not axis.source and axis.name not in names)
        return next((f"the host does not set the key axis `{name}`" for name in unset), None)

    def is_selected(self, axes: Axes) -> bool:
        declared = all(axes[axis.name] in axis.values for axis in self.axes)
        return declared and any(axes in selection for selection in self.selections)


class KeyIndex:
    """Answers questions about many keys at once. A set of them is a mask, with a bit for each."""

    def __init__(self, keys: Sequence[Axes]) -> None:
        self.everything = (1 << len(keys)) - 1
        self.masks: dict[str, dict[AxisValue, int]] = {}
        """By axis, and then by value."""
        for position, axes in enumerate(keys):
            for name, value in axes.items():
                masks = self.masks.setdefault(name, {})
                masks[value] = masks.get(value, 0) | 1 << position

    def having(self, values: Mapping[str, Iterable[AxisValue]]) -> int:
        """The keys that have one of the given values on each of the given axes."""
        mask = self.everything
        for name, allowed in values.items():
            masks = self.masks.get(name, {})
            mask &= sum(masks.get(value, 0) for value in set(allowed))
        return mask


def selections_of(keys: Iterable[Axes], location: Location) -> Iterator[Selection]:
    """Few selections that hold just these keys, each once."""
    boxes: list[_Box] = [{name: (value,) for name, value in axes.items()} for axes in keys]
    for name in list(boxes[0]) if len(boxes) > 1 else ():
        merged: dict[tuple[tuple[AxisValue, ...], ...], _Box] = {}
        for box in boxes:
            rest = tuple(values for other, values in box.items() if other != name)
            if merged.setdefault(rest, box) is not box:
                merged[rest][name] += box[name]
        boxes = list(merged.values())
    return (Selection(box, location) for box in boxes)


def positions(mask: int) -> list[int]:
    """Of the bits that are set."""
    return [match.start() for match in re.finditer("1", f"{mask:b}"[::-1])]


def spelled(value: AxisValue) -> str:
    """A value as op.toml spells it."""
    return str(value).lower() if isinstance(value, bool) else str(value)


def describe(axes: Axes) -> str:
    """`mode=rows, width=2`."""
    return ", ".join(f"{name}={spelled(value)}" for name, value in axes.items())
