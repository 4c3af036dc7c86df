"""JSON whose values know their lines. A line is worked out only when a finding needs it."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from opkit.readers.tree import Unchecked
from opkit.spec.errors import KernelError, fault
from opkit.spec.findings import Location

_SEPARATORS = re.compile(r"[\s,:]*")
_DECODER = json.JSONDecoder(strict=False)


@dataclass(frozen=True)
class JsonPlace:
    """A value in a document: `place / "op_list" / 3` is one further in."""

    file: Path
    text: str = field(repr=False)
    steps: tuple[str | int, ...] = ()

    def __truediv__(self, step: str | int) -> JsonPlace:
        return JsonPlace(self.file, self.text, (*self.steps, step))

    @property
    def location(self) -> Location:
        """Of the value, or of the nearest one around it that exists."""
        start = _skip(self.text, 0)
        for step in self.steps:
            members = _members(self.text, start)
            start = next((offset for key, offset in members if key == step), start)
        return Location(self.file, self.text.count("\n", 0, start) + 1)


def parse_json(file: Path, text: str) -> tuple[Any, JsonPlace]:
    """A document and its place. Raises KernelError with a finding if it is not JSON."""
    try:
        return _DECODER.decode(text), JsonPlace(file, text)
    except json.JSONDecodeError as error:
        line, reason = error.lineno, error.msg[0].lower() + error.msg[1:]
        before, found = text[: error.pos].rstrip()[-1:], text[error.pos : error.pos + 1]
        if before == "," and found in ("]", "}"):
            reason = f"there is a comma before `{found}`"
        elif found in ("/", "#"):
            reason = "JSON has no comments"
        elif not found.isascii():
            reason += f", but found {found!r} (U+{ord(found):04X})"
    except (RecursionError, ValueError):
        message = f"{file.name} is nested too deeply, or has a number that is too long"
        raise KernelError(Unchecked("syntax-error", Location(file), message)) from None
    raise fault("syntax-error", Location(file, line), f"{file.name} is not valid JSON: {reason}")


def located_items(file: Path, text: str) -> list[tuple[Any, Location]]:
    """The items of a document that is a list, for when every line is needed."""
    items, _ = parse_json(file, text)
    if not isinstance(items, list):
        return []
    located, line, counted = [], 1, 0
    for item, (_, offset) in zip(items, _members(text, _skip(text, 0)), strict=True):
        line += text.count("\n", counted, offset)
        counted = offset
        located.append((item, Location(file, line)))
    return located


def _members(text: str, start: int) -> Iterator[tuple[str | int, int]]:
    """The key or index of each member of the value at `start`, and the member's offset."""
    if text[start] not in "[{":
        return
    at, index = _skip(text, start + 1), 0
    while text[at] not in "]}":
        key: str | int = index
        if text[start] == "{":
            key, at = _DECODER.raw_decode(text, at)
            at = _skip(text, at)
        yield key, at
        at, index = _skip(text, _DECODER.raw_decode(text, at)[1]), index + 1


def _skip(text: str, at: int) -> int:
    separators = _SEPARATORS.match(text, at)
    return separators.end() if separators else at
