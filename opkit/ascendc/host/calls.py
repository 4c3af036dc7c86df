"""An operator's own shape inference and tiling, compiled and kept alive in a child process."""

from __future__ import annotations

import ctypes
import json
import os
import re
import struct
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from os.path import normpath
from pathlib import Path
from typing import Any, NamedTuple

from opkit.ascendc.child import Child, UndefinedError, load
from opkit.ascendc.compiling.compiler import Object, compile_all, link
from opkit.ascendc.compiling.sources import Sources
from opkit.ascendc.host import structs
from opkit.ascendc.host.toolkit import HOST, TOOLKIT, figures
from opkit.spec.attributes import Attribute
from opkit.spec.errors import InputError, KernelError, UnsupportedError
from opkit.spec.findings import Finding, Location
from opkit.spec.layouts import Shape
from opkit.spec.operator import OpSpec, TensorType
from opkit.spec.socs import Soc

UNLIMITED = 2 << 20
"""The capacity where none is known: what the vendor gives tiling when it compiles static shapes."""
_SENT_IN = 8
_CODES = {"int": "q", "float": "f", "bool": "?"}
Answer = dict[str, Any]


class Tensor(NamedTuple):
    type: TensorType
    shape: Shape
    stored_shape: Shape
    values: bytes | None = None


class Request(NamedTuple):
    """The tensors go by port, so an absent optional one is an empty list."""

    inputs: Sequence[Sequence[Tensor]]
    outputs: Sequence[Sequence[Tensor]]
    attributes: Sequence[Any]
    cores: int | None
    seconds: float


class Written(NamedTuple):
    """The most that the host put in the tiling buffer."""

    struct: str
    size: int
    location: Location


class Plan(NamedTuple):
    key: int
    key_location: Location
    cores: int
    cores_location: Location
    workspace: int
    needs_atomic: bool
    data: bytes
    struct: str
    """Empty if it only wrote bytes."""


class TooLargeError(Exception):
    """The host wants more of the tiling buffer than there is."""

    def __init__(self, written: Written) -> None:
        self.written = written


class Host:
    """Compiles the host code, and runs `meanwhile`. Raises KernelError or UnsupportedError."""

    def __init__(
        self,
        spec: OpSpec,
        soc: Soc,
        sources: Sources,
        own: Sequence[Path],
        seconds: float,
        meanwhile: Callable[[], None],
    ) -> None:
        self._spec, self._soc, self._sources = spec, soc, sources
        folders = {**sources.host(own), HOST / "bridge.cpp": HOST, HOST / "toolkit.cpp": HOST}
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            objects = pool.map(self._compile, folders, folders.values())
            meanwhile()
            self._objects = dict(zip(folders, objects, strict=True))
        self._start()
        described = self._ask(("describe",), seconds)
        if "tiling" not in described:
            raise UnsupportedError(
                f"no host source registers tiling for {spec.type} on {soc}; "
                "if another repository holds it, opkit cannot run this operator"
            )
        self.tiling_location = _place(described["tiling"], spec.location)
        self.infer_location = (
            _place(described["infer"], spec.location) if "infer" in described else None
        )
        self.value_inputs = frozenset[int](described["value_inputs"])
        self.structs = structs.recorded(described["structs"])
        """Those that are declared with the field macros."""
        owners = (
            (re.fullmatch(rf"{re.escape(spec.type)}(?:_(\d+))?", owner), name)
            for owner, name in described["owners"]
        )
        self.registered: dict[int | None, str] = {
            int(match[1]) if match[1] else None: name for match, name in owners if match
        }
        """The struct of each key that has one of its own, and the default under None."""

    def _compile(self, source: Path, folder: Path) -> Object:
        return compile_all(TOOLKIT, [source], self._spec.location, [folder])[0]

    def _start(self) -> None:
        library = link(list(self._objects.values()), self._spec.location)
        self._child = Child(_Bridge(library, self._spec, self._soc), "the host")

    def _ask(self, question: tuple[Any, ...], seconds: float) -> Answer:
        """The vendor links a whole repository. Here a further source joins when it is needed."""
        while True:
            try:
                return self._child.call(question, seconds, self._spec.location)
            except UndefinedError as error:
                unused = (f for f in self._sources.defining(error.symbol) if f not in self._objects)
                if (source := next(unused, None)) is None:
                    raise
                self._objects[source] = self._compile(source, self._sources.include_folder(source))
                self._child.close()
                self._start()

    def infer(self, request: Request) -> list[Shape | None]:
        """For each output tensor its shape, or None if inference leaves it untouched."""
        assert self.infer_location
        answer = self._ask(("infer", request), request.seconds)
        _raise_failure(answer, "shape inference", self.infer_location)
        return [shape if shape is None else tuple(shape) for shape in answer["shapes"]]

    def tile(self, request: Request, capacity: int) -> Plan:
        """Raises InputError if tiling refuses, KernelError for a fault, and TooLargeError."""
        place = self.tiling_location
        answer = self._ask(("tile", request, capacity), request.seconds)
        wanted = answer
        if "refused" in answer and "asked_capacity" in answer and capacity < UNLIMITED:
            # It may have given up for want of room, and then it succeeds with more.
            if "refused" not in (roomy := self._ask(("tile", request, UNLIMITED), request.seconds)):
                wanted = roomy
        if "largest" in wanted and wanted["largest"][1] > capacity:
            name, size, where = wanted["largest"]
            raise TooLargeError(Written(_struct_name(name), size, _place(where, place)))
        _raise_failure(answer, "tiling", place)
        data, size = answer["data"], answer["size"]
        if not size and ("largest" in answer or any(data)):
            written = _place(answer["largest"][2], place) if "largest" in answer else place
            message = "the host writes tiling data but leaves its size 0, so the kernel gets none"
            advice = "call GetRawTilingData()->SetDataSize with the bytes that were written"
            raise KernelError(Finding("tiling-failed", written, message, help=advice))
        return Plan(
            answer["key"],
            _place(answer.get("key_place"), place),
            answer["cores"],
            _place(answer.get("cores_place"), place),
            answer["workspace"],
            bool(answer["needs_atomic"]),
            # The runtime sends only as much as the host says it used.
            data[: size + -size % _SENT_IN].ljust(len(data), b"\xff"),
            _struct_name(answer.get("struct", "")),
        )


def _place(given: Sequence[Any] | None, fallback: Location) -> Location:
    return Location(Path(normpath(given[0])), given[1]) if given and given[0] else fallback


def _struct_name(spelled: str) -> str:
    """Out of a template's signature, and without its namespace."""
    named = re.search(r"T = ([\w:{}() ]+)", spelled)
    return (named[1] if named else spelled).rpartition("::")[2]


def _raise_failure(answer: Answer, who: str, place: Location) -> None:
    if "thrown" in answer:
        raise KernelError(Finding("crash", place, f"{who} throws an exception: {answer['thrown']}"))
    if "refused" in answer:
        reason, where = answer.get("error") or (f"{who} fails, and logs no reason", None)
        raise InputError(" ".join(reason.split()), _place(where, place))


class _Bridge:
    """The child's side of include/host/bridge.cpp."""

    def __init__(self, library: Path, spec: OpSpec, soc: Soc) -> None:
        self._path, self._spec, self._soc = library, spec, soc
        self._figures: Mapping[str, object] = {}
        self._buffers: list[ctypes.Array[ctypes.c_char]] = []

    @cached_property
    def _library(self) -> ctypes.CDLL:
        library = load(self._path, "the host")
        for function in (library.opkit_describe, library.opkit_infer, library.opkit_tile):
            function.restype = ctypes.c_char_p
        library.opkit_tiling_data.restype = ctypes.c_void_p
        self._description = library.opkit_describe(self._spec.type.encode())
        return library

    def __call__(self, question: tuple[Any, ...]) -> Answer:
        library = self._library
        match question:
            case "infer", request:
                self._set(request)
                return _parsed(library.opkit_infer())
            case "tile", request, capacity:
                self._set(request)
                answer = _parsed(library.opkit_tile(ctypes.c_size_t(capacity)))
                size = capacity if capacity < UNLIMITED else answer.get("size", 0)
                return answer | {"data": ctypes.string_at(library.opkit_tiling_data(), size)}
        return _parsed(self._description)

    def _set(self, request: Request) -> None:
        if (wanted := figures(self._soc, request.cores)) != self._figures:
            for name, value in wanted.items():
                self._library.opkit_set_figure(name.encode(), str(value).encode())
            self._figures = wanted
        self._buffers.clear()
        numbers = []
        for side in (request.inputs, request.outputs):
            numbers.append(len(side))
            for port in side:
                numbers.append(len(port))
                for (dtype, layout), shape, stored, values in port:
                    numbers += dtype.code, layout.origin.value, layout.value
                    numbers += len(shape), *shape, len(stored), *stored, self._address(values)
        pairs = zip(self._spec.attributes, request.attributes, strict=True)
        addresses = [self._address(_encoded(*pair)) for pair in pairs]
        self._library.opkit_set_call(
            (ctypes.c_int64 * len(numbers))(*numbers),
            (ctypes.c_void_p * len(addresses))(*addresses),
            ctypes.c_size_t(len(addresses)),
        )

    def _address(self, data: bytes | None) -> int:
        if data is None:
            return 0
        # Hosts read a bool as an int, so zeros follow.
        self._buffers.append(ctypes.create_string_buffer(data, len(data) + 64))
        return ctypes.addressof(self._buffers[-1])


def _parsed(text: bytes) -> Answer:
    return dict(json.loads(text.decode(errors="replace")))


def _encoded(attribute: Attribute, value: Any) -> bytes | None:
    """An optional attribute with no default is zero, or empty."""
    if attribute.type == "str":
        return os.fsencode(value or "")
    if attribute.item_type is None:
        return struct.pack(_CODES[attribute.type], value or 0)
    if code := _CODES.get(attribute.item_type):
        return struct.pack(f"N{len(value or ())}{code}", len(value or ()), *(value or ()))
    return None
