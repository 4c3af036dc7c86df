"""The names that a formula can use, and advice for those that it cannot."""

from __future__ import annotations

import ast
import math
from collections.abc import Callable, Iterator
from functools import lru_cache
from typing import Any

from opkit import compute
from opkit.compute.tensors import Tensor
from opkit.compute.terms import Place, Scalar, Unschedulable
from opkit.portable.modules import Module
from opkit.spec.words import suggest

ALLOWED = "docs/compute.md lists what a formula can use"
MATH = {name for name in dir(math) if name[0] != "_"} - {"comb", "factorial", "perm", "prod"}
"""All but those whose work has no bound."""
_INSTEAD = {
    "astype": "write cast(x, dtype)",
    "bool": "write x != 0",
    "clamp": "write clip(x, low, high)",
    "expm1": "write exp(x) - 1, which loses digits near 0",
    "log1p": "write log(1 + x), which loses digits near 0",
    "pow": "write x ** y",
    "print": "a formula is read and never run, but `opkit build --show-kernel` prints its kernel",
    "relu": "write maximum(x, 0)",
    "round": "write rint(x)",
    "shape": "shapes are not known until launch, so pass an extent as an int attribute",
    "square": "write x * x",
    "to": "write cast(x, dtype)",
}
_DEFINITIONS = ast.FunctionDef | ast.ClassDef | ast.Import | ast.ImportFrom


def _number(kind: type) -> Callable[[Any], Any]:
    def convert(value: Any) -> Any:
        if isinstance(value, Tensor):
            raise Unschedulable(f"{kind.__name__}() takes a number", "use cast(x, dtype)")
        if isinstance(value, Scalar):
            return Scalar(f"{kind.__name__}({value})", kind)
        return kind(value)

    return convert


def _abs(value: Any) -> Any:
    if isinstance(value, Scalar):
        return Scalar(f"abs({value})", value.kind)
    return compute.abs(value) if isinstance(value, Tensor) else abs(value)


BUILTINS = {"abs": _abs, "float": _number(float), "int": _number(int), "len": len, "range": range}


def advice_for(name: str, known: list[str]) -> str:
    """For a name that is not among the known ones."""
    if name in ("max", "min"):
        return f"import {name}imum from opkit.compute for two values, or {name} for a row's"
    if name in compute.__all__:
        return "import it from opkit.compute"
    return _INSTEAD.get(name) or suggest(name, known)


def advice_for_member(name: str) -> str:
    if name in compute.__all__:
        return f"write {name}(x), from opkit.compute"
    return _INSTEAD.get(name, ALLOWED)


def imports_all_functions(module: Module) -> bool:
    return any(
        isinstance(node, ast.ImportFrom)
        and (node.module, node.names[0].name) == ("opkit.compute", "*")
        for node in module.tree.body
    )


def assignment_of(module: Module, name: str) -> ast.Assign | ast.AnnAssign | None:
    """The statement that makes a module's constant, if the name is one.

    The file is never run, so it has no order, and a name with two values would be misread.
    """
    if not (setters := _setters(module).get(name)):
        return None
    first, last = setters[0], setters[-1]
    if all(isinstance(each, _DEFINITIONS) for each in setters):
        return None
    if first is last and isinstance(first, ast.Assign | ast.AnnAssign):
        return first
    message = f"`{name}` must get its value from one plain assignment, and keep it"
    advice = "give each value its own name, or work it out in a function"
    raise Unschedulable(message, advice, Place(module.at(last), ""))


@lru_cache(maxsize=32)
def _setters(module: Module) -> dict[str, list[ast.stmt]]:
    found: dict[str, list[ast.stmt]] = {}
    for statement in module.tree.body:
        for name in set(_names_set(statement)):
            found.setdefault(name, []).append(statement)
    return found


def _names_set(node: ast.AST) -> Iterator[str]:
    """Those that a statement binds, or whose lists it changes."""
    match node:
        case ast.FunctionDef(name) | ast.ClassDef(name) | ast.Name(name, ast.Store() | ast.Del()):
            yield name
        case ast.alias(name, other):
            yield other or name.partition(".")[0]
        case ast.Subscript(ast.Name(name), ctx=ast.Store() | ast.Del()):
            yield name
        case ast.Expr(ast.Call(ast.Attribute(ast.Name(name), method))) if hasattr(list, method):
            yield name
        case ast.AnnAssign(value=None) | ast.comprehension():
            pass
        case ast.If(ast.Compare(ast.Name("__name__")) | ast.Name("TYPE_CHECKING")):
            pass
        case _:
            for child in ast.iter_child_nodes(node):
                yield from _names_set(child)
