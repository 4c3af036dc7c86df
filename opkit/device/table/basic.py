"""Copies, and the vector unit's own instructions."""

from opkit.device.pipes import Pipe
from opkit.device.table.rows import Flow, Instruction, dtypes_named, on
from opkit.spec.dtypes import DType

_FLOATS = "f16 f32"
_NUMBERS = "f16 f32 i16 i32"
_WORDS = "f16 bf16 f32 i16 u16 i32 u32"
_INTEGERS = "i8 u8 i16 u16 i32 u32 i64 u64"
_ANY = on(f"f16 bf16 f32 f64 i4 {_INTEGERS}", "bool c64")
_ADDS = on(_NUMBERS, f"bf16 {_INTEGERS}")
_SCALAR_ADDS = on(_NUMBERS, "bf16 i8 u8 i64 u64")
_BITS = on("i16 u16", _INTEGERS)
_SHIFTS = on("i16 u16 i32 u32", _INTEGERS)
_COMPARES = on("f16 f32 i32", f"bf16 f64 {_INTEGERS}")
_SELECTS = on(_FLOATS, f"bf16 {_INTEGERS}")
_MOVES = on(_WORDS, _INTEGERS)
_TURNS = on("f16 f32 i8 u8 i16 u16 i32 u32", "bf16")
_EXTREMES = on(_FLOATS, "i16 u16 i32 u32 i64 u64")
_ROW_EXTREMES = on(_FLOATS, "i16 u16 i32 u32")

_UNARY, _BINARY, _SCALAR = "dst, a, n", "dst, a, b, n", "dst, a, scalar b, n"
_REDUCE, _PARTS = "dst, a, work, n", "dst, a, repeats"
_COPY = "dst, src, n, rows, pitches"
_WIDENS = {DType.f16: dtypes_named(_FLOATS), DType.f32: dtypes_named("f32")}
_REAL, _I = on(_FLOATS), Instruction

ROWS = (
    _I("copy_in", "DataCopy", _COPY, "GM to UB, whole blocks", _ANY, Flow.MOVE, Pipe.MTE2),
    _I("copy_out", "DataCopy", _COPY, "UB to GM, whole blocks", _ANY, Flow.MOVE, Pipe.MTE3),
    _I("copy_local", "DataCopy", _COPY, "UB to UB, whole blocks", _ANY, Flow.MOVE),
    _I("copy_pad_in", "DataCopyPad", _COPY, "GM to UB, any length", _ANY, Flow.MOVE, Pipe.MTE2),
    _I("copy_pad_out", "DataCopyPad", _COPY, "UB to GM, exact", _ANY, Flow.MOVE, Pipe.MTE3),
    _I("get", "GetValue", "tensor, index", "one element", _ANY, Flow.MOVE, Pipe.S),
    _I("set", "SetValue", "tensor, index, value", "one element", _ANY, Flow.MOVE, Pipe.S),
    _I("add", "Add", _BINARY, "a + b", _ADDS, accumulates=True),
    _I("sub", "Sub", _BINARY, "a - b", _ADDS, accumulates=True),
    _I("mul", "Mul", _BINARY, "a * b", on(_NUMBERS, "bf16 u16 u32 i64 u64"), accumulates=True),
    _I("div", "Div", _BINARY, "quotient(a, b)", on(_FLOATS, "i16 u16 i32 u32 i64 u64")),
    _I("max", "Max", _BINARY, "maximum(a, b)", _ADDS, accumulates=True),
    _I("min", "Min", _BINARY, "minimum(a, b)", _ADDS, accumulates=True),
    _I("mul_add", "MulAddDst", _BINARY, "a * b + d", _REAL, gives=_WIDENS),
    _I("bit_and", "And", _BINARY, "a & b", _BITS, Flow.BIT),
    _I("bit_or", "Or", _BINARY, "a | b", _BITS, Flow.BIT),
    _I("adds", "Adds", _SCALAR, "a + b", _SCALAR_ADDS),
    _I("muls", "Muls", _SCALAR, "a * b", on(_NUMBERS, "bf16 i64 u64")),
    _I("maxs", "Maxs", _SCALAR, "maximum(a, b)", _SCALAR_ADDS),
    _I("mins", "Mins", _SCALAR, "minimum(a, b)", _SCALAR_ADDS),
    _I("axpy", "Axpy", _SCALAR, "a * b + d", _REAL, gives=_WIDENS),
    _I("leaky_relu", "LeakyRelu", _SCALAR, "where(a < 0, a * b, a)", on(_FLOATS)),
    _I("shift_left", "ShiftLeft", _SCALAR, "a << b", _SHIFTS),
    _I("shift_right", "ShiftRight", _SCALAR, "a >> b", _SHIFTS),
    _I("abs", "Abs", _UNARY, "abs(a)", on(_FLOATS, "i8 i16 i32 i64")),
    _I("relu", "Relu", _UNARY, "maximum(a, 0)", on("f16 f32 i32", "i64")),
    _I("exp", "Exp", _UNARY, "exp(a)", on(_FLOATS)),
    _I("ln", "Ln", _UNARY, "log(a)", on(_FLOATS)),
    _I("sqrt", "Sqrt", _UNARY, "sqrt(a)", on(_FLOATS)),
    _I("rsqrt", "Rsqrt", _UNARY, "1 / sqrt(a)", on(_FLOATS)),
    _I("reciprocal", "Reciprocal", _UNARY, "1 / a", on(_FLOATS)),
    _I("bit_not", "Not", _UNARY, "~a", _BITS, Flow.BIT),
    _I("fill", "Duplicate", "dst, scalar a, n", "a", _MOVES),
    _I("arange", "CreateVecIndex", "dst, first, n", "first + lane", on(_NUMBERS, "i8 i64")),
    _I("cast", "Cast", "dst, a, rounding, n", "a, in the dtype of dst", _ANY),
    _I("compare", "Compare", "mask, a, b, relation, n", "one bit a lane", _COMPARES),
    _I("compares", "Compares", "mask, a, scalar b, relation, n", "one bit a lane", _COMPARES),
    _I("select", "Select", "dst, mask, a, b, n", "where(mask, a, b)", _SELECTS, Flow.SELECT),
    _I("gather", "Gather", "dst, a, offsets, n", "a at byte offsets", _MOVES, Flow.MOVE),
    _I("spread", "Brcb", "dst, a, times", "a block of each element", _MOVES, Flow.MOVE),
    _I("reduce_sum", "ReduceSum", _REDUCE, "a + b", on(_FLOATS, "i64 u64"), Flow.REDUCE),
    _I("reduce_max", "ReduceMax", _REDUCE, "maximum(a, b)", _EXTREMES, Flow.REDUCE),
    _I("reduce_min", "ReduceMin", _REDUCE, "minimum(a, b)", _EXTREMES, Flow.REDUCE),
    _I("repeat_sum", "WholeReduceSum", _PARTS, "a + b", on(_FLOATS, "i32 u32"), Flow.REDUCE),
    _I("repeat_max", "WholeReduceMax", _PARTS, "maximum(a, b)", _ROW_EXTREMES, Flow.REDUCE),
    _I("repeat_min", "WholeReduceMin", _PARTS, "minimum(a, b)", _ROW_EXTREMES, Flow.REDUCE),
)
MORE_ROWS = (
    _I("fill_global", "InitOutput", "dst, scalar a, n", "a, in GM", _ANY, Flow.MOVE, Pipe.MTE3),
    _I("fused_mul_add", "FusedMulAdd", _BINARY, "a * d + b", _REAL),
    _I("add_relu", "AddRelu", _BINARY, "maximum(a + b, 0)", on("f16 f32 i16"), accumulates=True),
    _I("sub_relu", "SubRelu", _BINARY, "maximum(a - b, 0)", on("f16 f32 i16"), accumulates=True),
    _I("cast_scaled", "Cast", "dst, a, n", "a times the scale of SetDeqScale, as f16", on("i32")),
    _I("cast_i4", "Cast", "dst, a, rounding, n", "f16 to i4, or i4 to f16", on("f16")),
    _I("save_picks", "GetCmpMask", "dst", "the compare register", _ANY, Flow.MOVE),
    _I("load_picks", "SetCmpMask", "a", "a, into the compare register", _ANY, Flow.MOVE),
    _I("move", "Copy", "dst, a, repeats", "a", _MOVES, Flow.MOVE),
    _I("compress", "GatherMask", "dst, a, mask, repeats", "a[mask]", _MOVES, Flow.MOVE),
    _I("transpose", "Transpose", "dst, a", "a.T, of 16 by 16", on("f16 i16 u16"), Flow.MOVE),
    _I("transpose_blocks", "TransDataTo5HD", _PARTS, "a.T, of 16 blocks", _TURNS, Flow.MOVE),
    _I("block_sum", "BlockReduceSum", _PARTS, "a + b", _REAL, Flow.REDUCE),
    _I("block_max", "BlockReduceMax", _PARTS, "maximum(a, b)", _REAL, Flow.REDUCE),
    _I("block_min", "BlockReduceMin", _PARTS, "minimum(a, b)", _REAL, Flow.REDUCE),
    _I("pair_sum", "PairReduceSum", _PARTS, "a + b", _REAL, Flow.REDUCE),
)
"""Those that only C++ can issue."""

ATOMIC_DTYPES = dtypes_named("i8 i16 i32 f16 bf16 f32")
ATOMICS = {"add": "a + b", "max": "maximum(a, b)", "min": "minimum(a, b)"}
RELATIONS = ("<", "<=", "==", "!=", ">=", ">")
EQUALITY_ONLY = {2201: DType.i32, 3510: DType.f64}
"""The dtype that an architecture can compare with == and nothing else."""
