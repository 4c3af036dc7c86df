"""The part of op.toml that declares tiling keys and binds them."""

from __future__ import annotations

import keyword
from collections.abc import Sequence
from typing import Literal

from opkit.readers.toml import Value
from opkit.spec.dtypes import DTYPES
from opkit.spec.keys import (
    KEY_BITS,
    MAX_KEYS,
    SOURCE_PROPERTIES,
    Axis,
    AxisValue,
    KeySpace,
    Selection,
    Source,
)
from opkit.spec.layouts import LAYOUTS
from opkit.spec.operator import Port, Presence, Reference, Signature, Variant
from opkit.spec.socs import CORE_KINDS
from opkit.spec.words import listing, suggest

Kind = Literal["uint", "bool", "dtype", "layout"]
_KINDS: dict[str, Kind] = {"dtype": "dtype", "layout": "layout", "presence": "bool", "size": "uint"}
_FIXED_BITS = {"bool": 1, "dtype": 8, "layout": 8}


def read_keys(
    root: Value, inputs: Sequence[Port], outputs: Sequence[Port], signatures: Sequence[Signature]
) -> KeySpace:
    axes: dict[str, Axis] = {}
    for entry in root.get("key", []).items():
        axis = _axis(entry, inputs, outputs, signatures)
        if axes.setdefault(axis.name, axis) is not axis:
            entry.fail(f"the axis `{axis.name}` is declared twice")
        if (bits := sum(each.bits for each in axes.values())) > KEY_BITS:
            entry.fail(f"the key takes {bits} bits with this axis, but has only {KEY_BITS}")
    space = KeySpace(tuple(axes.values()))
    if "select" in root:
        selections = tuple(_selection(entry, space) for entry in root["select"].one_or_more())
    else:
        selections = (Selection({}, root.get("key", None).location),)
    if sum(map(space.size, selections)) > MAX_KEYS:
        place = root["select" if "select" in root else "key"]
        place.fail(
            f"more than {MAX_KEYS:,} keys are selected", "list the ones you need in `select`"
        )
    return KeySpace(space.axes, selections)


def read_variants(root: Value, space: KeySpace) -> tuple[Variant, ...]:
    variants = []
    for entry in root["variants"].one_or_more():
        entry.allow(("when", "tiling", "kernel", "core"))
        struct, kernel = (
            Reference(entry[f].of(str), entry[f].location) for f in ("tiling", "kernel")
        )
        core = entry.get("core", "vector").named(CORE_KINDS)
        variants.append(Variant(_selection(entry.get("when", {}), space), struct, kernel, core))
    return tuple(variants)


def _axis(
    entry: Value, inputs: Sequence[Port], outputs: Sequence[Port], signatures: Sequence[Signature]
) -> Axis:
    entry.allow(("axis", "values", "bits", "from"))
    name = entry["axis"].of(str)
    if not (name.isidentifier() and name.isascii()) or keyword.iskeyword(name):
        entry["axis"].fail(f"{name!r} cannot be used as a name")
    source = _source(entry["from"], inputs, outputs) if "from" in entry else None
    kind: Kind
    if source and "values" not in entry:
        kind, values = _KINDS[source.property], _values_of(source, signatures)
    else:
        items = entry["values"].one_or_more()
        all_bool = all(type(item.raw) is bool for item in items)
        kind = _KINDS[source.property] if source else "bool" if all_bool else "uint"
        values = tuple(_value(item, kind) for item in items)
        if len(set(values)) < len(values):
            entry["values"].fail(f"the axis `{name}` lists a value twice")
    needed = _FIXED_BITS.get(kind) or max(1, (len(values) - 1).bit_length())
    bits = entry.get("bits", needed).of(int)
    if bits < needed or (kind in _FIXED_BITS and bits != needed):
        entry["bits"].fail(f"the axis `{name}` takes {needed} bits, not {bits}")
    return Axis(name, kind, values, bits, entry.location, source)


def _source(value: Value, inputs: Sequence[Port], outputs: Sequence[Port]) -> Source:
    match value.of(str).split():
        case [property_, "of", tensor] if property_ in SOURCE_PROPERTIES:
            source = Source(property_, tensor)
        case _:
            forms = listing((f'"{each} of x"' for each in SOURCE_PROPERTIES), "or")
            value.fail(f"`from` must be {forms}")
    if source.property == "presence":
        noun, names = "optional input", [p.name for p in inputs if p.presence is Presence.OPTIONAL]
    else:
        noun, names = "tensor", [port.name for port in (*inputs, *outputs)]
    if source.tensor not in names:
        value.fail(f"there is no {noun} `{source.tensor}`", suggest(source.tensor, names))
    return source


def _values_of(source: Source, signatures: Sequence[Signature]) -> tuple[AxisValue, ...]:
    if source.property == "presence":
        return False, True
    values = (source.value_for(signature.types[source.tensor]) for signature in signatures)
    found = tuple(dict.fromkeys(values))
    return tuple(sorted(found, key=lambda value: value if isinstance(value, int) else 0))


def _value(item: Value, kind: str) -> AxisValue:
    if kind == "dtype":
        return item.named(DTYPES)
    if kind == "layout":
        return item.named(LAYOUTS)
    if kind == "bool":
        return item.of(bool)
    if not (type(item.raw) is str or (type(item.raw) is int and item.raw >= 0)):
        item.fail(f"an axis takes names, whole numbers, or true and false; not {item.raw!r}")
    return item.raw


def _selection(table: Value, space: KeySpace) -> Selection:
    axes = {axis.name: axis for axis in space.axes}
    values: dict[str, tuple[AxisValue, ...]] = {}
    for name, field in table.allow(list(axes), "key axis").fields():
        axis = axes[name]
        for item in field.one_or_more():
            if (value := _value(item, axis.kind)) not in axis.values:
                advice = suggest(str(value), map(str, axis.values))
                item.fail(f"the axis `{name}` has no value {value!r}", advice)
            values[name] = tuple(dict.fromkeys((*values.get(name, ()), value)))
    return Selection(values, table.location)
