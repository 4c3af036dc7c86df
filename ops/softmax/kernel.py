"""Three sweeps over each group of lines. Lines that fit one tile stay in UB throughout."""

from opkit.lang import Core, Global, Local, f32, kernel, lines, vec

from .tiling import SoftmaxTiling


@kernel
def softmax(core: Core, x: Global, y: Global, tiling: SoftmaxTiling) -> None:
    t = tiling.cut
    source, result = core.input_queue(x.dtype, t.lanes), core.output_queue(y.dtype, t.lanes)
    values, work, order = lines.buffers(core, t.lanes, t.gathered)
    peak, total = core.buffer(f32, t.tile_lines), core.buffer(f32, t.tile_lines)
    spare = core.buffer(f32, t.tile_lines)
    lines.order_loads(order, work, t)
    lines.order_stores(order, work, t)

    for group in core.share(t.groups):
        for part in range(t.parts):
            tile = lines.tile_at(t, group, part)
            lines.load(values, source, x, work, order, tile)
            lines.running_max(peak, spare, values, work, tile)
        for part in range(t.parts):
            tile = lines.tile_at(t, group, part)
            if t.parts > 1:
                lines.load(values, source, x, work, order, tile)
            exponentiate(values, peak, work, tile)
            lines.running_sum(total, spare, values, work, tile)
        for part in range(t.parts):
            tile = lines.tile_at(t, group, part)
            if t.parts > 1:
                lines.load(values, source, x, work, order, tile)
                exponentiate(values, peak, work, tile)
            vec.div(values, values, lines.per_line(total, work, tile), tile.lanes)
            lines.store(y, result, values, work, order, tile)


def exponentiate(values: Local, peak: Local, work: Local, tile: lines.Tile) -> None:
    """Taking off each line's peak changes no quotient, and nothing can then overflow."""
    vec.sub(values, values, lines.per_line(peak, work, tile), tile.lanes)
    vec.exp(values, values, tile.lanes)
