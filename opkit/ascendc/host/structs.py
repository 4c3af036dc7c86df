"""Tiling structs: from the field macros' records, to the kernel's C++, and out of their bytes."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from opkit.spec.dtypes import DType
from opkit.spec.findings import Location
from opkit.spec.structs import Field, Struct

_ALIGNMENT = 8
_IN_HEADERS = ("SoftMaxTiling",)
_SCALARS = {(each.kind, each.size): each for each in reversed(DType) if each.numpy_name}
_C_NAMES = {DType.f32: "float", DType.f64: "double", DType.bool: "bool"}


def recorded(records: Sequence[Any]) -> dict[str, Struct]:
    """From what include/host/bridge.cpp says of each struct that was constructed."""
    by_name = {name: rest for name, *rest in records}
    structs: dict[str, Struct] = {}

    def built(name: str) -> Struct:
        if name not in structs:
            (file, line), fields = by_name[name]
            members = tuple(
                Field(
                    field,
                    _SCALARS[kind, size] if size else built(kind),
                    None if length < 0 else length,
                )
                for field, kind, size, length in fields
            )
            structs[name] = Struct(name, members, Location(Path(file), line), None, _ALIGNMENT)
        return structs[name]

    return {name: built(name) for name in by_name}


def as_cpp(structs: Iterable[Struct]) -> str:
    """Their definitions, each after those that it holds."""
    texts = dict.fromkeys(_IN_HEADERS, "")

    def spelled(type_: DType | Struct) -> str:
        if isinstance(type_, DType):
            return _C_NAMES.get(type_) or f"{type_.numpy_name}_t"
        if type_.name not in texts:
            members = "".join(
                f"    {spelled(kind)} {name}{'' if length is None else f'[{length}]'} = {{}};\n"
                for name, kind, length in type_.fields
            )
            texts[type_.name] = f"struct alignas({_ALIGNMENT}) {type_.name} {{\n{members}}};\n"
        return type_.name

    for each in structs:
        spelled(each)
    return "".join(texts.values())


def fields_of(layout: Struct, data: bytes, start: int = 0, prefix: str = "") -> Mapping[str, Any]:
    """What some bytes hold. A nested field goes by a dotted name, and an array is a list."""
    data, found = data.ljust(start + layout.size, b"\0"), dict[str, Any]()
    for (name, type_, length), offset in zip(layout.fields, layout.offsets, strict=True):
        if isinstance(type_, Struct):
            for index in range(1 if length is None else length):
                label = name if length is None else f"{name}[{index}]"
                found |= fields_of(
                    type_, data, start + offset + index * type_.size, f"{prefix}{label}."
                )
        elif type_.numpy_name:
            count = 1 if length is None else length
            values = np.frombuffer(data, type_.numpy, count, start + offset).tolist()
            found[prefix + name] = values[0] if length is None else values
    return found
