"""f16 at the speed of f32. NumPy converts it one lane at a time, and NumKong on the CPU's vectors.

Both round alike. They differ in the bits of a NaN, so those lanes are left to NumPy.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numkong
import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
_F16, _F32 = np.dtype(np.float16), np.dtype(np.float32)


def converted(values: Array, dtype: np.dtype[Any]) -> Array:
    """What `values.astype(dtype, copy=False)` gives, bit for bit."""
    if values.dtype is _F16 and dtype is _F32:
        wide = result = np.empty(values.shape, _F32)
        numkong.astype(values, "float32", out=result)
    elif values.dtype is _F32 and dtype is _F16:
        wide, result = values, np.empty(values.shape, _F16)
        numkong.astype(values, "float16", out=result)
    else:
        return values.astype(dtype, copy=False)
    if _has_nan(wide):
        nans = np.isnan(wide)
        result[nans] = values[nans]
    return result


def by_way_of_f32(operation: Callable[[Array, Any], Array]) -> Callable[[Array, Any], Array]:
    """One operation on lanes of f16, which NumPy too carries out in f32 and then rounds."""

    def on_halves(a: Array, b: Any) -> Array:
        other = converted(b, _F32) if isinstance(b, np.ndarray) else np.float32(b)
        wide = operation(converted(a, _F32), other)
        return operation(a, b) if _has_nan(wide) else converted(wide, _F16)

    return on_halves


def _has_nan(values: Array) -> bool:
    greatest: float = values.item(values.argmax()) if values.size else 0.0  # NaN comes first
    return greatest != greatest
