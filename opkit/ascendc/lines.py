"""From addresses in a library's code to the operator's own lines."""

from __future__ import annotations

import os
import re
import shutil
import subprocess
from functools import lru_cache
from os.path import normpath
from pathlib import Path

from opkit.ascendc.compiling.compiler import INCLUDE
from opkit.device.memory import Site
from opkit.spec.errors import UnsupportedError


class Lines:
    """Asks addr2line, which runs from the first unknown offset to the end of a `with` block."""

    def __init__(self, library: Path) -> None:
        self._library = library
        self._known: dict[int, Site | None] = {}
        self._tool: subprocess.Popen[bytes] | None = None

    def __enter__(self) -> Lines:
        return self

    def __exit__(self, *_: object) -> None:
        if self._tool:
            self._tool.communicate()
        self._tool = None

    def at(self, offset: int) -> Site | None:
        """None stands for a line of the headers, opkit's or the system's."""
        if offset not in self._known:
            self._known[offset] = None
            if found := re.match(r"(/.+):([1-9]\d*)", self._ask(offset)):
                file = Path(normpath(found[1]))
                foreign = (INCLUDE, self._library.parent, Path("/usr/include"))
                if not any(map(file.is_relative_to, foreign)):
                    self._known[offset] = str(file), int(found[2])
        return self._known[offset]

    def _ask(self, offset: int) -> str:
        if self._tool is None:
            command, pipe = [binutil("addr2line"), "-e", str(self._library)], subprocess.PIPE
            self._tool = subprocess.Popen(command, stdin=pipe, stdout=pipe)
        assert self._tool.stdin
        assert self._tool.stdout
        self._tool.stdin.write(b"%x\n" % offset)
        self._tool.stdin.flush()
        return os.fsdecode(self._tool.stdout.readline())


lines_of = lru_cache(maxsize=64)(Lines)
"""A library is named after its contents, so what is known of it stays true."""


def binutil(name: str) -> str:
    if not (path := shutil.which(name)):
        raise UnsupportedError(f"Ascend C needs {name}; install binutils")
    return path
