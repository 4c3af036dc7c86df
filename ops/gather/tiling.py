"""x is `slabs` slabs of `extent` rows, and y takes `picks` rows from each. Lengths count words."""

from opkit.lang import (
    BLOCK,
    MAX_ROWS,
    WIDE_ROW,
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
    word_size,
)

LEAST_TILE = 16_384  # bytes; fewer are not worth another core
SLACK = 512  # bytes of UB, for the edges of a window and for rounding buffers up


@struct
class Sizes:
    slabs: int
    extent: int
    picks: int
    row: int


@struct
class Tiling:
    sizes: Sizes
    slabs: int  # in a tile
    picks: int  # in a tile
    columns: int  # in a tile
    window: int  # words of x that UB holds at once, if x passes through it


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


def count_tiles(t: Tiling) -> int:
    s = t.sizes
    return ceil_div(s.slabs, t.slabs) * ceil_div(s.picks, t.picks) * ceil_div(s.row, t.columns)


def tile_rows(host: Host, s: Sizes, word: int) -> Tiling:
    """Some picks from one slab, or one pick from several."""
    room = align_down(host.ub_size // 2, BLOCK) // word
    columns = min(align_up(s.row, BLOCK // word), room)
    share = max(ceil_div(s.slabs * s.picks, host.cores), LEAST_TILE // word // columns, 1)
    count = min(room // columns, share, MAX_ROWS)
    reaches = max(s.extent, s.picks) <= host.max_row_gap // (s.row * word)
    if s.slabs >= min(s.picks, 4) and reaches:  # one copy takes the same row of many slabs
        return Tiling(s, max(min(count, s.slabs), 1), 1, columns, 0)
    return Tiling(s, 1, min(count, s.picks), columns, 0)


def tile_lanes(host: Host, s: Sizes, word: int, per_index: int) -> Tiling:
    """Every pick from some slabs if that fits, or else some picks from one.

    The indexes pass through the window too, and each takes `per_index` of its words.
    """
    room, slab = host.ub_size - SLACK, s.extent * s.row
    word_bytes = 3 if word == 1 else word  # a byte is also held as f16
    pick_bytes = s.row * (word_bytes + 3 * 4)  # its result and three tables
    picks = min(room // (pick_bytes + per_index * word_bytes), s.picks)
    window = max(slab, picks * per_index)
    slabs = min(room // (window * word_bytes + picks * pick_bytes), s.slabs)
    if slabs >= 1:
        return Tiling(s, slabs, picks, s.row, slabs * window)
    # Half of UB for each takes the fewest passes, unless a little more makes it one.
    held = slab * word_bytes if slab * word_bytes <= room * 3 // 4 else room // 2
    picks = min((room - held) // pick_bytes, picks)
    return Tiling(s, 1, picks, s.row, min((room - picks * pick_bytes) // word_bytes, window))


@strategy
def lanes(host: Host, x: Tensor, indices: Tensor, axis: int) -> Plan | Decline:
    """Slabs pass through UB a window at a time, and each lane gathers its own word."""
    s, word = find_sizes(x, indices, axis), word_size(x.dtype)
    if s.row * word >= WIDE_ROW:
        return Decline(f"rows of {s.row * word} B are wide enough to copy")
    t, by_rows = tile_lanes(host, s, word, indices.dtype.size // word), tile_rows(host, s, word)
    # Rough costs, in short instructions. Comparing them also keeps a slab's offsets within i32.
    passes = ceil_div(t.slabs * s.extent * s.row, t.window)
    copying = count_tiles(by_rows) * (2 * by_rows.picks + 1) + s.slabs * s.picks // 32
    if count_tiles(t) * (20 + 15 * passes) >= copying:
        return Decline("copying the rows that are picked costs less")
    return Plan(t, cores_for(host, count_tiles(t)), Key(mode="lanes"))


@strategy
def rows(host: Host, x: Tensor, indices: Tensor, axis: int) -> Plan:
    """The scalar unit reads each index, and a copy fetches its row."""
    t = tile_rows(host, find_sizes(x, indices, axis), word_size(x.dtype))
    return Plan(t, cores_for(host, count_tiles(t)), Key(mode="rows"))
