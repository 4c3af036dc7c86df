"""Operators' outcomes, kept for as long as nothing that they were worked out from changes.

An entry names the files and folders that were looked at. Its seal is a hash of their contents, of
opkit's own source and of the entry itself, so a stale entry and a damaged one are both misses.
"""

from __future__ import annotations

import json
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from opkit.readers.discovery import Source
from opkit.readers.tree import Accesses, Listing, Tree, fingerprint, list_folder, read_bytes
from opkit.rules.duplicates import Claim
from opkit.rules.verdict import Checked
from opkit.spec.errors import InputError, KernelError
from opkit.spec.findings import Finding, Location, Related, Severity, Unread
from opkit.system.files import cache_folder, replacing
from opkit.system.records import digest, opkit_digest


class Cache:
    """A folder that cannot be read or written only makes a run slower."""

    def __init__(self) -> None:
        self._folder = cache_folder() / "check"
        self._file_state = cache(_file_state)
        self._folder_state = cache(lambda folder: _folder_state(list_folder(folder)))
        self._path = cache(Path)
        self._entry = cache(self._entry_file)

    def _entry_file(self, source: Source) -> Path:
        return self._folder / fingerprint(ascii((source, source.root)).encode())[:32]

    def load(self, source: Source) -> Checked | None:
        with suppress(KernelError, ValueError, TypeError, RecursionError):
            entry = self._entry(source)
            seal, body = read_bytes(entry).split(b"\n", 1)
            files, folders, outcome = json.loads(body)
            states = [*map(self._file_state, files), *map(self._folder_state, folders)]
            if seal == _seal(body, states):
                checked = _decode(outcome, self._path)
                return checked if (checked.path, checked.name) == source[1:3] else None
        return None

    def store(self, source: Source, entry: bytes) -> None:
        with suppress(InputError), replacing(self._entry(source)) as file:
            file.write(entry)


def entry_for(checked: Checked, tree: Tree, seen: Accesses) -> bytes:
    """Sealed with the files as they were when they were read, and not as they are now."""
    files, folders = list(seen.files), list(seen.folders)
    body = json.dumps([files, folders, _encode(checked)], default=str).encode()
    states = [
        *(tree.fingerprints[f] if f in tree.fingerprints else _failure(f) for f in files),
        *(tree.shared(_listed_state, folder) for folder in folders),
    ]
    return _seal(body, states) + b"\n" + body


def _seal(body: bytes, states: Iterable[str]) -> bytes:
    return fingerprint(" ".join([_own_state(), *states]).encode() + body).encode()


def _file_state(file: str | Path) -> str:
    try:
        return fingerprint(read_bytes(file))
    except KernelError as error:
        return "!" + ascii(error.findings[0].message)


def _failure(file: Path) -> str:
    """The state of a file that could not be read. Nothing matches it if it now can be."""
    state = _file_state(file)
    return state if state.startswith("!") else ""


def _folder_state(listing: Listing) -> str:
    return ascii(listing)


def _listed_state(tree: Tree, folder: Path) -> str:
    return _folder_state(tree.listing(folder))


@cache
def _own_state() -> str:
    """opkit's source, the Python that runs it, and the installation of each parser."""
    parsers = (find_spec(name) for name in ("tree_sitter", "tree_sitter_cpp"))
    installed = [Path(spec.origin).stat().st_ctime_ns for spec in parsers if spec and spec.origin]
    return digest([opkit_digest(), installed])


def _encode(checked: Checked) -> Any:
    findings = [
        (f.rule, f.location, f.message, f.related, f.help, f.severity.value)
        for f in checked.findings
    ]
    return (*checked[:2], findings, *checked[3:])


def _decode(outcome: Any, path: Callable[[str], Path]) -> Checked:
    def location(pair: Any) -> Location:
        return Location(path(pair[0]), pair[1])

    name, folder, findings, unread, claims, *counts, _ = outcome  # only packages have offers
    return Checked(
        name,
        path(folder),
        tuple(
            Finding(
                rule,
                location(place),
                message,
                tuple(Related(location(other), note) for other, note in related),
                advice,
                Severity(severity),
                name,
            )
            for rule, place, message, related, advice, severity in findings
        ),
        tuple(Unread(path(file), reason) for file, reason in unread),
        tuple(Claim._make((*claim, location(place))) for *claim, place in claims),
        *counts,
    )
