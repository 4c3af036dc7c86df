"""op_kernel: the entry with its dispatch, the kernels, and their support header."""

from __future__ import annotations

import ast
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import reduce

from opkit.emit.ascendc import framing, instructions, support_text
from opkit.emit.ascendc.kernel_library import KernelLibrary, element_of
from opkit.emit.ascendc.keys import Keys
from opkit.emit.cpp import arithmetic, names, text
from opkit.emit.cpp.functions import Function, translate
from opkit.emit.cpp.text import Block, Line, Node
from opkit.emit.cpp.unit import Shared, Unit
from opkit.emit.cpp.values import BOOL, INT, CType, Element, Known, Precedence, Value
from opkit.portable.modules import Module, Symbol, nodes_in
from opkit.spec.cpp_types import cpp_type
from opkit.spec.dtypes import DType
from opkit.spec.keys import Axes, Axis, AxisValue
from opkit.spec.operator import OpSpec, Port, Presence, Signature, Variant
from opkit.spec.socs import CoreKind

ENTRY_NAMES = ("workspace", "tiling", "core", "tiling_data")


def support_source() -> str:
    scalar = support_text.read("scalars.h").replace("CONSTEXPR", "__aicore__ inline constexpr")
    parts = map(support_text.read, ("kernel.h", "matrices.h", "cube.h"))
    return "".join([support_text.long_tuples(), scalar, *parts, instructions.matrix_reductions()])


class KernelSide:
    """One pass over the kernels, and the files that it gives."""

    def __init__(self, shared: Shared, keys: Keys, module: Module, structs: list[Symbol]) -> None:
        self.spec: OpSpec = keys.spec
        self._keys, self._shared, self._module = keys, shared, module
        self._library = KernelLibrary(keys)
        self.unit = Unit(shared, self._library)
        self.namespace = shared.namespace
        taken = {*ENTRY_NAMES, *keys.names.values(), self.namespace}
        self._parameters = names.all_unique((port.name for port in self.spec.ports), taken)
        self._structs = structs
        kernels = shared.program.definitions(module)
        self._kernels = [kernels[variant.kernel.name] for variant, _ in keys.variants]
        self._branches = [
            self._branch(variant, selected, kernel, struct)
            for (variant, selected), kernel, struct in zip(
                keys.variants, self._kernels, self._structs, strict=True
            )
        ]
        translate(self.unit, self._kernels)

    def waits_for_all(self, position: int | None = None) -> bool:
        """Whether a variant's kernel, or any, has the cores meet."""
        kernels = self._kernels if position is None else [self._kernels[position]]
        code = self.unit.text(" ".join(map(self._shared.name, kernels))).values()
        return any("SyncAll" in names.identifiers(each) for each in code)

    def _qualified(self, symbol: Symbol) -> str:
        return f"{self.namespace}::{self._shared.name(symbol)}"

    def _branch(self, variant: Variant, keys: list[Axes], kernel: Symbol, struct: Symbol) -> Block:
        scope, signatures = Function(self.unit, self._module), self._keys.signatures(keys)
        taken = scope.signature(kernel)
        tensors = (
            self._tensor(port, kernel, signatures or list(self.spec.signatures))
            for port in self.spec.ports
        )
        given = [
            Value("core", CType("Core")),
            *tensors,
            Value("tiling_data", CType("struct", symbol=struct)),
        ]
        arguments = dict(zip(taken, given, strict=False))
        for axis in self.spec.keys.axes:
            if axis.name in list(taken)[len(given) :]:
                arguments[axis.name] = self._axis(axis, {key[axis.name] for key in keys})
        call = scope.invoke(kernel, arguments)
        body: list[Node] = [
            Line(f"GET_TILING_DATA_WITH_STRUCT({self._qualified(struct)}, tiling_data, tiling);"),
            Line(f"{self.namespace}::{call};"),
        ]
        tests = [
            self._is_among(axis, variant.when.values[axis.name])
            for axis in self.spec.keys.axes
            if axis.name in variant.when.values
        ]
        tests += self._size_tests(call.code)
        test = reduce(lambda a, b: arithmetic.logical(True, a, b), tests) if tests else None
        return Block(f"if constexpr ({test})" if test else "", body)

    def _size_tests(self, call: str) -> Iterator[Value]:
        """CANN compiles every key for every dtype, even those that the dtype rules out."""
        for axis in self.spec.keys.axes:
            if axis.source and axis.source.property == "size":
                macro = _macro(self._first_alike(axis.source.tensor, self.spec.signatures))
                if macro in names.identifiers(call):
                    code = f"{self._keys.names[axis.name]} == sizeof({macro})"
                    yield Value(code, BOOL, Precedence.EQUALITY)

    def _axis(self, axis: Axis, values: set[AxisValue]) -> Value:
        name = self._keys.names[axis.name]
        if axis.kind == "dtype":
            dtypes = frozenset(each for each in values if isinstance(each, DType))
            element = element_of(*dtypes) if len(dtypes) == 1 else Element(name, dtypes)
            if axis.source and len(dtypes) > 1:  # so that it is seen to be that tensor's
                element = Element(
                    _macro(self._first_alike(axis.source.tensor, self.spec.signatures)), dtypes
                )
            return Value(element.code, CType("dtype", element=element), is_static=True)
        if words := frozenset(each for each in values if isinstance(each, str)):
            return Value(name, CType("str", known=Known(words=words)), is_static=True)
        least = min((each for each in values if isinstance(each, int)), default=0)
        type_ = {"bool": BOOL, "layout": CType("layout")}.get(axis.kind, INT.at_least(least))
        return Value(name, type_, is_static=True)

    def _is_among(self, axis: Axis, values: tuple[AxisValue, ...]) -> Value:
        name, scope = Value(self._keys.names[axis.name], BOOL), Function(self.unit, self._module)

        def test(value: AxisValue) -> Value:
            if isinstance(value, bool):
                return name if value else arithmetic.negated(name)
            if isinstance(value, DType):
                return Value(f"AscendC::Std::is_same_v<{name}, {cpp_type(value)}>", BOOL)
            constant = (
                arithmetic.literal(scope, value)
                if isinstance(value, int)
                else self._library.constant(value)
            )
            return arithmetic.compare(scope, ast.Eq, name, constant)

        return reduce(lambda a, b: arithmetic.logical(False, a, b), map(test, values))

    def _first_alike(self, tensor: str, signatures: Sequence[Signature]) -> str:
        """The first tensor that always has the same dtype. A required one comes before others."""
        ports = sorted(self.spec.ports, key=lambda port: port.presence is Presence.OPTIONAL)
        return next(
            port.name
            for port in ports
            if all(s.types[port.name].dtype is s.types[tensor].dtype for s in signatures)
        )

    def _tensor(self, port: Port, kernel: Symbol, signatures: list[Signature]) -> Value:
        dtypes = frozenset(each.types[port.name].dtype for each in signatures)
        element = Element(_macro(self._first_alike(port.name, signatures)), dtypes)
        if _is_only_viewed(kernel, self.spec.ports.index(port) + 1):
            element = element_of(DType.u8)
        elif len(dtypes) == 1:
            element = element_of(*dtypes)
        type_, address = CType("Global", element=element), self._parameters[port.name]
        if port.presence is Presence.DYNAMIC:
            code = f"{self.namespace}::GlobalList<{element.code}>({address})"
            return Value(code, CType("array", (type_,), form="list"))
        code = f"GlobalAt<{element.code}>({address})"
        if port.presence is Presence.REQUIRED:
            return Value(code, type_)
        for axis in self.spec.keys.axes:
            if axis.source == ("presence", port.name):
                present = Value(self._keys.names[axis.name], BOOL, is_static=True)
                return Value(code, CType("optional", (type_,), present=present))
        return Value(f"GlobalIfGiven<{element.code}>({address})", CType("optional", (type_,)))

    def bindings(self) -> dict[int, tuple[str, str]]:
        """The struct and the kernel type of each variant."""
        found = {}
        for position, (variant, _) in enumerate(self._keys.variants):
            cores = "AIC" if variant.core is CoreKind.CUBE else "AIV"
            kind = f"MIX_{cores}_1_0" if self.waits_for_all(position) else f"{cores}_ONLY"
            found[position] = self._qualified(self._structs[position]), kind
        return found

    def files(self) -> dict[str, str]:
        name, entry = self.spec.name, self._entry()
        kernels = self.unit.sections(self.unit.text(entry), self._module)
        mentioned = names.identifiers(f"{entry}\n{kernels}") | self.unit.features
        words = [
            f"constexpr uint32_t {word} = {number};"
            for number, word in enumerate(self._library.words.values(), len(self._keys.macros))
            if word in mentioned
        ]
        support = support_text.used_part(support_source() + self._queues(), mentioned)
        support = support.replace("LONGEST_LIST", str(self.unit.capacity))
        includes = [
            '"kernel_operator.h"',
            *['"kernel_operator_list_tensor_intf.h"'] * ("GlobalList" in mentioned),
        ]
        own = [f'"{name}_{part}.h"' for part in ("kernel_support", "tiling_data", "tiling_key")]
        return {
            f"op_kernel/{name}.cpp": framing.source([f'"{name}_kernels.h"'], "", entry),
            f"op_kernel/{name}_kernels.h": framing.header(
                f"{name}_kernels.h",
                ast.get_docstring(self._module.tree) or "",
                own,
                self.namespace,
                text.paragraphs("\n".join(words), kernels),
            ),
            f"op_kernel/{name}_kernel_support.h": framing.header(
                f"{name}_kernel_support.h",
                "Thin wrappers around Ascend C, in which lengths count elements.",
                includes,
                self.namespace,
                text.paragraphs("using namespace AscendC;", support),
            ),
        }

    def _queues(self) -> str:
        return "".join(
            support_text.chunk(
                alias,
                "template <typename T>\n"
                f"using {alias} = Queue<{que.format(self._library.depth(alias))}, T>;",
            )
            for alias, que in instructions.QUEUES.values()
        )

    def _entry(self) -> str:
        body: list[Node] = [
            Line(f"using namespace {self.namespace};"),
            Line(f"REGISTER_TILING_DEFAULT({self._qualified(self._structs[0])});"),
        ]
        dispatch: list[Node] = []
        for position, branch in enumerate(self._branches):
            head = f"{'else ' * bool(position)}{branch.code}"
            dispatch += [replace(branch, code=head)] if branch.code else branch.body
        mentioned = names.identifiers("\n".join(text.layout(dispatch)))
        body += [Line(f"{self.namespace}::Core core;")] * ("core" in mentioned)
        if "UsesWorkspace" in self.unit.features:
            body.append(
                Line("core.workspace = GlobalAt<uint8_t>(AscendC::GetUserWorkspace(workspace));")
            )
        template = ", ".join(
            f"{_parameter_type(a)} {self._keys.names[a.name]}" for a in self._keys.axes
        )
        taken = [*(self._parameters[port.name] for port in self.spec.ports), "workspace", "tiling"]
        addresses = ", ".join(f"GM_ADDR {name}" for name in taken)
        head = f"__global__ __aicore__ void {names.legal(self.spec.name)}({addresses})"
        entry = text.function(
            text.comment_lines(self.spec.summary), [f"template <{template}>", head], body + dispatch
        )
        return text.paragraphs(*self._default_dtypes(mentioned), entry)

    def _default_dtypes(self, mentioned: set[str]) -> Iterator[str]:
        """A build that lacks an optional tensor defines no dtype for it."""
        for port in self.spec.ports:
            if port.presence is Presence.OPTIONAL and (macro := _macro(port.name)) in mentioned:
                any_type = cpp_type(self.spec.dtypes_of(port.name)[0])
                yield f"#ifndef {macro}\n#define {macro} {any_type}\n#endif"


def _macro(tensor: str) -> str:
    return f"DTYPE_{tensor.upper()}"


def _parameter_type(axis: Axis) -> str:
    is_wide = any(type(value) is int and value >> 32 for value in axis.values)
    return {"bool": "bool", "dtype": "typename"}.get(
        axis.kind, "uint64_t" if is_wide else "uint32_t"
    )


def _is_only_viewed(kernel: Symbol, position: int) -> bool:
    """Whether a kernel has no use for a tensor's own dtype, which the SoC may lack."""
    assert isinstance(kernel.node, ast.FunctionDef)
    name = [*kernel.node.args.posonlyargs, *kernel.node.args.args][position].arg
    nodes = nodes_in(kernel.node)
    views = {n.value for n in nodes if isinstance(n, ast.Attribute) and n.attr == "view"}
    return all(n in views for n in nodes if isinstance(n, ast.Name) and n.id == name)
