"""The reader of opkit packages."""

from __future__ import annotations

from pathlib import Path

from opkit.readers.model import Build, Reading
from opkit.readers.package.manifest import MANIFEST, read_manifest

__all__ = ["MANIFEST", "read_package"]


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
