"""Results as JSON. Scripts depend on these fields: add to them, but do not rename."""

from __future__ import annotations

import json
import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from opkit.spec.findings import Finding, Location, Unread, shown
from opkit.spec.structs import Struct

if TYPE_CHECKING:
    from opkit.dispatch import Entry, Table
    from opkit.readers.model import Reading
    from opkit.rules.checking.tables import Dispatch, Match
    from opkit.rules.verdict import Verdict
    from opkit.spec.keys import Axis
    from opkit.spec.operator import Signature

TABLE_FORMAT = 1
Document = dict[str, Any]


def dumps(document: Document) -> str:
    # Dtypes, layouts and NumPy scalars go by their short text.
    return json.dumps(document, indent=2, default=str, allow_nan=False) + "\n"


def values(named: Mapping[str, Any]) -> Document:
    """JSON has no NaN or infinity, so those become text, in lists too."""

    def held(value: Any) -> Any:
        if isinstance(value, list | tuple):
            return list(map(held, value))
        return str(value) if isinstance(value, float) and not math.isfinite(value) else value

    return {name: held(value) for name, value in named.items()}


def place(location: Location | None) -> Document:
    return {"file": shown(location.file), "line": location.line} if location else {}


def finding(found: Finding) -> Document:
    document = {
        "rule": found.rule,
        "severity": found.severity.value,
        "op": found.op,
        **place(found.location),
        "message": found.message,
        "related": [{**place(other), "message": message} for other, message in found.related],
        "help": found.help,
    }
    at_run_time = {"core": found.core, "bytes": found.byte_range, "count": found.count}
    return document if found.core is None and found.byte_range is None else document | at_run_time


def check(verdict: Verdict) -> Document:
    left_out = {"hidden": verdict.hidden, "excluded": verdict.excluded, "mended": verdict.mended}
    return {
        "ops": [operator.name for operator in verdict.operators],
        "findings": [finding(each) for each in verdict.findings],
        "unread": unread(verdict.unread),
        **{name: value for name, value in left_out.items() if value},
    }


def unread(entries: Iterable[Unread]) -> list[Document]:
    return [{"file": shown(file), "reason": reason} for file, reason in entries]


def operators(readings: Sequence[Reading]) -> Document:
    return {
        "ops": [
            {
                "op": reading.name,
                "kind": reading.kind,
                "path": shown(reading.path),
                "summary": reading.spec.summary if reading.spec else "",
                "dtypes": reading.spec.dtypes if reading.spec else [],
                "socs": reading.spec.socs if reading.spec else [],
            }
            for reading in readings
        ],
        "findings": [finding(each) for reading in readings for each in reading.findings],
        "unread": unread(each for reading in readings for each in reading.unread),
    }


def build(built: Sequence[Dispatch], files: Sequence[Path | None]) -> Document:
    """A package with an error is left out. Any other table is given beside its errors."""
    given = (
        each
        for each, file in zip(built, files, strict=True)
        if file or (each.reading.spec and not each.is_package)
    )
    document = tables(given) | {"findings": [finding(f) for each in built for f in each.faults]}
    gaps = unread(entry for each in built if not each.is_package for entry in each.unread)
    return document | {"unread": gaps} if gaps else document


def tables(built: Iterable[Dispatch]) -> Document:
    """Holds no path, so the same operator gives the same bytes wherever it lies."""
    return {"format": TABLE_FORMAT, "ops": [_operator(each) for each in built]}


def key(matches: Sequence[Match]) -> Document:
    """A table that is cut down to one key, with the places that it comes from."""
    operators: dict[int, Document] = {}
    for each, table, entry in matches:
        head = {"op": table.spec.name, "type": table.spec.type, "path": shown(each.reading.path)}
        own = operators.setdefault(id(each), head | {"signatures": [], "keys": []})
        own["signatures"] += (
            _signature(signature, soc)
            for soc in table.spec.socs
            for signature in table.spec.signatures
            if soc in signature.socs and entry.agrees_with(table.spec.fixed_axes(signature))
        )
        struct = table.structs.get(entry.struct or "")
        own["keys"].append(
            _key(entry)
            | {
                "socs": table.spec.socs,
                "struct_size": struct.size if struct else None,
                "selected": bool(entry.selected_at),
                "selected_at": [place(location) for location in entry.selected_at],
            }
        )
    return {"format": TABLE_FORMAT, "ops": list(operators.values())}


def _operator(built: Dispatch) -> Document:
    spec = built.reading.spec
    assert spec is not None

    def keys_of(signature: Signature, soc: str) -> Document:
        """Nothing, where a signature narrows no key: the list would be the whole table."""
        own = [table for table in built.tables if soc in table.spec.socs]
        if not built.is_package and not any(table.spec.fixed_axes(signature) for table in own):
            return {}
        return {"keys": [entry.key for table in own for entry in table.entries_for(signature)]}

    def of_builds(part: Callable[[Table], Iterable[Document]]) -> list[Document]:
        """What several builds agree on comes once, with the SoCs of them all."""
        merged: dict[str, Document] = {}
        for table in built.tables:
            for item in part(table):
                same = merged.setdefault(repr(item), item)
                if not built.is_package:
                    same["socs"] = [*same.get("socs", ()), *table.spec.socs]
        return list(merged.values())

    document = {
        "op": spec.name,
        "type": spec.type,
        "signatures": [
            _signature(signature, soc) | keys_of(signature, soc)
            for soc in spec.socs
            for signature in spec.signatures
            if soc in signature.socs
        ],
        "axes": of_builds(lambda table: map(_axis, table.spec.keys.axes)),
        "keys": of_builds(lambda table: (_key(table.entries[k]) for k in sorted(table.entries))),
        "structs": of_builds(lambda table: map(_struct, table.bound_structs.values())),
    }
    capacities = [table.capacity for table in built.tables if table.is_sized]
    all_sized = len(capacities) == len(built.tables)
    if built.is_package:
        return document | {"tiling_capacity": built.tables[0].capacity}
    return document | {
        "tiling_capacity": max(capacities, default=None) if all_sized else None,
        "builds": [
            {"socs": t.spec.socs, "tiling_capacity": t.capacity if t.is_sized else None}
            for t in built.tables
        ],
        "complete": not built.unread,
    }


def _signature(signature: Signature, soc: str) -> Document:
    return {"soc": soc, "tensors": {name: t._asdict() for name, t in signature.types.items()}}


def _axis(axis: Axis) -> Document:
    return {"axis": axis.name, "kind": axis.kind, "bits": axis.bits, "values": axis.values}


def _key(entry: Entry) -> Document:
    return {"key": entry.key, "axes": entry.axes, "struct": entry.struct, "kernel": entry.kernel}


def _struct(struct: Struct) -> Document:
    fields = [
        {
            "name": field.name,
            "offset": offset,
            "type": _struct(field.type) if isinstance(field.type, Struct) else field.type,
            "length": field.length,
        }
        for field, offset in zip(struct.fields, struct.offsets, strict=True)
    ]
    return {"name": struct.name, "size": struct.size, "fields": fields}
