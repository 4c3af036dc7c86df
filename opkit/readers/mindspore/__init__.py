"""The reader of MindSpore op-info files: chains on TBERegOp, AiCPURegOp and CustomRegOp."""

from __future__ import annotations

import re
from pathlib import Path

from opkit.readers.cann.tree import Tree, read_bytes
from opkit.readers.model import Reading
from opkit.spec.errors import KernelError

_BUILDER = re.compile(rb"(?:TBE|AiCPU|Custom)RegOp")


def registered_in(tree: Tree, file: Path) -> list[str]:
    """The operators that a Python file registers, in order. Few files need to be parsed to tell."""
    return []


def read_mindspore(tree: Tree, file: Path, ordinal: int, with_code: bool = True) -> Reading:
    raise NotImplementedError
