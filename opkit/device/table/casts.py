"""The casts that each architecture has, and their roundings."""

from opkit.spec.dtypes import DType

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
