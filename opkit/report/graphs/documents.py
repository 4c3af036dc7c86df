"""A model's outcome as JSON. Scripts depend on these fields: add to them, but do not rename."""

from __future__ import annotations

import math
from collections.abc import Mapping
from pathlib import Path

from opkit.graph.program import Step
from opkit.graph.running.outcome import Outcome
from opkit.report.documents import Document, finding, unread, values
from opkit.report.launches.documents import comparison
from opkit.runtime.protocol import Tiling, port_of
from opkit.spec.findings import shown


def graph(outcome: Outcome, seed: int, files: Mapping[str, Path]) -> Document:
    """`files` has the file of each output that was written."""
    plan, launches = outcome.plan, outcome.launches
    diverged = outcome.divergence
    return {
        "status": outcome.status.value,
        "matched": outcome.matched,
        "soc": plan.catalogue.soc.name,
        "seed": seed,
        "drawn": plan.feeds.drawn,
        "launches": [_launch(*each) for each in (launches or {}).items()],
        "ran": len(outcome.ran),
        "conversions": 0 if launches is None else plan.program.conversions,
        "conversions_before": 0 if launches is None else plan.conversions_before,
        "nodes": [
            {"node": node.name, "type": node.kind, "fate": fate}
            for node, fate in outcome.node_fates().items()
        ],
        "unsupported": [
            {"node": node.name, "type": node.kind, "reason": reason}
            for node, reason in outcome.unsupported.items()
        ],
        "findings": [{**finding(found), "nodes": nodes} for found, nodes in outcome.found],
        "outputs": [
            {
                **comparison(each),
                "matched": each.agrees,
                "tolerance_used": each.used if math.isfinite(each.used) else None,
                "file": shown(files[each.output]) if each.output in files else None,
            }
            for each in outcome.comparisons
        ],
        "diverges": diverged and {"node": diverged.node, **comparison(diverged.comparison)},
        "operators": {name: shown(source.path) for name, source in outcome.own.items()},
        "unread": unread(plan.catalogue.unread),
        "notes": outcome.notes(),
    }


def _launch(step: Step, tiling: Tiling) -> Document:
    assert step.signature
    types = step.signature.types
    return {
        "op": step.op,
        "nodes": step.nodes,
        "fused": step.parts,
        "tensors": {
            label: {**types[port_of(label)]._asdict(), "shape": value.shape}
            for label, value in step.tensors.items()
        },
        "attributes": values(step.attributes),
        "order": step.order,
        "key": tiling.entry.key,
        "cores": tiling.cores,
    }
