"""What the runtime needs from an operator of any kind."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol, TypeAlias, TypeVar

from opkit.device.arithmetic import Array
from opkit.device.launch import Launch
from opkit.device.memory import Region
from opkit.dispatch import Entry, Table
from opkit.spec.dtypes import DType
from opkit.spec.findings import Location
from opkit.spec.layouts import Storage, storage_of
from opkit.spec.operator import OpSpec, Signature
from opkit.spec.socs import Soc
from opkit.spec.structs import Struct

T = TypeVar("T")
U = TypeVar("U")
Shape = tuple[int, ...]
Slot: TypeAlias = T | list[T] | None
"""What stands at one input or output: a list if it is dynamic, and None if it is absent."""


def each(slot: Slot[T]) -> list[T]:
    return slot if isinstance(slot, list) else [] if slot is None else [slot]


def mapped(function: Callable[[T], U], slot: Slot[T]) -> Slot[U]:
    return labelled(lambda _, item: function(item), "", slot)


def labelled(function: Callable[[str, T], U], name: str, slot: Slot[T]) -> Slot[U]:
    """Apply a function to each tensor of a slot, with its label: `x`, or `xs[0]` in a list."""
    if isinstance(slot, list):
        return [function(f"{name}[{index}]", item) for index, item in enumerate(slot)]
    return None if slot is None else function(name, slot)


def port_of(label: str) -> str:
    return label.partition("[")[0]


def by_label(slots: Mapping[str, Slot[T]]) -> dict[str, T]:
    found: dict[str, T] = {}
    for name, slot in slots.items():
        if isinstance(slot, list):
            labelled(found.__setitem__, name, slot)
        elif slot is not None:
            found[name] = slot
    return found


@dataclass(frozen=True)
class Call:
    """Arguments that fit a signature."""

    soc: Soc
    signature: Signature
    inputs: Mapping[str, Slot[Array]]
    """Logical arrays, whatever their layouts."""
    attributes: Mapping[str, Any]
    time_limit: float
    """Seconds that each piece of the operator's code may take."""
    cores: int | None = None
    """How many cores tiling is told of, if fewer than the SoC has."""
    c0: Mapping[str, int] = field(default_factory=dict)
    """By label, the C0 of each stored tensor that does not have its dtype's default."""
    outputs: Mapping[str, Slot[Shape]] = field(default_factory=dict)
    """Shapes that the caller states. Ascend C takes them in place of what it would infer."""

    def dtype(self, label: str) -> DType:
        return self.signature.types[port_of(label)].dtype

    def storage(self, label: str, shape: Shape) -> Storage:
        """How an input or output of a logical shape is stored."""
        dtype, layout = self.signature.types[port_of(label)]
        return storage_of(label, shape, dtype, layout, self.c0.get(label))

    def stored_shape(self, label: str, shape: Shape) -> Shape:
        is_plain = self.signature.types[port_of(label)].layout.is_plain
        return shape if is_plain else self.storage(label, shape).stored_shape


class Tiling(NamedTuple):
    """The host's decision."""

    entry: Entry
    data: bytes
    fields: Mapping[str, Any]
    """What the data holds. A nested field goes by a dotted name, and an array is a list."""
    cores: int
    workspace: int
    location: Location
    strategy: str
    declined: tuple[tuple[str, str], ...]
    """Each earlier strategy, and its reason."""
    struct: Struct | None = None
    """The layout of the data, if it is known."""
    zeroes_outputs: bool = False
    """Whether the host asks for outputs that start as zeros."""


class Operator(Protocol):
    """Methods raise InputError for input that is refused, and KernelError for a fault."""

    @property
    def spec(self) -> OpSpec: ...

    @property
    def table(self) -> Table: ...

    @property
    def capacity(self) -> int:
        """The bytes that the host has for its tiling data."""

    @property
    def strategies(self) -> Collection[str]:
        """The names that a tiling's `strategy` can have."""

    @property
    def launches_empty(self) -> bool:
        """Whether it is tiled and launched even if all its outputs are empty."""

    def infer(self, call: Call) -> Sequence[Slot[Shape]]:
        """The shape of each output."""

    def validate(self, call: Call) -> None:
        """Refuse inputs by their values."""

    def tile(self, call: Call) -> Tiling: ...

    def entry_point(self, tiling: Tiling) -> Location:
        """Where the kernel for a tiling is defined."""

    def launch(
        self, call: Call, tiling: Tiling, device: Launch, tensors: Sequence[Slot[Region]]
    ) -> bool:
        """Run the kernel on the inputs and outputs. Returns whether it ran to its end."""
