"""From a model to launches: lower, infer layouts, fuse and tile."""

from __future__ import annotations

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field
from functools import cached_property

from opkit.device.arithmetic import Array
from opkit.graph.catalogue import Catalogue, outline, placeholders
from opkit.graph.lowering.builder import Builder
from opkit.graph.lowering.nodes import Fate, Lowered, lower
from opkit.graph.model.evaluation import Evaluator
from opkit.graph.model.feeds import Feeds
from opkit.graph.model.loading import Model
from opkit.graph.passes.fusion import Fuser
from opkit.graph.passes.layout import Held, Layouts
from opkit.graph.passes.rewrites import fold_factors, make_scales
from opkit.graph.passes.storage import insert_conversions
from opkit.graph.program import TRANSPOSE, VIEW, Program, Step, Value
from opkit.runtime.protocol import Call, Tiling

_ALONG = {("gather", "indices"): ("axis", 1), ("reverse_sequence", "seq_lengths"): ("seq_dim", 0)}
"""The attribute that names an input's axis, and how far below that axis's size it must stay."""


@dataclass(frozen=True)
class Plan:
    """Each stage is worked out when it is first asked for, and may raise KernelError.

    Only `lowered` exists for a model with an unsupported node.
    """

    model: Model
    feeds: Feeds
    catalogue: Catalogue
    fuse: bool = True
    _tiled: dict[Hashable, Tiling] = field(default_factory=dict, init=False)

    @cached_property
    def evaluator(self) -> Evaluator:
        return Evaluator()

    @cached_property
    def lowered(self) -> Lowered:
        return lower(self.model, self.feeds, self.catalogue, self.evaluator)

    @cached_property
    def _layouts(self) -> Layouts:
        assert not self.lowered.reasons
        return Layouts(fold_factors(self.lowered.program), self.catalogue.bound)

    @cached_property
    def _placed(self) -> Program:
        nodes = {node.name: node for node in self.model.nodes}
        program = make_scales(
            self._layouts.program, lambda n: Builder(nodes[n], self.catalogue, {}, {})
        )
        return insert_conversions(program, self.catalogue)

    @cached_property
    def unfused(self) -> Program:
        return Fuser(self.catalogue).apart(self._placed)

    @cached_property
    def program(self) -> Program:
        return Fuser(self.catalogue).fused(self._placed) if self.fuse else self.unfused

    @cached_property
    def tilings(self) -> dict[Step, Tiling]:
        """Of the program's launches, in order."""
        return {step: self.tiling(step) for step in self.program.launches}

    def tiling(self, step: Step) -> Tiling:
        assert step.operator
        key = step.signature, *outline(step.operator.spec, step.inputs, step.attributes)
        if key not in self._tiled:
            self._tiled[key] = step.operator.tile(self.call(step, placeholders(step.inputs)))
        return self._tiled[key]

    @property
    def conversions_before(self) -> int:
        """The model's own transposes of data, and one for each tensor in a stored layout."""
        lowered = (node for node, fate in self.lowered.fates.items() if fate is Fate.LOWERED)
        stored = sum(len(step.stored_tensors) for step in self.lowered.program.steps)
        return stored + sum(node.kind == "Transpose" for node in lowered)

    def inputs(self, seed: int) -> dict[str, Array]:
        program = self.lowered.program
        greatest = _greatest_integers(program)
        return self.feeds.arrays(seed, {n: greatest.get(v, 1) for n, v in program.inputs.items()})

    def call(self, step: Step, arrays: Mapping[str, Array]) -> Call:
        assert step.operator and step.signature
        return self.catalogue.call(step.operator.spec, [step.signature], arrays, step.attributes)

    def held(self, tensor: str) -> Held | None:
        """Where one of the model's tensors is, if it is computed."""
        return self._layouts.held(self.lowered.values[tensor])


def _greatest_integers(program: Program) -> dict[Value, int]:
    """An index or a length may span its axis. Any other integer may be a mask, and stops at 1."""
    greatest: dict[Value, int] = {}
    for step in reversed(program.steps):
        for label, value in step.inputs.items():
            limit = 1
            if (step.op, label) in _ALONG:
                attribute, spare = _ALONG[step.op, label]
                limit = max(step.source.shape[step.attributes[attribute]] - spare, 0)
            elif step.op in (VIEW, TRANSPOSE, "cast") and step.result.dtype.is_integer:
                limit = greatest.get(step.result, 1)
            greatest[value] = min(limit, greatest.get(value, limit))
    return greatest
