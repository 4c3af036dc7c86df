"""The forms that one formula takes: one for each signature and each value that it branches on."""

from __future__ import annotations

import json
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from itertools import combinations, product
from typing import Any, NamedTuple, TypeVar

from opkit.compute.formula import Applied, Requirement
from opkit.compute.graph import Graph
from opkit.compute.source import indented, literal
from opkit.compute.tensors import Tensor
from opkit.compute.terms import Scalar, Unschedulable
from opkit.spec.dtypes import DType
from opkit.spec.keys import AxisValue
from opkit.spec.operator import OpSpec, Presence
from opkit.spec.words import counted

H = TypeVar("H", bound=Hashable)
Follow = Callable[[dict[str, Any]], Applied]
MAX_CASES = 1024
MAX_TENSORS = 8
"""A core has 8 event ids for the buffers of its inputs, and 8 for those of its outputs."""
_KINDS = {"int": int, "float": float}


class Trait(NamedTuple):
    """Something that is known when a kernel is compiled."""

    kind: str
    """dtype, presence or attribute."""
    name: str

    def test(self, values: Sequence[AxisValue]) -> str:
        """The host's condition that it has one of some values."""
        if self.kind == "presence":
            return f"{self.name} is not None" if values[0] else f"{self.name} is None"
        if isinstance(values[0], bool):
            return self.name if values[0] else f"not {self.name}"
        subject = f"{self.name}.dtype" if self.kind == "dtype" else self.name
        options = list(map(spelled_value, values))
        if len(options) == 1:
            return f"{subject} == {options[0]}"
        return f"{subject} in ({', '.join(options)})"


class Case(NamedTuple):
    traits: Mapping[Trait, AxisValue]
    dtypes: Mapping[str, DType]
    graph: Graph
    requirements: tuple[Requirement, ...]


def spelled_value(value: AxisValue) -> str:
    if isinstance(value, DType):
        return "$DType.bool" if value is DType.bool else f"${value}"
    return literal(json.dumps(value, ensure_ascii=False))


class _Word(str):
    """A string attribute's value, which notes the strings that it is compared with."""

    met: dict[str, None]
    __hash__ = str.__hash__

    def __eq__(self, other: object) -> bool:
        if type(other) is str:
            self.met[other] = None
        return str.__eq__(self, other) is True

    def __ne__(self, other: object) -> bool:
        return not self == other


def find_cases(spec: OpSpec, follow: Follow) -> list[Case]:
    """A string attribute takes its default, and every string that the formula compares it with."""
    _require_schedulable(spec)
    strings = (attribute for attribute in spec.attributes if attribute.type == "str")
    words = {each.name: dict.fromkeys([] if each.required else [each.default]) for each in strings}

    def listening(arguments: dict[str, Any]) -> Applied:
        for name, met in words.items():
            arguments[name] = _Word(arguments[name])
            arguments[name].met = met
        return follow(arguments)

    while True:
        known = {name: list(met) for name, met in words.items()}
        try:
            cases = _cases(spec, listening, {name: met or [""] for name, met in known.items()})
        except Unschedulable:
            if all(list(met) == known[name] for name, met in words.items()):
                raise
            continue
        if all(list(met) == known[name] for name, met in words.items()):
            break
    for name, met in words.items():
        if not met:
            message = f"the formula compares `{name}` with no string, so it has no values"
            raise Unschedulable(message)
    return cases


def _cases(spec: OpSpec, follow: Follow, words: Mapping[str, Sequence[str]]) -> list[Case]:
    choices: dict[Trait, Sequence[AxisValue]] = {
        Trait("presence", port.name): (False, True)
        for port in spec.inputs
        if port.presence is Presence.OPTIONAL
    }
    numbers = {}
    for attribute in spec.attributes:
        if attribute.type in _KINDS:
            numbers[attribute.name] = Scalar(f"{{{attribute.name}}}", _KINDS[attribute.type])
        else:
            choices[Trait("attribute", attribute.name)] = words.get(attribute.name, (False, True))
    rows = dict.fromkeys(tuple(t.dtype for t in each.types.values()) for each in spec.signatures)
    cases: list[Case] = []
    for row, *values in product(rows, *choices.values()):
        if len(cases) == MAX_CASES:
            raise Unschedulable(f"signatures and branches give more than {MAX_CASES:,} cases")
        dtypes = dict(zip((port.name for port in spec.ports), row, strict=True))
        chosen = dict(zip(choices, values, strict=True))
        arguments: dict[str, Any] = {
            port.name: Tensor.input(port.name, dtypes[port.name])
            if chosen.get(Trait("presence", port.name), True)
            else None
            for port in spec.inputs
        }
        arguments |= {name: value for (kind, name), value in chosen.items() if kind == "attribute"}
        tensors, requirements = follow(arguments | numbers)
        if len(tensors) != len(spec.outputs):
            given = counted(len(tensors), "tensor")
            raise Unschedulable(f"compute returns {given}, but op.toml has {len(spec.outputs)}")
        names = (port.name for port in spec.outputs)
        graph = Graph({name: (t, dtypes[name]) for name, t in zip(names, tensors, strict=True)})
        # The host cannot ask for the dtype of a tensor that may be absent.
        present = (port.name for port in spec.ports if port.presence is Presence.REQUIRED)
        traits = {Trait("dtype", name): dtypes[name] for name in present}
        cases.append(Case({**traits, **chosen}, dtypes, graph, requirements))
    return cases


def _require_schedulable(spec: OpSpec) -> None:
    instead = "write tiling.py and kernel.py for it"
    for port in spec.ports:
        if port.presence is Presence.DYNAMIC or (
            port.presence is Presence.OPTIONAL and port in spec.outputs
        ):
            raise Unschedulable(
                f"{port.name} is {port.presence.value}, which it cannot be in a formula", instead
            )
    for attribute in spec.attributes:
        if attribute.item_type:
            raise Unschedulable(f"a formula cannot take the list `{attribute.name}`", instead)
    for signature in spec.signatures:
        for name, (_, layout) in signature.types.items():
            if not layout.is_plain:
                raise Unschedulable(f"a formula cannot have {name} stored as {layout}", instead)
    if max(len(spec.inputs), len(spec.outputs)) > MAX_TENSORS:
        message = f"a formula can have only {MAX_TENSORS} inputs and {MAX_TENSORS} outputs"
        raise Unschedulable(message, instead)


def telling_traits(cases: Sequence[Case], outcomes: Sequence[Hashable]) -> tuple[Trait, ...]:
    """The fewest traits that decide which outcome a case has."""
    varying = [t for t in cases[0].traits if len({case.traits[t] for case in cases}) > 1]
    for count in range(len(varying) + 1):
        for traits in combinations(varying, count):
            seen: dict[tuple[AxisValue, ...], Hashable] = {}
            keys = (tuple(case.traits[trait] for trait in traits) for case in cases)
            if all(seen.setdefault(k, o) == o for k, o in zip(keys, outcomes, strict=True)):
                return traits
    message = "signatures differ only in the dtype of an optional input"
    raise Unschedulable(message, 'tie it to another tensor with "same as"')


def boxes(cases: Sequence[Case], traits: Sequence[Trait]) -> list[dict[Trait, list[AxisValue]]]:
    """Some cases as a few products of lists of values."""
    found: list[tuple[tuple[AxisValue, ...], ...]]
    found = list(dict.fromkeys(tuple((case.traits[t],) for t in traits) for case in cases))
    for place in reversed(range(len(traits))):
        # Join the boxes that differ in this trait alone.
        joined: dict[tuple[tuple[AxisValue, ...], ...], list[AxisValue]] = {}
        for box in found:
            joined.setdefault(box[:place] + box[place + 1 :], []).extend(box[place])
        found = [(*rest[:place], tuple(these), *rest[place:]) for rest, these in joined.items()]
    return [dict(zip(traits, map(list, box), strict=True)) for box in found]


def grouped(cases: Sequence[Case], outcomes: Sequence[H]) -> dict[H, list[Case]]:
    groups: dict[H, list[Case]] = {}
    for case, outcome in zip(cases, outcomes, strict=True):
        groups.setdefault(outcome, []).append(case)
    return groups


def by_case(cases: Sequence[Case], write: Callable[[Case], Iterable[str]]) -> Iterator[str]:
    """The host's statements for every case, under conditions where they differ."""
    outcomes = [tuple(write(case)) for case in cases]
    traits = telling_traits(cases, outcomes)
    groups = sorted(grouped(cases, outcomes).items(), key=lambda g: (not g[0], len(g[1])))
    for position, (lines, group) in enumerate(groups):
        if len(groups) == 1:
            yield from lines
        elif lines:
            condition = " or ".join(
                " and ".join(
                    trait.test(values)
                    for trait, values in box.items()
                    if len(values) < len({case.traits[trait] for case in cases})
                )
                for box in boxes(group, traits)
            )
            test = f"({condition})" if len(condition) > 85 else condition
            keyword = "elif" if position else "if"
            yield "else:" if position == len(groups) - 1 else f"{keyword} {test}:"
            yield from (line.text for line in indented(lines))
