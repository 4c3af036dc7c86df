"""A MindSpore registration as a package's spec, and as the [mindspore] table that restores it."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from opkit.readers.mindspore.data_types import tensor_type
from opkit.readers.mindspore.fields import implied_entry, parse_default
from opkit.readers.mindspore.model import Attr, OpInfo, Tensor
from opkit.readers.package.mindspore import FIELDS
from opkit.scaffold.adapting import Adapted, adapt
from opkit.spec.attributes import ATTRIBUTE_TYPES, Attribute
from opkit.spec.dtypes import DType
from opkit.spec.errors import InputError
from opkit.spec.layouts import Layout
from opkit.spec.operator import OpSpec, Port, Signature, TensorType
from opkit.spec.words import listing

_OTHER_ATTRIBUTES = {
    "type": "int",
    "listint64": "list[int]",
    "listuint64": "list[int]",
    "listlistint": "list[list[int]]",
    "listlistfloat": "list[list[float]]",
}
_UNSET = {"fusion_type": "", "binfile_name": "", "kernel_name": "", "partial_flag": False}
"""What the builder has for the settings that a package would give another value."""


def adapt_op_info(info: OpInfo, source: OpSpec, name: str, socs: Sequence[str]) -> Adapted:
    inputs = tuple(
        replace(port, value_dependent=_depends(tensor))
        for port, tensor in zip(source.inputs, info.inputs, strict=True)
    )
    attributes = tuple(map(_attribute, source.attributes, info.attrs))
    signatures, notes = source.signatures, list(_losses(info))
    if not info.rows:
        anything = TensorType(DType.undefined, Layout.ALL)
        signatures = (Signature({port.name: anything for port in source.ports}, (), info.location),)
    if any(t.dtype is DType.undefined for each in signatures for t in each.types.values()):
        notes.append("`undefined` is a dtype that the source leaves to the kernel; name a real one")
    source = replace(source, socs=(), inputs=inputs, attributes=attributes, signatures=signatures)
    spec, changes = adapt(source, name, socs)
    if info.builder == "TBERegOp":
        spec = replace(spec, extras={"mindspore": _table(info, spec, notes)})
    else:
        notes.append(f"the source is for {info.registry}, so only its signature carries over")
    return Adapted(spec, (*changes, *notes))


def _depends(tensor: Tensor) -> bool:
    return str(tensor.arguments.get("value_depend")).lower() in ("optional", "required")


def _attribute(attribute: Attribute, attr: Attr) -> Attribute:
    attribute = replace(
        attribute, type=_OTHER_ATTRIBUTES.get(attribute.type.lower(), attribute.type)
    )
    if ATTRIBUTE_TYPES.get(attribute.type) and "default_value" in attr.arguments:
        with suppress(ValueError):  # such as "None"
            default = parse_default(attribute, attr.arguments["default_value"])
            return replace(attribute, default=default)
    return attribute


def _losses(info: OpInfo) -> Iterator[str]:
    cells = [(row, cell) for row in info.rows for cell in row.cells if cell]
    for row, cell in cells:
        if tensor_type(cell) is None:
            raise InputError(f"opkit has no name for {cell.dtype} in {cell.format}", row.location)
    if kinds := {cell.container for _, cell in cells} - {""}:
        yield f"a row's {listing(sorted(kinds), 'or')} of values is a plain tensor here"
    if any(cell.format == "ND" for _, cell in cells):
        yield "the format ND is exported as DefaultFormat"


def _table(info: OpInfo, spec: OpSpec, notes: list[str]) -> dict[str, Any]:
    table: dict[str, Any] = {} if info.name in (None, spec.type) else {"op_name": info.name}
    table |= {**info.settings, **{k: v for k, v in _UNSET.items() if k not in info.settings}}
    table |= {} if info.rows else {"dtype_format": False}
    sides: list[tuple[str, Sequence[Tensor | Attr], Sequence[Port | Attribute]]] = [
        ("input", info.inputs, spec.inputs),
        ("output", info.outputs, spec.outputs),
        ("attr", info.attrs, spec.attributes),
    ]
    for side, calls, things in sides:
        given = [dict(call.arguments) for call in calls]
        if side != "attr" and {each.get("index") for each in given} != set(range(len(given))):
            notes.append(f"the source misnumbers its {side}s, which count from 0 here")
            given = [each | {"index": position} for position, each in enumerate(given)]
        entries = {
            thing.name: entry
            for position, (arguments, thing) in enumerate(zip(given, things, strict=True))
            if (entry := _entry(side, arguments, implied_entry(thing, position), notes))
        }
        table |= {f"{side}s": entries} if entries else {}
    return table


def _entry(
    side: str, given: Mapping[str, Any], implied: Mapping[str, Any], notes: list[str]
) -> dict[str, Any]:
    """What the package would not register by itself."""
    fields, entry = FIELDS[side], {}
    for name, value in given.items():
        if value != implied.get(name):
            if type(value) is fields.get(name):
                entry[name] = value
            else:
                notes.append(f"left out {name}={value!r:.40}, of the {side} `{implied['name']}`")
    omitted = [name for name in implied if name in fields and name not in given]
    return entry | {"omit": omitted} if omitted else entry
