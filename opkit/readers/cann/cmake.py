"""The commands of a CMakeLists.txt, with its variables filled in, and its include folders."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from os.path import normpath
from pathlib import Path
from typing import NamedTuple

from opkit.readers.cann.syntax import STRING, Lines
from opkit.spec.findings import Location
from opkit.spec.operator import Reference

MAX_WORDS = 1000
_TOKEN = re.compile(rf'#\[\[.*?(?:\]\]|\Z)|#[^\n]*|{STRING}|[()]|[^\s()#"]+', re.DOTALL)
_VARIABLE = re.compile(r"\$\{(\w+)\}")
_KEYWORD = re.compile(r"[A-Z][A-Z_]+")
_VALUES = ("TRUE", "FALSE", "ON", "OFF", "NONE")
_LISTING = ("include_directories", "target_include_directories")
_OPTION = re.compile(r"(?:^|\s)-I\s*(\S+)")
_LONGEST = 4096


class Command(NamedTuple):
    name: str
    words: tuple[Reference, ...]
    """Each has the place where it was written, which may be in a `set`."""

    def after(self, *keywords: str) -> list[Reference]:
        """The words between any of these keywords and the next keyword."""
        found, wanted, previous = [], False, ""
        for word in self.words:
            # An operator's or a macro's name may be in capitals, as keywords are.
            is_value = word.name in _VALUES or previous in ("OPTYPE", "-D")
            previous = word.name
            if _KEYWORD.fullmatch(word.name) and not is_value:
                wanted = word.name in keywords
            elif wanted:
                found.append(word)
        return found


def read_commands(file: Path, text: str) -> list[Command]:
    """Conditions are not followed: every command counts, in the order written."""
    lines, variables = Lines(text), dict[str, list[Reference]]()
    commands, name, depth, words = [], "", 0, list[Reference]()
    for token in _TOKEN.finditer(text):
        if token[0] in "()":
            depth = max(depth + (1 if token[0] == "(" else -1), 0)
            if not depth:
                commands.append(Command(name, tuple(words)))
                match name, words:
                    case "set", [variable, *values]:
                        variables[variable.name] = values
                    case "list", [("APPEND", _), variable, *values]:
                        variables[variable.name] = variables.get(variable.name, []) + values
                words = []
        elif token[0].startswith("#"):
            continue
        elif not depth:
            name = token[0].lower()
        elif len(words) < MAX_WORDS:
            word, location = token[0].strip('"'), Location(file, lines.at(token.start()))
            if (used := _VARIABLE.fullmatch(word)) and used[1] in variables:
                words += variables[used[1]][:MAX_WORDS]
            else:
                words += [Reference(item, location) for item in word.split(";")]
    return commands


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
