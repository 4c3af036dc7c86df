"""msopgen's JSON description of operators. Where msopgen warns and goes on, this stops."""

from __future__ import annotations

import json
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any, NoReturn

from opkit.readers.located_json import JsonPlace, parse_json
from opkit.readers.mindspore.data_types import MEMBERS, tensor_type
from opkit.readers.mindspore.fields import parse_default
from opkit.readers.model import tensor_names
from opkit.readers.package.manifest import MAX_SIGNATURES, listed, require_distinct
from opkit.readers.toml import Value, read_text
from opkit.spec.attributes import ATTRIBUTE_TYPES, Attribute
from opkit.spec.dtypes import DTYPES, DType
from opkit.spec.findings import Location
from opkit.spec.layouts import LAYOUTS, Layout
from opkit.spec.names import Names
from opkit.spec.operator import OpSpec, Port, Presence, Signature, TensorType
from opkit.spec.words import counted

_PRESENCES = Names("param_type", {presence.value: () for presence in Presence})
_REQUIREDNESS = Names("param_type", {"required": (), "optional": ()})
_OTHER_ATTRIBUTES = {"type": "int", "list_type": "list[int]", "list_list_int": "list[list[int]]"}
_REALS = "f16 f32 f64 i8 i16 i32 i64 u8 u16 u32 u64"
_BASIC = "f32 f64 i32 u8 i16 i8 c32 c64 i64 qi8 qu8 qi32 qi16 qu16 u16 c128 f16 u32 u64 i2"
_FAMILIES = {  # each stands for a column of every member, in this order
    "realnumbertype": _REALS,
    "numbertype": f"{_REALS} qi8 qu8 c32 c64 c128 qi32 i2",
    "quantizedtype": "qi8 qu8 qi16 qu16 qi32",
    "indexnumbertype": "i32 i64",
    "basictype": _BASIC,
    "all": "f32 f64 i32 u8 i16 i8 string c32 c64 i64 bool qi8 qu8 qi32 bf16 qi16 qu16 u16 c128 f16 "
    "resource variant u32 u64 i2",
}


class _Json(Value):
    """Messages give the way to the value too, since a whole document may be on one line."""

    def __init__(self, raw: Any, place: JsonPlace) -> None:
        super().__init__(raw, place.steps, place.file, {})
        self._place = place

    @property
    def location(self) -> Location:
        return self._place.location

    @property
    def way(self) -> str:
        steps = self._path[1:] if self._path and isinstance(self._path[0], int) else self._path
        return "".join(f"[{s}]" if isinstance(s, int) else f".{s}" for s in steps).lstrip(".")

    def _child(self, key: str | int, raw: Any) -> Value:
        return _Json(raw, self._place / key)

    def fail(self, message: str, advice: str = "", rule: str = "invalid-field") -> NoReturn:
        super().fail(f"{self.way}: {message}" if self.way else message, advice, rule)


def operators_in(file: Path) -> dict[str, Value]:
    """By type, and not yet read. This and `read_operator` raise KernelError at the first fault."""
    root = _Json(*parse_json(file, read_text(file)))
    found: dict[str, Value] = {}
    for entry in root.one_or_more():
        if not isinstance(entry.raw, dict) or "op" not in entry:
            advice = "msopgen takes a list of objects with `op`, `input_desc` and `output_desc`"
            if isinstance(entry.raw, dict) and "op_name" in entry:
                advice = "for MindSpore's op info, give the Python file that registers it"
            entry.fail("this is not an operator", advice)
        if found.setdefault(type_ := _name(entry["op"]), entry) is not entry:
            entry["op"].fail(f"the file describes {type_} twice")
    return found


def read_operator(entry: Value) -> OpSpec:
    """It has no SoC: msopgen takes that on its command line. A default of None was not given."""
    for key, value in entry.fields():
        if any(word in key.lower() for word in ("soc", "chip", "unit", "core")):
            value.fail(f"msopgen's file cannot name the chip {value.raw!r:.40}", "use --soc")
    entry.allow(("op", "language", "input_desc", "output_desc", "attr"))
    inputs, attributes = (_listed(entry, key) for key in ("input_desc", "attr"))
    described = entry["output_desc"]
    outputs = listed(described) if len(described.one_or_more()) > 1 else described.one_or_more()
    for side in (inputs, outputs, attributes):
        require_distinct(side)
    taken, given = tuple(map(_port, inputs)), tuple(map(_port, outputs))
    names = tensor_names([port.name for port in taken], [port.name for port in given])
    type_ = _name(entry["op"])
    return OpSpec(
        name=type_,
        type=type_,
        location=entry["op"].location,
        socs=(),
        inputs=taken,
        outputs=given,
        attributes=tuple(map(_attribute, attributes)),
        signatures=tuple(_signatures([*inputs, *outputs], names)),
    )


def _listed(entry: Value, key: str) -> list[Value]:
    return [] if entry.get(key, None).raw is None else listed(entry[key])


def _name(value: Value) -> str:
    if not ((name := value.of(str).strip()).isidentifier() and name.isascii()):
        value.fail(f"{name!r} cannot be used as a name", "use ASCII letters, digits and _")
    return name


def _port(tensor: Value) -> Port:
    tensor.allow(("name", "param_type", "type", "format"))
    presence = Presence(tensor.get("param_type", "required").named(_PRESENCES))
    return Port(_name(tensor["name"]), tensor.location, presence)


def _types(tensor: Value) -> Iterator[tuple[TensorType, Value]]:
    """One for each column, with its place. A single dtype or layout goes with all of the other."""
    dtypes, layouts = tensor["type"].one_or_more(), tensor.get("format", "ND").one_or_more()
    if len(dtypes) != len(layouts) and 1 not in (len(dtypes), len(layouts)):
        counts = f"{counted(len(dtypes), 'type')} and {counted(len(layouts), 'format')}"
        tensor["format"].fail(f"{tensor['name'].raw} has {counts}", "give one of each for a column")
    columns = max(len(dtypes), len(layouts))
    for column in range(columns):
        dtype, form = dtypes[column % len(dtypes)], layouts[column % len(layouts)]
        word, layout = dtype.of(str).strip(), form.named(LAYOUTS)
        place = dtype if len(dtypes) == columns else form
        if word in MEMBERS and (both := tensor_type(MEMBERS[word])):  # as for MindSpore
            if layout not in (Layout.ND, both.layout):
                form.fail(f"this is {layout}, but the type is {word}")
            yield both, place
        elif family := _FAMILIES.get(word.lower()):
            yield from ((TensorType(DType[name], layout), place) for name in family.split())
        else:
            yield TensorType(dtype.named(DTYPES), layout), place


def _columns(tensor: Value) -> list[tuple[TensorType, Value]]:
    if len(columns := list(islice(_types(tensor), MAX_SIGNATURES + 1))) > MAX_SIGNATURES:
        tensor.fail(f"it has more columns than the limit of {MAX_SIGNATURES:,}")
    return columns


def _signatures(tensors: Sequence[Value], names: Sequence[str]) -> Iterator[Signature]:
    lists = [_columns(tensor) for tensor in tensors]
    for tensor, own in zip(tensors, lists, strict=True):
        if len(own) != len(lists[0]):
            has = f"{tensor['name'].raw} has {counted(len(own), 'column')}"
            advice = "give every tensor a type for each column"
            tensor["type"].fail(f"{has}, but {names[0]} has {len(lists[0])}", advice)
    numbers: dict[tuple[TensorType, ...], int] = {}
    location = tensors[0].location
    for number, column in enumerate(zip(*lists, strict=True), 1):
        types = tuple(type_ for type_, _ in column)
        signature = Signature(dict(zip(names, types, strict=True)), (), location)
        if (first := numbers.setdefault(types, number)) != number:
            message = f"({signature}) is registered twice, in columns {first} and {number}"
            column[0][1].fail(message, "drop the duplicate, or correct it")
        yield signature


def _attribute(entry: Value) -> Attribute:
    entry.allow(("name", "param_type", "type", "default_value"))
    word = entry["type"].of(str).strip().lower()
    if word in ("tensor", "list_tensor"):
        entry["type"].fail(f"a package has no attribute type {word}", "make it an input")
    type_ = _OTHER_ATTRIBUTES.get(word) or entry["type"].named(ATTRIBUTE_TYPES)
    required = entry.get("param_type", "required").named(_REQUIREDNESS) == "required"
    attribute = Attribute(_name(entry["name"]), type_, required, None, entry.location)
    given = entry.get("default_value", None)
    if given.raw is None or (given.raw == "" and type_ != "str"):
        return attribute
    try:
        default = _default(attribute, given, names_dtypes=word.endswith("type"))
    except (ValueError, TypeError, RecursionError):
        given.fail(f"{attribute.name} has type {type_}, but its default is {given.raw!r:.60}")
    return attribute if required else replace(attribute, default=default)


def _default(attribute: Attribute, given: Value, names_dtypes: bool) -> Any:
    """It may be written as JSON, or as text that holds the value."""
    raw = given.raw
    if attribute.item_type == "list[int]":
        rows = json.loads(raw) if isinstance(raw, str) else raw
        return tuple(map(replace(attribute, type="list[int]").convert, rows))
    if names_dtypes and isinstance(raw, str) and (dtype := DTYPES.get(raw)):
        return dtype.code
    if names_dtypes and isinstance(raw, list):
        raw = [i.named(DTYPES).code if isinstance(i.raw, str) else i.raw for i in given.items()]
    return parse_default(attribute, raw) if isinstance(raw, str) else attribute.convert(raw)
