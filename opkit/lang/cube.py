"""Matrix products, for variants that op.toml puts on cube cores. Sizes count elements.

A tile goes from GM to L1, then to L0A or L0B, and `mmad` sums products in L0C, which `fixpipe`
writes to GM. On chip, both sides of a matrix are padded to a multiple of 16, or of 32 for i8, and
a buffer must have room for that. Padding takes no part in a sum, and may hold anything.

L1 holds a matrix in Nz: strips 32 bytes wide, one after another. `height` is the rows from one
strip to the next, and is by default the matrix's own rows, padded.
"""

from __future__ import annotations

from opkit.device.core import whole
from opkit.device.cube import loads, products
from opkit.device.cube.fractals import ROWS
from opkit.device.cube.loads import BIAS_UNIT, Load2D, Load2DV2, Load3D, LoadTransposed, Nd2Nz
from opkit.device.cube.products import Fixpipe, Mmad
from opkit.lang.sites import here
from opkit.lang.tensors import Global, Local
from opkit.spec.socs import BLOCK, Space
from opkit.spec.structs import align_up


def _padded(extent: int, tensor: Local) -> int:
    return align_up(whole(extent, "a matrix's size"), max(ROWS, BLOCK // tensor.dtype.size))


def copy_nz(dst: Local, a: Global, rows: int, columns: int, stride: int, height: int = 0) -> None:
    """Copy rows that start `stride` apart in GM to L1, as Nz. `stride` is at most 65,535."""
    fields = Nd2Nz(1, rows, columns, 0, stride, height or _padded(rows, dst))
    loads.copy_nz(here(dst._core), dst, a, fields)


def fill_l1(dst: Local, a: float, n: int) -> None:
    """Set `n` elements of L1, rounded up to whole blocks, to a scalar."""
    blocks = align_up(whole(n, "the count") * dst.dtype.size, BLOCK) // BLOCK
    loads.fill_l1(here(dst._core), dst, a, 1, blocks)


def load_a(dst: Local, a: Local, m: int, k: int, transposed: bool = False, height: int = 0) -> None:
    """Move the left operand from L1 to L0A. L1 holds it as m × k, or as k × m if `transposed`."""
    _load(dst, a, m, k, transposed, height)


def load_b(dst: Local, a: Local, k: int, n: int, transposed: bool = False, height: int = 0) -> None:
    """Move the right operand from L1 to L0B. L1 holds it as k × n, or as n × k if `transposed`."""
    _load(dst, a, n, k, not transposed, height)


def _load(dst: Local, a: Local, outer: int, k: int, turn: bool, height: int) -> None:
    """Give L0 an `outer` × `k` matrix, for which the one in L1 may have to `turn`."""
    core, side = here(dst._core), BLOCK // a.dtype.size
    outer, k = _padded(outer, a), _padded(k, a)
    rows, columns = (k, outer) if turn else (outer, k)
    height, to_b = height or rows, dst.region.space is Space.L0B
    if core.soc.a_is_nz:
        fields = Load2DV2(0, 0, rows // ROWS, columns // side, height // ROWS, outer // ROWS, turn)
        loads.load_2d_v2(core, dst, a, fields)
    elif turn and side > ROWS:  # only LoadDataWithTranspose turns i8, and by lines of squares
        for strip in range(outer // side):
            line, squares = a[strip * side * height :], k // side
            if to_b:
                place, gaps = strip * side * side, (outer // ROWS - 1, 0)
            else:
                place, gaps = strip * side * k, (0, squares - 1)
            loads.load_transposed(core, dst[place:], line, LoadTransposed(0, squares, 1, *gaps))
    elif turn or not to_b:
        loads.load_3d(core, dst, a, Load3D(height, columns, columns, rows, transpose=turn))
    else:
        run = columns if height == rows else side
        for first in range(0, columns, run):
            line_of = Load2D(0, rows * run // (ROWS * side), 1)
            loads.load_2d(core, dst[first * rows :], a[first * height :], line_of)


def copy_bias(dst: Local, a: Local, n: int) -> None:
    """Move `n` elements, rounded up to 64 bytes, from L1 to the bias table, as f32 or i32."""
    length = align_up(whole(n, "the count") * a.dtype.size, BIAS_UNIT)
    loads.copy_bias(here(dst._core), dst, a, length)


def mmad(
    dst: Local,
    a: Local,
    b: Local,
    m: int,
    k: int,
    n: int,
    accumulate: bool = False,
    bias: Local | None = None,
) -> None:
    """Set `dst` to `a @ b`: plus `bias` in every row if given, else plus `dst` if `accumulate`.

    Two in a row on one `dst` need `core.barrier(Pipe.M)` between them, unless the first has at
    least ten 16 × 16 fractals of results.
    """
    fields = Mmad(_padded(m, a), _padded(n, a), k, accumulate, k_aligned=True)
    products.mmad(here(dst._core), dst, a, b, bias, fields)


def fixpipe(
    dst: Global,
    a: Local,
    m: int,
    n: int,
    stride: int,
    height: int = 0,
    nz: bool = False,
    relu: bool = False,
) -> None:
    """Write m × n of L0C to GM, in the dtype of `dst`, in rows that start `stride` apart.

    With `nz`, it writes strips of 16 columns that start `stride` apart. `height` is the padded
    `m` of the `mmad`, and is by default this `m` rounded up to 16.
    """
    fields = Fixpipe(n, m, height or _padded(m, a), stride, nz, relu)
    products.fixpipe(here(dst._core), dst, a, fields)
