"""The state that one vector instruction leaves for the next: above all, the mask."""

from __future__ import annotations

from functools import lru_cache
from typing import NamedTuple

from opkit.device.footprints import Bytes
from opkit.device.memory import Undefined
from opkit.spec.socs import REPEAT

_LANES = 128
_ALL = (1 << _LANES) - 1


class Masked(NamedTuple):
    """Repeats in their general form: of any lanes, and with a last one that may be cut short."""

    bits: int
    """One for each lane of a repeat that takes part."""
    times: int
    dst_stride: int
    a_stride: int
    b_stride: int
    dst_block: int
    a_block: int
    b_block: int
    total: int
    """Lanes in all repeats."""

    @staticmethod
    def whole(lanes: int, repeats: tuple[int, ...]) -> Masked:
        """The first `lanes` of each repeat. `repeats` is how many there are, and the strides."""
        return Masked._make(((1 << lanes) - 1, *repeats, lanes * repeats[0]))

    @property
    def lanes(self) -> int:
        return self.bits.bit_count()

    def strides(self, operand: int) -> tuple[int, int]:
        """The repeat and block strides of dst (0), a (1) or b (2)."""
        return self[2 + operand], self[5 + operand]


class Registers:
    __slots__ = ("counting", "mask", "padding", "picks", "scale", "sum")

    def __init__(self) -> None:
        self.mask = _ALL
        self.counting = False
        """Counter mode: the mask is how many lanes there are in all, whatever the repeats."""
        self.picks: tuple[Bytes, Undefined | None] | None = None
        """The compare register."""
        self.sum: tuple[Bytes, Undefined | None] | None = None
        """The result of the last ReduceSum."""
        self.scale: float | None = None
        """For casts from i32 to f16."""
        self.padding: int | None = None
        """The bits that a copy pads with."""

    def reset_mask(self) -> None:
        """What every instruction that takes a plain count does when it is done."""
        self.mask, self.counting = _ALL, False

    def set_length(self, length: int) -> None:
        self.mask = length if self.counting else (1 << min(max(length, 0), _LANES)) - 1

    def lanes(self, width: int, repeats: tuple[int, ...]) -> Masked:
        """What the mask leaves of some repeats, given as for `Masked.whole`."""
        return _masked(self.mask, self.counting, REPEAT // max(width, 2), repeats)


@lru_cache(maxsize=1024)
def _masked(mask: int, counting: bool, lanes: int, repeats: tuple[int, ...]) -> Masked:
    if counting:
        total = mask & 0xFFFFFFFF
        return Masked._make(((1 << min(lanes, total)) - 1, -(-total // lanes), *repeats[1:], total))
    bits = mask & (1 << lanes) - 1
    return Masked._make((bits, *repeats, bits.bit_count() * repeats[0]))
