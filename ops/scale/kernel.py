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


def spread(
    dst: Local, queue: Queue, weights: Global, first: int, offsets: Local, t: LanesTiling
) -> None:
    """Give each lane its weight. Zeros fill the last block, which keeps the padding of y zero."""
    count = min(t.tiles.indexes * t.c0, t.channels - first)
    zeros = min(-count % t.c0, BLOCK // weights.dtype.size)  # the copy adds the rest of a block
    buffer = queue.alloc()
    dma.copy_pad(buffer, weights[first:], count, right=zeros, value=0.0)
    queue.enqueue(buffer)
    buffer = queue.dequeue()
    vec.gather(dst, buffer, offsets.view(u32), t.tiles.length)
    queue.free(buffer)


@kernel
def scale_lanes(
    core: Core, x: Global, scale: Global, bias: Global | None, y: Global, t: LanesTiling
) -> None:
    lanes, size = t.tiles.length, x.dtype.size
    source, result = core.input_queue(x.dtype, lanes), core.output_queue(y.dtype, lanes)
    weights = core.input_queue(x.dtype, t.tiles.indexes * t.c0, buffers=1)
    offsets, work = core.buffer(i32, lanes), core.buffer(i32, lanes)
    extents = [t.c0, max(t.plane // t.c0, 1), t.blocks]
    lane_offsets(offsets, work, extents, [size, 0, t.c0 * size, 0], lanes)

    scales, biases, known = work.view(x.dtype), core.buffer(x.dtype, lanes), -1
    for item in core.share(t.tiles.count):
        start, n = tile_at(t.tiles, item)
        first = start // t.plane % t.blocks * t.c0
        if first != known:  # tiles that start at one channel have the same weights
            spread(scales, weights, scale, first, offsets, t)
            if bias is not None:
                spread(biases, weights, bias, first, offsets, t)
            known = first
        values, out = source.load(x, start, n), result.alloc()
        vec.mul(out, values, scales, n)
        if bias is not None:
            vec.add(out, out, biases, n)
        result.store(y, start, out, n)
        source.free(values)
