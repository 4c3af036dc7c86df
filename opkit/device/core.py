"""One core: its state, and the checked reads and writes that instructions are made of."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from operator import index
from typing import Any, NoReturn

import numpy as np

from opkit.device.footprints import Bytes, Footprint, Lanes
from opkit.device.journal import Halt, Journal, span
from opkit.device.memory import POISON, Origin, Region, Role, Site, Undefined, View
from opkit.device.ordering import Clock, Hazard, Ordering, Timeline, Use
from opkit.device.pipes import PIPES, Pipe
from opkit.device.registers import Registers
from opkit.device.table import Instruction, why_unsupported
from opkit.device.traffic import Access, Traffic
from opkit.spec.dtypes import DType
from opkit.spec.findings import Severity
from opkit.spec.socs import BLOCK, CoreKind, Soc, Space
from opkit.spec.structs import align_up

MAX_BUFFERS = 64
_OTHER_CORE = (
    'a variant runs on cube cores if op.toml gives it `core = "cube"`, else on vector cores'
)
_WILD = 1 << 22  # an access of more bytes than this that overruns is not worth carrying out
_READ, _WRITE, _INPUT, _S = Use.READ, Use.WRITE, Role.INPUT, Pipe.S


def whole(value: int, what: str) -> int:
    """A count, an index or a stride, which must be an integer."""
    try:
        return index(value)
    except TypeError:
        advice = "; divide with //, not /" if isinstance(value, float) else ""
        raise TypeError(f"{what} must be an int, not {value!r}{advice}") from None


class AiCore:
    def __init__(
        self,
        index: int,
        soc: Soc,
        auto_sync: bool,
        journal: Journal,
        traffic: Mapping[Region, Traffic],
        site: Site,
        kind: CoreKind = CoreKind.VECTOR,
    ) -> None:
        self.index = index
        self.kind = kind
        self.pipes = PIPES[kind]
        self.soc = soc
        self.journal = journal
        self.traffic = traffic
        self.ordering = Ordering(
            auto_sync and kind is CoreKind.VECTOR, self.pipes, soc.orders_vector
        )
        self.site = site
        """The line of the kernel that is running. The front end sets it before each call."""
        self.instruction: Instruction
        self._timeline: Timeline
        """Of the pipe that the instruction is on."""
        self.buffers: list[Region] = []
        self.tops: dict[Space, int] = {}
        """Where the buffers of each space end."""
        self.backing: Callable[[Space], Bytes] | None = None
        """A front end may set this, to give the whole of a space as bytes of its own."""
        self._overfull: set[tuple[Space, Severity]] = set()
        """What has been reported. Each later buffer would only repeat it."""
        self.scratch = 0
        """Bytes at the top of UB that an instruction has borrowed."""
        self.handed_over: dict[Region, tuple[Site, str]] = {}
        """Where each queue buffer was last freed or enqueued."""
        self.flags: dict[tuple[Pipe, Pipe, int], list[tuple[Clock, Site]]] = {}
        self.atomic: tuple[str, DType, Site] | None = None
        self.saturating: Site | None = None
        self.registers = Registers()
        self.breach = Severity.ERROR
        """Of what the vendor's documents forbid, but its own operators do and get away with."""
        self.exit_checks: list[Callable[[], None]] = []

    def report(self, rule: str, message: str, **details: Any) -> None:
        self.journal.add(rule, self.site, message, core=self.index, **details)

    def halt(self, rule: str, message: str, **details: Any) -> NoReturn:
        self.report(rule, message, **details)
        raise Halt

    def refuse(self, need: str) -> NoReturn:
        """Halt on a call that needs a part of the other kind of core."""
        self.halt("wrong-core", f"{need}, which a {self.kind} core lacks", help=_OTHER_CORE)

    def timeline(self, pipe: Pipe, needed_by: str) -> Timeline:
        if pipe not in self.pipes:
            self.refuse(f"{needed_by} needs the pipe {pipe}")
        return self.ordering.timelines[pipe]

    def issue(self, row: Instruction, dtype: DType, target: DType | None = None) -> None:
        """Begin an instruction. `target` is dst's dtype, for a row that says what it gives."""
        self.instruction = row
        try:
            timeline = self._timeline = self.ordering.timelines[row.pipe]
        except KeyError:
            self.refuse(f"{row.name} runs on the pipe {row.pipe}")
        timeline.issued += 1
        if (target is not None or dtype not in row.dtypes[self.soc.arch]) and (
            reason := why_unsupported(row, self.soc.arch, dtype, target)
        ):
            advice = "cast to a dtype that it has, or view the bits as one"
            self.halt("unsupported-dtype", f"{self.soc} has {reason}", help=advice)

    def resume(self, row: Instruction) -> None:
        """Put the next accesses down to an instruction, without beginning another."""
        self.instruction, self._timeline = row, self.timeline(row.pipe, row.name)

    def require_range(self, field: str, value: int, least: int, greatest: int) -> None:
        """Check a value against the width of the hardware field that holds it."""
        if type(value) is int and least <= value <= greatest:
            return
        if not least <= whole(value, field) <= greatest:
            message = f"{field} is {value:,}, but its field holds {least:,} to {greatest:,}"
            self.halt("narrow-integer", message, help="split the work so that every part fits")

    def require_aligned(self, view: View, alignment: int = BLOCK) -> None:
        if view.offset % alignment:
            self.report(
                "misaligned-address",
                f"an operand of {self.instruction.name} starts at byte {view.offset:,} of "
                f"{view.region.name}, which is not a multiple of {alignment}",
                help=f"pad each row to a multiple of {alignment} bytes, or use vec.gather",
                related=[(view.region.site, f"{view.region.name} is declared here")],
                byte_range=(view.offset, view.offset + view.dtype.size),
            )

    def allocate(
        self, name: str, size: int, space: Space = Space.UB, address: int | None = None
    ) -> Region:
        """Reserve a buffer for the rest of the kernel: after the others, or at an address."""
        if space.owner is not self.kind:
            self.refuse(f"{name} needs {space}")
        self.require_range("a buffer's size in bytes", size, 0, 2**32 - 1)
        if len(self.buffers) == MAX_BUFFERS:
            self.halt("ub-capacity", f"a kernel can have only {MAX_BUFFERS} buffers")
        if size > _WILD:
            self.halt(
                "ub-capacity",
                f"a buffer of {size:,} B cannot fit in {self.soc.capacity(space):,} B",
            )
        size, top = align_up(size, BLOCK), self.tops.get(space, 0)
        address = top if address is None else address
        self.tops[space] = max(top, address + size)
        buffer = Region(name, Role.BUFFER, self.site, size, space, address)
        if self.backing and len(data := self.backing(space)[address : address + size]) == size:
            data[:] = POISON
            buffer.data = data
        self.buffers.append(buffer)
        if self.journal.observer:
            self.journal.observer.allocated(self.index, buffer)
        return buffer

    def require_capacity(self, space: Space = Space.UB) -> None:
        used, capacity = self.tops.get(space, 0), self.soc.capacity(space)
        severity = self.breach if used <= capacity else Severity.ERROR
        if used + self.scratch <= capacity or (space, severity) in self._overfull:
            return
        self._overfull.add((space, severity))
        sizes: dict[Site, list[int]] = {}
        for buffer in self.buffers:
            if buffer.space is space:
                sizes.setdefault(buffer.site, []).append(len(buffer.data))
        borrowed = f", and select borrows {self.scratch:,} B" if self.scratch else ""
        self.report(
            "ub-capacity",
            f"by here, buffers take {used:,} B{borrowed}, "
            f"but {self.soc} has {capacity:,} B of {space}",
            help=f"size tiles from host.{space.name.lower()}_size, "
            "counting every buffer of every queue",
            related=[(site, f"{len(each)} × {max(each):,} B") for site, each in sizes.items()],
            severity=severity,
        )

    def retire(self) -> None:
        """Let go of the memory of a core that has ended. Its counts stay."""
        self.ordering.barrier(None)
        self.buffers.clear()
        self.handed_over.clear()
        self.exit_checks.clear()

    def read(self, view: View, footprint: Footprint) -> tuple[Bytes, Undefined | None]:
        region = view.region
        start = view.offset
        if view.lease == region.lease and 0 <= start <= region.defined - footprint.extent:
            if not region.in_gm:
                if hazard := self._timeline.access(region, start, footprint, _READ, self.site):
                    self._report_hazard(region, _READ, hazard)
                return footprint.take(region.data, start), None
            if region.role is _INPUT and not self.journal.observer:  # nothing writes an input
                return footprint.take(region.data, start), None
        if start < 0 or start + footprint.extent > len(region.data):
            return self._read_overrun(view, footprint)
        if region.role is not _INPUT:
            self.touch(view, footprint, _READ)
        elif self.journal.observer:
            self.journal.observer.accessed(region, self._access(start, footprint, _READ, None))
        return region.load(start, footprint)

    def write(
        self,
        view: View,
        footprint: Footprint,
        values: Bytes | None,
        undefined: Undefined | None,
        use: Use = _WRITE,
    ) -> None:
        """`values` is None if they are in place already, which must be within a writable region."""
        region = view.region
        start = view.offset
        if region.role is _INPUT or not 0 <= start <= len(region.data) - footprint.extent:
            assert values is not None
            self._write_overrun(view, footprint, values, undefined, use)
            return
        if region.in_gm or view.lease != region.lease:
            self.touch(view, footprint, use, undefined and undefined.origin)
        elif hazard := self._timeline.access(region, start, footprint, use, self.site):
            self._report_hazard(region, use, hazard)
        region.store(start, footprint, values, undefined)

    def _write_overrun(
        self, view: View, footprint: Footprint, values: Bytes, undefined: Undefined | None, use: Use
    ) -> None:
        inside = self.require_writable(view, footprint, use)
        if self._spill(view.region, view.offset, view.offset + footprint.extent):
            self.write(view, footprint, values, undefined, use)
        elif inside:
            base, lanes, kept = inside
            undefined = undefined and undefined._replace(bits=undefined.bits[kept])
            self.write(base, lanes, values[kept], undefined, use)

    def _spill(self, buffer: Region, start: int, stop: int) -> bool:
        """Where on-chip memory is real, a write past a buffer lands, and spoils its neighbours."""
        if buffer.in_gm or self.backing is None or start < 0 or buffer not in self.buffers:
            return False
        low, high = buffer.address + len(buffer.data), buffer.address + stop
        if high > len(memory := self.backing(buffer.space)):
            return False
        origin = Origin(self.site, f"{self.instruction.name} runs over into this buffer")
        for other in self.buffers:
            if other.space is buffer.space:
                other.spoil(
                    max(low, buffer.address + start) - other.address, high - other.address, origin
                )
        buffer.grow(memory[buffer.address : high])
        return True

    def require_writable(
        self, view: View, footprint: Footprint, use: Use = _WRITE
    ) -> tuple[View, Lanes, Any] | None:
        """Report a write to an input, or one that leaves its region. Gives the part that may be."""
        if view.region.role is not _INPUT:
            return self._overrun(view, footprint, use)
        self.report(
            "input-written",
            f"{self.instruction.name} writes to the input {view.region.name}",
            help="write to an output, or ask for a workspace in the plan",
            byte_range=(view.offset, view.offset + footprint.extent),
        )
        return None

    def touch(
        self, view: View, footprint: Footprint, use: Use, origin: Origin | None = None
    ) -> None:
        """Check that an access inside a region may happen now, and record it."""
        region = view.region
        if view.lease != region.lease:
            self._report_stale(view, footprint)
        if hazard := self._timeline.access(region, view.offset, footprint, use, self.site):
            self._report_hazard(region, use, hazard)
        if region.in_gm:
            self.record(region, self._access(view.offset, footprint, use, origin))

    def record(self, region: Region, access: Access) -> None:
        self.traffic[region].record(access)
        if self.journal.observer:
            self.journal.observer.accessed(region, access)

    def _access(self, start: int, footprint: Footprint, use: Use, origin: Origin | None) -> Access:
        scalar = self.instruction.pipe is _S
        return Access(self.index, use, start, footprint, self.site, scalar, origin)

    def _report_stale(self, view: View, footprint: Footprint) -> None:
        site, action = self.handed_over[view.region]
        self.report(
            "queue-misuse",
            f"{self.instruction.name} uses a buffer that was {action}",
            help="use a buffer only after alloc or dequeue, and before enqueue or free",
            related=[(site, f"{action} here")],
            byte_range=(view.offset, view.offset + footprint.extent),
        )

    def _report_hazard(self, region: Region, use: Use, hazard: Hazard) -> None:
        pipe, earlier = self.instruction.pipe, hazard.pipe
        pair = f"(Pipe.{earlier}, Pipe.{pipe})"
        self.report(
            "missing-sync",
            f"{self.instruction.name} {use.value} {span(hazard.byte_range)} of {region.name} on "
            f"{pipe}, but nothing makes it wait for {earlier}, which {hazard.use.value} them",
            help=f"put core.barrier(Pipe.{pipe}) between the two"
            if pipe is earlier
            else f"put core.sync{pair} between the two, or pass the buffer through a queue",
            related=[(hazard.site, f"{earlier} {hazard.use.value} them here")],
            byte_range=hazard.byte_range,
        )

    def _read_overrun(self, view: View, footprint: Footprint) -> tuple[Bytes, Undefined]:
        inside = self._overrun(view, footprint, _READ)
        values = np.full(footprint.size, POISON, np.uint8)
        bits = np.full(footprint.size, 0xFF, np.uint8)
        if inside:
            base, lanes, kept = inside
            values[kept], undefined = self.read(base, lanes)
            bits[kept] = undefined.bits if undefined else 0
        return values, Undefined(bits, Origin(self.site, f"read from outside {view.region.name}"))

    def _overrun(
        self, view: View, footprint: Footprint, use: Use
    ) -> tuple[View, Lanes, Any] | None:
        """Report an access that leaves its region, and give the part of it that does not."""
        region, start = view.region, view.offset
        size, stop = len(region.data), start + footprint.extent
        harmless = region.in_gm and use is _READ and start >= 0 and stop <= align_up(size, BLOCK)
        # On chip it reads a neighbour. That counts as junk, which is found if it is ever used.
        idle = not region.in_gm and use is _READ and start >= 0 and size > 0
        idle = idle and region.address + stop <= self.soc.capacity(region.space)
        where = f"{-start:,} B before its start" if start < 0 else f"{stop - size:,} B past its end"
        self.report(
            "gm-out-of-bounds" if region.in_gm else "ub-out-of-bounds",
            f"{self.instruction.name} {use.value} {span((start, stop))} of {region.name} "
            f"({size:,} B): {where}",
            help="shorten the last tile to what is left, and copy it with dma.copy_pad"
            if region.in_gm
            else "make the buffer larger, or the count smaller",
            related=[] if region.in_gm else [(region.site, "the buffer is declared here")],
            severity=Severity.WARNING if harmless else self.breach if idle else Severity.ERROR,
            byte_range=(start, min(stop, 0)) if start < 0 else (max(start, size), stop),
        )
        if footprint.size > _WILD:
            raise Halt
        if stop <= 0 or start >= size:
            return None
        addresses = footprint.addresses() + start
        kept = (addresses >= 0) & (addresses < size)
        if not kept.any():
            return None
        return View(region, 0, view.dtype, view.lease), Lanes(addresses[kept], 1), kept
