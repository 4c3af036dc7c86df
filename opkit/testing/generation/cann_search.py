"""The search for Ascend C, whose hosts refuse many guesses and check little of what they accept.

A refusal that is new counts as progress, so a guess that gets past one check is varied to get past
the next. What the host turns out not to check is then put back to the plainest choice, because
the kernel may rely on it all the same.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any

from opkit.runtime.protocol import Operator, each
from opkit.spec.attributes import Attribute
from opkit.spec.dtypes import DType
from opkit.spec.errors import InputError, KernelError, UnsupportedError
from opkit.spec.operator import Port, Presence, Signature
from opkit.spec.socs import Soc
from opkit.spec.structs import align_up
from opkit.testing.generation import forms
from opkit.testing.generation.samples import Axes, Identity, Part, Sample
from opkit.testing.generation.search import FEW_CORES, MOST_LAUNCHED, Probe, Search, cost_of

_TRIES, _AFTER_THE_FIRST, _ENOUGH, _MOST_CRASHES = 4000, 300, 10, 40
_GUESSES = 1200
_PATIENCE, _MOST_WAITS = 0.5, 6
"""Seconds for a probe. Some hosts search at length, and a guess can send one round for ever."""
_SMALL = 1 << 19
_STARTS = ((3, 5, 2, 7, 4, 6, 9), (2, 32, 16, 8, 4, 6, 64))
_ROUND = (1, 2, 3, 4, 8, 16, 32, 64, 128, 256, 512, 1024)
_PLAINEST = {"int": (0, 1), "float": (0.5,), "bool": (False,)}
_WILD = {"int": 1_000_003, "float": -123.5, "str": "?"}
_DTYPE = re.compile(r"(?:dst|out|output|y)_?d?type$", re.IGNORECASE)
_COSTS = {"crash": 1, "timeout": 4}
"""Each of these ends the host's process, so only a few can be afforded."""


class CannSearch(Search):
    """`is_meaningful` says whether the golden, if there is one, can work with a sample."""

    def __init__(
        self,
        operator: Operator,
        soc: Soc,
        signature: Signature,
        seed: int,
        timeout: float | None,
        is_meaningful: Callable[[Sample], bool],
    ) -> None:
        super().__init__(operator, soc, signature, seed, min(timeout or _PATIENCE, _PATIENCE))
        self._spec, self._is_meaningful = operator.spec, is_meaningful
        self._indexes = tuple(
            port.name
            for port in self._spec.inputs
            if {DType.i32, DType.i64}.issuperset(self._spec.dtypes_of(port.name))
        )
        code = signature.types[self._spec.outputs[0].name].dtype.code
        self._implied = {
            a.name: code for a in self._spec.attributes if a.type == "int" and _DTYPE.search(a.name)
        }
        """An attribute such as dst_type must agree with the signature."""
        self._objections: dict[Identity, InputError | KernelError | None] = {}
        self._waits = 0
        self._checked = set(self._implied)
        """Those, and the attributes for which the host has refused a wild value."""
        self._broken: Sample | None = None
        self.refusal = ""
        """The last new reason that the host gave."""

    def accepts(self, sample: Sample) -> bool:
        """Here it is tiling that refuses. A host that fails on a sample has not refused it."""
        try:
            return not isinstance(self._objection(sample), InputError)
        except UnsupportedError:
            self.faults.setdefault(("unsupported", self._spec.location), sample)
            return False

    def probe(self, sample: Sample) -> Probe | None:
        try:
            return self._probe_in_time(sample)
        except UnsupportedError:
            self.faults.setdefault(("unsupported", self._spec.location), sample)
            return None

    def _probe_in_time(self, sample: Sample) -> Probe | None:
        """A few timeouts are borne. One on a shape that is too large to launch is no fault."""
        is_huge, before = cost_of(sample.shape) > MOST_LAUNCHED, dict(self.faults)
        if self._waits >= (1 if is_huge else _MOST_WAITS):
            return None
        probe = super().probe(sample)
        if self._timed_out:
            self._timed_out, self._waits = False, self._waits + 1
            self.faults = before if is_huge else self.faults
        return probe

    def _objection(self, sample: Sample) -> InputError | KernelError | None:
        """Why the host does not take it. Most guesses are varied or tamed into an earlier one."""
        if sample.identity not in self._objections:
            self._objections[sample.identity] = self._ask(sample)
        return self._objections[sample.identity]

    def _ask(self, sample: Sample) -> InputError | KernelError | None:
        try:
            self.operator.tile(self._inferred(sample)[0])
        except InputError as error:
            return error
        except KernelError as error:
            if (rule := error.findings[0].rule) in (*_COSTS, "tiling-failed"):
                return error
            self._probe_in_time(sample)  # no input excuses this fault, so it becomes a case
            return error if rule == "key-unhandled" else None
        return None

    def _tiles(self, sample: Sample) -> bool:
        return self._objection(sample) is None

    def nearby(self, form: Sample, sample: Sample) -> Iterator[Sample]:
        """A size may have to be a multiple of something, or to stay as it is."""
        yield sample
        yield replace(
            sample, sizes=tuple(map(align_up, sample.sizes, (max(s, 1) for s in form.sizes)))
        )
        for axis in self.random.sample(range(len(form.sizes)), len(form.sizes)):
            yield form.resized({axis: sample.sizes[axis]})

    def find_forms(self, known: Iterable[Sample], words: Sequence[str]) -> None:
        found: dict[str, Sample] = {}
        for sample in known:
            sample = replace(sample, form={**sample.form, **self._implied}, indexes=self._indexes)
            if len(found) < _ENOUGH and self._tiles(sample):
                found.setdefault(repr(sample.form), sample)
        doubtful: list[Sample] = []
        for sample in () if found else self._accepted(words):
            if repr((sample := self._tamed(sample).compacted()).form) not in found:
                if self._means_something(sample):
                    found[repr(sample.form)] = sample
                else:
                    doubtful.append(sample)
            if len(found) == _ENOUGH or len(doubtful) == 10 * _ENOUGH:
                break
        # If the golden fails on everything, or the host does, a case should show how.
        self.forms = [replace(form, cores=FEW_CORES) for form in found.values() or doubtful[:1]]
        if self._broken and not self.forms:
            self.probe(self._broken)
        if found:
            self._seek_other_structs(words)

    def _seek_other_structs(self, words: Sequence[str]) -> None:
        """The first forms are much alike, and a struct that none of them gets may need another."""
        structs = {entry.struct for entry in self.operator.table.entries_for(self.signature)}
        wanted = {name for name in structs if name and len(structs) > 1}

        def reached(form: Sample) -> set[str]:
            larger = replace(form, sizes=tuple(8 * size for size in form.sizes))
            return wanted & {probe.tiling.strategy for probe in self.tiled((form, larger))}

        for form in self.forms if wanted else ():
            wanted -= reached(form)
        guesses = (forms.guess(self._spec, self.random, words, 1 + n % 4) for n in range(_GUESSES))
        failures = 0
        for guess in {repr(one.form): one for one in guesses}.values() if wanted else ():
            form = replace(guess, indexes=self._indexes, cores=FEW_CORES)
            objection = self._objection(form)
            failures += isinstance(objection, KernelError)
            if objection is None and self._means_something(form := self._tamed(form)):
                if new := reached(form):
                    wanted -= new
                    self.forms.append(form)
            if not wanted or failures == _MOST_WAITS:
                return

    def _means_something(self, sample: Sample) -> bool:
        return cost_of(sample.shape) > _SMALL or self._is_meaningful(sample)

    def _accepted(self, words: Sequence[str]) -> Iterator[Sample]:
        pool, seen, left = list[Sample](), set[Hashable](), _TRIES
        plain, spent = self._plain(words), 0
        while (left := left - 1) and spent < _MOST_CRASHES:
            place = max(len(pool) - 1 - int(self.random.expovariate(0.4)), 0)
            place = self.random.randrange(len(pool)) if pool and left % 4 == 0 else place
            sample = (first := next(plain, None)) or self._varied(pool[place], words)
            if (objection := self._objection(sample)) is None:
                left = min(left, _AFTER_THE_FIRST)
                pool.append(sample)
                yield sample
                continue
            if isinstance(objection, KernelError):
                self._broken = self._broken or sample
                spent += _COSTS.get(objection.findings[0].rule, 0)
            news = getattr(objection, "location", None), re.sub(r"[-\d, ]+", "", str(objection))
            if first or news not in seen:
                pool.append(sample)
                self.refusal = self.refusal if news in seen else str(objection)
                seen.add(news)

    def _plain(self, words: Sequence[str]) -> Iterator[Sample]:
        """Every input alike, and every attribute that has a default left at it."""
        for turn, sizes in enumerate(_STARTS):
            for rank in (2, 1, 3, 4, 5):
                for presence in (Presence.OPTIONAL, None):
                    ports = [port for port in self._spec.inputs if port.presence is not presence]
                    form = {
                        port.name: self._alike(port, Axes(tuple(range(rank)))) for port in ports
                    }
                    for attribute in (a for a in self._spec.attributes if a.required):
                        form[attribute.name] = self._plainest(attribute, rank, words, -turn)
                    yield Sample(form | self._implied, sizes[: rank + 2], indexes=self._indexes)

    def _alike(self, port: Port, first: Axes) -> Any:
        # Beside lists of two tensors, a plain input often has a value for each.
        has_lists = self._spec.inputs[0].presence is Presence.DYNAMIC
        if port.value_dependent:
            return [1] * (1 + has_lists)
        if port.presence is Presence.DYNAMIC:
            return [first, Axes(first.sizes[-1:])]
        return (2,) if has_lists else first

    def _plainest(self, attribute: Attribute, rank: int, words: Sequence[str], which: int) -> Any:
        if attribute.item_type is None:
            return _PLAINEST.get(attribute.type, words or [""])[which]
        return [_PLAINEST.get(attribute.item_type, words or [""])[-1]] * min(rank, 3)

    def _varied(self, sample: Sample, words: Sequence[str]) -> Sample:
        random, form = self.random, dict(sample.form)
        shapes = [pattern.sizes for pattern in sample.tensors] or [()]
        rank = len(sample.sizes) - 2
        for _ in range(random.choice((1, 1, 1, 2, 3))):
            match random.choice([*self._spec.inputs, *self._spec.attributes, None]):
                case None:
                    sample = sample.resized({random.randrange(rank + 2): random.choice(_ROUND)})
                case Attribute() as attribute:
                    form[attribute.name] = self._value(attribute, rank, words)
                case Port() as port if port.value_dependent:
                    form[port.name] = self._numbers(rank)
                case Port(presence=Presence.OPTIONAL) as port if (
                    port.name in form and random.random() < 0.3
                ):
                    del form[port.name]
                case Port() as port:
                    pattern, before = self._shape(rank, random.choice(shapes)), form.get(port.name)
                    alike = [p for p in self._spec.inputs if form.get(p.name) == before]
                    # Inputs that are alike now, as a norm's scale and bias, may have to stay so.
                    for other in random.choice(([port], [port], alike[alike.index(port) :])):
                        if not other.value_dependent:
                            is_list = other.presence is Presence.DYNAMIC
                            form[other.name] = [pattern] * 2 if is_list else pattern
        return replace(sample, form=form | self._implied)

    def _shape(self, rank: int, other: tuple[int | None, ...]) -> Axes:
        first, cut = tuple(range(rank)), self.random.randrange(rank + 1)
        options: list[tuple[int | None, ...]] = [
            *[other, first[-1:], (None,), first[:-1], first[:1]] * 2,
            (),
            first[1:2],
            first[:cut],
            first[cut:],
            first[:2],
            (*first[:cut], *[None] * (rank - cut)),
            (*[None] * cut, *first[cut:]),
            (*first[:-1], None),
            (*first[:-1], rank),
            (*first[:1], rank),
            (rank, *first[1:]),
            (rank,),
            tuple(self.random.choice((*first, rank, rank + 1, None)) for _ in range(cut)),
        ]
        return Axes(self.random.choice(options))

    def _numbers(self, rank: int) -> list[Any]:
        if self.random.random() < 0.2:
            return [Part(size, 1) for size in range(self.random.choice((0, 0, 2)), rank)]
        return [self.random.randrange(4)] * self.random.choice((1, 1, 2, 3, 3, rank, 6))

    def _value(self, attribute: Attribute, rank: int, words: Sequence[str]) -> Any:
        if attribute.type == "list[int]" and self.random.random() < 0.7:
            return self._numbers(rank)
        if attribute.type == "int" and self.random.random() < 0.3:  # it may name an output's dtype
            codes = (type_.dtype.code for type_ in self.signature.types.values())
            return self.random.choice([*codes, *_ROUND])
        return forms.value_for(attribute, rank, self.random, words)

    def _tamed(self, sample: Sample) -> Sample:
        def having(name: str, value: Any) -> Sample:
            return replace(
                sample,
                form={k: v for k, v in {**sample.form, name: value}.items() if v is not None},
            )

        first = next((axes for axes in sample.tensors if set(axes.sizes) - {None}), Axes(()))
        for port in self._spec.inputs:
            shapes, plain = sample.arguments.get(port.name), self._alike(port, first)
            if shapes is None or port.value_dependent:
                continue
            if isinstance(leading := sample.form.get(self._spec.inputs[0].name), list):
                plain = leading if isinstance(plain, list) else plain
            wild = [(*shape[:-1], (shape or (1,))[-1] + 11) for shape in each(shapes)]
            if sample.form[port.name] != plain and self._tiles(
                having(port.name, wild if isinstance(shapes, list) else wild[0])
            ):
                if self._tiles(tame := having(port.name, plain)) and self._means_something(tame):
                    sample = tame
        for attribute in self._spec.attributes:
            kind, given = attribute.item_type or attribute.type, sample.form.get(attribute.name)
            if given is None or kind not in _WILD or attribute.name in self._checked:
                continue
            value = [_WILD[kind]] * len(given) if attribute.item_type else _WILD[kind]
            if not self._tiles(having(attribute.name, value)):
                self._checked.add(attribute.name)
            else:
                choices = () if attribute.item_type else _PLAINEST.get(kind, ())
                tamer = (
                    having(attribute.name, v) for v in (choices if attribute.required else [None])
                )
                sample = next(filter(self._tiles, tamer), sample)
        return sample
