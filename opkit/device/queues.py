"""Queues: buffers that pass from one pipe to another, with the flags that order them."""

from __future__ import annotations

from collections import deque
from collections.abc import Collection, Iterable
from functools import lru_cache
from itertools import cycle, islice

from opkit.device.core import AiCore
from opkit.device.memory import Origin, Region, Site, View
from opkit.device.ordering import Clock, Timeline
from opkit.device.pipes import Pipe
from opkit.device.sync import EVENTS
from opkit.spec.socs import BLOCK, Space
from opkit.spec.structs import align_up

_FREE, _HELD, _QUEUED = "freed", "held", "enqueued"
_REUSED = "freed, and allocated again"


@lru_cache(maxsize=256)
def _garbage(site: Site) -> Origin:
    return Origin(site, "a buffer holds garbage when it is allocated")


class _Slot:
    __slots__ = ("allocated", "clock", "lease", "region", "state")

    def __init__(self, region: Region) -> None:
        self.region = region
        self.state = _FREE
        self.clock: Clock = []
        """What its next holder has to wait for."""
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
        self.core = core
        pitch = align_up(size, BLOCK)
        starts = (None if address is None else address + i * pitch for i in range(buffers))
        regions = [core.allocate(name, size, space, start) for start in starts]
        self._slots = {region: _Slot(region) for region in regions}
        self._turns = cycle(self._slots.values())
        self._producer = core.timeline(producer, "the queue")
        self._consumer = core.timeline(consumer, "the queue")
        self._queued: deque[_Slot] = deque()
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
        slot, site = next(self._turns), self.core.site
        if slot.state is not _FREE:
            slot = self._next_free()
        if slot.clock:
            self._producer.wait(slot.clock)
        region = slot.region
        slot.state = _HELD
        slot.allocated = site
        region.lease = slot.lease = slot.lease + 1
        if not self.keeps:
            region.forget(_garbage(site))
        return region

    def _next_free(self) -> _Slot:
        turns = islice(self._turns, len(self._slots))
        if not (slot := next((slot for slot in turns if slot.state is _FREE), None)):
            held = dict.fromkeys(each.allocated for each in self._slots.values())
            self.core.halt(
                "deadlock",
                "alloc waits for a free buffer, but this queue has none and nothing can free one",
                help="free each buffer when you are done with it",
                related=[(site, "allocated here, and not freed") for site in held],
            )
        return slot

    def enqueue(self, view: View, producer: Pipe | None = None) -> None:
        """Here and in `dequeue`, a pipe that is given stands in for the queue's own."""
        sender = self._producer if producer is None else self.core.timeline(producer, "the queue")
        if slot := self._hand_over(view, _QUEUED, sender):
            self._queued.append(slot)

    def dequeue(self, consumer: Pipe | None = None) -> Region:
        if not self._queued:
            advice = "enqueue a buffer on every path that leads here"
            self.core.halt("deadlock", "dequeue waits on an empty queue", help=advice)
        slot = self._queued.popleft()
        receiver = self._consumer if consumer is None else self.core.timeline(consumer, "the queue")
        receiver.wait(slot.clock)
        region = slot.region
        slot.state = _HELD
        region.lease = slot.lease
        self.core.handed_over[region] = slot.allocated, _REUSED
        return region

    def pass_on(self, view: View) -> Region:
        """Enqueue and then dequeue. As a rule the same buffer comes out, and only flags pass."""
        region = view.region
        if self._queued or view.lease != region.lease or region not in self._slots:
            self.enqueue(view)
            return self.dequeue()
        self._consumer.follow(self._producer)
        self.core.handed_over[region] = self._slots[region].allocated, _REUSED
        return region

    def free(self, view: View) -> bool:
        return self._hand_over(view, _FREE, self._consumer) is not None

    def counts(self) -> tuple[int, int]:
        """How many buffers are in the queue, and how many are free."""
        return len(self._queued), sum(slot.state is _FREE for slot in self._slots.values())

    def drain(self) -> None:
        """Make the producer wait until the consumer has finished with every buffer that is free."""
        for slot in self._slots.values():
            if slot.state is _FREE and slot.clock:
                self._producer.wait(slot.clock)

    def uses(self, buffers: Collection[Region]) -> bool:
        return any(region in buffers for region in self._slots)

    def _hand_over(self, view: View, state: str, sender: Timeline) -> _Slot | None:
        region = view.region
        slot = self._slots.get(region)
        if slot is None or view.lease != region.lease:
            self._refuse(region, "free" if state is _FREE else "enqueue")
            return None
        slot.state = state
        slot.clock = sender.signal()
        region.lease = -1
        self.core.handed_over[region] = self.core.site, state
        return slot

    def _refuse(self, region: Region, call: str) -> None:
        if region in self._slots:
            site, earlier = self.core.handed_over[region]
            which, note = f"that was already {earlier}", f"{earlier} here"
        else:
            site, which, note = region.site, "from outside this queue", "it comes from here"
        self.core.report("queue-misuse", f"{call} of a buffer {which}", related=[(site, note)])

    def _report_leaks(self) -> None:
        for slot in self._slots.values():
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
