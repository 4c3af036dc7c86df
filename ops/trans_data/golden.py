import numpy as np

from opkit.lang import NHWC, Layout, Output
from opkit.testing import Array


def golden(x: Array, *, x_layout: Layout, y: Output) -> Array:
    """Arrays are logical, so only NHWC, whose channels come last, looks any different."""
    if x_layout == NHWC:
        return np.moveaxis(x, -1, 1)
    return np.moveaxis(x, 1, -1) if y.layout == NHWC else x
