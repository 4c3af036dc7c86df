"""Generated files that can be written again without losing anyone's edits.

Each output has a record, beside it and not inside it, with the hash of every file that opkit wrote.
So a folder that is moved away stops being opkit's, and becomes an operator like any other.
"""

from __future__ import annotations

import hashlib
import os
import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from enum import Enum
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from opkit.spec.errors import InputError
from opkit.spec.findings import shown
from opkit.system.files import MAX_DATA_BYTES, read_data, replacing, require_format

RECORDS = ".opkit-output"
FORMAT = 1
_SUFFIX = ".sha256"
_HEADING = re.compile(r"^# format (\d{1,9})\b", re.MULTILINE)


class State(Enum):
    """How a file compares with what would be written."""

    CURRENT = "current"
    MISSING = "missing"
    OUTDATED = "outdated"
    STALE = "stale"
    """Written earlier, and no longer wanted."""
    EDITED = "edited"
    """Changed since it was written, or never opkit's."""


def outputs_in(out: Path) -> set[Path]:
    """The folders in `out` that opkit wrote."""
    names = (record.name.split(".") for record in (out / RECORDS).glob(f"*.*{_SUFFIX}"))
    return {out / name for name, *_, target, _ in names if target != "dispatch"}


class Output:
    """The files of one operator for one target, by their paths from `out`.

    `name` is the record's: the operator's, a dot, and the target's.
    Raises InputError if the place cannot be read or written.
    """

    def __init__(self, out: Path, name: str, files: Mapping[str, str]) -> None:
        self.out = out
        self._record = out / RECORDS / f"{name}{_SUFFIX}"
        self._files = {path: text.encode() for path, text in sorted(files.items())}
        self._wanted = {(path, _digest(data)) for path, data in self._files.items()}
        try:
            self._known = self._read_record()
            paths = sorted({*self._files, *(path for path, _ in self._known)})
            self.states = {path: state for path in paths if (state := self._state(path))}
        except OSError as error:
            place = shown(Path(error.filename or out))
            raise InputError(f"cannot write {place}: {error.strerror}") from None

    def having(self, *states: State) -> list[Path]:
        return [self.out / path for path, state in self.states.items() if state in states]

    @property
    def is_current(self) -> bool:
        return all(state is State.CURRENT for state in self.states.values())

    def _read_record(self) -> set[tuple[str, str]]:
        """One that is lost or damaged vouches for nothing, so no file is overwritten for it."""
        data = read_data(self._record) if self._record.is_file() else b""
        if not (heading := _HEADING.search(text := data.decode("utf-8-sig", "replace"))):
            return set()
        require_format(self._record, int(heading[1]), FORMAT)
        entries = (line.partition("  ") for line in text.splitlines())
        return {(path, digest) for digest, _, path in entries if self._is_inside(path)}

    def _is_inside(self, path: str) -> bool:
        """A record that was changed must not lead to another's files."""
        parts = PurePosixPath(path).parts
        owner = self._record.relative_to(self.out / RECORDS).parts[0].partition(".")[0]
        is_plain = path.isprintable() and "\\" not in path and ".." not in parts
        return is_plain and bool(parts) and parts[0].partition(".")[0] == owner != ""

    def _state(self, path: str) -> State | None:
        file = self.out / path
        for folder in PurePosixPath(path).parents[:-2]:
            if (link := self.out / folder).is_symlink():
                raise InputError(f"{shown(link)} is a link, and opkit does not write through one")
        if not os.path.lexists(file):
            return State.MISSING if path in self._files else None
        if file.is_symlink() or not file.is_file():
            return State.EDITED
        if file.stat().st_size > MAX_DATA_BYTES + len(self._files.get(path, b"")):
            return State.EDITED
        if (found := (path, _digest(file.read_bytes()))) in self._wanted:
            return State.CURRENT
        if found not in self._known:
            return State.EDITED
        return State.OUTDATED if path in self._files else State.STALE

    def write(self) -> None:
        """Edited files are replaced too. A run that is cut short leaves none that looks edited."""
        if not self._wanted <= self._known:
            self._write_record(self._known | self._wanted)
        for path, state in self.states.items():
            if path not in self._files:
                self._remove(path)
            elif state is not State.CURRENT:
                with replacing(self.out / path) as file:
                    file.write(self._files[path])
        if not self._known <= self._wanted:
            self._write_record(self._wanted)

    def _write_record(self, entries: Iterable[tuple[str, str]]) -> None:
        with replacing(self._record) as file:
            file.write(f"# format {FORMAT}\n".encode())
            file.write("".join(f"{digest}  {path}\n" for path, digest in sorted(entries)).encode())

    def _remove(self, path: str) -> None:
        try:
            (self.out / path).unlink()
        except OSError as error:
            raise InputError(f"cannot remove {shown(self.out / path)}: {error.strerror}") from None
        with suppress(OSError):  # a folder that holds anything stays
            for folder in PurePosixPath(path).parents[:-1]:
                (self.out / folder).rmdir()


class Mode(NamedTuple):
    """What a command was told to do about output that differs."""

    check: bool
    force: bool

    def status(self, output: Output | None) -> str:
        if output is None:
            return "failed"
        if output.is_current:
            return "current"
        if self.check:
            return "outdated"
        return "edited" if output.having(State.EDITED) and not self.force else "written"

    def succeeds(self, output: Output | None) -> bool:
        return self.status(output) in ("current", "written")

    def apply(self, output: Output) -> None:
        """Write all of an output, or none of it."""
        if self.succeeds(output) and not self.check:
            output.write()


def _digest(data: bytes) -> str:
    """Git may check a file out with other line endings, which is no edit."""
    return hashlib.sha256(data.replace(b"\r\n", b"\n")).hexdigest()
