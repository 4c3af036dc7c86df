"""Reading many operators. Those of one repository share what was worked out from its files."""

from __future__ import annotations

from pathlib import Path

from opkit.readers.discovery import Source
from opkit.readers.faults import cut_short
from opkit.readers.model import Reading
from opkit.readers.tree import Tree


class Forest:
    def __init__(self) -> None:
        self._trees: dict[Path, Tree] = {}

    def tree_of(self, source: Source) -> Tree:
        root = source.root
        return self._trees.setdefault(root, Tree(root))

    def read(self, source: Source, code: bool = True) -> Reading:
        """Never raises: whatever goes wrong is among the reading's findings, or is unread."""
        try:
            return source.read(code, self.tree_of(source))
        except Exception as error:
            return cut_short(blank(source), "reading this operator", error)


def blank(source: Source) -> Reading:
    """The reading of an operator of which nothing is known."""
    return Reading(source.name or source.path.name, source.kind, source.path, None)
