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
class NormTiling:
    cut: lines.Lines
    epsilon: float


def infer(
    x: Tensor,
    gamma: Tensor | None,
    beta: Tensor | None,
    axis: int,
    epsilon: float,
    statistics: bool,
) -> tuple[Shape, Shape | None, Shape | None]:
    require(x.rank >= 1, "x is a scalar, but must have an axis")
    require(epsilon >= 0, f"epsilon is {epsilon:g}, but must be 0 or more")
    at = normal_axis(axis, x.rank, "axis")
    row = x.shape[at:]
    require(product(row) > 0, f"x has shape {x.shape}, so there is nothing to normalise over")
    if gamma is not None:
        require(gamma.shape == row, f"gamma has shape {gamma.shape}, but x needs {row}")
    if beta is not None:
        require(beta.shape == row, f"beta has shape {beta.shape}, but x needs {row}")
    each = x.shape[:at] + (1, 1, 1, 1, 1, 1, 1, 1)[at : x.rank]
    return x.shape, each if statistics else None, each if statistics else None


@strategy
def by_rows(
    host: Host,
    x: Tensor,
    gamma: Tensor | None,
    beta: Tensor | None,
    axis: int,
    epsilon: float,
    statistics: bool,
) -> Plan:
    at = normal_axis(axis, x.rank, "axis")
    columns = product(x.shape[at:])
    # Two queues of two buffers and a spare tile, and five f32 values for each row.
    cut = lines.fit(host, product(x.shape[:at]), columns, 1, 4 * x.dtype.size + 4, 5 * 4)
    return Plan(NormTiling(cut, epsilon), cores_for(host, cut.groups))
