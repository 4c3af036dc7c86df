"""The files to compile for an operator, and the folder through which their includes are found."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cached_property
from os.path import normpath, relpath
from pathlib import Path

from opkit.ascendc.compiling import cache
from opkit.readers.cann.cmake import Command, include_folders, read_commands
from opkit.readers.cann.code.toolchain import serves
from opkit.readers.cann.cpp.includes import Includes
from opkit.readers.cann.cpp.source import Source
from opkit.readers.cann.layout import sources_in
from opkit.readers.tree import Tree
from opkit.spec.errors import KernelError

_INCLUDED = re.compile(r'"([^"]+)"|<([^>]+\.h\w*)>')
_API_HEADER = re.compile(
    r"(?:adv_api|basic_api|lib|tiling/(?!platform/)\w+)/(?:\w+/)*\w+\.h"
    r"|kernel_(?:operator|struct)_\w+\.h"
)
"""The toolkit has a header for each call. Ours has all that it models, so any of them will do."""
_INFERS = "IMPL_OP(?:_INFERSHAPE)?"
_NOT_HOST = frozenset({"op_kernel", "op_api", "framework", "stub", "tests"})
_DEEP = "/".join("_" * 8)
"""An include that starts with `../` climbs out of this."""


class Sources:
    """Of one operator, for one architecture."""

    def __init__(self, tree: Tree, folder: Path, op_type: str, arch: int) -> None:
        self._tree, self._folder, self._type, self._arch = tree, folder, op_type, arch
        self._includes = Includes(tree, folder)
        self.seen: dict[Path, None] = {}
        """Every file that the sources given to `include_folder` may include."""

    def include_folder(self, source: Path) -> Path:
        """A folder with a forward for each include that is not beside the file that names it."""
        forwards, files = {f"{_DEEP}/.keep": ""}, [source]
        is_host = "op_kernel" not in self._parts(source)
        for file in files:
            for name, is_quoted in self._named_in(file):
                if found := self._find(name, file.parent, is_host):
                    files += [found] * (found not in files)
                    place = normpath(f"{_DEEP}/{name}")
                    is_beside = is_quoted and (file.parent / name).is_file()
                    if not is_beside and not place.startswith(".."):
                        forwards[place] = f'#include "{found}"\n'
                elif _API_HEADER.fullmatch(name):
                    is_tiling = is_host and "tiling" in name
                    forwards[f"{_DEEP}/{name}"] = "#include <host/library/all.h>\n" * is_tiling
        self.seen |= dict.fromkeys(files)
        return cache.current().written(forwards) / _DEEP

    def _named_in(self, file: Path) -> Iterator[tuple[str, bool]]:
        with suppress(KernelError):  # the compiler will say what is wrong with it
            for directive in self._tree.derived(file, Source).directives:
                if directive.kind == "include" and (match := _INCLUDED.match(directive.argument)):
                    yield match[1] or match[2], bool(match[1])

    def _find(self, name: str, beside: Path, is_host: bool) -> Path | None:
        """Beside the file, where CMake says, where `check` looks, or in a dependency's op_host."""
        sides = ("op_host", "", "op_kernel") if is_host else ("op_kernel", "", "op_host")
        listed = (folder for side in sides for folder in self._listed[side])
        first = (Path(normpath(folder / name)) for folder in (beside, *listed))
        last = (home / "op_host" / name for home in self._dependencies if ".." not in name)
        is_file = self._tree.is_file
        return (
            next(filter(is_file, first), None)
            or self._includes.find(name, beside)
            or next(filter(is_file, last), None)
        )

    def _commands(self, folder: Path) -> list[Command]:
        file = folder / "CMakeLists.txt"
        return read_commands(file, self.text(file)) if self._tree.is_file(file) else []

    @cached_property
    def _listed(self) -> dict[str, list[Path]]:
        """The include folders of its own CMakeLists.txt, and of those in op_host and op_kernel."""
        homes = {side: self._folder / side for side in ("", "op_host", "op_kernel")}
        return {
            side: list(include_folders(home, self._commands(home), self._tree.root))
            for side, home in homes.items()
        }

    @cached_property
    def _dependencies(self) -> list[Path]:
        homes = [self._folder]
        for home in homes:
            for command in (*self._commands(home), *self._commands(home / "op_host")):
                for word in command.after("DEPENDENCIES"):
                    found = next(self._includes.homes(word.name), home)
                    homes += [found] * (found not in homes)
        return homes[1:]

    def text(self, file: Path) -> str:
        """Without its comments."""
        try:
            return self._tree.derived(file, Source).without(()).code
        except KernelError:
            return ""

    def _neighbours(self) -> Iterator[Path]:
        """The host sources that the vendor's build would link with the operator's."""
        hosts = (each for file in self.seen for each in file.parents if each.name == "op_host")
        for home in dict.fromkeys([self._folder, *self._dependencies, *(h.parent for h in hosts)]):
            yield from sources_in(self._tree, home)

    def _shared(self) -> Iterator[Path]:
        """The sources in each `common` folder above the operator, and beside its headers."""
        above = (each for each in self._folder.parents if each.is_relative_to(self._tree.root))
        files = [file for each in above for file in self._tree.walk(each / "common")]
        files += filter(self._tree.is_file, (header.with_suffix(".cpp") for header in self.seen))
        for file in dict.fromkeys(files):
            if file.suffix in (".cpp", ".cc") and _NOT_HOST.isdisjoint(self._parts(file)):
                yield file

    def _parts(self, file: Path) -> tuple[str, ...]:
        return Path(relpath(file, self._tree.root)).parts

    def _serves(self, file: Path) -> bool:
        return serves(
            file.as_posix().rpartition("/op_host/")[2].rpartition("/op_graph/")[2], self._arch
        )

    def host(self, own: Iterable[Path]) -> dict[Path, Path]:
        """Its own and others' that register something for it, each with its include folder."""
        found = {source: self.include_folder(source) for source in own}

        def registers(source: Path, macro: str) -> bool:
            pattern = rf'{macro}\s*\(\s*"?{re.escape(self._type)}"?\s*[,)]'
            return self._type in (text := self.text(source)) and bool(re.search(pattern, text))

        others = [source for source in self._neighbours() if source not in found]
        for source in others:
            if not source.is_relative_to(self._folder) and self._serves(source):
                if registers(source, r"(?:IMPL_OP|REG)\w*"):
                    found[source] = self.include_folder(source)
        # There is one shape inference for all SoCs, whichever its file is named for.
        for source in others:
            if registers(source, _INFERS) and not any(registers(each, _INFERS) for each in found):
                found[source] = self.include_folder(source)
        return found

    def defining(self, symbol: str) -> list[Path]:
        """The host sources that seem to define a function, a variable or a class's members."""
        words = re.findall(r"\w+", re.sub(r"\[.*?\]|<.*>", "", symbol))
        name = re.escape(words[-1])
        definition = re.compile(
            rf"\b{name}::\w+\s*\("
            if symbol.startswith(("vtable", "typeinfo"))
            else rf"[\w>&*:]\s*\b{name}\s*(?:\([^;{{}}]*\)\s*(?:const\s*)?[{{:]|=[^=])"
        )
        found = [
            f for f in (*self._neighbours(), *self._shared()) if definition.search(self.text(f))
        ]
        owned = "::".join(words[-2:])
        return sorted(found, key=lambda f: (owned not in self.text(f), not self._serves(f)))
