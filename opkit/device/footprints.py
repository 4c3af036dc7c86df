"""Which bytes an instruction touches, counted from its operand's address.

A footprint moves bytes without knowing what they are, so the same one serves a buffer's data and
the mask of its undefined bits.
"""

from __future__ import annotations

from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from opkit.device.arithmetic import UNSIGNED, Array

Bytes = NDArray[np.uint8]


def filled(size: int, byte: int) -> Bytes:
    """As `np.full` gives, which takes twice as long over a few bytes."""
    result = np.empty(size, np.uint8)
    result.fill(byte)
    return result


class Footprint:
    """A run of consecutive bytes. Subclasses leave holes."""

    __slots__ = ("extent", "size")
    solid = True

    def __init__(self, size: int) -> None:
        self.size = size
        """How many bytes it moves."""
        self.extent = size
        """Where its last byte ends."""

    def take(self, memory: Bytes, start: int) -> Bytes:
        return memory[start : start + self.size]

    def put(self, memory: Bytes, start: int, values: Bytes | int) -> None:
        memory[start : start + self.size] = values

    def pieces(self) -> tuple[Array, int]:
        """Where each of its runs starts, and their common length."""
        return np.zeros(1, np.int64), self.size

    def addresses(self) -> Array:
        """The offset of each byte, in the order that `take` gives them."""
        starts, length = self.pieces()
        return (starts[:, None] + np.arange(length)).ravel()


class Rows(Footprint):
    """Runs of one length whose starts lie `pitch` bytes apart."""

    __slots__ = ("_row", "count", "length", "pitch")
    solid = False

    def __init__(self, count: int, length: int, pitch: int) -> None:
        self.count, self.length, self.pitch = count, length, pitch
        self.size = count * length
        self.extent = (count - 1) * pitch + length
        # One opaque item a row, which NumPy copies far faster than short rows of bytes.
        self._row = np.dtype((np.void, length))

    def _view(self, memory: Bytes, start: int) -> Array:
        return np.ndarray(self.count, self._row, memory, start, (self.pitch,))

    def take(self, memory: Bytes, start: int) -> Bytes:
        return self._view(memory, start).copy().view(np.uint8)

    def put(self, memory: Bytes, start: int, values: Bytes | int) -> None:
        rows = _row_of(self.length, values) if isinstance(values, int) else values.view(self._row)
        self._view(memory, start)[...] = rows

    def pieces(self) -> tuple[Array, int]:
        return np.arange(self.count) * self.pitch, self.length


@lru_cache(maxsize=64)
def _row_of(length: int, byte: int) -> Array:
    return filled(length, byte).view((np.void, length))


class Lanes(Footprint):
    """Elements of `width` bytes at arbitrary indexes."""

    __slots__ = ("index", "width")
    solid = False

    def __init__(self, index: Array, width: int) -> None:
        self.index, self.width = index, width
        self.size = len(index) * width
        self.extent = (int(index.max()) + 1) * width

    def _view(self, memory: Bytes, start: int) -> Array:
        return memory[start : start + self.extent].view(UNSIGNED[self.width])

    def take(self, memory: Bytes, start: int) -> Bytes:
        return self._view(memory, start).take(self.index).view(np.uint8)

    def put(self, memory: Bytes, start: int, values: Bytes | int) -> None:
        data = filled(self.width, values) if isinstance(values, int) else values
        self._view(memory, start)[self.index] = data.view(UNSIGNED[self.width])

    def pieces(self) -> tuple[Array, int]:
        return self.index.astype(np.int64) * self.width, self.width


@lru_cache(maxsize=4096)
def run(size: int) -> Footprint:
    return Footprint(size)


@lru_cache(maxsize=4096)
def rows(count: int, length: int, pitch: int) -> Footprint:
    return run(count * length) if count == 1 or pitch == length else Rows(count, length, pitch)


def first_shared(a: Footprint, a_start: int, b: Footprint, b_start: int) -> tuple[int, int] | None:
    """The first range of bytes that two footprints have in common."""
    distance = b_start - a_start
    if not -b.extent < distance < a.extent:
        return None
    if a.solid and b.solid:
        start, stop = max(a_start, b_start), min(a_start + a.size, b_start + b.size)
        return (start, stop) if start < stop else None
    shared = _first_of_runs(a, b, distance)
    return shared and (a_start + shared[0], a_start + shared[1])


@lru_cache(maxsize=256)
def _first_of_runs(a: Footprint, b: Footprint, distance: int) -> tuple[int, int] | None:
    """Counted from the start of `a`, so that each tile of a loop asks the same."""
    if isinstance(a, Rows) and isinstance(b, Rows) and a.pitch == b.pitch != 0:
        if a.length <= distance % a.pitch <= a.pitch - b.length:
            return None  # different columns of one matrix
    (ours, our_length), (theirs, their_length) = a.pieces(), b.pieces()
    ours, theirs = np.sort(ours), np.sort(theirs) + distance
    # For each of our runs, the first of theirs that ends after it starts.
    after = np.searchsorted(theirs + their_length, ours, side="right")
    ours, theirs = ours[after < len(theirs)], theirs[after[after < len(theirs)]]
    hits = np.flatnonzero(theirs < ours + our_length)
    if not len(hits):
        return None
    our, their = int(ours[hits[0]]), int(theirs[hits[0]])
    return max(our, their), min(our + our_length, their + their_length)
