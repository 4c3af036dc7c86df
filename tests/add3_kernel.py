"""add3 with a tiling and a kernel of its own, for tests that plant faults in them."""

VARIANT = '\n[[variants]]\ntiling = "Add3Tiling"\nkernel = "add3"\n'
TILING = """\
from opkit.lang import Host, Plan, Shape, Tensor, require, split, strategy, struct, tile_length


@struct
class Add3Tiling:
    total: int
    per_core: int
    tile: int
    const_bias: float


def infer(x1: Tensor, x2: Tensor, const_bias: float) -> Shape:
    require(x1.shape == x2.shape, f"x1 has shape {x1.shape}, but x2 has {x2.shape}")
    return x1.shape


@strategy
def flat(host: Host, x1: Tensor, x2: Tensor, const_bias: float) -> Plan:
    per_core, cores = split(host, x1.size)
    tile = tile_length(host, 3 * 2 * x1.dtype.size)  # three queues of two buffers
    return Plan(Add3Tiling(x1.size, per_core, min(tile, per_core), const_bias), cores)
"""
KERNEL = """\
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
"""
