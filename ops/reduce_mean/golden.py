import numpy as np

from opkit.testing import Array


def golden(x: Array, axes: list[int], keep_dims: bool) -> Array:
    total = x.sum(tuple(axes) or None, keepdims=keep_dims)
    return np.asarray(total / (x.size // max(total.size, 1)))


def error_scale(x: Array, axes: list[int], keep_dims: bool) -> Array:
    """Terms cancel, so the error goes by their size. It grows as a random walk does."""
    squares = golden(x * x, axes, keep_dims)
    return np.asarray(np.sqrt(squares * squares.size / x.size))
