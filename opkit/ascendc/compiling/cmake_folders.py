"""The include folders that an operator's own CMakeLists.txt names."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from os.path import normpath
from pathlib import Path

from opkit.readers.cann.registration.cmake import Command

_LISTING = ("include_directories", "target_include_directories")
_VARIABLE = re.compile(r"\$\{(\w+)\}")
_OPTION = re.compile(r"(?:^|\s)-I\s*(\S+)")
_LONGEST = 4096


def include_folders(home: Path, commands: Sequence[Command], project: Path) -> Iterator[Path]:
    """From the `-I` options and `include_directories` of the file in `home`, in order."""
    variables = dict.fromkeys(("CMAKE_CURRENT_SOURCE_DIR", "CMAKE_CURRENT_LIST_DIR"), home)
    variables |= dict.fromkeys(("CMAKE_SOURCE_DIR", "PROJECT_SOURCE_DIR"), project)
    texts = {name: str(folder) for name, folder in variables.items()}

    def expanded(word: str) -> str:
        return _VARIABLE.sub(lambda used: texts.get(used[1], used[0]), word)[:_LONGEST]

    for name, references in commands:
        words = [each.name for each in references]
        if name == "set" and len(words) == 2:
            texts[words[0]] = expanded(words[1])
        # What is not a folder, such as a target's name or PRIVATE, will hold no header.
        named = words if name in _LISTING else _OPTION.findall(" ".join(words)) * (name != "set")
        yield from (Path(normpath(home / expanded(word))) for word in named)
