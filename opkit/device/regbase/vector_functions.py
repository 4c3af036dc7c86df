"""A vector function of ascend950: how its registers reach UB, and in what order.

The vector pipe runs its functions one after another. Within one, loads and stores overtake each
other unless they use the same register or a barrier lies between them.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from opkit.device import operands
from opkit.device.arithmetic import Array
from opkit.device.core import AiCore
from opkit.device.footprints import Bytes, Footprint, run
from opkit.device.journal import span
from opkit.device.memory import POISON, Origin, Region, Site, Undefined, View
from opkit.device.ordering import Use
from opkit.device.pipes import Pipe
from opkit.device.table import INSTRUCTIONS, Instruction
from opkit.spec.dtypes import DType
from opkit.spec.socs import BLOCK

MOST_THREADS = 2048
_FOLLOWERS = {Use.READ: "VEC_LOAD", Use.WRITE: "VEC_STORE"}


class Contents(NamedTuple):
    """What a register holds. It never changes: an instruction makes new contents."""

    data: Bytes
    undefined: Undefined | None = None

    @staticmethod
    def garbage(size: int, origin: Origin) -> Contents:
        bits = np.full(size, 0xFF, np.uint8)
        return Contents(np.full(size, POISON, np.uint8), Undefined(bits, origin))

    def part(self, which: slice | Array) -> Contents:
        data, undefined = self
        if undefined and (bits := undefined.bits[which]).any():
            return Contents(data[which], Undefined(bits, undefined.origin))
        return Contents(data[which])

    def then(self, other: Contents) -> Contents:
        data = np.concatenate((self.data, other.data))
        if not (first := self.undefined or other.undefined):
            return Contents(data)
        bits = [
            each.undefined.bits if each.undefined else np.zeros_like(each.data)
            for each in (self, other)
        ]
        return Contents(data, Undefined(np.concatenate(bits), first.origin))


class _Tail(NamedTuple):
    """Bytes that an unaligned store has kept back, because they do not fill their block."""

    view: View
    contents: Contents
    register: int
    site: Site


class VectorFunction:
    """A `register` is a number that tells one variable of the kernel from another."""

    def __init__(self, core: AiCore) -> None:
        self.core = core
        self._stores: list[tuple[int, Site]] = [(0, core.site)]
        self._writers: dict[Region, Array] = {}
        """For each byte, the position in `_stores` of the last one to it."""
        self._finished = dict.fromkeys(_FOLLOWERS, 0)
        """The last store that later loads wait for, and the same for later stores."""
        self._tails: dict[int, _Tail] = {}

    def issue(self, row: Instruction, dtype: DType) -> None:
        self.core.issue(row, dtype)
        self.core.ordering.barrier(Pipe.V)

    def barrier(self, *followers: Use) -> None:
        """Make later loads, or later stores, wait for the stores so far."""
        for use in followers:
            self._finished[use] = len(self._stores) - 1

    def end(self) -> None:
        for tail in self._tails.values():
            self._report_lost(tail, "the function ends first")

    def read(self, view: View, footprint: Footprint, register: int) -> Contents:
        values, undefined = self.core.read(held(view), footprint)
        self._order(view, footprint, Use.READ, register)
        return Contents(values.copy(), undefined)

    def write(self, view: View, footprint: Footprint, contents: Contents, register: int) -> None:
        self.core.write(held(view), footprint, *contents)
        self._order(view, footprint, Use.WRITE, register)

    def append(self, view: View, contents: Contents, register: int, holder: int) -> None:
        """Store up to the last block boundary, and keep the rest in the register `holder`."""
        operands.require_local(self.core, view, view.dtype.size)
        if tail := self._take_tail(view, holder):
            view, contents = tail.view, tail.contents.then(contents)
        size = len(contents.data)
        if whole := max(size - (view.offset + size) % BLOCK, 0):
            self.write(view, run(whole), contents.part(slice(whole)), register)
        if whole < size:
            rest = view.shifted(whole)
            kept = contents.part(slice(whole, None))
            self._tails[holder] = _Tail(rest, kept, register, self.core.site)

    def flush(self, view: View, holder: int) -> None:
        if tail := self._take_tail(view, holder):
            self.write(tail.view, run(len(tail.contents.data)), tail.contents, tail.register)

    def _take_tail(self, view: View, holder: int) -> _Tail | None:
        tail = self._tails.pop(holder, None)
        if tail and (
            view.region is not tail.view.region
            or view.offset != tail.view.offset + len(tail.contents.data)
        ):
            self._report_lost(tail, "its unaligned register is next used at another address")
            return None
        return tail

    def _report_lost(self, tail: _Tail, why: str) -> None:
        start = tail.view.offset
        byte_range = start, start + len(tail.contents.data)
        self.core.journal.add(
            "misaligned-address",
            tail.site,
            f"reg_append keeps back {span(byte_range)} of {tail.view.region.name}, which do not "
            f"fill a block, and they are never stored: {why}",
            help="end each run of unaligned stores with StoreUnAlignPost, where the last one ended",
            core=self.core.index,
            byte_range=byte_range,
        )

    def _order(self, view: View, footprint: Footprint, use: Use, register: int) -> None:
        region, start = view.region, view.offset
        if not 0 <= start <= len(region.data) - footprint.extent:
            return  # it has been reported as an overrun
        which = (
            slice(start, start + footprint.size)
            if footprint.solid
            else footprint.addresses() + start
        )
        writers = self._writers.get(region)
        if writers is not None and writers[which].max() > self._finished[use]:
            self._require_same_register(view, footprint, writers[which], use, register)
        if use is Use.WRITE:
            if writers is None:
                writers = self._writers[region] = np.zeros(len(region.data), np.int32)
            writers[which] = len(self._stores)
            self._stores.append((register, self.core.site))

    def _require_same_register(
        self, view: View, footprint: Footprint, writers: Array, use: Use, register: int
    ) -> None:
        for writer in np.unique(writers[writers > self._finished[use]]):
            theirs, site = self._stores[writer]
            if theirs != register:
                shared = footprint.addresses()[writers == writer] + view.offset
                byte_range = int(shared.min()), int(shared.max()) + 1
                self.core.report(
                    "missing-sync",
                    f"{self.core.instruction.name} {use.value} {span(byte_range)} of "
                    f"{view.region.name}, but nothing makes it wait for the store of another "
                    "register to them",
                    help="put LocalMemBar<MemType::VEC_STORE, "
                    f"MemType::{_FOLLOWERS[use]}>() between the two",
                    related=[(site, "stored here")],
                    byte_range=byte_range,
                )
                return


def held(view: View) -> View:
    """A pointer has no lease of its own: it is stale while a queue has its buffer."""
    return view if view.lease >= 0 else View(view.region, view.offset, view.dtype, 0)


def start_threads(core: AiCore, count: int) -> None:
    """Begin a SIMT function. Its body is the front end's to run, and is one instruction here."""
    core.issue(INSTRUCTIONS["threads"], DType.u8)
    core.ordering.barrier(Pipe.V)
    core.require_range("the number of threads", count, 1, MOST_THREADS)
