"""Each core takes tiles of the result, and sums each of them over k in steps."""

from opkit.lang import (
    BLOCK,
    FRACTAL_NZ,
    Decline,
    Host,
    Key,
    Plan,
    Shape,
    Tensor,
    align_down,
    align_up,
    cores_for,
    i8,
    i32,
    require,
    strategy,
    struct,
)

from .product import Product, Tile, batch_shape, describe, sides, tile_count

CUBE_STEP = 16 * 16 * 16
"""The products of two elements that the cube takes at once, however small the matrices are."""
BROADCAST_WORK = 128  # elements


@struct
class TilesTiling:
    product: Product
    tile: Tile
    depth: int  # of k in L1, which one copy fetches for several steps
    offset_x: int
    nz: bool


@struct
class VectorTiling:
    product: Product
    tile: Tile
    offset_x: int


def infer(
    x1: Tensor,
    x2: Tensor,
    bias: Tensor | None,
    offset_w: Tensor | None,
    transpose_x1: bool,
    transpose_x2: bool,
    offset_x: int,
) -> Shape:
    require(
        x1.rank >= 1 and x2.rank >= 1,
        f"x1 has shape {x1.shape} and x2 {x2.shape}, but each needs at least one axis",
    )
    m, k = sides(x1, transpose_x1, True)
    rows, n = sides(x2, transpose_x2, False)
    require(
        k == rows,
        f"K is {k} in x1 of shape {x1.shape} but {rows} in x2 of shape {x2.shape}; they must be "
        f"equal (transpose_x1 is {transpose_x1}, transpose_x2 is {transpose_x2})",
    )
    if bias is not None:
        require(bias.shape == (n,), f"bias has shape {bias.shape}, but x2 needs ({n},)")
    if offset_w is not None:
        for value in offset_w.values:
            require(value == 0, f"offset_w holds {value}, but it is reserved and takes only zeros")
    require(
        offset_x == 0 or x1.dtype == i8,
        f"offset_x is {offset_x}, but must be 0 for {x1.dtype}: only i8 takes an offset",
    )
    require(-128 <= offset_x <= 255, f"offset_x is {offset_x}, but must be from -128 to 255")
    shape = batch_shape(x1, x2)
    if x1.rank > 1:
        shape += (m,)
    return shape + (n,) if x2.rank > 1 else shape


def fitted(extent: int, limit: int, unit: int) -> int:
    """The side of a tile: whole units that cover an extent, as far as a limit allows."""
    return min(align_up(max(extent, 1), unit), align_down(limit, unit))


@strategy
def tiles(
    host: Host,
    x1: Tensor,
    x2: Tensor,
    bias: Tensor | None,
    offset_w: Tensor | None,
    transpose_x1: bool,
    transpose_x2: bool,
    offset_x: int,
) -> Plan | Decline:
    """On cube cores, with tiles that fill L0A, L0B and L0C."""
    if x1.dtype == i32:
        return Decline("the cube multiplies no i32")
    p = describe(x1, x2, transpose_x1, transpose_x2)
    is_small = max(p.m, p.k, p.n) <= CUBE_STEP and p.m * p.k * p.n <= CUBE_STEP
    if is_small and p.batches > host.cube_cores and x1.layout != FRACTAL_NZ:
        return Decline("each of many small matrices would take its own loads and Mmad")
    unit = 32 if x1.dtype == i8 else 16
    operands, results = min(host.l0a_size, host.l0b_size) // x1.dtype.size, host.l0c_size // 4
    # Sides of 256 leave room for long steps along k. A short k leaves room for longer sides.
    side = max(256, operands // align_up(max(p.k, 1), unit))
    widest = side if bias is None else min(side, host.bias_size // 4)
    tile_n = fitted(p.n, min(widest, results // fitted(p.m, 128, unit)), unit)
    tile_m = fitted(p.m, min(side, results // tile_n), unit)
    tile = Tile(1, tile_m, fitted(p.k, operands // max(tile_m, tile_n), unit), tile_n)
    depth = fitted(p.k, host.l1_size // (2 * (tile_m + tile_n) * x1.dtype.size), tile.k)
    tiling = TilesTiling(p, tile, depth, offset_x, x1.layout == FRACTAL_NZ)
    cores = max(1, min(host.cube_cores, tile_count(p, tile)))
    return Plan(tiling, cores, Key(mode="tiles"))


@strategy
def outer(
    host: Host,
    x1: Tensor,
    x2: Tensor,
    bias: Tensor | None,
    offset_w: Tensor | None,
    transpose_x1: bool,
    transpose_x2: bool,
    offset_x: int,
) -> Plan | Decline:
    """On vector cores, with a lane for each element of a tile of the result."""
    p = describe(x1, x2, transpose_x1, transpose_x2)
    # Three buffers hold a plane of the result, and six an operand's 256 × 8 at most.
    plane = (host.ub_size // 4 - 6 * 256 * 8 - BROADCAST_WORK) // 3
    tile_n = fitted(p.n, min(plane // fitted(p.m, 104, 8), 256), 8)
    tile = Tile(1, fitted(p.m, min(plane // tile_n, 256), 8), 8, tile_n)
    if x1.dtype != i32 or min(p.m, tile.m) * min(p.n, tile.n) < plane // 2:
        return Decline("a tile of the result would leave most lanes empty")
    cores = cores_for(host, tile_count(p, tile))
    return Plan(VectorTiling(p, tile, offset_x), cores, Key(mode="outer"))


def plane_length(tile: Tile) -> int:
    """The lanes for one k. They start on a block."""
    return align_up(tile.batches * tile.m * tile.n, 8)


def operand_length(tile: Tile) -> int:
    return tile.batches * tile.k * max(tile.m, tile.n)


def lanes_fit(host: Host, tile: Tile) -> bool:
    """A step has two factors, their tables and the sums. Three more planes serve the result."""
    words = (5 * tile.k + 3) * plane_length(tile) + 3 * align_up(operand_length(tile), 8)
    return 4 * words <= host.ub_size


def smaller(tile: Tile, unit: int) -> Tile:
    """An eighth fewer matrices, or if there is one, a quarter off its longest side.

    A side that is cut stays whole blocks, as the rows of a strided copy must be in UB.
    """
    if tile.batches > 1:
        return Tile(tile.batches * 7 // 8, tile.m, tile.k, tile.n)
    side = align_down(max(tile.m, tile.k, tile.n) * 3 // 4, unit)
    if tile.k >= max(tile.m, tile.n):
        return Tile(1, tile.m, side, tile.n)
    return Tile(1, side, tile.k, tile.n) if tile.m >= tile.n else Tile(1, tile.m, tile.k, side)


@strategy
def lanes(
    host: Host,
    x1: Tensor,
    x2: Tensor,
    bias: Tensor | None,
    offset_w: Tensor | None,
    transpose_x1: bool,
    transpose_x2: bool,
    offset_x: int,
) -> Plan:
    """On vector cores, with a lane for each product of two elements in a step."""
    p = describe(x1, x2, transpose_x1, transpose_x2)
    most = align_down(host.ub_size // 16, BLOCK)  # more than the lanes of any tile that fits
    m, k, n = fitted(p.m, most, 1), fitted(p.k, most, 1), fitted(p.n, most, 1)
    tile = Tile(fitted(p.extents[0], max(most // (m * k * n), 1), 1), m, k, n)
    while not lanes_fit(host, tile):
        tile = smaller(tile, BLOCK // x1.dtype.size)
    cores = cores_for(host, tile_count(p, tile))
    return Plan(VectorTiling(p, tile, offset_x), cores, Key(mode="lanes"))
