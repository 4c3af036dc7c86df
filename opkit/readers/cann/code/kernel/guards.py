"""For which keys each line of a function is compiled, given the undecided `#if`s around it."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from opkit.readers.cann.code.kernel.conditions import Bindings, Conditions, Outcome, bound
from opkit.readers.cann.cpp.unit import Guard


class Guards:
    def __init__(self, guards: Iterable[Guard], tests: Conditions, bindings: Bindings) -> None:
        self._always = Outcome(tests.everything, 0, False)
        self._arms: list[tuple[Guard, Outcome]] = []
        """In the order of their first lines, so an inner arm follows the one around it."""
        earlier: dict[int, Outcome] = {}
        for guard in sorted(guards, key=lambda guard: guard.first):
            test = tests.outcome(bound(guard.test, bindings))
            rest = earlier.get(guard.chain) or self.at(guard.first)
            self._arms.append((guard, rest.both(test)))
            earlier[guard.chain] = rest.both(test.negated())

    def at(self, line: int) -> Outcome:
        around = (
            outcome for guard, outcome in reversed(self._arms) if guard.first <= line < guard.last
        )
        return next(around, self._always)

    def innermost_on_key(self) -> Iterator[tuple[int, int]]:
        """The first line of each arm that makes the last choice by key, and the keys in it."""
        choosing = [(g, outcome) for g, outcome in self._arms if outcome.is_on_key]
        for position, (guard, outcome) in enumerate(choosing):
            inside = (
                inner for other, inner in choosing[position + 1 :] if other.first < guard.last
            )
            if all(inner.holds == outcome.holds for inner in inside):
                yield guard.first, outcome.holds
