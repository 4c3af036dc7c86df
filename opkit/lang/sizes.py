"""Arithmetic on sizes, in the portable subset."""

from opkit.lang.host import Host, Shape, require
from opkit.spec import socs

BLOCK: int = socs.BLOCK
"""32 bytes: the unit of addresses and lengths in UB."""
REPEAT: int = socs.REPEAT
"""256 bytes: what the vector unit handles at once."""
MAX_ROWS: int = socs.MAX_ROWS
"""4,095: the rows that one copy can move."""


def ceil_div(value: int, divisor: int) -> int:
    """Divide, and round up."""
    return (value + divisor - 1) // divisor


def align_up(value: int, multiple: int) -> int:
    """Round up to a multiple."""
    return ceil_div(value, multiple) * multiple


def align_down(value: int, multiple: int) -> int:
    """Round down to a multiple."""
    return value // multiple * multiple


def product(shape: Shape | list[int]) -> int:
    """The number of elements in a shape, or in a slice of one."""
    total = 1
    for extent in shape:
        total *= extent
    return total


def normal_axis(axis: int, rank: int, name: str) -> int:
    """An axis attribute counted from the front. One that is out of range is refused."""
    require(-rank <= axis < rank, f"{name} is {axis}, but must be from {-rank} to {rank - 1}")
    return axis + rank if axis < 0 else axis


def tile_length(host: Host, bytes_per_element: int, reserved: int = 0) -> int:
    """The longest tile that fits UB, when all buffers together take so many bytes an element.

    It is a whole number of repeats in any dtype. `reserved` bytes are left for other uses.
    """
    return align_down(max(host.ub_size - reserved, 0) // bytes_per_element, REPEAT)


def cores_for(host: Host, items: int) -> int:
    """How many cores to launch for some items of work: at least one, and none idle."""
    return max(1, min(host.cores, items))


def split(host: Host, total: int, grain: int = 2048) -> tuple[int, int]:
    """Share elements out in whole grains. Gives the elements for each core, and the cores."""
    per_core = align_up(max(1, ceil_div(total, host.cores)), grain)
    return per_core, cores_for(host, ceil_div(total, per_core))
