from opkit.compute import Tensor


def compute(x1: Tensor, x2: Tensor) -> Tensor:
    return x1 - x2
