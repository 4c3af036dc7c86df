import math

import numpy as np

from opkit.testing import Array


def golden(x: Array, approximate: str) -> Array:
    if approximate == "tanh":
        return x * (1 + np.tanh(math.sqrt(2 / math.pi) * (x + 0.044715 * x**3))) / 2
    return x * np.vectorize(math.erfc, otypes=[float])(-x / math.sqrt(2)) / 2


def error_scale(x: Array, approximate: str) -> Array:
    """Below zero, x is multiplied by what is left of 1 + erf, which f32 holds to 2**-24."""
    return abs(x) / 16
