from opkit.compute import Tensor


def compute(x1: Tensor, x2: Tensor, const_bias: float) -> Tensor:
    return x1 + x2 + const_bias
