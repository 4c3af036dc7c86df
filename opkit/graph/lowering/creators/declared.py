"""The creators that packages declare in op.toml."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any, TypeVar

import numpy as np

from opkit.graph.axes import Broadcast
from opkit.graph.lowering.builder import Builder, Declined, require
from opkit.graph.lowering.creators.registry import Lowering
from opkit.graph.model.loading import Node, defaults_of
from opkit.graph.program import Value
from opkit.readers.discovery import Source
from opkit.runtime.protocol import port_of
from opkit.spec.creators import Creator
from opkit.spec.operator import OpSpec, Presence
from opkit.spec.socs import MAX_RANK
from opkit.spec.words import counted, listing

T = TypeVar("T")


def declared_creator(creator: Creator, source: Source | None) -> Lowering:
    def create(build: Builder, *inputs: Value | None) -> Sequence[Value | None]:
        node, whose = build.node, f"the creator at {creator.location}"
        if source is None:
            raise Declined(f"{whose} names {creator.operator}, which is no operator")
        require(node.opset >= creator.since, f"{whose} is for opset {creator.since} and later")
        if inputs and (first := inputs[0]):
            ranks = listing(creator.ranks, "or")
            require(first.rank in creator.ranks, f"{whose} takes rank {ranks}, not {first.rank}")
        settings = dict(_settings(build, inputs))
        for name, wanted in creator.when.items():
            found = {**node.attributes, **dict(settings.values())}.get(name)
            require(_same(found, wanted), f"{whose} needs {name} = {wanted!r}, not {found!r}")
        spec = build.catalogue.package(source).spec
        is_list = any(port.presence is Presence.DYNAMIC for port in spec.inputs)
        extra = {n: each for n, each in settings.items() if n >= len(spec.inputs) and not is_list}
        tensors = [None if n in extra else value for n, value in enumerate(inputs)]
        given = {**node.attributes, **dict(extra.values())}
        arguments = dict(tensors_for(spec, tensors)) | _attributes(creator, spec, node, given)
        rule = Broadcast() if creator.elementwise else None
        ports = zip(spec.outputs, map(build.expected.get, node.outputs), strict=False)
        wishes = {port.name: str(type_.dtype) for port, type_ in ports if type_}
        with suppress(Declined):  # the reason is clearer without the wishes
            return in_order(spec, build.call(source, arguments, rule, wishes))
        return in_order(spec, build.call(source, arguments, rule))

    return Lowering(create)


def _settings(
    build: Builder, inputs: Sequence[Value | None]
) -> Iterator[tuple[int, tuple[str, Any]]]:
    """The inputs that could be attributes, as `axes` is, by position and with ONNX's names."""
    ports = build.node.schema.inputs if build.node.schema else []
    for position, (port, value) in enumerate(zip(ports, inputs, strict=False)):
        if value and value.rank <= 1 and value.size <= MAX_RANK:
            with suppress(Declined):  # its values are not known while planning
                items = build.read(value).tolist()
                yield position, (port.name, tuple(items) if value.rank else items)


def in_order(spec: OpSpec, outputs: Mapping[str, Any]) -> list[Any]:
    """An operator's outputs by label, at the positions that a node has them in."""
    return [
        item
        for port in spec.outputs
        for item in [each for label, each in outputs.items() if port_of(label) == port.name]
        or [None]
    ]


def _same(found: Any, wanted: Any) -> bool:
    """ONNX keeps floats as float32."""
    if isinstance(found, tuple) and isinstance(wanted, tuple):
        return len(found) == len(wanted) and all(map(_same, found, wanted))
    if isinstance(found, float) and isinstance(wanted, int | float):
        return bool(np.float32(found) == np.float32(wanted))
    return isinstance(found, int | str) and bool(found == wanted)


def tensors_for(spec: OpSpec, inputs: Sequence[T]) -> Iterator[tuple[str, T]]:
    """A node's inputs by their labels. A dynamic input takes all that the others leave."""
    rest = list(inputs)
    for position, port in enumerate(spec.inputs):
        if port.presence is Presence.DYNAMIC:
            count = len(rest) - len(spec.inputs[position + 1 :])
            yield from ((f"{port.name}[{index}]", rest.pop(0)) for index in range(count))
        elif rest:
            yield port.name, rest.pop(0)
    takes = f"{spec.name} takes {len(spec.inputs)}"
    require(not any(rest), f"it has {counted(len(inputs), 'input')}, but {takes}")


def _attributes(
    creator: Creator, spec: OpSpec, node: Node, given: Mapping[str, Any]
) -> dict[str, Any]:
    """An attribute of the node that would be lost is a reason to decline."""
    values, used = dict(creator.values), set(creator.when)
    for attribute in spec.attributes:
        name = creator.attributes.get(attribute.name, attribute.name)
        if attribute.name not in values and name in given:
            used.add(name)
            values[attribute.name] = _converted(given[name], attribute.type)
    defaults = defaults_of(node.schema)
    lost = [n for n, v in given.items() if n not in used and not _same(v, defaults.get(n))]
    advice = "name it in the creator's `attrs` or `when`"
    require(not lost, f"{spec.name} does not take the attribute {listing(lost)}; {advice}")
    return values


def _converted(value: Any, type_: str) -> Any:
    """ONNX writes a bool as 0 or 1."""
    if isinstance(value, tuple):
        return tuple(_converted(item, type_) for item in value)
    return bool(value) if "bool" in type_ and isinstance(value, int) and value in (0, 1) else value
