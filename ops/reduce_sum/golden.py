import numpy as np

from opkit.testing import Array


def golden(x: Array, axes: list[int], keep_dims: bool) -> Array:
    return np.asarray(x.sum(tuple(axes) or None, keepdims=keep_dims))


def error_scale(x: Array, axes: list[int], keep_dims: bool) -> Array:
    """Terms cancel, so the error goes by their size. It grows as a random walk does."""
    return np.asarray(np.sqrt(golden(x * x, axes, keep_dims)))
