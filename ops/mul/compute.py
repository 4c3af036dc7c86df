from opkit.compute import Tensor, require


def compute(x1: Tensor, x2: Tensor, scale: float) -> Tensor:
    if x1.dtype.is_float:
        return x1 * x2 * scale
    # The attribute is an f32, which from 2**24 on may have been rounded.
    is_whole = abs(scale) < 2**24 and scale == int(scale)
    require(is_whole, f"scale is {scale}, but for integers it must be a whole number below 2**24")
    return x1 * x2 * int(scale)
