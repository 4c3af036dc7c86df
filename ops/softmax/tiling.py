from opkit.lang import (
    Host,
    Plan,
    Shape,
    Tensor,
    cores_for,
    lines,
    normal_axis,
    product,
    require,
    strategy,
    struct,
)


@struct
class SoftmaxTiling:
    cut: lines.Lines


def infer(x: Tensor, axis: int) -> Shape:
    require(x.rank >= 1, "x is a scalar, but must have an axis")
    normal_axis(axis, x.rank, "axis")
    return x.shape


@strategy
def by_lines(host: Host, x: Tensor, axis: int) -> Plan:
    at = normal_axis(axis, x.rank, "axis")
    outer, inner = product(x.shape[:at]), product(x.shape[at + 1 :])
    # Two queues of two buffers, and three f32 values for each line.
    cut = lines.fit(host, outer, x.shape[at], inner, 4 * x.dtype.size, 3 * 4)
    return Plan(SoftmaxTiling(cut), cores_for(host, cut.groups))
