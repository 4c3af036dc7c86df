from opkit.lang import Core, Global, kernel, sums

from .tiling import MeanTiling


@kernel
def reduce_mean(core: Core, x: Global, y: Global, t: MeanTiling) -> None:
    sums.sum_axes(core, x, y, t.rounds, float(t.rounds.terms))
