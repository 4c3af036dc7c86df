"""From addresses in a library's code to the operator's own lines."""

from __future__ import annotations

import os
import re
import shutil
import subprocess
from collections.abc import Iterable
from os.path import normpath
from pathlib import Path

from opkit.ascendc.compiling.compiler import INCLUDE
from opkit.device.memory import Site
from opkit.spec.errors import UnsupportedError


class Lines:
    """Asks addr2line, which it starts only for an offset that it does not know."""

    def __init__(self, library: Path) -> None:
        self._library = library
        self.known: dict[int, Site | None] = {}
        """None stands for a line of the headers, opkit's or the system's."""
        self._tool: subprocess.Popen[bytes] | None = None

    def __enter__(self) -> Lines:
        return self

    def __exit__(self, *_: object) -> None:
        if self._tool:
            self._tool.communicate()
        self._tool = None

    def first(self, offsets: Iterable[int]) -> Site | None:
        """The innermost of the operator's lines on a stack."""
        return next(filter(None, map(self.at, offsets)), None)

    def at(self, offset: int) -> Site | None:
        if offset not in self.known:
            self.known[offset] = None
            if found := re.match(r"(/.+):([1-9]\d*)", self._ask(offset)):
                file = Path(normpath(found[1]))
                foreign = (INCLUDE, self._library.parent, Path("/usr/include"))
                if not any(map(file.is_relative_to, foreign)):
                    self.known[offset] = str(file), int(found[2])
        return self.known[offset]

    def _ask(self, offset: int) -> str:
        if self._tool is None:
            if not (path := shutil.which("addr2line")):
                raise UnsupportedError("Ascend C needs addr2line; install binutils")
            pipe = subprocess.PIPE
            self._tool = subprocess.Popen([path, "-e", self._library], stdin=pipe, stdout=pipe)
        assert self._tool.stdin
        assert self._tool.stdout
        self._tool.stdin.write(b"%x\n" % offset)
        self._tool.stdin.flush()
        return os.fsdecode(self._tool.stdout.readline())
