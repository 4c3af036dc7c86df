"""Tiling structs: from the field macros' records, to the kernel's C++, and out of their bytes."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from opkit.spec.cpp_types import cpp_type
from opkit.spec.dtypes import DType
from opkit.spec.findings import Location
from opkit.spec.structs import Field, Struct

_ALIGNMENT = 8
_IN_HEADERS = ("SoftMaxTiling",)
_SCALARS = {(each.kind, each.size): each for each in reversed(DType) if each.numpy_name}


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
            return cpp_type(type_)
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


def reader_of(layout: Struct) -> Callable[[bytes], dict[str, Any]]:
    """What reads its fields. A nested one goes by a dotted name, and an array is a list."""
    leaves = list(_leaves(layout, 0, ""))
    names = [name for name, _, _ in leaves]
    arrays = [name for name, _, dtype in leaves if dtype.subdtype]
    record = np.dtype(
        {
            "names": [f"f{index}" for index in range(len(leaves))],
            "offsets": [offset for _, offset, _ in leaves],
            "formats": [dtype for _, _, dtype in leaves],
            "itemsize": layout.size,
        }
    )

    def read(data: bytes) -> dict[str, Any]:
        values = np.frombuffer(data.ljust(record.itemsize, b"\0"), record, 1).item()
        found: dict[str, Any] = dict(zip(names, values, strict=True))
        return found | {name: found[name].tolist() for name in arrays}

    return read


def _leaves(layout: Struct, start: int, prefix: str) -> Iterator[tuple[str, int, np.dtype[Any]]]:
    for (name, type_, length), offset in zip(layout.fields, layout.offsets, strict=True):
        if isinstance(type_, Struct):
            for index in range(1 if length is None else length):
                label = name if length is None else f"{name}[{index}]"
                yield from _leaves(type_, start + offset + index * type_.size, f"{prefix}{label}.")
        elif type_.numpy_name:
            shape = () if length is None else (length,)
            yield prefix + name, start + offset, np.dtype((type_.numpy, shape))
