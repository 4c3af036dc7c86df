"""The dtypes that a kernel can name. They are compile-time constants."""

from opkit.spec.dtypes import DType

f16 = DType.f16
bf16 = DType.bf16
f32 = DType.f32
f64 = DType.f64
i8 = DType.i8
u8 = DType.u8
i16 = DType.i16
u16 = DType.u16
i32 = DType.i32
u32 = DType.u32
i64 = DType.i64
u64 = DType.u64
