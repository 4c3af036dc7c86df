"""C++ text: blanking its comments, finding its lines and parsing it."""

from __future__ import annotations

import re
from bisect import bisect_right
from functools import cache
from itertools import accumulate
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from tree_sitter import Node, Parser

STRING = r'"(?:[^"\\\n]|\\.)*"'
LITERAL = rf"{STRING}|'(?:[^'\\\n]|\\.)'"
"""A string or a character."""
_COMMENT_OR_LITERAL = re.compile(
    rf"//[^\n\\]*(?:\\.?[^\n\\]*)*|/\*.*?(?:\*/|\Z)|{LITERAL}", re.DOTALL
)


def blank(text: str) -> str:
    """As many spaces, with the line ends kept."""
    if "\n" not in text:
        return " " * len(text)
    return "\n".join([" " * len(line) for line in text.split("\n")])


def blank_comments(text: str) -> str:
    """The text with spaces for its comments, so that offsets and lines stay as they were."""
    return _COMMENT_OR_LITERAL.sub(lambda m: blank(m[0]) if m[0][0] == "/" else m[0], text)


class Lines:
    """Turns offsets in a text into line numbers."""

    def __init__(self, text: str) -> None:
        self._starts = list(accumulate(len(line) + 1 for line in text.split("\n")))

    def at(self, offset: int) -> int:
        return bisect_right(self._starts, offset) + 1


@cache
def _parser() -> Parser:
    import tree_sitter_cpp
    from tree_sitter import Language, Parser

    return Parser(Language(tree_sitter_cpp.language()))


def parse(text: str) -> Node:
    """The root of the syntax tree. Its offsets count the bytes of UTF-8."""
    return _parser().parse(text.encode()).root_node


def text_of(node: Node | None) -> str:
    return node.text.decode(errors="replace") if node and node.text else ""


def line_of(node: Node) -> int:
    return node.start_point[0] + 1
