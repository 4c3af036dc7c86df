"""The Python function that implements a registration."""

from __future__ import annotations

import ast
from pathlib import Path

from opkit.readers.mindspore.model import KERNEL_NAME, Implementation
from opkit.readers.model import Function, Parameter
from opkit.spec.findings import Location


def implementation(file: Path, node: ast.FunctionDef) -> Implementation | None:
    """None for a stub with no parameters, which only carries the decorator."""
    spec = node.args
    positional = [*spec.posonlyargs, *spec.args]
    if not positional and not spec.vararg:
        return None
    loaded = {
        name.id
        for statement in node.body
        for name in ast.walk(statement)
        if isinstance(name, ast.Name) and isinstance(name.ctx, ast.Load)
    }
    cannot_tell = "locals" in loaded or all(map(_does_nothing, node.body))
    parameters = tuple(
        Parameter(
            each.arg,
            Location(file, each.lineno),
            keyword_only=each not in positional,
            is_read=cannot_tell or each.arg in loaded or each.arg.startswith("_"),
        )
        for each in (*positional, *spec.kwonlyargs)
    )
    defaults = dict(
        zip((p.arg for p in reversed(positional)), reversed(spec.defaults), strict=False)
    )
    default = defaults.get(KERNEL_NAME)
    return Implementation(
        Function(node.name, Location(file, node.lineno), parameters),
        required=len(positional) - len(spec.defaults),
        is_variadic=spec.vararg is not None,
        default_kernel_name=str(default.value) if isinstance(default, ast.Constant) else None,
    )


def _does_nothing(statement: ast.stmt) -> bool:
    if isinstance(statement, ast.Return | ast.Expr):
        return statement.value is None or isinstance(statement.value, ast.Constant)
    return isinstance(statement, ast.Pass | ast.Raise)
