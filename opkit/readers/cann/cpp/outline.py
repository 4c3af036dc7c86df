"""The functions of a file, found by their braces, which is far quicker than parsing them."""

from __future__ import annotations

import re
from typing import NamedTuple

from opkit.readers.cann.cpp.brackets import bare, closing, split
from opkit.readers.cann.syntax import STRING

_BRACE = re.compile(rf"[{{}}]|{STRING}|'[{{}}\"]'")
_RECORD = re.compile(r"\b(?:class|struct)\s+(\w+)\s*(?:final\s*)?(?::[^()]*)?$")
_ARGUMENTS = r"(?:<(?:[^()<>]|<[^()<>]*>)*>\s*)?"
_NAME = re.compile(rf"\b(?:(\w+)\s*{_ARGUMENTS}::\s*)?(~?\w+)\s*{_ARGUMENTS}\($")
_TEMPLATE = re.compile(r"\btemplate\s*<((?:[^<>]|<[^<>]*>)*)>", re.DOTALL)
_NOT_A_FUNCTION = re.compile(r"\bnamespace\b[\w\s:]*$|\benum\b[\w\s:]*$|[=\"]\s*$")
_ANNOTATION = re.compile(r"__\w+|[A-Z][A-Z\d_]*|decltype|alignas")
_ANGLES = re.compile(r"<[^<>]*>")
_LAST_WORD = re.compile(r"(\w+)\s*(?:\[[^\]]*\]\s*)?$")


class Definition(NamedTuple):
    """A function with a body."""

    name: str
    owner: str | None
    """Its class."""
    prefix: str
    """What comes before its name."""
    parameter_list: str
    start: int
    """The offset of its name."""
    opening: int
    end: int

    @property
    def parameters(self) -> list[str]:
        return declared_names(self.parameter_list)

    @property
    def template_parameters(self) -> list[str]:
        match = _TEMPLATE.search(self.prefix)
        return declared_names(match[1]) if match else []


def declared_names(listed: str) -> list[str]:
    """The names in a list of parameters."""
    parts = (part.partition("=")[0].strip() for part in split(_ANGLES.sub("", listed)))
    return [match[1] if (match := _LAST_WORD.search(part)) else "" for part in parts]


def outline(text: str) -> list[Definition]:
    """In the order of the text."""
    found: list[Definition] = []
    owners: list[str | None] = []
    function, depth, last = None, 0, 0
    for brace in _BRACE.finditer(text):
        symbol = brace[0]
        if symbol not in "{}":
            continue
        if function:
            depth += 1 if symbol == "{" else -1
            if depth == 0:
                found.append(function._replace(end=brace.end()))
                function = None
        elif symbol == "}":
            del owners[-1:]
        else:
            start = max(last, text.rfind(";", last, brace.start()) + 1)
            head = text[start : brace.start()]
            record = _RECORD.search(head)
            if not record and "(" in head and not _NOT_A_FUNCTION.search(head):
                function, depth = _function(head, start, owners[-1] if owners else None), 1
            if not function:
                owners.append(record[1] if record else None)
        last = brace.end()
    return found


def _function(head: str, offset: int, owner: str | None) -> Definition | None:
    """Attributes, and macros that need no semicolon, may come before the name."""
    function, opening = None, head.find("(")
    while opening >= 0:
        end = closing(head, opening)
        if match := _NAME.search(
            head, head.rfind("\n", 0, len(head[:opening].rstrip())) + 1, opening + 1
        ):
            function = Definition(
                bare(match[2]),
                match[1] or owner,
                head[: match.start()],
                head[opening + 1 : end],
                offset + match.start(2),
                offset + len(head),
                offset + len(head),
            )
            if not _ANNOTATION.fullmatch(function.name):
                break
        opening = head.find("(", end)
    return function
