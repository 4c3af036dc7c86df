"""One CANN operator to a `Reading`."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path

from opkit.readers.cann.registration import read_registration
from opkit.readers.faults import cut_short
from opkit.readers.model import Reading
from opkit.readers.tree import Tree, Unchecked
from opkit.spec.findings import Unread


def read_cann(tree: Tree, folder: Path, name: str, with_code: bool = True) -> Reading:
    """`folder` holds op_host. `name` tells apart the operators that share one."""
    reading = read_registration(tree, folder, name)
    if with_code and reading.spec is not None:
        reading = _with_code(tree, reading)
    unread = (
        Unread(each.location.file, f"{each.message}; {each.help}" if each.help else each.message)
        for each in reading.findings
        if isinstance(each, Unchecked)
    )
    return replace(
        reading,
        findings=tuple(each for each in reading.findings if not isinstance(each, Unchecked)),
        unread=tuple(dict.fromkeys((*reading.unread, *unread))),
    )


def _with_code(tree: Tree, reading: Reading) -> Reading:
    try:
        from opkit.readers.cann.code.builds import read_builds

        builds, findings, unread = read_builds(tree, reading)
    except Exception as error:  # the registration can still be checked
        return cut_short(reading, "reading the host and kernel code", error)
    return replace(
        reading,
        builds=tuple(builds),
        findings=(*reading.findings, *findings),
        unread=(*reading.unread, *unread),
    )
