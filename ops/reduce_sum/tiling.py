from opkit.lang import Host, Plan, Shape, Tensor, strategy, struct, sums


@struct
class SumTiling:
    rounds: sums.Rounds


def infer(x: Tensor, axes: list[int], keep_dims: bool) -> Shape:
    return sums.reduced_shape(x.shape, axes, keep_dims)


@strategy
def in_rounds(host: Host, x: Tensor, axes: list[int], keep_dims: bool) -> Plan:
    rounds = sums.plan_rounds(host, x.shape, axes)
    return Plan(SumTiling(rounds), rounds.cores, workspace=rounds.workspace)
