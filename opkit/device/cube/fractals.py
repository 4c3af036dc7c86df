"""The operands of cube instructions: where they must lie, and how matrices are arranged there.

A fractal is 16 rows of one 32-byte block. In Nz, a matrix is strips one block wide, each with all
its rows. L1 holds Nz, L0B holds B's transpose in Nz (the vendor's Zn), and L0C holds Nz with strips
16 elements wide. L0A holds Nz on ascend950, and otherwise Zz: each 16 rows are an Nz matrix.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import lru_cache

import numpy as np

from opkit.device import footprints
from opkit.device.arithmetic import UNSIGNED, Array
from opkit.device.core import AiCore
from opkit.device.footprints import Bytes, Footprint
from opkit.device.memory import Undefined, View
from opkit.spec.socs import BLOCK, Space
from opkit.spec.words import listing

ROWS = 16
FRACTAL = ROWS * BLOCK
U8, U12, U16 = 255, 4095, 65_535


def require_in(core: AiCore, view: View, what: str, *spaces: Space, alignment: int = 0) -> None:
    """Check an operand's memory, and its address there."""
    region, name = view.region, core.instruction.name
    if region.space not in spaces:
        core.halt(
            "wrong-memory",
            f"{name} needs its {what} in {listing(spaces, 'or')}, but it is in {region.space}",
            help="data goes from GM to L1, on to L0A, L0B or the bias table, to L0C, and to GM",
            related=[] if region.in_gm else [(region.site, "the buffer is declared here")],
        )
    alignment = alignment or region.space.alignment
    if (address := region.address + view.offset) % alignment:
        core.report(
            "misaligned-address",
            f"{name} has its {what} at byte {address:,} of "
            f"{region.name if region.in_gm else region.space}, "
            f"which is not a multiple of {alignment:,}",
            help=f"make offsets and the sizes of buffers multiples of {alignment:,} B",
            related=[(region.site, f"{region.name} is declared here")],
            byte_range=(view.offset, view.offset + view.dtype.size),
        )


def require_multiple(core: AiCore, field: str, value: int, unit: int) -> None:
    if value % unit:
        message = f"{field} is {value:,}, but {core.instruction.name} needs a multiple of {unit}"
        core.halt("misaligned-address", message, help="round it up, and pad the buffers to match")


def disjoint_rows(core: AiCore, count: int, length: int, pitch: int) -> Footprint:
    """Rows to write. The hardware gives no order to those that overlap."""
    if count > 1 and pitch < length:
        core.halt(
            "operand-overlap",
            f"{core.instruction.name} writes runs of {length:,} B that start {pitch:,} B apart",
            help="make the destination's stride at least as long as a run",
        )
    return footprints.rows(count, length, pitch)


def arranged(
    arrange: Callable[[Bytes], Bytes], values: Bytes, undefined: Undefined | None
) -> tuple[Bytes, Undefined | None]:
    """Rearrange bytes, and their undefined bits with them."""
    return arrange(values), undefined and Undefined(arrange(undefined.bits), undefined.origin)


def swapped(data: Bytes, outer: int, inner: int, width: int = BLOCK) -> Bytes:
    """Transpose grids of `outer` by `inner` runs of `width` bytes: rows to strips, or back."""
    if outer == 1 or inner == 1:
        return data
    runs = data.reshape(-1, width)
    return runs.take(_swaps(len(runs), outer, inner), axis=0).reshape(-1)


@lru_cache(maxsize=64)
def _swaps(count: int, outer: int, inner: int) -> Array:
    return np.arange(count).reshape(-1, outer, inner).swapaxes(1, 2).ravel()


def transposed(data: Bytes, strips: int, size: int) -> Bytes:
    """The Nz form of the transpose of an Nz matrix whose elements have `size` bytes."""
    side = BLOCK // size
    return flat(data.view(UNSIGNED[size]).reshape(strips, -1, side, side).transpose(1, 0, 3, 2))


def flat(array: Array) -> Bytes:
    return np.ascontiguousarray(array).reshape(-1).view(np.uint8)
