"""`OpSpec` to a dispatch table: signature, key, struct and kernel. Launches use it too."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from functools import cached_property
from typing import NamedTuple

from opkit.spec.findings import Location
from opkit.spec.keys import PLAIN_AXIS, Axes, describe, positions
from opkit.spec.operator import OpSpec, Signature, Variant
from opkit.spec.socs import CoreKind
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
        is_plain = not self.axes or self.axes == {PLAIN_AXIS: self.key}
        return f"key {self.key}" if is_plain else f"key {self.key} ({describe(self.axes)})"

    @property
    def variant(self) -> Variant | None:
        return self.variants[0] if len(self.variants) == 1 else None

    @property
    def struct(self) -> str | None:
        return self.variant.struct.name if self.variant and self.variant.struct else None

    @property
    def kernel(self) -> str | None:
        return self.variant.kernel.name if self.variant else None

    @property
    def core(self) -> CoreKind:
        return self.variant.core if self.variant else CoreKind.VECTOR

    def agrees_with(self, axes: Axes) -> bool:
        return all(self.axes.get(name) == value for name, value in axes.items())


class Table:
    def __init__(self, spec: OpSpec, structs: Mapping[str, Struct]) -> None:
        self.spec, self.structs = spec, structs

    @cached_property
    def entries(self) -> Mapping[int, Entry]:
        """By key, in the order of the selections."""
        selected = self.spec.keys.selected
        claims: list[list[Variant]] = [[] for _ in selected]
        for variant in self.spec.variants:
            for position in positions(self.spec.keys.index.having(variant.when.values)):
                claims[position].append(variant)
        return {
            key: Entry(key, axes, places, tuple(variants))
            for (key, axes, places), variants in zip(selected, claims, strict=True)
        }

    @cached_property
    def bound_structs(self) -> Mapping[str, Struct]:
        """The structs that some selected key is bound to."""
        return {name: self.structs[name] for name in self.bound_names if name in self.structs}

    @cached_property
    def bound_names(self) -> Collection[str]:
        """Those of unknown size too."""
        variants = (variant for entry in self.entries.values() for variant in entry.variants)
        names = (variant.struct.name for variant in variants if variant.struct)
        return dict.fromkeys((*names, *self.spec.keys.reserved))

    @property
    def is_sized(self) -> bool:
        """Whether the capacity is known: it is not where a struct is, or holds, the toolkit's."""
        return 0 < len(self.bound_structs) == len(self.bound_names)

    @cached_property
    def capacity(self) -> int:
        """The bytes that the host has for its tiling data."""
        return max((struct.size for struct in self.bound_structs.values()), default=0) + SPARE_BYTES

    def entries_for(self, signature: Signature) -> list[Entry]:
        """The keys that a launch with this signature can have."""
        return self.entries_with(self.spec.fixed_axes(signature))

    def entries_with(self, axes: Axes) -> list[Entry]:
        """The keys that have these values."""
        space = self.spec.keys
        mask = space.index.having({name: (value,) for name, value in axes.items()})
        return [self.entries[space.selected[position].key] for position in positions(mask)]

    def look_up(self, axes: Axes) -> Entry | None:
        space = self.spec.keys
        return self.entries[space.encode(axes)] if space.is_selected(axes) else None
