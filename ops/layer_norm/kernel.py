"""Three sweeps over each group of rows. Rows that fit one tile stay in UB throughout.

A mean that is large beside the deviation has too few digits left in one f32. So it is held, and
taken off, in two pieces: a rough mean, and the mean of what is left.
"""

from opkit.lang import Core, Global, Local, Queue, f32, kernel, lines, vec, widen

from .tiling import NormTiling


@kernel
def layer_norm(
    core: Core,
    x: Global,
    gamma: Global | None,
    beta: Global | None,
    y: Global,
    mean: Global | None,
    rstd: Global | None,
    tiling: NormTiling,
) -> None:
    t = tiling.cut
    source, result = core.input_queue(x.dtype, t.lanes), core.output_queue(y.dtype, t.lanes)
    values, work, order = lines.buffers(core, t.lanes, t.gathered)
    extra, figures = core.buffer(f32, t.lanes), core.output_queue(f32, t.tile_lines, 1)
    rough, rest = core.buffer(f32, t.tile_lines), core.buffer(f32, t.tile_lines)
    deviation, spare = core.buffer(f32, t.tile_lines), core.buffer(f32, t.tile_lines)
    lines.order_loads(order, work, t)
    lines.order_stores(order, work, t)

    for group in core.share(t.groups):
        for part in range(t.parts):
            tile = lines.tile_at(t, group, part)
            lines.load(values, source, x, work, order, tile)
            if part == 0:
                lines.sum_each(rough, values, work, tile)
                vec.muls(rough, rough, 1.0 / tile.steps, tile.lines)
            take_off(values, rough, work, tile)
            lines.running_sum(rest, spare, values, work, tile)
        first, rows = tile.first, tile.lines
        vec.fill(spare, float(t.steps), rows)
        vec.div(rest, rest, spare, rows)  # exact for a constant row, as a product would not be

        for part in range(t.parts):
            tile = lines.tile_at(t, group, part)
            if t.parts > 1:
                lines.load(values, source, x, work, order, tile)
                take_off(values, rough, work, tile)
            take_off(values, rest, work, tile)
            vec.mul(extra, values, values, tile.lanes)
            lines.running_sum(deviation, spare, extra, work, tile)
        vec.muls(deviation, deviation, 1.0 / t.steps, rows)
        vec.adds(deviation, deviation, tiling.epsilon, rows)
        vec.sqrt(deviation, deviation, rows)  # rsqrt is only an approximation

        for part in range(t.parts):
            tile = lines.tile_at(t, group, part)
            if t.parts > 1:
                lines.load(values, source, x, work, order, tile)
                take_off(values, rough, work, tile)
                take_off(values, rest, work, tile)
            vec.div(values, values, lines.per_line(deviation, work, tile), tile.lanes)
            if gamma is not None:
                vec.mul(values, values, weights(gamma, source, extra, work, tile), tile.lanes)
            if beta is not None:
                vec.add(values, values, weights(beta, source, extra, work, tile), tile.lanes)
            lines.store(y, result, values, work, order, tile)

        if mean is not None:
            out = figures.alloc()
            vec.add(out, rough, rest, rows)
            figures.store(mean, first, out, rows)
        if rstd is not None:
            out = figures.alloc()
            vec.fill(out, 1.0, rows)
            vec.div(out, out, deviation, rows)
            figures.store(rstd, first, out, rows)


def take_off(values: Local, amounts: Local, work: Local, tile: lines.Tile) -> None:
    vec.sub(values, values, lines.per_line(amounts, work, tile), tile.lanes)


def weights(row: Global, source: Queue, wide: Local, work: Local, tile: lines.Tile) -> Local:
    """The element of gamma or beta for each lane."""
    raw = source.load(row, tile.part * tile.whole.tile_steps, tile.steps)
    widen(wide, raw, tile.steps)
    source.free(raw)
    return lines.per_step(wide, work, tile)
