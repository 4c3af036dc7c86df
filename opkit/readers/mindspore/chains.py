"""The builder calls in a Python file, with their arguments worked out and nothing run."""

from __future__ import annotations

import ast
import warnings
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from opkit.portable.modules import syntax_finding
from opkit.readers.mindspore.model import BUILDERS, FINISH
from opkit.spec.errors import KernelError

_DECORATORS = ("op_info_register", "custom_info_register")
_MOST_ITEMS = 4096
"""In one sequence, and in the loops of one file together."""

UNKNOWN = ...
"""The value of an expression that cannot be worked out."""
Scope = dict[str, object]


@dataclass(frozen=True)
class Member:
    """`DataType.F16_Default`."""

    name: str
    line: int


class Call(NamedTuple):
    method: str
    args: tuple[object, ...] | None
    """None if even their number is unknown."""
    keywords: Mapping[str, object]
    line: int


@dataclass(eq=False)
class Chain:
    builder: str
    start: Call
    block: ast.AST
    """The function or branch that it starts in. Calls in any other may not happen."""
    label: str
    calls: list[Call] = field(default_factory=list)
    doubt: str = ""
    """Why the calls may not be all that it gets."""
    decorates: ast.FunctionDef | None = None

    @property
    def is_finished(self) -> bool:
        return any(call.method == FINISH for call in self.calls)


class Module(NamedTuple):
    file: Path
    chains: list[Chain]
    functions: Mapping[str, ast.FunctionDef]
    names: frozenset[str]
    """All that it binds at the top level."""


def scan(file: Path, text: str) -> Module:
    """Raises KernelError with a finding if the text is not Python."""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            tree = ast.parse(text)
        scanner = _Scanner(tree, file.stem)
        scanner.run(tree.body)
    except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
        raise KernelError(syntax_finding(file, error)) from None
    functions = {node.name: node for node in tree.body if isinstance(node, ast.FunctionDef)}
    return Module(file, scanner.chains, functions, frozenset(scanner.scope))


class _Scanner:
    """Follows straight-line code and loops over literals. What else touches a chain is a doubt."""

    def __init__(self, tree: ast.Module, stem: str) -> None:
        self.chains: list[Chain] = []
        self.scope: Scope = {}
        self._block: ast.AST = tree
        self._stem = stem
        self._aliases: dict[str, str] = {}
        self._turns_left = _MOST_ITEMS

    def run(self, statements: Iterable[ast.AST]) -> None:
        for node in statements:
            match node:
                case ast.Assign(targets, value):
                    result = self._value(value)
                    for target in targets:
                        self._bind(target, result)
                case ast.AnnAssign(target, _, ast.expr() as value):
                    self._bind(target, self._value(value))
                case ast.Expr(value):
                    self._value(value)
                case ast.Import(names) | ast.ImportFrom(_, names):
                    for alias in names:
                        self._aliases[alias.asname or alias.name] = alias.name
                        self.scope[alias.asname or alias.name] = UNKNOWN
                case ast.FunctionDef():
                    self._function(node)
                case ast.For() if self._unrolled(node):
                    pass
                case ast.expr():
                    self._escape(self._value(node), node.lineno)
                case _:
                    self._opaque(node)

    def _bind(self, target: ast.expr, value: object) -> None:
        if isinstance(target, ast.Name):
            self.scope[target.id] = value
        elif isinstance(target, ast.Tuple | ast.List):
            items = value if isinstance(value, tuple) and len(value) == len(target.elts) else ()
            for index, part in enumerate(target.elts):
                self._bind(part, items[index] if items else UNKNOWN)
        elif isinstance(target, ast.Starred):
            self._bind(target.value, UNKNOWN)
        else:
            self._escape(value, target.lineno)

    def _function(self, node: ast.FunctionDef) -> None:
        for decorator in node.decorator_list:
            if isinstance(decorator, ast.Call) and self._name(decorator.func) in _DECORATORS:
                for value in map(self._value, (*decorator.args, *decorator.keywords)):
                    if isinstance(value, Chain):
                        value.decorates = node
        outer = self.scope | {node.name: UNKNOWN}
        self.scope = outer | {a.arg: UNKNOWN for a in ast.walk(node.args) if isinstance(a, ast.arg)}
        self._within(node, node.body)
        self.scope = outer

    def _unrolled(self, loop: ast.For) -> bool:
        if any(isinstance(node, ast.Break | ast.Continue) for node in ast.walk(loop)):
            return False
        items = self._value(loop.iter)
        if not isinstance(items, tuple) or len(items) > self._turns_left:
            return False
        self._turns_left -= len(items)
        for item in items:
            self._bind(loop.target, item)
            self.run(loop.body)
        self.run(loop.orelse)
        return True

    def _opaque(self, node: ast.AST) -> None:
        """Look for chains inside something that may run any number of times."""
        before = dict(self.scope)
        self._within(node, ast.iter_child_nodes(node))
        for name, value in self.scope.items():
            if value is not before.get(name, value) and not isinstance(value, Chain):
                self.scope[name] = UNKNOWN

    def _within(self, block: ast.AST, body: Iterable[ast.AST]) -> None:
        outer, self._block = self._block, block
        self.run(body)
        self._block = outer

    def _name(self, node: ast.expr) -> str | None:
        """`TBERegOp`, however it was imported."""
        if isinstance(node, ast.Name):
            return self._aliases.get(node.id, node.id)
        return node.attr if isinstance(node, ast.Attribute) else None

    def _value(self, node: ast.AST) -> object:
        match node:
            case ast.Constant(value):
                return value
            case ast.Attribute(owner, name) if self._name(owner) == "DataType":
                return Member(name, node.end_lineno or node.lineno)
            case ast.Name(name, ast.Load()):
                return self.scope.get(name, UNKNOWN)
            case ast.Name():
                self._bind(node, UNKNOWN)
            case ast.Call():
                return self._call(node)
            case ast.keyword(_, argument):
                return self._value(argument)
            case ast.Tuple(items) | ast.List(items):
                values = self._items(items)
                return UNKNOWN if values is None else values
            case ast.UnaryOp(ast.USub(), ast.Constant(int(number))):
                return -number
            case ast.BinOp(left, operator, right):
                return _combine(self._value(left), operator, self._value(right))
            case _:
                outer, self._block = self._block, node
                # Backwards, so that a comprehension's variables are bound before they are used.
                for child in reversed(list(ast.iter_child_nodes(node))):
                    self._escape(self._value(child), getattr(child, "lineno", 0))
                self._block = outer
        return UNKNOWN

    def _items(self, nodes: Iterable[ast.expr]) -> tuple[object, ...] | None:
        parts = [
            self._value(node.value) if isinstance(node, ast.Starred) else (self._value(node),)
            for node in nodes
        ]
        items = [item for part in parts if isinstance(part, tuple) for item in part]
        known = all(isinstance(part, tuple) for part in parts) and len(items) <= _MOST_ITEMS
        return tuple(items) if known else None

    def _call(self, node: ast.Call) -> object:
        links, base = [], node  # not by recursion: a chain can be hundreds of calls long
        while (
            isinstance(base.func, ast.Attribute)
            and isinstance(base.func.value, ast.Call)
            and base.func.attr not in BUILDERS
        ):
            links.append(base)
            base = base.func.value
        subject: object = UNKNOWN
        if (builder := self._name(base.func) or "") in BUILDERS:
            start = self._arguments(base)
            name = start.args[0] if start.args else start.keywords.get("op_name")
            label = name if isinstance(name, str) and name.strip() else self._stem
            self.chains.append(subject := Chain(builder, start, self._block, label))
        else:
            links.append(base)
            if isinstance(base.func, ast.Attribute):
                subject = self._value(base.func.value)
                if isinstance(subject, tuple) and isinstance(base.func.value, ast.Name):
                    self._bind(base.func.value, UNKNOWN)  # as after `rows.append(...)`
        for call in map(self._arguments, reversed(links)):
            if not isinstance(subject, Chain) or (subject.is_finished and call.method != FINISH):
                self._escape((*(call.args or ()), *call.keywords.values()), call.line)
                subject = UNKNOWN
            elif subject.block is self._block or call.method == FINISH:
                subject.calls.append(call)
            else:
                subject.doubt = f"the call on line {call.line} may not always happen"
        return subject

    def _arguments(self, node: ast.Call) -> Call:
        keywords = {each.arg or "**": self._value(each) for each in node.keywords}
        args = self._items(node.args)
        line = node.func.end_lineno or node.lineno
        return Call(self._name(node.func) or "", None if "**" in keywords else args, keywords, line)

    def _escape(self, value: object, line: int) -> None:
        """A chain that is handed to other code may get more calls there."""
        for item in value if isinstance(value, tuple) else (value,):
            if isinstance(item, Chain) and not item.is_finished:
                item.doubt = f"other code gets the builder on line {line}"


def _combine(left: object, operator: ast.operator, right: object) -> object:
    match left, operator, right:
        case (str(), ast.Add(), str()) if len(left) + len(right) <= _MOST_ITEMS:
            return left + right
        case (tuple(), ast.Add(), tuple()) if len(left) + len(right) <= _MOST_ITEMS:
            return left + right
        case (tuple(items), ast.Mult(), int(times)) | (int(times), ast.Mult(), tuple(items)):
            return items * times if 0 <= times * max(len(items), 1) <= _MOST_ITEMS else UNKNOWN
    return UNKNOWN
