"""What became of a model, and what a reader must know to trust that."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from opkit.device.arithmetic import Array
from opkit.graph.lowering.nodes import Fate
from opkit.graph.model.loading import Declared, Node
from opkit.graph.planning import Plan
from opkit.graph.program import Step
from opkit.readers.discovery import Source
from opkit.runtime.protocol import Tiling
from opkit.spec.dtypes import DType, from_numpy
from opkit.spec.findings import Finding, errors
from opkit.spec.words import counted, dimensions, listing
from opkit.testing.results import Status
from opkit.testing.values.compare import Comparison


class Found(NamedTuple):
    finding: Finding
    nodes: tuple[str, ...] = ()
    """Those of the launch that it came from."""


class Divergence(NamedTuple):
    node: str
    """Its name, or the operator's for a conversion that was inserted."""
    comparison: Comparison


@dataclass
class Outcome:
    plan: Plan
    fates: Mapping[Node, Fate] = field(default_factory=dict)
    unsupported: Mapping[Node, str] = field(default_factory=dict)
    launches: Mapping[Step, Tiling] | None = None
    """None unless the model could be planned."""
    ran: list[Step] = field(default_factory=list)
    """The launches that reached the device model."""
    found: list[Found] = field(default_factory=list)
    outputs: Mapping[str, Array] | None = None
    """None unless it ran to its end."""
    comparisons: Sequence[Comparison] = ()
    divergence: Divergence | None = None
    no_reference: str = ""
    """Why the outputs could not be compared."""

    @property
    def status(self) -> Status:
        if errors(finding for finding, _ in self.found):
            return Status.FAILED
        return Status.UNSUPPORTED if self.unsupported or self.no_reference else Status.PASSED

    @property
    def matched(self) -> bool | None:
        return all(each.agrees for each in self.comparisons) if self.comparisons else None

    @property
    def own(self) -> dict[str, Source]:
        """The user's operators that are in a launch, by name."""
        return self.plan.catalogue.own_among(self.launches or ())

    def node_fates(self) -> dict[Node, str]:
        """A lowered node is in a launch, or moves no byte, or served only for its shape."""
        words: dict[str, str] = {}
        if self.launches is not None:
            words = {node.name: "viewed" for node in self.fates}
            computing = (s for s in self.plan.lowered.program.steps if s.operator or s.formula)
            words |= {name: Fate.UNUSED.value for step in computing for name in step.nodes}
            words |= {name: "planned" for step in self.launches for name in step.nodes}
            words |= {name: "launched" for step in self.ran for name in step.nodes}
        return {
            node: words[node.name] if words and fate is Fate.LOWERED else fate.value
            for node, fate in self.fates.items()
        }

    def notes(self) -> list[str]:
        """What a reader must know to trust the result."""
        notes = [f"nothing could be compared: {self.no_reference}"] if self.no_reference else []
        if self.launches is not None and (idle := self.plan.catalogue.own.keys() - self.own):
            notes.append(f"no launch uses your {listing(sorted(idle), 'or')}")
        if self.fates:
            lowered, stand_ins = self.plan.lowered, sorted(self.plan.evaluator.stand_ins)
            reasons = Counter((node.kind, why) for node, why in lowered.passed_over.items())
            for (kind, why), count in reasons.items():
                notes.append(f"{counted(count, f'{kind} node')} went to another creator: {why}")
            if stand_ins:
                notes.append(
                    f"onnxruntime cannot run {listing(stand_ins)}, so onnx's evaluator did"
                )
            if self.comparisons and (custom := sorted({node.kind for node in lowered.custom})):
                notes.append(f"the reference for {listing(custom)} is its operator's golden")
        for name, array in (self.outputs or {}).items():
            if is_lost(array) and not self.no_reference:
                notes.append(f"all of {name} is NaN or infinite, so comparing it shows little")
            if stated := _contradicted(self.plan.model.declared.get(name), array):
                gives = f"{from_numpy(array.dtype)} {dimensions(array.shape)}"
                notes.append(f"the model declares {name} as {stated}, but its nodes give {gives}")
        return notes


def is_lost(array: Array) -> bool:
    """Whether it has elements, and all are NaN or infinite."""
    return bool(array.size) and not np.isfinite(array).any()


def _contradicted(stated: Declared | None, array: Array) -> str:
    """The dtype or the shape that is declared, if the array has another."""
    if stated and isinstance(stated.dtype, DType) and stated.dtype is not from_numpy(array.dtype):
        return str(stated.dtype)
    return stated.sizes if stated and not stated.admits(array.shape) else ""
