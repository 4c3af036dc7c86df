from opkit.compute import Tensor, minimum


def compute(x1: Tensor, x2: Tensor) -> Tensor:
    return minimum(x1, x2)
