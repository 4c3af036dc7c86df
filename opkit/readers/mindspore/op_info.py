"""One chain of builder calls to a `Reading`."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from opkit.readers.mindspore.chains import UNKNOWN, Call, Chain, Member, Module
from opkit.readers.mindspore.data_types import DTYPE_NAMES, FORMAT_NAMES, MEMBERS, tensor_type
from opkit.readers.mindspore.functions import implementation
from opkit.readers.mindspore.methods import METHODS, ROW
from opkit.readers.mindspore.model import (
    KERNEL_NAME,
    Attr,
    Cell,
    OpInfo,
    Row,
    Tensor,
)
from opkit.readers.model import Build, Code, Reading, tensor_names
from opkit.spec.attributes import ATTRIBUTE_TYPES, Attribute
from opkit.spec.findings import Finding, Location, Severity, Unread
from opkit.spec.keys import Selection
from opkit.spec.operator import OpSpec, Port, Presence, Reference, Signature, Variant
from opkit.spec.words import counted, suggest

_TYPE_NAMES = {str: "text", int: "an integer", bool: "True or False", tuple: "a list"}
_PRESENCES = {presence.value: presence for presence in Presence}


def read_chain(module: Module, chain: Chain, with_code: bool) -> Reading:
    reader = _Reader(module, chain)
    info = reader.read()
    spec = reader.spec(info)
    return Reading(
        chain.label,
        "mindspore",
        module.file,
        spec,
        (_build(spec, info),) if with_code else (),
        tuple(reader.findings),
        tuple(reader.unread),
        op_info=info,
    )


class _Reader:
    def __init__(self, module: Module, chain: Chain) -> None:
        self._module, self._chain = module, chain
        self.findings: list[Finding] = []
        self.unread: list[Unread] = []
        self._is_whole = not chain.doubt

    def _at(self, line: int) -> Location:
        return Location(self._module.file, line)

    def _report(self, rule: str, line: int, message: str, advice: str, sure: bool = True) -> None:
        severity = Severity.ERROR if sure else Severity.WARNING
        self.findings.append(Finding(rule, self._at(line), message, (), advice, severity))

    def _give_up(self, reason: str) -> None:
        self.unread.append(Unread(self._module.file, f"{self._chain.label}: {reason}"))

    def read(self) -> OpInfo:
        chain = self._chain
        if chain.doubt:
            self._give_up(chain.doubt)
        elif chain.decorates and not chain.is_finished:
            message = "the decorator gets the builder, and not its result"
            self._report("invalid-op-info", chain.start.line, message, "end with .get_op_info()")
        name = self._bound(chain.start, {"op_name": str}).get("op_name")
        tensors: dict[str, list[Tensor]] = {"input": [], "output": []}
        attrs, rows, settings = list[Attr](), list[Row](), dict[str, tuple[Any, Location]]()
        for call in chain.calls:
            here = self._at(call.line)
            if call.method == ROW:
                rows += self._row(call, sum(map(len, tensors.values())))
            elif (parameters := METHODS[chain.builder].get(call.method)) is None:
                self._unknown_method(call)
            elif call.method in tensors:
                given = self._bound(call, parameters)
                own = tensors[call.method]
                label = given.get("name", f"{call.method}{len(own)}")
                own.append(Tensor(given.get("index"), label, given.get("param_type"), here, given))
            elif call.method == "attr":
                given = self._bound(call, parameters)
                label = given.get("name", f"attr{len(attrs)}")
                attrs.append(
                    Attr(label, given.get("param_type"), given.get("value_type"), here, given)
                )
            elif given := self._bound(call, parameters):
                value = next(iter(given.values()))
                if call.method == "unknown_shape_formats":  # the only one that adds up
                    value = (*settings.get(call.method, [()])[0], value)
                settings[call.method] = value, here
        values = {method: value for method, (value, _) in settings.items()}
        info = OpInfo(
            chain.builder,
            name,
            self._at(chain.start.line),
            tuple(tensors["input"]),
            tuple(tensors["output"]),
            tuple(attrs),
            tuple(rows),
            self._is_whole,
            Reference(*settings[KERNEL_NAME]) if KERNEL_NAME in settings else None,
            values.get("dynamic_shape", False),
            values.get("target", ""),
            values,
            moves_inputs="real_input_index" in values or "input_to_attr_index" in values,
        )
        return self._with_functions(info)

    def _unknown_method(self, call: Call) -> None:
        # Only a warning, since another release may have it.
        advice = suggest(call.method, METHODS[self._chain.builder])
        message = f"{self._chain.builder} has no method `{call.method}`"
        self._report("invalid-op-info", call.line, message, advice, sure=False)
        self._is_whole = False

    def _bound(self, call: Call, parameters: Mapping[str, type]) -> dict[str, Any]:
        """A call's arguments by name, without those that are None, wrong or unknown."""
        args = call.args or ()
        if len(args) > len(parameters):
            message = f"{call.method} takes {counted(len(parameters), 'argument')}, not {len(args)}"
            advice = f"it is {call.method}({', '.join(parameters)})"
            self._report("invalid-op-info", call.line, message, advice)
        given = dict(zip(parameters, args, strict=False)) | dict(call.keywords)
        if call.args is None or any(given.get(name) is UNKNOWN for name in parameters):
            self._give_up(f"an argument of {call.method} on line {call.line} is not a constant")
        bound = {}
        for name, kind in parameters.items():
            if isinstance(value := given.get(name), kind):
                bound[name] = value
            elif value is not None and value is not UNKNOWN:
                message = f"`{name}` must be {_TYPE_NAMES[kind]}, not {_spelled(value)}"
                advice = f"it is {call.method}({', '.join(parameters)})"
                self._report("invalid-op-info", call.line, message, advice)
        if call.method in ("input", "output", "attr"):  # these pass other keywords through
            bound |= {name: value for name, value in given.items() if name not in parameters}
        return bound

    def _row(self, call: Call, tensors_before: int) -> Iterator[Row]:
        if call.args is None or any(map(_is_unknown, call.args)):
            self._give_up(f"the row on line {call.line} is not made of constants")
        if call.args is not None:
            cells = tuple(self._cell(value, call.line) for value in call.args)
            yield Row(cells, tensors_before, self._at(call.line))

    def _cell(self, value: object, line: int) -> Cell | None:
        match value:
            case Member(name) if name in MEMBERS:
                return MEMBERS[name]
            case Member(name, line):
                message = f"DataType has no member {name}"
                self._report("invalid-data-type", line, message, suggest(name, MEMBERS))
            case (str(dtype), str(form)) | (str(dtype), str(form), str()):
                if dtype and dtype not in DTYPE_NAMES:
                    advice = suggest(dtype, DTYPE_NAMES)
                    self._report("invalid-data-type", line, f"unknown dtype {dtype!r}", advice)
                elif form and form not in FORMAT_NAMES:
                    message, advice = f"unknown format {form!r}", suggest(form, FORMAT_NAMES)
                    self._report("invalid-data-type", line, message, advice, sure=False)
                else:
                    return Cell(*value)
            case _ if not _is_unknown(value):
                message = f"{_spelled(value)} is not a pair of a dtype and a format"
                advice = "use a member of DataType, such as DataType.F16_Default"
                self._report("invalid-data-type", line, message, advice)
        return None

    def _with_functions(self, info: OpInfo) -> OpInfo:
        file, nodes = self._module.file, self._module.functions
        decorated = implementation(file, node) if (node := self._chain.decorates) else None
        if info.kernel_name is None:
            return replace(info, decorated=decorated, kernel=decorated)
        if (name := info.kernel_name.name) in nodes:
            return replace(info, decorated=decorated, kernel=implementation(file, nodes[name]))
        if name in self._module.names:
            self._give_up(f"{name} is not defined by a `def` in this file")
            return info
        return replace(info, decorated=decorated, kernel=decorated)

    def spec(self, info: OpInfo) -> OpSpec:
        names = _distinct(info)
        ports = [
            Port(name, tensor.location, _PRESENCES.get(tensor.param_type or "", Presence.REQUIRED))
            for name, tensor in zip(names, (*info.inputs, *info.outputs), strict=True)
        ]
        attributes = tuple(
            Attribute(
                attr.name,
                ATTRIBUTE_TYPES.get(attr.value_type or "") or attr.value_type or "",
                attr.param_type != "optional",
                None,
                attr.location,
            )
            for attr in info.attrs
        )
        socs = (((info.target or "any") if info.builder == "CustomRegOp" else "ascend").lower(),)
        label, split = self._chain.label, len(info.inputs)
        inputs, outputs = tuple(ports[:split]), tuple(ports[split:])
        signatures = tuple(self._signatures(info.rows, names, socs))
        return OpSpec(label, label, info.location, socs, inputs, outputs, attributes, signatures)

    def _signatures(
        self, rows: Sequence[Row], names: Sequence[str], socs: tuple[str, ...]
    ) -> Iterator[Signature]:
        first: dict[object, tuple[Cell | None, ...]] = {}
        for row in rows:
            cells = [cell for cell in row.cells if cell]
            if not names or not len(cells) == len(row.cells) == len(names):
                continue  # that is reported, or unread
            types = tuple(filter(None, map(tensor_type, cells)))
            if len(types) < len(cells):
                self._give_up(f"the row on line {row.location.line} has a type that opkit lacks")
            elif first.setdefault(types, row.cells) == row.cells:  # a tuple's row is no repeat
                yield Signature(dict(zip(names, types, strict=True)), socs, row.location)


def _build(spec: OpSpec, info: OpInfo) -> Build:
    """There are no keys: the one kernel is compiled for each shape as it comes."""
    if info.kernel is None or not info.is_whole:
        return Build(spec, None)
    function = info.kernel.function
    # Inputs are passed by position, and the rules know a parameter by its tensor's name.
    positional = (parameter for parameter in function.parameters if not parameter.keyword_only)
    inputs = zip(positional, () if info.moves_inputs else spec.inputs, strict=False)
    kernel = function._replace(parameters=tuple(p._replace(name=port.name) for p, port in inputs))
    variant = Variant(
        Selection({}, info.location), None, Reference(function.name, function.location)
    )
    return Build(replace(spec, variants=(variant,)), Code(kernels={function.name: kernel}))


def _distinct(info: OpInfo) -> list[str]:
    """A name for each tensor in a signature. They go by their indexes, so one may come twice."""
    names = tensor_names([t.name for t in info.inputs], [t.name for t in info.outputs])
    return [f"{name}.{i}" if name in names[:i] else name for i, name in enumerate(names)]


def _is_unknown(value: object) -> bool:
    return value is UNKNOWN or (isinstance(value, tuple) and UNKNOWN in value)


def _spelled(value: object) -> str:
    if isinstance(value, Member):
        return f"DataType.{value.name}"
    return "a sequence" if isinstance(value, tuple) else f"{value!r:.40}"
