"""Building, on the vector unit, the tables of i32 offsets that `vec.gather` takes.

The tiles of a kernel usually share one pattern, so a table is built once, before the loop.
"""

from opkit.lang import vec
from opkit.lang.dtypes import f32
from opkit.lang.tensors import Local


def lane_offsets(table: Local, work: Local, extents: list[int], strides: list[int], n: int) -> None:
    """Give each of `n` lanes the sum of its indexes times `strides`. `work` is `n` lanes of i32.

    The lanes count through axes of those `extents`, innermost first. One more axis, which has a
    stride and no extent, takes the rest. So `[3], [10, 1]` gives 0, 10, 20, 1, 11, 21, 2 and so on.
    """
    span, reached = 1, 0
    for axis in range(len(strides)):
        extent = extents[axis] if axis < len(extents) else n + 1
        if extent == 1:
            continue
        if span == 1:
            vec.arange(table, 0, n)
            vec.muls(table, table, strides[axis], n)
        elif strides[axis] != reached:
            # table += lane // span * step. ascend910b cannot divide integers, but f32 is exact
            # for 2**21 lanes, and the half keeps quotients clear of whole numbers.
            real = work.view(f32)
            vec.arange(real, 0.5, n)
            vec.muls(real, real, 1.0 / span, n)
            vec.cast(work, real, "floor", n)
            vec.muls(work, work, strides[axis] - reached, n)
            vec.add(table, table, work, n)
        span, reached = span * extent, strides[axis] * extent
        if span >= n:
            return


def repeat_offsets(table: Local, pitch: int, rows: int, stride: int) -> None:
    """Extend a table of `pitch` lanes, which are whole blocks, to `rows` rows `stride` apart."""
    done = 1
    while done < rows:
        more = min(done, rows - done)
        vec.adds(table[done * pitch :], table, done * stride, more * pitch)
        done += more
