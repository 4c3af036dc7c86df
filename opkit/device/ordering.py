"""Whether the accesses of one core's pipes are ordered.

Each pipe numbers its instructions, and knows for every pipe the highest number that is certain to
be complete before its own next instruction starts. Flags and barriers pass that knowledge on. Two
accesses conflict if they share bytes, one of them writes, and the later pipe does not know of the
earlier instruction.
"""

from __future__ import annotations

from collections.abc import Collection
from enum import Enum
from operator import itemgetter
from sys import maxsize
from typing import NamedTuple

from opkit.device.footprints import Footprint, first_shared
from opkit.device.memory import Region, Site
from opkit.device.pipes import Pipe

Clock = list[int]
_S, _V = Pipe.S, Pipe.V
_SHORT_LOG = 64


class Use(Enum):
    READ = "reads"
    WRITE = "writes"
    # Atomic copies. Those of one kind give the same result in any order.
    ADD = "adds to"
    MAX = "takes the maximum with"
    MIN = "takes the minimum with"

    __hash__ = object.__hash__  # Enum's own is written in Python


_READ, _WRITE = Use.READ, Use.WRITE


class Hazard(NamedTuple):
    """An earlier access that nothing orders before the present one."""

    pipe: Pipe
    use: Use
    site: Site
    byte_range: tuple[int, int]


class _Trail:
    """One pipe's accesses of one kind to one region.

    An access retires the earlier ones to the same bytes, and a search stops at the first that is
    ordered, so a loop over tiles costs the same on every turn.
    """

    __slots__ = (
        *("bounded", "high", "last", "log", "low"),
        *("pipe", "place", "rivals", "room", "use"),
    )

    def __init__(self, pipe: Pipe, use: Use) -> None:
        self.pipe, self.place, self.use = pipe, int(pipe), use
        self.log: list[tuple[int, int, Footprint, Site]] = []
        """Oldest first: the instruction's number, where it starts, its footprint and its site."""
        self.last = 0
        """The newest number."""
        self.room = _SHORT_LOG
        self.rivals: list[_Trail] = []
        """The region's trails that an access of this kind may have to wait for."""
        self.low = self.high = self.bounded = 0
        """Bounds on those of the first `bounded` accesses that may still be running."""

    def retire(self) -> None:
        """An instruction need not wait for itself, so the last one retires none before it."""
        newest = {(entry[1], entry[2], entry[0] == self.last): entry for entry in self.log}
        self.log = sorted(newest.values(), key=itemgetter(0))
        self.room, self.bounded = 2 * len(newest) + _SHORT_LOG, 0

    def may_meet(self, start: int, stop: int, complete: int) -> bool:
        """False if nothing after instruction `complete` is near. That number must never fall."""
        log = self.log
        if not self.bounded or log[self.bounded - 1][0] <= complete:
            self.low, self.high = maxsize, 0
        for number, first, footprint, _ in log[self.bounded :]:
            if number > complete:
                if first < self.low:
                    self.low = first
                if first + footprint.extent > self.high:
                    self.high = first + footprint.extent
        self.bounded = len(log)
        return start < self.high and stop > self.low


class Timeline:
    """One pipe of one core: what it has issued, what it knows to be complete, what it touched."""

    __slots__ = ("_ordering", "_places", "issued", "known", "pipe", "place", "trails")

    def __init__(self, ordering: Ordering, pipe: Pipe, places: tuple[int, ...]) -> None:
        self._ordering, self._places = ordering, places
        self.pipe, self.place = pipe, int(pipe)  # a plain int indexes a list faster
        self.issued = 0
        self.known: Clock = [0] * (places[-1] + 1)
        self.trails: dict[tuple[Region, Use], _Trail] = {}

    def signal(self) -> Clock:
        """What is complete once the work issued so far is."""
        clock = self.known.copy()
        clock[self.place] = self.issued
        return clock

    def wait(self, clock: Clock) -> None:
        known = self.known
        for place in self._places:
            if clock[place] > known[place]:
                known[place] = clock[place]

    def follow(self, other: Timeline) -> None:
        """Wait for what another pipe would signal now."""
        self.wait(other.known)
        self.known[other.place] = other.issued

    def access(
        self, region: Region, start: int, footprint: Footprint, use: Use, site: Site
    ) -> Hazard | None:
        """Record an access by the latest instruction."""
        try:
            own = self.trails[region, use]
        except KeyError:
            own = self.trails[region, use] = _Trail(self.pipe, use)
            self._ordering.introduce(region, own)
        hazard = None
        for rival in own.rivals:
            if rival.last > self.known[rival.place]:
                hazard = self._search(rival, start, footprint) or hazard
        own.last = self.issued
        own.log.append((self.issued, start, footprint, site))
        if len(own.log) > own.room:
            own.retire()
        return hazard

    def unfinished(
        self, other: Timeline, region: Region, start: int, footprint: Footprint
    ) -> Hazard | None:
        """An access to some bytes by the `other` pipe that this one has not waited for."""
        for use in Use:
            trail = other.trails.get((region, use))
            if trail and (hazard := self._search(trail, start, footprint)):
                return hazard
        return None

    def _search(self, trail: _Trail, start: int, footprint: Footprint) -> Hazard | None:
        is_own, complete = trail.pipe is self.pipe, self.known[trail.place]
        if is_own and not trail.may_meet(start, start + footprint.extent, complete):
            return None
        for number, their_start, theirs, site in reversed(trail.log):
            if number <= complete:
                break
            if is_own and number == self.issued:
                continue  # another operand of this very instruction
            if shared := first_shared(footprint, start, theirs, their_start):
                if self._ordering.auto_sync and _S in (self.pipe, trail.pipe):
                    self._ordering.sync(trail.pipe, self.pipe)  # the flags that the compiler adds
                    break
                return Hazard(trail.pipe, trail.use, site, shared)
        return None


class Ordering:
    """The timelines of one core."""

    def __init__(self, auto_sync: bool, pipes: Collection[Pipe], orders_vector: bool) -> None:
        self.auto_sync = auto_sync
        self._in_order = (_S, _V) if auto_sync or orders_vector else (_S,)
        """The pipes on which each instruction is complete before the next one starts."""
        places = tuple(sorted(map(int, pipes)))
        self.timelines = {pipe: Timeline(self, pipe, places) for pipe in pipes}
        self._trails: dict[Region, list[_Trail]] = {}

    @property
    def issued(self) -> list[int]:
        """How many instructions each pipe has had."""
        return [self.timelines[pipe].issued if pipe in self.timelines else 0 for pipe in Pipe]

    @issued.setter
    def issued(self, counts: list[int]) -> None:
        for pipe, timeline in self.timelines.items():
            timeline.issued = counts[pipe]

    def wait(self, pipe: Pipe, clock: Clock) -> None:
        """The scalar pipe issues every instruction, so when it stalls, all later work waits."""
        for timeline in self.timelines.values() if pipe is _S else (self.timelines[pipe],):
            timeline.wait(clock)

    def sync(self, source: Pipe, target: Pipe) -> None:
        """Make later work on `target` follow the work so far on `source`, if the core has it."""
        if source in self.timelines:
            self.wait(target, self.timelines[source].signal())

    def barrier(self, pipe: Pipe | None) -> None:
        """Finish the work of one pipe, or of all."""
        if pipe is None:
            issued = self.issued
            for timeline in self.timelines.values():
                timeline.known = issued[: len(timeline.known)]
                timeline.trails.clear()
            self._trails.clear()
        elif pipe in self.timelines:
            timeline = self.timelines[pipe]
            timeline.known[pipe] = timeline.issued

    def introduce(self, region: Region, trail: _Trail) -> None:
        """Make a new trail and those that it can conflict with each other's rivals."""
        others = self._trails.setdefault(region, [])
        others.append(trail)
        pipe, use = trail.pipe, trail.use
        for other in others:
            if (other.use is use and use is not _WRITE) or (
                other.pipe is pipe and pipe in self._in_order
            ):
                continue
            # A scalar read has its value before any later instruction is issued.
            if not (other.pipe is _S and other.use is _READ):
                trail.rivals.append(other)
            if not (pipe is _S and use is _READ) and other is not trail:
                other.rivals.append(trail)
