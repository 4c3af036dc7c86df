"""Element types. Only this module maps their names: NumPy reads "f16" and "i8" as other types."""

from __future__ import annotations

from enum import Enum
from functools import cached_property
from typing import TYPE_CHECKING, Any

from opkit.spec.errors import UnsupportedError
from opkit.spec.names import Names

if TYPE_CHECKING:
    import numpy as np


class DType(Enum):
    # The vendor's code, bits, kind, NumPy's name, other spellings.
    f16 = 1, 16, "float", "float16", "fp16 half"
    bf16 = 27, 16, "float", "bfloat16", "bfloat16_t"
    f32 = 0, 32, "float", "float32", "fp32 float"
    f64 = 11, 64, "float", "float64", "fp64 double"
    i8 = 2, 8, "int", "int8", "int8_t"
    u8 = 4, 8, "uint", "uint8", "uint8_t"
    i16 = 6, 16, "int", "int16", "int16_t"
    u16 = 7, 16, "uint", "uint16", "uint16_t"
    i32 = 3, 32, "int", "int32", "int32_t"
    u32 = 8, 32, "uint", "uint32", "uint32_t"
    i64 = 9, 64, "int", "int64", "int64_t"
    u64 = 10, 64, "uint", "uint64", "uint64_t"
    bool = 12, 8, "bool", "bool", ""
    c64 = 16, 64, "complex", "complex64", ""
    c128 = 17, 128, "complex", "complex128", ""
    # These can be registered and checked, but not run.
    c32 = 33, 32, "complex", "", "complex32"
    i4 = 29, 4, "int", "", "int4 int4b_t"
    hif8 = 34, 8, "float", "", "hifloat8 hifloat8_t"
    f8e5m2 = 35, 8, "float", "", "float8_e5m2 fp8_e5m2 fp8_e5m2_t"
    f8e4m3 = 36, 8, "float", "", "float8_e4m3fn fp8_e4m3fn fp8_e4m3fn_t float8_e4m3 fp8_e4m3"
    f8e8m0 = 37, 8, "float", "", "float8_e8m0 fp8_e8m0 fp8_e8m0_t"
    f4e2m1 = 40, 4, "float", "", "float4_e2m1 fp4x2_e2m1_t"
    f4e1m2 = 41, 4, "float", "", "float4_e1m2 fp4x2_e1m2_t"
    f6e3m2 = 38, 6, "float", "", "float6_e3m2"
    f6e2m3 = 39, 6, "float", "", "float6_e2m3"
    hif4 = 42, 4, "float", "", "hifloat4"
    i2 = 31, 2, "int", "", "int2"
    u2 = 32, 2, "uint", "", "uint2"
    u1 = 30, 1, "uint", "", "uint1"
    qi8 = 18, 8, "quantised", "", "qint8"
    qi16 = 19, 16, "quantised", "", "qint16"
    qi32 = 20, 32, "quantised", "", "qint32"
    qu8 = 21, 8, "quantised", "", "quint8"
    qu16 = 22, 16, "quantised", "", "quint16"
    string = 13, 0, "opaque", "", ""
    string_ref = 24, 0, "opaque", "", ""
    resource = 23, 64, "opaque", "", ""
    variant = 26, 64, "opaque", "", ""
    dual = 25, 40, "opaque", "", ""
    dual_sub_int8 = 14, 8, "opaque", "", ""
    dual_sub_uint8 = 15, 8, "opaque", "", ""
    undefined = 28, 0, "opaque", "", ""

    def __init__(self, code: int, bits: int, kind: str, numpy_name: str, others: str) -> None:
        self.code = code
        self.bits = bits
        self.size = -(-bits // 8)
        self.kind = kind
        self.is_float = kind == "float"
        self.is_integer = kind in ("int", "uint")
        self.numpy_name = numpy_name
        self.spellings = (*numpy_name.split(), *others.split())

    __hash__ = object.__hash__  # Enum's own is a Python call, and every instruction makes one

    def __repr__(self) -> str:
        return self.name

    __str__ = __repr__

    @cached_property
    def numpy(self) -> np.dtype[Any]:
        import numpy as np

        if not self.numpy_name:
            raise UnsupportedError(f"the device model has no {self} tensors")
        if self is DType.bf16:
            import ml_dtypes

            bfloat16: np.dtype[Any] = np.dtype(ml_dtypes.bfloat16)
            return bfloat16
        return np.dtype(self.numpy_name)

    @property
    def vendor_name(self) -> str:
        """What follows `DT_`."""
        irregular = {"f32": "float", "f64": "double", "bf16": "bf16"}
        return (irregular.get(self.name) or (*self.spellings, self.name)[0]).upper()

    @cached_property
    def limits(self) -> tuple[int, int]:
        """The least and the greatest value of an integer type, or of bool."""
        if self.kind == "int":
            return -(1 << self.bits - 1), (1 << self.bits - 1) - 1
        return 0, 1 if self.kind == "bool" else (1 << self.bits) - 1


DTYPES = Names(
    "dtype",
    {
        dtype: (*dtype.spellings, *(f"DT_{name}" for name in (dtype.name, *dtype.spellings)))
        for dtype in DType
    },
)
_BY_NUMPY_NAME = {dtype.numpy_name: dtype for dtype in DType if dtype.numpy_name}


def from_numpy(dtype: np.dtype[Any]) -> DType | None:
    """The dtype of an array. A .npy file keeps bf16 as two opaque bytes."""
    if dtype.name == "void16" and dtype.names is None:
        return DType.bf16
    return _BY_NUMPY_NAME.get(dtype.name)
