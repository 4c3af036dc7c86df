"""The Python end of include/host/bridge.cpp: how a call is encoded, and the child that makes it."""

from __future__ import annotations

import ctypes
import os
import struct
from array import array
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from opkit.ascendc.child import load
from opkit.ascendc.host.toolkit import figures
from opkit.spec.attributes import Attribute
from opkit.spec.layouts import Shape
from opkit.spec.operator import OpSpec, TensorType
from opkit.spec.socs import Soc

UNLIMITED = 2 << 20
"""The capacity where none is known: what the vendor gives tiling when it compiles static shapes."""
_CODES = {"int": "q", "float": "f", "bool": "?"}
_ZEROS = 64
"""At least so many follow each value, as hosts read a bool as an int, or past a list's end."""

Question = tuple[str, bytes, bytes, int | None, int]
"""What is wanted, the two parts of an encoded call, the cores, and the tiling buffer's capacity."""
DESCRIBE: Question = "describe", b"", b"", None, 0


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


def question(wanted: str, spec: OpSpec, request: Request, capacity: int = 0) -> Question:
    """`wanted` is "infer" or "tile". SetCall in bridge.cpp reads the numbers in this order."""
    numbers, values = list[int](), bytearray()

    def offset_of(data: bytes | None) -> int:
        if data is None:
            return -1
        offset = len(values)
        values.extend(data + bytes(_ZEROS + -len(data) % 16))
        return offset

    for side in (request.inputs, request.outputs):
        numbers.append(len(side))
        for port in side:
            numbers.append(len(port))
            for (dtype, layout), shape, stored, data in port:
                numbers += dtype.code, layout.origin.value, layout.value
                numbers += len(shape), *shape, len(stored), *stored, offset_of(data)
    numbers.append(len(spec.attributes))
    numbers += map(offset_of, map(_encoded, spec.attributes, request.attributes))
    return wanted, array("q", numbers).tobytes(), bytes(values), request.cores, capacity


def _encoded(attribute: Attribute, value: Any) -> bytes | None:
    """An optional attribute with no default is zero, or empty."""
    if attribute.type == "str":
        return os.fsencode(value or "")
    if attribute.item_type is None:
        return struct.pack(_CODES[attribute.type], value or 0)
    if code := _CODES.get(attribute.item_type):
        return struct.pack(f"N{len(value or ())}{code}", len(value or ()), *(value or ()))
    return None


class Bridge:
    """In the child, it answers a question with some JSON, and for tiling also with the data."""

    def __init__(self, library: Path, op_type: str, soc: Soc) -> None:
        self._path, self._type, self._soc = library, op_type, soc
        self._cores: int | None = 0
        """What the platform was last told."""

    @cached_property
    def _library(self) -> ctypes.PyDLL:
        library = load(self._path, "the host")
        for function in (library.opkit_describe, library.opkit_infer, library.opkit_tile):
            function.restype = ctypes.c_char_p
        library.opkit_tiling_data.restype = ctypes.c_void_p
        self._description: bytes = library.opkit_describe(self._type.encode())
        return library

    def __call__(self, asked: Question) -> tuple[bytes, bytes]:
        library, (wanted, numbers, values, cores, capacity) = self._library, asked
        if wanted == "describe":
            return self._description, b""
        if cores != self._cores:
            for name, value in figures(self._soc, cores).items():
                library.opkit_set_figure(name.encode(), str(value).encode())
            self._cores = cores
        if wanted == "infer":
            return library.opkit_infer(numbers, values), b""
        answer = library.opkit_tile(numbers, values, capacity)
        size = capacity if capacity < UNLIMITED else library.opkit_tiling_size()
        return answer, ctypes.string_at(library.opkit_tiling_data(), size)
