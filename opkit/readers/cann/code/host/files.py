"""The host code that serves an operator: its own files, and those that it shares with others."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Iterator
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from opkit.readers.cann.code.toolchain import ARCHITECTURES, BUILT_IN, serves
from opkit.readers.cann.cpp.brackets import bare, calls, words
from opkit.readers.cann.cpp.constants import Constants
from opkit.readers.cann.cpp.includes import Includes
from opkit.readers.cann.cpp.records import Records
from opkit.readers.cann.cpp.source import Source, Text
from opkit.readers.cann.cpp.unit import HOST, Unit
from opkit.readers.cann.layout import definitions, sources_in
from opkit.readers.tree import Tree
from opkit.spec.errors import KernelError
from opkit.spec.findings import Finding
from opkit.spec.operator import Reference

_IMPLEMENTS = r"IMPL_OP(?:_OPTILING|_INFERSHAPE)?"


class HostFile(NamedTuple):
    text: Text
    constants: Constants
    """Of the first unit that holds it."""
    is_own: bool
    """Whether all that it does is done for this operator."""

    def value(self, code: str, offset: int) -> int | None:
        return self.constants.value(code, (self.text, offset))

    def serves(self, archs: Iterable[int | None]) -> bool:
        parts = self.text.path.parts
        within = parts[parts.index("op_host") :] if "op_host" in parts else parts[-1:]
        return any(serves("/".join(within), arch) for arch in archs)


class HostFiles:
    def __init__(
        self, includes: Includes, name: str, op_type: str, borrowed: Iterable[Path]
    ) -> None:
        """`borrowed` are the files that the operator's kernels include."""
        self.tree, self.folder, self.op_type = includes.tree, includes.folder, op_type
        self.files: dict[Path, HostFile] = {}
        self.units: list[Constants] = []
        self.findings: list[Finding] = []
        self._includes, self._borrowed = includes, list(borrowed)
        self.sources = list(self._own_sources(name))
        """The files to compile."""
        for path in self.sources:
            self._add(path)
        if not any(self._implements(file.text, "IMPL_OP_OPTILING") for file in self.files.values()):
            for path in self._shared_sources():
                self.sources.append(path)
                self._add(path)
        for path in self._registering_headers():
            self._add(path)

    def defining(self, struct: str) -> Records | None:
        """The types of the first unit that defines a struct."""
        holders = (file for file in self.files.values() if file.text.mentions(struct))
        units = dict.fromkeys(file.constants for file in holders)
        return next((records for records in map(Records, units) if records.defines(struct)), None)

    def registered(self, arch: int | None) -> dict[int | None, Reference]:
        """The structs of REGISTER_TILING_DATA_CLASS, by key.

        Where a key is registered twice, the file that is written for the architecture decides.
        """

        def distance(struct: Reference) -> tuple[bool, int]:
            file = self.files[struct.location.file]
            return not file.serves([arch]), sum(file.serves([each]) for each in ARCHITECTURES)

        return {key: min(structs, key=distance) for key, structs in self._registrations.items()}

    @cached_property
    def _registrations(self) -> dict[int | None, list[Reference]]:
        found: dict[int | None, list[Reference]] = {}
        pattern = re.compile(rf"{re.escape(self.op_type)}(?:_(\d{{1,20}}))?")
        for constants in self.units:
            for arguments, location in constants.unit.uses("REGISTER_TILING_DATA_CLASS"):
                if len(arguments) == 2 and (match := pattern.fullmatch(arguments[0])):
                    structs = found.setdefault(int(match[1]) if match[1] else None, [])
                    if (struct := Reference(bare(arguments[1]), location)) not in structs:
                        structs.append(struct)
        return found

    @cached_property
    def own(self) -> list[HostFile]:
        return [file for file in self.files.values() if file.is_own]

    @cached_property
    def implementations(self) -> list[Text]:
        """Every file, and the sources that go with the shared headers among them."""
        texts = [file.text for file in self.files.values()]
        for path, file in self.files.items():
            source = None if file.is_own else path.with_suffix(".cpp")
            if source and source not in self.files and self.tree.is_file(source):
                texts += filter(None, [_whole(self.tree, source)])
        return texts

    def users(self, text: Text, offset: int) -> list[HostFile]:
        """The operator's own files that hold a place, or that name the class or function there."""
        if (file := self.files.get(text.path)) and file.is_own:
            return [file]
        function = text.function_at(offset)
        name = function and (function.owner or function.name)
        return [own for own in self.own if name and any(words(own.text.code, rf"{name}\b"))]

    def _add(self, path: Path) -> None:
        unit = Unit(path, self._includes, HOST)
        self.findings += unit.findings
        self.units.append(constants := Constants(unit, BUILT_IN))
        inside = f"{self.folder}{os.sep}"
        for text in unit.texts:
            if text.path not in self.files:
                is_own = str(text.path).startswith(inside) and not self._is_anothers(text)
                self.files[text.path] = HostFile(text, constants, is_own)

    def _implements(self, text: Text, macro: str) -> bool:
        return text.mentions(macro) and any(
            c.arguments == [self.op_type] for c in calls(text.code, macro)
        )

    def _is_anothers(self, text: Text) -> bool:
        found = calls(text.code, _IMPLEMENTS) if text.mentions("IMPL_OP") else ()
        types = [call.arguments for call in found]
        return bool(types) and [self.op_type] not in types

    def _own_sources(self, name: str) -> Iterator[Path]:
        """In a folder with several operators, a file belongs to the one that it is named after."""
        neighbours = definitions(self.tree, self.folder)
        for path in sources_in(self.tree, self.folder):
            if len(neighbours) > 1:
                namesakes = [each for each in neighbours if path.name.startswith(each)]
                if max(namesakes, key=len, default=None) != name and path != neighbours[name].file:
                    continue
            text = _whole(self.tree, path)
            is_definition = any(path == each.file for each in neighbours.values())
            if not (is_definition and text) or any(map(text.mentions, ("Context", "TILING"))):
                yield path

    def _shared_sources(self) -> Iterator[Path]:
        """Those that register this operator, in the folders that its code includes from."""
        mention = re.compile(rf"\(\s*{re.escape(self.op_type)}\s*[,)]")
        for home in self._homes():
            for path in sources_in(self.tree, home):
                if (text := _whole(self.tree, path)) and mention.search(text.code):
                    yield path

    def _registering_headers(self) -> Iterator[Path]:
        """Shared tiling may bind this operator's keys in headers that only it includes."""
        binding = re.compile(rf"REGISTER_TILING_DATA_CLASS\s*\(\s*{re.escape(self.op_type)}_\d")
        for path in (path for home in self._homes() for path in self.tree.walk(home / "op_host")):
            if path.suffix == ".h" and path not in self.files:
                if (text := _whole(self.tree, path)) and binding.search(text.code):
                    yield path

    def _homes(self) -> Iterable[Path]:
        """The other folders, of operators or of shared code, that its files include from."""
        homes = dict.fromkeys(
            Path(*path.parts[: path.parts.index(part)])
            for path in (*self._borrowed, *self.files)
            for part in ("op_kernel", "op_host")
            if part in path.parts
        )
        return [home for home in homes if home != self.folder]


def _whole(tree: Tree, path: Path) -> Text | None:
    """The file with every arm of its `#if`s, if it can be read."""
    try:
        return tree.derived(path, Source).without(())
    except KernelError:
        return None
