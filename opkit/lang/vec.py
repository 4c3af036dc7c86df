"""The destination comes first and the element count `n` last.

Where `n` may be a `Repeats`, the instruction also has the strided form.

`row_sum`, `column_sum` and their like take a matrix whose rows each start on a 32-byte block, and
ignore the padding. Their results are dense, and a `work` as large as `a` is always enough. On
ascend950, a row reduction spoils the padding of `a`, and a column reduction that of `dst`.
"""

from __future__ import annotations

from opkit.device.library import functions, matrices
from opkit.device.operands import Repeats
from opkit.device.table import INSTRUCTIONS
from opkit.device.vector import comparisons, lanewise, reductions, shuffles
from opkit.lang.sites import here
from opkit.lang.tensors import Local


class _Row:
    def __init__(self, name: str) -> None:
        self._row = INSTRUCTIONS[name]


class _Unary(_Row):
    def __call__(self, dst: Local, a: Local, n: int | Repeats) -> None:
        lanewise.elementwise(here(dst._core), self._row, dst, (a,), n)


class _Binary(_Row):
    def __call__(self, dst: Local, a: Local, b: Local, n: int | Repeats) -> None:
        if not isinstance(b, Local):
            name, given = self._row.name, type(b).__name__
            advice = f"; for a scalar, use vec.{name}s" if f"{name}s" in INSTRUCTIONS else ""
            raise TypeError(f"{name} takes two buffers in UB, not {given}{advice}")
        lanewise.elementwise(here(dst._core), self._row, dst, (a, b), n)


class _WithScalar(_Row):
    def __call__(self, dst: Local, a: Local, b: float, n: int | Repeats) -> None:
        lanewise.elementwise(here(dst._core), self._row, dst, (a,), n, b)


class _Function(_Row):
    def __call__(self, dst: Local, a: Local, work: Local, n: int) -> None:
        functions.apply(here(dst._core), self._row, dst, (a,), work, n)


class _Reduce(_Row):
    def __call__(self, dst: Local, a: Local, work: Local, n: int) -> None:
        reductions.reduce_all(here(dst._core), self._row, dst, a, work, n)


class _ReduceMatrix(_Row):
    def __call__(self, dst: Local, a: Local, work: Local, rows: int, columns: int) -> None:
        matrices.reduce(here(dst._core), self._row, dst, a, work, rows, columns)


class _ReduceRepeats(_Row):
    def __call__(
        self, dst: Local, a: Local, lanes: int, times: int, a_stride: int = 8, dst_stride: int = 1
    ) -> None:
        reductions.reduce_repeats(
            here(dst._core), self._row, dst, a, lanes, times, a_stride, dst_stride
        )


abs = _Unary("abs")
relu = _Unary("relu")
exp = _Unary("exp")
ln = _Unary("ln")
sqrt = _Unary("sqrt")
rsqrt = _Unary("rsqrt")
reciprocal = _Unary("reciprocal")
bit_not = _Unary("bit_not")

add = _Binary("add")
sub = _Binary("sub")
mul = _Binary("mul")
div = _Binary("div")
max = _Binary("max")
min = _Binary("min")
mul_add = _Binary("mul_add")
bit_and = _Binary("bit_and")
bit_or = _Binary("bit_or")

adds = _WithScalar("adds")
muls = _WithScalar("muls")
maxs = _WithScalar("maxs")
mins = _WithScalar("mins")
axpy = _WithScalar("axpy")
leaky_relu = _WithScalar("leaky_relu")
shift_left = _WithScalar("shift_left")
shift_right = _WithScalar("shift_right")

tanh = _Function("tanh")
sigmoid = _Function("sigmoid")
erf = _Function("erf")
sin = _Function("sin")
cos = _Function("cos")

reduce_sum = _Reduce("reduce_sum")
reduce_max = _Reduce("reduce_max")
reduce_min = _Reduce("reduce_min")

repeat_sum = _ReduceRepeats("repeat_sum")
repeat_max = _ReduceRepeats("repeat_max")
repeat_min = _ReduceRepeats("repeat_min")

row_sum = _ReduceMatrix("row_sum")
row_max = _ReduceMatrix("row_max")
row_min = _ReduceMatrix("row_min")
column_sum = _ReduceMatrix("column_sum")
column_max = _ReduceMatrix("column_max")
column_min = _ReduceMatrix("column_min")


def fill(dst: Local, a: float, n: int | Repeats) -> None:
    """Set every lane to a scalar."""
    lanewise.elementwise(here(dst._core), INSTRUCTIONS["fill"], dst, (), n, a)


def power(dst: Local, a: Local | float, b: Local | float, work: Local, n: int) -> None:
    """Raise `a` to the power `b`. One of the two may be a scalar."""
    functions.apply(here(dst._core), INSTRUCTIONS["power"], dst, (a, b), work, n)


def arange(dst: Local, first: float, n: int) -> None:
    """Count up from `first`."""
    lanewise.arange(here(dst._core), dst, first, n)


def cast(dst: Local, a: Local, rounding: str, n: int | Repeats) -> None:
    """Convert to the dtype of `dst`, rounding by none, rint, floor, ceil, round, trunc or odd."""
    lanewise.cast(here(dst._core), dst, a, rounding, n)


def compare(mask: Local, a: Local, b: Local | float, relation: str, n: int) -> None:
    """Set one bit of `mask` for each lane where `a` is <, <=, ==, !=, >= or > `b`.

    `n` elements of `a` must be a multiple of 256 bytes.
    """
    comparisons.compare(here(mask._core), mask, a, b, relation, n)


def select(dst: Local, mask: Local, a: Local, b: Local | float, n: int) -> None:
    """Take `a` where the mask's bit is set, and `b` elsewhere."""
    comparisons.select(here(dst._core), dst, mask, a, b, n)


def gather(dst: Local, a: Local, offsets: Local, n: int) -> None:
    """Take the elements of `a` that start at u32 byte offsets."""
    shuffles.gather(here(dst._core), dst, a, offsets, n)


def spread(dst: Local, a: Local, times: int) -> None:
    """Fill one 32-byte block with each of `8 * times` elements."""
    shuffles.spread(here(dst._core), dst, a, times)


def broadcast(dst: Local, a: Local, work: Local, rows: int, columns: int, axis: int) -> None:
    """Fill a dense matrix with copies of one row (axis 0) or of one column (axis 1).

    A row that is copied must be whole blocks. For 16- and 32-bit types `work` needs 512 bytes,
    and if the rows are not whole blocks, 32 more for each element of a padded row.
    """
    matrices.broadcast(here(dst._core), dst, a, work, rows, columns, axis)
