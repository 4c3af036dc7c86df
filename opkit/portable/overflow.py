"""Makes Python's ints fail where int64 would overflow.

Otherwise a test could pass on an exact product that the exported C++ wraps around.
"""

from __future__ import annotations

import ast

from opkit.spec.dtypes import DType

_LEAST = DType.i64.limits[0]
_GROWING = ast.Add | ast.Sub | ast.Mult | ast.LShift
_CHECK, _INDEX = "__int64__", "__int64_index__"


def _int64(value: object) -> object:
    if type(value) is int and value.bit_length() > 63 and value != _LEAST:
        bits = value.bit_length() + 1
        raise OverflowError(f"this int needs {bits} bits, but tiling and kernels compute in int64")
    return value


GLOBALS = {_CHECK: _int64}
"""What a module must have before its checked code runs."""


def add_checks(tree: ast.Module) -> None:
    """Every node keeps its line."""
    _Checks().visit(tree)


def _checked(node: ast.expr) -> ast.Call:
    check = ast.copy_location(ast.Name(_CHECK, ast.Load()), node)
    return ast.copy_location(ast.Call(check, [node], []), node)


def _is_literal(node: ast.expr) -> bool:
    """Such as `(1 << 64) - 1`, which the export refuses."""
    match node:
        case ast.BinOp(left, _, right):
            return _is_literal(right) and _is_literal(left)
        case ast.UnaryOp(_, operand):
            return _is_literal(operand)
    return isinstance(node, ast.Constant)


class _Checks(ast.NodeTransformer):
    def visit_Name(self, node: ast.expr) -> ast.expr:
        return node

    visit_Constant = visit_Name  # most nodes are one or the other, and have nothing to visit

    def visit_BinOp(self, node: ast.BinOp) -> ast.expr:
        node.left, node.right = self.visit(node.left), self.visit(node.right)
        return _checked(node) if isinstance(node.op, _GROWING) and not _is_literal(node) else node

    def visit_Call(self, node: ast.Call) -> ast.expr:
        self.generic_visit(node)
        return _checked(node) if isinstance(node.func, ast.Name) and node.func.id == "int" else node

    def visit_AugAssign(self, node: ast.AugAssign) -> list[ast.stmt]:
        """The result is read back, since `+=` on a list is not `a = a + b`."""
        self.generic_visit(node)
        result: ast.expr
        match node.target:
            case _ if not isinstance(node.op, _GROWING):
                return [node]
            case ast.Name(name):
                result = ast.Name(name, ast.Load())
            case ast.Subscript(_, ast.Slice() | ast.Tuple()):
                return [node]
            case ast.Subscript(ast.Name() as items, index) as item:
                item.slice = ast.NamedExpr(ast.Name(_INDEX, ast.Store()), index)
                result = ast.Subscript(items, ast.Name(_INDEX, ast.Load()), ast.Load())
            case _:
                return [node]
        check = ast.copy_location(ast.Expr(_checked(ast.copy_location(result, node))), node)
        return [ast.fix_missing_locations(each) for each in (node, check)]
