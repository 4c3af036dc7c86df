"""Choosing an option at each stage, so that the copies which they need cost the least in all.

A tensor can have several copies, each in a layout of its own. One is made by its writer, and each
other is bought once, for all that read it. This is dynamic programming over the stages, and its
state is the copies of the tensors that are still to be read. It is exact until there are more
states than WIDTH, or they differ in more than SPREAD copies. Those limits keep its time linear.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import NamedTuple, TypeAlias

WIDTH = 48
SPREAD = 64
Copies = frozenset[int]
_Trail: TypeAlias = "tuple[int, _Trail] | None"


class Option(NamedTuple):
    needs: Copies
    makes: Copies
    cost: int = 0


def cost_of(options: Iterable[Option], prices: Sequence[int]) -> int:
    total, held = 0, set[int]()
    for option in options:
        total += option.cost + sum(prices[copy] for copy in option.needs if copy not in held)
        held.update(option.needs, option.makes)
    return total


def cheapest(
    stages: Sequence[Sequence[Option]], prices: Sequence[int], owners: Sequence[object]
) -> list[int]:
    """An option for each stage. `owners` gives each copy's tensor.

    The result never costs more than taking every stage's first option.
    """
    settled: set[int] = set()  # what all states have, so that they need not carry it
    states: dict[Copies, tuple[int, _Trail]] = {frozenset(): (0, None)}
    for options, spent in zip(stages, _last_uses(stages, owners), strict=True):
        following: dict[Copies, tuple[int, _Trail]] = {}
        for index, (needs, makes, own_cost) in enumerate(options):
            needs = needs - settled
            gained = (needs | makes) - spent
            for held, (cost, trail) in states.items():
                cost += own_cost + sum(prices[copy] for copy in needs - held)
                after = held - spent | gained
                if after not in following or cost < following[after][0]:
                    following[after] = cost, (index, trail)
        kept = _promising(following, prices)
        common = frozenset.intersection(*kept)
        settled |= common
        states = {held - common: following[held] for held in kept}
    cost, trail = min(states.values(), key=lambda state: state[0])
    if cost >= cost_of((options[0] for options in stages), prices):
        return [0] * len(stages)
    chosen = []
    while trail:
        index, trail = trail
        chosen.append(index)
    return chosen[::-1]


def _promising(states: dict[Copies, tuple[int, _Trail]], prices: Sequence[int]) -> list[Copies]:
    """A state is of no use if the best one could buy its copies and still cost no more."""
    best, *others = sorted(states, key=lambda held: states[held][0])
    kept = [best]
    for held in others:
        extra, behind = held - best, states[held][0] - states[best][0]
        if len(extra) <= SPREAD and behind < sum(prices[copy] for copy in extra):
            kept.append(held)
            if len(kept) == WIDTH:
                break
    return kept


def _last_uses(stages: Sequence[Sequence[Option]], owners: Sequence[object]) -> list[set[int]]:
    """For each stage, the copies of the tensors that no later one reads."""
    last = {
        owners[copy]: index
        for index, options in enumerate(stages)
        for copy in options[0].needs | options[0].makes
    }
    spent: list[set[int]] = [set() for _ in stages]
    for copy, owner in enumerate(owners):
        spent[last[owner]].add(copy)
    return spent
