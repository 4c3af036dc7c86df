"""Functions that are yet to be written: their whole body is `raise NotImplementedError("what")`."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from pathlib import Path

from opkit.portable.modules import parse, read_source
from opkit.spec.errors import KernelError
from opkit.spec.findings import Finding, Location

_MARK = "NotImplementedError"


def left_to_write(function: ast.AST) -> str | None:
    """What a stub says that it stands for. None for anything else."""
    if isinstance(function, ast.FunctionDef):
        match function.body[ast.get_docstring(function) is not None :]:
            case [ast.Raise(ast.Call(ast.Name(name), [ast.Constant(str(what))]))] if name == _MARK:
                return what
    return None


def require_written(folder: Path) -> None:
    """Raises KernelError, with a finding for each stub in a package's tiling, kernels or golden."""
    files = (folder / name for name in ("tiling.py", "kernel.py", "golden.py"))
    if findings := [finding for file in files if file.is_file() for finding in _stubs(file)]:
        raise KernelError(*findings)


def _stubs(file: Path) -> Iterator[Finding]:
    for node in parse(file).body if _MARK.encode() in read_source(file) else ():
        if isinstance(node, ast.FunctionDef) and (what := left_to_write(node)) is not None:
            message = f"{what} is left to write: `{node.name}` in {file.name}"
            yield Finding("left-to-write", Location(file, node.body[-1].lineno), message)
