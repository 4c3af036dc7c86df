"""The reader of opkit packages."""

from __future__ import annotations

import ast
from pathlib import Path

from opkit.portable.modules import Module, Program
from opkit.readers.model import Build, Reading
from opkit.readers.package.manifest import MANIFEST, read_manifest
from opkit.spec.operator import OpSpec

__all__ = ["MANIFEST", "program_for", "read_package"]


def program_for(folder: Path, spec: OpSpec) -> Program:
    """A package's Python files, whether its author or the scheduler wrote them."""
    program = Program(folder)
    if schedule := spec.schedule:
        for file in schedule.files:
            text = schedule.text(file)
            module = Module(folder / file, ast.parse(text), trusted=False)
            module.text = text
            program.add(folder / file, module)
    return program


def read_package(folder: Path, with_code: bool = True) -> Reading:
    name, spec, findings = read_manifest(folder / MANIFEST)
    if not with_code:
        return Reading(name, "package", folder, spec, (), findings)
    from opkit.readers.package.code import read_code

    code, code_findings, unread = read_code(folder, spec)
    builds = (Build(spec, code),) if spec else ()
    return Reading(
        name, "package", folder, spec, builds, (*findings, *code_findings), tuple(unread)
    )
