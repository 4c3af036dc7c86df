"""The layout of a unit's structs, whether plain C++ or declared with BEGIN_TILING_DATA_DEF."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import TYPE_CHECKING, NamedTuple

from opkit.readers.cann.cpp.brackets import bare, calls, closing, words
from opkit.readers.cann.cpp.constants import Constants
from opkit.readers.cann.cpp.source import Text
from opkit.readers.cann.syntax import parse, text_of
from opkit.spec.dtypes import DType
from opkit.spec.structs import Field, Struct

if TYPE_CHECKING:
    from tree_sitter import Node

_SCALARS = {f"{d.numpy_name}_t": d for d in DType if d.is_integer and d.numpy_name} | {
    "bool": DType.bool,
    "char": DType.i8,
    "unsigned char": DType.u8,
    "short": DType.i16,
    "int": DType.i32,
    "unsigned": DType.u32,
    "unsigned int": DType.u32,
    "long": DType.i64,
    "long long": DType.i64,
    "unsigned long": DType.u64,
    "size_t": DType.u64,
    "half": DType.f16,
    "bfloat16_t": DType.bf16,
    "float": DType.f32,
    "double": DType.f64,
}
_TYPE = (
    r"(?:struct|class|enum(?:\s+class)?|using|BEGIN_TILING_DATA_DEF)\b\s*\(?\s*"
    r"(?:(?:alignas|__attribute__)\s*\([^{};]*?\)\s+)?(\w+)\s*(?:final\s*)?(?:\)|([:=][^;{}()]*)?[{;])"
)
_ALIGNED = re.compile(r"\b(?:alignas|aligned)\s*\(([^()]*)\)")
_NOT_LAID_OUT = {"bitfield_clause", "union_specifier", "alignas_qualifier", "attribute_specifier"}
_MACRO_ALIGNMENT = 8
_MAX_DEPTH = 30


class _Member(NamedTuple):
    name: str
    type: str
    lengths: tuple[str, ...] = ()


class Records:
    def __init__(self, constants: Constants) -> None:
        self._constants = constants
        self._unit = constants.unit
        self._types: dict[str, DType | Struct | None] = {}
        self._depth = 0

    def defines(self, name: str) -> bool:
        return any(self._definitions(bare(name)))

    def struct(self, name: str) -> Struct | None:
        """None if its size cannot be told, as when it holds a type of the toolkit's."""
        found = self._type(name)
        return found if isinstance(found, Struct) else None

    def _type(self, spelled: str) -> DType | Struct | None:
        name = bare(spelled)
        if name in _SCALARS or "<" in spelled:
            return _SCALARS.get(name)
        if name not in self._types and self._depth < _MAX_DEPTH:
            self._types[name] = None  # which ends a loop of definitions
            self._depth += 1
            found = [self._read(name, *definition) for definition in self._definitions(name)]
            self._depth -= 1
            sizes = {each and each.size for each in found}
            self._types[name] = found[0] if len(sizes) == 1 else None
        return self._types.get(name)

    def _definitions(self, name: str) -> Iterator[tuple[Text, re.Match[str]]]:
        for text in self._unit.texts:
            for match in _type_definitions(text).get(name, ()) if name in text.code else ():
                yield text, match

    def _read(self, name: str, text: Text, head: re.Match[str]) -> DType | Struct | None:
        code, start, tail = text.code, head.start(), (head[2] or " ")[1:].strip()
        if head[0].startswith("enum"):
            return self._type(tail or "int")
        if head[0].startswith("using"):
            return self._type(tail)
        packing, alignment = None, _MACRO_ALIGNMENT
        if head[0].startswith("BEGIN"):
            body = self._unit.expand(code[start : code.find("END_TILING_DATA_DEF", start)])
            members = _macro_members(body)
        else:
            end = code.find(";", closing(code, head.end() - 1))
            body = self._unit.expand(code[start : end + 1])
            members = _members(body)
            outside = body[: body.find("{")] + body[body.rfind("}") :]
            packing = 1 if "packed" in outside else self._packing(text, start)
            aligned = _ALIGNED.search(outside)
            alignment = (self._constants.value(aligned[1]) or 1) if aligned else 1
        fields = [self._field(member, text, start) for member in members or ()]
        if members is None or None in fields:
            return None
        present = tuple(field for field in fields if field and not _is_empty_base(field))
        return Struct(name, present, text.location(start), packing, alignment)

    def _field(self, member: _Member, text: Text, offset: int) -> Field | None:
        count = 1
        for length in member.lengths:
            if (value := self._constants.value(length, (text, offset))) is None or value < 0:
                return None
            count *= value
        type_ = self._type(member.type)
        return Field(member.name, type_, count if member.lengths else None) if type_ else None

    def _packing(self, text: Text, offset: int) -> int | None:
        stack: list[int | None] = [None]
        line = text.location(offset).line
        for pragma in self._unit.packings.get(text.path, ()):
            if pragma.line < line:
                if "push" in pragma.argument:
                    stack.append(stack[-1])
                if "pop" in pragma.argument:
                    stack = stack[:-1] or [None]
                elif number := re.search(r"\d{1,2}", pragma.argument):
                    stack[-1] = int(number[0])
                elif "push" not in pragma.argument:
                    stack[-1] = None
        return stack[-1]


def _is_empty_base(field: Field) -> bool:
    return (
        isinstance(field.type, Struct) and field.name == field.type.name and not field.type.fields
    )


@lru_cache(maxsize=2048)
def _type_definitions(text: Text) -> dict[str, list[re.Match[str]]]:
    found: dict[str, list[re.Match[str]]] = {}
    for match in words(text.code, _TYPE):
        is_alias = match[0].startswith("using") and (match[2] or "").startswith("=")
        if is_alias or not match[0].endswith(";"):
            found.setdefault(match[1], []).append(match)
    return found


def _macro_members(body: str) -> list[_Member] | None:
    members = []
    for call in calls(body, r"TILING_DATA_FIELD_DEF\w*"):
        if len(call.arguments) < 2:
            return None
        type_, *lengths, name = call.arguments
        members.append(_Member(name, type_, tuple(lengths)))
    return members


@lru_cache(maxsize=1024)
def _members(definition: str) -> list[_Member] | None:
    """A base class counts as a first member. None for bit fields, pointers and unions."""
    root = parse(re.sub(r"\b__aicore__\b", "", definition))
    record = root.children[0] if root.children else root
    record = record.child_by_field_name("type") or record
    body = record.child_by_field_name("body")
    if root.has_error or body is None or "virtual" in definition:
        return None
    clauses = (child for child in record.children if child.type == "base_class_clause")
    bases = (base for clause in clauses for base in clause.named_children)
    members = [_Member(bare(text_of(c)), text_of(c)) for c in bases if c.type != "access_specifier"]
    for node in body.named_children:
        kinds = {child.type for child in node.children}
        if node.type != "field_declaration" or "storage_class_specifier" in kinds:
            continue
        if kinds & _NOT_LAID_OUT:
            return None
        type_ = text_of(node.child_by_field_name("type")).removeprefix("struct ")
        for declarator in node.children_by_field_name("declarator"):
            if "(" not in text_of(declarator).partition("[")[0]:  # or it is a method
                if not (member := _member(declarator, type_)):
                    return None
                members.append(member)
    return members


def _member(declarator: Node, type_: str) -> _Member | None:
    lengths = []
    while declarator.type == "array_declarator":
        lengths.append(text_of(declarator.child_by_field_name("size")))
        declarator = declarator.children[0]
    is_plain = declarator.type == "field_identifier"
    return _Member(text_of(declarator), type_, tuple(lengths)) if is_plain else None
