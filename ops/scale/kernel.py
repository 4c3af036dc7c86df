from opkit.lang import (
    BLOCK,
    Core,
    Global,
    Local,
    Queue,
    ceil_div,
    dma,
    i32,
    kernel,
    lane_offsets,
    tile_at,
    u32,
    vec,
)

from .tiling import LanesTiling, PlanesTiling


@kernel
def scale_planes(
    core: Core, x: Global, scale: Global, bias: Global | None, y: Global, t: PlanesTiling
) -> None:
    source = core.input_queue(x.dtype, t.tiles.length)
    result = core.output_queue(y.dtype, t.tiles.length)
    for item in core.share(t.tiles.count):
        start, n = tile_at(t.tiles, item)
        values = source.load(x, start, n)
        out = result.alloc()
        for plane in range(start // t.plane, ceil_div(start + n, t.plane)):
            first = max(plane * t.plane - start, 0)
            count = min((plane + 1) * t.plane - start, n) - first
            part = out[first:]
            vec.muls(part, values[first:], scale.get(plane % t.channels), count)
            if bias is not None:
                vec.adds(part, part, bias.get(plane % t.channels), count)
        result.store(y, start, out, n)
        source.free(values)


def load_weights(queue: Queue, weights: Global, first: int, t: LanesTiling) -> Local:
    """Those of a tile's blocks. Zeros fill the last block, which keeps the padding of y zero."""
    n = min(t.tiles.indexes * t.c0, t.channels - first)
    zeros = min(-n % t.c0, BLOCK // weights.dtype.size)  # the copy adds the rest, up to 32 bytes
    buffer = queue.alloc()
    dma.copy_pad(buffer, weights[first:], n, right=zeros, value=0.0)
    queue.enqueue(buffer)
    return queue.dequeue()


@kernel
def scale_lanes(
    core: Core, x: Global, scale: Global, bias: Global | None, y: Global, t: LanesTiling
) -> None:
    lanes = t.tiles.length
    source = core.input_queue(x.dtype, lanes)
    weights = core.input_queue(x.dtype, t.tiles.indexes * t.c0)
    result = core.output_queue(y.dtype, lanes)

    # Where each lane finds its weight. Every tile has the same pattern.
    offsets, work, size = core.buffer(i32, lanes), core.buffer(i32, lanes), x.dtype.size
    extents = [t.c0, max(t.plane // t.c0, 1), t.blocks]
    lane_offsets(offsets, work, extents, [size, 0, t.c0 * size, 0], lanes)
    per_lane = work.view(x.dtype)

    for item in core.share(t.tiles.count):
        start, n = tile_at(t.tiles, item)
        first = start // t.plane % t.blocks * t.c0
        values = source.load(x, start, n)
        out = result.alloc()
        scales = load_weights(weights, scale, first, t)
        vec.gather(per_lane, scales, offsets.view(u32), n)
        vec.mul(out, values, per_lane, n)
        weights.free(scales)
        if bias is not None:
            biases = load_weights(weights, bias, first, t)
            vec.gather(per_lane, biases, offsets.view(u32), n)
            vec.add(out, out, per_lane, n)
            weights.free(biases)
        result.store(y, start, out, n)
        source.free(values)
