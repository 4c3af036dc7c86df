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
