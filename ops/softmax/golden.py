import numpy as np

from opkit.testing import Array


def golden(x: Array, axis: int) -> Array:
    powers = np.exp(below_peak(x, axis))
    return powers / powers.sum(axis, keepdims=True)


def error_scale(x: Array, axis: int) -> Array:
    """Rounding an exponent d to f32 moves its power by up to |d| / 2**24 of itself."""
    return golden(x, axis) * (1 + np.minimum(-below_peak(x, axis), 128) / 32)


def below_peak(x: Array, axis: int) -> Array:
    return x - x.max(axis, keepdims=True, initial=-np.inf)
