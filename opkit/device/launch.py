"""One launch: tensors in GM, the cores that run on them, and the checks that need all of them."""

from __future__ import annotations

from collections.abc import Callable
from contextvars import copy_context
from typing import TYPE_CHECKING

import numpy as np

from opkit.device.arithmetic import Array
from opkit.device.core import AiCore
from opkit.device.footprints import Bytes
from opkit.device.journal import Halt, Journal, Observer, span
from opkit.device.memory import Region, Role, Site
from opkit.device.sync import report_leftovers
from opkit.device.traffic import Traffic
from opkit.spec.findings import Severity
from opkit.spec.socs import CoreKind, Soc
from opkit.spec.words import counted

if TYPE_CHECKING:
    from greenlet import greenlet

MAX_BLOCKS = 65_535


class Launch:
    """Runs cores in turn on the calling thread.

    A core that meets a barrier brings the others to it as greenlets, so a kernel without barriers
    is a plain call that debuggers and tracebacks see through.
    """

    def __init__(
        self,
        soc: Soc,
        cores: int,
        auto_sync: bool,
        entry: Site,
        observer: Observer | None = None,
        kind: CoreKind = CoreKind.VECTOR,
    ) -> None:
        self.kind = kind
        self.soc = soc
        self.count = cores
        self.auto_sync = auto_sync
        self.entry = entry
        self.journal = Journal(observer)
        self.traffic: dict[Region, Traffic] = {}
        self.optional: set[Region] = set()
        """The outputs that a kernel may leave wholly unwritten."""
        self.finished: list[AiCore] = []
        self.running: int | None = None
        self.polls = False
        """Whether cores wait for each other by reading GM over and over. That hides their order."""
        self._waiting: list[AiCore] = []
        self._others: dict[int, greenlet] = {}
        self._kernel: Callable[[AiCore], None]

    def tensor(self, name: str, role: Role, contents: Bytes | int) -> Region:
        """Place a tensor in GM: an input's bytes, or a number of unwritten ones."""
        region = Region(name, role, self.entry, contents)
        if role is not Role.INPUT:
            self.traffic[region] = Traffic(region)
        return region

    def run(self, kernel: Callable[[AiCore], None]) -> bool:
        """Run the kernel on every core. Returns whether it ran to its end."""

        self._kernel = kernel
        try:
            with np.errstate(all="ignore"):
                for index in range(self.count):
                    self._run_core(index)
                    if self._others:
                        break
                while not all(other.dead for other in self._others.values()):
                    self._resume_others()
        except Halt:
            return False
        finally:
            for other in self._others.values():
                other.throw()
            del self._kernel  # it refers to this launch, whose tensors would await a collection
        self._settle()
        for traffic in self.traffic.values():
            if traffic.region.role is Role.OUTPUT:
                self._check_output(traffic)
        return True

    def _run_core(self, index: int) -> None:
        core = AiCore(
            index, self.soc, self.auto_sync, self.journal, self.traffic, self.entry, self.kind
        )
        self.running = index
        self._kernel(core)
        report_leftovers(core)
        core.retire()
        self.finished.append(core)

    def sync_all(self, core: AiCore) -> None:
        """Wait until every core is here."""
        core.ordering.barrier(None)
        if self.count > (limit := self.soc.cores(self.kind)):
            core.halt(
                "deadlock",
                f"sync_all waits for {self.count} blocks, but only {limit} can "
                f"run at once on {self.soc}",
                help=f"plan at most host.{'cube_' * (self.kind is CoreKind.CUBE)}cores",
            )
        self._waiting.append(core)
        self._require_all_running()
        if core.index in self._others:
            self.give_way(core)
            return
        while len(self._waiting) < self.count:
            self.give_way(core)
        self._waiting.clear()
        self._settle()

    def give_way(self, core: AiCore) -> None:
        """Let every other core that can do so run, until it too has to wait."""
        from greenlet import getcurrent, greenlet

        if core.index in self._others:
            parent = getcurrent().parent
            assert parent is not None
            parent.switch()
        else:
            for index in () if self._others else range(core.index + 1, self.count):
                self._others[index] = greenlet(self._run_core)
                self._others[index].gr_context = copy_context()
            self._resume_others()
        self.running = core.index

    def _resume_others(self) -> None:
        waiting = {core.index for core in self._waiting}
        for index, other in self._others.items():
            if not (other.dead or index in waiting):
                other.switch(index)
            self._require_all_running()

    def _require_all_running(self) -> None:
        if self._waiting and self.finished:
            self._waiting[0].halt(
                "deadlock",
                f"sync_all waits for core {self.finished[0].index}, which has ended",
                help="call sync_all equally often on every core, even on one with no work",
            )

    def _settle(self) -> None:
        for traffic in () if self.polls else self.traffic.values():
            traffic.settle(self.journal)

    def is_absent(self, output: Region) -> bool:
        """Whether it is optional, began with no values, and was given none."""
        if output not in self.optional or output.defined or not len(output.data):
            return False
        return not self.traffic[output].written().any()

    def _check_output(self, traffic: Traffic) -> None:
        region, size = traffic.region, len(traffic.region.data)
        if region.defined == size:
            return
        undefined = np.ones(size, np.bool_) if region.mask is None else region.mask != 0
        undefined[: region.defined] = False
        if not undefined.any():
            return
        written = traffic.written().view(np.bool_)
        if missing := int(np.count_nonzero(undefined & ~written)):
            first = _first_run(undefined & ~written)
            before = traffic.writer(first[0] - 1)
            self.journal.add(
                "output-unwritten",
                before.site if before else self.entry,
                f"no core writes {counted(missing, 'byte')} of {region.name} ({size:,} B), "
                f"starting with {span(first)}",
                help="check that the cores' shares cover the output, and that tails round up",
                severity=self.finished[0].breach if self.is_absent(region) else Severity.ERROR,
                core=before.core if before else None,
                byte_range=first,
            )
        if (tainted := undefined & written).any():
            first = _first_run(tainted)
            writer = traffic.writer(first[0])
            assert writer is not None
            self.journal.add(
                "uninitialised-read",
                writer.site,
                f"{span(first)} of {region.name} come from memory that was never written",
                help="write those lanes first, or leave them out of what you reduce or copy out",
                related=[writer.origin] if writer.origin else [],
                core=writer.core,
                byte_range=first,
            )


def _first_run(flags: Array) -> tuple[int, int]:
    start = int(flags.argmax())
    rest = flags[start:]
    return start, start + (len(rest) if rest.all() else int(rest.argmin()))
