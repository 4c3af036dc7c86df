"""Real addresses for GM and on-chip memory, so that a kernel's raw pointers work.

Each tensor lies alone in a wide slot of inaccessible pages. An address that is far out of bounds
therefore still tells which tensor it was made from, and using it raw is a signal. The pages of
tensors are shared between the process that launches and its child, which runs the kernel.
"""

from __future__ import annotations

import ctypes
import mmap
import os
import weakref
from collections.abc import Sequence

import numpy as np

from opkit.device.footprints import Bytes
from opkit.device.memory import POISON, Region
from opkit.spec.errors import UnsupportedError
from opkit.spec.socs import BLOCK, Soc, Space
from opkit.spec.structs import align_up

_SLOT_BITS = 36
_CHIP_BITS = 32
"""UB starts at a multiple of 2**32, so an address that is cut to 32 bits is the device's."""
_SPACE_BITS = 28
_SPACES: list[Space] = [space for space in Space if space is not Space.GM]
_FIXED, _NO_RESERVE = 0x10, 0x4000  # flags that Python's mmap module lacks
_OPEN = mmap.PROT_READ | mmap.PROT_WRITE

_libc = ctypes.CDLL(None, use_errno=True)
_libc.mmap.restype = ctypes.c_ssize_t
_libc.mmap.argtypes = (ctypes.c_void_p, ctypes.c_size_t, *[ctypes.c_int] * 3, ctypes.c_long)
_libc.madvise.argtypes = _libc.mprotect.argtypes = (ctypes.c_void_p, ctypes.c_size_t, ctypes.c_int)
_libc.munmap.argtypes = (ctypes.c_void_p, ctypes.c_size_t)


class Arena:
    """Slots for some tensors of at most `room` bytes each. It serves one launch after another."""

    def __init__(self, soc: Soc, slots: int, room: int) -> None:
        self.soc, self.slots, self.room = soc, slots, align_up(room, mmap.PAGESIZE)
        chips = soc.vector_cores + 2  # the first is a guard, and so is the last
        self.size = ((chips + 1) << _CHIP_BITS) + (slots << _SLOT_BITS)
        self.start = _map(None, self.size, 0, mmap.MAP_PRIVATE)
        self._chips = align_up(self.start, 1 << _CHIP_BITS) + (1 << _CHIP_BITS)
        self._gm = self._chips + ((chips - 1) << _CHIP_BITS)
        middle = self._gm + (1 << _SLOT_BITS) // 2
        self._ends = [middle + (slot << _SLOT_BITS) for slot in range(slots)]
        shared = [(end - self.room, self.room) for end in self._ends]
        weakref.finalize(self, _release, os.getpid(), self.start, self.size, shared)
        for window in shared:
            _map(*window, _OPEN, mmap.MAP_SHARED | _FIXED | _NO_RESERVE)
            _libc.madvise(*window, mmap.MADV_DONTDUMP)
        self._windows = [_bytes(*window) for window in shared]
        self.tensors: list[tuple[Region, int]] = []
        """With the address of each."""
        self._largest = [0] * slots
        self._spaces: dict[int, Bytes] = {}
        """The on-chip memories that are mapped, by address."""
        self._used: set[int] = set()
        """Those that the present launch has used."""

    @property
    def resident(self) -> int:
        """The bytes of GM that launches have touched so far."""
        return sum(self._largest)

    def clear(self) -> None:
        self.tensors, self._used = [], set()

    def place(self, region: Region) -> int:
        """Give a tensor an address. Its last block ends where the guard pages begin."""
        slot, size = len(self.tensors), len(region.data)
        self._largest[slot] = max(self._largest[slot], size)
        self.tensors.append((region, address := self._ends[slot] - align_up(size, BLOCK)))
        return address

    def memory_at(self, slot: int, size: int) -> Bytes:
        """The shared bytes of the tensor in a slot."""
        return self._windows[slot][self.room - align_up(size, BLOCK) :][:size]

    def guard(self) -> None:
        """In the child: close each page that holds no tensor, and poison the unwritten bytes."""
        for end in self._ends[len(self.tensors) :]:
            _libc.mprotect(end - self.room, self.room, 0)
        for (region, start), end in zip(self.tensors, self._ends, strict=False):
            first = start - start % mmap.PAGESIZE
            _libc.mprotect(end - self.room, self.room - (end - first), 0)
            _libc.mprotect(first, end - first, _OPEN)
            ctypes.memset(first, POISON, start - first)
            ctypes.memset(start + region.defined, POISON, end - start - region.defined)

    def tensor_at(self, address: int) -> tuple[Region, int] | None:
        """The tensor whose slot holds an address, and the offset from its start."""
        if 0 <= (slot := (address - self._gm) >> _SLOT_BITS) < len(self.tensors):
            region, start = self.tensors[slot]
            return region, address - start
        return None

    def address_of(self, chip: int, space: Space) -> int:
        """Cores that run one after another use one chip. Those at a barrier have one each."""
        return self._chips + (chip << _CHIP_BITS) + (_SPACES.index(space) << _SPACE_BITS)

    def memory_of(self, chip: int, space: Space) -> Bytes:
        if (address := self.address_of(chip, space)) not in self._spaces:
            _map(address, size := self.soc.capacity(space), _OPEN, mmap.MAP_PRIVATE | _FIXED)
            self._spaces[address] = _bytes(address, size)
        if address not in self._used:
            self._used.add(address)
            self._spaces[address].fill(POISON)
        return self._spaces[address]

    def space_at(self, address: int) -> tuple[Space, int] | None:
        """The on-chip memory that an address is in or near, and the offset from its start."""
        half = 1 << _SPACE_BITS - 1
        index, offset = divmod((address + half) % (1 << _CHIP_BITS), 1 << _SPACE_BITS)
        if self._chips - half <= address < self._gm and index < len(_SPACES):
            return _SPACES[index], offset - half
        return None


def _map(address: int | None, size: int, protection: int, flags: int) -> int:
    start: int = _libc.mmap(address, size, protection, flags | mmap.MAP_ANONYMOUS, -1, 0)
    if start == -1:
        reason = os.strerror(ctypes.get_errno())
        raise UnsupportedError(
            f"cannot map {size:,} B of addresses for the kernel ({reason}); see `ulimit -v`"
        )
    return start


def _release(owner: int, start: int, size: int, shared: Sequence[tuple[int, int]]) -> None:
    """Any process that was forked meanwhile has the shared pages too, and would keep them."""
    for window in shared if os.getpid() == owner else ():
        _libc.madvise(*window, mmap.MADV_REMOVE)
    _libc.munmap(start, size)


def _bytes(address: int, size: int) -> Bytes:
    return np.frombuffer(memoryview((ctypes.c_uint8 * size).from_address(address)), np.uint8)
