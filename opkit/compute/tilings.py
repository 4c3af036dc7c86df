"""Writing the host's side: the shape rule, and a strategy for each way to tile."""

from __future__ import annotations

import json
from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import partial

from opkit.compute.cases import Case, Trait, by_case, spelled_value
from opkit.compute.graph import Graph, Level
from opkit.compute.kernels import Kernel, Mode
from opkit.compute.source import indented, literal
from opkit.compute.terms import Scalar, expression
from opkit.spec.dtypes import DType
from opkit.spec.operator import OpSpec, Port, Presence
from opkit.spec.scheduled import Line
from opkit.spec.socs import MAX_RANK, REPEAT
from opkit.spec.words import listing

STRUCTS: dict[Mode, str] = {
    "flat": "FlatTiling",
    "broadcast": "BroadcastTiling",
    "rows": "RowsTiling",
    "long": "RowsTiling",
}
_ABOUT = {
    "flat": "No input is broadcast, so shapes do not matter.",
    "broadcast": "Each input's part of a tile is loaded once, and stretched in UB.",
    "rows": "A tile holds whole rows.",
    "long": "A core goes over a row in pieces, once for each stage of reductions.",
}


class Host:
    """`keyed` holds the attributes that are axes of the key."""

    def __init__(
        self,
        spec: OpSpec,
        cases: Sequence[Case],
        kernels: Mapping[Mode, Mapping[Graph, Kernel]],
        keyed: Sequence[Trait],
    ) -> None:
        self.spec, self.cases, self.kernels, self.keyed = spec, cases, kernels, keyed
        self.words = {
            name: list(dict.fromkeys(str(case.traits[Trait("attribute", name)]) for case in cases))
            for name in (each.name for each in spec.attributes if each.type == "str")
        }
        self.inputs = [p.name for p in spec.inputs if any(p.name in c.graph.inputs for c in cases)]
        self.numbers = [each for each in spec.attributes if each.type in ("int", "float")]
        self.parameters = [
            *(parameter(port, "$Tensor") for port in spec.inputs),
            *(f"{each.name}: {each.type}" for each in spec.attributes),
        ]

    def blocks(self) -> Iterator[list[Line]]:
        yield from (self._struct(mode) for mode in self.kernels if mode != "long")
        several = len(self.spec.outputs) > 1
        result = f"tuple[{', '.join('$Shape' for _ in self.spec.outputs)}]" if several else "$Shape"
        yield self._function("infer", [], result, list(self._infer()))
        for mode in self.kernels:
            declines = mode in ("flat", "rows") and len(self.kernels) > 1
            body = [f'"""{_ABOUT[mode]}"""', *self._strategy(mode, declines)]
            result = "$Plan | $Decline" if declines else "$Plan"
            yield [Line("@$strategy"), *self._function(f"${mode}", ["$host: $Host"], result, body)]

    def _function(self, name: str, first: list[str], result: str, body: list[str]) -> list[Line]:
        typed = [
            f"{p.name}: $Output"
            for p in self.spec.outputs
            if any(f"{p.name}.dtype" in line for line in body)
        ]
        parameters = [*first, *self.parameters]
        if typed:
            parameters += "*", *typed
        return [Line(f"def {name}({', '.join(parameters)}) -> {result}:"), *indented(body)]

    def _struct(self, mode: Mode) -> list[Line]:
        fields = ["$total: int", "$per_core: int"] if mode == "flat" else ["$cut: $Cut"]
        if mode == "rows":
            fields.append("$per_row: $Extents")
        fields += (f"{name}: $Extents" for name in self._parts(mode))
        fields += ["$tile: int", *(f"{each.name}: {each.type}" for each in self.numbers)]
        return [Line("@$struct"), Line(f"class ${STRUCTS[mode]}:"), *indented(fields)]

    def _parts(self, mode: Mode) -> list[str]:
        return self.inputs if mode != "flat" and len(self.inputs) > 1 else []

    def _infer(self) -> Iterator[str]:
        for name, words in self.words.items():
            accepted = listing(map(repr, words), "or").replace("{", "{{").replace("}", "}}")
            message = f"{name} is '{{{name}}}', but must be {literal(accepted)}"
            yield _require(Trait("attribute", name).test(words), message)
        yield from by_case(self.cases, _requirements)
        yield from by_case(self.cases, self._shape)
        yield from by_case(self.cases, self._shape_rules)
        yield from by_case(self.cases, _output_shapes)

    def _broadcast(self, graph: Graph, target: str, names: Collection[str]) -> Iterator[str]:
        first, *others = (name for name in self.inputs if name in names)
        shape, label = _padded(graph, first), first
        for name in others:
            arguments = f'{shape}, {_padded(graph, name)}, "{label}", "{name}"'
            yield f"{target} = $broadcast_shape({arguments})"
            shape, label = target, f"{label} with {name}"
        if not others:
            yield f"{target} = {shape}"

    def _shape(self, case: Case) -> Iterator[str]:
        return self._broadcast(case.graph, "$shape", case.graph.inputs)

    def _shape_rules(self, case: Case) -> Iterator[str]:
        graph, everything = case.graph, frozenset(case.graph.inputs)
        for name in (name for name in self.inputs if name in everything - graph.per_element):
            if name in graph.dropped:
                message = f"{name} has rank {MAX_RANK}, which leaves no room for the reduced axis"
                yield _require(f"{name}.rank < {MAX_RANK}", message)
            else:
                message = f"{name} has shape {{{name}.shape}}, but its last extent must be 1"
                message += ", as it meets only the results of reductions"
                yield _require(f"$extent_from_end({name}.shape, 0) == 1", message)
        if graph.reductions:
            yield _require("len($shape) > 0", "a scalar has no axis to reduce")
            if any(term.op != "row_sum" for term in graph.reductions):
                message = "the shape {$shape} has empty rows, which have no maximum or minimum"
                yield _require("$shape[-1] > 0", message)
        spanning = [term.sources[0] for term in graph.reductions]
        spanning += (
            t for t in graph.outputs.values() if spanning and graph.level(t) is Level.ELEMENT
        )
        for names in dict.fromkeys(graph.direct[term] for term in spanning):
            if names != everything:
                yield from self._broadcast(graph, "$own", names)
                ours = listing(name for name in self.inputs if name in names)
                message = f"the rows of {ours} {{$own}} must be as long as those of {{$shape}}"
                yield _require("$own[-1:] == $shape[-1:]", message)
        for name, term in graph.outputs.items():
            if (names := graph.inputs_of(term)) != everything:
                yield from self._broadcast(graph, "$own", names)
                message = f"{name} comes from the shape {{$own}}, but the inputs span {{$shape}}"
                yield _require("$own == $shape", message)

    def _strategy(self, mode: Mode, declines: bool) -> Iterator[str]:
        yield from by_case(self.cases, self._shape)
        if mode != "long":
            yield "$total = $product($shape)"
        if mode == "flat" and declines:
            yield from by_case(self.cases, self._unless_broadcast)
        yield from self._limit(mode)
        if mode != "long":
            yield f"$per_core, {'$cores' if mode == 'flat' else '_'} = $split($host, $total)"
        numbers = [each.name for each in self.numbers]
        if mode == "flat":
            fields = ["$total", "$per_core", "min($limit, $per_core)", *numbers]
            yield f"$tiling = $FlatTiling({', '.join(fields)})"
        else:
            yield from self._cut(mode)
            yield from by_case(self.cases, partial(self._fill_struct, mode, numbers))
            items = "$product($shape[:-1])" if mode == "long" else "$cut.count"
            yield f"$cores = $cores_for($host, {items})"
        axes = [f'$mode="{mode}"'] if len(self.kernels) > 1 else []
        axes += (f"{name}={_chosen(name, self.words.get(name))}" for _, name in self.keyed)
        key = f", $Key({', '.join(axes)})" if axes else ""
        yield f"return $Plan($tiling, $cores{key})"

    def _unless_broadcast(self, case: Case) -> Iterator[str]:
        if len(names := [name for name in self.inputs if name in case.graph.inputs]) > 1:
            yield f"if min({', '.join(f'{name}.size' for name in names)}) < $total:"
            yield '    return $Decline("an input is broadcast")'

    def _limit(self, mode: Mode) -> Iterator[str]:
        kernels = self.kernels[mode]

        def queued(case: Case) -> Iterator[str]:
            queues = kernels[case.graph].queues.items()
            double = [f"{name}.dtype.size" for name, buffers in queues if buffers == 2]
            sizes = [f"{name}.dtype.size" for name, buffers in queues if buffers == 1]
            if double:
                both = f"({' + '.join(double)})" if len(double) > 1 else double[0]
                sizes.insert(0, f"2 * {both}")
            yield f"$queued = {' + '.join(sizes)}"

        yield "# The bytes of UB for each element of a tile."
        yield from by_case(self.cases, queued)
        arguments = "$host, $queued"
        if any(kernel.work_bytes for kernel in kernels.values()):
            yield from by_case(self.cases, lambda c: [f"$working = {kernels[c.graph].work_bytes}"])
            arguments += " + $working"
        if reserved := max(kernel.reserved_bytes for kernel in kernels.values()):
            arguments += f", reserved={reserved}"
        yield f"$limit = $tile_length({arguments})"

    def _cut(self, mode: Mode) -> Iterator[str]:
        if mode == "rows":
            yield "$pitch = $align_up($shape[-1], $ROW_LANES)"
            yield "if not 0 < $pitch <= $limit:"
            yield '    return $Decline(f"a tile holds rows of 1 to {$limit} elements")'

        def breaks(case: Case) -> Iterator[str]:
            names = [name for name in self.inputs if name in case.graph.inputs]
            parts: list[str] = []
            if len(names) > 1:
                parts += (f"$axis_breaks({_padded(case.graph, name)}, $shape)" for name in names)
            if mode != "broadcast":
                parts.append("2")  # the reduced axis merges with no other
            first, *others = parts or ["0"]
            yield f"$breaks = {first}"
            yield from (f"$breaks |= {part}" for part in others)

        yield from by_case(self.cases, breaks)
        yield "$extents = $merged_extents($shape, $breaks)"
        if mode == "rows":
            yield "$most = min($limit // $pitch, $ceil_div($per_core, $shape[-1]))"
            yield "$cut = $cut_tiles($extents, $most * $shape[-1], innermost=1)"
            yield f"$tile = $align_up($cut.length // $shape[-1] * $pitch, {REPEAT})"
        else:
            bounds = "$limit, outermost=0" if mode == "long" else "min($limit, $per_core)"
            yield f"$cut = $cut_tiles($extents, {bounds})"
            yield f"$tile = $align_up($cut.length, {REPEAT})"

    def _fill_struct(self, mode: Mode, numbers: list[str], case: Case) -> Iterator[str]:
        fields = ["$cut"]
        if mode != "broadcast":
            fields.append("$merged_extents($shape[:-1] + (1,), $breaks)")
        for name in self._parts(mode):
            extents = f"$merged_extents({_padded(case.graph, name)}, $breaks)"
            fields.append(extents if name in case.graph.inputs else "$extents")
        yield f"$tiling = ${STRUCTS[mode]}({', '.join([*fields, '$tile', *numbers])})"


def parameter(port: Port, kind: str) -> str:
    is_optional = port.presence is Presence.OPTIONAL
    return f"{port.name}: {kind} | None" if is_optional else f"{port.name}: {kind}"


def _require(condition: str, message: str) -> str:
    text = json.dumps(message, ensure_ascii=False)
    prefix = "f" if "{" in message or "}" in message else ""
    return f"$require({condition}, {prefix}{text})"


def _requirements(case: Case) -> Iterator[str]:
    for condition, message in case.requirements:
        yield _require(expression(condition), message)
    least, greatest = DType.i32.limits
    whole = (term for term in case.graph.terms if term.dtype is DType.i32)
    for number in dict.fromkeys(o for t in whole for o in t.operands if isinstance(o, Scalar)):
        text = expression(number)
        if " if " not in text:
            yield _require(
                f"{least} <= {text} <= {greatest}", f"{text} is {{{text}}}, which i32 cannot hold"
            )


def _padded(graph: Graph, name: str) -> str:
    """An input's shape, with the axis that the formula reduces."""
    return f"{name}.shape + (1,)" if name in graph.dropped else f"{name}.shape"


def _output_shapes(case: Case) -> Iterator[str]:
    def shape(name: str) -> str:
        if case.graph.level(case.graph.outputs[name]) is Level.ELEMENT:
            return "$shape"
        return "$shape[:-1]" if name in case.graph.dropped else "$shape[:-1] + (1,)"

    yield f"return {', '.join(map(shape, case.graph.outputs))}"


def _chosen(name: str, words: Sequence[str] | None) -> str:
    """An attribute's value, with each string written out so that `opkit check` can see it."""
    if words is None:
        return name
    *firsts, last = map(spelled_value, words)
    return "".join(f"{word} if {name} == {word} else " for word in firsts) + last
