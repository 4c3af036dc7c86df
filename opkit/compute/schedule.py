"""A formula to the rest of an ordinary package: tiling.py, kernel.py, and op.toml's keys."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from math import prod

from opkit.compute.cases import Case, Follow, Trait, boxes, find_cases, grouped, telling_traits
from opkit.compute.kernels import Kernel, Mode, function
from opkit.compute.source import finish, literal, renamed
from opkit.compute.terms import Unschedulable
from opkit.compute.tilings import STRUCTS, Host, parameter
from opkit.spec.errors import KernelError
from opkit.spec.findings import Finding, Location
from opkit.spec.keys import AxisValue
from opkit.spec.operator import OpSpec
from opkit.spec.scheduled import Line, Schedule
from opkit.system.toml_text import as_toml


def schedule(spec: OpSpec, location: Location, follow: Follow) -> Schedule:
    """Raises KernelError with a finding at the line that cannot be scheduled."""
    try:
        return _Scheduler(spec, find_cases(spec, follow)).write(location)
    except Unschedulable as error:
        place = error.place.location if error.place else location
        raise KernelError(Finding("unschedulable", place, str(error), help=error.advice)) from None


class _Scheduler:
    def __init__(self, spec: OpSpec, cases: list[Case]) -> None:
        self.spec, self.cases = spec, cases
        self.taken = {*spec.parameters, *(port.name for port in spec.outputs)}
        self.kernels = {
            mode: {case.graph: Kernel(case.graph, mode, case.dtypes) for case in cases}
            for mode in _modes(cases)
        }
        bodies = [tuple(self._body(mode, case) for mode in self.kernels) for case in cases]
        self.traits = telling_traits(cases, bodies)

    def _body(self, mode: Mode, case: Case) -> tuple[Line, ...]:
        return tuple(self.kernels[mode][case.graph].lines)

    def write(self, location: Location) -> Schedule:
        ports = [parameter(port, "$Global") for port in self.spec.ports]
        functions: dict[str, list[Line]] = {}
        variants: list[str] = []
        for mode in self.kernels:
            groups = grouped(self.cases, [self._body(mode, case) for case in self.cases])
            for body, group in groups.items():
                name = self._name(mode, group if len(groups) > 1 else [])
                if name in functions:
                    name += f"_{len(functions)}"
                functions[name] = function(name, [*ports, f"$t: ${STRUCTS[mode]}"], body)
                for box in boxes(group, self.traits):
                    variants += "", "[[variants]]"
                    if when := self._table(box, mode):
                        variants.append(f"when = {when}")
                    variants += f'tiling = "${STRUCTS[mode]}"', f'kernel = "{name}"'
        keyed = [trait for trait in self.traits if trait.kind == "attribute"]
        host = Host(self.spec, self.cases, self.kernels, keyed)
        manifest = renamed("\n".join([*self._keys(), *variants]).lstrip() + "\n", self.taken)
        files = {
            "tiling.py": finish(
                "The output's shape, and how the work is cut up.", host.blocks(), self.taken, ()
            ),
            "kernel.py": finish(
                "The formula, a tile at a time.", functions.values(), self.taken, STRUCTS.values()
            ),
        }
        return Schedule(location, manifest, files)

    def _name(self, mode: Mode, group: Sequence[Case]) -> str:
        """`add_flat_f16_f32`: with the values of each trait that the kernel is just for."""
        words = [self.spec.name, mode]
        for trait in self.traits:
            values = dict.fromkeys(case.traits[trait] for case in group)
            if len(values) == len(self._values(trait)):
                continue
            for value in values:
                if isinstance(value, bool):
                    words.append(trait.name if value else f"no_{trait.name}")
                else:
                    words.append(str(value))
        return "$" + re.sub(r"\W", "_", "_".join(words), flags=re.ASCII)

    def _values(self, trait: Trait) -> list[AxisValue]:
        return list(dict.fromkeys(case.traits[trait] for case in self.cases))

    def _keys(self) -> Iterator[str]:
        axes = []
        if len(self.kernels) > 1:
            axes.append(f'axis = "$mode", values = {_toml(list(self.kernels))}')
        for trait in self.traits:
            given = f'from = "{trait.kind} of {trait.name}"'
            if trait.kind == "attribute":
                given = f"values = {_toml(self._values(trait))}"
            axes.append(f'axis = "{_axis(trait)}", {given}')
        if axes:
            yield from ("key = [", *(f"    {{ {axis} }}," for axis in axes), "]")
        met = {tuple(case.traits[trait] for trait in self.traits) for case in self.cases}
        if len(met) < prod(len(self._values(trait)) for trait in self.traits):
            tables = (f"    {self._table(box)}," for box in boxes(self.cases, self.traits))
            yield from ("select = [", *tables, "]")

    def _table(self, box: Mapping[Trait, list[AxisValue]], mode: Mode | None = None) -> str:
        fields = [f'$mode = "{mode}"'] if mode and len(self.kernels) > 1 else []
        for trait, values in box.items():
            if len(values) < len(self._values(trait)):
                fields.append(f"{_axis(trait)} = {_toml(values if values[1:] else values[0])}")
        return f"{{ {', '.join(fields)} }}" if fields else ""


def _modes(cases: Sequence[Case]) -> tuple[Mode, ...]:
    reducing = [case.graph.reductions[0] for case in cases if case.graph.reductions]
    if not reducing:
        return ("flat", "broadcast") if any(len(c.graph.inputs) > 1 for c in cases) else ("flat",)
    if len(reducing) < len(cases):
        message = "the formula reduces on some branches, but not on all"
        raise Unschedulable(message, "make two operators of it", reducing[0].place)
    return "rows", "long"


def _axis(trait: Trait) -> str:
    forms = {"dtype": "${}_dtype", "presence": "$has_{}", "attribute": "{}"}
    return forms[trait.kind].format(trait.name)


def _toml(value: object) -> str:
    return literal(as_toml(value))
