"""A repository's files. Readers go through this, so the cache knows what each operator read."""

from __future__ import annotations

import os
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from opkit.spec.errors import KernelError, fault
from opkit.spec.findings import Finding, Location

T = TypeVar("T")
MAX_FILE_BYTES = 16 << 20


class Unchecked(Finding):
    """A file that opkit cannot take in, though it may be right. In a CANN tree it is unread."""


class Listing(NamedTuple):
    """The names in a folder. A link to a folder is in neither list."""

    files: tuple[str, ...]
    folders: tuple[str, ...]


class Accesses(NamedTuple):
    """What some work looked at."""

    files: set[Path]
    folders: set[Path]


def list_folder(folder: Path | str) -> Listing:
    files, folders = [], []
    with suppress(OSError), os.scandir(folder) as entries:
        for entry in entries:
            if entry.is_dir(follow_symlinks=False):
                folders.append(entry.name)
            elif os.path.isfile(entry) if entry.is_symlink() else entry.is_file():  # noqa: PTH113
                files.append(entry.name)
    return Listing(tuple(sorted(files)), tuple(sorted(folders)))


def read_bytes(path: Path | str) -> bytes:
    """Raises KernelError with a finding if the file cannot be read."""
    try:
        # Opening a pipe would wait for a writer.
        with open(path, "rb", buffering=0, opener=_without_waiting) as file:
            if os.fstat(file.fileno()).st_size <= MAX_FILE_BYTES:
                return file.readall() or b""
    except OSError as error:
        message = f"cannot read {Path(path).name}: {error.strerror}"
        raise fault("unreadable-file", Location(Path(path)), message) from None
    message = f"{Path(path).name} is larger than the limit of {MAX_FILE_BYTES:,} B"
    raise KernelError(Unchecked("unreadable-file", Location(Path(path)), message))


def _without_waiting(path: str, flags: int) -> int:
    return os.open(path, flags | getattr(os, "O_NONBLOCK", 0))


def _undecoded(path: Path, cause: str) -> KernelError:
    advice = "save the file as UTF-8"
    return KernelError(Unchecked("unreadable-file", Location(path), cause, help=advice))


def fingerprint(data: bytes) -> str:
    from hashlib import sha256  # loading OpenSSL would slow the check of a package

    return sha256(data).hexdigest()


class Tree:
    """One is shared by all the operators of a repository."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self._seen = Accesses(set(), set())
        """An access that is answered from memory counts too."""
        self.fingerprints: dict[Path, str] = {}
        """Of each file as it was read. Empty for one that changed between two reads."""
        self._listings: dict[Path, Listing] = {}
        self._derived: dict[tuple[Path, Callable[..., Any]], Any] = {}
        self._shared: dict[Hashable, tuple[Any, Accesses]] = {}

    @contextmanager
    def recording(self) -> Iterator[Accesses]:
        """Collects what is looked at inside the block."""
        outer, inner = self._seen, Accesses(set(), set())
        self._seen = inner
        try:
            yield inner
        finally:
            self._seen = outer
            self._note(inner)

    def _note(self, accesses: Accesses) -> None:
        self._seen.files.update(accesses.files)
        self._seen.folders.update(accesses.folders)

    def listing(self, folder: Path) -> Listing:
        self._seen.folders.add(folder)
        if folder not in self._listings:
            self._listings[folder] = list_folder(folder)
        return self._listings[folder]

    def is_file(self, path: Path) -> bool:
        return path.name in self.listing(path.parent).files

    def walk(self, folder: Path) -> list[Path]:
        """Every file under a folder."""
        files, folders = self.listing(folder)
        return [folder / name for name in files] + [
            file for name in folders for file in self.walk(folder / name)
        ]

    def text(self, path: Path, is_prose: bool = False) -> str:
        """A file with `\\n` line ends. Raises KernelError with a finding if it cannot be read.

        Code may have bytes that are not UTF-8 in its comments and strings, where they do no harm.
        """
        self._seen.files.add(path)
        data = read_bytes(path)
        if self.fingerprints.setdefault(path, seen := fingerprint(data)) != seen:
            self.fingerprints[path] = ""
        try:
            text = data.decode("utf-8-sig", "strict" if is_prose else "replace")
        except UnicodeDecodeError as error:
            line = error.object.count(b"\n", 0, error.start) + 1
            raise _undecoded(path, f"line {line} is not UTF-8") from None
        if "\0" in text:
            raise _undecoded(path, "it has zero bytes, as UTF-16 does")
        return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text

    def derived(self, path: Path, function: Callable[[Path, str], T]) -> T:
        """`function(path, text)`, worked out once. For files that many operators share."""
        self._seen.files.add(path)
        if (path, function) not in self._derived:
            self._derived[path, function] = function(path, self.text(path))
        result: T = self._derived[path, function]
        return result

    def shared(self, function: Callable[..., T], *arguments: Hashable) -> T:
        """`function(tree, *arguments)`, worked out once. For facts drawn from several files.

        Keep such a result nowhere else: each operator that uses it must be seen to depend on them.
        """
        if (function, arguments) not in self._shared:
            with self.recording() as accesses:
                self._shared[function, arguments] = function(self, *arguments), accesses
        result: T
        result, accesses = self._shared[function, arguments]
        self._note(accesses)
        return result
