"""op_host: shape inference and tiling, around the operator's own `infer` and strategies."""

from __future__ import annotations

import ast

from opkit.emit.ascendc import framing, support_text
from opkit.emit.ascendc.dtype_inference import dtype_tests, infer_dtypes, output_position
from opkit.emit.ascendc.host_library import HOST_FIELDS, HostLibrary
from opkit.emit.ascendc.keys import Keys
from opkit.emit.ascendc.registration import ATTRIBUTES
from opkit.emit.cpp import arithmetic, containers, names, text
from opkit.emit.cpp.functions import Function, translate
from opkit.emit.cpp.text import Block, Line, Node
from opkit.emit.cpp.unit import Shared, Unit
from opkit.emit.cpp.values import CType, Value
from opkit.emit.rendering import refuse
from opkit.portable.modules import Module, Symbol
from opkit.portable.types import fields
from opkit.spec.attributes import Attribute
from opkit.spec.keys import Axis
from opkit.spec.operator import Port, Presence
from opkit.spec.socs import SOCS

_STANDARD = (
    "algorithm cmath cstdint limits numeric optional sstream stdexcept string type_traits vector"
)
_INCLUDES = ('"log/log.h"', '"register/op_impl_registry.h"', '"tiling/platform/platform_ascendc.h"')
_SHAPE = CType("array", (CType("int"),), form="Shape")
_WRAPPERS = {Presence.OPTIONAL: "optional", Presence.DYNAMIC: "array"}
_READERS = {
    Presence.REQUIRED: "ReadInput",
    Presence.OPTIONAL: "FindInput",
    Presence.DYNAMIC: "ReadInputs",
}
OWN_NAMES = (
    "Arguments",
    "ReadArguments",
    "Call",
    "Host",
    "InferShapes",
    "InferDtypes",
    "PlanLaunch",
    "call",
)


def support_source() -> str:
    scalar = support_text.read("scalars.h").replace("CONSTEXPR", "constexpr")
    return "".join([support_text.long_tuples(), scalar, support_text.read("host.h")])


class HostSide:
    """One pass over the host's code, and the files that it gives."""

    def __init__(self, shared: Shared, keys: Keys, module: Module) -> None:
        self.spec, self._keys, self._shared, self._module = keys.spec, keys, shared, module
        self._library = HostLibrary(keys)
        self.unit = Unit(shared, self._library)
        self._scope = Function(self.unit, module)
        spec, defined = self.spec, shared.program.definitions(module)
        self._fields = names.all_unique(
            (*spec.parameters, *(p.name for p in spec.outputs)), shared.reserved
        )
        self._infer = defined["infer"]
        strategies = [s for s in defined.values() if shared.program.marker(s) == "strategy"]
        self._shapes = self._call(self._infer, [])
        self._plans = [self._call(each, [Value("host", CType("Host"))]) for each in strategies]
        self._takes_host = any("host" in names.identifiers(plan.code) for plan in self._plans)
        translate(self.unit, [self._infer, *strategies])

    def _type(self, item: Port | Attribute) -> CType:
        if isinstance(item, Attribute):
            scalar = CType(item.item_type or item.type)
            return CType("array", (scalar,), form="Shape") if item.item_type else scalar
        kind = _WRAPPERS.get(item.presence)
        return CType(kind, (CType("Tensor"),)) if kind else CType("Tensor")

    def _call(self, function: Symbol, first: list[Value]) -> Value:
        taken = self._scope.signature(function)
        items: tuple[Port | Attribute, ...] = (*self.spec.inputs, *self.spec.attributes)
        given = [*first, *(Value(f"args.{self._fields[i.name]}", self._type(i)) for i in items)]
        arguments = dict(zip(taken, given, strict=False))
        for name in list(taken)[len(given) :]:
            arguments[name] = Value(f"args.{self._fields[name]}", CType("Output"))
        return self._scope.invoke(function, arguments)

    def files(self, waits_for_all: bool, needs_workspace: bool) -> dict[str, str]:
        name, namespace, op = self.spec.name, self._shared.namespace, self.spec.type
        inference = text.paragraphs(self._infer_shapes(), infer_dtypes(self.spec))
        tiling = self._plan_launch(waits_for_all, needs_workspace)
        common = self.unit.text(self._shapes.code)
        own = {s: code for s, code in self.unit.text(tiling).items() if s not in common}
        if "stored_shape" in names.identifiers("\n".join(common.values())):
            message = "CANN's shape inference does not know stored shapes, which `infer` reads"
            refuse(self._infer.location, message, "read them in a strategy")
        rule, strategies = (self.unit.sections(each, self._module) for each in (common, own))
        rule = text.paragraphs(rule, self._arguments(f"{inference}\n{tiling}"))
        tiling = text.paragraphs(self._host(), self._call_struct(), strategies, tiling)
        mentioned = names.identifiers("\n".join([rule, inference, tiling])) | self.unit.features
        support = support_text.used_part(support_source() + dtype_tests(self.spec), mentioned)
        positions = [str(n) for n, port in enumerate(self.spec.inputs) if port.value_dependent]
        listed = f"InputsDataDependency({{{', '.join(positions)}}})"
        shapes_need = f".{listed}" * ("Values" in names.identifiers(rule))
        shapes = [f'"{name}_shapes.h"']
        return {
            f"op_host/{name}_host_support.h": framing.header(
                f"{name}_host_support.h",
                "Thin wrappers around the contexts of shape inference and tiling.",
                [*(f"<{each}>" for each in _STANDARD.split()), *_INCLUDES],
                namespace,
                support,
            ),
            f"op_host/{name}_shapes.h": framing.header(
                f"{name}_shapes.h",
                "What the operator accepts, and the shapes of its outputs.",
                [f'"{name}_host_support.h"', f'"../op_kernel/{name}_tiling_data.h"'],
                namespace,
                rule,
            ),
            f"op_host/{name}_infershape.cpp": framing.source(shapes, namespace, inference)
            + _registered(
                "ops",
                "",
                f"IMPL_OP_INFERSHAPE({op})",
                f".InferShape({namespace}::InferShapes)",
                f".InferDataType({namespace}::InferDtypes)",
                shapes_need,
            ),
            f"op_host/{name}_tiling.cpp": framing.source(
                [*shapes, f'"../op_kernel/{name}_tiling_key.h"'],
                namespace,
                tiling,
                ast.get_docstring(self._module.tree) or "",
            )
            + _registered(
                "optiling",
                _PARSE.replace("OP", op),
                f"IMPL_OP_OPTILING({op})",
                f".Tiling({namespace}::PlanLaunch)",
                f".TilingParse<{op}CompileInfo>(ParseFor{op})",
                f".Tiling{listed}" * bool(positions),
            ),
        }

    def _arguments(self, users: str) -> str:
        spec, scope, members, reads = self.spec, self._scope, [], []
        is_used = {name: f"args.{field}" in users for name, field in self._fields.items()}
        for index, port in enumerate(spec.inputs):
            members.append(f"{scope.spell(self._type(port))} {self._fields[port.name]};")
            reads.append(
                f"args.{self._fields[port.name]} = {_READERS[port.presence]}(context, {index});"
            )
        for index, attribute in enumerate(spec.attributes):
            members.append(f"{scope.spell(self._type(attribute))} {self._fields[attribute.name]};")
            reads.append(
                f"args.{self._fields[attribute.name]} = {self._attribute(index, attribute)};"
            )
        for index, port in enumerate(spec.outputs):
            if is_used[port.name]:
                members.append(f"Output {self._fields[port.name]};")
                read = f"ReadOutput(context, {output_position(spec, index)})"
                reads.append(f"args.{self._fields[port.name]} = {read};")
        attrs = 'const gert::RuntimeAttrs& attrs = Given(context->GetAttrs(), "the attributes");'
        body = [*[attrs] * bool(spec.attributes), "Arguments args;", *reads, "return args;"]
        heads = ["template <typename Context>", "Arguments ReadArguments(const Context* context)"]
        return text.paragraphs(
            text.struct("Arguments", map(Line, members), "What one call gives the operator."),
            text.function([], heads, map(Line, body)),
        )

    def _attribute(self, index: int, attribute: Attribute) -> str:
        kind, scope, type_ = ATTRIBUTES[attribute.type].op_def, self._scope, self._type(attribute)
        getters = {
            "String": "GetStr",
            "ListBool": "GetAttrPointer<gert::TypedContinuousVector<bool>>",
        }
        pointer = f"attrs.{getters.get(kind, f'Get{kind}')}({index})"
        reader = "ReadList" if attribute.item_type else "ReadAttr"
        item = scope.spell(type_.args[0] if type_.args else type_)
        code = f'{reader}<{item}>({pointer}, "{attribute.name}")'
        if attribute.required:
            return code
        items = attribute.default if attribute.item_type else [attribute.default]
        values = [
            self._library.constant(each)
            if isinstance(each, str)
            else arithmetic.literal(scope, each)
            for each in items
        ]
        default = (
            containers.array(scope, values, type_.args[0], "Shape") if type_.args else values[0]
        )
        return f"attrs.GetAttrNum() > {index} ? {code} : {default}"

    def _results(self) -> tuple[Line, list[Value]]:
        """The call of `infer`, and the shapes of each output."""
        scope, outputs = self._scope, self.spec.outputs
        scope.line, type_ = self._infer.node.lineno, self._shapes.type
        call = Line(f"const auto shapes = {self._shapes};")
        whole = Value("shapes", type_)
        parts = [whole] if len(outputs) == 1 else containers.parts(scope, whole, len(outputs))
        found = []
        for port, part in zip(outputs, parts, strict=True):
            kind = _WRAPPERS.get(port.presence)
            is_plain = not kind or (kind == "optional" and part.type.kind != kind)
            found.append(
                containers.convert(scope, part, _SHAPE if is_plain else CType(str(kind), (_SHAPE,)))
            )
        return call, found

    def _infer_shapes(self) -> str:
        call, results = self._results()
        unknown = Block(
            "for (size_t position = 0; position < context->GetComputeNodeOutputNum(); ++position)",
            [Line("SetShape(context, position, Shape{-2});")],
        )
        body: list[Node] = [
            Block("if (HasUnknownShapes(context))", [unknown, Line("return ge::GRAPH_SUCCESS;")]),
            Line("const Arguments args = ReadArguments(context);"),
            call,
        ]
        for index, (port, shape) in enumerate(zip(self.spec.outputs, results, strict=True)):
            position, count = output_position(self.spec, index), f"CountOutputs(context, {index})"
            if port.presence is Presence.DYNAMIC:
                size = f"{shape.atom}.Size()"
                message = f'"{port.name} needs ", {size}, " tensors"'
                body.append(Line(f"Require(static_cast<int64_t>({count}) == {size}, {message});"))
                each = Line(f"SetShape(context, {position} + item, {shape.atom}[item]);")
                body.append(
                    Block(f"for (int64_t item = 0; item < {shape.atom}.Size(); ++item)", [each])
                )
                continue
            line = Line(f"SetShape(context, {position}, {containers.content(self._scope, shape)});")
            tests = [f"{shape.atom}.has_value()"] * (shape.type.kind == "optional")
            tests += [f"{count} > 0"] * (port.presence is Presence.OPTIONAL)
            body.append(Block(f"if ({' && '.join(tests)})", [line]) if tests else line)
        return framing.guarded("InferShapes(gert::InferShapeContext* context)", body)

    def _plan_launch(self, waits_for_all: bool, needs_workspace: bool) -> str:
        call, results = self._results()
        checks = [
            Line(
                f"Require({shape.atom}.has_value() || CountOutputs(context, {index}) == 0, "
                f'"these arguments give no {port.name}, but the call has one");'
            )
            for index, (port, shape) in enumerate(zip(self.spec.outputs, results, strict=True))
            if shape.type.kind == "optional"
        ]
        inference = call if checks else Line(f"{self._shapes};")
        inference.comment = "a direct call skips shape inference, and with it these checks"
        host = ", ".join(
            self._host_field(name) for name in HOST_FIELDS if name in self._library.host_fields
        )
        axes = [self._axis(axis) for axis in self.spec.keys.axes if axis.source]
        reserved = "platform.GetLibApiWorkSpaceSize()" if waits_for_all or needs_workspace else "0"
        platform = 'platform(&Given(context->GetPlatformInfo(), "the platform"))'
        body: list[Node] = [
            Line("const Arguments args = ReadArguments(context);"),
            inference,
            *checks,
            Line(),
            *[Line(f"const platform_ascendc::PlatformAscendC {platform};")]
            * ("platform" in host + reserved),
            *[Line(f"const Host host{{{host}}};")] * self._takes_host,
            Line(f"const Call call{{{', '.join(['context', *axes])}}};"),
            Line(f"{'const ' * (len(self._plans) == 1)}Plan plan = {self._plans[0]};"),
            *(
                Block("if (plan.IsDeclined(context))", [Line(f"plan = {plan};")])
                for plan in self._plans[1:]
            ),
            Line(f"plan.Commit(context, {reserved});"),
            *[Line("context->SetScheduleMode(1);", "the cores wait for one another")]
            * waits_for_all,
        ]
        return framing.guarded("PlanLaunch(gert::TilingContext* context)", body)

    def _host_field(self, name: str) -> str:
        if HOST_FIELDS[name]:
            return HOST_FIELDS[name]
        limits = {soc.arch: soc.gm_gap_limit for soc in map(SOCS.parse, self.spec.socs)}
        if len(limits) == 1:
            return str(*limits.values())
        test = "platform.GetSocVersion() == platform_ascendc::SocVersion::ASCEND950"
        return f"{test} ? {limits[3510]} : {limits[2201]}"

    def _host(self) -> str:
        if not self._takes_host:
            return ""
        symbol = self._shared.lang("Host")
        assert symbol and isinstance(symbol.node, ast.ClassDef)
        comments, nodes = self._shared.comments_in(symbol.module), fields(symbol)
        members = (
            Line(
                f"int64_t {name};",
                " ".join(line.comment for line in comments.about(nodes[name], symbol.node.body))
                if name in ("cores", "ub_size", "max_row_gap")
                else "",
            )
            for name in HOST_FIELDS
            if name in self._library.host_fields
        )
        return text.struct("Host", members, ast.get_docstring(symbol.node))

    def _call_struct(self) -> str:
        axes = (axis for axis in self.spec.keys.axes if axis.source)
        members = [
            Line(f"uint64_t {self._keys.names[a.name]};", f"the {' of '.join(a.source or ())}")
            for a in axes
        ]
        about = "Where a plan goes, and the parts of its key that the call decides."
        return text.struct(
            "Call",
            [Line("gert::TilingContext* context;"), *members],
            about if members else "Where a plan goes.",
        )

    def _axis(self, axis: Axis) -> str:
        assert axis.source is not None
        source = axis.source
        if source.property == "presence":
            return f"args.{self._fields[source.tensor]}.has_value()"
        values = {source.value_for(each.types[source.tensor]) for each in self.spec.signatures}
        if len(values) == 1:
            return self._keys.spelled(values.pop())
        if port := self._keys.deciding_port(axis):
            pattern = {"size": "SizeOf({}.dtype)", "dtype": "{}.dtype", "layout": "{}.layout"}
            code = pattern[source.property].format(f"args.{self._fields[port.name]}")
            return f"static_cast<uint64_t>({code})"
        message = (
            f"a call may have no {source.tensor}, and then does not tell CANN its {source.property}"
        )
        return refuse(axis.location, message, "take the axis from a required tensor")


_PARSE = """struct OPCompileInfo {};

static ge::graphStatus ParseForOP(gert::TilingParseContext*)
{
    return ge::GRAPH_SUCCESS;
}"""


def _registered(namespace: str, before: str, *chain: str) -> str:
    registration = f"\n{text.INDENT}".join(filter(None, chain)) + ";"
    return f"\n{framing.within(namespace, text.paragraphs(before, registration))}\n"
