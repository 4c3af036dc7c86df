"""Whether the accesses of one core's pipes are ordered.

Each pipe numbers its instructions, and knows for every pipe the highest number that is certain to
be complete before its own next instruction starts. Flags and barriers pass that knowledge on. Two
accesses conflict if they share bytes, one of them writes, and the later pipe does not know of the
earlier instruction.
"""

from __future__ import annotations

from collections.abc import Collection, Iterator
from enum import Enum
from itertools import chain
from typing import NamedTuple

from opkit.device.footprints import Footprint, first_shared
from opkit.device.memory import Region, Site
from opkit.device.pipes import Pipe

Clock = list[int]
_S, _V = Pipe.S, Pipe.V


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

    An access retires the earlier one with the same footprint, and a search stops at the first that
    is ordered, so a loop over tiles costs the same on every turn.
    """

    __slots__ = (
        *("footprint", "high", "last", "low", "older"),
        *("pipe", "place", "rivals", "site", "start", "use"),
    )

    def __init__(self, pipe: Pipe, use: Use, start: int, footprint: Footprint, site: Site) -> None:
        self.pipe, self.place, self.use = pipe, int(pipe), use
        self.start, self.footprint, self.last, self.site = start, footprint, 0, site
        """The newest access. `last` is the number of its instruction."""
        self.older: dict[tuple[int, Footprint], tuple[int, Site]] = {}
        self.low, self.high = start, start + footprint.extent
        """Bounds on the accesses that may still be running, as their own pipe sees it."""
        self.rivals: list[_Trail] = []
        """The region's trails that an access of this kind may have to wait for."""

    def move(self, start: int, footprint: Footprint, complete: int) -> None:
        """Begin an access to other bytes than the newest."""
        stop, older = start + footprint.extent, self.older
        if self.last <= complete:
            self.low, self.high = start, stop
        else:
            if start < self.low:
                self.low = start
            if stop > self.high:
                self.high = stop
        older.pop((start, footprint), None)
        older[self.start, self.footprint] = self.last, self.site
        self.start, self.footprint = start, footprint

    def newest_first(self) -> Iterator[tuple[tuple[int, Footprint], tuple[int, Site]]]:
        newest = (self.start, self.footprint), (self.last, self.site)
        return chain((newest,), reversed(self.older.items()))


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

    def access(
        self, region: Region, start: int, footprint: Footprint, use: Use, site: Site
    ) -> Hazard | None:
        """Record an access by the latest instruction."""
        try:
            own = self.trails[region, use]
        except KeyError:
            own = self.trails[region, use] = _Trail(self.pipe, use, start, footprint, site)
            self._ordering.introduce(region, own)
        hazard = None
        for rival in own.rivals:
            if rival.last > self.known[rival.place]:
                hazard = self._search(rival, start, footprint) or hazard
        if start != own.start or footprint is not own.footprint:
            own.move(start, footprint, self.known[self.place])
        own.last = self.issued
        own.site = site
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
        is_own = trail.pipe is self.pipe
        if is_own and (start >= trail.high or start + footprint.extent <= trail.low):
            return None
        complete, ordering = self.known[trail.place], self._ordering
        for (their_start, theirs), (number, site) in trail.newest_first():
            if number <= complete:
                break
            if is_own and number == self.issued:
                continue  # another operand of this very instruction
            if shared := first_shared(footprint, start, theirs, their_start):
                if ordering.auto_sync and _S in (self.pipe, trail.pipe):
                    ordering.sync(trail.pipe, self.pipe)  # the flags that the compiler adds
                    break
                return Hazard(trail.pipe, trail.use, site, shared)
        return None


class _ScalarTimeline(Timeline):
    """It issues every instruction, so when it stalls, all later work waits."""

    __slots__ = ()

    def wait(self, clock: Clock) -> None:
        for timeline in self._ordering.timelines.values():
            Timeline.wait(timeline, clock)


class Ordering:
    """The timelines of one core."""

    def __init__(self, auto_sync: bool, pipes: Collection[Pipe], orders_vector: bool) -> None:
        self.auto_sync = auto_sync
        self._in_order = (_S, _V) if auto_sync or orders_vector else (_S,)
        """The pipes on which each instruction is complete before the next one starts."""
        places = tuple(sorted(map(int, pipes)))
        self.timelines = {
            pipe: (_ScalarTimeline if pipe is _S else Timeline)(self, pipe, places)
            for pipe in pipes
        }
        self._trails: dict[Region, list[_Trail]] = {}

    @property
    def issued(self) -> list[int]:
        """How many instructions each pipe has had."""
        return [self.timelines[pipe].issued if pipe in self.timelines else 0 for pipe in Pipe]

    @issued.setter
    def issued(self, counts: list[int]) -> None:
        for pipe, timeline in self.timelines.items():
            timeline.issued = counts[pipe]

    def sync(self, source: Pipe, target: Pipe) -> None:
        """Make later work on `target` follow the work so far on `source`, if the core has it."""
        if source in self.timelines:
            self.timelines[target].wait(self.timelines[source].signal())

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
        for other in others:
            if self._can_overtake(trail, other):
                trail.rivals.append(other)
            if other is not trail and self._can_overtake(other, trail):
                other.rivals.append(trail)

    def _can_overtake(self, later: _Trail, earlier: _Trail) -> bool:
        if later.use is earlier.use and later.use is not _WRITE:
            return False
        if earlier.pipe is _S and earlier.use is _READ:
            return False  # it has its value before any later instruction is issued
        return later.pipe is not earlier.pipe or later.pipe not in self._in_order
