"""Running tiling on many sizes, to learn where its decisions change."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import pairwise
from random import Random
from typing import NamedTuple, TypeVar

from opkit.runtime.branches import TAKEN
from opkit.runtime.execution import is_skipped, output_shapes
from opkit.runtime.protocol import Call, Operator, Tiling, by_label
from opkit.spec.errors import InputError, KernelError, UnsupportedError
from opkit.spec.findings import Location
from opkit.spec.operator import Signature
from opkit.spec.socs import BLOCK, CoreKind, Soc
from opkit.testing.generation import forms
from opkit.testing.generation.samples import Identity, Part, Sample
from opkit.testing.values.inputs import hollow_call

T = TypeVar("T")
FEW_CORES = 3
"""What tiling is told in most cases, so that a small input puts several tiles on each core."""
MOST_COST = 1 << 19
"""Of a usual case. A cost is a count of elements, with more for what a kernel loops over."""
MOST_LAUNCHED = 16 * MOST_COST
"""A case that costs more is only tiled."""
_ROW_COST = 40  # a kernel that loops over rows pays for each as for this many elements
_MATRIX_COST = 4000  # and a cube kernel for each matrix of a batch, however small
_GUESSES, _FORMS = 1500, 12
_REPEATS = 25
"""Guessing ends after a run of repeats this many times as long as the list of distinct guesses."""
_USUAL_RANKS = {1, 2, 3}  # not left to chance
_STEPS = {"-1": -1, "": 0, "+1": 1}
FULL = ".thrice+1"
"""Ends the name of a landmark that fills three tiles and starts a fourth."""
_HUGE = (2**31, 2**34)
_MOST_ELEMENTS = 2**40
"""No device holds more, so tiling may overflow there. A size that two axes share can give more."""


class Probe(NamedTuple):
    sample: Sample
    tiling: Tiling
    shape: tuple[int, ...]
    cost: int
    branches: frozenset[str]
    """Those that a package's tiling took."""
    edge: tuple[int, int] | None = None
    """Its key and its neighbour's, if one more or one less of a size changes the key."""


def cost_of(shape: Sequence[int]) -> int:
    return math.prod(shape) + _ROW_COST * math.prod(shape[:-1]) * all(shape)


class Search:
    """The probes of one signature."""

    def __init__(
        self, operator: Operator, soc: Soc, signature: Signature, seed: int, timeout: float | None
    ) -> None:
        self.operator, self.soc, self.signature, self.timeout = operator, soc, signature, timeout
        self.random = Random(seed)
        self._uses_cube = any(variant.core is CoreKind.CUBE for variant in operator.spec.variants)
        self.probes: list[Probe] = []
        self.faults: dict[tuple[str, Location], Sample] = {}
        """The smallest sample on which the host itself fails, for each way that it does."""
        self.forms: list[Sample] = []
        self.landmarks: dict[str, Probe] = {}
        """By name, the probes at and beside a core's share and each of a strategy's limits."""
        self._limits: dict[tuple[str, int], str] = {}
        self._timed_out = False
        self._calls: dict[Identity, tuple[Call, int]] = {}
        self._tilings: dict[Identity, tuple[Tiling, frozenset[str]]] = {}
        """Bisections and boundaries come back to many sizes."""

    def accepts(self, sample: Sample) -> bool:
        """Whether it is valid input, which `infer` decides."""
        return self._attempt(self._inferred, sample) is not None

    def probe(self, sample: Sample) -> Probe | None:
        """Tile a sample. Gives None if it is refused or the host fails."""
        if probe := self._attempt(self._tile, sample):
            self.probes.append(probe)
        return probe

    def _attempt(self, step: Callable[[Sample], T], sample: Sample) -> T | None:
        try:
            return None if self._timed_out else step(sample)
        except InputError:
            return None
        except KernelError as error:
            fault = error.findings[0].rule, error.findings[0].location
            self._timed_out = fault[0] == "timeout"
            known = self.faults.get(fault, sample)
            self.faults[fault] = min(known, sample, key=lambda each: cost_of(each.shape))
            return None

    def _tile(self, sample: Sample) -> Probe:
        call, cost = self._inferred(sample)
        if sample.identity not in self._tilings:
            TAKEN.clear()
            self._tilings[sample.identity] = self.operator.tile(call), frozenset(TAKEN)
        tiling, branches = self._tilings[sample.identity]
        return Probe(sample, tiling, sample.shape, cost, branches)

    def _inferred(self, sample: Sample) -> tuple[Call, int]:
        """Its call, and the cost of its largest input or output."""
        if sample.identity not in self._calls:
            self._calls[sample.identity] = self._infer(sample)
        return self._calls[sample.identity]

    def _infer(self, sample: Sample) -> tuple[Call, int]:
        spec, soc = self.operator.spec, self.soc
        _require_possible([sample.shape])
        call, _ = hollow_call(
            spec, soc, self.signature, sample.arguments, self.timeout, sample.cores
        )
        if is_skipped(self.operator, outputs := output_shapes(self.operator, call)):
            raise InputError("every output is empty")
        shapes = {label: array.shape for label, array in by_label(call.inputs).items()}
        shapes |= by_label(outputs)
        _require_possible(shapes.values())
        stored = [math.prod(call.stored_shape(label, shape)) for label, shape in shapes.items()]
        costs = [*map(cost_of, {sample.shape, *shapes.values()}), *stored]
        if self._uses_cube:
            costs += (_MATRIX_COST * math.prod(shape[:-2]) for shape in shapes.values())
        return call, max(costs)

    def can_launch(self, sample: Sample) -> bool:
        """Whether it is small enough. One on which infer fails never gets as far as a launch."""
        if cost_of(sample.shape) > MOST_LAUNCHED:
            return False
        try:
            return self._timed_out or self._inferred(sample)[1] <= MOST_LAUNCHED
        except (KernelError, UnsupportedError):
            return True

    def tiled(self, samples: Iterable[Sample]) -> Iterator[Probe]:
        return filter(None, map(self.probe, samples))

    def find_forms(self, known: Iterable[Sample], words: Sequence[str]) -> None:
        seen: set[str] = set()
        guesses = (forms.guess(self.operator.spec, self.random, words) for _ in range(_GUESSES))
        for source in (known, guesses):
            enough, repeats = len(self.forms) + _FORMS, 0
            for sample in source:
                if len(self.forms) == enough:
                    break
                if (text := repr(sample.form)) in seen:
                    repeats += source is guesses
                    if repeats > _REPEATS * max(len(seen), 6):
                        break
                    continue
                seen.add(text)
                repeats = 0
                if self._is_sound(sample):
                    self.forms.append(replace(sample, cores=FEW_CORES))
        for rank in sorted(_USUAL_RANKS - {len(form.shape) for form in self.forms}):
            random = Random(rank)
            tries = (forms.guess(self.operator.spec, random, words, rank) for _ in range(_FORMS))
            if sound := next(filter(self._is_sound, tries), None):
                self.forms.append(replace(sound, cores=FEW_CORES))

    def _is_sound(self, form: Sample) -> bool:
        """An axis that was guessed to be a fraction of a size fits small sizes only by chance."""
        larger = replace(form, sizes=tuple(64 * size for size in form.sizes))
        trials = (form, larger) if any(isinstance(p, Part) for p in form.form.values()) else (form,)
        return all(map(self.accepts, trials))

    def explore(self, count: int) -> None:
        """Probe random sizes: some that can be launched, and a few too large for 32-bit offsets."""
        list(self.tiled(self.forms))
        for number in range(count if self.forms else 0):
            least, most = _HUGE if number % 5 == 4 else (64, MOST_COST)
            sample = self.random.choice(self.forms)
            weights = [self.random.expovariate(1) ** 2 for _ in sample.sizes]
            room = self.random.uniform(math.log(least), math.log(most))
            sizes = (round(math.exp(room * weight / sum(weights))) for weight in weights)
            larger = tuple(max(size, self.random.choice((1, 2, 2, 3))) for size in sizes)
            next(self.tiled(self.nearby(sample, replace(sample, sizes=larger))), None)

    def nearby(self, form: Sample, sample: Sample) -> Iterator[Sample]:
        """A form with new sizes, and what to try in its place if that is refused."""
        yield sample

    def follow_boundaries(self, anchor: Probe) -> None:
        """Probe, one axis at a time, either side of every number that tiling comes up with."""
        sample = anchor.sample
        widest = max((tensor.sizes for tensor in sample.tensors), key=len, default=())
        axes = [size for size in widest if size is not None]
        for axis in dict.fromkeys([*axes[-1:], *axes[:1], *axes[-2:-1]]):
            for others, cores in ((1, 1), (3, FEW_CORES)):
                small = {n: min(size, others) for n, size in enumerate(sample.sizes)}
                # A strategy may need the other axes to be long, and then they stay as they are.
                for base in (sample.resized(small), sample):
                    if self._along(replace(base, cores=cores), axis, anchor.tiling.strategy):
                        break

    def _along(self, base: Sample, axis: int, strategy: str) -> bool:
        """Returns whether the strategy is met anywhere along this axis."""

        def at(*sizes: int) -> list[Probe]:
            return list(self.tiled(base.resized({axis: n}) for n in sizes if 1 < n <= longest))

        def remember(name: str, probes: list[Probe]) -> None:
            for probe in probes:
                if probe.tiling.strategy == strategy:
                    self.landmarks.setdefault(f"{strategy}.{name}", probe)

        unit = math.prod(base.resized({axis: 1}).shape) or 1
        longest, capped = self._longest(base, axis)
        marks = at(*sorted({2, min(base.sizes[axis], longest), longest * 5 // 7, longest}))
        if not (ours := [mark for mark in marks if mark.tiling.strategy == strategy]):
            return False
        for low, high in pairwise(marks):
            if sides := self._bisect(low, high, axis, lambda probe: probe.tiling.entry.key):
                keys = sides[0].tiling.entry.key, sides[1].tiling.entry.key
                self.probes += sides[0]._replace(edge=keys), sides[1]._replace(edge=keys[::-1])
                ours += (side for side in sides if side.tiling.strategy == strategy)
        ours.sort(key=lambda probe: probe.cost)
        if base.cores != 1 and f"{strategy}.share" not in self.landmarks:
            if sides := self._bisect(
                marks[0], marks[-1], axis, lambda probe: probe.tiling.cores > 1
            ):
                for name, step in _STEPS.items():
                    remember(f"share{name}", at(sides[0].sample.sizes[axis] + step))
        limits = {}
        if len(marks) > 2 and marks[-2].tiling.strategy == marks[-1].tiling.strategy == strategy:
            limits = _limits_met(ours[0], marks[-2], marks[-1], unit, longest)
        for name, (limit, size) in limits.items():
            if self._limits.setdefault((strategy, limit), name) == name:
                for suffix, step in (*_STEPS.items(), (FULL, 2 * size + 1)):
                    remember(name + suffix, at(size + step))
        # With no such field, the limit is in the kernel, or is what the strategy accepts.
        if capped or ours[-1].sample.sizes != marks[-1].sample.sizes or not limits:
            remember(f"longest.{axis}", ours[-1:])
        numbers = {number for mark in ours for number in _whole_numbers(mark).values()}
        numbers -= {size for mark in ours for size in (*mark.shape, math.prod(mark.shape))}
        centres = {BLOCK // self.signature.dtype.size, *numbers, *(n // unit for n in numbers)}
        at(*sorted({centre + step for centre in centres for step in (-1, 0, 1, centre + 1)}))
        return True

    def _longest(self, base: Sample, axis: int) -> tuple[int, bool]:
        """How long an axis can be for a launch, and whether the operator sets that limit."""

        def fits(size: int) -> bool:
            probe = self.probe(base.resized({axis: size}))
            return probe is not None and probe.cost <= 2 * MOST_COST

        unit = max(cost_of(base.resized({axis: 64}).shape) // 64, 1)
        low, high = base.sizes[axis], max(MOST_COST // unit, 2)
        if low >= high or fits(high) or not fits(low):
            return high, False
        if fits(multiple := high // low * low) and multiple > low:  # the size must be aligned
            return multiple, False
        while high - low > 1:
            middle = (low + high) // 2
            low, high = (middle, high) if fits(middle) else (low, middle)
        return low, True

    def _bisect(
        self, low: Probe, high: Probe, axis: int, trait: Callable[[Probe], object]
    ) -> tuple[Probe, Probe] | None:
        """Two neighbours between the probes that differ in a trait, if the probes do."""
        if trait(low) == trait(high):
            return None
        while (gap := high.sample.sizes[axis] - (size := low.sample.sizes[axis])) > 1:
            middle = self.probe(low.sample.resized({axis: size + min(gap // 2, 4 * size)}))
            if middle is None:
                return None
            low, high = (middle, high) if trait(middle) == trait(low) else (low, middle)
        return low, high


def _require_possible(shapes: Iterable[Sequence[int]]) -> None:
    if max(map(math.prod, shapes), default=0) > _MOST_ELEMENTS:
        raise InputError("no device holds such a tensor")


def _limits_met(
    short: Probe, long: Probe, longer: Probe, unit: int, longest: int
) -> dict[str, tuple[int, int]]:
    """The fields that have stopped growing with an axis, as a tile's length does.

    Each comes with its value, and the size of the axis that fills it. `unit` is the number of
    elements for one step along the axis.
    """
    first, before, limits = _whole_numbers(short), _whole_numbers(long), {}
    for name, limit in _whole_numbers(longer).items():
        size = limit // unit if limit > longest else limit
        if before.get(name) == limit and (unit == 1 or first.get(name) != limit) and size > 8:
            limits[name] = limit, size
    return limits


def _whole_numbers(probe: Probe) -> dict[str, int]:
    return {name: n for name, n in probe.tiling.fields.items() if type(n) is int and n > 3}
