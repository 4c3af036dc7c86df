"""A function's body, reduced to its branches and the statements that they lead to."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import TYPE_CHECKING, NamedTuple

from opkit.readers.cann.cpp.expressions import Expression, expression, opaque
from opkit.readers.cann.syntax import line_of, parse, text_of

if TYPE_CHECKING:
    from tree_sitter import Node

_MAX_DEPTH = 50
_QUALIFIER = re.compile(r"\b__(?:gm|aicore|ubuf|tiling_data_ptr|restrict)__\b")
# Macros of the toolkit that the grammar cannot take as they stand.
_BARE_CONDITION = re.compile(r"\bif(\s+)(ASCEND_IS_\w+|TILING_KEY_IS\s*\([^()]*\))")
_BARE_CALL = re.compile(r"^([ \t]*[A-Z][A-Z_\d]+\s*\([^()]*\))[ \t]*$(?!\s*[;,)|&{])", re.MULTILINE)
_BRANCH = re.compile(r"^(?:else|if)\b|\bTILING_KEY_IS\b.*\{", re.DOTALL)
_LOOPS = (
    "for_statement",
    "for_range_loop",
    "while_statement",
    "switch_statement",
    "case_statement",
)


class Simple(NamedTuple):
    code: str
    line: int
    """Counted from 0 at the body's opening brace."""


class Arm(NamedTuple):
    condition: Expression
    body: tuple[Statement, ...]
    line: int


class Choice(NamedTuple):
    """An `if` with its `else if`s. An `else` is an arm whose condition is 1."""

    arms: tuple[Arm, ...]


Statement = Simple | Choice


class Body(NamedTuple):
    statements: tuple[Statement, ...]
    is_whole: bool
    """False if a syntax error swallowed a branch."""


@lru_cache(maxsize=256)
def read_body(code: str) -> Body:
    """`code` has its braces, and its macros are expanded."""
    code = _BARE_CALL.sub(r"\1;", _BARE_CONDITION.sub(r"if\1(\2)", _QUALIFIER.sub("", code)))
    code = "{;" + code[1:]  # or a body that opens with a block is taken for an initialiser
    root = parse(f"void f() {code}")
    body = root.children[0].child_by_field_name("body")
    statements = tuple(_statements(body, 0)) if body else ()
    is_whole = (
        body is not None and body.end_byte >= len(code.encode()) and not _hides_branch(statements)
    )
    return Body(statements, is_whole)


def _statements(node: Node, depth: int) -> Iterator[Statement]:
    if depth > _MAX_DEPTH:
        raise RecursionError
    if node.type == "compound_statement":
        for child in node.named_children:
            yield from _statements(child, depth + 1)
    elif node.type == "if_statement":
        yield Choice(tuple(_arms(node, depth + 1)))
    elif node.type == "do_statement":
        yield from _statements(node.named_children[0], depth + 1)
    elif node.type in _LOOPS:
        inner = [c for c in node.named_children if c.type.endswith(("statement", "declaration"))]
        body = tuple(each for child in inner for each in _statements(child, depth + 1))
        yield Choice((Arm(None, body, line_of(node) - 1),))
    elif (code := text_of(node)) != ";":
        yield Simple(code, line_of(node) - 1)


def _arms(node: Node, depth: int) -> Iterator[Arm]:
    while node.type == "if_statement":
        clause = node.child_by_field_name("condition")
        condition = (
            expression(text_of(clause))
            if clause and not clause.has_error
            else opaque(text_of(clause))
        )
        consequence = node.child_by_field_name("consequence")
        yield Arm(
            condition,
            tuple(_statements(consequence, depth)) if consequence else (),
            line_of(node) - 1,
        )
        if not (alternative := node.child_by_field_name("alternative")):
            return
        node = alternative.named_children[-1]
    yield Arm(1, tuple(_statements(node, depth)), line_of(node) - 1)


def _hides_branch(statements: tuple[Statement, ...]) -> bool:
    return any(
        bool(_BRANCH.search(each.code))
        if isinstance(each, Simple)
        else any(_hides_branch(arm.body) for arm in each.arms)
        for each in statements
    )
