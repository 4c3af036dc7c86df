"""Wording that messages share: lists, counts, shapes, names and near misses."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence

_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")


def listing(items: Iterable[object], last: str = "and", most: int = 12) -> str:
    """`a, b and c`, cut short after `most` items."""
    words = [str(item) for item in items]
    if len(words) > most:
        return f"{', '.join(words[:most])} {last} {len(words) - most:,} more"
    if len(words) < 2:
        return words[0] if words else "none"
    return f"{', '.join(words[:-1])} {last} {words[-1]}"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def dimensions(shape: Sequence[int]) -> str:
    return "×".join(map(str, shape)) or "scalar"


def suggest(word: str, known: Iterable[str]) -> str:
    """Advice for a word that is not among the known ones."""
    from difflib import get_close_matches

    spellings = {name.lower(): name for name in known}
    if close := get_close_matches(word.lower()[:100], spellings, n=3):
        return f"did you mean {listing((spellings[name] for name in close), 'or')}?"
    return f"choose from {listing(spellings.values(), 'or')}" if spellings else "there is none"


def letters_of(name: str) -> str:
    """What `ReverseSequence` and `reverse_sequence` have in common."""
    return name.replace("_", "").lower()


def words_of(name: str) -> set[str]:
    """The words of a name in camel or snake case, in lower case."""
    return {word.lower() for word in _WORD.findall(name)}
