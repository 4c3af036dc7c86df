"""Mmad, which multiplies matrices into L0C, and Fixpipe, which takes them from there to GM."""

from __future__ import annotations

from math import gcd
from typing import NamedTuple

import numpy as np

from opkit.device import copies, footprints
from opkit.device.arithmetic import Array, saturated
from opkit.device.core import AiCore
from opkit.device.cube.fractals import (
    FRACTAL,
    ROWS,
    U12,
    U16,
    arranged,
    disjoint_rows,
    flat,
    require_in,
    require_multiple,
    swapped,
)
from opkit.device.footprints import Bytes
from opkit.device.halves import converted
from opkit.device.memory import Origin, Undefined, View
from opkit.device.operands import by_lane, require_same_dtype, to_bits
from opkit.device.pipes import Pipe
from opkit.device.table import INSTRUCTIONS
from opkit.spec.dtypes import DType
from opkit.spec.socs import BLOCK, Space
from opkit.spec.structs import align_up

SELF_ORDERING = 10
"""An Mmad with so many fractals of results is complete before the next one needs them."""
_ONE_THREAD = 1 << 14  # the most elements of A in one product with a strip of B
_STRIP = ROWS * 4  # bytes in one row of a strip of L0C


class Mmad(NamedTuple):
    m: int
    n: int
    k: int
    accumulate: bool = False
    k_aligned: bool = False
    """Whether 32-bit rows of A are padded to 16 elements, and not to 8."""
    gemv: bool = True
    """Whether an A of one row is a plain run of elements."""
    unit_flag: int = 0


class Fixpipe(NamedTuple):
    n: int
    m: int
    src_stride: int
    """Rows from one strip of L0C to the next."""
    dst_stride: int
    """Elements from row to row in ND, or from strip to strip in NZ."""
    nz: bool = False
    relu: bool = False
    split: bool = False
    """Whether strips of f32 in NZ are 8 elements wide, and not 16."""
    unit_flag: int = 0


def mmad(core: AiCore, dst: View, a: View, b: View, bias: View | None, fields: Mmad) -> None:
    """The rest of the last fractals is ignored in `a` and `b`, and left undefined in `dst`."""
    core.issue(INSTRUCTIONS["mmad"], a.dtype, dst.dtype)
    require_same_dtype(core, a, b)
    require_in(core, dst, "destination", Space.L0C, alignment=ROWS * _STRIP)
    require_in(core, a, "left operand", Space.L0A)
    require_in(core, b, "right operand", Space.L0B)
    m, n, k, *_ = fields
    for name, extent in zip("mnk", fields, strict=False):
        core.require_range(name, extent, 0, U12)
    if not (m and n and k):
        return
    if fields.unit_flag:
        core.ordering.sync(Pipe.FIX, Pipe.M)
    height, strips = align_up(m, ROWS), -(-n // ROWS)
    left, left_undefined = _read_a(core, a, fields)
    right, right_undefined = _read_nz(core, b, strips * ROWS, k)
    # A batch of strips comes out in Nz. Bands of rows keep each too small to wake BLAS's threads.
    band = gcd(height, _ONE_THREAD >> (k - 1).bit_length())
    rows = _widened(left, a.dtype)[:, :k].reshape(-1, band, k)
    columns = _widened(right, b.dtype)[:, :k].reshape(strips, 1, ROWS, k).swapaxes(2, 3)
    result = (rows @ columns).reshape(strips, height, ROWS)
    taints = []
    if left_undefined:
        taints.append((_tainted_rows(left_undefined, k, a)[:, None], left_undefined.origin))
    if right_undefined:
        flags = _tainted_rows(right_undefined, k, b).reshape(strips, 1, ROWS)
        taints.append((flags, right_undefined.origin))
    whole = footprints.run(strips * height * _STRIP)
    if bias is not None:
        require_same_dtype(core, dst, bias)
        require_in(core, bias, "bias", Space.BIAS)
    if bias is not None or fields.accumulate:
        start = (dst, whole) if bias is None else (bias, footprints.run(strips * _STRIP))
        old, old_undefined = core.read(*start)
        result += old.view(dst.dtype.numpy).reshape(strips, -1, ROWS)
        if lanes := by_lane((old_undefined, 4)):
            taints.append((lanes.flags.reshape(strips, -1, ROWS), lanes.origin))
    if m < height or n % ROWS:
        across = np.arange(strips * ROWS).reshape(strips, 1, ROWS)
        padding = (np.arange(height)[:, None] >= m) | (across >= n)
        taints.append((padding, Origin(core.site, "mmad leaves junk outside its m × n results")))
    if dst.dtype is DType.i32:  # the cube has no mode in which integers wrap
        result = np.nan_to_num(result).clip(*dst.dtype.limits).astype(np.int32)
    core.write(dst, whole, flat(result), _merged(taints, result.shape))
    if (m // ROWS) * (n // ROWS) >= SELF_ORDERING:
        core.ordering.barrier(Pipe.M)


def _read_a(core: AiCore, a: View, fields: Mmad) -> tuple[Bytes, Undefined | None]:
    """A as a matrix of bytes, with its rows made up to whole fractals."""
    height, size = align_up(fields.m, ROWS), a.dtype.size
    if fields.m == 1 and fields.gemv:
        row = core.read(a, footprints.run(fields.k * size))
        return arranged(lambda data: np.tile(data, (ROWS, 1)), *row)
    if core.soc.a_is_nz:
        return _read_nz(core, a, height, fields.k)
    strips = -(-fields.k * size // BLOCK)
    pitch = align_up(strips, 2) if fields.k_aligned and size == 4 else strips
    bands = core.read(a, footprints.rows(height // ROWS, strips * FRACTAL, pitch * FRACTAL))
    return arranged(lambda data: swapped(data, strips, ROWS).reshape(height, -1), *bands)


def _read_nz(core: AiCore, view: View, height: int, k: int) -> tuple[Bytes, Undefined | None]:
    strips = -(-k * view.dtype.size // BLOCK)
    stored = core.read(view, footprints.run(strips * height * BLOCK))
    return arranged(lambda data: swapped(data, strips, height).reshape(height, -1), *stored)


def _widened(matrix: Bytes, dtype: DType) -> Array:
    """In a type that BLAS multiplies. Every sum of products of i8 is exact in f64."""
    return converted(matrix.view(dtype.numpy), np.dtype("f" if dtype.is_float else "d"))


def _tainted_rows(undefined: Undefined, k: int, view: View) -> Array:
    return np.asarray(undefined.bits[:, : k * view.dtype.size].max(axis=1) != 0)


def _merged(taints: list[tuple[Array, Origin]], shape: tuple[int, ...]) -> Undefined | None:
    if not (taints := [(flags, origin) for flags, origin in taints if flags.any()]):
        return None
    bits = np.zeros(shape, np.int32)
    for flags, _ in taints:
        bits |= -flags.astype(np.int32)
    return Undefined(flat(bits), taints[0][1])


def fixpipe(core: AiCore, dst: View, src: View, fields: Fixpipe) -> None:
    """ReLU comes before the cast, which rounds to nearest. The atomic mode applies."""
    core.issue(INSTRUCTIONS["fixpipe"], src.dtype, dst.dtype)
    n, m, src_stride, dst_stride, nz, relu, split, unit_flag = fields
    require_in(core, dst, "destination", Space.GM, alignment=BLOCK if nz else 1)
    require_in(core, src, "source", Space.L0C)
    core.require_range("n", n, 0, U12)
    core.require_range("m", m, 0, U16 if nz else 8192)
    if not (m and n):
        return
    core.require_range("the source's stride", src_stride, 0, U16)
    core.require_range("the destination's stride", dst_stride, 1, 2**32 - 1)
    if split and not (nz and dst.dtype is DType.f32):
        core.halt("unsupported-dtype", "fixpipe splits channels only for f32 in NZ")
    if unit_flag:
        core.ordering.sync(Pipe.M, Pipe.FIX)
    size, strips, width = dst.dtype.size, -(-n // ROWS), ROWS // 2 if split else ROWS
    if nz:
        require_multiple(core, "n", n, width)
        require_multiple(core, "the destination's stride", dst_stride, BLOCK // size)
        target = disjoint_rows(core, n // width, m * width * size, dst_stride * size)
    else:
        target = disjoint_rows(core, m, n * size, dst_stride * size)

    def arrange(data: Bytes) -> Bytes:
        if nz:
            return swapped(data, m, ROWS // width, width * 4)[: m * n * 4]
        return flat(swapped(data, strips, m, _STRIP).reshape(m, -1)[:, : n * 4])

    stored = core.read(src, footprints.rows(strips, m * _STRIP, src_stride * _STRIP))
    values, undefined = arranged(arrange, *stored)
    numbers = values.view(src.dtype.numpy)
    numbers = converted(np.maximum(numbers, 0) if relu else numbers, dst.dtype.numpy)
    if core.saturating:
        numbers = saturated(numbers, dst.dtype)
    lanes = by_lane((undefined, 4))
    undefined = to_bits(lanes, size) if lanes and lanes.flags.any() else None
    copies.deliver(core, dst, target, flat(numbers), undefined)
