import numpy as np

from opkit.lang import Output, bf16, f16
from opkit.testing import Array


def golden(
    x1: Array,
    x2: Array,
    bias: Array | None,
    offset_w: Array | None,
    transpose_x1: bool,
    transpose_x2: bool,
    offset_x: int,
) -> Array:
    if x1.dtype == np.int8:
        x1, x2 = x1.astype(np.int64) - offset_x, x2.astype(np.int64)
    left = x1.swapaxes(-1, -2) if transpose_x1 and x1.ndim > 1 else x1
    right = x2.swapaxes(-1, -2) if transpose_x2 and x2.ndim > 1 else x2
    y: Array = left @ right
    return y if bias is None else y + (bias if x2.ndim > 1 else bias[0])


def error_scale(
    x1: Array,
    x2: Array,
    bias: Array | None,
    offset_w: Array | None,
    transpose_x1: bool,
    transpose_x2: bool,
    offset_x: int,
    *,
    y: Output,
) -> Array:
    """Terms cancel, so the error goes by their size. It is that of f32, whatever the output is."""
    if y.dtype.is_integer:
        return np.zeros(())
    terms = None if bias is None else abs(bias)
    size = golden(abs(x1), abs(x2), terms, None, transpose_x1, transpose_x2, 0)
    return size * {f16: 2.0**-10, bf16: 2.0**-13}.get(y.dtype, 1.0)


def draw(
    rng: np.random.Generator,
    x1: Array,
    x2: Array,
    bias: Array | None,
    offset_w: Array | None,
    transpose_x1: bool,
    transpose_x2: bool,
    offset_x: int,
) -> dict[str, Array]:
    """The cube's integer sums saturate, so a bias near the limits of i32 has no one result."""
    return {"bias": bias // 2} if x1.dtype == np.int8 and bias is not None else {}
