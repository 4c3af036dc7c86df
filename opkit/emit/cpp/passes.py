"""Translating again and again, until nothing new is learnt.

A caller is translated before its callee, and the top of a loop before its end, so a pass has to
guess: that an int is positive, say, or that a parameter is unused. A guess that proves wrong is
corrected for good, and whichever side relied on it gets another pass.
"""

from __future__ import annotations

from collections.abc import Hashable, Iterator
from dataclasses import replace
from enum import Enum, auto
from itertools import count

from opkit.emit.cpp.values import NO_VALUE_YET, CType, Known


class Fact(Enum):
    """Each is taken to be false until it is noted."""

    # Of a parameter.
    IS_USED = auto()
    IS_EDITED = auto()
    """It is a list whose items the function assigns."""
    IS_ALIASED = auto()
    """It is a list that the function gives another name, or returns."""
    VARIES = auto()
    """It is an ordinary parameter, and not a template's."""
    # Of a function.
    TAKES_IMPLICIT = auto()
    """It needs the library's `implicit` parameter."""
    IS_NOT_CONSTEXPR = auto()
    RETURNS_ALIAS = auto()
    """Its result may be a list that has another name."""


class Learnt:
    def __init__(self) -> None:
        self._known: dict[Hashable, Known] = {}
        self._noted: set[Hashable] = set()
        self._read: set[Hashable] = set()
        self._read_by: dict[bool, set[Hashable]] = {}
        self._stale = {False, True}

    def passes(self) -> Iterator[bool]:
        """Whether each pass is the kernel's. The host goes first, since it fills the structs."""
        while self._stale:
            self._stale.remove(on_device := min(self._stale))
            self._read = self._read_by[on_device] = set()
            yield on_device

    def _changed(self, key: Hashable) -> None:
        self._stale.update(side for side, read in self._read_by.items() if key in read)

    def has(self, *fact: Hashable) -> bool:
        self._read.add(fact)
        return fact in self._noted

    def note(self, *fact: Hashable) -> None:
        if fact not in self._noted:
            self._noted.add(fact)
            self._changed(fact)

    def read(self, place: Hashable, type_: CType) -> CType:
        """A type, with what is known of all that a variable, a field or a result is given."""
        positions = count()

        def with_known(part: CType) -> CType:
            self._read.add(slot := (place, next(positions)))
            known = self._known.get(slot, NO_VALUE_YET)
            return part if known == part.known else replace(part, known=known)

        return type_.mapped(with_known)

    def write(self, place: Hashable, type_: CType) -> None:
        for position, part in enumerate(type_.parts()):
            before = self._known.get(slot := (place, position), NO_VALUE_YET)
            after = before.either(part.known)
            if after.least is not None and after.least < 0:
                after = after._replace(least=None)  # or `n -= 1` would take a pass for each step
            if part.args:
                after = before._replace(is_list=after.is_list)
            if after != before:
                self._known[slot] = after
                self._changed(slot)
