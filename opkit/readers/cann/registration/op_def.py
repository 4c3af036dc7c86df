"""Finds an OpDef in its files and follows its constructor."""

from __future__ import annotations

import re
from pathlib import Path
from typing import NamedTuple

from opkit.readers.cann.cpp.includes import Includes
from opkit.readers.cann.cpp.macros import ExpansionError
from opkit.readers.cann.cpp.unit import HOST, Unit
from opkit.readers.cann.layout import OpDefFile
from opkit.readers.cann.registration.builders import Config, OpDef
from opkit.readers.cann.registration.interpreter import Interpreter, NotUnderstoodError
from opkit.readers.cann.registration.program import Program, Syntax, expression
from opkit.readers.tree import Tree
from opkit.spec.errors import KernelError
from opkit.spec.findings import Location, Unread
from opkit.spec.operator import Reference

_ADD_CONFIG = "REGISTER_OP_AICORE_CONFIG"


class Declared(NamedTuple):
    type: Reference
    op_def: OpDef


def read_op_def(tree: Tree, definition: OpDefFile) -> Declared | Unread:
    try:
        return _read(tree, definition)
    except NotUnderstoodError as error:
        file, line = error.location
        return Unread(file, f"line {line}: cannot follow `{error.code}` in the OpDef")
    except ExpansionError as error:
        return Unread(definition.file, str(error))


def _read(tree: Tree, definition: OpDefFile) -> Declared | Unread:
    includes = Includes(tree, definition.file.parent.parent)
    unit = _unit(definition.file, includes)
    added = (
        Reference(use.arguments[0], use.location) for use in unit.uses("OP_ADD") if use.arguments
    )
    op_type = next((each for each in added if definition.type in (None, each.name)), None)
    if op_type is None:
        return Unread(definition.file, "no OP_ADD registers an OpDef here")
    interpreter = Interpreter(Program(unit))
    if not interpreter.program.function(op_type.name, 1):
        return Unread(definition.file, f"cannot find the constructor of {op_type.name}")
    for file in _config_files(tree, definition.file):
        _add_configs(interpreter.op_def, op_type.name, _unit(file, includes))
    interpreter.construct(op_type.name, [op_type.name])
    return Declared(op_type, interpreter.op_def)


def _unit(file: Path, includes: Includes) -> Unit:
    unit = Unit(file, includes, HOST)
    if unit.findings:
        raise KernelError(*unit.findings)
    return unit


def _config_files(tree: Tree, definition: Path) -> list[Path]:
    """The files that add a SoC to an OpDef from outside its class."""
    sources = (file for file in tree.walk(definition.parent) if file.suffix == ".cpp")
    # Most sources are plainly for something else, and reading them all would double the time.
    likely = (f for f in sources if f == definition or not re.search("tiling|infer|aclnn", f.name))
    return [file for file in likely if _ADD_CONFIG in tree.text(file)]


def _add_configs(op_def: OpDef, op_type: str, unit: Unit) -> None:
    interpreter = Interpreter(Program(unit))
    for arguments, location in unit.uses(_ADD_CONFIG):
        if arguments[:1] == [op_type] and arguments[2:]:
            config = _config(interpreter, arguments[2:], location)
            op_def.core.configs[arguments[1]] = config, location


def _config(interpreter: Interpreter, function: list[str], location: Location) -> Config:
    """`function` is a name or a lambda, split at its commas."""
    call = Syntax(
        expression("\n" * (location.line - 1) + f"({','.join(function)})()"), location.file
    )
    if not isinstance(config := interpreter.value_of(call), Config):
        raise NotUnderstoodError(call)
    return config
