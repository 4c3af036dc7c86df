"""`-k` expressions: words joined by and, or, not and parentheses, as in pytest."""

from __future__ import annotations

import ast
import re
from collections.abc import Callable

from opkit.spec.errors import InputError

_WORD = re.compile(r"[^\s()]+")
_LETTERS = re.compile(r"[^\W\d]+")


class Keywords:
    """A word matches any part of a name, in any letter case."""

    def __init__(self, expression: str) -> None:
        quoted = _WORD.sub(
            lambda m: m[0] if m[0] in ("and", "or", "not") else f" [{m[0].lower()!r}] ", expression
        )
        try:
            self._tree = ast.parse(f"({quoted.strip() or ['']})", mode="eval").body
            self.match("")
        except (SyntaxError, ValueError, RecursionError, MemoryError):
            advice = "join words with and, or and not"
            raise InputError(f"cannot read -k {expression!r:.80}; {advice}") from None

    def match(self, name: str) -> bool:
        return _truth(self._tree, lambda word: float(word in name.lower())) == 1

    def may_match(self, vocabulary: str) -> bool:
        """False only if no name can match whose runs of letters all stand in the vocabulary."""

        def of_word(word: str) -> float:
            return 0.5 * all(run in vocabulary.lower() for run in _LETTERS.findall(word))

        return _truth(self._tree, of_word) > 0


def _truth(node: ast.expr, of_word: Callable[[str], float]) -> float:
    """1 for true, 0 for false, and a half for unknown."""
    match node:
        case ast.List([ast.Constant(str(word))]):
            return of_word(word)
        case ast.UnaryOp(ast.Not(), operand):
            return 1 - _truth(operand, of_word)
        case ast.BoolOp(kind, parts):
            return (min if isinstance(kind, ast.And) else max)(_truth(p, of_word) for p in parts)
    raise ValueError
