"""`-k` expressions: words joined by and, or, not and parentheses, as in pytest."""

from __future__ import annotations

import ast
import re
from collections.abc import Callable

from opkit.spec.errors import InputError

_WORD = re.compile(r"[^\s()]+")


def matcher(expression: str) -> Callable[[str], bool]:
    """A test of whether a name satisfies an expression. A word matches any part, in any case."""
    if not expression.strip():
        return lambda _: True
    quoted = _WORD.sub(
        lambda m: m[0] if m[0] in ("and", "or", "not") else f" [{m[0]!r}] ", expression
    )
    problem = InputError(f"cannot read -k {expression!r}; join words with and, or and not")

    def holds(node: ast.expr, name: str) -> bool:
        match node:
            case ast.List([ast.Constant(str(word))]):
                return word.lower() in name
            case ast.UnaryOp(ast.Not(), operand):
                return not holds(operand, name)
            case ast.BoolOp(kind, parts):
                results = [holds(part, name) for part in parts]
                return all(results) if isinstance(kind, ast.And) else any(results)
        raise problem

    try:
        tree = ast.parse(f"({quoted})", mode="eval").body
        holds(tree, "")
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        raise problem from None
    return lambda name: holds(tree, name.lower())
