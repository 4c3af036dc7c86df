"""What the calls of Ascend C's library share: a work buffer, and operands that lie apart."""

from __future__ import annotations

from collections.abc import Sequence
from functools import lru_cache

from opkit.device.core import AiCore
from opkit.device.footprints import Footprint, filled, first_shared, run
from opkit.device.memory import POISON, Origin, Site, Undefined, View
from opkit.device.operands import require_local
from opkit.spec.findings import Severity
from opkit.spec.socs import Space

Operand = tuple[View, Footprint]


def require_disjoint(
    core: AiCore, written: Operand, others: Sequence[Operand], severity: Severity = Severity.ERROR
) -> None:
    view, footprint = written
    for other, theirs in others:
        if view.region is other.region and (
            shared := first_shared(footprint, view.offset, theirs, other.offset)
        ):
            advice = "give the result, the sources and the work buffer a place each"
            message = f"{core.instruction.name} cannot work in place"
            if severity is Severity.WARNING:
                message = (
                    f"{core.instruction.name} is not promised to work in place, though it does"
                )
            core.report(
                "operand-overlap", message, help=advice, byte_range=shared, severity=severity
            )
            return


def use_work(core: AiCore, work: View | None, size: int, operands: Sequence[Operand]) -> None:
    """Leave junk in `size` bytes. With no `work`, the library takes them from the unused UB."""
    if work is None:
        if size > (left := core.soc.ub_size - core.tops.get(Space.UB, 0)) >= 0:
            core.report(
                "ub-capacity",
                f"{core.instruction.name} takes {size:,} B of work space from the unused UB, "
                f"but the buffers leave {left:,} B",
                help="leave it room, or pass it a work buffer",
            )
        return
    if not size:
        require_local(core, work, 1)
        return
    footprint = run(size)
    require_disjoint(core, (work, footprint), operands)
    require_local(core, work)
    spoil(core, work, footprint, "its work buffer")


def spoil(core: AiCore, view: View, footprint: Footprint, what: str = "the padding") -> None:
    junk = _junk(footprint.size, core.site, core.instruction.name, what)
    core.write(view, footprint, junk.bits, junk)


@lru_cache(maxsize=64)
def _junk(size: int, site: Site, instruction: str, what: str) -> Undefined:
    """Poison has every bit set, so it is its own mask."""
    return Undefined(filled(size, POISON), Origin(site, f"{instruction} leaves junk in {what}"))
