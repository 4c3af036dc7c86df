"""Whole functions. Callers are translated first, since their arguments decide the templates."""

from __future__ import annotations

import ast
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cache, partial

from opkit.emit.cpp import containers, names, structs, text
from opkit.emit.cpp.containers import convert
from opkit.emit.cpp.passes import Fact
from opkit.emit.cpp.statements import Statements
from opkit.emit.cpp.unit import Arguments, Unit
from opkit.emit.cpp.values import (
    BOOL,
    BY_REFERENCE,
    HANDLES,
    NONE,
    NUMBERS,
    CType,
    Element,
    Value,
    Variable,
)
from opkit.portable.flow import has_break, leaves
from opkit.portable.modules import Module, Symbol
from opkit.portable.types import named_parameters
from opkit.spec.dtypes import DType
from opkit.spec.errors import KernelError
from opkit.spec.findings import Finding

_BY_VALUE = (*NUMBERS, "dtype", "layout", "Key")
_BYTES = frozenset({DType.u8})
_Column = tuple[str | None, ...]
"""A dtype at each call. None where the call gives no tensor."""


def translate(unit: Unit, roots: Iterable[Symbol]) -> None:
    """Translate what has been called, and all that it calls."""
    order, texts = _callees_first(unit, roots), {}
    for function in reversed(order):
        if function in unit.sites:
            try:
                texts[function] = Function(unit, function.module, function).definition()
            except KernelError as error:
                unit.findings += error.findings
            except RecursionError:
                message = f"`{function.name}` is nested too deeply to export"
                unit.findings.append(Finding("not-exportable", function.location, message))
    depth = cache(partial(_import_depth, unit))
    as_written = sorted(texts, key=lambda f: (depth(f.module), f.module.path.name, f.node.lineno))
    unit.functions = {f: texts[f] for f in _callees_first(unit, as_written) if f in texts}


def _callees_first(unit: Unit, roots: Iterable[Symbol]) -> list[Symbol]:
    order, seen = [], set()

    def visit(symbol: Symbol) -> None:
        if symbol not in seen:
            seen.add(symbol)
            for target in unit.shared.mentions(symbol):
                is_langs_class = target.module.trusted and isinstance(target.node, ast.ClassDef)
                if not (is_langs_class or unit.library_name(target)):
                    visit(target)
            order.append(symbol)

    for root in roots:
        visit(root)
    return order


def _import_depth(unit: Unit, module: Module, within: tuple[Module, ...] = ()) -> int:
    """More than that of any module whose translated functions it calls."""
    own = (function for function in unit.sites if function.module is module)
    called = {each for function in own for each in unit.shared.mentions(function)}
    others = {each.module for each in called if each in unit.sites} - {module, *within}
    return max((1 + _import_depth(unit, each, (*within, module)) for each in others), default=0)


class Function(Statements):
    """With no function, it stands for the top level of a module."""

    def __init__(self, unit: Unit, module: Module, function: Symbol | None = None) -> None:
        super().__init__(unit, module, function)
        self._template: list[str] = []
        """The template parameters that a call writes out."""
        self._deduced: list[str] = []
        """Those that C++ deduces from the tensors and queues that it is given."""
        self._results: list[tuple[list[tuple[Value, bool]], CType]] = []
        """The type of each `return`, after the compile-time tests that lead to it."""
        self._parameters: dict[str, Variable] = {}
        self._static: dict[str, str] = {}
        """The C++ names of the ints, bools and words that are tried as template parameters."""

    def top_level_of(self, module: Module) -> Function:
        scope = Function(self.unit, module)
        scope.is_trial = self.is_trial
        return scope

    def result_of(self, function: Symbol, arguments: Arguments) -> CType:
        trial = Function(self.unit, function.module, function)
        trial.is_trial = True
        outer = (names.identifiers(f"{v} {_codes(v.type)}") for v in arguments.values())
        trial.avoid(set().union(*outer))
        trial._body({name: value.type for name, value in arguments.items()}, arguments)
        self.compiled |= trial.compiled
        return self.learnt.read(((True, function), "return"), trial._result())

    def definition(self) -> str:
        assert self.function is not None
        function, sites = self.function, self.unit.sites[self.function]
        declared = self.signature(function)
        self._body(self._generalised(declared, sites), None)
        result, nodes = self._result(), self.frames[0].nodes
        for part in (part for each in (*declared.values(), result) for part in each.parts()):
            if part.symbol:
                structs.define(self, part.symbol)
        about = self.shared.comments_in(self.module).about(function.node)
        mentioned = text.drop_unused(nodes) | names.identifiers(_codes(result))
        if self.on_device and not mentioned.isdisjoint({"Array", "ArrayOf", "Shape", "Trap"}):
            self.learnt.note(function, Fact.IS_NOT_CONSTEXPR)
        for name, spelled in self._static.items():
            if declared[name].kind != "Pipe" and spelled not in self.compiled:
                self.learnt.note(function, name, Fact.VARIES)
        template = self._template + self._deduced
        opening = f"template <{', '.join(template)}>" if template else ""
        if result.kind == "dtype" and result.element:
            if names.identifiers(" ".join(text.layout(nodes))) & set(self._parameters):
                self.refuse("a function that gives a dtype, and does other work too,", "split it")
            alias = text.Line(f"using {self.alias(function)} = {result.element.code};")
            return "\n".join(text.layout([*about, text.Line(opening), alias]))
        qualifiers = f"{self.library.qualifiers}{' constexpr' * self.is_constexpr(function)}"
        taken = ", ".join(self._taken(mentioned))
        head = f"{qualifiers} {self.spell(result)} {self.shared.name(function)}({taken})"
        return text.function(about, [opening, head], nodes)

    def _taken(self, mentioned: set[str]) -> Iterator[str]:
        """The parameters that the function has a use for."""
        if self.learnt.has(self.key, Fact.TAKES_IMPLICIT):
            yield self.library.implicit
        for name, variable in self._parameters.items():
            is_mentioned = variable.name in mentioned
            if is_mentioned or (variable.type.has_dtype and name in self._read):
                self.learnt.note(self.key, name, Fact.IS_USED)
            if self.learnt.has(self.key, name, Fact.IS_USED):
                spelled, kind = variable.spelled, variable.type.kind
                if kind in BY_REFERENCE or self.learnt.has(self.key, name, Fact.IS_EDITED):
                    spelled = f"{spelled}&"
                elif variable.type.present and variable.type.args[0].kind in BY_REFERENCE:
                    self.refuse(f"an optional {variable.type.args[0]} as a parameter")
                elif not (
                    variable.is_changed or kind in _BY_VALUE or (kind == "str" and self.on_device)
                ):
                    spelled = f"const {spelled}&"
                yield f"{'' if is_mentioned else '[[maybe_unused]] '}{spelled} {variable.name}"

    @property
    def _read(self) -> set[str]:
        loads = (n for n in self.ranges if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Load))
        return {node.id for node in loads}

    def _generalised(
        self, declared: dict[str, CType], sites: Sequence[Arguments]
    ) -> dict[str, CType]:
        """Each parameter's type. Tensors whose dtypes agree in every call share a typename."""
        assert self.function is not None
        groups: dict[_Column, str] = {}
        varying = {c for name in declared for c in _columns([site[name].type for site in sites])}
        types = {}
        for name in sorted(declared, key=lambda name: declared[name].kind != "dtype"):
            given = [site[name].type for site in sites]
            if len({tuple(part.kind for part in each.parts()) for each in given}) > 1:
                self.refuse(
                    f"`{name}`, which calls give several types,", "write a function for each"
                )
            is_dtype = declared[name].kind == "dtype" and self.on_device
            hint = "T" if len(varying) == 1 and not is_dtype else f"T{names.pascal(name)}"
            hint = names.pascal(name) if is_dtype else hint
            types[name] = self._covering(given, groups, hint, is_dtype)
            if not types[name].has_dtype and declared[name].kind != "either":
                types[name] = replace(declared[name], present=types[name].present)
        return {name: types[name] for name in declared}

    def _covering(
        self, given: Sequence[CType], groups: dict[_Column, str], hint: str, is_named: bool
    ) -> CType:
        """One type for those of all calls. `groups` has the typenames so far, and gets new ones."""
        parts = zip(*(each.parts() for each in given), strict=True)
        return given[0].mapped(lambda _: self._part(next(parts), groups, hint, is_named))

    def _part(
        self, given: Sequence[CType], groups: dict[_Column, str], hint: str, is_named: bool
    ) -> CType:
        elements = [each.element for each in given if each.element]
        part = next((each for each in given if each.element), given[0])
        if len({each.form for each in given if each.element}) > 1:
            self._deduced.append(f"typename {(form := self.new_name('Que'))}")
            part = replace(part, form=form)
        if not elements:
            is_tensor = part.kind in ("Local", "Global")
            return replace(part, element=Element("uint8_t", _BYTES)) if is_tensor else part
        choices = frozenset().union(*(each.choices for each in elements))
        column = tuple(each.element.code if each.element else None for each in given)
        if len(choices) == 1 and not is_named:
            return replace(part, element=elements[0])
        alike = (
            n
            for c, n in groups.items()
            if all(a in (b, None) for a, b in zip(column, c, strict=True))
        )
        if is_named or (name := next(alike, None)) is None:
            name = groups[column] = self.new_name(hint)
            if not is_named:
                self._deduced.append(f"typename {name}{' = uint8_t' * (None in column)}")
        return replace(part, element=Element(name, choices))

    def _body(self, types: dict[str, CType], arguments: Arguments | None) -> None:
        """With `arguments`, the compile-time ones stand in for their parameters."""
        assert self.function is not None and isinstance(self.function.node, ast.FunctionDef)
        node, declared = self.function.node, self.signature(self.function)
        nodes = {each.arg: each for each in ast.walk(node.args) if isinstance(each, ast.arg)}
        for name, *_ in named_parameters(node.args):
            live, type_ = self.ranges[nodes[name]], types[name]
            self.declared[name] = declared[name]
            is_static = self.is_compile_time(self.function, name, declared[name])
            if type_.kind == "dtype" and type_.element:
                self.current[live] = type_
                self._template.append(f"typename {type_.element.code}")
                continue
            if is_static and len(live.stores) > 1:
                self.learnt.note(self.function, name, Fact.VARIES)
                is_static, type_ = False, replace(type_, present=None)
            if is_static and type_.kind == "optional" and not arguments:
                flag = self.new_name(f"has_{name}")
                self._template.append(f"bool {flag}")
                type_ = replace(type_, present=Value(flag, BOOL, is_static=True))
            if self._lacks_dtype(type_):  # a trial's None
                type_ = self._covering([type_], {}, "", is_named=False)
            variable = self.declare(live, type_, self.frames[0])
            variable.parameter = name
            if type_.has_dtype:
                self.current[live] = type_
            if not is_static or type_.kind == "optional":
                self._parameters[name] = variable
            elif arguments:
                variable.value = arguments[name]
                self.define(variable.name, arguments[name])
            else:
                variable.value = Value(variable.name, type_, is_static=True)
                self._template.append(f"{variable.spelled} {variable.name}")
                self._static[name] = variable.name
        self.statements(node.body)
        if not leaves(node.body) and not _is_endless(node.body[-1]):
            if (result := self.returns(self.function)).kind == "optional":
                self.give_back(Value("", NONE))
            elif result.kind != "none":
                self.line = node.lineno
                self.refuse(
                    f"`{node.name}`, which may end without a result,", "end it with `return`"
                )

    def give_back(self, value: Value) -> None:
        assert self.function is not None
        if (wanted := self.returns(self.function)).kind == "none":
            self.emit(*[text.Line(f"{value};")] * bool(value.code), text.Line("return;"))
            return
        if wanted.holds(*BY_REFERENCE) or value.variable:
            containers.share(self, value)
        if not value.is_fresh:
            self.learnt.note(self.key, Fact.RETURNS_ALIAS)
        value = convert(self, value, wanted)
        self.learnt.write((self.key, "return"), value.type)
        self._results.append((list(self.guards), self.narrowed(value.type, expand=True)))
        if value.type.kind != "dtype" or not self.on_device:
            is_listed = value.type.kind == "tuple" and value.items is not None
            code = value.code.removeprefix(self.spell(value.type)) if is_listed else value.code
            self.emit(text.Line(f"return {code};"))

    def _result(self) -> CType:
        """The declared type, with the dtypes of whichever `return` is compiled."""
        assert self.function is not None
        declared = self.returns(self.function)
        if not (self.on_device and declared.holds(*HANDLES, "dtype")):
            return declared
        if not (results := [each for each in self._results if each[1].has_dtype]):
            self.refuse("a function that never gives its tensor")
        return self._chosen(results, 0)

    def _chosen(self, results: list[tuple[list[tuple[Value, bool]], CType]], depth: int) -> CType:
        first = results[0][1]
        if all(self.is_same(first, type_) for _, type_ in results):
            return first
        test = results[0][0][depth][0] if len(results[0][0]) > depth else None
        sides = [
            [each for each in results if each[0][depth : depth + 1] == [(test, outcome)]]
            for outcome in (True, False)
        ]
        if test is None or len(sides[0] + sides[1]) < len(results):
            self.refuse("a result whose dtype depends on the run", "branch on dtypes first")
        types = [self._chosen(side, depth + 1) for side in sides if side]
        return self.dtypes_by(test, types[0], types[-1])


def _codes(type_: CType) -> str:
    parts = list(type_.parts())
    return " ".join(
        [*(p.element.code for p in parts if p.element), *(str(p.present or "") for p in parts)]
    )


def _columns(types: list[CType]) -> Iterator[_Column]:
    for parts in zip(*(each.parts() for each in types), strict=False):
        if len(frozenset().union(*(each.element.choices for each in parts if each.element))) > 1:
            yield tuple(each.element.code if each.element else None for each in parts)


def _is_endless(node: ast.stmt) -> bool:
    return (
        isinstance(node, ast.While)
        and getattr(node.test, "value", None) is True
        and not has_break(node)
    )
