"""How the repository builds an operator: its CMake files, ascendc_config.json and the SoC list."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from opkit.readers.cann.cmake import Command, read_commands
from opkit.readers.cann.registration.model import BuildEntry, KeySection, Target
from opkit.readers.cann.syntax import Lines
from opkit.readers.located_json import located_items
from opkit.readers.tree import Tree
from opkit.spec.findings import Location
from opkit.spec.operator import Reference

_ALL = "ASCEND_ALL_COMPUTE_UNIT"
_NO_AUTO_SYNC = "--cce-auto-sync=off"
_TYPE_POSITIONS = {"add_ops_compile_options": 0, "npu_op_kernel_options": 1}
_SOC_LIST = re.compile(r"^[ \t]*SUPPORT_COMPUTE_UNIT\w*=\(([\w\s\"']*)\)", re.MULTILINE)


def read_build_entries(file: Path, text: str) -> dict[str, list[BuildEntry]]:
    """The entries of ascendc_config.json, by operator type."""
    entries = defaultdict(list)
    for item, location in located_items(file, text):
        match item:
            case {"name": str(name), "compute_units": list(socs)}:
                entry = BuildEntry(Reference(name, location), tuple(map(str, socs)), item)
                entries[name].append(entry)
    return dict(entries)


def soc_lists(tree: Tree) -> tuple[tuple[Reference, ...], ...]:
    """The repository's lists of the SoCs that it builds for. Their names have changed over time."""
    lists = []
    for file in (tree.root / "CMakeLists.txt", *tree.walk(tree.root / "cmake")):
        if file.suffix in (".txt", ".cmake") and tree.is_file(file):
            commands = read_commands(file, text) if _ALL in (text := tree.text(file)) else []
            lists += [literal(command.after(_ALL)) for command in commands if command.name == "set"]
    # build.sh has at times accepted fewer than CMake knows, so alone it is no list of them all.
    if any(lists) and tree.is_file(script := tree.root / "build.sh"):
        if listed := _SOC_LIST.search(text := tree.text(script)):
            location = Location(script, Lines(text).at(listed.start()))
            lists.append(tuple(Reference(soc, location) for soc in re.findall(r"\w+", listed[1])))
    return tuple(filter(None, lists))


def literal(words: Iterable[Reference]) -> tuple[Reference, ...]:
    """Without those that hold a variable set elsewhere."""
    return tuple(word for word in words if word.name and "$" not in word.name)


def with_settings(
    target: Target,
    op_type: str,
    commands: Sequence[Command],
    entries: Sequence[BuildEntry],
    sections: Sequence[KeySection],
) -> Target:
    """A target as it is built. CMake's settings win over those in the other files."""
    soc = target.soc
    for section in sections:
        if section.soc == soc and section.mode:
            target = replace(target, key_mode=section.mode)
    for entry in entries:
        if soc in entry.socs:
            auto_sync, options = (_for(soc, entry, key) for key in ("auto_sync", "compile_options"))
            listed = tuple(map(str, options)) if isinstance(options, list) else ()
            target = replace(target, auto_sync=auto_sync is not False, options=listed)
    kernels = [command for command in commands if command.name == "add_kernel_sources"]
    for command in sorted(kernels, key=lambda command: bool(command.after("COMPUTE_UNITS"))):
        if soc in ([unit.name for unit in command.after("COMPUTE_UNITS")] or [soc]):
            target = _with_kernel_settings(target, command)
    options = (*target.options, *_project_options(soc, op_type, commands))
    is_off = any(_NO_AUTO_SYNC in option.split() for option in options)
    return replace(target, options=options, auto_sync=target.auto_sync and not is_off)


def _project_options(soc: str, op_type: str, commands: Sequence[Command]) -> Iterator[str]:
    """An msopgen project adds options for one operator or for ALL, and for some SoCs or all."""
    for command in commands:
        if (position := _TYPE_POSITIONS.get(command.name)) is not None:
            named = {word.name for word in command.words[position : position + 1]}
            units = [unit.name.lower() for unit in command.after("COMPUTE_UNIT")]
            # A unit may be a part, such as Ascend910B1.
            is_for_soc = not units or any(u.startswith(soc) for u in units)
            if named & {"ALL", op_type} and is_for_soc:
                yield from (option.name for option in literal(command.after("OPTIONS")))


def _for(soc: str, entry: BuildEntry, key: str) -> object:
    value = entry.settings.get(key)
    return value.get(soc) if isinstance(value, dict) else value


def _with_kernel_settings(target: Target, command: Command) -> Target:
    source, mode, auto_sync, options = (
        literal(command.after(keyword))
        for keyword in ("KERNEL_SRC", "SIMPLIFIED_KEY", "AUTO_SYNC", "OPTIONS")
    )
    if source:
        name, location = source[0]
        target = replace(target, kernel_source=Reference(name.removesuffix(".cpp"), location))
    return replace(
        target,
        key_mode=mode[0].name.capitalize() if mode else "0",
        auto_sync=auto_sync[0].name.lower() != "false" if auto_sync else target.auto_sync,
        options=tuple(option.name for option in options) or target.options,
    )
