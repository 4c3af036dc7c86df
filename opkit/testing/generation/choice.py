"""Which of the probes become cases."""

from __future__ import annotations

import heapq
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import combinations
from math import prod
from operator import itemgetter
from typing import Any, NamedTuple, TypeVar

from opkit.runtime.protocol import Operator
from opkit.spec.socs import BLOCK
from opkit.spec.structs import Struct
from opkit.testing.cases import Case
from opkit.testing.generation.samples import Sample
from opkit.testing.generation.search import FULL, MOST_COST, Probe, Search

K = TypeVar("K")
PREFIX = "gen."
_WORDS = (
    "gen all key special host empty outer scalar one fewer_than_cores many_cores under_a_block "
    "past_a_block share thrice large longest"
)
_PROBES_PER_KEY = 30
_CHEAP = 30_000  # a case of this cost takes about twice the time of an empty one


class Generated(NamedTuple):
    cases: list[Case]
    essential: list[Case]
    """Those that reach each key or fill a tile: enough where only a later input's dtype differs."""


def vocabulary(operator: Operator) -> str:
    """Every word that the name of a generated case can have."""

    def fields(struct: Struct) -> Iterator[str]:
        for name, type_, _ in struct.fields:
            yield from (name, *(fields(type_) if isinstance(type_, Struct) else ()))

    own = (name for struct in operator.table.structs.values() for name in fields(struct))
    return " ".join([_WORDS, *operator.strategies, *own])


def generate(
    search: Search,
    known: Iterable[Sample],
    words: Sequence[str],
    examples: int,
    brief: bool = False,
) -> Generated:
    """The fixed cases, and `examples` more for each strategy. `brief` looks for no boundaries.

    `known` are forms to start from, and `words` are values for a string attribute.
    """
    operator = search.operator
    search.find_forms(known, words)
    keys = min(len(operator.table.entries_for(search.signature)), 20)
    examples = -(-examples // 4) if brief else examples
    search.explore(_PROBES_PER_KEY * (keys + (not brief)) + 4 * examples)
    anchors = _typical(search.probes, lambda probe: probe.tiling.strategy)
    for anchor in () if brief else anchors.values():
        search.follow_boundaries(anchor)

    essential = {f"key{key}": p.sample for key, p in _typical(search.probes, _key).items()}
    essential |= {f"{name}.special": replace(p.sample, special=True) for name, p in anchors.items()}
    if search.signature.dtype.is_float and not operator.spec.exact:
        essential |= {f"{name}.large": replace(p.sample, large=True) for name, p in anchors.items()}
    samples = dict(_fixed(search, list(anchors.values()))) | essential
    samples |= {name: probe.sample for name, probe in search.landmarks.items()}
    essential |= {name: p.sample for name, p in search.landmarks.items() if name.endswith(FULL)}
    for strategy in dict.fromkeys(probe.tiling.strategy for probe in search.probes):
        pool = [
            p
            for p in search.probes
            if p.tiling.strategy == strategy and 0 < p.cost <= MOST_COST and p.sample.cores
        ]
        sizes = {sample.sizes for sample in samples.values()}
        taken = [p for p in pool if p.sample.sizes in sizes and p.sample in samples.values()]
        for number, probe in enumerate(_most_varied(search, pool, taken, examples), 1):
            samples[f"{strategy}.{number}"] = probe.sample
    samples |= {f"host.{number}": sample for number, sample in enumerate(search.faults.values(), 1)}
    launched = set(_typical(search.probes, _key))
    for probe in sorted(search.probes, key=lambda each: each.cost):
        if _key(probe) not in launched:
            launched.add(_key(probe))
            samples[f"key{_key(probe)}"] = essential[f"key{_key(probe)}"] = probe.sample
    cases = {
        name: sample.case(PREFIX + name, operator.spec.location, search.can_launch(sample))
        for name, sample in samples.items()
    }
    return Generated(list(cases.values()), [cases[name] for name in essential])


def _key(probe: Probe) -> int:
    return probe.tiling.entry.key


def _typical(probes: Sequence[Probe], group: Callable[[Probe], K]) -> dict[K, Probe]:
    """For each group a small probe, but not one so small or regular that a fault could hide."""

    def rank(probe: Probe) -> tuple[int, ...]:
        dull = min(probe.shape, default=0) < 2, prod(probe.shape) < 100, prod(probe.shape) % 2 == 0
        scalars = sum(not any(size is not None for size in t.sizes) for t in probe.sample.tensors)
        return dull[0], dull[1], scalars, probe.cost * (1 + dull[2])

    chosen: dict[K, Probe] = {}
    for probe in sorted((p for p in probes if p.cost <= MOST_COST), key=rank):
        chosen.setdefault(group(probe), probe)
    return chosen


def _fixed(search: Search, anchors: Sequence[Probe]) -> Iterator[tuple[str, Sample]]:
    """The shapes that every operator should meet, as far as it accepts them."""
    simplest = sorted(search.forms, key=lambda form: (not form.sizes, len(form.sizes)))
    block = BLOCK // search.signature.dtype.size

    def with_last(form: Sample, last: int, others: int) -> Sample:
        sizes = (others,) * (len(form.sizes) - 1) + (last,)
        return replace(form, sizes=sizes[: len(form.sizes)], cores=None)

    wishes = {
        "empty": [with_last(form, 0, 2) for form in simplest if form.sizes],
        "empty.outer": [with_last(form, 3, 0) for form in simplest if form.sizes[1:]],
        "scalar": [replace(form, cores=None) for form in simplest if not form.shape],
        "one": [with_last(form, 1, 1) for form in simplest if form.sizes],
        "fewer_than_cores": [with_last(form, 5, 2) for form in simplest if form.sizes],
        "under_a_block": [with_last(form, block - 1, 1) for form in simplest if form.sizes],
        "past_a_block": [with_last(form, block + 1, 1) for form in simplest if form.sizes],
    }
    for axis in range(4):  # each axis in turn, of a form that has several
        richer = (form for form in simplest if len(form.sizes) > max(axis, 2))
        wishes[f"empty.{axis}"] = [form.resized({axis: 0}) for form in richer]
    for name, samples in wishes.items():
        for sample in samples:
            if search.accepts(sample):
                yield name, sample
                break
    for strategy in (anchor.tiling.strategy for anchor in anchors):
        ours = [p for p in search.probes if p.tiling.strategy == strategy and p.cost <= MOST_COST]
        ours.sort(key=lambda probe: probe.cost)
        spread = list({probe.cost.bit_length(): probe for probe in ours}.values()) + ours[-4:]
        if whole := list(search.tiled(replace(probe.sample, cores=None) for probe in spread)):
            most = search.soc.vector_cores * 3 // 4
            best = max(whole, key=lambda probe: (min(probe.tiling.cores, most), -probe.cost))
            yield f"{strategy}.many_cores", best.sample


def _most_varied(
    search: Search, pool: list[Probe], taken: list[Probe], count: int
) -> Iterator[Probe]:
    """Greedily, the probes that show the most that is new for their cost."""
    pool = list({repr(probe.sample): probe for probe in pool}.values())
    traits = [_traits(search, probe) for probe in pool]
    seen = set().union(*(_traits(search, probe) for probe in taken))

    def worth(index: int) -> float:
        weight: int = sum(map(itemgetter(-1), traits[index] - seen))
        return -weight / (1 + pool[index].cost / _CHEAP)

    heap = [(worth(index), index) for index in range(len(pool))]
    heapq.heapify(heap)
    while heap and count:
        _, index = heapq.heappop(heap)
        if heap and (now := worth(index)) > heap[0][0]:
            heapq.heappush(heap, (now, index))  # what it shows was covered in the meantime
            continue
        if not traits[index] - seen and seen:
            seen.clear()  # everything has been shown once, so start a second round
            heap = [(worth(other), other) for _, other in heap]
            heapq.heapify(heap)
        seen |= traits[index]
        count -= 1
        yield pool[index]


def _traits(search: Search, probe: Probe) -> set[tuple[Any, ...]]:
    """What tells a probe from others. Each ends with its weight; a branch of tiling weighs most."""
    sample, tiling, shape = probe.sample, probe.tiling, probe.shape
    numbers = {name: value for name, value in tiling.fields.items() if type(value) is int}
    numbers |= {"(elements)": prod(shape), "(last axis)": shape[-1] if shape else 1}
    attributes = [value for value in sample.arguments.values() if type(value) in (int, bool, str)]
    traits: list[tuple[Any, ...]] = [
        ("(key)", tiling.entry.key, tuple(sample.form), 8),
        ("(edge)", probe.edge, 12),
        ("(cores)", min(tiling.cores, 2), sample.cores, 4),
        ("(rank)", len(shape), 1),
        ("(aligned)", numbers["(last axis)"] * search.signature.dtype.size % BLOCK == 0, 4),
    ]
    traits += [("(branch)", branch, 200) for branch in probe.branches]
    traits += [("(form)", place, tensor, 2) for place, tensor in enumerate(sample.tensors[1:])]
    traits += [(n, each < 0 if type(each) is int else each, 2) for n, each in enumerate(attributes)]
    traits += [(name, value if value < 2 else 2, 1) for name, value in numbers.items()]
    # How two numbers relate: which is larger, whether it leaves a tail, and how near a multiple.
    for (first, a), (second, b) in combinations([n for n in numbers.items() if n[1] > 1], 2):
        small, large = (a, b) if a < b else (b, a)
        traits.append((first, second, (a > b) - (a < b), large % small > 0, 5))
        if small <= 3:
            continue
        times, rest = divmod(large + 1, small)
        rest, weight = (rest, 2) if rest < 3 and small > 8 else (rest == 1, 1)
        traits.append((first, second, a < b, times if times < 3 else 3, rest, weight))
    return set(traits)
