"""The files of a CANN operator that only repeat op.toml, in the layout of ops-nn."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from textwrap import fill
from typing import Any, NamedTuple

from opkit.emit.ascendc.ttk import files_for_tests
from opkit.emit.cpp.names import legal
from opkit.emit.cpp.text import WIDTH
from opkit.emit.literals import cpp_value, ge_dtype
from opkit.emit.rendering import refuse, render
from opkit.readers.cann.layout import snake_case
from opkit.spec.attributes import Attribute, plain_value
from opkit.spec.dtypes import DType
from opkit.spec.layouts import Layout
from opkit.spec.operator import OpSpec, Port, Presence, Signature, TensorType


class Spellings(NamedTuple):
    """Of an attribute's type."""

    op_def: str
    binary_config: str
    readme: str


ATTRIBUTES = {
    "int": Spellings("Int", "int", "INT64"),
    "float": Spellings("Float", "float", "FLOAT"),
    "bool": Spellings("Bool", "bool", "BOOL"),
    "str": Spellings("String", "string", "STRING"),
    "list[int]": Spellings("ListInt", "list_int", "LIST_INT"),
    "list[float]": Spellings("ListFloat", "list_float", "LIST_FLOAT"),
    "list[bool]": Spellings("ListBool", "list_bool", "LIST_BOOL"),
}
_NO_LAYOUTS = (Layout.ALL, Layout.NULL, Layout.RESERVED)


def files(spec: OpSpec, folder: Path) -> dict[str, str]:
    """Text by relative path. Raises KernelError for what CANN cannot register."""
    _require_registrable(spec)
    name = spec.name
    by_soc = {soc: [each for each in spec.signatures if soc in each.socs] for soc in spec.socs}
    groups: dict[tuple[Signature, ...], list[str]] = {}
    for soc, signatures in by_soc.items():
        groups.setdefault(tuple(signatures), []).append(soc)
    names = {
        "spec": spec,
        "groups": groups,
        "dtypes": _dtypes,
        "formats": _formats,
        "every_dtype": lambda port, prefix: [
            prefix + dtype.vendor_name for dtype in spec.dtypes_of(port.name)
        ],
        "cpp_value": cpp_value,
        "plain_value": plain_value,
        "braced": _braced,
        "kinds": ATTRIBUTES,
        "needs_limits": any("std::" in cpp_value(each.default) for each in spec.attributes),
        "entry": None if legal(name) == snake_case(spec.type) else legal(name),
        "optional_tensors_tell": any(_optional_tensors_tell(spec, each) for each in groups),
    }
    return {
        "CMakeLists.txt": render("CMakeLists.txt", **names),
        "README.md": render("README.md", **names),
        f"op_graph/{name}_proto.h": render("proto.h", **names),
        f"op_host/{name}_def.cpp": render("def.cpp", **names),
        **{
            f"op_host/config/{soc}/{name}_binary.json": _binary_config(spec, signatures)
            for soc, signatures in by_soc.items()
        },
        **files_for_tests(spec, folder),
    }


def _require_registrable(spec: OpSpec) -> None:
    if not re.fullmatch(r"[A-Z]\w*", spec.type):
        message = f"the type {spec.type} becomes a C++ class, which CANN wants in UpperCamelCase"
        refuse(spec.location, message, "start `type` with a capital letter")
    for attribute in spec.attributes:
        if attribute.type not in ATTRIBUTES:
            message = f"an OpDef has no attribute type {attribute.type}, which {attribute.name} has"
            refuse(attribute.location, message, "pass one str, or numbers that stand for the words")
        if isinstance(attribute.default, str) and "\0" in attribute.default:
            refuse(attribute.location, f"a NUL would cut the default of {attribute.name} short")
    for signature in spec.signatures:
        for name, (dtype, layout) in signature.types.items():
            if dtype.kind in ("opaque", "quantised") or dtype is DType.c128:
                message = f"an Ascend C kernel has no type for {dtype}, which {name} has here"
                refuse(signature.location, message, "drop this signature")
            if layout in _NO_LAYOUTS:
                message = f"no kernel can be built for the layout {layout}, which {name} has here"
                refuse(signature.location, message, "name a real layout, such as ND")


def _dtypes(signatures: Sequence[Signature], port: Port) -> list[str]:
    return [ge_dtype(each.types[port.name].dtype) for each in signatures]


def _formats(signatures: Sequence[Signature], port: Port, prefix: str = "ge::FORMAT_") -> list[str]:
    return [f"{prefix}{each.types[port.name].layout}" for each in signatures]


def _braced(start: str, items: Iterable[str], end: str, indent: int) -> str:
    """A call with a list, wrapped under its first item."""
    return fill(
        f"{start}{{{', '.join(items)}}}{end}",
        WIDTH,
        initial_indent=" " * indent,
        subsequent_indent=" " * min(indent + len(start) + 1, WIDTH // 2),
        break_long_words=False,
    ).lstrip()


def _optional_tensors_tell(spec: OpSpec, signatures: Sequence[Signature]) -> bool:
    """Whether two signatures differ only in tensors that the usual binary key leaves out."""
    keyed = [port.name for port in spec.ports if port.presence is not Presence.OPTIONAL]
    return len({tuple(each.types[name] for name in keyed) for each in signatures}) < len(signatures)


def _binary_config(spec: OpSpec, signatures: Sequence[Signature]) -> str:
    def tensors(ports: Sequence[Port], signature: Signature) -> list[Any]:
        return [
            _tensor(port, index, signature.types[port.name]) for index, port in enumerate(ports)
        ]

    entries = [
        {
            "bin_filename": f"{spec.type}_{number}",
            "inputs": tensors(spec.inputs, signature),
            "outputs": tensors(spec.outputs, signature),
            "attrs": list(map(_attribute, spec.attributes)),
        }
        for number, signature in enumerate(signatures)
    ]
    return json.dumps({"op_type": spec.type, "op_list": entries}, indent=2) + "\n"


def _tensor(port: Port, index: int, type_: TensorType) -> Any:
    tensor = {
        "name": port.name,
        "index": index,
        "dtype": "double" if type_.dtype is DType.f64 else type_.dtype.spellings[0],
        "format": type_.layout.name,
        "paramType": port.presence.value,
        "shape": [-2],  # any rank
    }
    return [tensor] if port.presence is Presence.DYNAMIC else tensor


def _attribute(attribute: Attribute) -> dict[str, Any]:
    """With no value, one binary serves every value."""
    return {
        "name": attribute.name,
        "dtype": ATTRIBUTES[attribute.type].binary_config,
        "value": None,
    }
