"""Integer expressions: parsed once, and evaluated with whatever names are known."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from functools import lru_cache
from typing import TYPE_CHECKING, NamedTuple

from opkit.readers.cann.cpp.arithmetic import BINARY, UNARY, integer
from opkit.readers.cann.cpp.brackets import bare
from opkit.readers.cann.syntax import parse, text_of

if TYPE_CHECKING:
    from tree_sitter import Node


class Operation(NamedTuple):
    symbol: str
    """An operator, `?` for a conditional, or `()` for a call, whose first operand is the name."""
    operands: tuple[Expression, ...]


Expression = int | str | Operation | None
"""A number, a name, an operation, or None for what is not known."""
Lookup = Callable[[str], int | None]

TYPE_PREFIX = "__type_"
"""Marks the names in a comparison of types, since `float` is no expression."""
_MAX_DEPTH = 200
_NAME = re.compile(r"[A-Za-z_]\w*(::\w+)*")
_CAST = re.compile(r"static_cast|u?int\d*(_t)?|size_t|unsigned|long")
_INTEGER_CAST = re.compile(r"\(\s*(?:u?int\d+_t|size_t)\s*\)")
_SAME_TYPE = re.compile(
    r"(?:\w+::)*(?:is_same|IsSameType|IsSame)(?:_v)?\s*<\s*(\w+)\s*,\s*(\w+)\s*>(?:::value|\(\))?"
)
_WORDS = {"and": "&&", "or": "||", "not": "!"}


@lru_cache(maxsize=1 << 16)
def expression(text: str) -> Expression:
    text = text.strip()
    if text in ("true", "false"):
        return int(text == "true")
    if _NAME.fullmatch(text):
        return text
    if (value := integer(text)) is not None:
        return value
    text = _SAME_TYPE.sub(rf"({TYPE_PREFIX}\1 == {TYPE_PREFIX}\2)", _INTEGER_CAST.sub("", text))
    root = parse(f"int _ = ({text});")
    declarator = None if root.has_error else root.children[0].child_by_field_name("declarator")
    if not declarator:
        return opaque(text)
    return _convert(declarator.child_by_field_name("value"), 0)


def opaque(text: str) -> Expression:
    """Has no value, but still shows what it depends on."""
    return Operation("()", (None, *(match[0] for match in _NAME.finditer(text))))


def _convert(node: Node | None, depth: int) -> Expression:
    if node is None or depth > _MAX_DEPTH:
        return None

    def parts(*fields: str) -> tuple[Expression, ...]:
        return tuple(_convert(node.child_by_field_name(field), depth + 1) for field in fields)

    match node.type:
        case "number_literal":
            return integer(text_of(node))
        case "true" | "false":
            return int(node.type == "true")
        case "identifier" | "qualified_identifier" | "field_expression":
            return "".join(text_of(node).split()).removeprefix("this->")
        case "parenthesized_expression":
            return _convert(node.named_children[0], depth + 1)
        case "cast_expression":
            return parts("value")[0]
        case "conditional_expression":
            return Operation("?", parts("condition", "consequence", "alternative"))
        case "unary_expression" | "binary_expression":
            symbol = text_of(node.child_by_field_name("operator"))
            fields = ("argument",) if node.type == "unary_expression" else ("left", "right")
            return Operation(_WORDS.get(symbol, symbol), parts(*fields))
        case "call_expression":
            name, listed = text_of(node.children[0]), node.children[-1].named_children
            arguments = tuple(_convert(each, depth + 1) for each in listed)
            if _CAST.fullmatch(bare(name)) and len(arguments) == 1:
                return arguments[0]
            return Operation("()", (name, *arguments))
    return opaque(text_of(node))


def evaluate(tree: Expression, lookup: Lookup) -> int | None:
    """None if the value depends on something unknown."""
    if not isinstance(tree, Operation):
        return lookup(tree) if isinstance(tree, str) else tree
    symbol, operands = tree
    if symbol == "()":
        return None
    values = [evaluate(operand, lookup) for operand in operands]
    if symbol == "?":
        return None if values[0] is None else values[1 if values[0] else 2]
    if symbol in ("&&", "||"):
        decisive = symbol == "||"
        if any(value is not None and bool(value) == decisive for value in values):
            return int(decisive)
        return None if None in values else int(not decisive)
    if None in values:
        return None
    try:
        result = int(BINARY[symbol](*values) if values[1:] else UNARY[symbol](*values))
    except (ArithmeticError, KeyError):
        return None
    return result if result.bit_length() <= 64 else None


def names_in(tree: Expression) -> Iterator[str]:
    if isinstance(tree, str):
        yield tree
    elif isinstance(tree, Operation):
        for operand in tree.operands:
            yield from names_in(operand)


def terms(tree: Expression, symbol: str) -> Iterator[Expression]:
    """The operands of a chain such as `a || b || c`."""
    if isinstance(tree, Operation) and tree.symbol == symbol:
        for operand in tree.operands:
            yield from terms(operand, symbol)
    else:
        yield tree
