"""The instruction table. Execution, checking and the reference page all read it.

A meaning is a NumPy expression over the sources `a` and `b` and the old destination `d`. It is
text so that the reference page can show it, and so that `opkit check` need not import NumPy.
"""

from __future__ import annotations

from collections.abc import Mapping
from enum import Enum
from typing import NamedTuple

from opkit.device.pipes import Pipe
from opkit.spec.dtypes import DType


class Flow(Enum):
    """How undefined bits travel from the sources to the destination."""

    LANE = "lane"  # a lane is undefined if any bit of a source lane is
    BIT = "bit"  # each bit follows the same bit of the sources
    MOVE = "move"  # bits travel with the data
    SELECT = "select"  # a lane follows the mask bit and the lane that it picks
    REDUCE = "reduce"  # a result is undefined if any lane that went into it is


class Instruction(NamedTuple):
    name: str
    spelling: str
    """Its name in Ascend C."""
    operands: str
    meaning: str
    dtypes: Mapping[int, frozenset[DType]]
    """By architecture."""
    flow: Flow = Flow.LANE
    pipe: Pipe = Pipe.V
    accumulates: bool = False
    """Whether a repeat may read, as its second source, what the repeat before it wrote."""


def _dtypes(names: str) -> frozenset[DType]:
    return frozenset(DType[name] for name in names.split())


def _on(arch2201: str, arch3510_adds: str = "") -> dict[int, frozenset[DType]]:
    return {2201: _dtypes(arch2201), 3510: _dtypes(f"{arch2201} {arch3510_adds}")}


_FLOATS = "f16 f32"
_NUMBERS = "f16 f32 i16 i32"
_WORDS = "f16 bf16 f32 i16 u16 i32 u32"
_INTEGERS = "i8 u8 i16 u16 i32 u32 i64 u64"
_ANY = _on(f"f16 bf16 f32 f64 {_INTEGERS}", "bool c64")
_ADDS = _on(_NUMBERS, f"bf16 {_INTEGERS}")
_SCALAR_ADDS = _on(_NUMBERS, "bf16 i8 u8 i64 u64")
_BITS = _on("i16 u16", _INTEGERS)
_SHIFTS = _on("i16 u16 i32 u32", _INTEGERS)
_COMPARES = _on("f16 f32 i32", f"bf16 f64 {_INTEGERS}")
_SELECTS = _on(_FLOATS, f"bf16 {_INTEGERS}")
_MOVES = _on(_WORDS, _INTEGERS)
_EXTREMES = _on(_FLOATS, "i16 u16 i32 u32 i64 u64")
_ROW_EXTREMES = _on(_FLOATS, "i16 u16 i32 u32")

_UNARY, _BINARY, _SCALAR = "dst, a, n", "dst, a, b, n", "dst, a, scalar b, n"
_REDUCE, _PARTS = "dst, a, work, n", "dst, a, repeats"
_COPY = "dst, src, n, rows, pitches"
_I = Instruction

INSTRUCTIONS = {
    row.name: row
    for row in (
        _I("copy_in", "DataCopy", _COPY, "GM to UB, whole blocks", _ANY, Flow.MOVE, Pipe.MTE2),
        _I("copy_out", "DataCopy", _COPY, "UB to GM, whole blocks", _ANY, Flow.MOVE, Pipe.MTE3),
        _I("copy_local", "DataCopy", _COPY, "UB to UB, whole blocks", _ANY, Flow.MOVE),
        _I("copy_pad_in", "DataCopyPad", _COPY, "GM to UB, any length", _ANY, Flow.MOVE, Pipe.MTE2),
        _I("copy_pad_out", "DataCopyPad", _COPY, "UB to GM, exact", _ANY, Flow.MOVE, Pipe.MTE3),
        _I("get", "GetValue", "tensor, index", "one element", _ANY, Flow.MOVE, Pipe.S),
        _I("set", "SetValue", "tensor, index, value", "one element", _ANY, Flow.MOVE, Pipe.S),
        _I("add", "Add", _BINARY, "a + b", _ADDS, accumulates=True),
        _I("sub", "Sub", _BINARY, "a - b", _ADDS, accumulates=True),
        _I("mul", "Mul", _BINARY, "a * b", _on(_NUMBERS, "bf16 u16 u32 i64 u64"), accumulates=True),
        _I("div", "Div", _BINARY, "quotient(a, b)", _on(_FLOATS, "i16 u16 i32 u32 i64 u64")),
        _I("max", "Max", _BINARY, "maximum(a, b)", _ADDS, accumulates=True),
        _I("min", "Min", _BINARY, "minimum(a, b)", _ADDS, accumulates=True),
        _I("mul_add", "MulAddDst", _BINARY, "a * b + d", _on(_FLOATS)),
        _I("bit_and", "And", _BINARY, "a & b", _BITS, Flow.BIT),
        _I("bit_or", "Or", _BINARY, "a | b", _BITS, Flow.BIT),
        _I("adds", "Adds", _SCALAR, "a + b", _SCALAR_ADDS),
        _I("muls", "Muls", _SCALAR, "a * b", _on(_NUMBERS, "bf16 i64 u64")),
        _I("maxs", "Maxs", _SCALAR, "maximum(a, b)", _SCALAR_ADDS),
        _I("mins", "Mins", _SCALAR, "minimum(a, b)", _SCALAR_ADDS),
        _I("axpy", "Axpy", _SCALAR, "a * b + d", _on(_FLOATS)),
        _I("leaky_relu", "LeakyRelu", _SCALAR, "where(a < 0, a * b, a)", _on(_FLOATS)),
        _I("shift_left", "ShiftLeft", _SCALAR, "a << b", _SHIFTS),
        _I("shift_right", "ShiftRight", _SCALAR, "a >> b", _SHIFTS),
        _I("abs", "Abs", _UNARY, "abs(a)", _on(_FLOATS, "i8 i16 i32 i64")),
        _I("relu", "Relu", _UNARY, "maximum(a, 0)", _on("f16 f32 i32", "i64")),
        _I("exp", "Exp", _UNARY, "exp(a)", _on(_FLOATS)),
        _I("ln", "Ln", _UNARY, "log(a)", _on(_FLOATS)),
        _I("sqrt", "Sqrt", _UNARY, "sqrt(a)", _on(_FLOATS)),
        _I("rsqrt", "Rsqrt", _UNARY, "1 / sqrt(a)", _on(_FLOATS)),
        _I("reciprocal", "Reciprocal", _UNARY, "1 / a", _on(_FLOATS)),
        _I("bit_not", "Not", _UNARY, "~a", _BITS, Flow.BIT),
        _I("fill", "Duplicate", "dst, scalar a, n", "a", _MOVES),
        _I("arange", "CreateVecIndex", "dst, first, n", "first + lane", _on(_NUMBERS, "i8 i64")),
        _I("cast", "Cast", "dst, a, rounding, n", "a, in the dtype of dst", _ANY),
        _I("compare", "Compare", "mask, a, b, relation, n", "one bit a lane", _COMPARES),
        _I("compares", "Compares", "mask, a, scalar b, relation, n", "one bit a lane", _COMPARES),
        _I("select", "Select", "dst, mask, a, b, n", "where(mask, a, b)", _SELECTS, Flow.SELECT),
        _I("gather", "Gather", "dst, a, offsets, n", "a at byte offsets", _MOVES, Flow.MOVE),
        _I("spread", "Brcb", "dst, a, times", "a block of each element", _MOVES, Flow.MOVE),
        _I("reduce_sum", "ReduceSum", _REDUCE, "a + b", _on(_FLOATS, "i64 u64"), Flow.REDUCE),
        _I("reduce_max", "ReduceMax", _REDUCE, "maximum(a, b)", _EXTREMES, Flow.REDUCE),
        _I("reduce_min", "ReduceMin", _REDUCE, "minimum(a, b)", _EXTREMES, Flow.REDUCE),
        _I("repeat_sum", "WholeReduceSum", _PARTS, "a + b", _on(_FLOATS, "i32 u32"), Flow.REDUCE),
        _I("repeat_max", "WholeReduceMax", _PARTS, "maximum(a, b)", _ROW_EXTREMES, Flow.REDUCE),
        _I("repeat_min", "WholeReduceMin", _PARTS, "minimum(a, b)", _ROW_EXTREMES, Flow.REDUCE),
    )
}

ATOMIC_DTYPES = _dtypes("i8 i16 i32 f16 bf16 f32")
ATOMICS = {"add": "a + b", "max": "maximum(a, b)", "min": "minimum(a, b)"}
RELATIONS = ("<", "<=", "==", "!=", ">=", ">")
EQUALITY_ONLY = {2201: DType.i32, 3510: DType.f64}
"""The dtype that an architecture can compare with == and nothing else."""

ROUNDINGS = ("none", "rint", "floor", "ceil", "round", "trunc", "odd")
_NONE, _FIVE = ROUNDINGS[:1], ROUNDINGS[1:6]


def _casts(*rows: tuple[str, str, tuple[str, ...]]) -> dict[tuple[DType, DType], tuple[str, ...]]:
    return {
        (DType[source], DType[target]): roundings
        for source, targets, roundings in rows
        for target in targets.split()
    }


_COMMON_CASTS = _casts(
    ("f32", "f16", ROUNDINGS),
    ("f32", "bf16 f32 i16 i32 i64", _FIVE),
    ("f16", "f32", _NONE),
    ("f16", "i8 u8 i16 i32", _FIVE),
    ("bf16", "f32", _NONE),
    ("bf16", "i32", _FIVE),
    ("i8", "f16", _NONE),
    ("u8", "f16", _NONE),
    ("i16", "f16", _FIVE),
    ("i16", "f32", _NONE),
    ("i32", "f32", _FIVE),
    ("i32", "i16 i64", _NONE),
    ("i64", "f32", _FIVE),
    ("i64", "i32", _NONE),
)
CASTS = {
    2201: _COMMON_CASTS
    | _casts(
        ("f16", "i8 u8", _NONE + _FIVE),
        ("i16", "f16", _NONE + _FIVE),
        ("i32", "f32", _NONE + _FIVE),
    ),
    3510: _COMMON_CASTS
    | _casts(
        ("f16", "bf16", _FIVE),
        ("bf16", "f16", _FIVE),
        ("i8", "i16 i32", _NONE),
        ("u8", "u16 u32", _NONE),
        ("i16", "u8 i32 u32", _NONE),
        ("u16", "u8 u32", _NONE),
        ("i32", "u8 u16", _NONE),
        ("u32", "u8 i16 u16", _NONE),
        ("i64", "f64", _FIVE),
        ("f64", "bf16 f32", _FIVE),
        ("f64", "i32 i64", ("trunc",)),
    ),
}
"""By architecture, the roundings of each (source, target) pair."""


def why_unsupported(row: Instruction, arch: int, dtype: DType, target: DType | None) -> str | None:
    """What an architecture has instead, if it lacks an instruction. `target` is for a cast."""
    if target is not None:
        if (dtype, target) in CASTS[arch]:
            return None
        targets = sorted(str(to) for source, to in CASTS[arch] if source is dtype)
        return (
            f"no cast from {dtype} to {target}; {dtype} casts to {', '.join(targets) or 'nothing'}"
        )
    if dtype in row.dtypes[arch]:
        return None
    has = ", ".join(str(other) for other in DType if other in row.dtypes[arch])
    return f"no {row.name} for {dtype}; it has {has}"
