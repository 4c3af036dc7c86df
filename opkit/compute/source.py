"""Lines to a tidy Python module.

The scheduler writes its own names as `$name`. Any that the operator uses too gets an underscore.
"""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable
from itertools import pairwise

from opkit.spec.dtypes import DType
from opkit.spec.scheduled import Line

WIDTH = 100
INDENT = "    "
_IMPORTS = {
    "opkit.lang": (
        *("Core", "DType", "Decline", "Global", "Host", "Key", "Output", "Plan", "Shape", "Tensor"),
        *("align_up", "ceil_div", "cores_for", "product", "require", "split", "tile_length"),
        *("dma", "kernel", "strategy", "struct", "vec"),
        *(dtype.name for dtype in DType if dtype.numpy_name),
    ),
    "opkit.lang.broadcast": (
        *("ROW_LANES", "Cut", "Extents", "axis_breaks", "broadcast_shape", "cut_tiles"),
        *("extent_from_end", "merged_extents", "padding_table", "part_at", "stretch"),
        "stretch_table",
    ),
}
_NAME = re.compile(r"\$(\$|\w+)")


def literal(text: str) -> str:
    """The operator's own text, as it must be given to `finish`."""
    return text.replace("$", "$$")


def indented(lines: Iterable[Line | str]) -> list[Line]:
    return [Line(INDENT + line.text, line.origin) for line in map(_line, lines)]


def renamed(text: str, taken: Collection[str]) -> str:
    def free(match: re.Match[str]) -> str:
        name = match[1]
        while name in taken:
            name += "_"
        return name

    return _NAME.sub(free, text)


def finish(
    about: str, blocks: Iterable[Iterable[Line | str]], taken: Collection[str], own: Collection[str]
) -> tuple[Line, ...]:
    """A module of definitions, with its imports. `own` is the names to import from tiling.py."""
    body = [line for block in blocks for line in (Line(""), Line(""), *map(_line, block))]
    used = {name for line in body for name in _NAME.findall(line.text)}
    head = [f'"""{about}"""', ""]
    for module, names in (*_IMPORTS.items(), (".tiling", own)):
        wanted = sorted(used.intersection(names), key=_import_order)
        items = [f"{name} as ${name}" if name in taken else name for name in wanted]
        if items:
            head += [""] * module.startswith(".") + _import(module, items)
    lines = (Line(renamed(text, taken), origin) for text, origin in (*map(_line, head), *body))
    return tuple(part for line in lines for part in _wrapped(line))


def _line(line: Line | str) -> Line:
    return Line(line) if isinstance(line, str) else line


def _import_order(name: str) -> tuple[object, ...]:
    parts = [int(part) if part.isdigit() else part for part in re.split(r"(\d+)", name)]
    return not name.isupper(), name.islower(), *parts


def _import(module: str, items: list[str]) -> list[str]:
    if len(line := f"from {module} import {', '.join(items)}") <= WIDTH:
        return [line]
    return [f"from {module} import (", *(f"{INDENT}{item}," for item in items), ")"]


def _wrapped(line: Line) -> list[Line]:
    """Break a long line at its last parentheses, and then at the commas within them."""
    text = line.text
    if len(text) <= WIDTH or text.lstrip().startswith(("#", '"""')):
        return [line]
    depth, cuts, is_open = 0, list[int](), False
    for match in re.finditer(r'"(?:\\.|[^"\\])*"|[][(),]', text):
        mark = match[0]
        depth += (mark in "([") - (mark in ")]")
        if (mark, depth) == ("(", 1):
            cuts, is_open = [match.end()], True
        elif is_open and (mark, depth) in ((",", 1), (")", 0)):
            cuts.append(match.end())
            is_open = depth > 0
    if len(cuts) < 2:
        return [line]
    margin = text[: len(text) - len(text.lstrip())]
    inside = [text[cuts[0] : cuts[-1] - 1]]
    if len(margin + INDENT + inside[0]) > WIDTH and len(cuts) > 2:
        inside = [f"{text[a : b - 1].strip()}," for a, b in pairwise(cuts)]
    parts = [
        text[: cuts[0]],
        *(margin + INDENT + each for each in inside),
        margin + text[cuts[-1] - 1 :],
    ]
    return [Line(part, line.origin) for part in parts]
