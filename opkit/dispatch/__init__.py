"""`OpSpec` to a dispatch table: signature, key, struct and kernel. Launches use it too."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from opkit.spec.findings import Location
from opkit.spec.keys import Axes, describe
from opkit.spec.operator import OpSpec, Signature, Variant
from opkit.spec.structs import Struct

SPARE_BYTES = 8
"""What the vendor's build adds to the largest struct to size the tiling buffer."""


class Entry(NamedTuple):
    key: int
    axes: Axes
    selected_at: tuple[Location, ...]
    variants: tuple[Variant, ...]
    """Every variant that claims the key. A consistent operator has exactly one."""

    def __str__(self) -> str:
        return f"key {self.key} ({describe(self.axes)})" if self.axes else f"key {self.key}"

    @property
    def variant(self) -> Variant | None:
        return self.variants[0] if len(self.variants) == 1 else None

    @property
    def struct(self) -> str | None:
        return self.variant.struct.name if self.variant and self.variant.struct else None

    @property
    def kernel(self) -> str | None:
        return self.variant.kernel.name if self.variant else None

    def agrees_with(self, axes: Axes) -> bool:
        return all(self.axes.get(name) == value for name, value in axes.items())


@dataclass(frozen=True)
class Table:
    spec: OpSpec
    structs: Mapping[str, Struct]

    @cached_property
    def entries(self) -> Mapping[int, Entry]:
        """By key, in the order of the selections."""
        space, entries = self.spec.keys, dict[int, Entry]()
        for selection in space.selections:
            for axes in space.expand(selection):
                key = space.encode(axes)
                earlier = entries[key].selected_at if key in entries else ()
                variants = tuple(variant for variant in self.spec.variants if axes in variant.when)
                entries[key] = Entry(key, axes, (*earlier, selection.location), variants)
        return entries

    @cached_property
    def bound_structs(self) -> Mapping[str, Struct]:
        """The structs that some selected key is bound to."""
        variants = (variant for entry in self.entries.values() for variant in entry.variants)
        names = (variant.struct.name for variant in variants if variant.struct)
        return {name: self.structs[name] for name in names if name in self.structs}

    @cached_property
    def capacity(self) -> int:
        """The bytes that the host has for its tiling data."""
        return max((struct.size for struct in self.bound_structs.values()), default=0) + SPARE_BYTES

    def entries_for(self, signature: Signature) -> list[Entry]:
        """The keys that a launch with this signature can have."""
        fixed = self.spec.fixed_axes(signature)
        return [entry for entry in self.entries.values() if entry.agrees_with(fixed)]

    def look_up(self, axes: Axes) -> Entry | None:
        space = self.spec.keys
        return self.entries[space.encode(axes)] if space.is_selected(axes) else None
