"""The reader of MindSpore op-info files: chains on TBERegOp, AiCPURegOp and CustomRegOp."""

from __future__ import annotations

from pathlib import Path

from opkit.readers.model import Reading
from opkit.readers.tree import Tree, read_bytes
from opkit.spec.errors import KernelError


def registered_in(tree: Tree, file: Path) -> list[str]:
    """The operators that a Python file registers, in order. Few files need parsing to tell."""
    try:
        data = read_bytes(file)
    except KernelError:
        return []  # nothing says that it is an operator's
    if b"RegOp" not in data:
        return []
    from opkit.readers.mindspore.model import BUILDERS

    if not any(builder.encode() in data for builder in BUILDERS):
        return []
    from opkit.readers.mindspore.chains import scan

    try:
        return [chain.label for chain in scan(file, tree.text(file)).chains]
    except KernelError:
        return [file.stem]  # reading it says what is wrong


def read_mindspore(tree: Tree, file: Path, ordinal: int, with_code: bool = True) -> Reading:
    from opkit.readers.mindspore.chains import scan
    from opkit.readers.mindspore.op_info import read_chain

    try:
        module = tree.derived(file, scan)
    except KernelError as error:
        return Reading(file.stem, "mindspore", file, None, findings=error.findings)
    return read_chain(module, module.chains[ordinal], with_code)
