"""Finding operators: by searching folders, by path and by name."""

from __future__ import annotations

import os
import subprocess
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from opkit.readers.model import Reading
from opkit.readers.package import MANIFEST, read_package
from opkit.spec.bundled import bundled
from opkit.spec.errors import InputError
from opkit.spec.findings import shown
from opkit.spec.words import listing, suggest


class Source(NamedTuple):
    """An operator that was found, and not yet read."""

    kind: str
    path: Path

    @property
    def is_shipped(self) -> bool:
        """Whether it is the library's, and the user is not working in opkit's own checkout."""
        ops = bundled("ops")
        return self.path.parent == ops and not Path.cwd().resolve().is_relative_to(ops.parent)

    def read(self, code: bool = True) -> Reading:
        """Without `code`, only the registration is read."""
        return read_package(self.path, code)


def library() -> dict[str, Source]:
    manifests = sorted(bundled("ops").glob(f"*/{MANIFEST}"))
    return {file.parent.name: Source("package", file.parent) for file in manifests}


def find(targets: Sequence[str]) -> list[Source]:
    """The operators at some paths or of some names, or under the working folder if none is given.

    A name is looked for under the working folder, and then in the library.
    """
    found: dict[Path, Source] = {}
    for target in targets or ["."]:
        path = Path(target)
        sources = list(_at(path.resolve())) if os.path.exists(path) else []  # noqa: PTH110
        if not sources and target.isidentifier():
            sources = _named(target)
        if not sources and not os.path.exists(path):  # noqa: PTH110
            raise InputError(f"{target} does not exist")
        if not sources:
            where = "the working folder" if target == "." else target
            raise InputError(f"no operator found in {where}; `opkit new NAME` writes one")
        found |= {source.path: source for source in sources}
    return list(found.values())


def find_one(target: str) -> Source:
    sources = find([target])
    if len(sources) > 1:
        paths = listing(shown(source.path) for source in sources)
        raise InputError(f"{target} could mean {paths}; give the path of one")
    return sources[0]


def _named(name: str) -> list[Source]:
    local = [(source.read(code=False).name, source) for source in _search(Path.cwd().resolve())]
    if matches := [source for found, source in local if found == name]:
        return matches
    if name in (shipped := library()):
        return [shipped[name]]
    known = [*(found for found, _ in local), *shipped]
    raise InputError(f"no operator named {name}; {suggest(name, known)}")


def _at(path: Path) -> Iterator[Source]:
    """The operators under a folder, or else the one that owns the path."""
    sources = list(_search(path)) if path.is_dir() else []
    owners = (Source("package", folder) for folder in path.parents if (folder / MANIFEST).is_file())
    yield from sources or list(owners)[:1]


def _search(root: Path) -> Iterator[Source]:
    if (root / MANIFEST).is_file():
        yield Source("package", root)
        return
    ignored = _ignored_by_git(root)
    for top, folders, files in os.walk(root):
        here = Path(top)
        if MANIFEST in files and here / MANIFEST not in ignored:
            yield Source("package", here)
            folders.clear()
        elif "pyvenv.cfg" in files:  # an environment, perhaps with opkit's own library in it
            folders.clear()
        else:
            visible = (name for name in folders if not name.startswith("."))
            folders[:] = sorted(name for name in visible if here / name not in ignored)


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
