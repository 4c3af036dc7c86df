"""A plane is the elements that follow one index of the channel axis: x[n, c].

In NC1HWC0 a plane is a block of C0 channels, which take turns along it.
"""

from opkit.lang import (
    BLOCK,
    NC1HWC0,
    AxisTiles,
    Decline,
    Host,
    Key,
    Plan,
    Shape,
    Tensor,
    align_up,
    ceil_div,
    cores_for,
    product,
    require,
    strategy,
    struct,
    tile_along,
    tile_length,
)

LARGE_PLANE = 2048  # elements


@struct
class PlanesTiling:
    tiles: AxisTiles
    plane: int
    channels: int


@struct
class LanesTiling:
    tiles: AxisTiles
    plane: int
    blocks: int
    c0: int  # channels in a block: 1 in ND
    channels: int


def infer(x: Tensor, scale: Tensor, bias: Tensor | None) -> Shape:
    require(2 <= x.rank <= 4, f"x has rank {x.rank}, but must have rank 2 to 4")
    channels = x.shape[1:2]
    require(scale.shape == channels, f"scale has shape {scale.shape}, but x needs {channels}")
    if bias is not None:
        require(bias.shape == channels, f"bias has shape {bias.shape}, but x needs {channels}")
    return x.shape


@strategy
def planes(host: Host, x: Tensor, scale: Tensor, bias: Tensor | None) -> Plan | Decline:
    """A tile holds parts of a few planes, and the scale and bias of each part are scalars."""
    if x.layout == NC1HWC0:
        return Decline("a plane of NC1HWC0 has several channels")
    plane = product(x.shape[2:])
    if plane < LARGE_PLANE:
        return Decline(f"a plane of {plane} elements would leave most of a tile empty")
    # A tile can go on into the next plane only if that starts on a block.
    span = max(x.size, plane) if plane * x.dtype.size % BLOCK == 0 else plane
    share = align_up(max(ceil_div(x.size, host.cores), LARGE_PLANE), BLOCK)
    length = min(span, share, tile_length(host, 2 * 2 * x.dtype.size))
    count, indexes = x.size // span * ceil_div(span, length), ceil_div(length, plane) + 1
    tiling = PlanesTiling(AxisTiles(count, length, span, indexes), plane, x.shape[1])
    return Plan(tiling, cores_for(host, count), Key(mode="planes"))


@strategy
def lanes(host: Host, x: Tensor, scale: Tensor, bias: Tensor | None) -> Plan:
    """Each tile spans many planes, and every lane gathers its own scale and bias."""
    stored = x.stored_shape
    plane, c0 = product(stored[2:]), stored[4] if x.layout == NC1HWC0 else 1
    limit = tile_length(host, 6 * x.dtype.size + 2 * 4)  # six buffers and two tables
    tiles = tile_along(product(stored), plane, stored[1], limit, c0)
    tiling = LanesTiling(tiles, max(plane, 1), max(stored[1], 1), c0, x.shape[1])
    return Plan(tiling, cores_for(host, tiles.count), Key(mode="lanes"))
