"""The [mindspore] table of op.toml: what a `TBERegOp` has that the rest does not say."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from contextlib import suppress

from opkit.readers.mindspore.fields import PARAMETERS, parse_default
from opkit.readers.mindspore.methods import VALUE_TYPES
from opkit.readers.toml import Value
from opkit.spec.attributes import Attribute
from opkit.spec.operator import Port
from opkit.spec.words import listing, suggest

SETTINGS = {
    method: next(iter(parameters.values()))
    for method, parameters in PARAMETERS.items()
    if len(parameters) == 1
}
"""The builder's methods that take one value, with its type."""
FIELDS = {
    side: {name: kind for name, kind in PARAMETERS[side].items() if name != "param_type"}
    | ({} if side == "attr" else {"reshape_type": str})
    for side in ("input", "output", "attr")
}
"""What a tensor's or an attribute's table may say. Whether it is optional is said elsewhere."""
_VALUE_DEPENDS = ("ignored", "optional", "required")


def check_table(
    table: Value, inputs: Sequence[Port], outputs: Sequence[Port], attributes: Sequence[Attribute]
) -> None:
    table.allow(("op_name", *SETTINGS, "dtype_format", "inputs", "outputs", "attrs"))
    if not table.get("op_name", "X").of(str).strip():
        table["op_name"].fail("`op_name` is empty")
    if table.get("dtype_format", False).of(bool):
        table["dtype_format"].fail("the rows come from `signatures`", "`false` registers none")
    for name, value in table.fields():
        if name == "unknown_shape_formats":
            for formats in value.items():
                for each in formats.items():
                    each.of(str)
        elif SETTINGS.get(name) is tuple:
            for index in value.items():
                index.of(int)
        elif name in SETTINGS:
            value.of(SETTINGS[name])
    for side, ports in (("input", inputs), ("output", outputs)):
        _check_ports(_entries(table, side, ports), ports)
    entries = _entries(table, "attr", attributes)
    for attribute in attributes:
        if attribute.name in entries:
            _check_attribute(entries[attribute.name], attribute)


def _entries(table: Value, side: str, things: Sequence[Port | Attribute]) -> dict[str, Value]:
    names = [thing.name for thing in things]
    fields: Mapping[str, type[object]] = FIELDS[side]
    entries = dict(table.get(f"{side}s", {}).allow(names, side).fields())
    for entry in entries.values():
        for name, value in entry.allow((*fields, "omit")).fields():
            if name != "omit":
                value.of(fields[name])
        for item in entry.get("omit", []).items():
            if item.of(str) not in fields:
                item.fail(f"there is no field `{item.raw}` to omit", suggest(item.raw, fields))
    return entries


def _check_ports(entries: Mapping[str, Value], ports: Sequence[Port]) -> None:
    indexes = {port.name: position for position, port in enumerate(ports)}
    indexes |= {name: entry["index"].raw for name, entry in entries.items() if "index" in entry}
    for port in (port for port in ports if port.name in entries):
        entry = entries[port.name]
        if "index" in entry and sorted(indexes.values()) != list(range(len(ports))):
            message = f"the indexes come to {listing(indexes.values())}"
            entry["index"].fail(message, f"use each of 0 to {len(ports) - 1} once")
        if "value_depend" in entry:
            if (word := entry["value_depend"].raw.lower()) not in _VALUE_DEPENDS:
                entry["value_depend"].fail(f"unknown value {word!r}", suggest(word, _VALUE_DEPENDS))
            if (word != "ignored") != port.value_dependent:
                is_not = "is" if port.value_dependent else "is not"
                entry["value_depend"].fail(
                    f"this is {word}, but {port.name} {is_not} value_dependent"
                )


def _check_attribute(entry: Value, attribute: Attribute) -> None:
    if "value_type" in entry and (type_ := entry["value_type"].raw) not in VALUE_TYPES:
        entry["value_type"].fail(f"unknown value_type {type_!r}", suggest(type_, VALUE_TYPES))
    if "default_value" in entry and not attribute.required:
        with suppress(ValueError):  # such as "None"
            value = parse_default(attribute, entry["default_value"].raw)
            if repr(value) != repr(attribute.default):
                message = f"this is not the default that `attrs` gives {attribute.name}"
                entry["default_value"].fail(message, "drop it, and that one is registered")
