"""compute.py, read as syntax and followed with symbolic tensors. Nothing in it is executed."""

from __future__ import annotations

import ast
import math
from collections.abc import Callable, Iterable
from pathlib import Path
from string import Template
from typing import Any, NamedTuple

from opkit import compute
from opkit.compute import names
from opkit.compute.source import literal
from opkit.compute.tensors import Tensor, combined, negated
from opkit.compute.terms import Place, Scalar, Term, Unschedulable, expression, kind_of, spelled
from opkit.portable.modules import Foreign, Module, Program, Symbol, Target, module_file
from opkit.portable.types import DTYPE_MEMBERS, Parameter, bind, named_parameters
from opkit.spec.dtypes import DType
from opkit.spec.scheduled import FORMULA
from opkit.system.bundled import bundled

MAX_STEPS = 20_000
_MAX_CALL_DEPTH = 20
_SYMBOLS: dict[type[ast.AST], str] = {
    ast.Add: "+",
    ast.Sub: "-",
    ast.Mult: "*",
    ast.Div: "/",
    ast.Pow: "**",
    ast.FloorDiv: "//",
    ast.Mod: "%",
    ast.LShift: "<<",
    ast.Lt: "<",
    ast.LtE: "<=",
    ast.Eq: "==",
    ast.NotEq: "!=",
    ast.GtE: ">=",
    ast.Gt: ">",
    ast.BitAnd: "&",
    ast.BitOr: "|",
}
_REQUIRE = [Parameter(name, None, None, False) for name in ("condition", "message")]
Scope = dict[str, Any]


class Requirement(NamedTuple):
    """A condition on attributes. The message is an f-string's text."""

    condition: Scalar | bool
    message: str


class Applied(NamedTuple):
    outputs: tuple[Tensor, ...]
    requirements: tuple[Requirement, ...] = ()


class Formula:
    """The function `compute` of a package. Raises KernelError if its file cannot be parsed."""

    def __init__(self, folder: Path) -> None:
        self.program = Program(folder)
        self.module = self.program.module(folder / FORMULA)
        found = self.program.lookup(self.module, "compute")
        self.function: Symbol | None = None
        if isinstance(found, Symbol) and isinstance(found.node, ast.FunctionDef):
            self.function = found

    def apply(self, **arguments: Any) -> tuple[Tensor, ...]:
        """The outputs, for inputs and the values of attributes. Raises Unschedulable."""
        applied = self.follow(arguments)
        for condition, message in applied.requirements:
            compute.require(bool(condition), Template(message).substitute().format())
        return applied.outputs

    def follow(self, arguments: Scope) -> Applied:
        assert self.function and isinstance(self.function.node, ast.FunctionDef)
        follower, node = _Follower(self), self.function.node
        result = follower.enter(self.function, arguments)
        outputs = result if isinstance(result, tuple) else (result,)
        if not all(isinstance(output, Tensor) for output in outputs):
            place = Place(self.function.module.at(node.body[-1]), "")
            raise Unschedulable("compute must return a tensor for each output", "", place)
        return Applied(outputs, tuple(follower.requirements))


class _Follower:
    def __init__(self, formula: Formula) -> None:
        self.program, self.home = formula.program, formula.module
        self.requirements: list[Requirement] = []
        self.steps = self.depth = 0

    def enter(self, function: Symbol, arguments: Scope) -> Any:
        node = function.node
        assert isinstance(node, ast.FunctionDef)
        if node.decorator_list:
            raise Unschedulable("a formula takes no decorator", "", Place(function.location, ""))
        scope = {
            each.name: self._value(function.module, each.default, {})
            for each in named_parameters(node.args)
            if each.default and each.name not in arguments
        }
        scope |= arguments
        self._nested(lambda: self._block(function.module, node.body, scope))
        return scope.get("return")

    def _nested(self, work: Callable[[], Any]) -> Any:
        self.depth += 1
        if self.depth > _MAX_CALL_DEPTH:
            raise Unschedulable(f"calls or constants are nested more than {_MAX_CALL_DEPTH} deep")
        result = work()
        self.depth -= 1
        return result

    def _block(self, module: Module, body: list[ast.stmt], scope: Scope) -> None:
        for node in body:
            if "return" in scope:
                return
            self._at(module, node, lambda node=node: self._statement(module, node, scope))  # type: ignore[misc]
            if module is self.home and not isinstance(node, ast.If | ast.For):
                for value in scope.values():
                    _stamp(value, module, node)

    def _at(self, module: Module, node: ast.stmt | ast.expr, work: Callable[[], Any]) -> Any:
        """Do some work, and give what goes wrong in it a line."""
        try:
            self._spend(1)
            try:
                return work()
            except RecursionError:
                advice = "give its parts names, in statements of their own"
                raise Unschedulable("this expression is nested too deeply", advice) from None
            except (ArithmeticError, LookupError, TypeError, ValueError) as error:
                raise Unschedulable(f"{type(error).__name__}: {error}") from None
        except Unschedulable as error:
            # A fault in the library's formula is reported at the call of it.
            if module.path.is_relative_to(self.program.folder):
                error.place = error.place or Place(module.at(node), "")
            raise

    def _spend(self, steps: int) -> None:
        self.steps += steps
        if self.steps > MAX_STEPS:
            raise Unschedulable(f"the formula takes more than {MAX_STEPS:,} steps to follow")

    def _paid_for(self, value: Any) -> Any:
        """Each item of a sequence is a step, so none can be too long to go through."""
        if isinstance(value, tuple | range):
            for item in value:
                self._spend(1)
                self._paid_for(item)
        return value

    def _statement(self, module: Module, node: ast.stmt, scope: Scope) -> None:
        def value(part: ast.expr) -> Any:
            return self._value(module, part, scope)

        match node:
            case ast.Pass():
                pass
            case ast.Expr(given):
                value(given)
            case ast.Return(given):
                scope["return"] = value(given) if given else None
            case ast.Assign(targets, given):
                result = value(given)
                for target in targets:
                    _assign(target, result, scope)
            case ast.AnnAssign(target, value=given) if given:
                _assign(target, value(given), scope)
            case ast.AugAssign(ast.Name(name) as target, kind, given) if type(kind) in _SYMBOLS:
                scope[name] = combined(_SYMBOLS[type(kind)], value(target), value(given))
            case ast.If(test, body, orelse):
                self._block(module, body if value(test) else orelse, scope)
            case ast.For(target, items, body, []) if isinstance(it := value(items), tuple | range):
                for item in it:
                    _assign(target, item, scope)
                    self._block(module, body, scope)
                    if "return" in scope:
                        break
            case ast.Assert() | ast.Raise():
                advice = "refuse a call with require(condition, message), from opkit.compute"
                raise Unschedulable("a formula cannot assert or raise", advice)
            case _:
                raise Unschedulable("a formula cannot have this statement", names.ALLOWED)

    def _value(self, module: Module, node: ast.expr, scope: Scope) -> Any:
        return self._at(module, node, lambda: self._evaluate(module, node, scope))

    def _evaluate(self, module: Module, node: ast.expr, scope: Scope) -> Any:
        def value(part: ast.expr) -> Any:
            return self._value(module, part, scope)

        match node:
            case ast.Constant(str(text)):
                return text.encode().decode()  # refuses half a character, which no file can hold
            case ast.Constant(bool() | int() | float() | None as constant):
                return constant
            case ast.Name(name):
                return scope[name] if name in scope else self._global(module, name)
            case ast.Attribute(owner, name):
                return self._member(value(owner), name)
            case ast.Tuple(items) | ast.List(items):
                return self._paid_for(tuple(map(value, items)))
            case ast.Subscript(owner, index):
                if not isinstance(items := value(owner), tuple):
                    raise Unschedulable("a formula cannot index a tensor", "write a kernel for it")
                return items[value(index)]
            case ast.BinOp(left, kind, right) if type(kind) in _SYMBOLS:
                return combined(_SYMBOLS[type(kind)], value(left), value(right))
            case ast.UnaryOp(kind, operand):
                return _unary(kind, value(operand))
            case ast.Compare(left, kinds, others):
                sides = [value(left), *map(value, others)]
                return _joined("and", map(_comparison, kinds, sides, sides[1:]), len(kinds))
            case ast.BoolOp(kind, parts):
                word = "or" if isinstance(kind, ast.Or) else "and"
                return _joined(word, map(value, parts), len(parts))
            case ast.IfExp(test, body, orelse):
                return value(body if value(test) else orelse)
            case ast.Call(callee):
                return self._call(module, node, value(callee), scope)
        raise Unschedulable(f"a formula cannot have `{ast.unparse(node):.40}`", names.ALLOWED)

    def _global(self, module: Module, name: str) -> Any:
        if assignment := names.assignment_of(module, name):
            constants: Scope = {}
            self._nested(lambda: self._define(module, assignment, constants))
            return constants[name]
        if name in module.names and (target := self.program.lookup(module, name)):
            return self._resolved(target)
        if name in compute.__all__ and names.imports_all_functions(module):
            return self._foreign(["opkit", "compute", name])
        if name in names.BUILTINS:
            return names.BUILTINS[name]
        advice = names.advice_for(name, [*module.names, *compute.__all__])
        raise Unschedulable(f"`{name}` is not defined", advice)

    def _define(self, module: Module, assignment: ast.stmt, constants: Scope) -> None:
        self._at(module, assignment, lambda: self._statement(module, assignment, constants))

    def _resolved(self, target: Target) -> Any:
        match target:
            case Symbol(Module(trusted=True), name):
                return self._foreign(["opkit", "compute", name])
            case Symbol(module, name) if names.assignment_of(module, name):
                return self._global(module, name)
            case Foreign(name):
                return self._foreign(name.split("."))
        return target

    def _foreign(self, path: list[str]) -> Any:
        match path:
            case ["math"] | ["opkit"] | ["opkit", "compute"]:
                return Foreign(".".join(path))
            case ["math", name] if name in names.MATH:
                return getattr(math, name)
            case ["opkit", "compute", name]:
                if name not in compute.__all__:
                    advice = names.advice_for(name, compute.__all__)
                    raise Unschedulable(f"opkit.compute has no `{name}`", advice)
                return names.BUILTINS.get(name) or getattr(compute, name)
            case ["opkit", "ops", op, "compute", name] if (bundled("ops") / op / FORMULA).is_file():
                return self._global(self.program.module(bundled("ops") / op / FORMULA), name)
        advice = "use opkit.compute's functions"
        if module_file(self.program.folder / path[0]):
            advice = f"import the package's own files with a dot: from .{path[0]} import ..."
        raise Unschedulable(f"a formula cannot use {'.'.join(path)}", advice)

    def _member(self, owner: Any, name: str) -> Any:
        if isinstance(owner, Foreign):
            return self._resolved(Foreign(f"{owner.name}.{name}"))
        if isinstance(owner, Module):
            return self._global(owner, name)
        if isinstance(owner, Tensor) and name == "dtype":
            return owner.dtype
        if isinstance(owner, DType) and name in DTYPE_MEMBERS:
            return getattr(owner, name)
        raise Unschedulable(f"a formula cannot use `.{name}`", names.advice_for_member(name))

    def _call(self, module: Module, node: ast.Call, callee: Any, scope: Scope) -> Any:
        def value(part: ast.expr) -> Any:
            return self._value(module, part, scope)

        if isinstance(callee, Symbol) and isinstance(callee.node, ast.FunctionDef):
            bound = _bound(list(named_parameters(callee.node.args)), node)
            return self.enter(callee, {name: value(part) for name, part in bound.items()})
        if callee is compute.require:
            bound = _bound(_REQUIRE, node)
            condition, message = value(bound["condition"]), bound["message"]
            parts = message.values if isinstance(message, ast.JoinedStr) else [message]
            text = "".join(
                _shown(value(part.value if isinstance(part, ast.FormattedValue) else part))
                for part in parts
            )
            if isinstance(condition, Scalar) or not condition:
                self.requirements.append(Requirement(condition, text))
            return None
        arguments = list(map(value, node.args))
        keywords = {str(keyword.arg): value(keyword.value) for keyword in node.keywords}
        if getattr(callee, "__module__", "") == "math" and any(
            isinstance(each, Tensor | Scalar) for each in arguments
        ):
            advice = "for tensors and attributes, use opkit.compute's functions"
            raise Unschedulable(f"math.{callee.__name__} takes only constants", advice)
        if not callable(callee) or callee in (compute.Tensor, compute.Unschedulable):
            raise Unschedulable(f"`{ast.unparse(node.func):.40}` cannot be called")
        return self._paid_for(callee(*arguments, **keywords))


def _bound(parameters: list[Parameter], call: ast.Call) -> dict[str, ast.expr]:
    try:
        return bind(parameters, call)
    except TypeError as error:
        takes = ", ".join(parameter.name for parameter in parameters)
        raise Unschedulable(f"{ast.unparse(call.func):.40} takes ({takes}), but {error}") from None


def _shown(value: Any) -> str:
    if isinstance(value, Tensor):
        raise Unschedulable("a message cannot show a tensor")
    if isinstance(value, Scalar):
        return f"{{{expression(value)}}}"
    return literal(str(value)).replace("{", "{{").replace("}", "}}")


def _unary(kind: ast.unaryop, operand: Any) -> Any:
    if isinstance(kind, ast.Not):
        return Scalar(f"(not {operand})", bool) if isinstance(operand, Scalar) else not operand
    if isinstance(kind, ast.Invert):
        return ~operand
    return negated(operand) if isinstance(kind, ast.USub) else operand


def _comparison(kind: ast.cmpop, left: Any, right: Any) -> Any:
    if isinstance(kind, ast.Is | ast.IsNot):
        is_known = all(isinstance(side, bool | DType) for side in (left, right))
        if not (is_known or left is None or right is None):
            raise Unschedulable("`is` tells only None, bools and dtypes apart", "compare with ==")
        return (left is right) == isinstance(kind, ast.Is)
    if isinstance(kind, ast.In | ast.NotIn):
        if not isinstance(right, tuple):
            raise Unschedulable("`in` takes a tuple", 'one of a single item needs a comma: ("a",)')
        found = any(combined("==", left, each) for each in right)
        return found == isinstance(kind, ast.In)
    return combined(_SYMBOLS[type(kind)], left, right)


def _joined(word: str, values: Iterable[Any], count: int) -> Any:
    """`and` or `or`, which stops where Python's would, as far as that is known before launch."""
    undecided = []
    for number, value in enumerate(values, 1):
        if isinstance(value, Scalar):
            undecided.append(value)
        elif number == count or bool(value) == (word == "or"):
            undecided.append(value)
            break
    if len(undecided) == 1:
        return undecided[0]
    if any(isinstance(value, Tensor) or kind_of(value) is not bool for value in undecided):
        raise Unschedulable(f"`{word}` takes conditions on attributes")
    return Scalar(f"({f' {word} '.join(map(spelled, undecided))})", bool)


def _assign(target: ast.expr, value: Any, scope: Scope) -> None:
    if isinstance(target, ast.Name):
        scope[target.id] = value
    elif isinstance(target, ast.Tuple | ast.List) and isinstance(value, tuple):
        for part, item in zip(target.elts, value, strict=True):
            _assign(part, item, scope)
    else:
        raise Unschedulable("a formula assigns only to names")


def _stamp(value: Any, module: Module, statement: ast.stmt) -> None:
    """Mark the terms that a statement has made as its own."""
    tensors = value if isinstance(value, tuple) else (value,)
    pending: list[Term] = [each.term for each in tensors if isinstance(each, Tensor)]
    place = None
    while pending:
        if (term := pending.pop()).place is None and term.op != "input":
            place = place or Place(module.at(statement), ast.unparse(statement))
            term.place = place
            pending += term.sources
