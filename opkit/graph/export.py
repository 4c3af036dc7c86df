"""Files from a plan: its launches as an ONNX graph for a viewer, and names for its outputs."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import onnx
from onnx import helper, numpy_helper

from opkit import __version__
from opkit.graph.model.loading import code_of
from opkit.graph.planning import Plan
from opkit.graph.program import Step, Value
from opkit.spec.errors import InputError
from opkit.spec.findings import shown
from opkit.system.files import replacing

DOMAIN = "opkit"
MOST_CONSTANT_ELEMENTS = 4096
"""A larger constant is saved without its values, as an input."""
_MOST_STEM_BYTES = 200  # of the 255 that a file's name may have
_DEVICE = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)(\.|$)", re.IGNORECASE)  # on Windows


class _Names:
    def __init__(self, taken: Iterable[str]) -> None:
        self._counts = dict.fromkeys(taken, 1)

    def fresh(self, name: str) -> str:
        while name in self._counts:
            self._counts[name] += 1
            name = f"{name}#{self._counts[name]}"
        self._counts[name] = 1
        return name


def as_onnx(plan: Plan) -> onnx.ModelProto:
    program = plan.program
    held = ((name, plan.held(name)) for name in plan.lowered.values)
    wishes = {where.stored: name for name, where in reversed(list(held)) if where}
    tensors, titles = _Names([*program.inputs, *program.outputs]), _Names(())
    names = {value: name for name, value in (*program.outputs.items(), *program.inputs.items())}
    for step in program.steps:
        for value in step.tensors.values():
            if value not in names:
                names[value] = tensors.fresh(wishes.get(value, value.name))
    nodes = [
        helper.make_node(
            step.op,
            [names[value] for value in step.inputs.values()],
            [names[value] for value in step.outputs.values()],
            titles.fresh(step.nodes[-1] if step.nodes else step.op),
            domain=DOMAIN,
        )
        for step in program.steps
    ]
    for node, step in zip(nodes, program.steps, strict=True):
        node.attribute.extend(helper.make_attribute(*each) for each in _facts(plan, step).items())
    for name, value in program.outputs.items():
        if names[value] != name:
            nodes.append(helper.make_node("view", [names[value]], [name], domain=DOMAIN))

    def info(name: str, value: Value) -> onnx.ValueInfoProto:
        return helper.make_tensor_value_info(name, code_of(value.dtype), value.shape)

    constants = [value for value in names if value.constant is not None]
    large = [value for value in constants if value.size > MOST_CONSTANT_ELEMENTS]
    graph = helper.make_graph(
        nodes,
        plan.model.path.stem,
        [info(names[value], value) for value in (*program.inputs.values(), *large)],
        [info(*each) for each in program.outputs.items()],
        [
            numpy_helper.from_array(value.constant, name)
            for value, name in names.items()
            if value.constant is not None and value.size <= MOST_CONSTANT_ELEMENTS
        ],
        value_info=[info(names[v], v) for step in program.steps for v in step.outputs.values()],
    )
    opsets = [helper.make_opsetid(DOMAIN, 1)]
    return helper.make_model(
        graph, opset_imports=opsets, producer_name="opkit", producer_version=__version__
    )


def _facts(plan: Plan, step: Step) -> dict[str, Any]:
    """The operator's attributes, and then what the report says of the launch."""
    facts = {**step.attributes, "opkit.nodes": step.nodes, "opkit.fused": step.parts}
    if tiling := plan.tilings.get(step):
        facts |= {"opkit.signature": str(step.signature), "opkit.key": tiling.entry.key}
        facts |= {"opkit.cores": tiling.cores, "opkit.order": step.order}
    return {name: value for name, value in facts.items() if value not in (None, ())}


def save_plan(plan: Plan, path: Path, inputs: Iterable[Path] = ()) -> None:
    if path.exists() and any(map(path.samefile, (*plan.model.files, *inputs))):
        raise InputError(f"{shown(path)} is the model, or data for it; choose another --save-plan")
    if path.suffix.lower() != ".onnx":
        raise InputError(f"--save-plan takes a name that ends in .onnx, not {shown(path)}")
    with replacing(path) as stream:
        stream.write(as_onnx(plan).SerializeToString())


def _safe(name: str) -> str:
    """Composed, since macOS takes the spellings of a letter as one."""
    plain = re.sub(r"[^\w.-]+", "_", unicodedata.normalize("NFC", name)).strip(".")
    return plain.encode()[:_MOST_STEM_BYTES].decode(errors="ignore") or "_"


def file_stems(tensors: Sequence[str]) -> dict[str, str]:
    """A name for each tensor that stays in its folder, and is its own in any letter case."""
    safe = {name: _safe(name) for name in tensors}
    stems, taken = {}, set()
    for name in sorted(tensors, key=lambda name: safe[name] != name):
        stem = first = "_" * bool(_DEVICE.match(safe[name])) + safe[name]
        number = 1
        while stem.casefold() in taken:
            stem = f"{first}-{(number := number + 1)}"
        taken.add(stem.casefold())
        stems[name] = stem
    return stems
