"""Source files as syntax trees, and the definitions that their names lead to."""

from __future__ import annotations

import ast
import warnings
from dataclasses import dataclass, field
from functools import cache, cached_property, lru_cache
from importlib.util import decode_source
from pathlib import Path
from typing import NamedTuple

from opkit.spec.errors import KernelError
from opkit.spec.findings import Finding, Location

MAX_SOURCE_BYTES = 1 << 20
MAX_DEPTH = 20
"""How many imports, aliases or constants one name is followed through. It also ends a cycle."""
OPKIT = Path(__file__).resolve().parent.parent

Definition = ast.FunctionDef | ast.ClassDef | ast.Assign | ast.AnnAssign


def read_source(path: Path) -> bytes:
    """The bytes of one of a package's files. Raises KernelError with a finding."""
    try:
        with path.open("rb") as file:
            data = file.read(MAX_SOURCE_BYTES + 1)
    except OSError as error:
        message = f"cannot read {path.name}: {error.strerror}"
        raise KernelError(Finding("unreadable-file", Location(path), message)) from None
    if len(data) > MAX_SOURCE_BYTES:
        message = f"{path.name} is larger than the limit of {MAX_SOURCE_BYTES:,} B"
        raise KernelError(Finding("unreadable-file", Location(path), message))
    return data


def parse(path: Path) -> ast.Module:
    """Raises KernelError with a finding if Python could not compile the file."""
    data = read_source(path)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            tree = ast.parse(data, str(path))
            if not path.is_relative_to(OPKIT / "lang"):
                compile(tree, str(path), "exec", dont_inherit=True)  # a stray `return` parses
    except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
        raise KernelError(syntax_finding(path, error)) from None
    return tree


def syntax_finding(path: Path, error: Exception) -> Finding:
    if not isinstance(error, SyntaxError | ValueError):
        return Finding("syntax-error", Location(path), "the code is nested too deeply")
    message = str(getattr(error, "msg", error))
    advice = "save the file as UTF-8" if "codec" in message or "null bytes" in message else ""
    location = Location(path, getattr(error, "lineno", None) or 1)
    return Finding("syntax-error", location, message, help=advice)


@lru_cache(maxsize=1024)  # by identity: a file that is read again has new nodes
def nodes_in(node: ast.AST) -> tuple[ast.AST, ...]:
    """As `ast.walk`, but without each name's Load or Store, and in a third of the time."""
    nodes = [node]
    for each in nodes:
        for name in each._fields:
            child = getattr(each, name, None)
            if isinstance(child, list):
                nodes += [item for item in child if isinstance(item, ast.AST)]
            elif isinstance(child, ast.AST) and name != "ctx":
                nodes.append(child)
    return tuple(nodes)


def first_line(node: ast.stmt) -> int:
    """Where a statement starts, counting its decorators."""
    return min(each.lineno for each in (node, *getattr(node, "decorator_list", ())))


class Import(NamedTuple):
    node: ast.Import | ast.ImportFrom
    module: str
    name: str | None
    level: int


@dataclass(eq=False)
class Module:
    path: Path
    tree: ast.Module
    trusted: bool
    """Whether it is opkit's own, whose functions are called but not checked."""
    names: dict[str, Definition | Import] = field(default_factory=dict)
    open_ended: bool = False
    """Whether it may define names that a reader cannot see, as an `if` at its top level does."""
    stars: list[Import] = field(default_factory=list)
    """Each `from module import *`. A Program adds the names that they bring."""

    def __post_init__(self) -> None:
        for node in self.tree.body:
            match node:
                case ast.FunctionDef(name=name) | ast.ClassDef(name=name):
                    self.names[name] = node
                case ast.Assign(targets=[ast.Name(id=name)]) | ast.AnnAssign(ast.Name(id=name)):
                    self.names[name] = node
                case ast.Import():
                    for alias in node.names:
                        target = alias.name if alias.asname else alias.name.partition(".")[0]
                        self.names[alias.asname or target] = Import(node, target, None, 0)
                case ast.ImportFrom(names=[ast.alias("*")]):
                    self.stars.append(Import(node, node.module or "", None, node.level))
                case ast.ImportFrom():
                    for alias in node.names:
                        imported = Import(node, node.module or "", alias.name, node.level)
                        self.names[alias.asname or alias.name] = imported
                case ast.Expr():
                    pass
                case _:
                    self.open_ended = True

    @cached_property
    def text(self) -> str:
        return decode_source(read_source(self.path))

    def public_names(self) -> list[str]:
        """Those that `import *` takes from it."""
        match self.names.get("__all__"):
            case ast.Assign(value=ast.List(items) | ast.Tuple(items)):
                return [str(item.value) for item in items if isinstance(item, ast.Constant)]
        return [name for name in self.names if not name.startswith("_")]

    def at(self, node: ast.stmt | ast.expr | ast.arg | ast.keyword) -> Location:
        return Location(self.path, node.lineno)


class Symbol(NamedTuple):
    module: Module
    name: str
    node: Definition

    @property
    def location(self) -> Location:
        return self.module.at(self.node)

    def is_lang(self, *names: str) -> bool:
        return self.module.trusted and self.name in names


class Foreign(NamedTuple):
    """Something imported from where opkit does not look."""

    name: str


Target = Symbol | Module | Foreign


@cache
def _own_module(path: Path) -> Module:
    return Module(path, ast.parse(path.read_bytes()), trusted=True)


@cache
def lang_module() -> Module:
    return _own_module(OPKIT / "lang" / "__init__.py")


def _line_of(entry: Definition | Import) -> int:
    return (entry.node if isinstance(entry, Import) else entry).lineno


class Program:
    """The Python files of one operator, read as they are needed.

    It remembers what it has read and looked for, so it takes a new one to see an edit.
    """

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.modules: dict[Path, Module] = {}
        self._imported: dict[tuple[Module, str], Target | None] = {}
        self._on_disk = cache(module_file)

    def add(self, path: Path, module: Module) -> None:
        """Let a module that is in no file be found at a path."""
        self.modules[path] = module

    def module(self, path: Path) -> Module:
        if path not in self.modules:
            module = self.modules[path] = Module(path, parse(path), trusted=False)
            for star in module.stars:
                self._add_starred(module, star)
        return self.modules[path]

    def _add_starred(self, module: Module, star: Import) -> None:
        source = self.follow(module, star)
        if not isinstance(source, Module):
            module.open_ended = True
            return
        module.open_ended |= source.open_ended
        for name in source.public_names():
            if name not in module.names or _line_of(module.names[name]) < _line_of(star):
                module.names[name] = star._replace(name=name)
        module.names = dict(sorted(module.names.items(), key=lambda item: _line_of(item[1])))

    def _file_of(self, base: Path) -> Path | None:
        file = base.with_name(f"{base.name}.py")
        return file if file in self.modules else self._on_disk(base)

    def lookup(self, module: Module, name: str, depth: int = 0) -> Target | None:
        """What a module-level name stands for, or None if it is certain not to exist."""
        entry = module.names.get(name)
        if entry is None or depth > MAX_DEPTH:
            return Foreign(name) if module.open_ended or entry else None
        if not isinstance(entry, Import):
            return Symbol(module, name, entry)
        if (module, name) not in self._imported:
            self._imported[module, name] = self.follow(module, entry, depth)
        return self._imported[module, name]

    def follow(self, module: Module, entry: Import, depth: int = 0) -> Target | None:
        """What one of a module's imports gives, or None if there is no such thing."""
        parts = [part for part in entry.module.split(".") if part]
        dotted = [*parts, entry.name] if entry.name else parts
        if entry.level and entry.level <= len(module.path.parents):
            base, load = module.path.parents[entry.level - 1].joinpath(*parts), self.module
            if not base.is_relative_to(self.folder):
                return Foreign("." + ".".join(dotted))
        elif dotted[:2] == ["opkit", "lang"] or (module.trusted and parts[:1] == ["opkit"]):
            base, load = OPKIT.joinpath(*parts[1:]), _own_module
        else:
            return Foreign(".".join(dotted))
        if entry.name and (file := self._file_of(base / entry.name)):
            return load(file)
        if (file := self._file_of(base)) is None:
            return None
        return self.lookup(load(file), entry.name, depth + 1) if entry.name else load(file)

    def resolve(self, module: Module, node: ast.expr) -> Target | None:
        """What a name, or a dotted name, stands for at module level."""
        match node:
            case ast.Name(id=name):
                return self.lookup(module, name)
            case ast.Attribute(value=value, attr=name):
                owner = self.resolve(module, value)
                if isinstance(owner, Foreign):
                    dotted = f"{owner.name}.{name}"
                    return lang_module() if dotted == "opkit.lang" else Foreign(dotted)
                return self.lookup(owner, name) if isinstance(owner, Module) else None
        return None

    def marker(self, symbol: Symbol) -> str | None:
        """`kernel`, `strategy` or `struct`, if a definition has that decorator."""
        for decorator in getattr(symbol.node, "decorator_list", ()):
            target = self.resolve(symbol.module, decorator)
            if isinstance(target, Symbol) and target.is_lang("kernel", "strategy", "struct"):
                return target.name
        return None

    def definitions(self, module: Module) -> dict[str, Symbol]:
        """The operator's own definitions that a module holds or imports, in order."""
        relative = (n for n, e in module.names.items() if not isinstance(e, Import) or e.level)
        found = ((name, self.lookup(module, name)) for name in relative)
        return {name: target for name, target in found if isinstance(target, Symbol)}


def module_file(base: Path) -> Path | None:
    """The file that Python would import for a path with no suffix."""
    candidates = base / "__init__.py", base.with_name(f"{base.name}.py")
    return next((file for file in candidates if file.is_file()), None)
