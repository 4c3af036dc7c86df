"""Tiling structs as the bytes that cross from host to kernel."""

from __future__ import annotations

import operator
import struct
from dataclasses import fields
from pathlib import Path
from typing import Annotated, Any, get_args, get_origin, get_type_hints

from opkit.device.scalars import Real
from opkit.spec.attributes import to_float32
from opkit.spec.dtypes import DType
from opkit.spec.findings import Location
from opkit.spec.structs import FIELD_ADVICE, Field, Struct, make_field

_WHOLE = dict(zip(("i8", "u8", "i16", "u16", "i32", "u32", "i64", "u64"), "bBhHiIqQ", strict=True))
_CODES = _WHOLE | {"f32": "f", "bool": "?"}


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
        self._places = [
            (field, offset, None if field.name in self._nested else _WHOLE.get(field.type.name))
            for field, offset in zip(layout, self.layout.offsets, strict=True)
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
        data = bytearray(self.layout.size)
        for field, offset, code in self._places:
            given = getattr(value, field.name)
            items = (given,) if field.length is None else tuple(given)
            if len(items) > (field.length or 1):
                label = f"{self._cls.__name__}.{field.name}"
                raise OverflowError(f"{label} has {len(items)} items, but holds {field.length}")
            if code:  # most fields, and generation packs thousands of structs
                try:
                    struct.pack_into("<" + code * len(items), data, offset, *items)
                    continue
                except (struct.error, TypeError):
                    pass  # going item by item says which is wrong
            packed = b"".join([self._pack_item(field, item) for item in items])
            data[offset : offset + len(packed)] = packed
        return bytes(data)

    def _pack_item(self, field: Field, item: Any) -> bytes:
        if isinstance(dtype := field.type, Struct):
            return self._nested[field.name].pack(item)
        label = f"{self._cls.__name__}.{field.name}"
        try:
            number = to_float32(item + 0.0) if dtype is DType.f32 else operator.index(item)
        except TypeError:
            raise TypeError(f"{label} is a field of type {dtype}, but got {item!r}") from None
        except OverflowError:
            raise OverflowError(f"{label} is {item}, which does not fit in f32") from None
        if dtype is not DType.f32 and not dtype.limits[0] <= number <= dtype.limits[1]:
            raise OverflowError(f"{label} is {number:,}, which does not fit in {dtype}")
        return struct.pack(f"<{_CODES[dtype.name]}", number)

    def flatten(self, value: Any, prefix: str = "") -> dict[str, Any]:
        flat: dict[str, Any] = {}
        for name, _, length in self.layout.fields:
            if name in self._nested and length is None:
                flat |= self._nested[name].flatten(getattr(value, name), f"{prefix}{name}.")
            else:
                flat[prefix + name] = getattr(value, name)
        return flat

    def unpack(self, data: bytes, start: int = 0) -> Any:
        values = {}
        for field, offset, whole in self._places:
            if whole and field.length is None:
                (values[field.name],) = struct.unpack_from("<" + whole, data, start + offset)
                continue
            places = range(start + offset, start + offset + field.size, field.type.size)
            if isinstance(field.type, Struct):
                items = [self._nested[field.name].unpack(data, place) for place in places]
            else:
                code = f"<{len(places)}{_CODES[field.type.name]}"
                items = list(struct.unpack_from(code, data, places.start))
                items = list(map(Real, items)) if field.type is DType.f32 else items
            values[field.name] = items[0] if field.length is None else items
        return self._cls(**values)
