"""A package's Python files to facts, by reading them as syntax."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from opkit.device.table import INSTRUCTIONS
from opkit.portable.checker import analyse
from opkit.portable.constants import VARIES, Holding, Specialiser
from opkit.portable.flow import assigned_to
from opkit.portable.inference import DEBUG_CALLS
from opkit.portable.modules import Module, Program, Symbol, nodes_in
from opkit.portable.stubs import left_to_write
from opkit.portable.types import UNKNOWN, annotated, bind, parameters
from opkit.readers.model import Code, Function, HostPlan, InstructionUse, Parameter
from opkit.readers.package.files import (
    FILES,
    GOLDEN_FUNCTIONS,
    is_vendor_style,
    missing,
    missing_file,
)
from opkit.readers.package.structs import StructReader
from opkit.spec.errors import KernelError
from opkit.spec.findings import Finding, Location, Unread
from opkit.spec.keys import Axes
from opkit.spec.operator import OpSpec, Reference, Signature
from opkit.spec.scheduled import FORMULA, Schedule

_COPIES = ("copy", "copy_pad", "load", "store", "move")


def read_code(folder: Path, spec: OpSpec | None) -> tuple[Code | None, list[Finding], list[Unread]]:
    program = Program(folder)
    if spec and (schedule := spec.schedule):
        for file in schedule.files:
            program.add(folder / file, _Scheduled(schedule, file))
    needed = ["golden.py"] if (folder / FORMULA).is_file() else FILES
    findings = [missing_file(folder, name) for name in needed if not (folder / name).is_file()]
    for path in sorted(folder.glob("*.py")):
        try:
            program.module(path)
        except KernelError as error:
            findings += error.findings
    if not findings and spec:
        try:
            reader = _CodeReader(program, spec)
            return reader.read(), reader.findings, reader.unread
        except KernelError as error:
            findings += error.findings
    reason = "not checked, because another of the operator's files is broken or missing"
    broken = {finding.location.file for finding in findings}
    skipped = (folder / name for name in FILES)
    return None, findings, [Unread(p, reason) for p in skipped if p.is_file() and p not in broken]


class _Scheduled(Module):
    """A file that the scheduler wrote. Findings in it point to the formula's lines."""

    def __init__(self, schedule: Schedule, file: str) -> None:
        super().__init__(schedule.location.file, ast.parse(schedule.text(file)), trusted=False)
        self._lines, self._start = schedule.files[file], schedule.location.line

    def at(self, node: ast.stmt | ast.expr | ast.arg | ast.keyword) -> Location:
        return Location(self.path, self._lines[node.lineno - 1].origin or self._start)


class _CodeReader:
    def __init__(self, program: Program, spec: OpSpec) -> None:
        self.program, self.spec = program, spec
        self.tiling, self.kernel, self.golden = (program.module(program.folder / f) for f in FILES)
        self.analysis, self.modules = analyse(program, (self.tiling, self.kernel))
        self.specialiser = Specialiser(self.analysis)
        self.findings = self.analysis.findings
        self.unread: list[Unread] = []
        self.kernels = self._marked(self.kernel, "kernel")

    def read(self) -> Code:
        structs = StructReader(self.program, self.specialiser)
        marked = self._marked(self.tiling, "struct")
        layouts = {name: structs.layout(symbol) for name, symbol in marked.items()}
        functions = [
            (module, node)
            for module in self.modules
            for node in module.tree.body
            if isinstance(node, ast.FunctionDef)
        ]
        return Code(
            structs=layouts,
            kernels={name: self._function(symbol) for name, symbol in self.kernels.items()},
            callbacks=tuple(self._callbacks()),
            plans=tuple(plan for module, node in functions for plan in self._plans(module, node)),
            prints=tuple(self._prints()),
            value_reads=tuple(self._value_reads()),
            instructions=self._instructions,
            reachable=self._reachable,
        )

    def _marked(self, module: Module, marker: str) -> dict[str, Symbol]:
        symbols = self.program.definitions(module).items()
        return {name: symbol for name, symbol in symbols if self.program.marker(symbol) == marker}

    def _callbacks(self) -> Iterator[tuple[Function, tuple[str, ...]]]:
        strategies = self._marked(self.tiling, "strategy")
        yield from ((self._function(symbol), ("host",)) for symbol in strategies.values())
        if not strategies:
            self.findings.append(missing(self.tiling.path, "a function marked @strategy"))
        optional = [(self.golden, name, first) for name, first in GOLDEN_FUNCTIONS.items()]
        for module, name, first in [(self.tiling, "infer", ()), *optional]:
            target = self.program.lookup(module, name)
            if isinstance(target, Symbol) and isinstance(target.node, ast.FunctionDef):
                yield self._function(target), first
            elif name in module.names:
                reason = f"`{name}` is not a plain function, so its parameters were not checked"
                self.unread.append(Unread(module.path, reason))
            elif name == "golden" and is_vendor_style(module.names, self.spec.name):
                reason = "a golden in TTK's conventions has no parameters to check"
                self.unread.append(Unread(module.path, reason))
            elif name in ("infer", "golden"):
                self.findings.append(missing(module.path, f"a function named `{name}`"))

    def _function(self, symbol: Symbol) -> Function:
        node, module = symbol.node, symbol.module
        if not isinstance(node, ast.FunctionDef):
            return Function(symbol.name, symbol.location, ())
        read, taken = _names_read(node), node.args
        found = []
        for argument in (*taken.posonlyargs, *taken.args, *taken.kwonlyargs):
            declared = annotated(self.program, module, argument.annotation)
            type_ = None if declared == UNKNOWN else str(declared)
            name, keyword_only = argument.arg, argument in taken.kwonlyargs
            found.append(Parameter(name, module.at(argument), type_, keyword_only, name in read))
        return Function(symbol.name, symbol.location, tuple(found))

    def _lang_call(self, module: Module, node: ast.AST, name: str) -> Symbol | None:
        target = self.program.resolve(module, node.func) if isinstance(node, ast.Call) else None
        return target if isinstance(target, Symbol) and target.is_lang(name) else None

    def _plans(self, module: Module, function: ast.FunctionDef) -> Iterator[HostPlan]:
        for call in nodes_in(function):
            if not (isinstance(call, ast.Call) and (plan := self._lang_call(module, call, "Plan"))):
                continue
            try:
                bound = bind(parameters(self.program, plan) or [], call)
            except TypeError:
                continue  # reported as broken or non-portable code
            given = self.analysis.types.get(bound["tiling"], UNKNOWN)
            struct = None
            if given.kind == "object" and given.symbol:
                struct = Reference(given.symbol.name, module.at(bound["tiling"]))
            axes = self._axes(module, function, bound.get("key"))
            if struct is None or axes is None or None in axes.values():
                what = "key" if struct else "struct"
                reason = f"cannot tell which {what} the plan on line {module.at(call).line} has"
                self.unread.append(Unread(module.path, reason))
            yield HostPlan(module.at(call), struct, axes)

    def _axes(
        self, module: Module, function: ast.FunctionDef, key: ast.expr | None
    ) -> dict[str, tuple[Any, ...] | None] | None:
        if key is None:
            return {}
        if isinstance(key, ast.Name) and len(values := assigned_to(function, key.id)) == 1:
            key = values[0]
        if not (isinstance(key, ast.Call) and self._lang_call(module, key, "Key")) or key.args:
            return None
        axes: dict[str, tuple[Any, ...] | None] = {}
        for keyword in key.keywords:
            if keyword.arg is None:
                return None
            choices = self.specialiser.choices(module, function, keyword.value)
            if VARIES in choices and str(self.analysis.types.get(keyword.value)) == "bool":
                choices = [False, True]
            axes[keyword.arg] = None if VARIES in choices else tuple(choices)
        return axes

    def _nodes(self) -> Iterator[tuple[Module, ast.AST]]:
        tops = ((module, top) for module in self.modules for top in module.tree.body)
        return ((module, node) for module, top in tops for node in nodes_in(top))

    def _prints(self) -> Iterator[Reference]:
        for module, node in self._nodes():
            match node:
                case ast.Call(ast.Name(id=name)) if (
                    name in DEBUG_CALLS and name not in module.names
                ):
                    yield Reference(name, module.at(node))

    def _value_reads(self) -> Iterator[Reference]:
        for module, node in self._nodes():
            match node:
                case ast.Attribute(ast.Name(id=name) as owner, "values"):
                    if str(self.analysis.types.get(owner, UNKNOWN).present) == "Tensor":
                        yield Reference(name, module.at(node))

    def _instructions(
        self, kernel: str, signature: Signature, axes: Axes
    ) -> Iterator[InstructionUse]:
        symbol = self.kernels[kernel]
        known: dict[str, Any] = {name: Holding(t.dtype) for name, t in signature.types.items()}
        known |= axes
        taken = parameters(self.program, symbol) or []
        arguments = {p.name: known[p.name] for p in taken if p.name in known}
        for name, dtypes, location in self.specialiser.uses(symbol, arguments):
            if name == "cast":
                if "a" in dtypes and "dst" in dtypes:
                    yield InstructionUse(name, dtypes["a"], dtypes["dst"], location)
            elif dtype := dtypes.get("a") or dtypes.get("dst") or dtypes.get("src"):
                if row := _row(name):
                    target = dtypes.get("dst") if INSTRUCTIONS[row].gives else None
                    yield InstructionUse(row, dtype, target, location)

    def _reachable(self, kernel: str) -> Iterator[str]:
        uses = self.specialiser.uses(self.kernels[kernel], {}) if kernel in self.kernels else ()
        return filter(None, (_row(use.name) for use in uses))


def _row(function: str) -> str | None:
    """The instruction that a function of opkit.lang issues, if it is one."""
    return "copy_pad_in" if function in _COPIES else function if function in INSTRUCTIONS else None


def _names_read(function: ast.FunctionDef) -> set[str]:
    """The names whose data a function uses. `x.dtype` and `x is None` do not count."""
    if left_to_write(function) is not None:
        return {argument.arg for argument in function.args.args}
    idle: set[ast.AST] = set()
    for node in nodes_in(function):
        match node:
            case ast.Attribute(value, "dtype") | ast.Compare(value, [ast.Is() | ast.IsNot()]):
                idle.add(value)
    names = (node for node in nodes_in(function) if isinstance(node, ast.Name))
    return {name.id for name in names if isinstance(name.ctx, ast.Load) and name not in idle}
