"""Real addresses for GM and on-chip memory, so that a kernel's raw pointers work.

Each tensor lies alone in a wide slot of inaccessible pages. An address that is far out of bounds
therefore still tells which tensor it was made from, and using it raw is a signal.
"""

from __future__ import annotations

import ctypes
import mmap
import os

import numpy as np

from opkit.device.footprints import Bytes
from opkit.device.memory import POISON, Region, Role
from opkit.spec.errors import UnsupportedError
from opkit.spec.socs import BLOCK, Soc, Space
from opkit.spec.structs import align_up

_SLOT_BITS = 36
_CHIP_BITS = 32
"""UB starts at a multiple of 2**32, so an address that is cut to 32 bits is the device's."""
_SPACE_BITS = 28
_SPACES: list[Space] = [space for space in Space if space is not Space.GM]
_MAP_FIXED = 0x10

_libc = ctypes.CDLL(None, use_errno=True)
_libc.mmap.restype = ctypes.c_ssize_t
_libc.mmap.argtypes = (ctypes.c_void_p, ctypes.c_size_t, *[ctypes.c_int] * 3, ctypes.c_long)
_libc.madvise.argtypes = (ctypes.c_void_p, ctypes.c_size_t, ctypes.c_int)
_libc.munmap.argtypes = (ctypes.c_void_p, ctypes.c_size_t)


class Arena:
    """It is made before the fork. Only the child maps its pages."""

    def __init__(self, soc: Soc, tensors: int) -> None:
        self.soc = soc
        chips = soc.vector_cores + 2  # the first is a guard, and so is the last
        self.size = ((chips + 1) << _CHIP_BITS) + (tensors << _SLOT_BITS)
        self.start = _map(None, self.size, 0, 0)
        self._chips = align_up(self.start, 1 << _CHIP_BITS) + (1 << _CHIP_BITS)
        self._gm = self._chips + ((chips - 1) << _CHIP_BITS)
        self.tensors: list[tuple[Region, int]] = []
        """With the address of each."""
        self.results: list[Region] = []
        """Those that the parent wants back."""
        self._spaces: dict[int, Bytes] = {}

    def __enter__(self) -> Arena:
        return self

    def __exit__(self, *_: object) -> None:
        _libc.munmap(self.start, self.size)

    def place(self, region: Region, is_result: bool = False) -> int:
        """Give a tensor an address. Its last block ends where the guard pages begin."""
        size = align_up(len(region.data), BLOCK)
        end = self._gm + (len(self.tensors) << _SLOT_BITS) + (1 << _SLOT_BITS - 1)
        self.tensors.append((region, end - size))
        if is_result:
            self.results.append(region)
        return end - size

    def move_in(self, everything: bool) -> None:
        """In the child: let the model and the kernel see the same bytes.

        Large inputs are worth copying only for a kernel that has been seen to use raw pointers.
        """
        for region, address in self.tensors:
            if (size := len(region.data)) and (everything or not _is_large_input(region)):
                whole = align_up(size, BLOCK)
                pages = align_up(whole, mmap.PAGESIZE)
                _open(address + whole - pages, pages)
                memory = _bytes(address, whole)
                memory[:size], memory[size:] = region.data if region.defined else POISON, POISON
                region.data = memory[:size]

    def is_left_out(self, address: int) -> bool:
        """Whether an address is in one of those large inputs."""
        region, offset = self.tensor_at(address) or (None, 0)
        return region is not None and _is_large_input(region) and 0 <= offset < len(region.data)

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
            _open(address, size := self.soc.capacity(space))
            self._spaces[address] = _bytes(address, size)
        return self._spaces[address]

    def space_at(self, address: int) -> tuple[Space, int] | None:
        """The on-chip memory that an address is in or near, and the offset from its start."""
        half = 1 << _SPACE_BITS - 1
        index, offset = divmod((address + half) % (1 << _CHIP_BITS), 1 << _SPACE_BITS)
        if self._chips - half <= address < self._gm and index < len(_SPACES):
            return _SPACES[index], offset - half
        return None


def _is_large_input(region: Region) -> bool:
    return region.role is Role.INPUT and len(region.data) > 1 << 20


def _map(address: int | None, size: int, protection: int, flags: int) -> int:
    flags |= mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS
    start: int = _libc.mmap(address, size, protection, flags, -1, 0)
    if start == -1:
        reason = os.strerror(ctypes.get_errno())
        raise UnsupportedError(
            f"cannot map {size:,} B of addresses for the kernel ({reason}); see `ulimit -v`"
        )
    return start


def _open(address: int, size: int) -> None:
    _map(address, size, mmap.PROT_READ | mmap.PROT_WRITE, _MAP_FIXED)
    _libc.madvise(address, size, mmap.MADV_HUGEPAGE)


def _bytes(address: int, size: int) -> Bytes:
    return np.frombuffer(memoryview((ctypes.c_uint8 * size).from_address(address)), np.uint8)
