"""Importing an operator's folder as a package of its own.

The package is named after the folder's path, so two operators' `golden` modules never collide.
Nothing is added to `sys.path`, and no bytecode is read or written.
"""

from __future__ import annotations

import sys
import zlib
from collections.abc import Sequence
from contextvars import ContextVar
from importlib import import_module
from importlib.abc import MetaPathFinder
from importlib.machinery import ModuleSpec, SourceFileLoader
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path
from types import CodeType, ModuleType

from opkit.portable import overflow
from opkit.portable.modules import module_file, parse
from opkit.runtime import branches

PREFIX = "opkit_operator_"
GLOBALS = overflow.GLOBALS | branches.GLOBALS
"""What opkit adds to each module, for the calls that it adds to its code."""
_IMPORTING = ContextVar("importing", default="")
"""The file that is being imported, with its helpers."""


class _Loader(SourceFileLoader):
    def get_code(self, fullname: str) -> CodeType:
        tree = parse(Path(self.path))
        if _IMPORTING.get() in ("tiling.py", "kernel.py"):  # a golden's ints are free
            overflow.add_checks(tree)
        if _IMPORTING.get() == "tiling.py":
            branches.add_marks(tree, fullname.partition(".")[2])
        return compile(tree, self.path, "exec", dont_inherit=True)

    def exec_module(self, module: ModuleType) -> None:
        vars(module).update(GLOBALS)
        super().exec_module(module)


class _Finder(MetaPathFinder):
    def find_spec(
        self, fullname: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if not (fullname.startswith(PREFIX) and path):
            return None
        file = module_file(Path(next(iter(path)), fullname.rpartition(".")[2]))
        if file is None:
            return None
        return spec_from_file_location(fullname, file, loader=_Loader(fullname, str(file)))


_FINDER = _Finder()


class Namespace:
    """A fresh import of one folder. Modules from an earlier one stay with those who hold them."""

    def __init__(self, folder: Path) -> None:
        if _FINDER not in sys.meta_path:
            sys.meta_path.insert(0, _FINDER)
        self._name = f"{PREFIX}{zlib.crc32(bytes(folder)):08x}"
        for name in [name for name in list(sys.modules) if name.partition(".")[0] == self._name]:
            del sys.modules[name]
        spec = ModuleSpec(self._name, None, is_package=True)
        spec.submodule_search_locations = [str(folder)]
        sys.modules[self._name] = module_from_spec(spec)

    def add(self, file: str, code: CodeType) -> ModuleType:
        """Import a module that is in no file."""
        name = f"{self._name}.{file.removesuffix('.py')}"
        module = sys.modules[name] = module_from_spec(ModuleSpec(name, None))
        vars(module).update(GLOBALS)
        exec(code, vars(module))
        return module

    def module(self, file: str) -> ModuleType:
        before = _IMPORTING.set(file)
        try:
            return import_module(f"{self._name}.{file.removesuffix('.py')}")
        finally:
            _IMPORTING.reset(before)
