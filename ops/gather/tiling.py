"""x is `slabs` slabs of `extent` rows, and y takes `picks` rows from each. Lengths count words."""

from opkit.lang import (
    BLOCK,
    MAX_ROWS,
    AxisTiles,
    Decline,
    Host,
    Key,
    Plan,
    Shape,
    Tensor,
    align_down,
    align_up,
    ceil_div,
    cores_for,
    normal_axis,
    product,
    require,
    strategy,
    struct,
    tile_along,
    word_size,
)

LEAST_TILE = 16_384  # bytes; fewer are not worth another core


@struct
class Sizes:
    slabs: int
    extent: int
    picks: int
    row: int


@struct
class RowsTiling:
    sizes: Sizes
    slabs: int  # in a tile; this or the next is 1
    picks: int  # in a tile
    columns: int  # in a tile


@struct
class LanesTiling:
    sizes: Sizes
    tiles: AxisTiles  # of y
    window: int  # words of x that UB holds at once


def infer(x: Tensor, indices: Tensor, axis: int) -> Shape:
    require(x.rank >= 1, "x has rank 0, but must have rank 1 to 8")
    along = normal_axis(axis, x.rank, "axis")
    rank = x.rank - 1 + indices.rank
    require(rank <= 8, f"x and indices would give y rank {rank}, but the most is 8")
    require(
        x.shape[along] > 0 or indices.size == 0,
        f"axis {along} of x is empty, so every index is out of range",
    )
    return x.shape[:along] + indices.shape + x.shape[along + 1 :]


def find_sizes(x: Tensor, indices: Tensor, axis: int) -> Sizes:
    if x.size == 0 or indices.size == 0:
        return Sizes(0, 1, 1, 1)
    along = normal_axis(axis, x.rank, "axis")
    row = product(x.shape[along + 1 :]) * x.dtype.size // word_size(x.dtype)
    return Sizes(product(x.shape[:along]), x.shape[along], indices.size, row)


def tile_rows(host: Host, s: Sizes, word: int) -> RowsTiling:
    room = align_down(host.ub_size // 2, BLOCK) // word
    columns = min(align_up(s.row, BLOCK // word), room)
    share = max(ceil_div(s.slabs * s.picks, host.cores), LEAST_TILE // word // columns, 1)
    count = min(room // columns, share, MAX_ROWS)
    reaches = max(s.extent, s.picks) * s.row * word <= host.max_row_gap
    if s.slabs >= min(s.picks, 4) and reaches:  # one copy takes the same row of many slabs
        return RowsTiling(s, max(min(count, s.slabs), 1), 1, columns)
    return RowsTiling(s, 1, min(count, s.picks), columns)


def count_tiles(t: RowsTiling) -> int:
    s = t.sizes
    return ceil_div(s.slabs, t.slabs) * ceil_div(s.picks, t.picks) * ceil_div(s.row, t.columns)


@strategy
def lanes(host: Host, x: Tensor, indices: Tensor, axis: int) -> Plan | Decline:
    """Slabs pass through UB a window at a time, and each lane gathers its own word."""
    s, word = find_sizes(x, indices, axis), word_size(x.dtype)
    widened = 2 if word == 1 else 0
    # Half of UB is for the window. The rest has the indices, four tables and three results.
    window = align_down(host.ub_size // 2 // (word + widened), BLOCK) - 4 * BLOCK
    limit = align_down(host.ub_size // 2 // (indices.dtype.size + 16 + 3 * word + widened), BLOCK)
    if s.row > limit:
        return Decline(f"a row of {s.row} words does not fit in a tile")
    slab, taken = s.extent * s.row, s.picks * s.row
    together = max(min(window // slab, limit // taken, s.slabs), 1)
    tiles = tile_along(s.slabs * taken, s.row, s.picks, min(limit, together * taken), s.row)
    passes = ceil_div(together * slab, window)
    # Rough costs, in short instructions. Comparing them also keeps a slab's offsets within i32.
    by_rows = tile_rows(host, s, word)
    copying = count_tiles(by_rows) * (2 * by_rows.picks + 1) + s.slabs * s.picks // 32
    if tiles.count * (20 + 20 * passes) >= copying:
        return Decline("copying the rows that are picked costs less")
    tiling = LanesTiling(s, tiles, min(window, together * slab))
    return Plan(tiling, cores_for(host, tiles.count), Key(mode="lanes"))


@strategy
def rows(host: Host, x: Tensor, indices: Tensor, axis: int) -> Plan:
    """The scalar unit reads each index, and a copy fetches its row."""
    tiling = tile_rows(host, find_sizes(x, indices, axis), word_size(x.dtype))
    return Plan(tiling, cores_for(host, count_tiles(tiling)), Key(mode="rows"))
