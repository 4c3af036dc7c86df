"""The C layout of a class marked @struct, from its syntax."""

from __future__ import annotations

import ast

from opkit.portable.constants import Specialiser
from opkit.portable.modules import Module, Program, Symbol
from opkit.portable.types import annotated, members
from opkit.spec.errors import fault
from opkit.spec.structs import FIELD_ADVICE, Field, Struct, make_field


class StructReader:
    def __init__(self, program: Program, specialiser: Specialiser) -> None:
        self._program, self._specialiser = program, specialiser
        self._layouts: dict[Symbol, Struct | None] = {}

    def layout(self, symbol: Symbol) -> Struct:
        """Raises KernelError with a finding for a field that C cannot hold."""
        if symbol not in self._layouts:
            self._layouts[symbol] = None
            found = members(self._program, symbol) if isinstance(symbol.node, ast.ClassDef) else {}
            fields = tuple(
                self._field(symbol.module, name, member.node)
                for name, member in found.items()
                if isinstance(member.node, ast.AnnAssign)
            )
            self._layouts[symbol] = Struct(symbol.name, fields, symbol.location)
        if (layout := self._layouts[symbol]) is None:
            raise fault("broken-code", symbol.location, f"{symbol.name} holds itself")
        return layout

    def _field(self, module: Module, name: str, node: ast.AnnAssign) -> Field:
        declared = annotated(self._program, module, node.annotation)
        item = declared.args[0] if declared.kind == "array" else declared
        is_struct = item.symbol is not None and self._program.marker(item.symbol) == "struct"
        base = self.layout(item.symbol) if item.symbol and is_struct else item.kind
        field = make_field(name, base, item is not declared, self._notes(module, node.annotation))
        if field is None:
            message = f"a struct cannot hold `{name}: {ast.unparse(node.annotation)}`"
            raise fault("broken-code", module.at(node), message, FIELD_ADVICE)
        return field

    def _notes(self, module: Module, annotation: ast.expr, depth: int = 0) -> list[object]:
        """What follows the type in `Annotated[...]`."""
        match annotation:
            case ast.Subscript(
                ast.Name("Annotated") | ast.Attribute(attr="Annotated"), ast.Tuple(items)
            ):
                return [self._specialiser.value(module, item, {}) for item in items[1:]]
        match self._program.resolve(module, annotation):
            case Symbol(home, _, ast.Assign(value=alias)) if depth < 20:
                return self._notes(home, alias, depth + 1)
        return []
