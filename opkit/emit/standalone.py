"""A package's Python functions, with all that they use, as one file that does not import opkit."""

from __future__ import annotations

import ast
import sys
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from functools import cache
from pathlib import Path
from typing import NamedTuple

from opkit.emit.rendering import refuse
from opkit.portable.modules import OPKIT, Module, first_line, module_file, parse
from opkit.spec.findings import Location

_FUTURE = "from __future__ import annotations"
_NUMPY = "import numpy as np"
_STAND_INS = {
    "Array": "Array = np.ndarray",
    "require": "def require(condition, message):\n"
    "    if not condition:\n"
    "        raise ValueError(message)",
    "Output": "class Output:\n"
    "    def __init__(self, dtype, layout):\n"
    "        self.dtype, self.layout = dtype, layout",
    "InputError": "InputError = ValueError",
    "UnsupportedError": "UnsupportedError = NotImplementedError",
}
"""For opkit's own names. Any other is copied from its source, as the package's helpers are."""
_Function = ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda


class Standalone(NamedTuple):
    imports: str
    definitions: str


class _Owner(NamedTuple):
    """What a name of the new file stands for."""

    identity: object
    location: Location | None


def gather(
    file: Path,
    names: Iterable[str] | None,
    from_opkit: Mapping[str, str] = {},
    reserved: Collection[str] = (),
) -> Standalone:
    """The definitions that some names of a file need, or all, each after those that it uses.

    `from_opkit` gives further names and their modules. The caller defines the `reserved` names.
    Raises KernelError for code that cannot be carried over.
    """
    gatherer = _Gatherer(file.parent, reserved)
    module = gatherer.module(file)
    for name, dotted in from_opkit.items():
        gatherer.need(gatherer.imported(module, module.tree.body[0], dotted, 0), name)
    for name in _bound(module.tree) if names is None else names:
        gatherer.need(module, name)
    groups: list[list[str]] = [[], [], []]
    for line in sorted(gatherer.imports, key=lambda line: (line.startswith("from"), line)):
        is_standard = line.split()[1].partition(".")[0] in sys.stdlib_module_names
        groups[0 if line == _FUTURE else 1 if is_standard else 2].append(line)
    imports = "\n\n".join("\n".join(group) for group in groups if group)
    definitions = [*gatherer.stand_ins.values(), *gatherer.definitions(module)]
    return Standalone(imports, "\n\n\n".join(definitions))


class _Gatherer:
    def __init__(self, folder: Path, reserved: Collection[str]) -> None:
        self.imports = {_NUMPY}
        self.stand_ins: dict[str, str] = {}
        self._texts: dict[Module, list[tuple[int, str]]] = defaultdict(list)
        self._uses: dict[Module, list[Module]] = defaultdict(list)
        self._folder = folder
        self._owners = {name: _Owner(None, None) for name in reserved}
        self._owners["np"] = _Owner(_NUMPY, None)
        self._seen: set[object] = set()
        self.module = cache(lambda path: Module(path, parse(path), not path.is_relative_to(folder)))

    def definitions(self, module: Module) -> Iterator[str]:
        """In the order in which Python would run them."""
        if self._is_new((module,)):
            for other in self._uses[module]:
                yield from self.definitions(other)
            yield from (text for _, text in sorted(self._texts[module], key=lambda each: each[0]))

    def _is_new(self, thing: object) -> bool:
        is_new = thing not in self._seen
        self._seen.add(thing)
        return is_new

    def _claim(self, name: str, identity: object, location: Location) -> None:
        first = self._owners.setdefault(name, _Owner(identity, location))
        if first.identity != identity:
            other = f"at {first.location}" if first.location else "in the exported golden"
            if not location.file.is_relative_to(self._folder) and first.location:
                location, other = first.location, "in opkit"
            message = f"`{name}` means something else {other}, and the two would share one file"
            refuse(location, message, "rename it")

    def need(self, module: Module, name: str) -> None:
        if not self._is_new((module, name)):
            return
        if module.trusted and name in _STAND_INS:
            self._claim(name, _STAND_INS[name], Location(module.path))
            self.stand_ins[name] = _STAND_INS[name]
            return
        for statement in _statements(module):
            if isinstance(statement, ast.Import | ast.ImportFrom):
                self._import(module, statement, name)
            elif name in _touched(statement):
                self._copy(module, statement)

    def _copy(self, module: Module, statement: ast.stmt) -> None:
        if not self._is_new(statement):
            return
        for node in ast.walk(statement):
            if isinstance(node, ast.Import | ast.ImportFrom) and _is_ours(node):
                message = "only an import at the top of the file can be carried into the export"
                refuse(module.at(node), message, "move it there")
        for name in _bound(statement):
            self._claim(name, module, module.at(statement))
        for name in dict.fromkeys(_free(statement)):
            self.need(module, name)
        self._texts[module].append((statement.lineno, _source(module, statement)))

    def imported(self, module: Module, statement: ast.stmt, dotted: str, level: int) -> Module:
        if (file := module_file(_base(module, dotted, level))) is None:
            refuse(module.at(statement), f"there is no module {'.' * level}{dotted}")
        self._uses[module].append(self.module(file))
        return self.module(file)

    def _import(self, module: Module, statement: ast.Import | ast.ImportFrom, name: str) -> None:
        here = module.at(statement)
        if isinstance(statement, ast.ImportFrom) and statement.module == "__future__":
            self.imports.add(_FUTURE)
            return
        for alias in statement.names:
            if alias.name == "*":
                refuse(here, "`import *` cannot be carried into the export", "import each name")
            if name != (alias.asname or alias.name.partition(".")[0]):
                continue
            if not _is_ours(statement):
                source = (
                    f"from {statement.module} " if isinstance(statement, ast.ImportFrom) else ""
                )
                line = f"{source}import {ast.unparse(alias)}"
                self._claim(name, line if source or alias.asname else name, here)
                self.imports.add(line)
            elif isinstance(statement, ast.Import):
                advice = "import each name, as in `from opkit.testing import Array`"
                refuse(here, "the exported golden cannot import opkit", advice)
            else:
                self._import_ours(module, statement, alias)

    def _import_ours(self, module: Module, statement: ast.ImportFrom, alias: ast.alias) -> None:
        dotted, name, here = (
            statement.module or "",
            alias.asname or alias.name,
            module.at(statement),
        )
        if file := module_file(_base(module, dotted, statement.level) / alias.name):
            self._namespace(module, name, self.module(file), here)
            return
        self.need(self.imported(module, statement, dotted, statement.level), alias.name)
        if name != alias.name:
            self._claim(name, line := f"{name} = {alias.name}", here)
            self._texts[module].append((here.line, line))

    def _namespace(self, module: Module, name: str, helper: Module, here: Location) -> None:
        """Stand in for a module that is imported whole, with the members that are used."""
        used = {
            node.attr: None
            for node in ast.walk(module.tree)
            if isinstance(node, ast.Attribute) and getattr(node.value, "id", None) == name
        }
        for member in used:
            self.need(helper, member)
        self._claim(name, (helper,), here)
        self.imports.add("from types import SimpleNamespace")
        members = ", ".join(f"{member}={member}" for member in used)
        self._uses[module].append(helper)
        self.stand_ins[name] = f"{name} = SimpleNamespace()"
        self._texts[module].append((here.line, f"vars({name}).update({members})"))


def _base(module: Module, dotted: str, level: int) -> Path:
    start = module.path.parents[level - 1] if level else OPKIT.parent
    return start.joinpath(*dotted.split("."))


def _is_ours(statement: ast.Import | ast.ImportFrom) -> bool:
    """Whether it imports from the package or from opkit."""
    if isinstance(statement, ast.Import):
        return any(alias.name.partition(".")[0] == "opkit" for alias in statement.names)
    return bool(statement.level) or (statement.module or "").partition(".")[0] == "opkit"


def _statements(module: Module) -> Iterator[ast.stmt]:
    """Those that run when the module is imported."""
    for statement in module.tree.body:
        match statement:
            case ast.If(ast.Name("TYPE_CHECKING") | ast.Compare(ast.Name("__name__"))):
                pass
            case _:
                yield statement


def _bound(node: ast.AST) -> Iterator[str]:
    """The names that a piece of code binds in the scope that it runs in."""
    match node:
        case ast.FunctionDef(name) | ast.AsyncFunctionDef(name) | ast.ClassDef(name):
            yield name
        case ast.Name(name, ast.Store()) | ast.arg(name):
            yield name
        case ast.alias(name, other):
            yield other or name.partition(".")[0]
        case ast.Lambda() | ast.comprehension():
            pass
        case _:
            for child in ast.iter_child_nodes(node):
                yield from _bound(child)


def _touched(statement: ast.stmt) -> set[str]:
    """The names that a statement binds, or may change, as `TABLE[0] = 1` does."""
    match statement:
        case ast.FunctionDef() | ast.ClassDef() | ast.AnnAssign() | ast.Assign([ast.Name()]):
            return set(_bound(statement))
    return {*_bound(statement), *_free(statement)}


def _free(node: ast.AST) -> Iterator[str]:
    """The names that a piece of code may take from its module."""
    if isinstance(node, ast.Name):
        yield node.id
    body: list[ast.AST] = []
    if isinstance(node, _Function):
        body += node.body if isinstance(node.body, list) else [node.body]
        local = {name for part in (node.args, *body) for name in _bound(part)}
        for inner in ast.walk(node):
            local.difference_update(inner.names if isinstance(inner, ast.Global) else ())
        yield from (name for part in body for name in _free(part) if name not in local)
    for child in ast.iter_child_nodes(node):
        if child not in body:
            yield from _free(child)


def _source(module: Module, statement: ast.stmt) -> str:
    """As it is written, with the comments above it and beside it."""
    lines = module.text.split("\n")
    start = first_line(statement) - 1
    others = [each for each in module.tree.body if each is not statement]
    if any(statement.lineno == o.end_lineno or statement.end_lineno == o.lineno for o in others):
        return ast.unparse(statement)  # it shares a line
    floor = max((o.end_lineno or 0 for o in others if o.lineno < statement.lineno), default=0)
    while start > floor and lines[start - 1].startswith("#"):
        start -= 1
    return "\n".join(lines[start : statement.end_lineno])
