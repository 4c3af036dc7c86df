"""What is learnt of a program over several translations of it.

Each fact starts at its most hopeful, and only gets worse. When a translation has relied on no
fact that it then spoilt, they all hold.
"""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import replace
from itertools import count

from opkit.emit.cpp.values import CType, Known

_HOPE = Known(least=1)


class Learnt:
    def __init__(self) -> None:
        self._known: dict[Hashable, Known] = {}
        self._noted: set[Hashable] = set()
        self._read: set[Hashable] = set()
        self._is_stale = True

    def needs_another_pass(self) -> bool:
        stale, self._is_stale = self._is_stale, False
        self._read.clear()
        return stale

    def has(self, *fact: Hashable) -> bool:
        self._read.add(fact)
        return fact in self._noted

    def note(self, *fact: Hashable) -> None:
        self._is_stale |= fact in self._read and fact not in self._noted
        self._noted.add(fact)

    def read(self, place: Hashable, type_: CType) -> CType:
        """A type, with what is known of all that a variable, a field or a result is given."""
        positions = count()

        def with_known(part: CType) -> CType:
            self._read.add(slot := (place, next(positions)))
            return replace(part, known=self._known.get(slot, _HOPE))

        return type_.mapped(with_known)

    def write(self, place: Hashable, type_: CType) -> None:
        for position, part in enumerate(type_.parts()):
            before = self._known.get(slot := (place, position), _HOPE)
            after = before.either(part.known)
            if after.least is not None and after.least < 0:
                after = after._replace(least=None)
            if part.args:
                after = before._replace(is_list=after.is_list)
            if after != before:
                self._known[slot] = after
                self._is_stale |= slot in self._read
