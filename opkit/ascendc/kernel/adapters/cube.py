"""The cube core. An adapter's last arguments are the call's fields, in the model's order."""

from __future__ import annotations

from typing import Any

from opkit.ascendc.kernel.adapters.running import Running, adapter, number
from opkit.device.cube import loads, products
from opkit.device.cube.fractals import ROWS
from opkit.device.memory import View
from opkit.spec.dtypes import DType
from opkit.spec.errors import UnsupportedError
from opkit.spec.socs import BLOCK, Space

_QUANT_MODES = ("NoQuant", "F322F16", "F322BF16")
_CASTS = {DType.f16: "F322F16", DType.bf16: "F322BF16"}


@adapter
def copy_nz(run: Running, dst: View, src: View, *fields: int) -> None:
    if dst.region.space is Space.UB:
        raise UnsupportedError("opkit does not model DataCopy with Nd2NzParams into UB")
    loads.copy_nz(run.core, dst, src, loads.Nd2Nz(*fields))


@adapter
def fill_l1(run: Running, dst: View, bits: int, times: int, blocks: int, gap: int) -> None:
    if dst.region.space in (Space.L0A, Space.L0B):
        raise UnsupportedError(f"opkit does not model Fill of {dst.region.space}")
    loads.fill_l1(run.core, dst, number(bits, dst.dtype), times, blocks, gap)


@adapter
def copy_bias(run: Running, dst: View, src: View, count: int, units: int) -> None:
    """DataCopy into the bias table, whose blockLen has a unit of its own."""
    if count > 1:
        raise UnsupportedError("opkit does not model DataCopy of several blocks to the bias table")
    unit = BLOCK if run.core.soc.a_is_nz else loads.BIAS_UNIT
    loads.copy_bias(run.core, dst, src, count * units * unit)


@adapter
def load_2d(run: Running, dst: View, src: View, *fields: Any) -> None:
    loads.load_2d(run.core, dst, src, loads.Load2D(*fields))


@adapter
def load_2d_v2(run: Running, dst: View, src: View, *fields: Any) -> None:
    loads.load_2d_v2(run.core, dst, src, loads.Load2DV2(*fields))


@adapter
def load_transposed(run: Running, dst: View, src: View, *fields: int) -> None:
    loads.load_transposed(run.core, dst, src, loads.LoadTransposed(*fields))


@adapter
def set_load_stride(run: Running, stride: int) -> None:
    run.load_stride = stride


@adapter
def load_3d(run: Running, dst: View, src: View, *fields: Any) -> None:
    given = loads.Load3D(*fields)._replace(dst_stride=run.load_stride)
    loads.load_3d(run.core, dst, src, given)


@adapter
def mmad(
    run: Running, dst: View, a: View, b: View, bias: View | int, keeps: bool, *fields: Any
) -> None:
    """With cmatrixInitVal, which is the default, the sum starts from zero even given a bias."""
    m, n, k, k_aligned, no_gemv, unit_flag = fields
    if not isinstance(bias, View) and bias:
        bias = run.view_within(Space.BIAS, 0, dst.dtype)
    start = bias if keeps and isinstance(bias, View) else None
    gemv = not (no_gemv and run.core.soc.a_is_nz)
    given = products.Mmad(m, n, k, keeps, k_aligned, gemv, unit_flag)
    products.mmad(run.core, dst, a, b, start, given)


@adapter
def fixpipe(
    run: Running, dst: View, src: View, mode: int, matrices: tuple[int, int, int], *fields: Any
) -> None:
    core, given = run.core, products.Fixpipe(*fields)
    if (stated := _QUANT_MODES[mode]) != (needed := _CASTS.get(dst.dtype, "NoQuant")):
        core.halt(
            "unsupported-dtype",
            f"Fixpipe to {dst.dtype} needs quantPre {needed}, not {stated}",
            help="set quantPre: it is not worked out from the dtypes",
        )
    count, src_rows, dst_elements = (1, 0, 0) if given.nz else matrices
    for matrix in range(count):
        target = dst.shifted(matrix * dst_elements * dst.dtype.size)
        source = src.shifted(matrix * src_rows * ROWS * src.dtype.size)
        products.fixpipe(core, target, source, given)
