import numpy as np

from opkit.lang import Output
from opkit.testing import Array


def golden(x: Array, *, y: Output) -> Array:
    """Integers are cut toward zero and saturate, and NaN becomes 0."""
    if not y.dtype.is_integer:
        return x if y.dtype.is_float else x != 0
    least, greatest = y.dtype.limits
    whole = np.trunc(np.nan_to_num(x)) if x.dtype.kind == "f" else x.astype(np.int64)
    too_great = whole >= greatest
    return np.where(too_great, greatest, np.where(too_great, 0, whole).clip(least).astype(np.int64))
