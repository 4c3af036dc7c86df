"""Calls of Ascend C's library that see a buffer as rows and columns."""

from opkit.device.table.rows import Flow, Instruction, on

_SUMS = on("f32", "i32 u32 i64 u64")
_EXTREMES = on("f16 f32", "bf16 i8 u8 i16 u16 i32 u32 i64 u64")
_MOVES = on("f16 bf16 f32 i8 u8 i16 u16 i32 u32", "i64 u64")
_REDUCE = "dst, a, work, rows, columns"

ROWS = (
    *(
        Instruction(f"{line}_{name}", f"{call}<{pattern}>", _REDUCE, meaning, dtypes, Flow.REDUCE)
        for line, pattern in (("row", "AR"), ("column", "RA"))
        for name, call, meaning, dtypes in (
            ("sum", "ReduceSum", "a + b", _SUMS),
            ("max", "ReduceMax", "maximum(a, b)", _EXTREMES),
            ("min", "ReduceMin", "minimum(a, b)", _EXTREMES),
        )
    ),
    Instruction(
        "broadcast", "Broadcast", f"{_REDUCE}, axis", "a, repeated along axis", _MOVES, Flow.MOVE
    ),
)
