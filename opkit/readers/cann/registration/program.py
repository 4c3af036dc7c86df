"""The functions, classes and constants of a translation unit, by their bare names."""

from __future__ import annotations

from collections import defaultdict
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from opkit.readers.cann.cpp.unit import Unit
from opkit.readers.cann.syntax import parse, text_of

if TYPE_CHECKING:
    from tree_sitter import Node

_CONTAINERS = frozenset(
    {
        "translation_unit",
        "namespace_definition",
        "declaration_list",
        "linkage_specification",
        "template_declaration",
        "ERROR",
    }
)
_NAMES = ("identifier", "field_identifier", "type_identifier", "destructor_name", "operator_name")


class Syntax(NamedTuple):
    """A node, and the file that it is in."""

    node: Node
    file: Path


class Program:
    """A header is parsed only when a name that it mentions is missed."""

    def __init__(self, unit: Unit | None = None) -> None:
        self.functions: dict[str, list[Syntax]] = defaultdict(list)
        self.variables: dict[str, Syntax] = {}
        """The declaration that has each."""
        self.classes: dict[str, Syntax] = {}
        self.aliases: dict[str, str] = {}
        self._unit = unit
        self._unparsed = list(unit.texts) if unit else []

    def load(self, name: str) -> None:
        """Parse as much as it takes to find a name, the file itself before its headers."""
        tables = (self.functions, self.variables, self.classes, self.aliases)
        for text in self._unparsed[::-1]:
            if any(table.get(name) for table in tables):
                return
            if self._unit and (text is self._unit.texts[-1] or text.mentions(name)):
                self._unparsed.remove(text)
                code = self._unit.expand(text.code) if self._uses_macros(text.code) else text.code
                self.declare(parse(code), text.path)

    def _uses_macros(self, code: str) -> bool:
        return bool(self._unit and any(name in code for name in self._unit.macros))

    def function(self, name: str, arguments: int) -> Syntax | None:
        """Of overloads, the one with the fewest parameters that can take the arguments."""
        self.load(name)
        counted = [(len(parameters_of(each.node)), each) for each in self.functions[name]]
        fitting = [pair for pair in counted if pair[0] >= arguments]
        return min(fitting, key=lambda pair: pair[0])[1] if fitting else None

    def declare(self, node: Node, file: Path) -> None:
        """Take in a file, or a member of a class. What comes later hides what came before."""
        pending = [node]
        while pending:
            node = pending.pop()
            if node.type in _CONTAINERS:
                pending += node.named_children[::-1]
            elif node.type == "function_definition":
                self.functions[name_of(node)].insert(0, Syntax(node, file))
            elif node.type in ("class_specifier", "struct_specifier"):
                if node.child_by_field_name("body"):
                    self.classes[name_of(node)] = Syntax(node, file)
                    pending += part(node, "body").named_children[::-1]
            elif node.type in ("alias_declaration", "type_definition"):
                self.aliases[name_of(node)] = text_of(node.child_by_field_name("type"))
            elif node.type in ("declaration", "field_declaration"):
                pending += node.children_by_field_name("type")
                for declarator in node.children_by_field_name("declarator"):
                    self.variables[name_of(declarator)] = Syntax(node, file)

    def enter(self, class_name: str) -> None:
        """Let a class's members hide those of the same names in other classes."""
        self.load(class_name)
        if source := self.classes.get(class_name):
            self.declare(*source)

    def field_position(self, name: str) -> int:
        """Where a field lies in the structs that have it. Values carry no type to ask."""
        self.load(name)
        layouts = [["first", "second"]] + [
            [
                name_of(declarator)
                for member in part(source.node, "body").named_children
                for declarator in member.children_by_field_name("declarator")
                if member.type == "field_declaration"
            ]
            for source in self.classes.values()
        ]
        (position,) = {fields.index(name) for fields in layouts if name in fields}
        return position


def expression(text: str) -> Node:
    """If the text is not an expression, a node of some other type."""
    root = parse(f"auto _ = {text};")
    return root if root.has_error else part(part(root.children[0], "declarator"), "value")


def part(node: Node, field: str) -> Node:
    if (child := node.child_by_field_name(field)) is None:
        raise LookupError(field)
    return child


def name_of(node: Node) -> str:
    """The name that a node declares or uses, without its scope and its template arguments."""
    while node.type not in _NAMES:
        inner = node.child_by_field_name("declarator") or node.child_by_field_name("name")
        if inner is None and not node.named_child_count:
            return ""
        node = inner or node.named_children[-1]
    return text_of(node)


def parameters_of(function: Node) -> list[Node]:
    declarator = function.child_by_field_name("declarator")
    while declarator and not declarator.child_by_field_name("parameters"):
        declarator = next(reversed(declarator.named_children), None)
    parameters = part(declarator, "parameters").named_children if declarator else []
    return [parameter for parameter in parameters if text_of(parameter) != "void"]
