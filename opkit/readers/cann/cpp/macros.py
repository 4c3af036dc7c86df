"""Macro expansion that keeps every line where it was."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import NamedTuple

from opkit.readers.cann.cpp.brackets import call_at
from opkit.readers.cann.syntax import STRING

MAX_STEPS = 200_000
MAX_LENGTH = 8 << 20
_MAX_DEPTH = 100
_DEFINITION = re.compile(r"(\w+)(?:\(([^)]*)\))?\s*(.*)", re.DOTALL)
_WORD = re.compile(rf"\w+|{STRING}")
_OPERAND = re.compile(rf"(##\s*|#\s*)?(\w+)(?=(\s*##)?)|{STRING}")
_PASTE = re.compile(r"\s*##\s*")


class ExpansionError(Exception):
    """Macros or includes that grow without a useful end."""


class Macro(NamedTuple):
    name: str
    body: str
    parameters: tuple[str, ...] | None = None
    """None if it takes no brackets."""


def define(text: str) -> Macro | None:
    """From what follows `#define`."""
    if not (match := _DEFINITION.match(text)):
        return None
    name, listed, body = match.groups()
    return Macro(name, body, None if listed is None else tuple(listed.replace(",", " ").split()))


def expand(text: str, macros: Mapping[str, Macro]) -> str:
    """Raises ExpansionError past the limits above."""
    return _Expansion(macros).of(text, ())


class _Expansion:
    def __init__(self, macros: Mapping[str, Macro]) -> None:
        self.macros = macros
        self.steps = 0

    def of(self, text: str, inside: tuple[str, ...]) -> str:
        """A macro is not expanded inside itself, which is what ends a loop."""
        pieces, done, length = [], 0, 0
        for word in _WORD.finditer(text):
            macro = self.macros.get(word[0])
            if macro is None or word.start() < done or macro.name in inside:
                continue
            body, end, within = macro.body, word.end(), (*inside, macro.name)
            while macro.parameters is None and body in self.macros and body not in within:
                macro = self.macros[body]  # an alias, perhaps of one that takes what follows
                if macro.parameters is None:
                    body, within = macro.body, (*within, macro.name)
            self.steps += 1
            if self.steps > MAX_STEPS or length > MAX_LENGTH or len(inside) > _MAX_DEPTH:
                raise _endless(macro)
            if macro.parameters is not None:
                if not (call := call_at(text, *word.span())):
                    continue
                body, end = self._substitute(macro, call.arguments, inside), call.end
                within = (*within, macro.name)
            line_ends = "\n" * text.count("\n", word.start(), end)
            pieces += [text[done : word.start()], self.of(body, within), line_ends]
            done, length = end, length + len(pieces[-2])
        return "".join([*pieces, text[done:]])

    def _substitute(self, macro: Macro, arguments: list[str], inside: tuple[str, ...]) -> str:
        given = [argument.replace("\n", " ") for argument in arguments]
        values = {}
        for position, name in enumerate(macro.parameters or ()):
            rest = given[position:] if name.endswith("...") else given[position : position + 1]
            values[name.removesuffix("...") or "__VA_ARGS__"] = ", ".join(rest)

        length, expanded = 0, dict[str, str]()

        def counted(match: re.Match[str]) -> str:
            nonlocal length
            length += len(text := replacement(match))
            if length > MAX_LENGTH:
                raise _endless(macro)
            return text

        def replacement(match: re.Match[str]) -> str:
            before, name, after = match.groups()
            if name not in values:
                return match[0]
            if before and before.strip() == "#":
                return '"' + values[name].replace("\\", "\\\\").replace('"', '\\"') + '"'
            if before or after:
                return (before or "") + values[name]
            if name not in expanded:
                expanded[name] = self.of(values[name], (*inside, ""))
            return expanded[name]

        return _PASTE.sub("", _OPERAND.sub(counted, macro.body))


def _endless(macro: Macro) -> ExpansionError:
    return ExpansionError(f"the macro {macro.name} expands without end")
