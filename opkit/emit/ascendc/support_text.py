"""The support headers of an export, cut down to what its code uses.

In the files of `support/`, a line `//: A B !C` starts a chunk that is kept if A and B are
mentioned, and C is not.
"""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable
from functools import cache
from importlib.resources import files

from opkit.emit.cpp import text
from opkit.emit.cpp.names import identifiers
from opkit.emit.cpp.values import MEMBERS

_MARK = re.compile(r"^ *//:(.*)\n", re.MULTILINE)
_mentioned_in = cache(identifiers)


@cache
def read(name: str) -> str:
    return (files("opkit.emit.ascendc") / "support" / name).read_text(encoding="utf-8") + "\n"


def chunk(name: str, code: str) -> str:
    return f"//: {name}\n{code}\n\n"


def long_tuples() -> str:
    """Those past `Triple`."""
    chunks = []
    for count in range(4, len(MEMBERS) + 1):
        fields = list(zip("ABCDEFGH"[:count], MEMBERS, strict=False))
        template = text.Line(f"template <{', '.join(f'typename {type_}' for type_, _ in fields)}>")
        body = text.Block(f"struct Tuple{count}", [text.Line(f"{t} {name};") for t, name in fields])
        chunks.append(chunk(f"Tuple{count}", "\n".join(text.layout([template, body])) + ";"))
    return "".join(chunks)


def names_in(source: str) -> set[str]:
    """What an operator's own names must keep clear of: all that starts with a capital."""
    parameters = re.findall(r"(?:typename|size_t|> class) (\w+)", source)
    return {name for name in identifiers(source) if name[0].isupper()} - {*parameters}


def used_part(source: str, mentioned: Collection[str]) -> str:
    _, *pieces = _MARK.split(source)
    chunks = [(needs.split(), code) for needs, code in zip(pieces[::2], pieces[1::2], strict=True)]
    known = set(mentioned)
    while True:
        kept = [code for needs, code in chunks if _holds(needs, known)]
        if known >= (found := set[str]().union(*map(_mentioned_in, kept))):
            return re.sub(r"\n\n+(\n|};)", r"\n\1", "".join(kept)).strip()
        known |= found


def _holds(needs: Iterable[str], known: set[str]) -> bool:
    return all((name.lstrip("!") in known) != name.startswith("!") for name in needs)
