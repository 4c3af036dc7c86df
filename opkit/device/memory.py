"""Tensors in GM and buffers on chip: their bytes, and which of their bits were ever written."""

from __future__ import annotations

from enum import Enum
from typing import NamedTuple

import numpy as np

from opkit.device.footprints import Bytes, Footprint, filled
from opkit.spec.dtypes import DType
from opkit.spec.socs import Space

POISON = 0xFF
"""What unwritten bytes hold: NaN in every float type, and -1 in every signed integer."""

Site = tuple[str, int]
"""A file and a line. Every instruction makes one, so it is as cheap as can be."""


class Role(Enum):
    INPUT = "input"
    OUTPUT = "output"
    WORKSPACE = "workspace"
    BUFFER = "buffer"


class Origin(NamedTuple):
    """Where undefined bits came from."""

    site: Site
    what: str


class Undefined(NamedTuple):
    """The undefined bits of some bytes: a set bit in `bits` marks one."""

    bits: Bytes
    origin: Origin


class Region:
    """One tensor in GM, or one buffer on chip.

    The first `defined` bytes are known to be written, and the rest are not. Only a region that is
    written in some other pattern pays for a mask.
    """

    __slots__ = (
        "address",
        "data",
        "defined",
        "in_gm",
        "lease",
        "mask",
        "name",
        "origin",
        "role",
        "site",
        "space",
    )

    def __init__(
        self,
        name: str,
        role: Role,
        site: Site,
        contents: Bytes | int,
        space: Space = Space.UB,
        address: int = 0,
    ) -> None:
        """`contents` is the bytes to share, or a number of unwritten ones."""
        self.name, self.role, self.site = name, role, site
        self.in_gm = role is not Role.BUFFER
        self.space = Space.GM if self.in_gm else space
        self.address = address
        """Where a buffer starts in its space."""
        self.lease = 0
        """Changes as a queue hands the buffer over, which leaves older views stale."""
        self.data = filled(contents, POISON) if isinstance(contents, int) else contents
        self.mask: Bytes | None = None
        self.defined = 0 if isinstance(contents, int) else len(contents)
        self.origin = Origin(site, f"{name} starts out unwritten")

    def forget(self, origin: Origin) -> None:
        """Count every byte as unwritten again."""
        self.defined, self.mask, self.origin = 0, None, origin

    def spoil(self, start: int, stop: int, origin: Origin) -> None:
        """Count some bytes as undefined, as far as it has them."""
        if (start := max(start, 0)) < min(stop, len(self.data)):
            self._mask()[start:stop] = 0xFF
            self.defined, self.origin = min(self.defined, start), origin

    def grow(self, data: Bytes) -> None:
        """Take on unwritten bytes at the end."""
        if self.mask is not None:
            self.mask = np.pad(self.mask, (0, len(data) - len(self.data)), constant_values=0xFF)
        self.data = data

    def load(self, start: int, footprint: Footprint) -> tuple[Bytes, Undefined | None]:
        values = footprint.take(self.data, start)
        if start + footprint.extent <= self.defined:
            return values, None
        mask = self._mask()
        if not mask[self.defined]:  # stores in any order may since have filled the gap
            rest = mask[self.defined :].view(np.bool_)
            self.defined += int(rest.argmax()) or len(rest)
        bits = footprint.take(mask, start)
        return values, Undefined(bits.copy(), self.origin) if np.count_nonzero(bits) else None

    def store(
        self, start: int, footprint: Footprint, values: Bytes | None, undefined: Undefined | None
    ) -> None:
        """`values` is None if they are in place already."""
        if values is not None:
            footprint.put(self.data, start, values)
        stop = start + footprint.extent
        if undefined is not None:
            self._store_undefined(start, footprint, undefined)
        elif stop <= self.defined:
            pass
        elif start <= self.defined and footprint.solid:
            self.defined = stop
            if stop == len(self.data):
                self.mask = None
            elif self.mask is not None:
                self.mask[start:stop] = 0
        else:
            footprint.put(self._mask(), start, 0)

    def _store_undefined(self, start: int, footprint: Footprint, undefined: Undefined) -> None:
        self.origin = undefined.origin
        footprint.put(self._mask(), start, undefined.bits)
        if start <= self.defined:  # a tile's tail is often all that is undefined
            self.defined = start + footprint.solid * int(undefined.bits.view(np.bool_).argmax())

    def _mask(self) -> Bytes:
        if self.mask is None:
            self.mask = np.zeros(len(self.data), np.uint8)
            self.mask[self.defined :].fill(0xFF)
        return self.mask


class View:
    """An instruction's operand: an address within a region, and an element type."""

    __slots__ = ("dtype", "lease", "offset", "region")

    def __init__(self, region: Region, offset: int, dtype: DType, lease: int) -> None:
        self.region = region
        self.offset = offset
        self.dtype = dtype
        self.lease = lease

    def shifted(self, distance: int) -> View:
        """The address so many bytes further on."""
        return View(self.region, self.offset + distance, self.dtype, self.lease)
