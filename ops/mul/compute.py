from opkit.compute import Tensor, require


def compute(x1: Tensor, x2: Tensor, scale: float) -> Tensor:
    if x1.dtype.is_float:
        return x1 * x2 * scale
    is_whole = abs(scale) < 2**31 and scale == int(scale)
    require(is_whole, f"scale is {scale}, but for integers it must be a whole number below 2**31")
    return x1 * x2 * int(scale)
