"""Guesses at how an operator's shapes and attributes depend on one another."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from random import Random
from typing import Any

import numpy as np

from opkit.spec.attributes import Attribute
from opkit.spec.operator import OpSpec, Presence
from opkit.testing.cases import Case
from opkit.testing.generation.samples import Axes, Part, Sample

# All different, so that a guess is not accepted just because two sizes happen to be equal.
_SIZES = (3, 5, 2, 7, 4, 6, 9, 8, 10, 11, 12, 13)
_RANKS = (0, 1, 1, 2, 2, 2, 2, 3, 3, 3, 3, 4, 4, 4, 5, 8)
_FLOATS = (0.5, -1.5, 2.0, 0.3, 3.0)
"""One has no exact 16-bit form, so a kernel that narrows its attribute is found out."""


def from_cases(spec: OpSpec, cases: Sequence[Case]) -> Iterator[Sample]:
    """The forms of named cases, with equal extents tied. This reaches what guessing cannot."""
    for case in cases:
        if case.refusal is None:
            sizes: dict[int, int] = {}
            form = dict(case.arguments)
            for port in spec.inputs:
                if (given := form.get(port.name)) is None or port.value_dependent:
                    form[port.name] = given.tolist() if isinstance(given, np.ndarray) else given
                elif port.presence is Presence.DYNAMIC and isinstance(given, list):
                    form[port.name] = [_tied(each, sizes) for each in given]
                else:
                    form[port.name] = _tied(given, sizes)
            yield Sample(
                {name: value for name, value in form.items() if value is not None}, tuple(sizes)
            )


def _tied(given: Any, sizes: dict[int, int]) -> Axes:
    shape = given if isinstance(given, tuple) else np.shape(np.array(given, object))
    whole = (extent if type(extent) is int else 1 for extent in shape)
    return Axes(
        tuple(None if extent == 1 else sizes.setdefault(extent, len(sizes)) for extent in whole)
    )


def guess(spec: OpSpec, random: Random, words: Sequence[str], rank: int | None = None) -> Sample:
    """Random arguments, which the operator may well refuse. `words` are values for a string."""
    first = tuple(range(random.choice(_RANKS) if rank is None else rank))
    form: dict[str, Any] = {}
    latest: tuple[int | None, ...] | None = None
    for port in spec.inputs:
        if port.presence is Presence.OPTIONAL and random.random() < 0.4:
            continue
        if port.value_dependent:
            form[port.name] = [
                random.randrange(4) for _ in range(random.choice((1, 1, 2, len(first))))
            ]
            continue
        latest = first if latest is None else _related(first, latest, random)
        form[port.name] = Axes(latest)
        if port.presence is Presence.DYNAMIC:
            others = (_related(first, latest, random) for _ in range(random.randrange(3)))
            form[port.name] = [Axes(latest), *map(Axes, others)]
    for attribute in spec.attributes:
        if attribute.required or random.random() < 0.75:
            form[attribute.name] = value_for(attribute, len(first), random, words)
    used = (size for axes in Sample(form, ()).tensors for size in axes.sizes if size is not None)
    return Sample(form, _SIZES[: max([len(first) - 1, *used]) + 1])


def _related(
    first: tuple[int, ...], latest: tuple[int | None, ...], random: Random
) -> tuple[int | None, ...]:
    rank = len(first)
    axis = random.randrange(max(rank, 1))
    options: list[tuple[int | None, ...]] = [
        *[first, latest, first[axis : axis + 1]] * 3,
        first[axis:],
        first[:axis],
        tuple(random.choice((size, None)) for size in first),  # broadcast
        (*first[:axis], rank, *first[axis + 1 :]),  # differs on one axis
        (*first[:-2], *first[-1:], rank),  # the right side of a product
        (rank,),
    ]
    return random.choice(options)


def value_for(attribute: Attribute, rank: int, random: Random, words: Sequence[str]) -> Any:
    def scalar(kind: str) -> Any:
        if kind != "int":
            return random.choice({"float": _FLOATS, "bool": (False, True)}.get(kind, words or [""]))
        if rank and random.random() < 0.3:
            return Part(
                random.choice((rank - 1, random.randrange(rank))), random.choice((0.25, 0.5, 1))
            )
        return random.randint(-rank, rank + 1)

    if attribute.item_type is None:
        return scalar(attribute.type)
    length = random.choice((1, 2, rank, rank))
    if attribute.item_type == "int" and random.random() < 0.6:
        return random.sample(range(rank), min(length, rank))
    return [scalar(attribute.item_type) for _ in range(length)]
