"""The layouts of the structs that a build binds, fetches or writes."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from opkit.readers.cann.code.host.files import HostFiles
from opkit.readers.cann.code.kernel.entry import Kernel
from opkit.readers.cann.code.toolchain import TOOLKIT_STRUCT
from opkit.readers.model import Gap, HostPlan
from opkit.spec.findings import Unread
from opkit.spec.structs import Struct
from opkit.spec.words import listing


class Structs(NamedTuple):
    sized: dict[str, Struct]
    gaps: list[Gap]
    """For those of the kernel's that have no known size."""
    unread: list[Unread]
    """For those of the kernel's that nothing defines."""


def read_structs(kernel: Kernel, plans: Sequence[HostPlan], host: HostFiles) -> Structs:
    bound = (variant.struct for variant in kernel.variants if variant.struct)
    uses = [*bound, *(read.struct for read in kernel.source.reads)]
    written = (plan.struct.name for plan in plans if plan.struct)
    sized, undefined = {}, set()
    for name in dict.fromkeys([*(use.name for use in uses), *written, *kernel.keys.reserved]):
        # The build generates a kernel's struct from the host's, if the kernel has none.
        records = kernel.records if kernel.records.defines(name) else host.defining(name)
        if records and (struct := records.struct(name)):
            sized[name] = struct
        elif not records and not TOOLKIT_STRUCT.fullmatch(name):
            undefined.add(name)
    places = {use.name: use.location for use in reversed(uses) if use.name not in sized}
    unsized = sorted(places.keys() - undefined)
    gaps = [Gap(places[unsized[0]], "unsized struct", listing(unsized))] if unsized else []
    lost = sorted(places.keys() & undefined)
    unread = [Unread(places[name].file, f"cannot find the struct {name}") for name in lost]
    return Structs(sized, gaps, unread)
