"""The operators that a model can be lowered onto, and fitting a step to one."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from opkit.device.arithmetic import Array
from opkit.graph.program import PLAIN, TRANS_DATA, Step, Value
from opkit.readers.discovery import Source, library
from opkit.runtime.calls import candidates, choose_soc, make_call, name_arguments
from opkit.runtime.execution import output_shapes
from opkit.runtime.package import Package
from opkit.runtime.protocol import Call, Shape, by_label, port_of
from opkit.spec.creators import Creator
from opkit.spec.errors import InputError, KernelError
from opkit.spec.findings import Unread, shown
from opkit.spec.layouts import Layout
from opkit.spec.operator import OpSpec, Signature
from opkit.spec.socs import Soc
from opkit.spec.words import listing
from opkit.testing.values.drawing import hollow


class Fit(NamedTuple):
    package: Package
    call: Call
    shapes: Mapping[str, Shape]
    """Of the outputs, by label."""


class Catalogue:
    """A user's package stands in for the library's of the same name. Each is loaded once needed."""

    def __init__(
        self, soc: Soc, sources: Sequence[Source] = (), timeout: float | None = None
    ) -> None:
        self.soc, self.timeout = soc, timeout
        self.unread: list[Unread] = []
        self._named: dict[str, list[Source]] = {}
        self._specs: dict[Source, OpSpec] = {}
        self._packages: dict[Source, Package] = {}
        self._fits: dict[Hashable, Fit] = {}
        self._library = library()
        for source in sources:
            if source.kind == "package" and source not in self._library.values():
                reading = source.read(code=False)
                self._named.setdefault(reading.name, []).append(source)
                if reading.spec:
                    self._specs[source] = reading.spec
                else:
                    why = "it has an error, so its creators are not known; run `opkit check`"
                    self.unread.append(Unread(source.path, why))

    @property
    def claimed(self) -> set[tuple[str, str]]:
        """The domain and the type of each node that a user's creator is for."""
        return {(c.domain, c.node) for spec in self._specs.values() for c in spec.creators}

    @property
    def own(self) -> dict[str, Source]:
        """The user's operators that have been loaded, by name."""
        loaded = self._packages.items()
        return {p.spec.name: source for source, p in loaded if source not in self._library.values()}

    def own_among(self, launches: Iterable[Step]) -> dict[str, Source]:
        """Those that some launches run, alone or fused."""
        used = {member.operator for step in launches for member in step.members or [step]}
        return {name: source for name, source in self.own.items() if self._packages[source] in used}

    def creators(self, domain: str, node: str) -> list[tuple[Creator, Source | None]]:
        """With their operators, the most particular first. Raises KernelError if two clash."""
        found = [
            (creator, source, spec)
            for source, spec in self._specs.items()
            for creator in spec.creators
            if (creator.domain, creator.node) == (domain, node)
        ]
        if not found:
            return []
        from opkit.rules.package.creators import find_rivals, offers_of, operators_for

        offers = (list(offers_of(s.path, replace(spec, creators=(c,)))) for c, s, spec in found)
        if clashes := [finding for findings in find_rivals(offers) for finding in findings]:
            raise KernelError(*clashes)
        found.sort(key=lambda each: (-len(each[0].when), -each[0].since))
        return [(c, operators_for(source.path, spec).get(c.operator)) for c, source, spec in found]

    def package(self, op: str | Source) -> Package:
        """Raises KernelError if it is broken."""
        if isinstance(op, str):
            op, *others = sources = self._named.get(name := op) or [self._library[op]]
            if others:
                paths = listing(shown(source.path) for source in sources)
                raise InputError(f"{name} could mean {paths}; choose with --ops")
        if op not in self._packages:
            self._packages[op] = Package(op, self.timeout)
        return self._packages[op]

    def fit(
        self,
        package: Package,
        inputs: Mapping[str, Value],
        attributes: Mapping[str, Any],
        wishes: Mapping[str, str],
    ) -> Fit:
        """Choose a signature and infer the shapes. Raises InputError if the operator refuses."""
        key = package, *wishes.items(), *outline(package.spec, inputs, attributes)
        if key not in self._fits:
            spec = package.spec
            signatures = candidates(spec, choose_soc(spec, self.soc.name), wishes)
            call = self.call(spec, signatures, placeholders(inputs), attributes)
            self._fits[key] = Fit(package, call, by_label(output_shapes(package, call)))
        return self._fits[key]

    def bound(self, step: Step, wishes: Mapping[str, str] | None = None) -> Step:
        """The step with the operator of its name."""
        fit = self.fit(self.package(step.op), step.inputs, step.attributes, wishes or {})
        return replace(step, operator=fit.package, signature=fit.call.signature)

    def conversion(self, value: Value, source: Layout, target: Layout) -> Step:
        """Between a plain and a stored layout. Raises InputError if `trans_data` refuses."""
        plain = Layout.NCHW if Layout.NC1HWC0 in (source, target) else PLAIN
        x, y = (str(plain if layout is PLAIN else layout) for layout in (source, target))
        step = Step(TRANS_DATA, {"x": value}, {"y": replace(value)}, ())
        return self.bound(step, {"x": x, "y": y})

    def call(
        self,
        spec: OpSpec,
        signatures: Sequence[Signature],
        arrays: Mapping[str, Array],
        attributes: Mapping[str, Any],
    ) -> Call:
        arguments = dict(attributes)
        for label, array in arrays.items():
            if (port := port_of(label)) == label:
                arguments[port] = array
            else:
                arguments.setdefault(port, []).append(array)
        return make_call(
            spec, self.soc, signatures, name_arguments(spec, (), arguments), self.timeout
        )


def placeholders(inputs: Mapping[str, Value]) -> dict[str, Array]:
    """Arrays that are enough for shape inference and tiling."""
    return {
        label: hollow(label, value.shape, value.dtype) if value.constant is None else value.constant
        for label, value in inputs.items()
    }


def outline(
    spec: OpSpec, inputs: Mapping[str, Value], attributes: Mapping[str, Any]
) -> Iterator[Hashable]:
    """All that the host sees of a call."""
    read = {port.name for port in spec.inputs if port.value_dependent}
    for label, value in inputs.items():
        yield label, value if port_of(label) in read else (value.dtype, value.shape)
    yield repr(attributes)
