"""Plain keys that shared tiling code looks up by dtype, as in `SetTilingKey(KeyFor(dtype))`."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from opkit.readers.cann.code.host.files import HostFile, HostFiles
from opkit.readers.cann.code.toolchain import BUILT_IN
from opkit.readers.cann.cpp.brackets import words
from opkit.spec.findings import Location

_LOOK_UP = re.compile(r"(\w+)\s*\(\s*\w+\s*\)")
_CASES = r"((?:case\s+(?:\w+::)*DT_\w+\s*:\s*)+)return\b([^;]*);"


class KeyTable(NamedTuple):
    user: HostFile
    """The operator's own file that calls the shared code."""
    keys: Mapping[int, tuple[int, Location]]
    """By the dtype's code."""


def key_tables(host: HostFiles) -> Iterator[KeyTable]:
    for file in (file for file in host.files.values() if not file.is_own):
        for call in file.text.method_calls("SetTilingKey"):
            if look_up := _LOOK_UP.fullmatch(call.arguments[0]):
                for user in host.users(file.text, call.start):
                    yield KeyTable(user, dict(_cases(host, look_up[1])))


def _cases(host: HostFiles, name: str) -> Iterator[tuple[int, tuple[int, Location]]]:
    holders = (file for file in host.files.values() if file.text.mentions(name))
    found = [(file, each) for file in holders for each in file.text.functions if each.name == name]
    for file, function in found if len(found) == 1 else ():
        for match in words(file.text.code, _CASES, function.opening, function.end):
            key = file.value(match[2], match.start())
            for dtype in re.findall(r"DT_\w+", match[1]):
                if key is not None and dtype in BUILT_IN:
                    yield BUILT_IN[dtype], (key, file.text.location(match.start(2)))
