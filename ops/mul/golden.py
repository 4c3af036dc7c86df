from opkit.testing import Array


def golden(x1: Array, x2: Array, scale: float) -> Array:
    return x1 * x2 * (scale if x1.dtype.kind == "f" else int(scale))
