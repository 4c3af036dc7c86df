"""The rest of a package, as the scheduler writes it for a formula."""

from __future__ import annotations

import ast
from collections.abc import Mapping
from typing import NamedTuple

from opkit.spec.findings import Location

FORMULA = "compute.py"


class Line(NamedTuple):
    text: str
    origin: int = 0
    """The formula's line that it comes from, or 0 for the line of the formula's `def`."""


class Schedule(NamedTuple):
    location: Location
    """The formula's."""
    manifest: str
    """What op.toml would say of keys and variants."""
    files: Mapping[str, tuple[Line, ...]]
    """tiling.py and kernel.py."""

    def text(self, file: str) -> str:
        return "".join(f"{line.text}\n" for line in self.files[file])

    def tree(self, file: str) -> ast.Module:
        """A file's syntax, with the formula's line numbers, so that findings point there."""
        tree, lines = ast.parse(self.text(file)), self.files[file]
        for node in ast.walk(tree):
            if hasattr(node, "lineno"):
                text, origin = lines[node.lineno - 1]
                # A function's code starts at its decorator, on the line before its own.
                number = origin or self.location.line - text.startswith("@")
                vars(node).update(lineno=number, end_lineno=number, col_offset=0, end_col_offset=0)
        return tree
