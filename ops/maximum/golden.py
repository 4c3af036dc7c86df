import numpy as np

from opkit.testing import Array


def golden(x1: Array, x2: Array) -> Array:
    return np.maximum(x1, x2)
