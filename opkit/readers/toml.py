"""TOML files whose values know their lines."""

from __future__ import annotations

import io
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NoReturn, TypeVar

import tomli

from opkit.portable.modules import read_source
from opkit.spec.errors import InputError, KernelError, fault
from opkit.spec.findings import Finding, Location
from opkit.spec.names import Names
from opkit.spec.words import suggest

T = TypeVar("T")
KeyPath = tuple[str | int, ...]

_TOKEN = re.compile(
    r'''"""(?:\\.|[^\\])*?"{3,5}|"(?:\\.|[^"\\])*"|\'\'\'.*?\'{3,5}|'[^']*'|#[^\n]*'''
    r"""|[][{}=,.\n]|[^][{}=,.#"'\s]+""",
    re.DOTALL,
)
_TYPE_NAMES = {
    str: "text",
    int: "an integer",
    bool: "true or false",
    list: "a list",
    dict: "a table",
}


def read_text(file: Path) -> str:
    """Raises KernelError with a finding."""
    data = read_source(file)
    try:
        return io.TextIOWrapper(io.BytesIO(data), "utf-8-sig").read()
    except UnicodeDecodeError as error:
        location = Location(file, data.count(b"\n", 0, error.start) + 1)
        message, advice = "this is not UTF-8 text", "save the file as UTF-8"
        raise fault("syntax-error", location, message, advice) from None


def locate(text: str) -> dict[KeyPath, int]:
    """The line on which each key and array item of a valid document starts."""
    lines: dict[KeyPath, int] = {(): 1}
    last_index: dict[KeyPath, int] = {}  # of each array of tables
    table: KeyPath = ()
    key: KeyPath = ()
    value: KeyPath | None = None  # the path of the value that is being read
    opened: list[KeyPath] = []
    header, line = 0, 1
    for token in _TOKEN.findall(text):
        if token.startswith("#") or token == ".":
            pass
        elif token == "\n":
            value = value if opened else None
        elif token == ",":
            in_array = value is not None and isinstance(value[-1], int)
            value = (*value[:-1], int(value[-1]) + 1) if value and in_array else None
        elif token in ("]", "}") and opened:
            value = opened.pop()
        elif value is not None:
            lines.setdefault(value, line)
            if token in ("[", "{"):
                opened.append(value)
                value = (*value, 0) if token == "[" else None
        elif token == "[":
            header += 1
        elif token == "]" and header:
            table = ()
            for depth, part in enumerate(key, 1):
                table = (*table, part)
                lines.setdefault(table, line)
                if header == 2 and depth == len(key):
                    last_index[table] = last_index.get(table, -1) + 1
                if table in last_index:
                    table = (*table, last_index[table])
            lines[table], header, key = line, 0, ()
        elif token == "=":
            value = opened[-1] if opened else table
            for part in key:
                value = (*value, part)
                lines.setdefault(value, line)
            key = ()
        elif token != "]":
            key = (*key, tomli.loads(f"_={token}")["_"] if token[0] in "\"'" else token)
        line += token.count("\n")
    return lines


class Value:
    """A value in a TOML file. Its methods raise KernelError with a finding at its line."""

    def __init__(self, raw: Any, path: KeyPath, file: Path, lines: dict[KeyPath, int]) -> None:
        self.raw, self._path, self._file, self._lines = raw, path, file, lines

    @classmethod
    def load(cls, file: Path) -> Value:
        text = read_text(file)
        try:
            return cls(tomli.loads(text), (), file, locate(text))
        except tomli.TOMLDecodeError as error:
            line, message, advice = error.lineno, f"{error.msg} (column {error.colno})", ""
            if not (character := text[error.pos : error.pos + 1]).isascii():
                advice = f"replace {character!r} (U+{ord(character):04X}) with its ASCII form"
        except (RecursionError, ValueError) as error:
            line, message, advice = 1, str(error), ""
        raise fault("syntax-error", Location(file, line), message, advice)

    @classmethod
    def written_for(cls, location: Location, text: str) -> Value:
        """A document of opkit's own, all of whose values stand for one place."""
        return cls(tomli.loads(text), (), location.file, {(): location.line})

    @property
    def location(self) -> Location:
        path = self._path
        while path not in self._lines:
            path = path[:-1]
        return Location(self._file, self._lines[path])

    @property
    def label(self) -> str:
        names = [part for part in self._path if isinstance(part, str)]
        if not names:
            return self._file.name
        return f"`{names[-1]}`" if isinstance(self._path[-1], str) else f"an entry of `{names[-1]}`"

    def fail(self, message: str, advice: str = "", rule: str = "invalid-field") -> NoReturn:
        raise fault(rule, self.location, message, advice)

    def of(self, kind: type[T]) -> T:
        if type(self.raw) is not kind:
            self.fail(f"{self.label} must be {_TYPE_NAMES[kind]}, not {self.raw!r:.60}")
        result: T = self.raw
        return result

    def named(self, names: Names[T], rule: str = "invalid-field", text: str | None = None) -> T:
        """The thing that this text, or a part of it, names."""
        try:
            return names.parse(self.of(str) if text is None else text)
        except InputError as error:
            message, _, advice = str(error).rpartition("; ")
            self.fail(message, advice, rule)

    def _child(self, key: str | int, raw: Any) -> Value:
        return Value(raw, (*self._path, key), self._file, self._lines)

    def items(self) -> list[Value]:
        return [self._child(index, raw) for index, raw in enumerate(self.of(list))]

    def one_or_more(self) -> list[Value]:
        """A list's items, or a single value as a list of one."""
        if self.raw == []:
            self.fail(f"{self.label} is empty")
        return self.items() if isinstance(self.raw, list) else [self]

    def fields(self) -> Iterator[tuple[str, Value]]:
        return ((key, self._child(key, raw)) for key, raw in self.of(dict).items())

    def allow(self, known: Sequence[str], noun: str = "field") -> Value:
        """Refuse the fields of a table that are not known."""
        unknown = [
            Finding(
                "unknown-field", value.location, f"unknown {noun} `{key}`", (), suggest(key, known)
            )
            for key, value in self.fields()
            if key not in known
        ]
        if unknown:
            raise KernelError(*unknown)
        return self

    def __contains__(self, key: str) -> bool:
        return key in self.of(dict)

    def __getitem__(self, key: str) -> Value:
        if key not in self:
            self.fail(f"{self.label} has no `{key}`")
        return self.get(key, None)

    def get(self, key: str, default: Any) -> Value:
        return self._child(key, self.of(dict).get(key, default))
