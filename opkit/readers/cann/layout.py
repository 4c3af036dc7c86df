"""Where things lie in a CANN repository: its root, its operators and the files that they own."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from opkit.readers.cann.syntax import blank_comments
from opkit.readers.tree import Tree
from opkit.spec.errors import KernelError

HOST = "op_host"
BUILD_CONFIG = "scripts/kernel/binary_config/ascendc_config.json"
_SOURCES = (".cpp", ".cc")
_HOST_FOLDERS = (HOST, "op_tiling", "op_graph")
_NOT_HOST = ("op_api", "config", "tests", "fusion_pass")
_ROOT_MARKS = (".git", BUILD_CONFIG, "build.sh", "CMakePresets.json", "cmake")
_DEF = re.compile(r"_def(_.*)?$")
_REGISTERED = re.compile(r"OP_ADD(?<!\wOP_ADD)\s*\(\s*(\w+)")


class OpDefFile(NamedTuple):
    """The file that holds an operator's OpDef."""

    file: Path
    type: str | None = None
    """Which of the file's OpDefs, where a folder holds several operators."""


def repository_root(folder: Path) -> Path:
    """The nearest folder, at or above this one, with a repository's or a project's build files."""
    for candidate in (folder, *folder.parents):
        if any(os.path.lexists(candidate / mark) for mark in _ROOT_MARKS):
            return candidate
    return folder.parent.parent  # an operator lies in a family's folder, and includes its siblings


def operators_in(tree: Tree, folder: Path) -> list[str]:
    """The operators whose op_host lies directly in `folder`."""
    return list(definitions(tree, folder))


def definitions(tree: Tree, folder: Path) -> dict[str, OpDefFile]:
    """By operator name: the folder's in an operator repository, the file's in a project."""
    if HOST not in tree.listing(folder).folders:
        return {}
    host = folder / HOST
    sources = [host / name for name in tree.listing(host).files if name.endswith(_SOURCES)]
    dedicated = [] if _is_project(tree, folder) else [f for f in sources if _DEF.search(f.stem)]
    registered = {file: _registered_in(tree, file) for file in dedicated or sources}
    if len(dedicated) == 1 and len(registered[dedicated[0]]) < 2:
        return {folder.name: OpDefFile(dedicated[0])}
    found = {}
    for file, types in registered.items():
        for type_ in types:
            name = _DEF.sub("", file.stem) if len(types) == 1 else snake_case(type_ or "")
            found[name] = OpDefFile(file, type_)
    return found


def owners(tree: Tree, file: Path) -> tuple[Path, list[str]] | None:
    """The operator folder that a file lies in, and those of its operators that it belongs to."""
    for folder in file.parents:
        if names := operators_in(tree, folder):
            namesakes = [name for name in names if file.name.startswith(name)]
            return folder, [max(namesakes, key=len)] if namesakes else names
    return None


def sources_in(tree: Tree, folder: Path) -> Iterator[Path]:
    """An operator's host sources. Of op_graph, that is only the inference."""
    for part in (name for name in tree.listing(folder).folders if name in _HOST_FOLDERS):
        pending = [folder / part]
        for each in pending:
            files, folders = tree.listing(each)
            pending += (each / name for name in folders if name not in _NOT_HOST)
            for name in files:
                is_wanted = "infer" in name if part == "op_graph" else not name.startswith("aclnn_")
                if is_wanted and name.endswith(_SOURCES):
                    yield each / name


def snake_case(op_type: str) -> str:
    """The name that the vendor's build derives from a type, for the kernel's file and entry."""
    return re.sub(r"(?<=[^A-Z_])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])", "_", op_type).lower()


def _is_project(tree: Tree, folder: Path) -> bool:
    return tree.is_file(folder / "CMakePresets.json")


def _registered_in(tree: Tree, file: Path) -> list[str | None]:
    try:
        text = tree.text(file)
    except KernelError:
        return [None]  # it may hold an operator, and reading that says what is wrong
    found = _REGISTERED.findall(blank_comments(text)) if "OP_ADD" in text else []
    return list(dict.fromkeys(found))
