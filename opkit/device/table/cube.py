"""The instructions of a cube core."""

from __future__ import annotations

from opkit.device.pipes import Pipe
from opkit.device.table.rows import Flow, Instruction, dtypes_named, on
from opkit.spec.dtypes import DType

_OPERANDS = "f16 bf16 f32 i8 u8 i32 u32"
_MOVES = f"{_OPERANDS} i16 u16"
_BYTES = f"{_MOVES} f64 i64 u64 bool"


def _gives(**targets: str) -> dict[DType, frozenset[DType]]:
    return {DType[source]: dtypes_named(names) for source, names in targets.items()}


def _move(name: str, spelling: str, fields: str, meaning: str, *dtypes: str) -> Instruction:
    pipe = Pipe.MTE1 if meaning.startswith("L1 to") else Pipe.MTE2
    return Instruction(name, spelling, f"dst, a, {fields}", meaning, on(*dtypes), Flow.MOVE, pipe)


ROWS = (
    _move("copy_l1", "DataCopy", "n, rows, pitches", "GM to L1", _BYTES),
    Instruction(
        "copy_l1_out",
        "DataCopy",
        "dst, a, n, rows, pitches",
        "L1 to GM",
        {2201: dtypes_named(_BYTES), 3510: frozenset()},
        Flow.MOVE,
        Pipe.MTE3,
    ),
    _move("copy_nz", "DataCopy", "Nd2NzParams", "GM to L1, ND to Nz", _MOVES, "bool"),
    _move("fill_l1", "Fill", "InitConstValueParams", "a scalar", "f16 bf16 f32 i16 u16 i32 u32"),
    _move("load_2d", "LoadData", "LoadData2DParams", "L1 to L0, a line of fractals", _MOVES),
    _move("load_2d_v2", "LoadData", "LoadData2DParamsV2", "L1 to L0, a matrix", "", _OPERANDS),
    _move("load_3d", "LoadData", "LoadData3DParamsV2", "L1 to L0, a matrix", _OPERANDS),
    _move(
        "load_transposed",
        "LoadDataWithTranspose",
        "LoadData2dTransposeParams",
        "L1 to L0, a line of squares",
        _OPERANDS,
    ),
    _move("copy_bias", "DataCopy", "n", "L1 to the bias table", "f16 f32 i32", "bf16").but(
        gives=_gives(f16="f32", bf16="f32", f32="f32", i32="i32")
    ),
    Instruction(
        "mmad",
        "Mmad",
        "dst, a, b, bias, MmadParams",
        "a @ b + d",
        on("f16 bf16 f32 i8"),
        Flow.REDUCE,
        Pipe.M,
        gives=_gives(f16="f32", bf16="f32", f32="f32", i8="i32"),
    ),
    Instruction(
        "fixpipe",
        "Fixpipe",
        "dst, a, FixpipeParamsV220",
        "L0C to GM, in the dtype of dst",
        on("f32 i32"),
        Flow.LANE,
        Pipe.FIX,
        gives=_gives(f32="f16 bf16 f32", i32="i32"),
    ),
)
