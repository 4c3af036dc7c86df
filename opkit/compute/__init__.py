"""What a formula in compute.py imports. docs/compute.md is the guide."""

from opkit.compute.functions import (
    abs,
    cast,
    ceil,
    cos,
    erf,
    exp,
    floor,
    log,
    max,
    maximum,
    mean,
    min,
    minimum,
    require,
    rint,
    rsqrt,
    sigmoid,
    sin,
    sqrt,
    sum,
    tanh,
    trunc,
    where,
)
from opkit.compute.tensors import Tensor
from opkit.compute.terms import Unschedulable
from opkit.spec.dtypes import DType

f16, bf16, f32 = DType.f16, DType.bf16, DType.f32
i8, u8, i16, i32, i64 = DType.i8, DType.u8, DType.i16, DType.i32, DType.i64

__all__ = [
    "Tensor",
    "Unschedulable",
    "abs",
    "bf16",
    "cast",
    "ceil",
    "cos",
    "erf",
    "exp",
    "f16",
    "f32",
    "floor",
    "i8",
    "i16",
    "i32",
    "i64",
    "log",
    "max",
    "maximum",
    "mean",
    "min",
    "minimum",
    "require",
    "rint",
    "rsqrt",
    "sigmoid",
    "sin",
    "sqrt",
    "sum",
    "tanh",
    "trunc",
    "u8",
    "where",
]
