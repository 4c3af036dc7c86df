"""`opkit new`: a package from a template, or from something that exists."""

from __future__ import annotations

import keyword
import tempfile
from codecs import BOM_UTF8
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from opkit.readers.discovery import library
from opkit.readers.package.manifest import OPERATOR_NAME, type_name
from opkit.scaffold.draft import Draft, filled
from opkit.spec.errors import InputError
from opkit.spec.findings import shown
from opkit.spec.words import listing, suggest
from opkit.system.bundled import bundled

DEFAULT_TEMPLATE = "compute"


class Scaffold(NamedTuple):
    name: str
    folder: Path
    draft: Draft
    written: bool
    """False if the folder already held exactly these files."""


def templates() -> list[str]:
    return sorted(folder.name for folder in bundled("scaffolds").iterdir() if folder.is_dir())


def create(
    name: str,
    parent: Path,
    template: str | None = None,
    source: str | None = None,
    socs: Sequence[str] = (),
) -> Scaffold:
    """Write the whole package or none of it, and never over anything."""
    if not OPERATOR_NAME.fullmatch(name) or keyword.iskeyword(name):
        advice = ", and give the folder with --dir" * (Path(name).name != name)
        raise InputError(f"{name!r} cannot name an operator; use snake_case, such as my_op{advice}")
    if template is not None and source is not None:
        raise InputError("a package starts from --template or from --from, and not from both")
    if socs and source is None:
        raise InputError("--soc goes with --from; for a template, edit `socs` in op.toml")
    if template in library() and template not in templates():
        raise InputError(f"{template} is a library operator, not a template; use --from {template}")
    if source in templates() and source not in library() and not Path(source).exists():
        raise InputError(f"{source} is a template; use --template {source}")
    if source is not None or (template is None and name in library()):
        from opkit.scaffold.origins import draft_from

        draft = draft_from(name if source is None else source, name, socs)
    else:
        template = (template or DEFAULT_TEMPLATE).strip().lower()
        if template not in (known := templates()):
            raise InputError(f"unknown template {template!r}; {suggest(template, known)}")
        files = filled(bundled("scaffolds") / template, name, type=type_name(name))
        draft = Draft(files, f"the {template} template", "template")
    folder = parent / name
    try:
        written = not _already_there(folder, draft.files)
        if written:
            _write(folder, draft.files)
    except OSError as error:
        raise InputError(f"cannot write {shown(folder)}: {error.strerror}") from None
    return Scaffold(name, folder, draft, written)


def _already_there(folder: Path, files: Mapping[str, bytes]) -> bool:
    def lines(data: bytes) -> list[bytes]:
        return data.removeprefix(BOM_UTF8).splitlines()

    if not folder.exists() or not any(folder.iterdir()):
        return False
    different = [
        name
        for name, data in files.items()
        if not (folder / name).is_file() or lines((folder / name).read_bytes()) != lines(data)
    ]
    if different:
        raise InputError(
            f"{shown(folder)} exists, and differs in {listing(different)}; nothing was written. "
            "Choose another name, or another --dir"
        )
    return True


def _write(folder: Path, files: Mapping[str, bytes]) -> None:
    folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".opkit-new-", dir=folder.parent) as scratch:
        draft = Path(scratch, folder.name)
        draft.mkdir()
        for name, data in files.items():
            (draft / name).parent.mkdir(parents=True, exist_ok=True)
            (draft / name).write_bytes(data)
        if folder.exists():
            folder.rmdir()
        draft.rename(folder)
