"""The vector kernel, for i32. Lane (k, m, n) of a step gathers x1[m, k] and x2[k, n]."""

from opkit.lang import (
    Core,
    Global,
    Local,
    Queue,
    align_up,
    axis_index,
    floor_div,
    i32,
    kernel,
    u32,
    vec,
)

from .product import matrix_start, tile_count, tile_place
from .tiling import LanesTiling


@kernel
def multiply_lanes(
    core: Core,
    x1: Global,
    x2: Global,
    bias: Global | None,
    offset_w: Global | None,
    y: Global,
    t: LanesTiling,
) -> None:
    p, plane = t.product, t.tile_m * t.tile_n
    lanes = t.tile_k * plane
    along = align_up(t.tile_k, 8)
    source = core.input_queue(i32, max(lanes, t.tile_n * along))
    result = core.output_queue(i32, lanes, buffers=1)
    a, b = core.buffer(i32, lanes), core.buffer(i32, lanes)
    a_offsets, b_offsets = core.buffer(i32, lanes), core.buffer(i32, lanes)

    # A tile's rows run along k, unless GM has k down its columns.
    a_down, b_down = p.x1.transposed, not p.x2.transposed
    a_pitch = align_up(t.tile_m, 8) if a_down else along
    b_pitch = t.tile_n if b_down else along
    find_offsets(a_offsets, a, b, t, t.tile_n, t.tile_m, a_down, a_pitch)
    find_offsets(b_offsets, a, b, t, 1, t.tile_n, b_down, b_pitch)

    for item in core.share(tile_count(p, t.tile_m, t.tile_n)):
        batch, row, column = tile_place(p, t.tile_m, t.tile_n, item)
        m, n = min(t.tile_m, p.m - row), min(t.tile_n, p.n - column)
        left, right = x1[matrix_start(p, p.x1, batch) :], x2[matrix_start(p, p.x2, batch) :]
        sums = result.alloc()
        vec.fill(sums, 0, lanes)
        if bias is not None:  # laid out as the first k of x2 is
            tile = load(source, bias, 1, b_down, b_pitch, column, n, 0, 1)
            vec.gather(sums, tile, b_offsets.view(u32), plane)
            source.free(tile)
        for first in range(0, p.k, t.tile_k):
            k = min(t.tile_k, p.k - first)
            tile = load(source, left, p.x1.stride, a_down, a_pitch, row, m, first, k)
            vec.gather(a, tile, a_offsets.view(u32), k * plane)
            source.free(tile)
            tile = load(source, right, p.x2.stride, b_down, b_pitch, column, n, first, k)
            vec.gather(b, tile, b_offsets.view(u32), k * plane)
            source.free(tile)
            vec.mul(a, a, b, k * plane)
            vec.add(sums, sums, a, k * plane)
        planes = min(t.tile_k, p.k)
        while planes > 1:
            half = planes // 2
            planes -= half
            vec.add(sums, sums, sums[planes * plane :], half * plane)
        result.store(y, (batch * p.m + row) * p.n + column, sums, n, m, p.n, t.tile_n)


def find_offsets(
    offsets: Local,
    lane: Local,
    work: Local,
    t: LanesTiling,
    stride: int,
    extent: int,
    k_is_down: bool,
    pitch: int,
) -> None:
    """The byte in its tile of each lane's factor. `stride` and `extent` are those of m, or of n."""
    plane = t.tile_m * t.tile_n
    lanes = t.tile_k * plane
    vec.arange(lane, 0, lanes)
    axis_index(offsets, lane, work, stride, extent, lanes)
    vec.muls(offsets, offsets, (1 if k_is_down else pitch) * i32.size, lanes)
    floor_div(work, lane, plane, lanes)
    vec.muls(work, work, (pitch if k_is_down else 1) * i32.size, lanes)
    vec.add(offsets, offsets, work, lanes)


def load(
    source: Queue,
    x: Global,
    stride: int,
    k_is_down: bool,
    pitch: int,
    first: int,
    count: int,
    first_k: int,
    k: int,
) -> Local:
    """A tile that spans `count` of m, or of n, and `k`."""
    if k_is_down:
        return source.load(x, first_k * stride + first, count, k, stride, pitch)
    return source.load(x, first * stride + first_k, k, count, stride, pitch)
