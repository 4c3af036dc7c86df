"""The operator types for which the host code registers tiling, inference and tiling structs."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from opkit.readers.cann.cpp.source import Source
from opkit.readers.cann.registration.model import HostName
from opkit.readers.tree import Tree
from opkit.spec.errors import KernelError
from opkit.spec.operator import Reference

_STRUCT = "REGISTER_TILING_DATA_CLASS"
_USE = re.compile(
    rf"(IMPL_OP(?:_OPTILING|_INFERSHAPE)?|{_STRUCT})\s*\(\s*(\w+?)(_\d+)?\s*(?:\)|,\s*(\w*))"
)


def read_host_names(tree: Tree, files: Iterable[Path]) -> Iterator[HostName]:
    for file in files:
        try:
            if "IMPL_OP" not in (text := tree.text(file)) and _STRUCT not in text:
                continue
            source = tree.derived(file, Source)
        except KernelError:
            continue  # reading the host code says what is wrong
        macros = {each.argument.split()[0] for each in source.directives if each.macro}
        for use in _USE.finditer(source.code):
            macro, name, key, struct = use.groups("")
            # A struct that others hold as a field is registered under a made-up name.
            is_field = macro == _STRUCT and (name.endswith("Op") or name.startswith(struct))
            if not is_field and name not in macros:
                location = source.without(()).location(use.start())
                yield HostName(macro, Reference(name, location), key)
