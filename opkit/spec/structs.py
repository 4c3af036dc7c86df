"""Tiling structs, laid out as a C compiler lays them out."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from opkit.spec.dtypes import DType
from opkit.spec.findings import Location


def align_up(value: int, multiple: int) -> int:
    """The least multiple that is not below `value`."""
    return -(-value // multiple) * multiple


class Field(NamedTuple):
    name: str
    type: DType | Struct
    length: int | None = None
    """The number of elements, if the field is an array."""

    @property
    def size(self) -> int:
        return self.type.size * (1 if self.length is None else self.length)

    @property
    def alignment(self) -> int:
        return self.type.alignment if isinstance(self.type, Struct) else self.type.size


@dataclass(frozen=True)
class Struct:
    name: str
    fields: tuple[Field, ...]
    location: Location
    packing: int | None = None
    """The most that a field is aligned to, as `#pragma pack` sets it."""
    least_alignment: int = 1

    def _aligned(self, field: Field) -> int:
        return min(field.alignment, self.packing or field.alignment)

    @cached_property
    def alignment(self) -> int:
        return max([self.least_alignment, *map(self._aligned, self.fields)])

    @cached_property
    def offsets(self) -> tuple[int, ...]:
        offsets, end = [], 0
        for field in self.fields:
            offsets.append(align_up(end, self._aligned(field)))
            end = offsets[-1] + field.size
        return tuple(offsets)

    @cached_property
    def size(self) -> int:
        if not self.fields:
            return 1
        return align_up(self.offsets[-1] + self.fields[-1].size, self.alignment)

    def starts_with(self, other: Struct) -> bool:
        """Whether its bytes can be read as the other struct: it opens with the same fields."""
        first = self.fields[0].type if self.fields else None
        if isinstance(first, Struct) and first.starts_with(other):
            return True
        return self._shape[: len(other.fields)] == other._shape

    @cached_property
    def _shape(self) -> list[tuple[str, int, int]]:
        return [(f.name, at, f.size) for f, at in zip(self.fields, self.offsets, strict=True)]


MAX_ARRAY = 65_536
FIELD_ADVICE = (
    "use int, float, bool, another struct, Annotated[int, u16] or Annotated[list[int], 8]"
)
_SCALARS = {"int": DType.i64, "float": DType.f32, "bool": DType.bool}


def make_field(
    name: str, base: str | Struct, is_list: bool, notes: Sequence[object]
) -> Field | None:
    """The field that a Python annotation declares, or None if C has no such field.

    `base` is the type, or a list's item type, and `notes` is the rest of an `Annotated[...]`.
    """
    lengths = [note for note in notes if type(note) is int and 0 < note <= MAX_ARRAY]
    widths = [
        note for note in notes if isinstance(note, DType) and note.is_integer and note.bits >= 8
    ]
    if (
        len(lengths) != is_list
        or len(widths) > (base == "int")
        or len(lengths + widths) < len(notes)
    ):
        return None
    type_ = widths[0] if widths else _SCALARS.get(base) if isinstance(base, str) else base
    return None if type_ is None else Field(name, type_, lengths[0] if is_list else None)
