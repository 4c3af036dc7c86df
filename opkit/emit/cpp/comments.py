"""The comments and docstrings of a Python file, by the code that they go with."""

from __future__ import annotations

import ast
import io
import re
import tokenize

from opkit.emit.cpp.text import Line, comment_lines
from opkit.emit.literals import cpp_comment
from opkit.portable.modules import Module, first_line

_FOR_TOOLS = re.compile(r"#\s*(?:noqa|type:|fmt:|pragma|pylint|ruff:|opkit:|-\*-|!).*")
_OF_THE_SUBSET = re.compile(r"(,|\s+(This|It)\s+is)\s+in\s+the\s+portable\s+subset(?(2)\.)")


class Comments:
    def __init__(self, module: Module) -> None:
        self._module = module
        self._lines = module.text.split("\n")
        self._alone: dict[int, str] = {}
        self._after: dict[int, str] = {}
        for token in tokenize.generate_tokens(io.StringIO(module.text).readline):
            if token.type == tokenize.COMMENT and (kept := _FOR_TOOLS.sub("", token.string)):
                table = self._after if token.line[: token.start[1]].strip() else self._alone
                table[token.start[0]] = cpp_comment(kept.lstrip("#"))

    def before(self, line: int, blank_lines: bool = True) -> list[Line]:
        """The comments and empty lines between a line and the code above it."""
        found: list[Line] = []
        for above in range(line - 1, 0, -1):
            text = self._lines[above - 1].strip()
            if above in self._alone:
                found.append(Line(comment=self._alone[above] or " "))
            elif not text and blank_lines:
                found.append(Line())
            elif not text.startswith("#"):
                break
        return found[::-1]

    def within(self, first: int, last: int | None) -> str:
        """The comments on some lines, as one."""
        lines = range(first, (last or first) + 1)
        return " ".join(filter(None, (self._after.get(n) or self._alone.get(n) for n in lines)))

    def after_else(self, line: int, block: list[ast.stmt]) -> str:
        """The comments from a line to the `else` that opens a block."""
        opening = block[0].lineno - 1 if block else 0
        while opening >= line and not self._lines[opening - 1].lstrip().startswith("else"):
            opening -= 1
        return self.within(line, opening) if opening >= line else ""

    def introduction(self) -> list[Line]:
        """The module's docstring, without what opkit's own say of the subset."""
        about = ast.get_docstring(self._module.tree) or ""
        return comment_lines(_OF_THE_SUBSET.sub("", about) if self._module.trusted else about)

    def about(self, node: ast.stmt, siblings: list[ast.stmt] | None = None) -> list[Line]:
        """What is said above a definition, and its docstring."""
        first = first_line(node)
        found = self.before(first, blank_lines=False)
        if isinstance(node, ast.FunctionDef | ast.ClassDef):
            heading = range(first, node.body[0].lineno)
            asides = (Line(comment=self._after[n]) for n in heading if self._after.get(n))
            return [*found, *asides, *comment_lines(ast.get_docstring(node))]
        siblings = siblings or self._module.tree.body
        following = ast.Module(siblings[siblings.index(node) + 1 :], [])
        return found + comment_lines(ast.get_docstring(following))
