"""Arguments whose sizes can vary together."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from math import prod
from typing import Any, NamedTuple

from opkit.spec.findings import Location
from opkit.testing.cases import Case

Identity = tuple[str, int | None]


class Axes(NamedTuple):
    """A shape: for each axis the number of a size, or None for an extent of 1."""

    sizes: tuple[int | None, ...]


class Part(NamedTuple):
    """An integer that is a fraction of a size, rounded down."""

    size: int
    fraction: float


@dataclass(frozen=True)
class Sample:
    form: Mapping[str, Any]
    """The arguments by name. An Axes or a Part, alone or in a list, stands for what it gives."""
    sizes: tuple[int, ...]
    cores: int | None = None
    special: bool = False
    large: bool = False
    indexes: tuple[str, ...] = ()
    """Inputs that may index another, and so are drawn to be less than every size."""

    def resized(self, changes: Mapping[int, int]) -> Sample:
        sizes = tuple([changes.get(*each) for each in enumerate(self.sizes)])
        return Sample(self.form, sizes, self.cores, self.special, self.large, self.indexes)

    def compacted(self) -> Sample:
        """Without the sizes that nothing uses."""
        numbers: dict[int, int] = {}

        def renumbered(pattern: Any) -> Any:
            if isinstance(pattern, Axes):
                sizes = (
                    s if s is None else numbers.setdefault(s, len(numbers)) for s in pattern.sizes
                )
                return Axes(tuple(sizes))
            if isinstance(pattern, Part):
                return pattern._replace(size=numbers.setdefault(pattern.size, len(numbers)))
            return list(map(renumbered, pattern)) if isinstance(pattern, list) else pattern

        form = {name: renumbered(pattern) for name, pattern in self.form.items()}
        return replace(self, form=form, sizes=tuple(self.sizes[old] for old in numbers))

    def _filled(self, pattern: Any) -> Any:
        if isinstance(pattern, Axes):
            return tuple([1 if size is None else self.sizes[size] for size in pattern.sizes])
        if isinstance(pattern, Part):
            return int(self.sizes[pattern.size] * pattern.fraction)
        return list(map(self._filled, pattern)) if isinstance(pattern, list) else pattern

    @cached_property
    def arguments(self) -> dict[str, Any]:
        return {name: self._filled(pattern) for name, pattern in self.form.items()}

    @cached_property
    def identity(self) -> Identity:
        """All that the host is told."""
        return repr(self.arguments), self.cores

    @cached_property
    def tensors(self) -> list[Axes]:
        slots = (
            pattern if isinstance(pattern, list) else [pattern] for pattern in self.form.values()
        )
        return [pattern for slot in slots for pattern in slot if isinstance(pattern, Axes)]

    @cached_property
    def shape(self) -> tuple[int, ...]:
        """That of the largest input."""
        return max(map(self._filled, self.tensors), key=prod, default=())

    def case(self, name: str, location: Location, launches: bool = True) -> Case:
        tensors = self.tensors if self.indexes else ()
        used = [self.sizes[size] for each in tensors for size in each.sizes if size is not None]
        bounds = 0, max(min(used, default=1) - 1, 0)
        return Case(name, **self.arguments).changed(
            location=location,
            cores=self.cores,
            special=self.special,
            large=self.large,
            launches=launches,
            sample=self,
            ranges=dict.fromkeys(self.indexes, bounds),
        )
