"""`opkit new`: a package from a template, or from a library operator."""

from __future__ import annotations

import keyword
import tempfile
from pathlib import Path
from typing import NamedTuple

from opkit.readers.discovery import library
from opkit.readers.package.manifest import OPERATOR_NAME, type_name
from opkit.spec.errors import InputError
from opkit.spec.findings import shown
from opkit.spec.words import listing, suggest
from opkit.system.bundled import bundled

DEFAULT_TEMPLATE = "compute"


class Scaffold(NamedTuple):
    name: str
    folder: Path
    files: tuple[str, ...]
    template: str | None
    """None if it is a copy of the library's operator."""
    written: bool
    """False if the folder already held exactly these files."""


def templates() -> list[str]:
    return sorted(folder.name for folder in bundled("scaffolds").iterdir() if folder.is_dir())


def create(name: str, parent: Path, template: str | None = None) -> Scaffold:
    """Write the whole package or none of it, and never over anything."""
    if not OPERATOR_NAME.fullmatch(name) or keyword.iskeyword(name):
        raise InputError(f"{name!r} cannot name an operator; use snake_case, such as my_op")
    if template is None and (source := library().get(name)):
        originals = (file for file in sorted(source.path.iterdir()) if file.is_file())
        files = {file.name: file.read_text(encoding="utf-8") for file in originals}
    else:
        template = (template or DEFAULT_TEMPLATE).strip().lower()
        files = _render(template, name)
    folder = parent / name
    try:
        written = not _already_there(folder, files)
        if written:
            _write(folder, files)
    except OSError as error:
        raise InputError(f"cannot write {shown(folder)}: {error.strerror}") from None
    return Scaffold(name, folder, tuple(files), template, written)


def _render(template: str, name: str) -> dict[str, str]:
    from jinja2 import Environment, StrictUndefined

    if template not in (known := templates()):
        raise InputError(f"unknown template {template!r}; {suggest(template, known)}")
    environment = Environment(keep_trailing_newline=True, undefined=StrictUndefined)

    def fill(text: str) -> str:
        return environment.from_string(text).render(name=name, type=type_name(name))

    return {
        file.stem.replace("NAME", name): fill(file.read_text(encoding="utf-8"))
        for file in sorted((bundled("scaffolds") / template).glob("*.jinja"))
    }


def _already_there(folder: Path, files: dict[str, str]) -> bool:
    if not folder.exists() or not any(folder.iterdir()):
        return False
    different = [
        name
        for name, text in files.items()
        if not (folder / name).is_file()
        or (folder / name).read_text("utf-8-sig", "replace") != text
    ]
    if different:
        raise InputError(
            f"{shown(folder)} exists, and differs in {listing(different)}; nothing was written. "
            "Choose another name, or another --dir"
        )
    return True


def _write(folder: Path, files: dict[str, str]) -> None:
    folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".opkit-new-", dir=folder.parent) as scratch:
        draft = Path(scratch, folder.name)
        draft.mkdir()
        for name, text in files.items():
            (draft / name).write_text(text, encoding="utf-8", newline="\n")
        if folder.exists():
            folder.rmdir()
        draft.rename(folder)
