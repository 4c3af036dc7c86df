from opkit.compute import Tensor


def compute(x: Tensor) -> Tensor:
    return x  # a result is converted to its output's dtype
