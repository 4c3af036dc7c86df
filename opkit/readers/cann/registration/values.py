"""The values that an OpDef's constructor works with, and what the standard library does to them.

Numbers, strings, dtypes and layouts are themselves. Every container and struct is a list, and a
map is a list of pairs.
"""

from __future__ import annotations

import math
import operator
import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Any, NamedTuple

from opkit.readers.cann.cpp.arithmetic import BINARY, integer
from opkit.spec.dtypes import DTYPES, DType
from opkit.spec.layouts import LAYOUTS, Layout

MAX_ITEMS = 20_000
_ENUMERATORS = re.compile(r"\{(?:\s*(?:ge::)?(?:DT|FORMAT)_\w+\s*(?:,|(?=\})))*\s*\}")
_ENUMERATOR = re.compile(r"(?:DT|FORMAT)_\w+")

_ESCAPE = re.compile(rb"\\(?:([0-7]{1,3})|x([\da-fA-F]+)|(u\w{4}|U\w{8})|(.))", re.DOTALL)
_ESCAPED = {
    b"\n": b"",
    **{bytes([a]): bytes([b]) for a, b in zip(b"abfnrtv", b"\a\b\f\n\r\t\v", strict=True)},
}


class Symbol(NamedTuple):
    """A name that the sources do not define: one of the toolkit's, such as REQUIRED."""

    name: str

    def __str__(self) -> str:
        return self.name


@dataclass(frozen=True, eq=False)
class Cursor:
    """An iterator."""

    items: list[Any]
    index: int


@cache
def builtin(name: str) -> Any:
    """What a name means if the sources do not define it."""
    known: Any = None
    if name.startswith("DT_"):
        known = DTYPES.get(name)
    elif name.startswith("FORMAT_"):
        known = LAYOUTS.get(name)
    return Symbol(name) if known is None else known


def enumerators(text: str) -> list[Any] | None:
    """A braced list of dtypes or formats alone. Most of an OpDef is these: they skip the walk."""
    if not _ENUMERATORS.fullmatch(text):
        return None
    items = [builtin(name) for name in _ENUMERATOR.findall(text)]
    return None if Symbol in map(type, items) else items


def number(literal: str) -> int | float:
    value = integer(literal)
    return float(literal.replace("'", "").rstrip("fFlL")) if value is None else value


def string(literal: str) -> str:
    """Raises ValueError unless its bytes are UTF-8."""

    def unescaped(match: re.Match[bytes]) -> bytes:
        octal, byte, character, other = match.groups()
        if character:
            return chr(int(character[1:], 16)).encode()
        if octal or byte:
            return bytes([int(octal, 8) if octal else int(byte, 16)])
        return _ESCAPED.get(other, other)

    if "\ufffd" in literal:  # the file is in another encoding
        raise ValueError
    return _ESCAPE.sub(unescaped, literal.partition('"')[2][:-1].encode()).decode()


def numeric(value: Any) -> Any:
    """A dtype or a format as its code, which is how an attribute holds one."""
    if isinstance(value, DType):
        return value.code
    return value.value if isinstance(value, Layout) else value


def known(value: Any) -> Any:
    if isinstance(value, Symbol):
        raise TypeError(value.name)
    return value


def bounded(value: Any) -> Any:
    """Stops a loop that doubles a value from filling the memory."""
    size = value.bit_length() if isinstance(value, int) else operator.length_hint(value)
    if size > MAX_ITEMS:
        raise OverflowError
    return value


def items_from(*arguments: Any) -> list[Any]:
    """What the arguments of a vector's constructor, `assign` or `insert` stand for."""
    match arguments:
        case [Cursor() as first, Cursor() as last]:
            return first.items[first.index : last.index]
        case [list() as other]:
            return list(other)
        case [int(count)] | [int(count), _] if count <= MAX_ITEMS:
            return [arguments[1] if arguments[1:] else 0] * count
        case []:
            return []
    raise TypeError


def element(items: Any, key: Any) -> Any:
    return items[key] if isinstance(key, int) else pointee(_find(items, known(key)))[1]


def pointee(value: Any) -> Any:
    return value.items[value.index] if isinstance(value, Cursor) else value


def _find(pairs: list[Any], key: Any) -> Cursor:
    return Cursor(pairs, next((n for n, pair in enumerate(pairs) if pair[0] == key), len(pairs)))


def _insert(items: list[Any], at: Cursor, *what: Any) -> None:
    single = len(what) == 1 and not isinstance(what[0], list)
    items[at.index : at.index] = what if single else items_from(*what)


def _assign(items: list[Any], *what: Any) -> None:
    items[:] = items_from(*what)


def _resize(items: list[Any], count: int, filler: Any = 0) -> None:
    items[:] = items[:count] + items_from(max(count - len(items), 0), filler)


def _transform(first: Cursor, last: Cursor, out: Cursor, function: Callable[[Any], Any]) -> None:
    results = [function(item) for item in items_from(first, last)]
    out.items[out.index : out.index + len(results)] = results


def _equal(left: Any, right: Any) -> bool:
    if isinstance(left, Cursor) and isinstance(right, Cursor):
        return left.index == right.index
    return left == right or bool(numeric(known(left)) == numeric(known(right)))


def _arithmetic(function: Callable[[Any, Any], Any]) -> Callable[[Any, Any], Any]:
    def apply(left: Any, right: Any) -> Any:
        left, right = numeric(left), numeric(right)
        if not (isinstance(left, int | float) and isinstance(right, int | float)):
            raise TypeError
        return function(left, right)

    return apply


METHODS: dict[str, Callable[..., Any]] = {
    **dict.fromkeys(("size", "length"), len),
    **dict.fromkeys(("begin", "cbegin"), lambda items: Cursor(items, 0)),
    **dict.fromkeys(("end", "cend"), lambda items: Cursor(items, len(items))),
    **dict.fromkeys(("push_back", "emplace_back"), list.append),
    **dict.fromkeys(("c_str", "data", "reserve", "GetString"), lambda same, *_: same),
    "empty": operator.not_,
    "front": lambda items: items[0],
    "back": lambda items: items[-1],
    "clear": list.clear,
    "pop_back": list.pop,
    "at": element,
    "find": _find,
    "insert": _insert,
    "assign": _assign,
    "resize": _resize,
}

FUNCTIONS: dict[str, Callable[..., Any]] = {
    **dict.fromkeys(("static_cast", "move", "string", "AscendString"), lambda same: same),
    **dict.fromkeys(("vector", "initializer_list"), items_from),
    **{name: METHODS[name] for name in ("size", "begin", "end")},
    "back_inserter": METHODS["end"],
    "for_each": lambda first, last, function: [function(item) for item in items_from(first, last)],
    "transform": _transform,
    "infinity": lambda: math.inf,
    "quiet_NaN": lambda: math.nan,
    "make_pair": lambda *pair: list(pair),
    "to_string": lambda value: str(operator.index(value)),
    "strcmp": lambda left, right: (left > right) - (left < right),
}


OPERATORS: dict[str, Callable[[Any, Any], Any]] = {
    **{sign: _arithmetic(function) for sign, function in BINARY.items()},
    "+": lambda left, right: known(left) + known(right),  # of strings too
    "==": _equal,
    "!=": lambda left, right: not _equal(left, right),
}
