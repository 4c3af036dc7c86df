"""Finding an included file, without the build's whole list of folders."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from opkit.readers.cann.cmake import include_folders, read_commands
from opkit.readers.tree import Tree
from opkit.spec.errors import KernelError

_PARTS = ("op_kernel", "op_host", "op_host/op_tiling")
_SHARED = ("common", "common/inc", "common/include", "common/inc/kernel", "common/include/kernel")
_SKIPPED = ("tests", "docs", "scripts", "examples", "cmake", "build", "third_party")


def may_be_installed(name: str) -> bool:
    """Whether an include may be the toolkit's, which has `inc` and `common` beside the kernels."""
    first = next((part for part in name.split("/") if part not in (".", "..")), "")
    return not name.startswith(".") or first in ("inc", "common") or first.startswith("kernel_")


class Includes:
    """For one operator.

    Kernels are compiled after each op_kernel folder is installed under its operator's name. So
    `../other/x.h` means `other/op_kernel/x.h` in any family, and `../inc` the repository's own.
    """

    def __init__(self, tree: Tree, folder: Path) -> None:
        self.tree = tree
        self.folder = folder
        self._found: dict[tuple[Path, str], Path | None] = {}
        self._searched: dict[str, Path | None] = {}

    def find(self, name: str, beside: Path) -> Path | None:
        if (beside, name) not in self._found:
            found = self._under(beside, name.split("/"))
            if not found and name not in self._searched:
                self._searched[name] = next(filter(None, self._candidates(name)), None)
            self._found[beside, name] = found or self._searched[name]
        return self._found[beside, name]

    def _candidates(self, name: str) -> Iterator[Path | None]:
        parts = [part for part in name.split("/") if part not in ("", ".", "..")]
        if not parts:
            return
        for way in self._named_folders:
            yield self._under(self.tree.root, [*way, *name.split("/")])
        first, *rest = parts
        climbs = name.startswith(("../", "./../"))
        if climbs and rest:
            for home in self.homes(first):
                yield self._under(home, ["op_kernel", *rest]) or self._under(home, rest)
        for folder in self._folders.get(first, ()):
            yield self._under(folder, parts)
        if climbs and first in ("inc", "common"):
            yield from (
                self._under(folder, rest) for folder in self._folders.get("".join(rest[:1]), ())
            )
        if climbs or not rest:
            namesakes = self._own_files.get(parts[-1], [])
            yield namesakes[0] if len(namesakes) == 1 else None

    def _under(self, folder: Path, parts: list[str]) -> Path | None:
        """Step by step, so that no link is followed and nothing outside the tree is read."""
        for position, part in enumerate(parts, 1):
            if part == "..":
                if folder == self.tree.root:
                    return None
                folder = folder.parent
            elif part not in ("", "."):
                files, folders = self.tree.listing(folder)
                if part not in (files if position == len(parts) else folders):
                    return None
                folder = folder / part
        return folder if parts and parts[-1] not in ("", ".", "..") else None

    def homes(self, name: str) -> Iterator[Path]:
        """The folders of that name, among the operator's siblings and then in other families."""
        for ancestor in self._ancestors:
            if name in self.tree.listing(ancestor).folders:
                yield ancestor / name
        for ancestor in self._ancestors[1:] if name not in ("inc", "common") else ():
            for family in self.tree.listing(ancestor).folders:
                if family not in _SKIPPED and not family.startswith("."):
                    if name in self.tree.listing(ancestor / family).folders:
                        yield ancestor / family / name

    @cached_property
    def _ancestors(self) -> list[Path]:
        return [each for each in self.folder.parents if each.is_relative_to(self.tree.root)]

    @cached_property
    def _named_folders(self) -> list[tuple[str, ...]]:
        """Those that the operator's CMake files name, each as its way from the root."""
        root, found = self.tree.root, list[Path]()
        for home in (self.folder / part for part in ("", *_PARTS[:2])):
            with suppress(KernelError):  # reading the registration says what is wrong
                if self.tree.is_file(file := home / "CMakeLists.txt"):
                    found += include_folders(home, self.tree.derived(file, read_commands), root)
        return [each.relative_to(root).parts for each in found if each.is_relative_to(root)]

    @cached_property
    def _folders(self) -> dict[str, list[Path]]:
        """The include path, by the names that its folders hold."""
        own = _index(self.tree, self.folder, ("", *_PARTS))
        for ancestor in self._ancestors:
            for name, folders in self.tree.shared(_shared_index, ancestor).items():
                own[name] = own[name] + folders if name in own else folders
        return own

    @cached_property
    def _own_files(self) -> dict[str, list[Path]]:
        files: dict[str, list[Path]] = {}
        for part in _PARTS[:2]:
            for file in self.tree.walk(self.folder / part):
                files.setdefault(file.name, []).append(file)
        return files


def _shared_index(tree: Tree, ancestor: Path) -> dict[str, list[Path]]:
    below = (f"{shared}/{part}" for shared in _SHARED[:3] for part in _PARTS)
    return _index(tree, ancestor, ("", *_SHARED, *below))


def _index(tree: Tree, base: Path, folders: tuple[str, ...]) -> dict[str, list[Path]]:
    index: dict[str, list[Path]] = {}
    for folder in (base / name for name in folders):
        for names in tree.listing(folder):
            for name in names:
                index.setdefault(name, []).append(folder)
    return index
