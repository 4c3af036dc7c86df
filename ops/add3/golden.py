from opkit.testing import Array


def golden(x1: Array, x2: Array, const_bias: float) -> Array:
    return x1 + x2 + const_bias


def error_scale(x1: Array, x2: Array, const_bias: float) -> Array:
    """Terms can cancel, so the error goes by their size and not by the result's."""
    return abs(x1) + abs(x2) + abs(const_bias)
