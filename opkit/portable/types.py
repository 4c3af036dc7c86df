"""The types of the portable subset, and what annotations and signatures say about them."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from opkit.portable.modules import MAX_DEPTH, Foreign, Module, Program, Symbol

_SPELLINGS = {"array": "list", "none": "None", "dtype": "DType", "layout": "Layout"}


class Type(NamedTuple):
    kind: str
    """A scalar's name, or one of array, tuple, iterator, union, object, class, function, module."""
    args: tuple[Type, ...] = ()
    """The types of the items or members; for a method, the type of its receiver."""
    symbol: Symbol | None = None
    module: Module | None = None

    def __str__(self) -> str:
        if self.kind == "union":
            return " | ".join(map(str, self.args))
        if self.kind == "object" and self.symbol:
            return self.symbol.name
        name = _SPELLINGS.get(self.kind, self.kind)
        return f"{name}[{', '.join(map(str, self.args))}]" if self.args else name

    @property
    def present(self) -> Type:
        """The type without its None."""
        members = [member for member in self.args if member != NONE] if self.kind == "union" else ()
        return members[0] if len(members) == 1 else self

    @property
    def is_tensor(self) -> bool:
        """Whether it is one of a kernel's, in GM or on the chip."""
        return bool(self.symbol and self.symbol.is_lang("Global", "Local"))

    def accepts(self, other: Type) -> bool:
        """False only if no value of the other type would do."""
        if UNKNOWN in (self, other) or (self in NUMBERS and other in (INT, BOOL)):
            return True
        if self.kind == "union":
            return any(member.accepts(other) for member in self.args)
        if other.kind == "union":
            return any(map(self.accepts, other.args))
        if self.kind == "array" and other.kind in ("array", "tuple"):
            return all(map(self.args[0].accepts, other.args))
        if self.kind == other.kind == "tuple" and len(self.args) == len(other.args):
            return all(map(Type.accepts, self.args, other.args))
        return self == other


INT, FLOAT, BOOL, STR = Type("int"), Type("float"), Type("bool"), Type("str")
NONE, DTYPE, UNKNOWN, SELF = Type("none"), Type("dtype"), Type("unknown"), Type("self")
LAYOUT = Type("layout")
ENUMS = {"DType": DTYPE, "Layout": LAYOUT}
"""The classes of opkit.lang whose members are compile-time constants."""
SCALARS = ("int", "float", "bool", "str")
NUMBERS = (BOOL, INT, FLOAT)
DTYPE_MEMBERS = {"size": INT, "bits": INT, "is_float": BOOL, "is_integer": BOOL}


def array_of(item: Type) -> Type:
    return Type("array", (item,))


@lru_cache(maxsize=4096)
def annotated(program: Program, module: Module, node: ast.expr | None, depth: int = 0) -> Type:
    """The type that an annotation names, or UNKNOWN if the subset has no such type."""

    def inner(part: ast.expr, within: Module = module) -> Type:
        return annotated(program, within, part, depth + 1) if depth < MAX_DEPTH else UNKNOWN

    match node:
        case ast.Constant(value=None):
            return NONE
        case ast.Constant(value=str(name)) if name.isidentifier():
            return inner(ast.Name(name))
        case ast.Name(id=name) if name in SCALARS:
            return Type(name)
        case ast.BinOp(left, ast.BitOr(), right):
            sides = inner(left), inner(right)
            return sides[0] if sides[0] == sides[1] else Type("union", sides)
        case ast.Subscript(ast.Name(generic) | ast.Attribute(attr=generic), arguments):
            items = arguments.elts if isinstance(arguments, ast.Tuple) else [arguments]
            match generic, items:
                case ("list", [item]) | ("tuple", [item, ast.Constant()]):
                    return array_of(inner(item))
                case "tuple", _:
                    return Type("tuple", tuple(map(inner, items)))
                case "Iterator", [item]:
                    return Type("iterator", (inner(item),))
                case "Optional", [item]:
                    return Type("union", (inner(item), NONE))
                case "Annotated", [item, *_]:
                    return inner(item)
        case ast.Name() | ast.Attribute():
            match program.resolve(module, node):
                case Symbol(node=ast.ClassDef()) as symbol:
                    is_enum = symbol.is_lang(*ENUMS)
                    return ENUMS[symbol.name] if is_enum else Type("object", symbol=symbol)
                case Symbol(owner, _, ast.Assign(value=ast.Call())) if owner.trusted:
                    return SELF  # opkit.lang has type variables only for the receiver
                case Symbol(owner, _, ast.Assign(value=alias)):
                    return inner(alias, owner)
    return UNKNOWN


@lru_cache(maxsize=256)
def members(program: Program, owner: Symbol) -> dict[str, Symbol]:
    """The fields and methods of a class, with those that it inherits within its module."""
    assert isinstance(owner.node, ast.ClassDef)
    found: dict[str, Symbol] = {}
    for base in owner.node.bases if owner.module.trusted else ():
        if isinstance(base, ast.Name) and isinstance(owner.module.names.get(base.id), ast.ClassDef):
            parent = program.lookup(owner.module, base.id)
            assert isinstance(parent, Symbol)
            found |= members(program, parent)
    for node in owner.node.body:
        match node:
            case (
                ast.FunctionDef(name=name)
                | ast.AnnAssign(ast.Name(id=name))
                | ast.Assign(targets=[ast.Name(id=name)])
            ):
                found[name] = Symbol(owner.module, name, node)
    return found


def fields(cls: Symbol) -> dict[str, ast.AnnAssign]:
    """The annotated names in the body of a class, in order."""
    assert isinstance(cls.node, ast.ClassDef)
    found = (node for node in cls.node.body if isinstance(node, ast.AnnAssign))
    return {node.target.id: node for node in found if isinstance(node.target, ast.Name)}


class Parameter(NamedTuple):
    name: str
    annotation: ast.expr | None
    default: ast.expr | None
    keyword_only: bool = False


@lru_cache(maxsize=1024)
def parameters(program: Program, callee: Symbol) -> list[Parameter] | None:
    """What a function or a constructor takes, `self` included. None if it takes anything."""
    if isinstance(callee.node, ast.ClassDef):
        found = members(program, callee)
        if "__init__" in found:
            taken = parameters(program, found["__init__"])
            return None if taken is None else taken[1:]
        if not callee.module.trusted and (callee.node.bases or not program.marker(callee)):
            return None
        return [
            Parameter(name, node.annotation, node.value) for name, node in fields(callee).items()
        ]
    assert isinstance(callee.node, ast.FunctionDef)
    arguments = callee.node.args
    return None if arguments.vararg or arguments.kwarg else list(named_parameters(arguments))


def named_parameters(arguments: ast.arguments) -> Iterator[Parameter]:
    positional = arguments.posonlyargs + arguments.args
    defaults = [None] * (len(positional) - len(arguments.defaults)) + [*arguments.defaults]
    for argument, default in zip(positional, defaults, strict=True):
        yield Parameter(argument.arg, argument.annotation, default)
    for argument, default in zip(arguments.kwonlyargs, arguments.kw_defaults, strict=True):
        yield Parameter(argument.arg, argument.annotation, default, keyword_only=True)


def bind(taken: list[Parameter], call: ast.Call) -> dict[str, ast.expr]:
    """Match a call's arguments to parameters. Raises TypeError as Python would."""
    positional = [parameter.name for parameter in taken if not parameter.keyword_only]
    if len(call.args) > len(positional):
        raise TypeError(f"got {len(call.args)} arguments")
    bound = dict(zip(positional, call.args, strict=False))
    for keyword in call.keywords:
        if keyword.arg in bound:
            raise TypeError(f"got {keyword.arg} twice")
        if keyword.arg is None or keyword.arg not in (parameter.name for parameter in taken):
            raise TypeError(f"got an argument named {keyword.arg}")
        bound[keyword.arg] = keyword.value
    for parameter in taken:
        if parameter.name not in bound and parameter.default is None:
            raise TypeError(f"got nothing for {parameter.name}")
    return bound


def is_typing(target: object) -> bool:
    return isinstance(target, Foreign) and target.name.partition(".")[0] in ("typing", "__future__")
