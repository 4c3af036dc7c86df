"""The functions, classes and constants that some C++ files declare, by their bare names."""

from __future__ import annotations

from collections import defaultdict
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from opkit.readers.cann.syntax import text_of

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


class Source(NamedTuple):
    node: Node
    file: Path


class Program:
    def __init__(self) -> None:
        self.functions: dict[str, list[Source]] = defaultdict(list)
        self.variables: dict[str, Source] = {}
        """The declaration that has each."""
        self.classes: dict[str, Source] = {}
        self.aliases: dict[str, str] = {}

    def declare(self, node: Node, file: Path) -> None:
        """Take in a file, or a member of a class. What comes later hides what came before."""
        if node.type in _CONTAINERS:
            for child in node.named_children:
                self.declare(child, file)
        elif node.type == "function_definition":
            self.functions[name_of(node)].insert(0, Source(node, file))
        elif node.type in ("class_specifier", "struct_specifier"):
            if node.child_by_field_name("body"):
                self.classes[name_of(node)] = Source(node, file)
        elif node.type in ("alias_declaration", "type_definition"):
            self.aliases[name_of(node)] = text_of(node.child_by_field_name("type"))
        elif node.type in ("declaration", "field_declaration"):
            self.declare(part(node, "type"), file)
            for declarator in node.children_by_field_name("declarator"):
                self.variables[name_of(declarator)] = Source(node, file)

    def declare_members(self, class_name: str) -> None:
        if source := self.classes.get(class_name):
            for member in part(source.node, "body").named_children:
                self.declare(member, source.file)

    def field_position(self, name: str) -> int:
        """Where a field lies in the structs that have it. Values carry no type to ask."""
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
