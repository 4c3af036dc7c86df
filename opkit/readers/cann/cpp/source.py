"""One C++ file, split into its directives and its code."""

from __future__ import annotations

import re
from bisect import bisect_right
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from opkit.readers.cann.cpp.brackets import Call, calls, closing, split, words
from opkit.readers.cann.cpp.macros import Macro, define
from opkit.readers.cann.cpp.outline import Definition, outline
from opkit.readers.cann.syntax import LITERAL, blank_comments
from opkit.spec.findings import Location

_DIRECTIVE = re.compile(r"#[ \t]*([a-z]+)([^\n\\]*(?:\\[ \t]*.?[^\n\\]*)*)", re.DOTALL)
_CONTINUATION = re.compile(r"\\[ \t]*\n")
_CONSTANT = r"const(?:expr)?\s+(?:[\w:]+\s+){1,4}(\w+)\s*(?:=([^;{}]*)|\{([^;{}]*)\}\s*);"
_ENUM = r"enum\b\s*(?:class\s+|struct\s+)?(\w*)\s*(?::[\w\s:]+)?\{"
_LITERAL = re.compile(LITERAL, re.DOTALL)
_LAST_NAME = re.compile(r"\s*(\w+)\s*(?:=(.*))?", re.DOTALL)


class Directive(NamedTuple):
    kind: str
    argument: str
    line: int
    offset: int
    """Where it stood in the code."""
    macro: Macro | None


class Constant(NamedTuple):
    value: str
    offset: int


class Text:
    """The code that a compiler sees of a file. Lines are where they are in the file."""

    def __init__(self, path: Path, code: str) -> None:
        self.path = path
        self.code = code
        self._mentions: dict[str, bool] = {}

    def mentions(self, word: str) -> bool:
        if word not in self._mentions:
            self._mentions[word] = word in self.code
        return self._mentions[word]

    def location(self, offset: int) -> Location:
        return Location(self.path, self.code.count("\n", 0, offset) + 1)

    def method_calls(self, pattern: str) -> Iterator[Call]:
        """Those with one argument. A message that names a method is no call of it."""
        for call in calls(self.code, pattern):
            before = self.code[max(call.start - 200, 0) : call.start].rstrip()
            if len(call.arguments) == 1 and before.endswith((".", "->", "template")):
                yield call

    @cached_property
    def is_balanced(self) -> bool:
        """Whether it closes as many brackets as it opens."""

        def pairs_up(code: str) -> bool:
            return code.count("{") == code.count("}") and code.count("(") == code.count(")")

        return pairs_up(self.code) or pairs_up(_LITERAL.sub("", self.code))

    @cached_property
    def functions(self) -> list[Definition]:
        return outline(self.code)

    def function_at(self, offset: int) -> Definition | None:
        position = bisect_right(self.functions, offset, key=lambda function: function.start)
        function = self.functions[position - 1] if position else None
        return function if function and offset < function.end else None

    @cached_property
    def constants(self) -> dict[str, list[Constant]]:
        """An enumerator is here both under its own name and as `Enum::name`."""
        found: dict[str, list[Constant]] = {}
        for match in words(self.code, _CONSTANT):
            found.setdefault(match[1], []).append(
                Constant(match[2] or match[3] or "", match.start())
            )
        for match in words(self.code, _ENUM):
            base, step = "0", 0
            for part in split(self.code[match.end() : closing(self.code, match.end() - 1)]):
                if enumerator := _LAST_NAME.match(part):
                    base, step = (enumerator[2], 0) if enumerator[2] else (base, step)
                    constant = Constant(f"({base}) + {step}", match.start())
                    for name in (enumerator[1], f"{match[1]}::{enumerator[1]}"):
                        found.setdefault(name, []).append(constant)
                    step += 1
        return found


class Source:
    """Shared by every operator that includes the file."""

    def __init__(self, path: Path, text: str) -> None:
        self.path = path
        self.folder = path.parent
        self.directives: list[Directive] = []
        text = blank_comments(text)
        pieces, done, line, length = [], 0, 1, 0
        for match in _DIRECTIVE.finditer(text):
            start = match.start()
            if text[text.rfind("\n", 0, start) + 1 : start].strip():
                continue
            line += text.count("\n", done, start)
            length += start - done
            kind, argument = match[1], _CONTINUATION.sub(" ", match[2]).strip()
            macro = define(argument) if kind == "define" else None
            self.directives.append(Directive(kind, argument, line, length, macro))
            continued = match[2].count("\n")
            pieces += [text[done:start], "\n" * continued]
            done, line, length = match.end(), line + continued, length + continued
        self.code = "".join([*pieces, text[done:]])
        self._texts: dict[tuple[tuple[int, int], ...], Text] = {}

    def without(self, dropped: tuple[tuple[int, int], ...]) -> Text:
        """The code with some ranges of offsets blanked."""
        if dropped not in self._texts:
            pieces, done = [], 0
            for start, end in dropped:
                pieces += [self.code[done:start], "\n" * self.code.count("\n", start, end)]
                done = end
            self._texts[dropped] = Text(self.path, "".join([*pieces, self.code[done:]]))
        return self._texts[dropped]
