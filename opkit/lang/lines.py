"""Walking a tensor as [outer, steps, inner], for operators that work along its middle axis.

A line is the `steps` elements at one outer and one inner index. A tile holds some neighbouring
lines, or the same part of each if they are too long for UB, as a matrix of f32. One instruction
then serves all its lines, however short they are. This is in the portable subset.
"""

from opkit.lang import vec
from opkit.lang.core import Core, Queue
from opkit.lang.dtypes import f32, i32, u32
from opkit.lang.floats import narrow, widen
from opkit.lang.host import Host
from opkit.lang.markers import struct
from opkit.lang.offsets import lane_offsets, repeat_offsets
from opkit.lang.sizes import align_down, align_up, ceil_div
from opkit.lang.tensors import Global, Local

ORDER_BYTES: int = 8
"""8 bytes: what each lane of a gathered tile takes in the table `order`."""
_F32_BLOCK = 8  # elements in a block
_F16_BLOCK = 16  # the same for f16; so many are whole blocks in any float type
_LONG_LINES = 64  # the most lines in a tile that cannot hold them whole
_BROADCAST_WORK = 128  # elements of f32
_SLACK = 4096  # bytes for that, and for rounding buffers up


@struct
class Lines:
    """How the lines of an [outer, steps, inner] tensor are cut into tiles."""

    outer: int
    steps: int
    inner: int
    groups: int
    """Sets of lines that share tiles."""
    parts: int
    """Tiles that a group takes."""
    tile_lines: int
    tile_steps: int
    pitch: int
    """Lanes from one row of a tile's matrix to the next."""
    lanes: int
    """The length of a buffer that holds a tile."""
    by_rows: bool
    """Whether a line is a row of the matrix, and not a column."""
    gathered: bool
    """Whether tiles are copied as they lie in GM, and rearranged in UB."""


@struct
class Tile:
    """One part of one group of lines."""

    whole: Lines
    part: int
    start: int
    """Its first element in the tensor."""
    first: int
    """Its first line, as an index into [outer, inner]."""
    lines: int
    steps: int
    rows: int
    pitch: int
    lanes: int
    """The count for an instruction on the whole tile, padding included."""


def capacity(host: Host, steps: int, lane_bytes: int, line_bytes: int) -> int:
    """The most lanes in a tile, if a kernel takes so many bytes for each lane and for each line.

    It adds what `buffers` takes, except for the `ORDER_BYTES` of a gathered tile.
    """
    shortest = max(1, min(steps, _LONG_LINES))
    each = (lane_bytes + 2 * f32.size) * shortest + line_bytes
    return align_down((host.ub_size - _SLACK) * shortest // each, _LONG_LINES)


def fit(host: Host, outer: int, steps: int, inner: int, lane_bytes: int, line_bytes: int) -> Lines:
    """Cut a tensor into the largest tiles that fit UB. The bytes are those of `capacity`."""
    t = cut(outer, steps, inner, capacity(host, steps, lane_bytes, line_bytes))
    if not t.gathered:
        return t
    return cut(outer, steps, inner, capacity(host, steps, lane_bytes + ORDER_BYTES, line_bytes))


def cut(outer: int, steps: int, inner: int, most: int) -> Lines:
    """Cut a tensor into tiles of at most `most` lanes."""
    if outer * steps * inner == 0:
        return Lines(outer, steps, inner, 0, 1, 1, 1, _F32_BLOCK, _F32_BLOCK, True, False)
    padded = align_up(steps, _F32_BLOCK)
    as_rows = most // padded // inner  # outer indexes that fit, with a line in each row
    as_columns = align_down(most // steps, _F32_BLOCK) // inner  # or in each column
    few = 2 * inner < 3 * _F16_BLOCK and inner != _F16_BLOCK  # padding would take a third
    by_rows, gathered, tile_steps = True, True, steps
    if inner == 1 and (steps == padded or as_rows < 2 or outer == 1):
        # GM already has the lines as rows that start on blocks, or a tile has only one.
        gathered = False
        lines, tile_steps = max(1, min(outer, as_rows)), _even(steps, most, _F32_BLOCK)
    elif max(as_rows, as_columns) >= (1 if few else 2) and (outer > 1 or few):
        # All the lines of some outer indexes, whichever way round fits more.
        by_rows = as_rows >= min(outer, as_columns)
        lines = min(outer, max(as_rows, as_columns)) * inner
    elif few:
        # Some steps of all the lines of one outer index.
        lines, tile_steps = inner, _even(steps, most // inner, _F32_BLOCK)
    else:
        # Many lines lie side by side, and a strided copy takes some of them as columns.
        by_rows, gathered = False, False
        whole = most // steps
        lines = _even(inner, whole if whole >= _F16_BLOCK else _LONG_LINES, _F16_BLOCK)
        lines = align_up(lines, _F16_BLOCK)
        tile_steps = _even(steps, most // lines, 1)
    pitch = align_up(tile_steps if by_rows else lines, _F32_BLOCK)
    lanes = pitch * (lines if by_rows else tile_steps)
    groups = (
        ceil_div(outer * inner, lines) if by_rows or gathered else outer * ceil_div(inner, lines)
    )
    parts = ceil_div(steps, tile_steps)
    return Lines(
        outer, steps, inner, groups, parts, lines, tile_steps, pitch, lanes, by_rows, gathered
    )


def _even(total: int, limit: int, unit: int) -> int:
    """Cut a total into the fewest pieces within a limit, evenly and in units. Gives a length."""
    pieces = ceil_div(total, align_down(limit, unit))
    return min(total, align_up(ceil_div(total, pieces), unit))


def tile_at(t: Lines, group: int, part: int) -> Tile:
    """Where a tile lies, and how much of it is filled."""
    if t.by_rows or t.gathered:
        outer, within = group * t.tile_lines // t.inner, 0
        lines = min(t.tile_lines, (t.outer - outer) * t.inner)
    else:
        outer, piece = divmod(group, ceil_div(t.inner, t.tile_lines))
        within = piece * t.tile_lines
        lines = min(t.tile_lines, t.inner - within)
    step = part * t.tile_steps
    steps = min(t.tile_steps, t.steps - step)
    rows = lines if t.by_rows else steps
    pitch = align_up(steps, _F32_BLOCK) if t.by_rows and not t.gathered else t.pitch
    start, first = (outer * t.steps + step) * t.inner + within, outer * t.inner + within
    return Tile(t, part, start, first, lines, steps, rows, pitch, rows * pitch)


def buffers(core: Core, lanes: int, gathered: bool) -> tuple[Local, Local, Local]:
    """A buffer for a tile's values, and the `work` and `order` that the other functions take."""
    values = core.buffer(f32, lanes)
    work = core.buffer(f32, lanes + _BROADCAST_WORK)
    order = core.buffer(i32, 2 * lanes if gathered else _F32_BLOCK)
    return values, work, order


def order_loads(order: Local, work: Local, t: Lines) -> None:
    """Work out where each lane of a tile comes from. Call it before the first `load`."""
    if not t.gathered:
        return
    scratch, slab = work.view(i32), t.tile_steps * t.inner
    if t.by_rows:
        lane_offsets(order, scratch, [t.pitch, t.inner], [t.inner, 1, slab], t.lanes)
    else:
        lane_offsets(order, scratch, [t.inner], [1, slab], t.pitch)
        repeat_offsets(order, t.pitch, t.tile_steps, t.inner)
    vec.mins(order, order, t.lanes - 1, t.lanes)  # padding lanes stay in range
    vec.muls(order, order, f32.size, t.lanes)


def order_stores(order: Local, work: Local, t: Lines) -> None:
    """Work out which lane each element comes from. Call it before the first `store`."""
    if not t.gathered:
        return
    line = f32.size * (t.pitch if t.by_rows else 1)  # bytes from one to the next
    step = f32.size * (1 if t.by_rows else t.pitch)
    extents, strides = [t.inner, t.tile_steps], [line, step, t.inner * line]
    lane_offsets(order[t.lanes :], work.view(i32), extents, strides, t.tile_lines * t.tile_steps)


def load(values: Local, source: Queue, x: Global, work: Local, order: Local, tile: Tile) -> None:
    """Bring a tile of `x` into `values`, through a queue."""
    t, n = tile.whole, tile.lines * tile.steps
    if t.by_rows or t.gathered:
        raw = source.load(x, tile.start, n)
    else:
        raw = source.load(x, tile.start, tile.lines, tile.steps, t.inner, t.pitch)
    if t.gathered:
        widen(work, raw, n)
        vec.gather(values, work, order.view(u32), tile.lanes)
    else:
        widen(values, raw, tile.lanes)
    source.free(raw)


def store(y: Global, result: Queue, values: Local, work: Local, order: Local, tile: Tile) -> None:
    """Send `values` to their place in `y`, through a queue."""
    t, n = tile.whole, tile.lines * tile.steps
    out = result.alloc()
    if t.gathered:
        vec.gather(work, values, order[t.lanes :].view(u32), n)
        narrow(out, work, n)
    else:
        narrow(out, values, tile.lanes)
    if t.by_rows or t.gathered:
        result.store(y, tile.start, out, n)
    else:
        result.store(y, tile.start, out, tile.lines, tile.steps, t.inner, t.pitch)


def sum_each(dst: Local, values: Local, work: Local, tile: Tile) -> None:
    """The sum of each line of a tile."""
    if not tile.whole.by_rows:
        vec.column_sum(dst, values, work, tile.rows, tile.pitch)
    elif tile.pitch - tile.steps < _F32_BLOCK:
        vec.row_sum(dst, values, work, tile.rows, tile.steps)
    else:  # the short last part of a few long lines
        for line in range(tile.lines):
            vec.reduce_sum(dst[line:], values[line * tile.pitch :], work, tile.steps)


def max_each(dst: Local, values: Local, work: Local, tile: Tile) -> None:
    """The greatest value in each line of a tile."""
    if not tile.whole.by_rows:
        vec.column_max(dst, values, work, tile.rows, tile.pitch)
    elif tile.pitch - tile.steps < _F32_BLOCK:
        vec.row_max(dst, values, work, tile.rows, tile.steps)
    else:
        for line in range(tile.lines):
            vec.reduce_max(dst[line:], values[line * tile.pitch :], work, tile.steps)


def running_sum(total: Local, spare: Local, values: Local, work: Local, tile: Tile) -> None:
    """The sum of each line over this part and those before it. `spare` is as long as `total`."""
    sum_each(total if tile.part == 0 else spare, values, work, tile)
    if tile.part > 0:
        vec.add(total, total, spare, tile.lines)


def running_max(peak: Local, spare: Local, values: Local, work: Local, tile: Tile) -> None:
    """The greatest value of each line over this part and those before it."""
    max_each(peak if tile.part == 0 else spare, values, work, tile)
    if tile.part > 0:
        vec.max(peak, peak, spare, tile.lines)


def per_line(values: Local, work: Local, tile: Tile) -> Local:
    """Give each lane of a tile the value of its line. The result lies in `work`."""
    return _repeated(values, work, tile, 1 if tile.whole.by_rows else 0)


def per_step(values: Local, work: Local, tile: Tile) -> Local:
    """Give each lane of a tile the value of its step. The result may lie in `work`."""
    if tile.whole.by_rows and tile.rows == 1:
        return values
    return _repeated(values, work, tile, 0 if tile.whole.by_rows else 1)


def _repeated(values: Local, work: Local, tile: Tile, axis: int) -> Local:
    if axis == 0:  # Ascend C takes the axis as a constant
        vec.broadcast(work, values, work[tile.whole.lanes :], tile.rows, tile.pitch, 0)
    else:
        vec.broadcast(work, values, work[tile.whole.lanes :], tile.rows, tile.pitch, 1)
    return work
