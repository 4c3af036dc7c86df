"""An ONNX file as plain data: its nodes in order, its constants, and what it takes and gives."""

from __future__ import annotations

import heapq
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import Any, NamedTuple

import onnx
from google.protobuf.message import DecodeError
from onnx import external_data_helper, helper, inliner, numpy_helper
from onnx.checker import ValidationError
from onnx.defs import OpSchema

from opkit.device.arithmetic import Array
from opkit.spec.creators import own_domain, qualified
from opkit.spec.dtypes import DType, from_numpy
from opkit.spec.errors import InputError
from opkit.spec.findings import shown
from opkit.spec.words import listing

MAX_FILE_BYTES = 2 << 30
"""Protobuf's own limit. A larger model keeps its weights in external data."""


@dataclass(frozen=True, eq=False)
class Node:
    name: str
    """Its own if that is unique, and otherwise one made from its type and its position."""
    type: str
    domain: str
    opset: int
    inputs: tuple[str, ...]
    """An optional one that is left out is the empty string, as is such an output."""
    outputs: tuple[str, ...]
    captured: tuple[str, ...]
    """What its subgraphs read from the graph around them."""
    attributes: Mapping[str, Any]
    """With ONNX's defaults."""
    proto: onnx.NodeProto
    schema: OpSchema | None

    def __str__(self) -> str:
        return f"{self.name} ({self.kind})"

    @property
    def kind(self) -> str:
        return qualified(self.domain, self.type)

    @property
    def reads(self) -> list[str]:
        return [name for name in (*self.inputs, *self.captured) if name]


class Declared(NamedTuple):
    """A tensor's type as the model states it."""

    dtype: DType | str
    """Words, for a type that the device model does not have."""
    shape: tuple[int | str, ...] | None
    """A symbolic size goes by its name. None if even the rank is open."""

    @property
    def sizes(self) -> str:
        return "×".join(map(str, self.shape or ())) or "a scalar"

    def admits(self, shape: Sequence[int]) -> bool:
        pairs = zip(self.shape or (), shape, strict=False)
        fixed = all(isinstance(stated, str) or stated == size for stated, size in pairs)
        return self.shape is None or (len(self.shape) == len(shape) and fixed)


@dataclass(frozen=True)
class Model:
    path: Path
    files: tuple[Path, ...]
    """The model, and its external data."""
    nodes: Sequence[Node]
    constants: Mapping[str, Array]
    inputs: Mapping[str, Declared]
    """One that is also a constant has that as its default."""
    outputs: tuple[str, ...]
    declared: Mapping[str, Declared]

    @cached_property
    def needed(self) -> list[Node]:
        """The nodes that the outputs depend on, in order."""
        return self.leading_to(self.outputs)

    @cached_property
    def read(self) -> set[str]:
        """The tensors that those nodes read, and the outputs."""
        return {*self.outputs, *(name for node in self.needed for name in node.reads)}

    def leading_to(self, tensors: Iterable[str]) -> list[Node]:
        """The nodes that some tensors depend on, in order."""
        wanted, found = set(tensors), []
        for node in reversed(self.nodes):
            if not wanted.isdisjoint(node.outputs):
                wanted.update(node.reads)
                found.append(node)
        return found[::-1]


def load_model(path: Path, whole: Collection[tuple[str, str]] = ()) -> Model:
    """The model's own functions are inlined, except those whose domain and name are in `whole`."""
    try:
        if (size := path.stat().st_size) > MAX_FILE_BYTES:
            raise InputError(f"{shown(path)} has {size:,} B, but an ONNX file holds at most 2 GiB")
        proto = onnx.load_model(path, "protobuf", load_external_data=False)
        return _model(path, proto, whole)
    except OSError as error:
        raise InputError(f"cannot read {shown(path)}: {error.strerror}") from None
    except DecodeError:
        raise InputError(f"{shown(path)} is not an ONNX model, or is cut short") from None
    except InputError:
        raise
    except (ValidationError, ValueError, TypeError, KeyError, RuntimeError) as error:
        raise InputError(f"{shown(path)} is damaged: {first_line(error)}") from None


def first_line(error: Exception) -> str:
    return str(error).strip().partition("\n")[0] or type(error).__name__


def _model(path: Path, proto: onnx.ModelProto, whole: Collection[tuple[str, str]]) -> Model:
    if not proto.graph.output:
        raise InputError(f"{shown(path)} is not an ONNX model, or its graph has no output")
    opsets = {own_domain(entry.domain): entry.version for entry in proto.opset_import}
    if not 0 < opsets.get("", 1) <= (newest := onnx.defs.onnx_opset_version()):
        raise InputError(
            f"{shown(path)} has the unknown opset {opsets['']}: onnx {onnx.__version__} knows "
            f"1 to {newest}; upgrade onnx, or export the model with an older opset"
        )
    if proto.functions:
        proto = inliner.inline_selected_functions(proto, list(whole), exclude=True)
    files = _load_external_data(proto, path)
    graph = proto.graph
    if graph.sparse_initializer:
        raise InputError(f"{shown(path)} has sparse initializers, which opkit cannot read")
    constants = {_text(tensor.name): _array(tensor) for tensor in graph.initializer}
    inputs = {_text(info.name): declared(info.name, info.type) for info in graph.input}
    stated = {
        info.name: declared(info.name, info.type) for info in (*graph.value_info, *graph.output)
    }
    outputs = tuple(dict.fromkeys(_text(info.name) for info in graph.output))
    nodes = _in_order(list(_nodes(graph, opsets)), {*constants, *inputs}, outputs)
    return Model(path, (path, *files), nodes, constants, inputs, outputs, stated)


def _load_external_data(proto: onnx.ModelProto, path: Path) -> list[Path]:
    """onnx refuses a location outside the model's folder."""
    attributes = (a.t for node in proto.graph.node for a in node.attribute if a.HasField("t"))
    files = []
    for tensor in (*proto.graph.initializer, *attributes):
        if external_data_helper.uses_external_data(tensor):
            location = external_data_helper.ExternalDataInfo(tensor).location
            files.append(file := path.parent / location)
            try:
                external_data_helper.load_external_data_for_tensor(tensor, str(path.parent))
            except (ValidationError, ValueError, OSError) as error:
                why = first_line(error) if file.exists() else "it is not beside the model"
                raise InputError(
                    f"cannot read {location}, the external data of {tensor.name}: {why}"
                ) from None
            tensor.data_location = onnx.TensorProto.DEFAULT  # which older versions leave undone
    return list(dict.fromkeys(files))


def _text(name: str | bytes) -> str:
    if isinstance(name, bytes):  # which is how protobuf hands over a string that is not UTF-8
        raise ValueError(f"the name {name!r} is not UTF-8")
    return name


def _array(tensor: onnx.TensorProto) -> Array:
    try:
        return numpy_helper.to_array(tensor)
    except (ValueError, TypeError, KeyError) as error:
        raise ValueError(f"the data of {tensor.name} does not fit its type: {error}") from None


@cache
def dtype_of(code: int) -> DType | str:
    """The dtype of one of ONNX's codes, or else ONNX's name for it."""
    name = onnx.TensorProto.DataType.Name(code).lower()
    return (from_numpy(helper.tensor_dtype_to_np_dtype(code)) if code else None) or name


def code_of(dtype: DType) -> int:
    return helper.np_dtype_to_tensor_dtype(dtype.numpy)


def declared(name: str, type_: onnx.TypeProto) -> Declared:
    """A size with neither a value nor a name goes by its tensor and axis, as in `x.0`."""
    if not type_.HasField("tensor_type"):
        kind = type_.WhichOneof("value")
        return Declared(f"of {kind.replace('_', ' ')}" if kind else "undefined", None)
    tensor = type_.tensor_type
    sizes = tuple(
        dim.dim_value
        if dim.HasField("dim_value") and dim.dim_value >= 0
        else _symbol(_text(dim.dim_param)) or f"{name}.{axis}"
        for axis, dim in enumerate(tensor.shape.dim)
    )
    return Declared(dtype_of(tensor.elem_type), sizes if tensor.HasField("shape") else None)


def _symbol(name: str) -> str:
    """Some exporters write `?`, `-1` or `None` for every open size, equal or not."""
    return name if name != "None" and any(map(str.isalpha, name)) else ""


@cache
def schema_of(type_: str, opset: int, domain: str) -> OpSchema | None:
    try:
        return onnx.defs.get_schema(type_, opset, domain)
    except onnx.defs.SchemaError:
        return None


@cache
def defaults_of(schema: OpSchema | None) -> dict[str, Any]:
    attributes = schema.attributes.items() if schema else ()
    return {name: _value(a.default_value) for name, a in attributes if a.default_value.type}


def _value(attribute: onnx.AttributeProto) -> Any:
    def plain(value: Any) -> Any:
        if isinstance(value, list):
            return tuple(map(plain, value))
        if isinstance(value, onnx.TensorProto):
            return _array(value)
        return value.decode(errors="replace") if isinstance(value, bytes) else value

    return plain(helper.get_attribute_value(attribute))


def _nodes(graph: onnx.GraphProto, opsets: Mapping[str, int]) -> Iterator[Node]:
    taken: set[str] = set()
    written = {proto.name for proto in graph.node}
    for position, proto in enumerate(graph.node):
        type_, domain = _text(proto.op_type), own_domain(_text(proto.domain))
        name = _text(proto.name) or f"{type_}_{position}"
        while name in taken or (name != proto.name and name in written):
            name = f"{name}_{position}"
        taken.add(name)
        if domain not in opsets:
            raise ValueError(f"it imports no opset for {domain or 'ai.onnx'}, which {name} is from")
        proto.domain = domain
        schema = schema_of(type_, opsets[domain], domain)
        yield Node(
            name,
            type_,
            domain,
            opsets[domain],
            tuple(map(_text, proto.input)),
            tuple(map(_text, proto.output)),
            tuple(_captured(proto)),
            defaults_of(schema) | {_text(a.name): _value(a) for a in proto.attribute},
            proto,
            schema,
        )


def _captured(node: onnx.NodeProto) -> Iterator[str]:
    for graph in (g for a in node.attribute for g in ([a.g] if a.HasField("g") else a.graphs)):
        own = {"", *(each.name for each in graph.input), *(each.name for each in graph.initializer)}
        own.update(name for inner in graph.node for name in inner.output)
        read = [name for inner in graph.node for name in (*inner.input, *_captured(inner))]
        yield from (name for name in (*read, *(o.name for o in graph.output)) if name not in own)


def _in_order(nodes: list[Node], given: set[str], outputs: Sequence[str]) -> list[Node]:
    """Each node after those that it reads, and otherwise as in the file."""
    writers: dict[str, int] = {}
    for index, node in enumerate(nodes):
        for name in filter(None, node.outputs):
            if name in given or name in writers:
                raise ValueError(f"{node} writes {name}, which already has a value")
            writers[name] = index
    readers: list[list[int]] = [[] for _ in nodes]
    waiting = [0] * len(nodes)
    for index, node in enumerate(nodes):
        for name in node.reads:
            if name in writers:
                readers[writers[name]].append(index)
                waiting[index] += 1
            elif name not in given:
                raise ValueError(f"{node} reads {name}, which nothing gives")
    if lost := [name for name in outputs if name not in writers and name not in given]:
        raise ValueError(f"nothing gives the output {listing(lost)}")
    ready, ordered = [index for index, count in enumerate(waiting) if not count], []
    while ready:
        ordered.append(nodes[index := heapq.heappop(ready)])
        for reader in readers[index]:
            waiting[reader] -= 1
            if not waiting[reader]:
                heapq.heappush(ready, reader)
    if stuck := [node.name for node, count in zip(nodes, waiting, strict=True) if count]:
        raise ValueError(f"a cycle keeps {listing(stuck, most=4)} from running")
    return ordered
