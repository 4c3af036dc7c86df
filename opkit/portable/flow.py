"""What syntax alone says of a block: what it assigns, how it ends, and what its tests prove."""

from __future__ import annotations

import ast
from functools import lru_cache

from opkit.portable.modules import nodes_in


@lru_cache(maxsize=2048)
def stored_names(node: ast.AST) -> frozenset[str]:
    names = (inner for inner in nodes_in(node) if isinstance(inner, ast.Name))
    return frozenset(name.id for name in names if isinstance(name.ctx, ast.Store))


def assigned_to(function: ast.FunctionDef, name: str) -> list[ast.expr]:
    """The values that a local variable is given, or none if any of them is not written out."""
    values = {
        target: node.value
        for node in nodes_in(function)
        if isinstance(node, ast.Assign | ast.AnnAssign) and node.value
        for target in (node.targets if isinstance(node, ast.Assign) else [node.target])
        if isinstance(target, ast.Name) and target.id == name
    }
    for node in nodes_in(function):
        match node:
            case ast.arg(bound) | ast.Name(bound, ast.Store()) if bound == name:
                if node not in values:
                    return []
    return list(values.values())


def leaves(body: list[ast.stmt]) -> bool:
    """Whether the statement after a block is never reached from it."""
    match body[-1:]:
        case [ast.Return() | ast.Break() | ast.Continue()]:
            return True
        case [ast.If(body=first, orelse=second)]:
            return leaves(first) and leaves(second)
    return False


def has_break(node: ast.While | ast.If) -> bool:
    """Whether a loop has a `break` of its own, and not only those of the loops within it."""
    return any(
        isinstance(inner, ast.Break) or (isinstance(inner, ast.If) and has_break(inner))
        for inner in ast.iter_child_nodes(node)
    )


def not_none_if(test: ast.expr, outcome: bool) -> frozenset[str]:
    """The variables that cannot be None once a test has had an outcome."""
    match test:
        case ast.Name(name) if outcome:
            return frozenset({name})
        case ast.Compare(ast.Name(name), [relation], [ast.Constant(None)]):
            if isinstance(relation, ast.IsNot | ast.NotEq) == outcome:
                return frozenset({name})
        case ast.UnaryOp(ast.Not(), operand):
            return not_none_if(operand, not outcome)
        case ast.BoolOp(kind, parts):
            first, *others = (not_none_if(part, outcome) for part in parts)
            all_had_it = isinstance(kind, ast.And) == outcome
            return first.union(*others) if all_had_it else first.intersection(*others)
    return frozenset()
