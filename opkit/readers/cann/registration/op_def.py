"""Finds an OpDef in its files and follows its constructor."""

from __future__ import annotations

import re
from pathlib import Path
from typing import NamedTuple

from opkit.readers.cann.layout import Definition
from opkit.readers.cann.registration.builders import Config, OpDef
from opkit.readers.cann.registration.interpreter import Interpreter, NotUnderstoodError, expression
from opkit.readers.cann.registration.program import Program, Source
from opkit.readers.cann.registration.sources import sources_of
from opkit.readers.cann.syntax import parse
from opkit.readers.cann.tree import Tree
from opkit.spec.findings import Location, Unread
from opkit.spec.operator import Reference

_REGISTERED = re.compile(r"\bOP_ADD\s*\(\s*(\w+)")
_ADDED_CONFIG = re.compile(r"\bREGISTER_OP_AICORE_CONFIG\s*\(\s*(\w+)\s*,\s*(\w+)\s*,")


class Declared(NamedTuple):
    type: Reference
    op_def: OpDef


def read_op_def(tree: Tree, definition: Definition) -> Declared | Unread:
    file = definition.file
    texts = sources_of(tree, file)
    added = [m for m in _REGISTERED.finditer(texts[file]) if definition.type in (None, m[1])]
    if not added:
        return Unread(file, "no OP_ADD registers an OpDef here")
    op_type = added[0][1]
    interpreter = Interpreter(_program(texts))
    if not interpreter.program.classes.get(op_type):
        return Unread(file, f"cannot find the class {op_type} that OP_ADD registers")
    try:
        for other in _config_files(tree, definition):
            _add_configs(interpreter.op_def, op_type, other, sources_of(tree, other))
        interpreter.construct(op_type, [op_type])
    except NotUnderstoodError as error:
        file, line = error.location
        return Unread(file, f"line {line}: cannot follow `{error.code}` in the OpDef of {op_type}")
    except (LookupError, TypeError, ValueError):
        return Unread(file, f"cannot find the constructor of {op_type}")
    return Declared(Reference(op_type, _place(file, added[0])), interpreter.op_def)


def _program(texts: dict[Path, str]) -> Program:
    program = Program()
    for file, text in texts.items():
        program.declare(parse(text), file)
    return program


def _config_files(tree: Tree, definition: Definition) -> list[Path]:
    """The files that add a SoC to an OpDef from outside its class."""
    sources = (file for file in tree.walk(definition.file.parent) if file.suffix == ".cpp")
    likely = (file for file in sources if file == definition.file or "tiling" not in file.name)
    return [file for file in likely if "REGISTER_OP_AICORE_CONFIG" in tree.text(file)]


def _add_configs(op_def: OpDef, op_type: str, file: Path, texts: dict[Path, str]) -> None:
    interpreter = Interpreter(_program(texts))
    for added in _ADDED_CONFIG.finditer(texts[file]):
        if added[1] == op_type:
            # The macro's last argument is an expression, often a lambda.
            lines = "\n" * (_place(file, added).line - 1)
            function = expression(f"{lines}({texts[file][added.end() :]}")
            if not isinstance(config := interpreter.result_of(function, file), Config):
                raise NotUnderstoodError(Source(function, file))
            op_def.core.configs[added[2]] = config, _place(file, added)


def _place(file: Path, match: re.Match[str]) -> Location:
    return Location(file, match.string.count("\n", 0, match.start()) + 1)
