"""Gives each expression its type, and notes those that are not portable or cannot work."""

from __future__ import annotations

import ast
import builtins
from dataclasses import dataclass, field
from math import inf

from opkit.portable import advice
from opkit.portable.flow import not_none_if
from opkit.portable.modules import MAX_DEPTH, Module, Program, Symbol, Target
from opkit.portable.types import (
    BOOL,
    DTYPE,
    DTYPE_MEMBERS,
    ENUMS,
    FLOAT,
    INT,
    NONE,
    NUMBERS,
    SELF,
    STR,
    UNKNOWN,
    Type,
    annotated,
    array_of,
    bind,
    members,
    parameters,
)
from opkit.spec.dtypes import DType
from opkit.spec.findings import Finding, Related, Severity
from opkit.spec.words import counted, suggest

Node = ast.stmt | ast.expr | ast.arg
DEBUG_CALLS = ("print", "breakpoint")
_BUILTINS: dict[str, tuple[Type | None, int, float]] = {
    "len": (INT, 1, 1),
    "int": (INT, 1, 1),
    "float": (FLOAT, 1, 1),
    "bool": (BOOL, 1, 1),
    "range": (Type("iterator", (INT,)), 1, 3),
    "divmod": (Type("tuple", (INT, INT)), 2, 2),
    "abs": (None, 1, 1),
    "min": (None, 2, inf),
    "max": (None, 2, inf),
}
"""The result, unless it is the arguments' type, and the fewest and most arguments."""
_BITWISE = ast.BitAnd | ast.BitOr | ast.BitXor


@dataclass
class Analysis:
    """The typed tree: the program's syntax, and a type for each expression in the subset."""

    program: Program
    types: dict[ast.expr, Type] = field(default_factory=dict)
    constants: dict[ast.expr, Type] = field(default_factory=dict)
    """The type of each module constant that has been used, by its value."""
    calls: dict[ast.AST, list[tuple[ast.Call, Symbol]]] = field(default_factory=dict)
    """For each function, its calls of the operator's own functions."""
    never_none: set[ast.Name] = field(default_factory=set)
    """The reads of an `X | None` variable at which it cannot be None."""
    findings: list[Finding] = field(default_factory=list)


class Inference:
    """The expressions of one scope: a function's body, or a module's constants."""

    def __init__(self, analysis: Analysis, module: Module, scope: ast.AST, depth: int = 0) -> None:
        self.analysis, self.program, self.module = analysis, analysis.program, module
        self.scope, self.depth = scope, depth
        self.locals: dict[str, Type | None] = {}
        """None stands for a variable whose first assignment is still to come."""
        self.not_none: frozenset[str] = frozenset()
        """The variables that cannot be None at the place being checked."""

    def not_portable(self, node: Node, what: str, instead: str) -> Type:
        message = f"{what} is outside the portable subset"
        return self._note("non-portable", node, message, instead, Severity.WARNING)

    def broken(self, node: Node, message: str, instead: str = "") -> Type:
        return self._note("broken-code", node, message, instead, Severity.ERROR)

    def _note(self, rule: str, node: Node, message: str, instead: str, severity: Severity) -> Type:
        if not self.depth:  # a constant is checked where it is defined, not where it is used
            finding = Finding(rule, self.module.at(node), message, (), instead, severity)
            self.analysis.findings.append(finding)
        return UNKNOWN

    def reject(self, node: Node, construct: ast.AST | None = None) -> Type:
        return self.not_portable(
            node, *advice.CONSTRUCTS.get(type(construct or node), advice.OTHER)
        )

    def type_of(self, node: ast.expr) -> Type:
        result = self.analysis.types[node] = self._infer(node)
        return result

    def _type_given(self, not_none: frozenset[str], node: ast.expr) -> Type:
        """The type of an operand that is worked out only once a test has shown something."""
        outer, self.not_none = self.not_none, self.not_none | not_none
        result = self.type_of(node)
        self.not_none = outer
        return result

    def _infer(self, node: ast.expr) -> Type:
        match node:
            case ast.Constant(value=None):
                return NONE
            case ast.Constant(value=int(value)) if value > DType.i64.limits[1] + 1:
                return self.not_portable(node, "an integer wider than 64 bits", "ints are int64")
            case ast.Constant(value=bool() | int() | float() | str() as value):
                return Type(type(value).__name__)
            case ast.Name():
                return self._name(node)
            case ast.Attribute():
                return self._attribute(node, self.type_of(node.value).present)
            case ast.Subscript():
                return self._subscript(node, self.type_of(node.value).present)
            case ast.Call():
                return self._call(node)
            case ast.BinOp(left, operator, right):
                return self.binary(node, self.type_of(left), operator, self.type_of(right))
            case ast.UnaryOp(operator, operand):
                inner = self.type_of(operand)
                return (
                    BOOL
                    if isinstance(operator, ast.Not)
                    else self.binary(node, INT, ast.Sub(), inner)
                )
            case ast.BoolOp():
                return self._logical(node)
            case ast.Compare(left, _, others):
                for operand in (left, *others):
                    self.type_of(operand)
                return BOOL
            case ast.IfExp(test, body, orelse):
                self.type_of(test)
                first = self._type_given(not_none_if(test, True), body)
                return self._choice(node, first, self._type_given(not_none_if(test, False), orelse))
            case ast.Tuple(elts=items):
                return Type("tuple", tuple(map(self.type_of, items)))
            case ast.List(elts=[]):
                return self.not_portable(
                    node, "a list that grows", "start from `[0] * 8`, and keep a count"
                )
            case ast.List(elts=items):
                return array_of(self._common(node, list(map(self.type_of, items))))
        return self.reject(node)

    def _logical(self, node: ast.BoolOp) -> Type:
        shown, types = frozenset[str](), set()
        for operand in node.values:
            types.add(self._type_given(shown, operand))
            shown |= not_none_if(operand, isinstance(node.op, ast.And))
        if types <= {BOOL, UNKNOWN}:
            return BOOL
        what = "`and` or `or` on a value that is not a bool"
        return self.not_portable(node, what, "compare first, or write `a if c else b`")

    def _choice(self, node: ast.expr, first: Type, second: Type) -> Type:
        """The type of a conditional. Either side, or an item of it, may be None."""
        if first == second:
            return first
        if NONE in (first, second):
            other = second if first == NONE else first
            return other if other.accepts(NONE) else Type("union", (other, NONE))
        if first.kind == second.kind == "tuple":
            if len(first.args) == len(second.args):
                pairs = zip(first.args, second.args, strict=True)
                return Type("tuple", tuple(self._choice(node, *pair) for pair in pairs))
            if {*first.args, *second.args} == {INT}:
                return array_of(INT)  # shapes of two ranks
        return self._common(node, [first, second])

    def _common(self, node: ast.expr, types: list[Type]) -> Type:
        if UNKNOWN in types:
            return UNKNOWN
        if all(each in NUMBERS for each in types):
            return max(types, key=NUMBERS.index)
        if all(types[0].accepts(each) or each.accepts(types[0]) for each in types):
            return next((each for each in types if each.accepts(NONE)), types[0])
        if all(each.symbol and each.symbol.is_lang("Plan", "Decline") for each in types):
            return Type("union", tuple(types))
        what = f"a choice between {' and '.join(dict.fromkeys(map(str, types)))}"
        return self.not_portable(node, what, "give every branch the same type")

    def _name(self, node: ast.Name) -> Type:
        if node.id in self.locals:
            held = self.locals[node.id] or UNKNOWN
            self.analysis.never_none.discard(node)  # the body of a loop may be checked twice
            if node.id in self.not_none and held.present != held:
                self.analysis.never_none.add(node)
                return held.present
            return held
        if target := self.program.lookup(self.module, node.id):
            return self._global(target)
        if node.id in self.module.names:
            return UNKNOWN  # its import is reported
        if hasattr(builtins, node.id) or node.id.startswith("__"):
            return self.not_portable(
                node, f"`{node.id}`", advice.BUILTINS.get(node.id, advice.OTHER[1])
            )
        known = [*self.locals, *self.module.names]
        return self.broken(node, f"`{node.id}` is not defined", suggest(node.id, known))

    def _global(self, target: Target) -> Type:
        match target:
            case Module():
                return Type("module", module=target)
            case Symbol(node=ast.FunctionDef()):
                return Type("function", symbol=target)
            case Symbol(node=ast.ClassDef()):
                return Type("class", symbol=target)
            case Symbol(module, _, ast.AnnAssign(annotation=annotation)):
                return annotated(self.program, module, annotation)
            case Symbol(module, _, ast.Assign(value=value)):
                known = self.analysis.constants
                if value not in known and self.depth < MAX_DEPTH:
                    known[value] = UNKNOWN  # which ends a loop of definitions
                    inner = Inference(self.analysis, module, value, self.depth + 1)
                    known[value] = inner.type_of(value)
                return known.get(value, UNKNOWN)
        return UNKNOWN

    def _attribute(self, node: ast.Attribute, owner: Type) -> Type:
        name = node.attr
        if owner.module:
            if target := self.program.lookup(owner.module, name):
                return self._global(target)
            message = f"{owner.module.path.stem} has no `{name}`"
            return self.broken(node, message, suggest(name, owner.module.public_names()))
        if owner.kind == "class" and owner.symbol and owner.symbol.module.trusted:
            everything = members(self.program, owner.symbol).values()
            found = [each.name for each in everything if isinstance(each.node, ast.Assign)]
            if name not in found:
                return self.broken(
                    node, f"{owner.symbol.name} has no `{name}`", suggest(name, found)
                )
            return ENUMS.get(owner.symbol.name) or owner._replace(kind="object")
        if owner == DTYPE and name in DTYPE_MEMBERS:
            return DTYPE_MEMBERS[name]
        if owner.kind == "object" and owner.symbol:
            return self._member(node, owner, owner.symbol)
        if owner.kind in ("unknown", "union"):
            return UNKNOWN
        instead = (
            "arrays have a fixed size: start from `[0] * 8`" if owner.args else advice.OTHER[1]
        )
        return self.not_portable(node, f"`.{name}` of {owner}", instead)

    def _member(self, node: ast.Attribute, owner: Type, cls: Symbol) -> Type:
        found = members(self.program, cls)
        public = [name for name in found if not name.startswith("_")]
        match found.get(node.attr):
            case _ if node.attr.startswith("_") and cls.module.trusted:
                return self.not_portable(node, f"the private `.{node.attr}`", suggest("", public))
            case Symbol(module, _, ast.AnnAssign(annotation=annotation)):
                return annotated(self.program, module, annotation)
            case Symbol(
                module, _, ast.FunctionDef(decorator_list=[ast.Name("property")]) as getter
            ):
                return annotated(self.program, module, getter.returns)
            case Symbol(node=ast.FunctionDef()) as method:
                return Type("function", (owner,), method)
            case None if cls.module.trusted:
                return self.broken(
                    node, f"{owner} has no `{node.attr}`", suggest(node.attr, public)
                )
            case None if parameters(self.program, cls) is not None and not self.depth:
                message = f"{owner} has no field `{node.attr}`"
                related = (Related(cls.location, "the struct is defined here"),)
                place, instead = self.module.at(node), suggest(node.attr, public)
                finding = Finding("tiling-field-missing", place, message, related, instead)
                self.analysis.findings.append(finding)
        return UNKNOWN

    def _subscript(self, node: ast.Subscript, owner: Type) -> Type:
        index = node.slice
        bounds = (
            (index.lower, index.upper, index.step) if isinstance(index, ast.Slice) else (index,)
        )
        for bound in bounds:
            if bound and not INT.accepts(found := self.type_of(bound)):
                return self.not_portable(bound, f"an index of type {found}", "divide with `//`")
        if owner.is_tensor:
            if isinstance(index, ast.Slice) and not (index.upper or index.step):
                return owner
            instead = "write x[start:] for a tensor that starts there, or x.get(i) for one element"
            return self.broken(node, "a tensor takes only an open slice", instead)
        if owner.kind == "tuple" and len(set(owner.args)) == 1:
            owner = array_of(owner.args[0])
        match owner.kind, index:
            case "array", ast.Slice(step=None):
                return owner
            case "array", ast.Slice():
                return self.not_portable(node, "a slice with a step", "write a `for` loop")
            case "array", _:
                return owner.args[0]
            case "tuple", ast.Constant(value=int(position)) if position < len(owner.args):
                return owner.args[position]
            case "tuple", ast.UnaryOp(ast.USub(), ast.Constant(int(n))) if 0 < n <= len(owner.args):
                return owner.args[-n]
            case "unknown", _:
                return UNKNOWN
        return self.not_portable(node, f"this index into {owner}", advice.OTHER[1])

    def binary(self, node: Node, left: Type, operator: ast.operator, right: Type) -> Type:
        if isinstance(operator, ast.Pow | ast.MatMult):
            return self.reject(node, operator)
        if UNKNOWN in (left, right):
            return UNKNOWN
        if left == right == BOOL and isinstance(operator, _BITWISE):
            return BOOL
        if left in NUMBERS and right in NUMBERS:
            return FLOAT if FLOAT in (left, right) or isinstance(operator, ast.Div) else INT
        if left.kind in ("array", "tuple") and left.args:
            if isinstance(operator, ast.Mult) and right == INT:
                return array_of(left.args[0])
            if isinstance(operator, ast.Add) and array_of(INT).accepts(right):
                return array_of(left.args[0])
        if left.is_tensor or right.is_tensor:
            return self.broken(node, "tensors have no operators", "call `vec.add` and its like")
        instead = _untested(left, right) or advice.OTHER[1]
        return self.not_portable(node, f"arithmetic on {left} and {right}", instead)

    def _call(self, node: ast.Call) -> Type:
        name = node.func.id if isinstance(node.func, ast.Name) else ""
        builtin = name not in self.locals and name not in self.module.names
        if builtin and name in DEBUG_CALLS:
            return NONE  # these have a rule of their own
        if builtin and name in _BUILTINS:
            return self._builtin(node, name, list(map(self.type_of, node.args)))
        callee = self.type_of(node.func)
        if callee.kind == "object" and callee.symbol:
            method = members(self.program, callee.symbol).get("__call__")
            callee = Type("function", (callee,), method) if method else callee
        symbol = callee.symbol if callee.kind in ("function", "class") else None
        for argument in (*node.args, *(keyword.value for keyword in node.keywords)):
            if (
                isinstance(argument, ast.JoinedStr)
                and symbol
                and symbol.is_lang("require", "Decline")
            ):
                self.analysis.types[argument] = STR
                for part in argument.values:
                    if isinstance(part, ast.FormattedValue):
                        self.type_of(part.value)
            else:
                self.type_of(argument)
        if symbol is None:
            return UNKNOWN if callee == UNKNOWN else self.broken(node, f"{callee} cannot be called")
        self._check_arguments(node, symbol, bool(callee.args))
        if not isinstance(symbol.node, ast.FunctionDef):
            return Type("object", symbol=symbol)
        if not symbol.module.trusted:
            self.analysis.calls.setdefault(self.scope, []).append((node, symbol))
        result = annotated(self.program, symbol.module, symbol.node.returns)
        return callee.args[0] if result == SELF else result

    def _builtin(self, node: ast.Call, name: str, arguments: list[Type]) -> Type:
        if node.keywords:
            return self.not_portable(node, f"a keyword argument of `{name}`", "leave it out")
        if name == "range" and FLOAT in arguments:
            return self.broken(node, "`range` takes ints, but got a float", "divide with `//`")
        result, fewest, most = _BUILTINS[name]
        if result is None and any(each not in (*NUMBERS, UNKNOWN) for each in arguments):
            instead = _untested(*arguments) or "write a `for` loop"
            return self.not_portable(node, f"`{name}` of anything but numbers", instead)
        is_starred = any(isinstance(each, ast.Starred) for each in node.args)
        if not (is_starred or fewest <= len(arguments) <= most):
            what = f"`{name}` with {counted(len(arguments), 'argument')}"
            return self.not_portable(node, what, advice.OTHER[1])
        return result or self._common(node, arguments)

    def _check_arguments(self, node: ast.Call, callee: Symbol, is_method: bool) -> None:
        if any(keyword.arg is None for keyword in node.keywords):
            self.not_portable(node, "`**` unpacking", "pass each argument by name")
            return
        taken = parameters(self.program, callee)
        if taken is None or any(isinstance(argument, ast.Starred) for argument in node.args):
            return
        taken = taken[is_method:]
        try:
            bound = bind(taken, node)
        except TypeError as error:
            listed = ", ".join(parameter.name for parameter in taken)
            self.broken(node, f"{ast.unparse(node.func)} takes ({listed}), but {error}")
            return
        for parameter in taken:
            if argument := bound.get(parameter.name):
                wanted = annotated(self.program, callee.module, parameter.annotation)
                given = self.analysis.types[argument]
                if wanted.accepts(given):
                    continue
                name = ast.unparse(node.func)
                if callee.module.trusted and "object" in (wanted.kind, given.kind):
                    self.broken(
                        argument, f"{parameter.name} of {name} must be {wanted}, not {given}"
                    )
                else:
                    what = f"passing {given} as {parameter.name} of {name}"
                    self.not_portable(argument, what, f"give it a value of type {wanted}")


def _untested(*operands: Type) -> str:
    """The advice for operands of which one may be None."""
    may_be_none = any(each.present != each for each in operands)
    return "hold it in a variable, and test that with `is not None` first" if may_be_none else ""
