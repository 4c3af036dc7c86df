"""Each core takes tiles of the result, and sums each of them over k in steps."""

from opkit.lang import (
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
    tile_length,
)

from .product import Product, batch_shape, describe, sides, tile_count


@struct
class TilesTiling:
    product: Product
    tile_m: int
    tile_k: int
    tile_n: int
    offset_x: int
    nz: bool


@struct
class LanesTiling:
    product: Product
    tile_m: int
    tile_k: int
    tile_n: int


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
    unit = 32 if x1.dtype == i8 else 16
    operands, results = min(host.l0a_size, host.l0b_size) // x1.dtype.size, host.l0c_size // 4
    # Sides of 256 leave room for long steps along k. A short k leaves room for longer sides.
    side = max(256, operands // align_up(max(p.k, 1), unit))
    widest = side if bias is None else min(side, host.bias_size // 4)
    tile_n = fitted(p.n, min(widest, results // fitted(p.m, 128, unit)), unit)
    tile_m = fitted(p.m, min(side, results // tile_n), unit)
    tile_k = fitted(p.k, operands // max(tile_m, tile_n), unit)
    tiling = TilesTiling(p, tile_m, tile_k, tile_n, offset_x, x1.layout == FRACTAL_NZ)
    cores = max(1, min(host.cube_cores, tile_count(p, tile_m, tile_n)))
    return Plan(tiling, cores, Key(mode="tiles"))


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
    limit = tile_length(host, 7 * i32.size)  # two inputs, two tables, two factors and the sums
    plane = limit // fitted(p.k, 8, 1)
    tile_n = fitted(p.n, min(plane // fitted(p.m, 24, 1), limit // 8), 8)
    tile_m = fitted(p.m, plane // tile_n, 1)
    tile_k = fitted(p.k, limit // (tile_m * tile_n), 8 if p.k > 8 else 1)
    cores = cores_for(host, tile_count(p, tile_m, tile_n))
    return Plan(LanesTiling(p, tile_m, tile_k, tile_n), cores, Key(mode="lanes"))
