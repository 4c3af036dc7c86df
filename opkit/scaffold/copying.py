"""A copy of a package under another name."""

from __future__ import annotations

import ast
import io
import keyword
import re
import tokenize
from collections.abc import Iterator, Mapping
from itertools import pairwise
from pathlib import Path

from opkit.portable.modules import parse
from opkit.readers.package.files import GOLDEN_FUNCTIONS
from opkit.readers.package.manifest import MANIFEST, type_name
from opkit.readers.toml import KeyPath, locate, read_text
from opkit.spec.operator import OpSpec
from opkit.system.output import outputs_in

_TEXT = r""""[^"\n]*"|'[^'\n]*'"""


def copy_of(folder: Path, spec: OpSpec, name: str) -> dict[str, bytes]:
    """Renames the operator, its test file, and the functions and structs named after it."""
    files = {file.relative_to(folder).as_posix(): file.read_bytes() for file in _files(folder)}
    if name == spec.name:
        return files
    modules = {path: parse(folder / path) for path in files if path.endswith(".py")}
    renames = dict(_renames(modules, spec, name))
    for path in modules:
        files[path] = _with_names(read_text(folder / path), renames).encode()
    files[MANIFEST] = _manifest(read_text(folder / MANIFEST), spec, name, renames).encode()
    return {
        f"test_{name}.py" if path == f"test_{spec.name}.py" else path: data
        for path, data in files.items()
    }


def _files(folder: Path) -> Iterator[Path]:
    outputs = outputs_in(folder)
    for path in sorted(folder.iterdir()):
        if path.name.startswith((".", "__pycache__")) or path in outputs:
            continue
        if path.is_file():
            yield path
        elif path.is_dir() and not path.is_symlink():
            yield from _files(path)


def _renames(
    modules: Mapping[str, ast.Module], spec: OpSpec, name: str
) -> Iterator[tuple[str, str]]:
    """A definition keeps its name if that has another meaning too, as a tensor's may have."""
    stems = {Path(path).stem for path in modules}
    fixed, used = {*GOLDEN_FUNCTIONS, "infer", "compute", *stems}, set[str]()
    for node in (node for tree in modules.values() for node in ast.walk(tree)):
        match node:
            case ast.arg(word) | ast.keyword(str(word)) | ast.Name(word, ast.Store()):
                fixed.add(word)
            case ast.Attribute(ast.Name(owner), word) if owner in stems:
                fixed.add(word)
            case ast.ImportFrom(names=aliases, level=0) | ast.Import(aliases):
                fixed.update(alias.name for alias in aliases)
            case ast.JoinedStr():
                fixed.update(each.id for each in ast.walk(node) if isinstance(each, ast.Name))
            case ast.Name(word) | ast.FunctionDef(word) | ast.ClassDef(word):
                used.add(word)
    for node in (node for tree in modules.values() for node in tree.body):
        if isinstance(node, ast.FunctionDef | ast.ClassDef) and node.name not in fixed:
            new = re.sub(rf"(?<![^_]){spec.name}(?![^_])", name, node.name)
            new = re.sub(rf"^{spec.type}(?![a-z0-9])", type_name(name), new)
            if new not in fixed | used and not keyword.iskeyword(new):
                yield node.name, new


def _with_names(text: str, renames: Mapping[str, str]) -> str:
    lines = text.split("\n")
    tokens = tokenize.generate_tokens(io.StringIO(text).readline)
    for before, token in reversed(list(pairwise(tokens))):
        if token.string in renames and before.string != ".":
            (row, start), (_, end) = token.start, token.end
            lines[row - 1] = lines[row - 1][:start] + renames[token.string] + lines[row - 1][end:]
    return "\n".join(lines)


def _manifest(text: str, spec: OpSpec, name: str, renames: Mapping[str, str]) -> str:
    changes: dict[KeyPath, str] = {
        ("name",): name,
        ("type",): type_name(name),
        ("mindspore", "op_name"): type_name(name),
        ("mindspore", "kernel_name"): name,
        ("mindspore", "binfile_name"): f"{name}.so",
    }
    lines = text.split("\n")
    for path, line in locate(text).items():
        field = path[-1] if path else ""

        def changed(match: re.Match[str], path: KeyPath = path) -> str:
            is_code = path[0] == "variants" and path[-1] in ("tiling", "kernel")
            new = renames.get(match[2][1:-1]) if is_code else changes.get(path)
            return f'{match[1]}"{new}"' if new else match[0]

        if path in changes or field in ("tiling", "kernel"):
            pattern = rf"""(\b{field}["']?\s*=\s*)({_TEXT})"""
            lines[line - 1] = re.sub(pattern, changed, lines[line - 1])
    return "\n".join(lines)
