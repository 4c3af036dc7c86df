"""Whether the accesses of one core's pipes are ordered.

Each pipe numbers its instructions, and knows for every pipe the highest number that is certain to
be complete before its own next instruction starts. Flags and barriers pass that knowledge on. Two
accesses conflict if they share bytes, one of them writes, and the later pipe does not know of the
earlier instruction.
"""

from __future__ import annotations

from collections import defaultdict
from enum import Enum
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

    __slots__ = ("accesses", "high", "last", "low", "newest", "pipe", "use")

    def __init__(self, pipe: Pipe, use: Use) -> None:
        self.pipe, self.use = pipe, use
        self.accesses: dict[tuple[int, Footprint], tuple[int, Site]] = {}
        self.newest: tuple[int, Footprint] | None = None
        self.last = 0
        self.low = self.high = 0
        """Bounds on the accesses that may still be running, as their own pipe sees it."""


class Ordering:
    def __init__(self, auto_sync: bool, pipes: int = len(Pipe)) -> None:
        """Keeps clocks for the first `pipes` pipes."""
        self.auto_sync = auto_sync
        self.issued = [0] * len(Pipe)
        self._known: list[Clock] = [[0] * pipes for _ in range(pipes)]
        self._trails: defaultdict[Region, list[_Trail]] = defaultdict(list)

    def issue(self, pipe: Pipe) -> None:
        number = self.issued[pipe] = self.issued[pipe] + 1
        # Hardware keeps only the scalar pipe in order. Auto-sync does it for the vector pipe.
        if pipe is _S or (pipe is _V and self.auto_sync):
            self._known[pipe][pipe] = number

    def signal(self, pipe: Pipe) -> Clock:
        """What is complete once the work issued so far on a pipe is."""
        clock = self._known[pipe].copy()
        clock[pipe] = self.issued[pipe]
        return clock

    def wait(self, pipe: Pipe, clock: Clock) -> None:
        # The scalar pipe issues every instruction, so when it stalls, all later work waits.
        for known in self._known if pipe is _S else (self._known[pipe],):
            for other, number in enumerate(clock):
                if number > known[other]:
                    known[other] = number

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
            trails.append(own := _Trail(pipe, use))
        if own.last <= known[pipe]:
            own.low, own.high = start, stop
        elif start < own.low or stop > own.high:
            own.low, own.high = min(own.low, start), max(own.high, stop)
        if (place := (start, footprint)) != own.newest:
            own.newest = place
            own.accesses.pop(place, None)
        own.last = self.issued[pipe]
        own.accesses[place] = own.last, site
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
        for (their_start, theirs), (number, site) in reversed(trail.accesses.items()):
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
