"""Everything that a CANN operator registers: its OpDef, and the files that repeat it."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import TypeVar

from opkit.readers.cann import layout
from opkit.readers.cann.cmake import read_commands
from opkit.readers.cann.registration import settings
from opkit.readers.cann.registration.binary import (
    read_binary_config,
    read_key_sections,
    unnamed_entries,
)
from opkit.readers.cann.registration.host_names import read_host_names
from opkit.readers.cann.registration.model import Readme, Registration
from opkit.readers.cann.registration.op_def import read_op_def
from opkit.readers.cann.registration.prototype import read_prototypes
from opkit.readers.cann.registration.readme import read_readme
from opkit.readers.cann.registration.targets import Resolved, resolve
from opkit.readers.model import Reading
from opkit.readers.tree import Tree
from opkit.spec.errors import KernelError
from opkit.spec.findings import Finding, Unread

T = TypeVar("T")


@dataclass
class _Files:
    """Reads files one by one, so that a broken one costs only what it held."""

    tree: Tree
    findings: list[Finding] = field(default_factory=list)
    unread: list[Unread] = field(default_factory=list)

    def attempt(self, read: Callable[[], T | Unread]) -> T | None:
        try:
            return next(self.understood([read()]), None)
        except KernelError as error:
            self.findings += error.findings
            return None

    def understood(self, results: Iterable[T | Unread]) -> Iterator[T]:
        for result in results:
            if isinstance(result, Unread):
                self.unread.append(result)
            else:
                yield result

    def read(self, files: Iterable[Path], reader: Callable[[Path, str], T | Unread]) -> list[T]:
        """Those of the files that exist, and can be read."""
        present = filter(self.tree.is_file, files)
        results = (self.attempt(partial(self._read, file, reader)) for file in present)
        return [result for result in results if result is not None]

    def _read(self, file: Path, reader: Callable[[Path, str], T]) -> T:
        return reader(file, self.tree.text(file))

    def read_all(self, files: Iterable[Path], reader: Callable[[Path, str], list[T]]) -> list[T]:
        return [item for items in self.read(files, reader) for item in items]


def read_registration(tree: Tree, folder: Path, name: str) -> Reading:
    """`name` is one of `layout.operators_in(tree, folder)`."""
    files, definitions = _Files(tree), layout.definitions(tree, folder)
    spec = registration = None
    if declared := files.attempt(lambda: read_op_def(tree, definitions[name])):
        resolved = resolve(name, declared)
        files.unread += resolved.unread
        registration = _registration(files, folder, resolved, is_alone=len(definitions) == 1)
        synced = all(target.auto_sync for target in registration.targets.values())
        spec = replace(resolved.spec, auto_sync=synced)
    findings, unread = tuple(files.findings), tuple(dict.fromkeys(files.unread))
    return Reading(name, "cann", folder, spec, (), findings, unread, registration)


def _registration(files: _Files, folder: Path, resolved: Resolved, is_alone: bool) -> Registration:
    tree, spec, host = files.tree, resolved.spec, folder / layout.HOST

    def own(paths: Iterable[Path], *suffixes: str) -> list[Path]:
        return [p for p in paths if p.suffix in suffixes and (is_alone or spec.name in p.name)]

    configs = [file for file in tree.walk(host / "config") if file.parent.parent.name == "config"]
    # The tuner's knowledge bases lie beside the binary configs.
    binaries = [file for file in own(configs, ".json") if "runtime_kb" not in file.name]
    used = {file.parent: file for file in binaries if file.name == f"{spec.name}_binary.json"}
    binaries = [file for file in binaries if used.get(file.parent, file) == file]
    sections = files.read_all(own(configs, ".ini"), read_key_sections)
    headers = [
        place / name
        for place in (folder / "op_graph", folder / "graph_plugin", host)
        for name in tree.listing(place).files
        if "proto" in name or place != host
    ]
    prototypes = files.read_all(own(headers, ".h", ".cpp"), read_prototypes)
    lists = [place / "CMakeLists.txt" for place in (folder, host, folder / "op_kernel")]
    commands = files.read_all(lists, read_commands)
    entries = []
    if tree.is_file(build_config := tree.root / layout.BUILD_CONFIG):
        by_type = files.attempt(lambda: tree.derived(build_config, settings.read_build_entries))
        entries = (by_type or {}).get(spec.type, [])
    own_sections = [section for section in sections if section.type.name == spec.type]
    readme = None
    if is_alone and tree.is_file(page := folder / "README.md"):
        readme = files.attempt(lambda: read_readme(page, tree.text(page, is_prose=True)))
    binary_configs = files.read(binaries, read_binary_config)
    files.findings += filter(None, map(unnamed_entries, binary_configs))
    return Registration(
        spec.location.file,
        {
            t.soc: settings.with_settings(t, spec.type, commands, entries, own_sections)
            for t in resolved.targets
        },
        tuple(dict.fromkeys(resolved.faults)),
        tuple(files.understood(prototypes)),
        tuple(binary_configs),
        tuple(sections),
        tuple(entries),
        tuple(word for command in commands for word in command.after("OPTYPE")),
        any(w.name.endswith(spec.location.file.name) for c in commands for w in c.words),
        settings.literal(w for c in commands for w in c.after("COMPUTE_UNIT", "COMPUTE_UNITS")),
        files.attempt(lambda: tree.shared(settings.soc_lists)) or (),
        readme or Readme(),
        tuple(read_host_names(tree, own(tree.walk(host), ".h", ".cpp", ".cc"))),
    )
