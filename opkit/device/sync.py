"""Flags, barriers and queues within one core, and the state that a kernel must not leave behind."""

from __future__ import annotations

from collections import deque
from collections.abc import Collection, Iterable
from functools import lru_cache

from opkit.device.core import AiCore
from opkit.device.memory import Origin, Region, Site, View
from opkit.device.ordering import Clock
from opkit.device.pipes import Pipe
from opkit.spec.socs import BLOCK, Space
from opkit.spec.structs import align_up

EVENTS = 8
"""Event ids for each pair of pipes. Every buffer of a queue needs one."""


def set_flag(core: AiCore, source: Pipe, target: Pipe, event: int) -> None:
    flag = _flag(core, source, target, event)
    if flag in core.flags:
        core.report(
            "flag-misuse",
            f"{_flag_name(flag)} is set again before anything waited for it",
            help="wait for it first, or use another event id",
            related=[(core.flags[flag][0][1], "first set here")],
        )
    core.flags.setdefault(flag, []).append((core.ordering.signal(source), core.site))


def wait_flag(core: AiCore, source: Pipe, target: Pipe, event: int) -> None:
    flag = _flag(core, source, target, event)
    if flag not in core.flags:
        core.halt(
            "deadlock",
            f"{target} waits for {_flag_name(flag)}, which is not set",
            help="set the flag on every path that leads here",
        )
    core.ordering.wait(target, core.flags[flag].pop(0)[0])
    if not core.flags[flag]:
        del core.flags[flag]


def free_event(core: AiCore, source: Pipe, target: Pipe) -> int:
    """An event id that is not in use, as FetchEventID gives."""
    return next((event for event in range(EVENTS) if (source, target, event) not in core.flags), 0)


def barrier(core: AiCore, pipe: Pipe | None) -> None:
    if pipe is Pipe.S:
        core.report("flag-misuse", "the scalar pipe takes no barrier", help="it is always in order")
    if pipe is not None:
        core.require_pipe(pipe, "the barrier")
    core.ordering.barrier(pipe if pipe is None else Pipe(pipe))


def _flag(core: AiCore, source: Pipe, target: Pipe, event: int) -> tuple[Pipe, Pipe, int]:
    core.require_range("the event id", event, 0, EVENTS - 1)
    core.require_pipe(source, "the flag")
    core.require_pipe(target, "the flag")
    if source is target:
        message = f"a flag joins two pipes, but both are {source}"
        core.report("flag-misuse", message, help=f"use core.barrier(Pipe.{source})")
    return source, target, event


def _flag_name(flag: tuple[Pipe, Pipe, int]) -> str:
    return "flag {}_{} {}".format(*flag)


_FREE, _HELD, _QUEUED = "free", "held", "queued"


@lru_cache(maxsize=256)
def _garbage(site: Site) -> Origin:
    return Origin(site, "a buffer holds garbage when it is allocated")


class _Slot:
    __slots__ = ("allocated", "clock", "lease", "region", "state")

    def __init__(self, region: Region) -> None:
        self.region = region
        self.state = _FREE
        self.clock: Clock | None = None
        self.allocated: Site = region.site
        self.lease = 0


class BufferQueue:
    """Rotating buffers that pass from a producer pipe to a consumer. It orders no other pipe."""

    def __init__(
        self,
        core: AiCore,
        name: str,
        producer: Pipe,
        consumer: Pipe,
        size: int,
        buffers: int,
        space: Space = Space.UB,
        address: int | None = None,
    ) -> None:
        core.require_range("a queue's number of buffers", buffers, 1, EVENTS)
        self.core, self.producer, self.consumer = core, producer, consumer
        pitch = align_up(size, BLOCK)
        starts = (None if address is None else address + i * pitch for i in range(buffers))
        self._slots = [_Slot(core.allocate(name, size, space, start)) for start in starts]
        core.require_pipe(producer, "the queue")
        core.require_pipe(consumer, "the queue")
        self._queued: deque[_Slot] = deque()
        self._cursor = 0
        self.keeps = False
        """Whether a kernel may rely on what a buffer held when it was freed."""
        core.exit_checks.append(self._report_leaks)
        core.require_capacity(space)
        if (alike := sum(buffer.name == name for buffer in core.buffers)) > EVENTS:
            core.report(
                "queue-misuse",
                f"queues from {producer} to {consumer} have {alike} buffers, "
                f"but there are only {EVENTS} event ids for them",
                help="give some of them buffers=1, or let two tensors share a queue",
                severity=core.breach,
            )

    def alloc(self) -> Region:
        core, slots = self.core, self._slots
        for _ in slots:
            slot = slots[self._cursor]
            self._cursor = (self._cursor + 1) % len(slots)
            if slot.state is _FREE:
                break
        else:
            core.halt(
                "deadlock",
                "alloc waits for a free buffer, but this queue has none and nothing can free one",
                help="free each buffer when you are done with it",
                related={slot.allocated: "allocated here, and not freed" for slot in slots}.items(),
            )
        if slot.clock:
            core.ordering.wait(self.producer, slot.clock)
        slot.state, slot.allocated = _HELD, core.site
        slot.region.lease = slot.lease = slot.lease + 1
        if not self.keeps:
            slot.region.forget(_garbage(core.site))
        return slot.region

    def enqueue(self, view: View, producer: Pipe | None = None) -> None:
        """Here and in `dequeue`, a pipe that is given stands in for the queue's own."""
        if slot := self._hand_over(view, "enqueue", "enqueued", producer or self.producer):
            slot.state = _QUEUED
            self._queued.append(slot)

    def dequeue(self, consumer: Pipe | None = None) -> Region:
        if not self._queued:
            advice = "enqueue a buffer on every path that leads here"
            self.core.halt("deadlock", "dequeue waits on an empty queue", help=advice)
        slot = self._queued.popleft()
        assert slot.clock
        self.core.ordering.wait(consumer or self.consumer, slot.clock)
        slot.state, slot.region.lease = _HELD, slot.lease
        self.core.handed_over[slot.region] = slot.allocated, "freed, and allocated again"
        return slot.region

    def free(self, view: View) -> bool:
        if slot := self._hand_over(view, "free", "freed", self.consumer):
            slot.state = _FREE
        return slot is not None

    def counts(self) -> tuple[int, int]:
        """How many buffers are in the queue, and how many are free."""
        return len(self._queued), sum(slot.state is _FREE for slot in self._slots)

    def drain(self) -> None:
        """Make the producer wait until the consumer has finished with every buffer that is free."""
        for slot in self._slots:
            if slot.state is _FREE and slot.clock:
                self.core.ordering.wait(self.producer, slot.clock)

    def uses(self, buffers: Collection[Region]) -> bool:
        return any(slot.region in buffers for slot in self._slots)

    def _hand_over(self, view: View, call: str, action: str, pipe: Pipe) -> _Slot | None:
        core, region = self.core, view.region
        for slot in self._slots:
            if slot.region is region:
                break
        else:
            related = [(region.site, "it comes from here")]
            message = f"{call} of a buffer from outside this queue"
            core.report("queue-misuse", message, related=related)
            return None
        if view.lease != region.lease:
            site, earlier = core.handed_over[region]
            message = f"{call} of a buffer that was already {earlier}"
            core.report("queue-misuse", message, related=[(site, f"{earlier} here")])
            return None
        slot.clock, region.lease = core.ordering.signal(pipe), -1
        core.handed_over[region] = core.site, action
        return slot

    def _report_leaks(self) -> None:
        for slot in self._slots:
            if slot.state is not _FREE:
                self.core.site = slot.allocated
                end = "dequeued" if slot.state is _QUEUED else "freed"
                message = f"the buffer allocated here is never {end}"
                self.core.report("queue-misuse", message, help="give it back with free()")


def release(core: AiCore, queues: Iterable[BufferQueue], buffers: Collection[Region]) -> None:
    """Let go of some buffers, so that others can have their memory."""
    for queue in queues:
        if queue.uses(buffers):
            queue.drain()
    core.buffers[:] = (buffer for buffer in core.buffers if buffer not in buffers)


def report_leftovers(core: AiCore) -> None:
    """Report the state that the next kernel on this core would inherit."""
    for check in core.exit_checks:
        check()
    for flag, sets in core.flags.items():
        core.site = sets[-1][1]
        message = f"{_flag_name(flag)} is still set when the kernel ends"
        core.report("flag-misuse", message, help="wait for it, or the next kernel's wait will pass")
    if core.atomic:
        mode, _, core.site = core.atomic
        message = f"atomic {mode} is still on when the kernel ends"
        core.report("atomic-left-on", message, help="call core.atomic_off() after the last copy")
    if core.saturating:
        core.site = core.saturating
        message = "saturating mode is still on when the kernel ends"
        core.report("atomic-left-on", message, help="call core.saturate(False) when you are done")
