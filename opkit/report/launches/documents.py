"""Launches as JSON. Scripts depend on these fields: add to them, but do not rename."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from opkit.report.documents import Document, finding, place, values
from opkit.runtime.execution import Run
from opkit.spec.findings import shown
from opkit.testing.results import Outcome, Result
from opkit.testing.values.compare import Comparison

if TYPE_CHECKING:
    from opkit.testing.breakdown import Breakdown


def test(outcomes: Sequence[Outcome], seed: int) -> Document:
    return {
        "seed": seed,
        "cases": [_case(result, outcome.soc) for outcome in outcomes for result in outcome.results],
        "coverage": [_coverage(outcome) for outcome in outcomes],
    }


def _coverage(outcome: Outcome) -> Document:
    launched = {result.label for result in outcome.results if result.launched}
    signatures = {
        "signatures_run": [label for label in outcome.signatures if label in launched],
        "signatures_not_run": [label for label in outcome.signatures if label not in launched],
    }
    return {"op": outcome.name, **outcome.coverage()._asdict(), **signatures}


def _case(result: Result, soc: str) -> Document:
    shrunk = result.shrunk
    return {
        "op": result.op,
        "id": result.id,
        "soc": soc or None,
        "generated": result.generated,
        "shape": result.shape,
        "status": result.status.value,
        "matched": result.matched,
        "key": result.key,
        "findings": [finding(each) for each in result.findings],
        "mismatches": [comparison(each) for each in result.comparisons if each.wrong],
        "shrunk": shrunk
        and {"shape": shrunk.result.shape, "case": shrunk.source, "command": shrunk.command},
        "reason": result.reason,
        "seconds": round(result.seconds, 4),
    }


def comparison(compared: Comparison) -> Document:
    worst = [
        {
            "index": index,
            "actual": str(actual),
            "expected": str(expected),
            "ulps": ulps,
            "core": core,
        }
        | place(location)
        for index, actual, expected, ulps, core, location in compared.worst
    ]
    return {
        "output": compared.output,
        "wrong": compared.wrong,
        "of": compared.total,
        "worst": worst,
    }


def comparisons(compared: Sequence[tuple[Path, Comparison]]) -> Document:
    return {
        "outputs": [
            {"file": shown(file), "matched": each.agrees, **comparison(each)}
            for file, each in compared
        ]
    }


def run(name: str, soc: str, done: Run, files: Mapping[Path, str]) -> Document:
    return {
        "op": name,
        "soc": soc,
        "key": done.tiling.entry.key if done.tiling else None,
        "outputs": [shown(path) for path in files],
        "findings": [finding(each) for each in done.findings],
    }


def tile(breakdown: Breakdown) -> Document:
    tiling = breakdown.tiling
    return {
        "op": breakdown.op,
        "soc": breakdown.call.soc.name,
        "strategy": tiling.strategy,
        "declined": [{"strategy": name, "reason": reason} for name, reason in tiling.declined],
        "key": tiling.entry.key,
        "axes": tiling.entry.axes,
        "struct": tiling.entry.struct,
        "kernel": tiling.entry.kernel,
        "fields": values(tiling.fields),
        "data": tiling.data.hex(),
        "cores": tiling.cores,
        "core": str(tiling.entry.core),
        "workspace": tiling.workspace,
        "stored": [
            {
                "name": label,
                "layout": storage.layout.name,
                "shape": storage.shape,
                "stored_shape": storage.stored_shape,
            }
            for label, storage in breakdown.stored.items()
        ],
        "not_launched": breakdown.not_launched or None,
        "buffers": [
            {"name": name, **place(location), "memory": space.name, "bytes": sizes}
            for name, location, space, sizes in breakdown.buffers
        ],
        "tensors": [
            {"name": name, "role": role.value, "bytes": size, "least": least, "moved": moved}
            for name, role, size, least, moved in breakdown.movements
        ],
        "bytes_by_core": breakdown.work,
        "instructions": {pipe.name: count for pipe, count in breakdown.instructions.items()},
        "findings": [finding(each) for each in breakdown.findings],
    }
