"""The process that kernels run in. It is kept between launches, as a fork takes some 10 ms.

Tensors cross through the arena's shared pages. The child launches on a copy of the parent's device,
and sends back what that leaves behind.
"""

from __future__ import annotations

import mmap
import os
import pickle
import tempfile
import weakref
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import lru_cache, partial
from pathlib import Path
from typing import IO, Any, NamedTuple

from opkit.ascendc.child import Child, Crash
from opkit.ascendc.kernel.arena import Arena
from opkit.ascendc.kernel.arguments import Arguments
from opkit.ascendc.kernel.bridge import Bridge
from opkit.ascendc.kernel.dialect import spoken
from opkit.device.core import AiCore
from opkit.device.journal import Journal, Observer, located, span
from opkit.device.launch import Launch
from opkit.device.memory import Region, Role, Site
from opkit.device.traffic import Access
from opkit.spec.findings import Finding
from opkit.spec.socs import CoreKind, Soc, Space

_SLOTS, _ROOM = 32, 64 << 20
"""The least that an arena has, so that most launches fit the one that is there."""
_MOST_KEPT = 256 << 20
"""A worker that holds more bytes of tensors than this ends with its launch."""

_idle: dict[tuple[int, str], Worker] = {}
"""By process, as one that is forked must not use its parent's, and by SoC."""
_bridge_to = lru_cache(maxsize=64)(Bridge)


@contextmanager
def worker_for(soc: Soc, slots: int, room: int) -> Iterator[Worker]:
    """One that no other thread has, with an empty arena of at least that size."""
    worker = _idle.pop(key := (os.getpid(), soc.name), None)
    if worker is None or worker.arena.slots < slots or worker.arena.room < room:
        worker = Worker(Arena(soc, max(slots, _SLOTS), max(room, _ROOM)))
    yield worker
    worker.arena.clear()
    if worker.arena.resident <= _MOST_KEPT:
        _idle[key] = worker


class _Order(NamedTuple):
    """What the child is sent. Here and in the outcome, a tensor goes by its slot in the arena."""

    library: Path
    arguments: Arguments
    cores: int
    kind: CoreKind
    auto_sync: bool
    entry: Site
    is_observed: bool
    tensors: list[tuple[str, Role, int, int, bool]]
    """The name, the role, the size, the bytes that are defined, and whether it is optional."""


class _Outcome(NamedTuple):
    ended: bool
    findings: list[Finding]
    accesses: dict[int, list[tuple[Any, ...]]]
    """As plain tuples, which pickle several times as fast as an Access."""
    issued: dict[int, list[int]]
    observed: list[tuple[int, Access]]
    allocated: list[tuple[int, str, Site, int, Space, int]]


class Worker:
    def __init__(self, arena: Arena) -> None:
        self.arena = arena
        # These two outlive a crash: the findings so far, and the core that is running.
        self._found = tempfile.TemporaryFile("w+b", 0)  # noqa: SIM115
        self._core = memoryview(mmap.mmap(-1, 4)).cast("i")
        weakref.finalize(self, self._found.close)
        serve = partial(_serve, arena, self._found, self._core)
        self._child = Child(serve, "the kernel", [self._found])

    def launch(self, library: Path, device: Launch, arguments: Arguments, seconds: float) -> bool:
        """Run a kernel on the tensors that have been placed. Returns whether it ran to its end."""
        arena, regions = self.arena, [region for region, _ in self.arena.tensors]
        for slot, region in enumerate(regions):
            defined = region.data[: region.defined]
            arena.memory_at(slot, len(region.data))[: len(defined)] = defined
        order = _Order(
            library,
            arguments,
            device.count,
            device.kind,
            device.auto_sync,
            device.entry,
            device.journal.observer is not None,
            [(r.name, r.role, len(r.data), r.defined, r in device.optional) for r in regions],
        )
        self._core[0] = 0
        if self._found.tell():
            self._found.truncate(self._found.seek(0))
        try:
            outcome = self._child.call(order, seconds, located(device.entry))
        except Crash as crash:
            last = replace(_explained(crash, arena), core=self._core[0])
            outcome = _Outcome(False, [*_read(self._found), last], {}, {}, [], [])
        else:
            for slot, region in enumerate(regions):
                if region.role is Role.OUTPUT:
                    region.data[:] = arena.memory_at(slot, len(region.data))
        _take_over(outcome, device, regions)
        return outcome.ended


def _serve(arena: Arena, found: IO[bytes], core: memoryview, order: _Order) -> _Outcome:
    device = Launch(arena.soc, order.cores, order.auto_sync, order.entry, None, order.kind)
    arena.clear()
    for slot, (name, role, size, defined, is_optional) in enumerate(order.tensors):
        arena.place(region := device.tensor(name, role, arena.memory_at(slot, size)))
        region.defined = defined
        if is_optional:
            device.optional.add(region)
    arena.guard()
    recorder = _Recorder(arena)
    device.journal = _Relay(recorder if order.is_observed else None, found)
    tell = partial(core.__setitem__, 0)
    return _Outcome(
        _bridge_to(order.library).run(device, arena, order.arguments, tell),
        device.journal.findings,
        {recorder.slots[r]: list(map(tuple, each.accesses)) for r, each in device.traffic.items()},
        {each.index: each.ordering.issued for each in device.finished},
        recorder.accesses,
        recorder.buffers,
    )


class _Relay(Journal):
    """Also writes each new finding to a file, which outlives a crash."""

    def __init__(self, observer: Observer | None, file: IO[bytes]) -> None:
        super().__init__(observer)
        self._file = file

    def announce(self, finding: Finding) -> None:
        self._file.write(pickle.dumps(finding))


def _read(file: IO[bytes]) -> Iterator[Finding]:
    size = file.tell()
    file.seek(0)
    while file.tell() < size:
        yield pickle.load(file)


class _Recorder(Observer):
    def __init__(self, arena: Arena) -> None:
        self.slots = {region: slot for slot, (region, _) in enumerate(arena.tensors)}
        self.accesses: list[tuple[int, Access]] = []
        self.buffers: list[tuple[int, str, Site, int, Space, int]] = []

    def accessed(self, region: Region, access: Access) -> None:
        self.accesses.append((self.slots[region], access))

    def allocated(self, core: int, buffer: Region) -> None:
        size = len(buffer.data)
        self.buffers.append((core, buffer.name, buffer.site, size, buffer.space, buffer.address))


def _take_over(outcome: _Outcome, device: Launch, regions: Sequence[Region]) -> None:
    """Leave the parent's device as the child's was."""
    journal = device.journal
    for slot, accesses in outcome.accesses.items():
        device.traffic[regions[slot]].accesses = list(map(Access._make, accesses))
    for index, issued in outcome.issued.items():
        core = AiCore(index, device.soc, device.auto_sync, journal, {}, device.entry)
        core.ordering.issued = issued
        device.finished.append(core)
    if observer := journal.observer:
        for index, name, site, size, space, address in outcome.allocated:
            observer.allocated(index, Region(name, Role.BUFFER, site, size, space, address))
        for slot, access in outcome.observed:
            observer.accessed(regions[slot], access)
    for finding in outcome.findings:
        journal.adopt(spoken(finding))


def _explained(crash: Crash, arena: Arena) -> Finding:
    """A signal from a guard page is an access out of bounds."""
    finding, address = crash.findings[0], crash.address or 0
    if in_gm := arena.tensor_at(address):
        rule, name, size, offset = "gm-out-of-bounds", in_gm[0].name, len(in_gm[0].data), in_gm[1]
    elif on_chip := arena.space_at(address):
        rule, name, offset = "ub-out-of-bounds", str(on_chip[0]), on_chip[1]
        size = arena.soc.capacity(on_chip[0])
    else:
        return finding
    byte_range = offset, offset + 1
    message = f"a raw pointer reaches {span(byte_range)} of {name} ({size:,} B)"
    return replace(finding, rule=rule, message=message, byte_range=byte_range)
