"""The host's code that follows from the signatures alone: which dtype each output has."""

from __future__ import annotations

from collections.abc import Sequence

from opkit.emit.ascendc import framing, support_text
from opkit.emit.cpp import names, text
from opkit.emit.cpp.text import Block, Line, Node
from opkit.emit.literals import ge_dtype
from opkit.spec.dtypes import DType
from opkit.spec.operator import OpSpec, Port, Presence

_MAY_THROW = ("CountOutputs", "FirstOutput")
_GETTERS = {
    Presence.REQUIRED: "GetRequiredInputDataType({})",
    Presence.OPTIONAL: "GetOptionalInputDataType({})",
    Presence.DYNAMIC: "GetDynamicInputDataType({}, 0)",
}


def dtype_tests(spec: OpSpec) -> str:
    """`IsFloat` and `IsInteger`, for the support header."""
    chunks = []
    for name, test in (("IsFloat", "is_float"), ("IsInteger", "is_integer")):
        used = {dtype for port in spec.ports for dtype in spec.dtypes_of(port.name)}
        dtypes = (d for d in DType if getattr(d, test) and (d.numpy_name or d in used))
        body = Line(f"return {' || '.join(f'dtype == {ge_dtype(each)}' for each in dtypes)};")
        code = text.function([], [f"inline bool {name}(ge::DataType dtype)"], [body])
        chunks.append(support_text.chunk(name, code))
    return "".join(chunks)


def output_position(spec: OpSpec, index: int) -> str:
    """Where an output of the OpDef is among the tensors that a call has."""
    is_fixed = all(port.presence is Presence.REQUIRED for port in spec.outputs[:index])
    return str(index) if is_fixed else f"FirstOutput(context, {index})"


def infer_dtypes(spec: OpSpec) -> str:
    fields = names.all_unique((port.name for port in spec.inputs), {"context", "item", "error"})
    body: list[Node] = []
    for index, port in enumerate(spec.outputs):
        position = output_position(spec, index)
        if port.presence is Presence.DYNAMIC:
            position += " + item"
        dtype = _dtype_of(spec, port, fields, f"context->GetOutputDataType({position})")
        line, count = (
            Line(f"context->SetOutputDataType({position}, {dtype});"),
            f"CountOutputs(context, {index})",
        )
        heads = {
            Presence.OPTIONAL: f"if ({count} > 0)",
            Presence.DYNAMIC: f"for (size_t item = 0; item < {count}; ++item)",
        }
        body.append(Block(heads[port.presence], [line]) if port.presence in heads else line)
    mentioned = names.identifiers("\n".join(text.layout(body)))
    reads = [
        Line(
            f"const ge::DataType {fields[port.name]} = "
            f"context->{_GETTERS[port.presence].format(index)};"
        )
        for index, port in enumerate(spec.inputs)
        if fields[port.name] in mentioned
    ]
    signature = "InferDtypes(gert::InferDataTypeContext* context)"
    return framing.guarded(signature, [*reads, *body], not mentioned.isdisjoint(_MAY_THROW))


def _dtype_of(spec: OpSpec, output: Port, fields: dict[str, str], asked: str) -> str:
    """Where the inputs leave a choice, the caller's stands if it is one of them."""

    def column(port: Port) -> list[DType]:
        return [signature.types[port.name].dtype for signature in spec.signatures]

    wanted = column(output)
    if len(set(wanted)) == 1:
        return ge_dtype(wanted[0])
    sure = [port for port in spec.inputs if port.presence is not Presence.OPTIONAL]
    for port in sure:
        if column(port) == wanted:
            return fields[port.name]
    telling: list[Port] = []
    for port in sure:
        if _spread(spec, output, [*telling, port]) < _spread(spec, output, telling):
            telling.append(port)
    choices = _choices(spec, output, telling)
    arms = []
    for key, dtypes in choices.items():
        tests = (f"{fields[p.name]} == {ge_dtype(d)}" for p, d in zip(telling, key, strict=True))
        arms.append((" && ".join(tests), _preferred(dtypes, asked)))
    return "".join(f"{test} ? {dtype} : " for test, dtype in arms[:-1]) + arms[-1][1]


def _choices(
    spec: OpSpec, output: Port, ports: Sequence[Port]
) -> dict[tuple[DType, ...], list[DType]]:
    """The output's dtypes, by those of some inputs."""
    found: dict[tuple[DType, ...], dict[DType, None]] = {}
    for signature in spec.signatures:
        key = tuple(signature.types[port.name].dtype for port in ports)
        found.setdefault(key, {})[signature.types[output.name].dtype] = None
    return {key: list(dtypes) for key, dtypes in found.items()}


def _spread(spec: OpSpec, output: Port, ports: Sequence[Port]) -> int:
    """The dtypes still possible, summed over the signatures, once some inputs' are known."""
    choices = _choices(spec, output, ports)
    keys = (tuple(s.types[port.name].dtype for port in ports) for s in spec.signatures)
    return sum(len(choices[key]) for key in keys)


def _preferred(dtypes: list[DType], asked: str) -> str:
    if len(dtypes) == 1:
        return ge_dtype(dtypes[0])
    return f"AskedOrFirst({asked}, {{{', '.join(map(ge_dtype, dtypes))}}})"
