"""Calls in C++ text that has no comments."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from opkit.readers.cann.syntax import STRING

_BRACKET = re.compile(rf"[(){{}}]|{STRING}")
_SEPARATOR = re.compile(rf"[(){{}},]|{STRING}")
_OPENING = re.compile(r"\s*\(")


class Call(NamedTuple):
    name: str
    arguments: list[str]
    start: int
    end: int


def closing(text: str, opening: int) -> int:
    """Where the bracket at `opening` closes, or the end of the text if it never does."""
    depth = 0
    for match in _BRACKET.finditer(text, opening):
        depth += (match[0] in "({") - (match[0] in ")}")
        if depth == 0:
            return match.start()
    return len(text)


def split(text: str) -> list[str]:
    """At the commas that are outside brackets. Space around the parts is kept."""
    parts, depth, start = [], 0, 0
    for match in _SEPARATOR.finditer(text):
        depth += (match[0] in "({") - (match[0] in ")}")
        if match[0] == "," and depth == 0:
            parts.append(text[start : match.start()])
            start = match.end()
    return [*parts, text[start:]] if text.strip() else []


def call_at(text: str, start: int, end: int) -> Call | None:
    """The call of the name that lies between two offsets, if a bracket follows it."""
    if not (opening := _OPENING.match(text, end)):
        return None
    last = closing(text, opening.end() - 1)
    arguments = [part.strip() for part in split(text[opening.end() : last])]
    return Call(text[start:end], arguments, start, last + 1)


def words(
    text: str, pattern: str, start: int = 0, end: int | None = None
) -> Iterator[re.Match[str]]:
    """The matches that begin a word. A leading `\\b` would make the search many times slower."""
    for match in _compiled(pattern).finditer(text, start, len(text) if end is None else end):
        before = text[match.start() - 1 : match.start()]
        if not before.isalnum() and before != "_":
            yield match


def calls(text: str, pattern: str, start: int = 0, end: int | None = None) -> Iterator[Call]:
    """The calls of the functions or macros whose whole name matches."""
    for match in words(text, pattern, start, end):
        if call := call_at(text, *match.span()):
            if call.end > len(text):
                return  # it is never closed, and each later one would be searched to the end too
            yield call


def bare(name: str) -> str:
    """A name without its namespace and its template arguments."""
    return name.partition("<")[0].rpartition("::")[2].strip()


_compiled = lru_cache(maxsize=4096)(re.compile)
