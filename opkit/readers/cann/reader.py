"""One CANN operator to a `Reading`."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path

from opkit.readers.cann.registration import read_registration
from opkit.readers.cann.tree import Tree
from opkit.readers.faults import cut_short
from opkit.readers.model import Reading


def read_cann(tree: Tree, folder: Path, name: str, with_code: bool = True) -> Reading:
    """`folder` holds op_host or op_kernel. `name` tells apart the operators that share one."""
    reading = read_registration(tree, folder, name)
    if not with_code or reading.spec is None:
        return reading
    try:
        from opkit.readers.cann.code import read_builds

        builds, findings, unread = read_builds(tree, reading)
    except Exception as error:  # the registration can still be checked
        return cut_short(reading, "reading the host and kernel code", error)
    return replace(
        reading,
        builds=tuple(builds),
        findings=(*reading.findings, *findings),
        unread=(*reading.unread, *unread),
    )
