"""What the cores did to writable GM: races between them, and who wrote each byte last."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import groupby, pairwise
from operator import attrgetter
from typing import NamedTuple

import numpy as np

from opkit.device.footprints import Bytes, Footprint, first_shared, run
from opkit.device.journal import Journal, span
from opkit.device.memory import Origin, Region, Site
from opkit.device.ordering import Use

LINE = 64
"""Bytes in a line of the scalar unit's cache, which no other core or pipe can see into."""

# Marks that earlier cores leave on a byte, and the marks that each kind of access must not meet.
_MARK = {use: 1 << bit for bit, use in enumerate(Use)}
_LINE_MARK = 1 << len(Use)
_ANY_MARK = 2 * _LINE_MARK - 1
_CLASH = {use: _ANY_MARK - mark for use, mark in _MARK.items()}
_CLASH[Use.WRITE] = _ANY_MARK
_CLASH[Use.READ] -= _LINE_MARK
_LINE_CLASH = _ANY_MARK - _MARK[Use.READ]


class Access(NamedTuple):
    core: int
    use: Use
    start: int
    footprint: Footprint
    site: Site
    scalar: bool
    origin: Origin | None
    """Where the undefined bits that it wrote came from."""


class _Claim(NamedTuple):
    access: Access
    start: int
    footprint: Footprint
    mark: int
    clash: int


class Traffic:
    """The accesses to one tensor. Recording is an append; the checks come at barriers."""

    def __init__(self, region: Region) -> None:
        self.region = region
        self.accesses: list[Access] = []
        self.cached: dict[int, dict[int, Access]] = {}
        """By core and by line, scalar stores that have not been flushed."""
        self._settled = 0
        self._carried: list[Access] = []

    def record(self, access: Access) -> None:
        self.accesses.append(access)
        if access.scalar and access.use is Use.WRITE:
            self.cached.setdefault(access.core, {})[access.start // LINE] = access

    def settle(self, journal: Journal) -> None:
        """Report the races since the last barrier."""
        recent = sorted([*self._carried, *self.accesses[self._settled :]], key=attrgetter("core"))
        self._settled = len(self.accesses)
        # A barrier does not flush the scalar cache, so such a store stays unordered.
        self._carried = [
            access
            for access in recent
            if access.scalar
            and access.use is Use.WRITE
            and access.start // LINE in self.cached.get(access.core, ())
        ]
        by_core = [
            [claim for access in accesses for claim in self._claims(access)]
            for _, accesses in groupby(recent, key=attrgetter("core"))
        ]
        bounds = sorted(
            (min(c.start for c in claims), max(c.start + c.footprint.extent for c in claims))
            for claims in by_core
        )
        if any(start < stop for (_, stop), (start, _) in pairwise(bounds)):
            self._find_races(by_core, journal)

    def _claims(self, access: Access) -> Iterator[_Claim]:
        yield _Claim(access, access.start, access.footprint, _MARK[access.use], _CLASH[access.use])
        if access.scalar and access.use is Use.WRITE:
            start = access.start // LINE * LINE
            line = run(min(LINE, len(self.region.data) - start))
            yield _Claim(access, start, line, _LINE_MARK, _LINE_CLASH)

    def _find_races(self, by_core: list[list[_Claim]], journal: Journal) -> None:
        marks = np.zeros(len(self.region.data), np.uint8)
        earlier: list[_Claim] = []
        reported: set[Site] = set()
        for claims in by_core:
            for claim in claims:
                site = claim.access.site
                if site not in reported and np.count_nonzero(
                    claim.footprint.take(marks, claim.start) & claim.clash
                ):
                    reported.add(site)
                    self._report(claim, earlier, journal)
            for _, start, footprint, mark, _ in claims:
                footprint.put(marks, start, footprint.take(marks, start) | np.uint8(mark))
            earlier += claims

    def _report(self, ours: _Claim, earlier: list[_Claim], journal: Journal) -> None:
        theirs, shared = next(
            (other, shared)
            for other in earlier
            if other.mark & ours.clash
            and (shared := first_shared(ours.footprint, ours.start, other.footprint, other.start))
        )
        we, they, name = ours.access, theirs.access, self.region.name
        if _LINE_MARK in (ours.mark, theirs.mark):
            message = (
                f"cores {they.core} and {we.core} write into one {LINE}-byte line of {name}, "
                "and a scalar store writes back its whole line"
            )
            advice = f"give each core whole {LINE}-byte lines, or store through dma.copy_pad"
        else:
            message = (
                f"core {we.core} {we.use.value} {span(shared)} of {name}, which core {they.core} "
                f"{they.use.value}, with nothing to order them"
            )
            advice = "make the cores' shares disjoint, or put core.sync_all() between the two"
            if any(access.scalar and access.use is Use.WRITE for access in (we, they)):
                advice += ", after core.flush() has published the scalar store"
        related = [(they.site, f"core {they.core} {they.use.value} here")]
        journal.add(
            "core-race",
            we.site,
            message,
            help=advice,
            related=related,
            core=we.core,
            byte_range=shared,
        )

    def writer(self, byte: int) -> Access | None:
        """The last access that wrote a byte."""
        one = run(1)
        for access in reversed(self.accesses):
            if access.use is not Use.READ and first_shared(
                access.footprint, access.start, one, byte
            ):
                return access
        return None

    def written(self) -> Bytes:
        """1 for each byte that some core wrote."""
        marks = np.zeros(len(self.region.data), np.uint8)
        for access in self.accesses:
            if access.use is not Use.READ:
                access.footprint.put(marks, access.start, 1)
        return marks
