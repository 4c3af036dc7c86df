"""Sizes count words: elements, except that an 8-byte element moves as two 4-byte words.

A sequence is `steps` rows that share one length. A row is the words that follow the later of the
two axes, which stay together and in order.
"""

from opkit.lang import (
    BLOCK,
    MAX_ROWS,
    WIDE_ROW,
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
    tile_length,
    word_size,
)

LEAST_PART = 64  # steps; with fewer in a gather, one sequence at a time is quicker


@struct
class Sequences:
    count: int
    steps: int
    row: int
    stride: int  # from one step to the next
    batches: int
    batch_stride: int


@struct
class RowsTiling:
    sequences: Sequences
    rows: int  # in a tile
    columns: int  # in a tile
    block: int  # rows in one of a tile's blocks


@struct
class ShortTiling:
    sequences: Sequences
    tiles: AxisTiles  # along one line
    lines: int  # in a tile: 1 if it is flat, or one for each step
    part: int  # lines that one gather fills
    line: int  # words in a line of x
    pitch: int  # words in a line of the tile
    slabs: int  # groups of `lines` lines in x


@struct
class LongTiling:
    sequences: Sequences
    rows: int  # in a tile
    pitch: int  # words in a row of the tile


def infer(x: Tensor, seq_lengths: Tensor, seq_dim: int, batch_dim: int) -> Shape:
    require(x.rank >= 2, f"x has rank {x.rank}, but must have rank 2 to 8")
    seq_axis = normal_axis(seq_dim, x.rank, "seq_dim")
    batch_axis = normal_axis(batch_dim, x.rank, "batch_dim")
    require(seq_axis != batch_axis, f"seq_dim and batch_dim are both axis {seq_axis}")
    require(
        seq_lengths.shape == (x.shape[batch_axis],),
        f"seq_lengths has shape {seq_lengths.shape}, but x has {x.shape[batch_axis]} batches",
    )
    return x.shape


def find_sequences(x: Tensor, seq_dim: int, batch_dim: int) -> Sequences:
    if x.size == 0:
        return Sequences(0, 1, 1, 1, 1, 1)
    seq_axis = normal_axis(seq_dim, x.rank, "seq_dim")
    batch_axis = normal_axis(batch_dim, x.rank, "batch_dim")
    words = x.dtype.size // word_size(x.dtype)
    stride = product(x.shape[seq_axis + 1 :]) * words
    batch_stride = product(x.shape[batch_axis + 1 :]) * words
    steps, row = x.shape[seq_axis], min(stride, batch_stride)
    count = x.size * words // (steps * row)
    return Sequences(count, steps, row, stride, x.shape[batch_axis], batch_stride)


def rows_per_copy(host: Host, s: Sequences, word: int) -> int:
    return min(s.steps, MAX_ROWS) if s.stride * word <= host.max_row_gap else 1


def is_huge(s: Sequences) -> bool:
    return s.count * s.steps * s.row >= 1 << 31


@strategy
def rows(
    host: Host, x: Tensor, seq_lengths: Tensor, seq_dim: int, batch_dim: int
) -> Plan | Decline:
    """Copies alone put wide rows into place, in pieces if they are larger than UB."""
    s, word = find_sequences(x, seq_dim, batch_dim), word_size(x.dtype)
    if s.row * word < WIDE_ROW:
        return Decline(f"rows of {s.row * word} B are too narrow for copies to turn")
    room = tile_length(host, 2 * word)
    columns = min(align_up(s.row, BLOCK // word), room)
    count = min(room // columns, rows_per_copy(host, s, word))
    block = 1  # about the root of the count, which takes the fewest copies
    while (block + 1) * (block + 1) <= count and (block + 1) * s.stride * word <= host.max_row_gap:
        block += 1
    count = min(count, align_down(room // columns, block))
    cores = cores_for(host, s.count * ceil_div(s.steps, count) * ceil_div(s.row, columns))
    return Plan(RowsTiling(s, count, columns, block), cores, Key(mode="rows", address=64))


@strategy
def short(
    host: Host, x: Tensor, seq_lengths: Tensor, seq_dim: int, batch_dim: int
) -> Plan | Decline:
    """A tile holds many whole sequences, and one gather reverses them all."""
    s, word = find_sequences(x, seq_dim, batch_dim), word_size(x.dtype)
    room = tile_length(host, 48)  # at most, for two queues, the lengths and five tables
    total, slab = s.count * s.steps * s.row, s.steps * s.stride
    if slab <= room:
        tiles = tile_along(total, s.batch_stride, s.batches, room, slab)
        tiling = ShortTiling(s, tiles, 1, 1, total, align_up(tiles.length, BLOCK), 1)
    else:
        # Sequences lie side by side, so a tile can take the same columns of every step.
        pitch, part = align_down(room // s.steps, BLOCK // word), s.steps
        if pitch == 0 and s.row <= 4 and s.stride * word >= BLOCK:
            # UB holds one block of every step, and the result leaves it part by part.
            held = s.steps * BLOCK * (3 if word == 1 else 1)  # bytes are also held widened
            pitch = BLOCK // word
            part = min(tile_length(host, 32, held + BLOCK * BLOCK) // pitch, s.steps)
        too_long = pitch == 0 or part < min(s.steps, LEAST_PART)
        if s.stride == s.row or too_long or rows_per_copy(host, s, word) < s.steps:
            return Decline(f"sequences of {s.steps} rows do not fit in a tile")
        tiles = tile_along(s.stride, s.batch_stride, s.batches, pitch)
        tiling = ShortTiling(s, tiles, s.steps, part, s.stride, pitch, total // slab)
    cores = cores_for(host, tiling.slabs * tiles.count)
    return Plan(tiling, cores, Key(mode="short", address=64 if is_huge(s) else 32))


@strategy
def long(host: Host, x: Tensor, seq_lengths: Tensor, seq_dim: int, batch_dim: int) -> Plan:
    """Anything else: a tile is some rows of one sequence, which a gather turns upside down."""
    s, word = find_sequences(x, seq_dim, batch_dim), word_size(x.dtype)
    # Three buffers, and two tables with a lane for each word, or for each 4 bytes of padded rows.
    if s.stride == s.row:
        room = tile_length(host, 3 * word + 8 + (4 if word == 1 else 0))  # and bytes widened
        pitch, count = s.row, min(room // s.row, s.steps)
    else:
        pitch = align_up(s.row, BLOCK // word)
        count = min(tile_length(host, 5 * word) // pitch, rows_per_copy(host, s, word))
    cores = cores_for(host, s.count * ceil_div(s.steps, count))
    return Plan(
        LongTiling(s, count, pitch), cores, Key(mode="long", address=64 if is_huge(s) else 32)
    )
