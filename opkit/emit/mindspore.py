"""A package's MindSpore registration: a `TBERegOp` chain, and the op info that it evaluates to."""

from __future__ import annotations

import json
from collections.abc import Iterator, Mapping
from typing import Any

from opkit.emit.literals import python_value
from opkit.emit.rendering import refuse, render
from opkit.readers.mindspore.data_types import MEMBERS, tensor_type
from opkit.readers.mindspore.fields import PARAMETERS, implied_entry, implied_settings
from opkit.readers.mindspore.model import Cell
from opkit.spec.attributes import Attribute
from opkit.spec.dtypes import DType
from opkit.spec.operator import OpSpec, Port, Signature

_UNSET: Mapping[str, tuple[str, Any]] = {  # by method: its key in the op info, and the value there
    "fusion_type": ("fusion_type", ""),
    "async_flag": ("async_flag", False),
    "binfile_name": ("binfile", ""),
    "compute_cost": ("compute_cost", 10),
    "kernel_name": ("kernel", ""),
    "partial_flag": ("partial_flag", False),
    "reshape_type": ("reshape_type", ""),
    "dynamic_rank_support": ("dynamicRankSupport", False),
    "dynamic_shape": ("dynamicShapeSupport", False),
    "dynamic_compile_static": ("dynamicCompileStatic", False),
    "need_check_supported": ("needCheckSupport", False),
    "is_dynamic_format": ("dynamicFormat", False),
    "op_pattern": ("op_pattern", ""),
    "real_input_index": ("real_input_index", []),
    "input_to_attr_index": ("input_to_attr_index", []),
    "unknown_shape_formats": ("unknown_shape_formats", []),
}
_KEYS = {
    "param_type": "paramType",
    "value_depend": "valueDepend",
    "value_type": "type",
    "default_value": "defaultValue",
}
_MEMBER_NAMES = {cell: name for name, cell in reversed(MEMBERS.items())}
_TYPES = {type_: cell for cell in MEMBERS.values() if (type_ := tensor_type(cell))}
_DTYPES = {dtype: cell.dtype for (dtype, _), cell in _TYPES.items()} | {DType.string: "string"}
_FORMATS = {layout: cell.format for (_, layout), cell in _TYPES.items()}


def registration(spec: OpSpec) -> dict[str, str]:
    """Text by relative path. Raises KernelError for a type that MindSpore lacks."""
    table = spec.extras.get("mindspore", {})
    given = implied_settings(spec.name) | dict(table)
    settings = {method: given[method] for method in _UNSET if method in given}
    entries = {side: list(_entries(spec, side)) for side in ("attr", "input", "output")}
    signatures = spec.signatures if table.get("dtype_format", True) else ()
    rows = list(dict.fromkeys(map(_row, signatures)))  # SoCs share the one registration
    name = table.get("op_name", spec.type)
    info = {
        "op_name": name,
        "inputs": [_keyed(entry, need_compile="needCompile") for entry in entries["input"]],
        "outputs": list(map(_keyed, entries["output"])),
        "attr": list(map(_keyed, entries["attr"])),
        "dtype_format": [[cell[:2] for cell in row] for row in rows],
        "imply_type": "TBE",
        **{key: settings.get(method, unset) for method, (key, unset) in _UNSET.items()},
    }
    calls = [
        (method, [python_value(argument)])
        for method, value in settings.items()
        for argument in (value if method == "unknown_shape_formats" else [value])
    ]
    calls += [(side, list(_arguments(side, each))) for side in entries for each in entries[side]]
    calls += [("dtype_format", list(map(_member, row))) for row in rows]
    return {
        f"{spec.name}_op_info.py": render("op_info.py", spec=spec, name=name, calls=calls),
        f"{spec.name}_op_info.json": json.dumps(info, indent=2) + "\n",
    }


def _entries(spec: OpSpec, side: str) -> Iterator[dict[str, Any]]:
    """The arguments of each call of `input`, `output` or `attr`."""
    tables = spec.extras.get("mindspore", {}).get(f"{side}s", {})
    things: tuple[Port | Attribute, ...] = (
        spec.attributes if side == "attr" else spec.inputs if side == "input" else spec.outputs
    )
    for position, thing in enumerate(things):
        own = dict(tables.get(thing.name, {}))
        omitted = own.pop("omit", ())
        entry = implied_entry(thing, position) | own
        if (
            isinstance(thing, Attribute)
            and thing.type == "list[str]"
            and "default_value" not in own
        ):
            for word in (word for word in thing.default or () if "," in word):
                message = f"MindSpore would split {word!r}, in the default of {thing.name}, in two"
                refuse(thing.location, message)
        yield {name: value for name, value in entry.items() if name not in omitted}


def _keyed(entry: Mapping[str, Any], **keys: str) -> dict[str, Any]:
    return {(_KEYS | keys).get(name, name): value for name, value in entry.items()}


def _arguments(side: str, entry: Mapping[str, Any]) -> Iterator[str]:
    """By position up to the first that is left out, and then by name."""
    rest = dict(entry)
    for name in PARAMETERS[side]:
        if name not in rest:
            break
        yield python_value(rest.pop(name))
    yield from (f"{name}={python_value(value)}" for name, value in rest.items())


def _row(signature: Signature) -> tuple[Cell, ...]:
    cells = []
    for name, (dtype, layout) in signature.types.items():
        if dtype not in _DTYPES:
            refuse(signature.location, f"MindSpore has no dtype {dtype}, which {name} has here")
        if layout not in _FORMATS:
            refuse(signature.location, f"MindSpore has no layout {layout}, which {name} has here")
        cells.append(Cell(_DTYPES[dtype], _FORMATS[layout]))
    return tuple(cells)


def _member(cell: Cell) -> str:
    """`DataType` lacks some pairs, which the builder takes as tuples."""
    return f"DataType.{_MEMBER_NAMES[cell]}" if cell in _MEMBER_NAMES else python_value(cell[:2])
