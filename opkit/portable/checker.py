"""Checks an operator's modules against the portable subset, statement by statement."""

from __future__ import annotations

import ast
from collections.abc import Iterable

from opkit.portable import advice
from opkit.portable.flow import has_break, leaves, not_none_if
from opkit.portable.inference import DEBUG_CALLS, Analysis, Inference
from opkit.portable.modules import (
    Foreign,
    Import,
    Module,
    Program,
    Symbol,
    nodes_in,
    syntax_finding,
)
from opkit.portable.stubs import left_to_write
from opkit.portable.types import NONE, NUMBERS, SCALARS, UNKNOWN, Type, annotated, is_typing
from opkit.spec.errors import KernelError
from opkit.spec.words import suggest


def analyse(program: Program, roots: Iterable[Module]) -> tuple[Analysis, list[Module]]:
    """Check some modules and those that they import. Gives the typed tree, and the modules."""
    analysis, modules = Analysis(program), list(roots)
    for module in modules:
        try:
            for imported in _check_imports(analysis, module):
                if imported not in modules:
                    modules.append(imported)
            _check_module(analysis, module)
        except RecursionError as error:
            raise KernelError(syntax_finding(module.path, error)) from None
    for module in modules:
        _check_recursion(analysis, module)
    return analysis, modules


def _check_imports(analysis: Analysis, module: Module) -> Iterable[Module]:
    """Gives the operator's own modules that it imports from."""
    program, scope = analysis.program, Inference(analysis, module, module.tree)
    for star in module.stars:
        scope.not_portable(star.node, "`import *`", "import each name")
    starred = [star.node for star in module.stars]
    for name, entry in module.names.items():
        if not isinstance(entry, Import):
            continue
        source = "." * entry.level + entry.module
        match target := program.lookup(module, name):
            case Module(trusted=False):
                yield target
            case Symbol(module=Module(trusted=False)):
                yield target.module
            case _ if entry.node in starred:
                pass
            case None if entry.module and isinstance(
                owner := program.follow(module, entry._replace(name=None)), Module
            ):
                message = f"{source} has no `{entry.name}`"
                scope.broken(entry.node, message, suggest(entry.name or "", owner.names))
            case None:
                missing = source if entry.module else f"{source}{entry.name}"
                scope.broken(entry.node, f"there is no module {missing}")
            case Foreign() if not is_typing(target):
                instead = advice.IMPORTS.get(entry.module.partition(".")[0], advice.OTHER_IMPORT)
                scope.not_portable(entry.node, f"importing {source}", instead)


def _check_module(analysis: Analysis, module: Module) -> None:
    scope = Inference(analysis, module, module.tree)
    for node in module.tree.body:
        match node:
            case ast.Import() | ast.ImportFrom() | ast.Expr(value=ast.Constant()):
                pass
            case ast.FunctionDef():
                _Function(analysis, module, node).check()
            case ast.ClassDef():
                _check_struct(scope, Symbol(module, node.name, node), node)
            case ast.Assign([ast.Name(name)], value) | ast.AnnAssign(
                ast.Name(name), value=value
            ) if value:
                if module.names[name] is not node:
                    scope.not_portable(
                        node, f"defining {name} twice", "give each value its own name"
                    )
                elif annotated(analysis.program, module, value) == UNKNOWN:  # not an alias
                    scope.type_of(value)
            case ast.Expr(value=ast.Call(func=ast.Name(id=name))) if name in DEBUG_CALLS:
                pass
            case _:
                instead = "keep to imports, constants, structs and functions"
                scope.not_portable(node, "this statement at module level", instead)


def _check_struct(scope: Inference, symbol: Symbol, node: ast.ClassDef) -> None:
    if scope.program.marker(symbol) != "struct":
        scope.not_portable(node, "a class that is not a struct", "mark it with @struct")
        return
    if node.bases:
        scope.not_portable(node, "inheritance", "make the other struct a field of this one")
    for member in node.body:
        if not isinstance(member, ast.AnnAssign | ast.Pass | ast.Expr):
            what = "anything in a struct but annotated fields"
            scope.not_portable(member, what, "write a function that takes the struct")


def _check_recursion(analysis: Analysis, module: Module) -> None:
    for function in module.tree.body:
        for call, callee in analysis.calls.get(function, ()):
            reached: list[ast.AST] = [callee.node]
            for node in reached:
                onward = {other.node for _, other in analysis.calls.get(node, ())}
                reached += onward.difference(reached)
            if function in reached:
                Inference(analysis, module, function).not_portable(
                    call, "recursion", "write a loop"
                )


class _Function(Inference):
    def __init__(self, analysis: Analysis, module: Module, node: ast.FunctionDef) -> None:
        super().__init__(analysis, module, node)
        self.node = node
        self.returns = UNKNOWN
        self._given_none: list[str] = []
        """The variable of each assignment so far whose value may be None."""
        self._lost_in: dict[ast.stmt, set[str]] = {}
        """The same by loop, so that one within another needs its second look only once."""
        for inner in nodes_in(node):
            match inner:
                case (
                    ast.Name(id=name, ctx=ast.Store())
                    | ast.arg(arg=name)
                    | ast.FunctionDef(name=name)
                    | ast.ClassDef(name=name)
                ) if inner is not node:
                    self.locals[name] = None
                case ast.alias(name, asname):
                    self.locals[asname or name.partition(".")[0]] = None

    def check(self) -> None:
        node, arguments = self.node, self.node.args
        symbol = Symbol(self.module, node.name, node)
        if len(node.decorator_list) > (self.program.marker(symbol) is not None):
            self.not_portable(node, "this decorator", "only @kernel and @strategy can be used")
        if arguments.vararg or arguments.kwarg:
            self.not_portable(node, "`*args` or `**kwargs`", "name each parameter")
        for argument in (*arguments.posonlyargs, *arguments.args, *arguments.kwonlyargs):
            what = f"the parameter `{argument.arg}`"
            self.locals[argument.arg] = self._declared(argument, argument.annotation, what)
        self.returns = self._declared(node, node.returns, f"the result of `{node.name}`")
        if left_to_write(node) is None:
            self._block(node.body)

    def _declared(self, node: ast.arg | ast.stmt, annotation: ast.expr | None, what: str) -> Type:
        if annotation is None:
            return self.not_portable(node, f"leaving {what} without a type", "annotate it")
        if isinstance(annotation, ast.Name) and annotation.id not in SCALARS:
            if annotation.id not in self.module.names and not self.module.open_ended:
                return self.type_of(annotation)  # says that it is undefined, or a builtin
        declared = annotated(self.program, self.module, annotation)
        if declared == UNKNOWN:
            instead = (
                "use int, float, bool, a list or tuple of them, a struct or a type from opkit.lang"
            )
            self.not_portable(annotation, f"the type `{ast.unparse(annotation)}`", instead)
        return declared

    def _block(self, statements: list[ast.stmt]) -> None:
        for statement in statements:
            self._statement(statement)

    def _statement(self, node: ast.stmt) -> None:
        match node:
            case ast.Pass() | ast.Break() | ast.Continue():
                pass
            case ast.Expr(value):
                self.type_of(value)
                self.not_none |= self._required(value)
            case ast.Return(value):
                if not self.returns.accepts(given := self.type_of(value) if value else NONE):
                    what = f"returning {given} from a function declared to return {self.returns}"
                    self.not_portable(node, what, "make the two agree")
            case ast.Assign(targets, value):
                given = self.type_of(value)
                for target in targets:
                    self._assign(target, given)
            case ast.AnnAssign(target, annotation, value):
                initial = self.type_of(value) if value else None
                self._assign(target, self._declared(node, annotation, "a variable"))
                if initial:
                    self._assign(target, initial)
            case ast.AugAssign(target, operator, value):
                self._assign(
                    target, self.binary(node, self.type_of(target), operator, self.type_of(value))
                )
            case ast.If():
                self._branches(node)
            case ast.For() | ast.While():
                self._loop(node)
            case _:
                self.reject(node)

    def _required(self, node: ast.expr) -> frozenset[str]:
        """The variables that a call of `require` shows not to be None."""
        match node:
            case ast.Call(callee, [condition, *_]):
                symbol = self.analysis.types.get(callee, UNKNOWN).symbol
                if symbol and symbol.is_lang("require"):
                    return not_none_if(condition, True)
        return frozenset()

    def _branches(self, node: ast.If) -> None:
        self.type_of(node.test)
        before, ends = self.not_none, []
        for block, outcome in ((node.body, True), (node.orelse, False)):
            self.not_none = before | not_none_if(node.test, outcome)
            self._block(block)
            if not leaves(block):
                ends.append(self.not_none)
        self.not_none = frozenset.intersection(*ends) if ends else before

    def _loop(self, node: ast.For | ast.While) -> None:
        """A later turn sees the Nones that an earlier one assigned, which takes a second look."""
        item = self._item(node.iter) if isinstance(node, ast.For) else UNKNOWN
        before, variables, found = self.not_none, dict(self.locals), len(self.analysis.findings)
        earlier, lost = len(self._given_none), self._lost_in.setdefault(node, set())
        while True:
            self.not_none = before = before - lost
            if isinstance(node, ast.For):
                self._assign(node.target, item)
            else:
                self.type_of(node.test)
                self.not_none |= not_none_if(node.test, True)
            self._block(node.body)
            lost.update(self._given_none[earlier:])
            if before.isdisjoint(lost):
                break
            self.locals = dict(variables)
            del self.analysis.findings[found:]
        self.not_none = before
        if node.orelse:
            self._block(node.orelse)
            instead = "keep a bool that says whether it broke off"
            self.not_portable(node, "`else` on a loop", instead)
        elif isinstance(node, ast.While) and not has_break(node):
            self.not_none |= not_none_if(node.test, False)

    def _item(self, node: ast.expr) -> Type:
        items = self.type_of(node).present
        if items.kind in ("array", "iterator", "tuple") and len(set(items.args)) == 1:
            return items.args[0]
        if items == UNKNOWN:
            return UNKNOWN
        return self.not_portable(node, f"a loop over {items}", "loop over `range(n)`")

    def _assign(self, target: ast.expr, given: Type) -> None:
        match target:
            case ast.Name():
                self._assign_variable(target, given)
            case ast.Tuple(elts=targets) | ast.List(elts=targets):
                parts = given.args * len(targets) if given.kind == "array" else given.args
                if given.kind == "tuple" and len(parts) != len(targets):
                    if not any(isinstance(each, ast.Starred) for each in targets):
                        self.broken(target, f"{len(parts)} values cannot fill {len(targets)} names")
                    parts = ()
                elif given in NUMBERS:
                    self.broken(target, f"one {given} cannot fill {len(targets)} names")
                for position, each in enumerate(targets):
                    self._assign(each, parts[position] if position < len(parts) else UNKNOWN)
            case ast.Subscript():
                held, owner = self.type_of(target), self.analysis.types[target.value]
                if held != UNKNOWN and owner.kind == "object":
                    self.broken(target, "a tensor cannot be assigned to", "use `dma` or `vec`")
                elif not held.accepts(given):
                    self.not_portable(target, f"storing {given} in {owner}", "convert it first")
            case ast.Attribute():
                self.type_of(target)
                self.not_portable(target, "changing a field", "build a new struct")
            case _:
                self.reject(target)

    def _assign_variable(self, target: ast.Name, given: Type) -> None:
        name, held = target.id, self.locals.get(target.id)
        if given.accepts(NONE):
            self.not_none -= {name}
            self._given_none.append(name)
        else:
            self.not_none |= {name}
        if held is None:
            self.locals[name] = self.analysis.types[target] = given
        elif not held.accepts(given):
            instead = "use another name"
            if held in NUMBERS and given in NUMBERS:
                instead = "start it as a float, such as 0.0"
            elif NONE in (held, given):
                instead = f"declare it as `{name}: {given if held == NONE else held} | None`"
            what = f"changing `{name}` from {held} to {given}"
            self.locals[name] = self.not_portable(target, what, instead)
