from opkit.lang import Core, Global, kernel, vec

from .tiling import Add3Tiling


@kernel
def add3(core: Core, x1: Global, x2: Global, y: Global, t: Add3Tiling) -> None:
    left = core.input_queue(x1.dtype, t.tile)
    right = core.input_queue(x2.dtype, t.tile)
    result = core.output_queue(y.dtype, t.tile)
    for start, n in core.tiles(t.total, t.per_core, t.tile):
        a = left.load(x1, start, n)
        b = right.load(x2, start, n)
        out = result.alloc()
        vec.add(out, a, b, n)
        vec.adds(out, out, t.const_bias, n)
        result.store(y, start, out, n)
        left.free(a)
        right.free(b)
