"""Sums over any set of axes, in f32. This is in the portable subset.

Each round sums the longest axis that is left, tile by tile, and leaves the sums in the workspace
for the next. So every core has work even where there is one result, and rounding errors stay low.
"""

from typing import Annotated

from opkit.lang import lines, vec
from opkit.lang.core import Core
from opkit.lang.dtypes import f32
from opkit.lang.floats import narrow
from opkit.lang.host import Host, Shape, require
from opkit.lang.markers import struct
from opkit.lang.sizes import align_up, cores_for, normal_axis
from opkit.lang.tensors import Global


@struct
class Rounds:
    """The plan of a sum over some axes."""

    extents: Annotated[list[int], 8]
    """The input's shape, with neighbouring axes of one kind joined."""
    summed: int
    """A bit for each of those axes that is summed."""
    results: int
    terms: int
    """Elements that go into each result."""
    lanes: int
    """The most in a tile."""
    partials: int
    """Elements in each half of the workspace."""
    cores: int
    workspace: int
    """Bytes."""


def axis_bits(axes: list[int], rank: int) -> int:
    """A bit for each of the axes, or for all if none is named. A repeated axis is refused."""
    bits = 0
    for axis in axes:
        index = normal_axis(axis, rank, "an entry of axes")
        require(bits >> index & 1 == 0, f"axes names axis {index} twice")
        bits |= 1 << index
    return bits if bits != 0 else (1 << rank) - 1


def reduced_shape(shape: Shape, axes: list[int], keep_dims: bool) -> Shape:
    """The shape with those axes dropped, or kept with extent 1."""
    bits = axis_bits(axes, len(shape))
    result = shape[:0]
    for axis in range(len(shape)):
        if bits >> axis & 1 == 0:
            result = result + shape[axis : axis + 1]
        elif keep_dims:
            result = result + (1,)  # noqa: RUF005
    return result


def plan_rounds(host: Host, shape: Shape, axes: list[int]) -> Rounds:
    """Plan the sum of a tensor over some axes, or over all if none is named."""
    bits = axis_bits(axes, len(shape))
    extents = [1] * 8
    summed, rank, results, terms = 0, 0, 1, 1
    for axis in range(len(shape)):
        kind = bits >> axis & 1
        results *= shape[axis] if kind == 0 else 1
        terms *= shape[axis] if kind == 1 else 1
        if shape[axis] != 1:
            if rank == 0 or kind != summed >> (rank - 1) & 1:
                summed |= kind << rank
                rank += 1
            extents[rank - 1] *= shape[axis]
    if terms <= 1 or results == 0:
        # Nothing to add: one round copies the results, along a summed axis of extent 1.
        extents, summed = [results, 1, 1, 1, 1, 1, 1, 1], 0b10
    # For each lane, three input buffers. For each line, two output buffers and its total.
    lanes = lines.capacity(host, 1, 3 * f32.size + lines.ORDER_BYTES, 3 * f32.size)
    t = _next_round(extents, _longest(extents, summed), lanes)
    count = t.outer * t.parts * t.inner
    partials = align_up(count, 16) if count > results else 0
    cores = cores_for(host, t.groups * t.parts)
    return Rounds(extents, summed, results, terms, lanes, partials, cores, 2 * partials * f32.size)


def _longest(extents: list[int], summed: int) -> int:
    best = -1
    for axis in range(8):
        if summed >> axis & 1 == 1 and (best < 0 or extents[axis] > extents[best]):
            best = axis
    return best


def _next_round(extents: list[int], axis: int, lanes: int) -> lines.Lines:
    outer, inner = 1, 1
    for other in range(8):
        outer *= extents[other] if other < axis else 1
        inner *= extents[other] if other > axis else 1
    return lines.cut(outer, extents[axis], inner, lanes)


def sum_axes(core: Core, x: Global, y: Global, plan: Rounds, divisor: float) -> None:
    """Write the planned sums of `x`, over a divisor, to `y`. It takes all of UB."""
    source = core.input_queue(x.dtype, plan.lanes)
    result = core.output_queue(y.dtype, plan.lanes, 1)
    inbox, outbox = core.input_queue(f32, plan.lanes, 1), core.output_queue(f32, plan.lanes, 1)
    values, work, order = lines.buffers(core, plan.lanes, True)
    totals = core.buffer(f32, plan.lanes)
    extents = [1] * 8
    for axis in range(8):
        extents[axis] = plan.extents[axis]
    halves = core.workspace.view(f32)
    rounds, last = 0, False
    while not last:
        axis = _longest(extents, plan.summed)
        t = _next_round(extents, axis, plan.lanes)
        last = t.outer * t.parts * t.inner == plan.results
        earlier = halves[(rounds + 1) % 2 * plan.partials :]
        later = halves[rounds % 2 * plan.partials :]
        if core.index < t.groups * t.parts:
            lines.order_loads(order, work, t)
        for item in range(core.index, t.groups * t.parts, core.count):
            tile = lines.tile_at(t, item // t.parts, item % t.parts)
            if plan.terms == 0:
                vec.fill(values, 0.0, tile.lanes)
            elif rounds == 0:
                lines.load(values, source, x, work, order, tile)
            else:
                lines.load(values, inbox, earlier, work, order, tile)
            if last:
                lines.sum_each(totals, values, work, tile)
                vec.fill(work, divisor, tile.lines)
                vec.div(totals, totals, work, tile.lines)
                out = result.alloc()
                narrow(out, totals, tile.lines)
                result.store(y, tile.first, out, tile.lines)
            else:
                out = outbox.alloc()
                lines.sum_each(out, values, work, tile)
                outer, within = divmod(tile.first, t.inner)
                start = (outer * t.parts + tile.part) * t.inner + within
                outbox.store(later, start, out, tile.lines)
        extents[axis] = t.parts
        rounds += 1
        if not last:
            core.sync_all()
