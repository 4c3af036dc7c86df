"""Computing in f32 whatever a tensor's float type is. This is in the portable subset."""

from opkit.lang import vec
from opkit.lang.dtypes import f32
from opkit.lang.tensors import Local


def widen(dst: Local, src: Local, n: int) -> None:
    """Copy floats of any type into f32."""
    if src.dtype == f32:
        vec.muls(dst, src, 1.0, n)
    else:
        vec.cast(dst, src, "none", n)


def narrow(dst: Local, src: Local, n: int) -> None:
    """Round f32 to the nearest value of any float type."""
    if dst.dtype == f32:
        vec.muls(dst, src, 1.0, n)
    else:
        vec.cast(dst, src, "rint", n)
