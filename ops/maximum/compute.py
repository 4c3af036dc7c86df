from opkit.compute import Tensor, maximum


def compute(x1: Tensor, x2: Tensor) -> Tensor:
    return maximum(x1, x2)
