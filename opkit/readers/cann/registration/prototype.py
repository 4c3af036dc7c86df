"""`REG_OP` prototypes. They are a flat chain of macros, which is not C++ until it is expanded."""

from __future__ import annotations

import re
from collections.abc import Iterator
from pathlib import Path

from opkit.readers.cann.cpp.brackets import closing
from opkit.readers.cann.registration.builders import ATTRIBUTE_TYPES, default_of
from opkit.readers.cann.registration.interpreter import constant
from opkit.readers.cann.registration.model import Prototype, PrototypePort
from opkit.readers.cann.syntax import Lines, blank_comments
from opkit.spec.attributes import Attribute
from opkit.spec.dtypes import DTYPES, DType
from opkit.spec.findings import Location, Unread
from opkit.spec.operator import Port, Presence, Reference

_START = re.compile(r"^[ \t]*REG_OP\s*\(\s*(\w+)\s*\)", re.MULTILINE)
_LINK = re.compile(r"\s*(?:#.*\n\s*)*\.\s*(\w+)\s*\(")
_PORTS = {
    "INPUT": Presence.REQUIRED,
    "OPTIONAL_INPUT": Presence.OPTIONAL,
    "DYNAMIC_INPUT": Presence.DYNAMIC,
    "OUTPUT": Presence.REQUIRED,
    "DYNAMIC_OUTPUT": Presence.DYNAMIC,
}

_SIGNED, _UNSIGNED = "i8 i16 i32 i64", "u8 u16 u32 u64"
_COMPLEX, _QUANTISED = "c32 c64 c128", "qi8 qi16 qi32 qu8 qu16"
_REAL = f"{_SIGNED} {_UNSIGNED} f16 bf16 f32 f64"
_FAMILIES = {
    "QuantifiedType": _QUANTISED,
    "OrdinaryType": f"{_REAL} {_COMPLEX} bool",
    "BasicType": f"{_REAL} {_COMPLEX} {_QUANTISED}",
    "NumberType": f"{_REAL} {_COMPLEX} qi8 qi32 qu8",
    "RealNumberType": _REAL,
    "ComplexDataType": _COMPLEX,
    "IntegerDataType": f"{_SIGNED} {_UNSIGNED}",
    "SignedDataType": _SIGNED,
    "UnsignedDataType": _UNSIGNED,
    "FloatingDataType": "f16 f32 f64",
    "IndexNumberType": "i32 i64",
    "UnaryDataType": f"{_COMPLEX} f16 bf16 f32 f64",
    "FLOAT": "f16 bf16 f32",
}


def read_prototypes(file: Path, text: str) -> list[Prototype | Unread]:
    if "REG_OP" not in text:
        return []
    text = blank_comments(text)
    lines = Lines(text)
    return [_prototype(file, lines, start) for start in _START.finditer(text)]


def _prototype(file: Path, lines: Lines, start: re.Match[str]) -> Prototype | Unread:
    type_ = Reference(start[1], Location(file, lines.at(start.start(1))))
    links = list(_links(start.string, start.end()))
    symbols = {name: rest for macro, name, rest, _ in links if macro == "DATATYPE"}
    inputs: list[PrototypePort] = []
    outputs: list[PrototypePort] = []
    attributes = []
    for macro, name, rest, offset in links:
        location = Location(file, lines.at(offset))
        if macro in _PORTS:
            dtypes = _dtypes(symbols.get(rest.strip('"'), rest))
            port = PrototypePort(Port(name, location, _PORTS[macro]), dtypes)
            (inputs if macro.endswith("INPUT") else outputs).append(port)
        elif macro in ("ATTR", "REQUIRED_ATTR"):
            written, _, value = (word.strip() for word in rest.partition(","))
            kind = ATTRIBUTE_TYPES.get(written, written)
            default = default_of(kind, constant(value, file)) if value else None
            attributes.append(Attribute(name, kind, macro != "ATTR", default, location))
        elif macro == "OP_END_FACTORY_REG":
            last = Reference(name, location)
            return Prototype(type_, last, tuple(inputs), tuple(outputs), tuple(attributes))
    reason = f"line {type_.location.line}: cannot follow REG_OP({type_.name}) to its end"
    return Unread(file, reason)


def _links(text: str, at: int) -> Iterator[tuple[str, str, str, int]]:
    """Each `.MACRO(name, rest)` of a chain, and its offset."""
    while link := _LINK.match(text, at):
        end = closing(text, link.end() - 1)
        name, _, rest = text[link.end() : end].partition(",")
        yield link[1], name.strip(), rest.strip(), link.start(1)
        at = end + 1


def _dtypes(expression: str) -> frozenset[DType] | None:
    """None for `ALL`, which is written to mean anything though it lacks the newer dtypes."""
    dtypes: set[DType] = set()
    for word in re.findall(r"\w+", expression):
        if word in _FAMILIES:
            dtypes.update(DType[name] for name in _FAMILIES[word].split())
        elif word.startswith("DT_") and (dtype := DTYPES.get(word)):
            dtypes.add(dtype)
        elif word not in ("ge", "TensorType", "ListTensorType"):
            return None
    return frozenset(dtypes) or None
