"""Whether the accesses of one core's pipes are ordered.

Each pipe numbers its instructions, and knows for every pipe the highest number that is certain to
be complete before its own next instruction starts. Flags and barriers pass that knowledge on. Two
accesses conflict if they share bytes, one of them writes, and the later pipe does not know of the
earlier instruction.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from enum import Enum
from typing import NamedTuple

from opkit.device.footprints import Footprint, first_shared
from opkit.device.memory import Region, Site
from opkit.device.pipes import Pipe

Clock = list[int]
_S, *_AFTER_S = Pipe
_V = Pipe.V


class Use(Enum):
    READ = "reads"
    WRITE = "writes"
    # Atomic copies. Those of one kind give the same result in any order.
    ADD = "adds to"
    MAX = "takes the maximum with"
    MIN = "takes the minimum with"


_WRITE = Use.WRITE


class Hazard(NamedTuple):
    """An earlier access that nothing orders before the present one."""

    pipe: Pipe
    use: Use
    site: Site
    byte_range: tuple[int, int]


class _Trail:
    """One pipe's accesses of one kind to one region, oldest first.

    An access retires the earlier one with the same footprint, and a search stops at the first that
    is ordered, so a loop over tiles costs the same on every turn.
    """

    __slots__ = ("footprint", "high", "last", "low", "older", "pipe", "site", "start", "use")

    def __init__(self, pipe: Pipe, use: Use, start: int, footprint: Footprint, site: Site) -> None:
        self.pipe, self.use = pipe, use
        self.start, self.footprint, self.last, self.site = start, footprint, 0, site
        """The newest access. `last` is the number of its instruction."""
        self.older: dict[tuple[int, Footprint], tuple[int, Site]] = {}
        self.low = self.high = 0
        """Bounds on the accesses that may still be running, as their own pipe sees it."""

    def __reversed__(self) -> Iterator[tuple[tuple[int, Footprint], tuple[int, Site]]]:
        yield (self.start, self.footprint), (self.last, self.site)
        yield from reversed(self.older.items())


class Ordering:
    def __init__(
        self, auto_sync: bool, pipes: int = len(Pipe), orders_vector: bool = False
    ) -> None:
        """Keeps clocks for the first `pipes` pipes."""
        self.auto_sync = auto_sync
        self._orders_vector = orders_vector or auto_sync
        self.issued = [0] * len(Pipe)
        self._numbers = tuple(range(pipes))
        self._known: list[Clock] = [[0] * pipes for _ in range(pipes)]
        self._trails: defaultdict[Region, list[_Trail]] = defaultdict(list)

    def issue(self, pipe: Pipe) -> None:
        number = self.issued[pipe] = self.issued[pipe] + 1
        if pipe is _S or (pipe is _V and self._orders_vector):
            self._known[pipe][pipe] = number

    def signal(self, pipe: Pipe) -> Clock:
        """What is complete once the work issued so far on a pipe is."""
        clock = self._known[pipe].copy()
        clock[pipe] = self.issued[pipe]
        return clock

    def wait(self, pipe: Pipe, clock: Clock) -> None:
        if pipe is _S:  # it issues every instruction, so when it stalls, all later work waits
            for stalled in _AFTER_S[: len(clock) - 1]:
                self.wait(stalled, clock)
        known = self._known[pipe]
        for other in self._numbers:
            if clock[other] > known[other]:
                known[other] = clock[other]

    def barrier(self, pipe: Pipe | None) -> None:
        """Finish the work of one pipe, or of all."""
        if pipe is None:
            self._known = [self.issued[: len(known)] for known in self._known]
            self._trails.clear()
        else:
            self._known[pipe][pipe] = self.issued[pipe]

    def access(
        self, region: Region, start: int, footprint: Footprint, pipe: Pipe, use: Use, site: Site
    ) -> Hazard | None:
        """Record an access by a pipe's latest instruction."""
        trails, known, stop = self._trails[region], self._known[pipe], start + footprint.extent
        hazard = own = None
        for trail in trails:
            if trail.pipe is pipe and trail.use is use:
                own = trail
            if trail.last > known[trail.pipe] and (use is _WRITE or use is not trail.use):
                if trail.pipe is not pipe or (start < trail.high and stop > trail.low):
                    hazard = self._search(trail, start, footprint, pipe) or hazard
        if own is None:
            if pipe is _S and use is Use.READ:
                return hazard  # it has its value before any later instruction is issued
            trails.append(own := _Trail(pipe, use, start, footprint, site))
        if own.last <= known[pipe]:
            own.low, own.high = start, stop
        elif start < own.low or stop > own.high:
            own.low, own.high = min(own.low, start), max(own.high, stop)
        if start != own.start or footprint is not own.footprint:
            own.older.pop((start, footprint), None)
            own.older[own.start, own.footprint] = own.last, own.site
            own.start, own.footprint = start, footprint
        own.last, own.site = self.issued[pipe], site
        return hazard

    def unfinished(
        self, region: Region, start: int, footprint: Footprint, other: Pipe, pipe: Pipe
    ) -> Hazard | None:
        """An access to some bytes by the `other` pipe that `pipe` has not waited for."""
        for trail in self._trails.get(region, ()):
            if trail.pipe is other and (hazard := self._search(trail, start, footprint, pipe)):
                return hazard
        return None

    def _search(self, trail: _Trail, start: int, footprint: Footprint, pipe: Pipe) -> Hazard | None:
        complete = self._known[pipe][trail.pipe]
        for (their_start, theirs), (number, site) in reversed(trail):
            if number <= complete:
                break
            if trail.pipe is pipe and number == self.issued[pipe]:
                continue  # another operand of this very instruction
            if shared := first_shared(footprint, start, theirs, their_start):
                if self.auto_sync and _S in (pipe, trail.pipe):
                    self.wait(pipe, self.signal(trail.pipe))  # the flags that the compiler adds
                    break
                return Hazard(trail.pipe, trail.use, site, shared)
        return None
