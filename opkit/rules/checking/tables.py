"""Operators' dispatch tables, the errors that put them in doubt, and the files that they go to."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from opkit.dispatch import Entry, Table
from opkit.readers.cann.layout import repository_root
from opkit.readers.forest import Forest
from opkit.readers.model import Reading
from opkit.rules.checking.scope import Scope
from opkit.rules.registry import Subject
from opkit.rules.verdict import compared, examine
from opkit.spec.findings import Finding, Unread, errors

_TOUCH_THE_TABLE = (
    "tiling-key-",
    "tiling-struct-",
    "def-list-invalid",
    "invalid-data-type",
    "invalid-op-info",
    "row-length",
    "repeated-index",
    "missing-index",
)


class Dispatch(NamedTuple):
    reading: Reading
    tables: tuple[Table, ...]
    """One for each build."""
    faults: tuple[Finding, ...]
    """The errors that keep its file from being written."""
    other_errors: int
    unread: tuple[Unread, ...]

    @property
    def is_package(self) -> bool:
        return self.reading.kind == "package"


Match = tuple[Dispatch, Table, Entry]
"""A key, in one build of one operator."""


def dispatches(scope: Scope, advance: Callable[[], None]) -> list[Dispatch]:
    forest, readings, checked = Forest(), [], []
    for source in scope.sources:
        readings.append(forest.read(source))
        checked.append(examine(readings[-1]))
        advance()
    found = []
    for reading, outcome in zip(readings, scope.sift(compared(checked)).operators, strict=True):
        every = errors(outcome.findings)
        # A package's table is what launches it. The others' only describe what is there.
        all_count = reading.kind == "package" or reading.spec is None
        faults = tuple(f for f in every if all_count or f.rule.startswith(_TOUCH_THE_TABLE))
        tables = tuple(Subject(reading, build).table for build in reading.builds)
        found.append(Dispatch(reading, tables, faults, len(every) - len(faults), outcome.unread))
    return found


def files_for(built: Sequence[Dispatch], out: Path) -> list[Path | None]:
    """Where each goes, or None if it is withheld. No two are the same, in any letter case."""
    broken = {each.reading.name for each in built if each.is_package and each.faults}
    sharing: dict[str, dict[int, Reading]] = {}
    for index, each in enumerate(built):
        reading = each.reading
        if reading.spec and not each.faults and not (each.is_package and reading.name in broken):
            sharing.setdefault(str(_stem(reading)).lower(), {})[index] = reading
    stems = {
        index: stem
        for group in sharing.values()
        for index, stem in zip(group, _apart(list(group.values())), strict=True)
    }
    return [out / f"{stems[i]}.dispatch.json" if i in stems else None for i in range(len(built))]


def _stem(reading: Reading) -> Path:
    """An operator under experimental/ stays under it, even when it is built alone."""
    name = Path(re.sub(r"[^\w-]", "_", reading.name)[:200])
    if reading.kind != "cann":
        return name
    root, families = repository_root(reading.path), reading.path.parent.parent
    return families.relative_to(root) / name if families.is_relative_to(root) else name


def _apart(namesakes: Sequence[Reading]) -> Iterator[Path]:
    """Namesakes go under the part of their paths in which they differ."""
    shared = os.path.commonpath([reading.path for reading in namesakes])
    for position, reading in enumerate(namesakes):
        folder = Path(str(reading.path.relative_to(shared)).removesuffix(".py"))
        earlier = sum(other.path == reading.path for other in namesakes[:position])
        stem = _stem(reading) if len(namesakes) == 1 else folder / _stem(reading).name
        yield stem.with_name(f"{stem.name}.{earlier + 1}") if earlier else stem
