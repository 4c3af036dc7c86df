"""Results as JSON. Scripts depend on these fields: add to them, but do not rename."""

from __future__ import annotations

import json
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from opkit.spec.findings import Finding, Location, Unread, shown
from opkit.spec.structs import Struct

if TYPE_CHECKING:
    from opkit.dispatch import Table
    from opkit.readers.model import Reading
    from opkit.rules import Verdict
    from opkit.runtime.execution import Run
    from opkit.testing.compare import Comparison
    from opkit.testing.results import Outcome, Result

TABLE_FORMAT = 1
Document = dict[str, Any]


def dumps(document: Document) -> str:
    # Dtypes, layouts and NumPy scalars go by their short text.
    return json.dumps(document, indent=2, default=str, allow_nan=False) + "\n"


def _place(location: Location | None) -> Document:
    return {"file": shown(location.file), "line": location.line} if location else {}


def finding(found: Finding) -> Document:
    document = {
        "rule": found.rule,
        "severity": found.severity.value,
        "op": found.op,
        **_place(found.location),
        "message": found.message,
        "related": [{**_place(place), "message": message} for place, message in found.related],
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
    }


def tables(built: Iterable[Table]) -> Document:
    """Holds no path, so the same operator gives the same bytes wherever it lies."""
    return {"format": TABLE_FORMAT, "ops": [_table(table) for table in built]}


def _table(table: Table) -> Document:
    spec = table.spec
    return {
        "op": spec.name,
        "type": spec.type,
        "signatures": [
            {
                "soc": soc,
                "tensors": {name: type_._asdict() for name, type_ in signature.types.items()},
                "keys": [entry.key for entry in table.entries_for(signature)],
            }
            for soc in spec.socs
            for signature in spec.signatures
            if soc in signature.socs
        ],
        "axes": [
            {"axis": axis.name, "kind": axis.kind, "bits": axis.bits, "values": axis.values}
            for axis in spec.keys.axes
        ],
        "keys": [
            {"key": key, "axes": entry.axes, "struct": entry.struct, "kernel": entry.kernel}
            for key, entry in sorted(table.entries.items())
        ],
        "structs": [_struct(struct) for struct in table.bound_structs.values()],
        "tiling_capacity": table.capacity,
    }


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


def test(outcomes: Sequence[Outcome], seed: int) -> Document:
    return {
        "seed": seed,
        "cases": [_case(result, outcome.soc) for outcome in outcomes for result in outcome.results],
        "coverage": [
            {
                "op": outcome.name,
                **dict(zip(("run", "tiled", "unreached"), outcome.coverage(), strict=True)),
            }
            for outcome in outcomes
        ],
    }


def _case(result: Result, soc: str) -> Document:
    return {
        "op": result.op,
        "id": result.id,
        "soc": soc or None,
        "status": result.status.value,
        "matched": result.matched,
        "key": result.key,
        "findings": [finding(each) for each in result.findings],
        "mismatches": [_mismatch(each) for each in result.comparisons if each.wrong],
        "reason": result.reason,
        "seconds": round(result.seconds, 4),
    }


def _mismatch(comparison: Comparison) -> Document:
    worst = [
        {
            "index": index,
            "actual": str(actual),
            "expected": str(expected),
            "ulps": ulps,
            "core": core,
        }
        | _place(location)
        for index, actual, expected, ulps, core, location in comparison.worst
    ]
    return {
        "output": comparison.output,
        "wrong": comparison.wrong,
        "of": comparison.total,
        "worst": worst,
    }


def run(name: str, soc: str, done: Run, files: Mapping[Path, str]) -> Document:
    return {
        "op": name,
        "soc": soc,
        "key": done.tiling.entry.key if done.tiling else None,
        "outputs": [shown(path) for path in files],
        "findings": [finding(each) for each in done.findings],
    }
