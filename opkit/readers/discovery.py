"""Finding operators: by searching folders, by path and by name."""

from __future__ import annotations

import os
import subprocess
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from opkit.readers.cann import layout
from opkit.readers.mindspore import read_mindspore, registered_in
from opkit.readers.model import Reading
from opkit.readers.package import MANIFEST, read_package
from opkit.readers.package.manifest import read_name
from opkit.readers.tree import Tree
from opkit.spec.errors import InputError
from opkit.spec.findings import shown
from opkit.spec.words import letters_of, listing, suggest
from opkit.system.bundled import bundled


class Source(NamedTuple):
    """An operator that was found, and not yet read."""

    kind: str
    """package, cann or mindspore."""
    path: Path
    """Its folder, or the file that holds a MindSpore registration."""
    name: str = ""
    """A package's is known only once it is read."""
    ordinal: int = 0
    """Which of a file's registrations, since they may share a name."""

    @property
    def is_shipped(self) -> bool:
        """Whether it is the library's, and the user is not working in opkit's own checkout."""
        ops = bundled("ops")
        return self.path.parent == ops and not Path.cwd().resolve().is_relative_to(ops.parent)

    @property
    def root(self) -> Path:
        """The folder under which lies all that it is read from."""
        return layout.repository_root(self.path) if self.kind == "cann" else self.path.parent

    def read_name(self) -> str:
        if self.kind == "package":
            return read_name(self.path / MANIFEST)
        return self.name or self.read(code=False).name

    def read(self, code: bool = True, tree: Tree | None = None) -> Reading:
        """Without `code`, only the registration is read. Operators of one root can share a tree."""
        if self.kind == "package":
            return read_package(self.path, code)
        tree = tree or Tree(self.root)
        if self.kind == "mindspore":
            return read_mindspore(tree, self.path, self.ordinal, code)
        from opkit.readers.cann.reader import read_cann

        return read_cann(tree, self.path, self.name, code)


def library() -> dict[str, Source]:
    manifests = sorted(bundled("ops").glob(f"*/{MANIFEST}"))
    return {file.parent.name: Source("package", file.parent) for file in manifests}


def find(targets: Sequence[str]) -> list[Source]:
    """The operators at some paths or of some names, or under the working folder if none is given.

    A name is looked for under the working folder, and then in the library.
    """
    found: list[Source] = []
    for target in targets or ["."]:
        exists = os.path.exists(target)  # noqa: PTH110
        sources = at(Path(target).resolve()) if exists else []
        if not sources and target.isidentifier():
            sources = _named(target, exists)
        if not sources and not exists:
            raise InputError(f"{target} does not exist")
        if not sources and Path(target).is_file():
            raise InputError(f"no operator owns {target}; name an operator's folder, or a tree")
        if not sources:
            where = "the working folder" if target == "." else target
            raise InputError(f"no operator found in {where}; `opkit new NAME` writes one")
        found += sources
    return list(dict.fromkeys(found))


def find_one(target: str) -> Source:
    first, *others = sources = find([target])
    if others and all(source.path == first.path for source in others):
        raise InputError(f"{target} holds {listing(s.name for s in sources)}; give the name of one")
    if others:
        paths = listing(shown(source.path) for source in sources)
        raise InputError(f"{target} could mean {paths}; give the path of one")
    return first


def at(path: Path) -> list[Source]:
    """The operators in a file or under a folder, or else those that own the path."""
    if (path / MANIFEST).is_file():
        return [Source("package", path)]
    from opkit.system.output import RECORDS

    tree = Tree(path)
    if sources := list(_search(path) if path.is_dir() else _in_file(tree, path)):
        return sources
    # Whoever names a folder that holds nothing but opkit's output means that output.
    is_meant = path.is_dir() and (path != Path.cwd().resolve() or (path / RECORDS).is_dir())
    if is_meant and (sources := list(_search(path, with_output=True))):
        return sources
    if package := next((f for f in path.parents if (f / MANIFEST).is_file()), None):
        return [Source("package", package)]
    folder, names = layout.owners(tree, path) or (path, [])
    return [Source("cann", folder, name) for name in names]


def _named(name: str, is_path_too: bool) -> list[Source]:
    here = _search(Path.cwd().resolve())
    local = [(source.read_name(), source) for source in here]
    if matches := [source for found, source in local if found == name]:
        return matches
    if name in (shipped := library()):
        return [shipped[name]]
    # A log gives an operator's type, ReverseSequence, where its folder is reverse_sequence.
    matches = [source for found, source in local if letters_of(found) == letters_of(name)]
    if matches or is_path_too:
        return matches
    known = [*(found for found, _ in local), *shipped]
    raise InputError(f"no operator named {name}; {suggest(name, known)}")


def _in_file(tree: Tree, file: Path) -> list[Source]:
    names = registered_in(tree, file) if file.suffix == ".py" else []
    return [Source("mindspore", file, name, ordinal) for ordinal, name in enumerate(names)]


def _search(root: Path, with_output: bool = False) -> Iterator[Source]:
    if (root / MANIFEST).is_file():
        yield Source("package", root)
        return
    from opkit.system.output import RECORDS, outputs_in

    ignored, tree, pending = _ignored_by_git(root), Tree(root), [root]
    while pending:
        here = pending.pop()
        files, folders = tree.listing(here)
        if MANIFEST in files and here / MANIFEST not in ignored:
            yield Source("package", here)
        elif names := layout.operators_in(tree, here):
            yield from (Source("cann", here, name) for name in names)
        elif "pyvenv.cfg" not in files:  # an environment may hold opkit's library
            for name in files:
                if name.endswith(".py") and here / name not in ignored:
                    yield from _in_file(tree, here / name)
            if RECORDS in folders and not with_output:
                ignored |= {each for each in outputs_in(here) if not (each / MANIFEST).exists()}
            visible = (here / name for name in reversed(folders) if not name.startswith("."))
            pending += (folder for folder in visible if folder not in ignored)


def _ignored_by_git(root: Path) -> set[Path]:
    # A repository can configure a monitor for git to run, and nothing in the tree may be run.
    command = ["git", "-c", "core.fsmonitor=false", "ls-files", "-z", "--others", "--ignored"]
    try:
        done = subprocess.run(
            [*command, "--exclude-standard", "--directory"],
            cwd=root,
            capture_output=True,
            check=True,
        )
    except (OSError, subprocess.CalledProcessError):
        return set()  # no git, or no repository
    return {root / name for name in os.fsdecode(done.stdout).split("\0") if name}
