"""Where compiled code is kept: shared between runs, checked before use, and bounded in size.

An entry is every file and folder whose name holds one digest. One lock file has two bytes for each.
A run holds the first, shared, from its first use of the entry until it ends, and so keeps it from
being removed. It holds the second, alone, while it checks or makes the entry. The system lets go of
both when a run is killed.
"""

from __future__ import annotations

import atexit
import hashlib
import os
import re
import shutil
import struct
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from threading import Lock

from opkit.spec.errors import InputError, UnsupportedError
from opkit.system.files import cache_folder, replacing
from opkit.system.records import digest, load, save

MAX_MIB = 2048
_LOCKS = "locks"
_TALLY_BYTE = 1 << 62
_SMALL_FILES = 32 << 10
"""About what the records and generated headers of one compiled file take."""
_DIGEST = re.compile(r"[0-9a-f]{32}")
_SETTLED_NS = 2_000_000_000
"""A file younger than this could change again and keep its time stamp."""

_opening = Lock()


def state(name: str | Path, known: list[str] | None = None) -> list[str]:
    """A file's stamp and the digest of its contents, which is read only if the stamp is new."""
    status = Path(name).stat()
    stamp = f"{status.st_size} {status.st_ctime_ns} {status.st_ino}"
    if known and known[0] == stamp:
        return known
    is_settled = time.time_ns() - status.st_ctime_ns > _SETTLED_NS
    return [stamp if is_settled else "", hashlib.sha256(Path(name).read_bytes()).hexdigest()]


class Cache:
    """Raises OSError if the folder cannot be written."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._limit = _limit()
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
        self._uses = os.open(folder / _LOCKS, os.O_RDWR | os.O_CREAT, 0o666)

    def use(self, path: Path) -> None:
        """Keep a path's entry for as long as this run lasts."""
        _lock(self._uses, self._byte(path), "F_RDLCK")

    @contextmanager
    def making(self, path: Path) -> Iterator[None]:
        """Whoever else wants the same entry waits, and then finds it made."""
        try:
            self.use(path)
            with self._alone(self._byte(path) + 1):
                yield
        except (OSError, InputError) as error:
            raise UnsupportedError(
                f"cannot keep compiled code ({error}); set OPKIT_CACHE_DIR to a folder with room"
            ) from None

    def is_intact(self, file: Path) -> bool:
        """Whether a file is as it was sealed. That counts as a use of it."""
        self.use(file)
        known = load(seal := _seal_of(file))
        with suppress(OSError):
            if known and (now := state(file, known))[1] == known[1]:
                save(seal, now) if now != known else seal.touch()
                return True
        return False

    def seal(self, file: Path) -> None:
        """Note that a new file is whole, and make room for it."""
        save(_seal_of(file), state(file))
        # Measuring a full cache takes a second, so it waits until a tenth has been added.
        with self._alone(_TALLY_BYTE):
            limit, room = load(tally := self.folder / "room") or (None, 0)
            room -= file.stat().st_size + _SMALL_FILES
            if room < 0 or limit != self._limit:
                self._shrink_to(self._limit - (room := self._limit // 10))
            save(tally, [self._limit, room])

    def written(self, texts: Mapping[str, str], variant: Iterable[object] = ()) -> Path:
        """A folder with these files in it."""
        with self.making(folder := self.folder / digest([sorted(texts.items()), *variant])):
            folder.mkdir(exist_ok=True)
            with suppress(PermissionError):  # it may be another user's
                os.utime(folder)
            for name, text in texts.items():
                path, data = folder / name, os.fsencode(text)
                if not (path.is_file() and path.read_bytes() == data):
                    with replacing(path) as file:
                        file.write(data)
        return folder

    def _shrink_to(self, size: int) -> None:
        """Remove the entries that were used longest ago, but none that a live run has used."""
        entries: dict[str, list[Path]] = defaultdict(list)
        sizes, times = defaultdict[str, int](int), defaultdict[str, int](int)
        for path in self.folder.iterdir():
            if match := _DIGEST.search(path.name):
                entries[name := match[0]].append(path)
                with suppress(OSError):  # another run may be removing it
                    times[name] = max(times[name], path.stat().st_mtime_ns)
                    files = (path, *path.rglob("*")) if path.is_dir() else (path,)
                    sizes[name] += sum(file.stat().st_blocks * 512 for file in files)
        excess = sum(sizes.values()) - size
        for name in sorted(entries, key=times.__getitem__):
            if excess <= 0:
                return
            with suppress(OSError), self._alone(self._byte(entries[name][0]), wait=False):
                for path in entries[name]:
                    shutil.rmtree(path) if path.is_dir() else path.unlink(missing_ok=True)
                excess -= sizes[name]

    def _byte(self, path: Path) -> int:
        match = _DIGEST.search(str(path.relative_to(self.folder)))
        assert match
        return 2 * int(match[0][:15], 16)

    @contextmanager
    def _alone(self, byte: int, wait: bool = True) -> Iterator[None]:
        with (self.folder / _LOCKS).open("ab") as file:
            _lock(file.fileno(), byte, "F_WRLCK", wait)
            try:
                yield
            finally:
                _lock(file.fileno(), byte, "F_UNLCK")  # a process forked meanwhile has it open


def current() -> Cache:
    """If the user's cache cannot be written, this is one that lasts for the run."""
    if sys.platform != "linux":
        raise UnsupportedError("running Ascend C needs Linux; on Windows, use WSL")
    with _opening:
        return _opened(cache_folder().absolute() / "cpp")


@cache
def _opened(folder: Path) -> Cache:
    with suppress(OSError):
        return Cache(folder)
    try:
        atexit.register(shutil.rmtree, spare := tempfile.mkdtemp(prefix="opkit-"), True)
        return Cache(Path(spare))
    except OSError as error:
        raise UnsupportedError(
            f"cannot keep compiled code ({error}); set OPKIT_CACHE_DIR to a folder you can write"
        ) from None


def _limit() -> int:
    text = os.environ.get("OPKIT_CACHE_MIB", "").strip() or str(MAX_MIB)
    if not (text.isdecimal() and len(text) < 19):
        raise UnsupportedError(f"OPKIT_CACHE_MIB is a number, such as {MAX_MIB}, and not {text!r}")
    return int(text) << 20


def _seal_of(file: Path) -> Path:
    return file.with_suffix(".seal")


def _lock(descriptor: int, byte: int, kind: str, wait: bool = True) -> None:
    """Unlike those of `lockf`, these locks belong to the open file: they hold between threads."""
    import fcntl

    request = struct.pack("hhqqi4x", getattr(fcntl, kind), os.SEEK_SET, byte, 1, 0)
    fcntl.fcntl(descriptor, fcntl.F_OFD_SETLKW if wait else fcntl.F_OFD_SETLK, request)
