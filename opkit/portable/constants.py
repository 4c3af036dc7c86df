"""Compile-time constants (dtypes, layouts, key axes, literals), through branches and calls."""

from __future__ import annotations

import ast
import operator
from collections.abc import Callable, Iterable
from functools import cache
from typing import Any, NamedTuple

from opkit.portable.flow import assigned_to, stored_names
from opkit.portable.inference import Analysis
from opkit.portable.modules import MAX_DEPTH, Module, Symbol, nodes_in
from opkit.portable.types import DTYPE_MEMBERS, bind, members, parameters
from opkit.spec.dtypes import DType
from opkit.spec.findings import Location
from opkit.spec.layouts import Layout

VARIES: Any = object()
"""The value of anything that is known only at run time."""

OPERATORS: dict[type[ast.AST], Callable[..., Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv,
    ast.Mod: operator.mod,
    ast.LShift: lambda value, bits: value << min(bits, 128),
    ast.RShift: operator.rshift,
    ast.BitAnd: operator.and_,
    ast.BitOr: operator.or_,
    ast.BitXor: operator.xor,
    ast.Invert: operator.invert,
    ast.USub: operator.neg,
    ast.Not: operator.not_,
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
    ast.Is: operator.is_,
    ast.IsNot: operator.is_not,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
    ast.In: lambda item, items: item in items,
    ast.NotIn: lambda item, items: item not in items,
}
"""What each of Python's operators does to constants. A shift is cut short once it cannot fit."""
Scope = dict[str, Any]


class Holding(NamedTuple):
    """A tensor, buffer or queue, of which only the dtype is known."""

    dtype: DType


class Use(NamedTuple):
    """A call into opkit.lang, with the dtype of each tensor that it is given."""

    name: str
    dtypes: dict[str, DType]
    location: Location


class _Site(NamedTuple):
    """What is the same each time that a call is followed."""

    callee: Symbol
    bound: dict[str, ast.expr]
    name: str
    location: Location


class Specialiser:
    """Follows code as a C++ compiler follows a template: a constant condition drops a branch."""

    def __init__(self, analysis: Analysis) -> None:
        self._analysis, self._program = analysis, analysis.program
        self._uses: list[Use] = []
        self._stack: list[ast.AST] = []
        self._done: dict[tuple[ast.AST, tuple[Any, ...]], tuple[Any, list[Use]]] = {}
        self._site_of, self._resolve = cache(self._site), cache(self._program.resolve)

    def uses(self, function: Symbol, arguments: Scope) -> list[Use]:
        """The calls into opkit.lang that are compiled for these arguments."""
        self._uses = []
        self._enter(function, arguments)
        return self._uses

    def choices(self, module: Module, function: ast.FunctionDef, node: ast.expr) -> list[Any]:
        """Every value that an expression may take, through conditionals, variables and helpers."""
        if node in self._stack or len(self._stack) > MAX_DEPTH:
            return [VARIES]
        local = stored_names(function) | {
            inner.arg for inner in nodes_in(function) if isinstance(inner, ast.arg)
        }
        sources: list[ast.expr] = []
        match node:
            case ast.IfExp(_, body, orelse):
                sources = [body, orelse]
            case ast.Name(id=name) if name in local:
                sources = assigned_to(function, name)
            case ast.Call(func=callee):
                match self._program.resolve(module, callee):
                    case Symbol(Module(trusted=False) as module, _, ast.FunctionDef() as function):
                        returns = (n for n in nodes_in(function) if isinstance(n, ast.Return))
                        sources = [statement.value for statement in returns if statement.value]
            case _:
                return [self.value(module, node, dict.fromkeys(local, VARIES))]
        self._stack.append(node)
        found = [value for source in sources for value in self.choices(module, function, source)]
        self._stack.pop()
        return list(dict.fromkeys(found)) or [VARIES]

    def value(self, module: Module, node: ast.expr, scope: Scope) -> Any:
        """An expression's value, or VARIES."""
        match node:
            case ast.Name():
                return scope[node.id] if node.id in scope else self._constant(module, node)
            case ast.Call():
                return self._call(module, node, scope)
            case ast.Constant():
                return node.value
            case ast.Attribute(base, name):
                owner = self.value(module, base, scope)
                if isinstance(owner, Holding):
                    return owner.dtype if name == "dtype" else VARIES
                if isinstance(owner, DType):
                    return getattr(owner, name) if name in DTYPE_MEMBERS else VARIES
                is_local = isinstance(base, ast.Name) and base.id in scope
                return VARIES if is_local else self._constant(module, node)
            case ast.Subscript(base):
                owner = self.value(module, base, scope)
                return owner if isinstance(owner, Holding) else VARIES
            case ast.Tuple(elts=items):
                return tuple(self.value(module, item, scope) for item in items)
            case ast.IfExp(test, body, orelse):
                if (condition := self.value(module, test, scope)) is not VARIES:
                    return self.value(module, body if condition else orelse, scope)
                return _merged([self.value(module, body, scope), self.value(module, orelse, scope)])
            case ast.BoolOp(kind, parts):
                values = [self.value(module, part, scope) for part in parts]
                decisive = isinstance(kind, ast.Or)
                if any(value is decisive for value in values):
                    return decisive
                return not decisive if all(isinstance(v, bool) for v in values) else VARIES
            case ast.BinOp(left, kind, right) | ast.Compare(left, [kind], [right]):
                return _apply(
                    kind, self.value(module, left, scope), self.value(module, right, scope)
                )
            case ast.UnaryOp(kind, operand):
                return _apply(kind, self.value(module, operand, scope))
        return VARIES

    def _constant(self, module: Module, node: ast.Name | ast.Attribute) -> Any:
        if isinstance(node, ast.Attribute):
            owner = self._resolve(module, node.value)
            if isinstance(owner, Symbol) and owner.is_lang("DType"):
                return DType.__members__.get(node.attr, VARIES)
            if isinstance(owner, Symbol) and owner.is_lang("Layout"):
                return Layout.__members__.get(node.attr, VARIES)
        match self._resolve(module, node):
            case Symbol(home, _, ast.Assign(value=value) | ast.AnnAssign(value=value)) if (
                value and value not in self._stack
            ):
                if (value, ()) not in self._done:
                    self._stack.append(value)
                    self._done[value, ()] = self.value(home, value, {}), []
                    self._stack.pop()
                return self._done[value, ()][0]
        return VARIES

    def _site(self, module: Module, node: ast.Call) -> _Site | None:
        callee = self._analysis.types.get(node.func)
        if callee is None or callee.symbol is None or callee.kind == "class":
            return None
        symbol, is_method = callee.symbol, bool(callee.args)
        if callee.kind == "object":  # an instruction
            symbol, is_method = members(self._program, symbol).get("__call__", symbol), True
        try:
            bound = bind((parameters(self._program, symbol) or [])[is_method:], node)
        except TypeError:
            return None
        named = self._program.resolve(module, node.func)
        name = named.name if isinstance(named, Symbol) else symbol.name
        return _Site(symbol, bound, name, module.at(node))

    def _call(self, module: Module, node: ast.Call, scope: Scope) -> Any:
        if (site := self._site_of(module, node)) is None:
            return VARIES
        arguments = {name: self.value(module, given, scope) for name, given in site.bound.items()}
        if not site.callee.module.trusted:
            return self._enter(site.callee, arguments)
        held = {name: v.dtype for name, v in arguments.items() if isinstance(v, Holding)}
        self._uses.append(Use(site.name, held, site.location))
        result = self._analysis.types[node].symbol
        if not (result and result.is_lang("Global", "Local", "Queue")):
            return VARIES
        if "dtype" in arguments:
            return Holding(arguments["dtype"]) if isinstance(arguments["dtype"], DType) else VARIES
        return (
            self.value(module, node.func.value, scope)
            if isinstance(node.func, ast.Attribute)
            else VARIES
        )

    def _enter(self, function: Symbol, arguments: Scope) -> Any:
        node = function.node
        if not isinstance(node, ast.FunctionDef) or node in self._stack:
            return VARIES
        key = node, tuple(arguments.items())
        if key not in self._done:
            outer, self._uses = self._uses, []
            scope = dict.fromkeys(stored_names(node), VARIES)
            scope |= {p.name: VARIES for p in parameters(self._program, function) or ()}
            results: list[Any] = []
            self._stack.append(node)
            self._block(function.module, node.body, scope | arguments, results)
            self._stack.pop()
            self._done[key] = _merged(results), self._uses
            self._uses = outer
        result, uses = self._done[key]
        known = set(map(id, self._uses))
        self._uses += [use for use in uses if id(use) not in known]
        return result

    def _block(
        self, module: Module, body: list[ast.stmt], scope: Scope, results: list[Any]
    ) -> bool:
        """Follow some statements. Returns whether they are certain to leave the block."""
        for node in body:
            match node:
                case ast.Return(value):
                    results.append(self.value(module, value, scope) if value else None)
                    return True
                case ast.Break() | ast.Continue():
                    return True
                case ast.Expr(value):
                    self.value(module, value, scope)
                case ast.Assign([target], value) | ast.AnnAssign(target, value=value) if value:
                    _assign(target, self.value(module, value, scope), scope)
                case ast.If(test, first, second):
                    if (condition := self.value(module, test, scope)) is not VARIES:
                        if self._block(module, first if condition else second, scope, results):
                            return True
                    else:
                        self._branches(module, (first, second), scope, results)
                case ast.For(body=inner) | ast.While(body=inner):
                    # A later turn may see what an earlier one assigned. A buffer keeps its dtype.
                    for name in stored_names(node):
                        if not isinstance(scope[name], Holding):
                            scope[name] = VARIES
                    self._branches(module, (inner, []), scope, results)
                case _:
                    scope |= dict.fromkeys(stored_names(node), VARIES)
        return False

    def _branches(
        self, module: Module, blocks: Iterable[list[ast.stmt]], scope: Scope, results: list[Any]
    ) -> None:
        first, second = ends = dict(scope), dict(scope)
        for block, end in zip(blocks, ends, strict=True):
            self._block(module, block, end, results)
        scope |= {name: first[name] if first[name] == second[name] else VARIES for name in scope}


def _assign(target: ast.expr, value: Any, scope: Scope) -> None:
    if isinstance(target, ast.Name):
        scope[target.id] = value
    elif isinstance(target, ast.Tuple) and type(value) is tuple and len(value) == len(target.elts):
        for part, item in zip(target.elts, value, strict=True):
            _assign(part, item, scope)
    else:
        scope |= dict.fromkeys(stored_names(target), VARIES)


def _merged(values: list[Any]) -> Any:
    return values[0] if values and all(value == values[0] for value in values) else VARIES


def _apply(kind: ast.AST, *operands: Any) -> Any:
    if VARIES in operands:  # as most are
        return VARIES
    flat = [item for each in operands for item in (each if type(each) is tuple else (each,))]
    if type(kind) not in OPERATORS or VARIES in flat:
        return VARIES
    if any(isinstance(each, Holding) for each in flat):  # an optional tensor may still be None
        return VARIES
    if isinstance(kind, ast.operator) and not all(
        isinstance(each, int) and each.bit_length() <= 64 for each in operands
    ):
        return VARIES
    try:
        return OPERATORS[type(kind)](*operands)
    except (TypeError, ValueError, ZeroDivisionError):
        return VARIES
