"""f16 at the speed of f32. NumPy converts it one lane at a time, and NumKong on the CPU's vectors.

Both round alike. They differ in the bits of a NaN, so those lanes are left to NumPy.
"""

from __future__ import annotations

from collections.abc import Callable
from math import isnan
from typing import Any

import numkong
import numpy as np
from numpy.typing import NDArray

from opkit.spec.dtypes import DType

Array = NDArray[Any]
_F16, _F32 = np.dtype(np.float16), np.dtype(np.float32)


def converted(values: Array, dtype: np.dtype[Any]) -> Array:
    """What `values.astype(dtype, copy=False)` gives, bit for bit."""
    if values.dtype is _F16 and dtype is _F32:
        return _widened(None, values)
    if values.dtype is _F32 and dtype is _F16:
        return _narrowed(None, values)
    return values.astype(dtype, copy=False)


def by_way_of_f32(operation: Callable[[Array, Any], Array]) -> Callable[..., Array]:
    """One operation on lanes of f16, which NumPy too carries out in f32 and then rounds."""

    def on_halves(out: Array | None, a: Array, b: Any) -> Array:
        other = _widened(None, b) if isinstance(b, np.ndarray) else np.float32(b)
        wide = operation(_widened(None, a), other)
        return operation(a, b) if _has_nan(wide) else _narrowed(out, wide)

    return on_halves


def _widened(out: Array | None, values: Array) -> Array:
    result = np.empty(values.shape, _F32) if out is None else out
    numkong.astype(values, "float32", out=result)
    return _with_nans(result, values, result) if _has_nan(result) else result


def _narrowed(out: Array | None, values: Array) -> Array:
    result = np.empty(values.shape, _F16) if out is None else out
    numkong.astype(values, "float16", out=result)
    return _with_nans(result, values, values) if _has_nan(values) else result


def _with_nans(result: Array, values: Array, wide: Array) -> Array:
    nans = np.isnan(wide)
    result[nans] = values[nans]
    return result


def _has_nan(values: Array) -> bool:
    return values.size > 0 and isnan(values.item(values.argmax()))  # NaN comes first


QUICK_CASTS = {(DType.f16, DType.f32): _widened, (DType.f32, DType.f16): _narrowed}
