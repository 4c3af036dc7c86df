from opkit.lang import (
    Host,
    Key,
    Move,
    Plan,
    Shape,
    Tensor,
    cores_for,
    normal_axis,
    plan_move,
    product,
    require,
    strategy,
    struct,
)


@struct
class Tiling:
    move: Move


def infer(x: Tensor, perm: list[int]) -> Shape:
    require(len(perm) == x.rank, f"perm has {len(perm)} axes, but x has rank {x.rank}")
    shape, taken = x.shape[:0], [False] * 8
    for given in perm:
        axis = normal_axis(given, x.rank, "an axis of perm")
        require(not taken[axis], f"perm has axis {axis} twice, but must have each axis once")
        taken[axis] = True
        shape += x.shape[axis : axis + 1]
    return shape


@strategy
def tiles(host: Host, x: Tensor, perm: list[int]) -> Plan:
    """Copies alone place rows that stay together. Otherwise a gather turns each tile around."""
    shape = infer(x, perm)
    extents, src, dst = [1] * 8, [0] * 8, [0] * 8
    for place in range(x.rank):
        axis = normal_axis(perm[place], x.rank, "an axis of perm")
        extents[place] = shape[place]
        src[place], dst[place] = product(x.shape[axis + 1 :]), product(shape[place + 1 :])
    move = plan_move(host, host.ub_size, x.dtype, extents, src, dst)
    mode = "boxes" if move.shuffles else "rows"
    return Plan(Tiling(move), cores_for(host, move.tiles), Key(mode=mode))
