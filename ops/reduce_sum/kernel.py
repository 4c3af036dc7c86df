from opkit.lang import Core, Global, kernel, sums

from .tiling import SumTiling


@kernel
def reduce_sum(core: Core, x: Global, y: Global, t: SumTiling) -> None:
    sums.sum_axes(core, x, y, t.rounds, 1.0)
