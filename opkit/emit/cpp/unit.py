"""One side of an operator, host or kernel, as it is translated, and what it needs of a target."""

from __future__ import annotations

import ast
from collections.abc import Collection, Mapping
from functools import cache
from typing import TYPE_CHECKING, Any, Protocol

from opkit.emit.cpp import names
from opkit.emit.cpp.comments import Comments
from opkit.emit.cpp.live_ranges import find_live_ranges
from opkit.emit.cpp.passes import Learnt
from opkit.emit.cpp.text import layout, paragraphs
from opkit.emit.cpp.values import CType, Value
from opkit.portable.checker import analyse
from opkit.portable.constants import Specialiser
from opkit.portable.inference import Analysis
from opkit.portable.modules import Module, Program, Symbol, lang_module, nodes_in
from opkit.portable.types import Type, annotated, fields
from opkit.readers.package.structs import StructReader
from opkit.spec.findings import Finding
from opkit.spec.socs import MAX_RANK
from opkit.spec.structs import Struct

if TYPE_CHECKING:
    from opkit.emit.cpp.scope import Scope

Arguments = Mapping[str, Value]
"""The arguments of one call."""


class Library(Protocol):
    """The parts of opkit.lang that are not translated, as one side spells them."""

    on_device: bool
    """If so, floats are float32, dtypes are types, and there is no STL."""
    qualifiers: str
    """What comes before a function."""
    implicit: str
    """The declaration of a parameter that the library may need in any function."""

    def spell(self, type_: CType) -> str:
        """Any type but a number, an array, a tuple, an optional or a struct."""

    def constant(self, value: Any) -> Value:
        """A str, a dtype, a layout or a pipe."""

    def attribute(self, scope: Scope, owner: Value, name: str) -> Value | None: ...

    def takes(self, name: str) -> bool:
        """Whether `call` can spell something such as `vec.add`, `Queue.load` or `Plan`."""

    def call(self, scope: Scope, name: str, arguments: Arguments, given: Collection[str]) -> Value:
        """A method's receiver is `self`. The arguments that were not `given` are defaults."""


class Shared:
    """What the host and the kernel agree on."""

    def __init__(self, program: Program, namespace: str, reserved: Collection[str]) -> None:
        self.program, self.namespace, self.reserved = program, namespace, reserved
        self.learnt = Learnt()
        self.specialiser = Specialiser(Analysis(program))
        self.packed: dict[Symbol, Struct] = {}
        """The structs that cross from host to kernel, each after those that it holds."""
        self.names: dict[Symbol, str] = {}
        """The C++ name of each definition."""
        self.comments_in = cache(Comments)
        self.declared = cache(self._declared)
        self.mentions = cache(self._mentions)
        self._analysed = cache(lambda module: analyse(program, [module])[0])

    def lang(self, name: str) -> Symbol | None:
        found = self.program.lookup(lang_module(), name)
        return found if isinstance(found, Symbol) else None

    def is_never_none(self, module: Module, node: ast.expr) -> bool:
        """Whether the checker finds that this read of an optional variable cannot give None."""
        return node in self._analysed(module).never_none

    def _mentions(self, symbol: Symbol) -> list[Symbol]:
        """The definitions whose names it uses."""
        local = find_live_ranges(symbol.node) if isinstance(symbol.node, ast.FunctionDef) else {}
        nodes = (n for n in nodes_in(symbol.node) if isinstance(n, ast.Name | ast.Attribute))
        outer = (node for node in nodes if leftmost(node) not in local)
        targets = (self.program.resolve(symbol.module, node) for node in outer)
        return [target for target in dict.fromkeys(targets) if isinstance(target, Symbol)]

    def pack(self, symbol: Symbol) -> None:
        layout = StructReader(self.program, self.specialiser).layout(symbol)
        for field in fields(symbol).values():
            for part in self.declared(symbol.module, field.annotation).parts():
                if part.symbol and part.symbol not in self.packed:
                    self.pack(part.symbol)
        self.packed[symbol] = layout

    def name(self, symbol: Symbol) -> str:
        if symbol not in self.names:
            name, taken = names.legal(symbol.name), (self.reserved, self.names.values())
            if name in self.names.values():
                stem = symbol.module.path.stem
                is_type = isinstance(symbol.node, ast.ClassDef)
                prefix = stem.upper() if name.isupper() else stem
                name = f"{names.pascal(stem)}{name}" if is_type else f"{prefix}_{name}"
            self.names[symbol] = names.unique(name, *taken)
        return self.names[symbol]

    def _declared(self, module: Module, annotation: ast.expr | None) -> CType:
        """An annotation's type. It does not say what dtype a tensor has."""
        is_tuple = annotation is not None and "list" not in ast.unparse(annotation)
        return self._converted(annotated(self.program, module, annotation), is_tuple)

    def _converted(self, type_: Type, is_tuple: bool) -> CType:
        args = tuple(self._converted(each, is_tuple) for each in type_.args)
        if type_.kind == "union":
            members = [m for a in args for m in (a.args if a.kind == "either" else (a,))]
            others = [each for each in dict.fromkeys(members) if each.kind != "none"]
            content = others[0] if len(others) == 1 else CType("either", tuple(others))
            return CType("optional", (content,)) if CType("none") in members else content
        if type_.symbol and self.program.marker(type_.symbol) == "struct":
            return CType("struct", symbol=type_.symbol)
        if type_.symbol:
            return CType("Plan" if type_.symbol.name == "Decline" else type_.symbol.name)
        return CType(type_.kind, args, form="Shape" * (is_tuple and type_.kind == "array"))


class Unit:
    """One pass over one side. Only what is used gets a definition."""

    def __init__(self, shared: Shared, library: Library) -> None:
        self.shared, self.library = shared, library
        self.program, self.learnt = shared.program, shared.learnt
        self.sites: dict[Symbol, list[Arguments]] = {}
        """The calls of each function so far."""
        self.definitions: dict[Symbol, str] = {}
        """Constants and structs, each after those that it uses."""
        self.functions: dict[Symbol, str] = {}
        self.capacity = MAX_RANK
        """The length of the longest list."""
        self.features: set[str] = set()
        """Parts of the support code that are used, though no name says so."""
        self.findings: list[Finding] = []

    def library_name(self, symbol: Symbol) -> str | None:
        """Such as `vec.add`, if the library spells a definition, which is then not translated."""
        name = f"{symbol.module.path.stem}.{symbol.name}"
        return name if symbol.module.trusted and self.library.takes(name) else None

    def text(self, within: str) -> dict[Symbol, str]:
        """The definitions that some code needs, in an order that compiles."""
        needed, found = names.identifiers(within), {}
        for symbol, text in reversed([*self.definitions.items(), *self.functions.items()]):
            if self.shared.name(symbol) in needed:
                needed |= names.identifiers(text)
                found[symbol] = text
        return dict(reversed(found.items()))

    def sections(self, definitions: Mapping[Symbol, str], main: Module) -> str:
        """Another module's docstring comes before the first of its functions."""
        parts, introduced = [], {main}
        for symbol, code in definitions.items():
            if symbol in self.functions and symbol.module not in introduced:
                introduced.add(symbol.module)
                parts.append(
                    "\n".join(layout(self.shared.comments_in(symbol.module).introduction()))
                )
            parts.append(code)
        return paragraphs(*parts)


def leftmost(node: ast.expr) -> ast.expr:
    """The `a` of `a.b.c`."""
    return leftmost(node.value) if isinstance(node, ast.Attribute) else node
