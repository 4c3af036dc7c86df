"""One CANN operator to a `Reading`."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from opkit.readers.cann.registration import read_registration
from opkit.readers.faults import cut_short
from opkit.readers.model import Reading
from opkit.readers.tree import SAVE_AS_UTF8, Tree
from opkit.spec.findings import Unread
from opkit.spec.words import listing


def read_cann(tree: Tree, folder: Path, name: str, with_code: bool = True) -> Reading:
    """`folder` holds op_host or op_kernel. `name` tells apart the operators that share one."""
    reading = read_registration(tree, folder, name)
    if with_code and reading.spec is not None:
        reading = _with_code(tree, reading)
    # A file in another encoding may be right in itself: it is only unchecked.
    undecoded = [finding for finding in reading.findings if finding.help == SAVE_AS_UTF8]
    unread = (Unread(each.location.file, f"{each.message}; {each.help}") for each in undecoded)
    return replace(
        reading,
        findings=tuple(finding for finding in reading.findings if finding not in undecoded),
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
        unread=(*reading.unread, *unread, *_lost_kernels(tree, reading)),
    )


def _lost_kernels(tree: Tree, reading: Reading) -> Iterator[Unread]:
    """With no source in op_kernel the kernel lies elsewhere, unless there are signs of one here."""
    registration, files = reading.registration, tree.walk(reading.path / "op_kernel")
    suffixes = {file.suffix for file in files}
    if registration is None or ".cpp" in suffixes:
        return
    built = {config.soc for config in registration.binaries}
    built.update(soc for entry in registration.build_entries for soc in entry.socs)
    socs = defaultdict(list)
    for soc, target in registration.targets.items():
        if soc in built or ".h" in suffixes:
            socs[target.kernel_source.name, target.kernel_source.location.file].append(soc)
    for (name, file), found in socs.items():
        yield Unread(file, f"the kernel for {listing(found)}, op_kernel/{name}.cpp, is not there")
