"""Which way a package's tiling goes at each `if`, so that cases can be found for both."""

from __future__ import annotations

import ast

TAKEN: set[str] = set()
"""Every branch since it was last cleared."""
_MARK = "__branch__"
GLOBALS = {_MARK: TAKEN.add}
"""What a module must have before its marked code runs."""


def add_marks(tree: ast.Module, file: str) -> None:
    """A mark has the line of its `if`, so a debugger does not stop for it."""
    for node in ast.walk(tree):
        if isinstance(node, ast.If):
            for side, block in (("if", node.body), ("else", node.orelse)):
                branch = ast.Constant(f"{file}:{node.lineno}:{side}")
                mark = ast.Expr(ast.Call(ast.Name(_MARK, ast.Load()), [branch], []))
                block.insert(0, ast.fix_missing_locations(ast.copy_location(mark, node.test)))
