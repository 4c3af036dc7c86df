"""A CANN repository's files. The reader touches the disk only through this, so what an operator
depends on is known."""

from __future__ import annotations

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

from opkit.spec.errors import KernelError
from opkit.spec.findings import Finding, Location

T = TypeVar("T")
MAX_FILE_BYTES = 16 << 20


class Tree:
    """One is shared by all the operators of a repository."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self.files_read: set[Path] = set()
        self.folders_listed: set[Path] = set()
        """These two grow with every access, repeated ones too. Clear them between operators."""
        self._listings: dict[Path, tuple[tuple[str, ...], tuple[str, ...]]] = {}
        self._derived: dict[tuple[Path, Callable[..., Any]], Any] = {}

    def listing(self, folder: Path) -> tuple[tuple[str, ...], tuple[str, ...]]:
        """The names of a folder's files and of its folders. A link to a folder is neither."""
        self.folders_listed.add(folder)
        if folder not in self._listings:
            try:
                entries = sorted(os.scandir(folder), key=lambda entry: entry.name)
            except OSError:
                entries = []
            self._listings[folder] = (
                tuple(entry.name for entry in entries if os.path.isfile(entry)),  # noqa: PTH113
                tuple(entry.name for entry in entries if entry.is_dir(follow_symlinks=False)),
            )
        return self._listings[folder]

    def is_file(self, path: Path) -> bool:
        return path.name in self.listing(path.parent)[0]

    def walk(self, folder: Path) -> list[Path]:
        """Every file under a folder."""
        files, folders = self.listing(folder)
        return [folder / name for name in files] + [
            file for name in folders for file in self.walk(folder / name)
        ]

    def text(self, path: Path) -> str:
        """A file with `\\n` line ends. Raises KernelError with a finding if it cannot be read."""
        self.files_read.add(path)
        try:
            if path.stat().st_size <= MAX_FILE_BYTES:
                return path.read_text(encoding="utf-8-sig", errors="replace")
            message = f"{path.name} is larger than the limit of {MAX_FILE_BYTES:,} B"
        except OSError as error:
            message = f"cannot read {path.name}: {error.strerror}"
        raise KernelError(Finding("unreadable-file", Location(path), message))

    def derived(self, path: Path, function: Callable[[Path, str], T]) -> T:
        """`function(path, text)`, worked out once. For files that many operators share."""
        self.files_read.add(path)
        if (path, function) not in self._derived:
            self._derived[path, function] = function(path, self.text(path))
        result: T = self._derived[path, function]
        return result
