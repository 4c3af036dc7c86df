"""Names that users type, in any of their spellings and in any letter case."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Generic, TypeVar

from opkit.spec.errors import InputError
from opkit.spec.words import listing

T = TypeVar("T")
U = TypeVar("U")


class Names(Generic[T]):
    """Finds a thing by name. `str(thing)` is its short form."""

    def __init__(self, noun: str, spellings: Mapping[T, Iterable[str]]) -> None:
        self._noun = noun
        self._things = {
            name.lower(): thing
            for thing, others in spellings.items()
            for name in (str(thing), *others)
        }

    def __or__(self, other: Names[U]) -> Names[T | U]:
        both: Names[T | U] = Names(f"{self._noun} or {other._noun}", {})
        both._things = {**self._things, **other._things}
        return both

    def get(self, name: str) -> T | None:
        return self._things.get(name.strip().lower())

    def parse(self, name: str) -> T:
        if (thing := self.get(name)) is not None:
            return thing
        from difflib import get_close_matches

        close = get_close_matches(name.strip().lower()[:100], self._things, n=5)
        nearest = list(dict.fromkeys(self._things[spelling] for spelling in close))[:3]
        known = dict.fromkeys(self._things.values())
        advice = (
            f"did you mean {listing(nearest, 'or')}?"
            if nearest
            else f"choose from {listing(known, 'or')}"
        )
        raise InputError(f"unknown {self._noun} {name!r}; {advice}")
