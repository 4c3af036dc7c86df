"""The files under op_host/config/<SoC>: binary configs and simplified-key files."""

from __future__ import annotations

import re
from pathlib import Path
from typing import Any

from opkit.readers.cann.registration.model import (
    BinaryAttribute,
    BinaryConfig,
    BinaryEntry,
    BinaryTensor,
    KeySection,
)
from opkit.readers.cann.syntax import Lines
from opkit.readers.located_json import JsonPlace, parse_json
from opkit.spec.findings import Finding, Location, Unread
from opkit.spec.operator import Reference

_SECTION = re.compile(r"^[ \t]*\[([^\]\n]*)\]([^\[]*)", re.MULTILINE)
_MODE = re.compile(r"^[ \t]*default[ \t]*=[ \t]*(\w+)", re.MULTILINE)


def read_binary_config(file: Path, text: str) -> BinaryConfig | Unread:
    document, place = parse_json(file, text)
    try:
        listed = enumerate(document["op_list"])
        entries = tuple(_entry(entry, place / "op_list" / index) for index, entry in listed)
    except (AttributeError, LookupError, TypeError):
        return Unread(file, "its op_list is not a list of entries with inputs and outputs")
    return BinaryConfig(file.parent.name, place, _text(document.get("op_type")), entries)


def unnamed_entries(config: BinaryConfig) -> Finding | None:
    if not (unnamed := [entry for entry in config.entries if not entry.filename]):
        return None
    share = f"{len(unnamed)} of {len(config.entries)} entries"
    return Finding(
        "invalid-field",
        unnamed[0].place.location,
        f"the {config.soc} config has an entry with no bin_filename ({share})",
        help="give each one: the build names the kernel's files after it",
    )


def _entry(entry: dict[str, Any], place: JsonPlace) -> BinaryEntry:
    return BinaryEntry(
        place,
        _text(entry.get("bin_filename")),
        _text(entry.get("simplified_key")),
        tuple(map(_tensor, entry.get("inputs") or ())),
        tuple(map(_tensor, entry.get("outputs") or ())),
        tuple(map(_attribute, entry.get("attrs") or ())),
    )


def _tensor(tensor: Any) -> BinaryTensor | None:
    if isinstance(tensor, list):  # a dynamic one
        tensor = tensor[0] if tensor else None
    if not tensor:
        return None
    return BinaryTensor(
        _text(tensor.get("name")),
        _text(tensor.get("dtype")),
        _text(tensor.get("format")),
        _text(tensor.get("paramType")),
        _text(tensor.get("index")),
        tensor.get("dtype_match_mode") == "DtypeByte",
        tuple(map(str, tensor.get("dtypeForBinQuery") or ())),
        tensor.get("format_match_mode") == "FormatAgnostic",
    )


def _attribute(attribute: Any) -> BinaryAttribute | None:
    if not attribute:
        return None
    name, type_ = _text(attribute.get("name")), _text(attribute.get("dtype"))
    return BinaryAttribute(name, type_, attribute.get("value"))


def _text(value: object) -> str | None:
    return None if value is None else str(value)


def read_key_sections(file: Path, text: str) -> list[KeySection]:
    text = re.sub(r"[;#].*", "", text)
    lines, sections = Lines(text), []
    for section in _SECTION.finditer(text):
        location = Location(file, lines.at(section.start()))
        mode = _MODE.search(section[2])
        type_ = Reference(section[1].strip(), location)
        sections.append(KeySection(file.parent.name, type_, mode[1] if mode else None))
    return sections
