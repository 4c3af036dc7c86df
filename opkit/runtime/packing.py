"""Tiling structs as the bytes that cross from host to kernel."""

from __future__ import annotations

import operator
import struct
from dataclasses import fields
from itertools import islice
from pathlib import Path
from typing import Annotated, Any, get_args, get_origin, get_type_hints

from opkit.device.scalars import Real
from opkit.spec.attributes import to_float32
from opkit.spec.dtypes import DType
from opkit.spec.findings import Location
from opkit.spec.structs import FIELD_ADVICE, Field, Struct, make_field

_NAMES = ("i8", "u8", "i16", "u16", "i32", "u32", "i64", "u64", "f32", "bool")
_CODES = dict(zip(_NAMES, "bBhHiIqQf?", strict=True))


def is_struct(cls: object) -> bool:
    return isinstance(cls, type) and "_defined_at" in vars(cls)


class Codec:
    """Packs and unpacks one class marked @struct."""

    def __init__(self, cls: type[Any]) -> None:
        self._cls = cls
        self._nested: dict[str, Codec] = {}
        hints = get_type_hints(cls, include_extras=True)
        layout = tuple(self._field(field.name, hints[field.name]) for field in fields(cls))
        file, line = cls._defined_at
        self.layout = Struct(cls.__name__, layout, Location(Path(file), line))
        self._format = struct.Struct(_format_of(self.layout))
        self._parts = [
            (*field, isinstance(field.type, DType) and field.type.is_integer) for field in layout
        ]

    def _field(self, name: str, hint: Any) -> Field:
        base, *notes = get_args(hint) if get_origin(hint) is Annotated else (hint,)
        is_list = get_origin(base) in (list, tuple)
        item = get_args(base)[0] if is_list else base
        if is_struct(item):
            self._nested[name] = Codec(item)
        kind = self._nested[name].layout if name in self._nested else getattr(item, "__name__", "")
        if (field := make_field(name, kind, is_list, notes)) is None:
            raise TypeError(f"{self._cls.__name__} cannot hold the field `{name}`; {FIELD_ADVICE}")
        return field

    def holds(self, value: object) -> bool:
        return type(value) is self._cls

    def pack(self, value: Any) -> bytes:
        """Raises OverflowError for a value too wide for its field, and TypeError for others."""
        if not self.holds(value):
            raise TypeError(f"expected {self._cls.__name__}, not {type(value).__name__}")
        try:
            return self._format.pack(*self._values(value, check_integers=False))
        except (struct.error, TypeError):  # the second try names the field
            return self._format.pack(*self._values(value, check_integers=True))

    def _values(self, value: Any, check_integers: bool) -> list[Any]:
        """A number for each element, and bytes for each nested struct or array of them."""
        values: list[Any] = []
        for name, type_, length, is_integer in self._parts:
            given = getattr(value, name)
            if is_integer and length is None and not check_integers:
                values.append(given)
                continue
            items = [given] if length is None else list(given)
            if (spare := (length or 1) - len(items)) < 0:
                label = f"{self._cls.__name__}.{name}"
                raise OverflowError(f"{label} has {len(items)} items, but holds {length}")
            if isinstance(type_, Struct):
                values.append(b"".join(map(self._nested[name].pack, items)))
                continue
            if check_integers or not is_integer:
                items = [_number(f"{self._cls.__name__}.{name}", type_, item) for item in items]
            values += items + [0] * spare
        return values

    def flatten(self, value: Any, prefix: str = "") -> dict[str, Any]:
        flat: dict[str, Any] = {}
        for name, _, length in self.layout.fields:
            if name in self._nested and length is None:
                flat |= self._nested[name].flatten(getattr(value, name), f"{prefix}{name}.")
            else:
                flat[prefix + name] = getattr(value, name)
        return flat

    def unpack(self, data: bytes, start: int = 0) -> Any:
        flat, values = iter(self._format.unpack_from(data, start)), []
        for name, type_, length, is_integer in self._parts:
            if is_integer and length is None:
                values.append(next(flat))
                continue
            if isinstance(type_, Struct):
                packed, unpack = next(flat), self._nested[name].unpack
                items = [unpack(packed, place) for place in range(0, len(packed), type_.size)]
            else:
                numbers = islice(flat, length or 1)
                items = list(map(Real, numbers) if type_ is DType.f32 else numbers)
            values.append(items[0] if length is None else items)
        return self._cls(*values)


def _format_of(layout: Struct) -> str:
    """As the `struct` module spells it, with every byte of padding."""
    codes, end = "<", 0
    for field, offset in zip(layout.fields, layout.offsets, strict=True):
        codes += f"{offset - end}x"
        if isinstance(field.type, Struct):
            codes += f"{field.size}s"
        else:
            codes += f"{field.length or 1}{_CODES[field.type.name]}"
        end = offset + field.size
    return f"{codes}{layout.size - end}x"


def _number(label: str, dtype: DType, item: Any) -> float:
    try:
        number = to_float32(item + 0.0) if dtype is DType.f32 else operator.index(item)
    except TypeError:
        raise TypeError(f"{label} is a field of type {dtype}, but got {item!r}") from None
    except OverflowError:
        raise OverflowError(f"{label} is {item}, which does not fit in f32") from None
    if dtype is not DType.f32 and not dtype.limits[0] <= number <= dtype.limits[1]:
        raise OverflowError(f"{label} is {number:,}, which does not fit in {dtype}")
    return number
