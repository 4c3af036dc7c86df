"""Mathematical functions of Ascend C's library, which builds each from many instructions."""

from opkit.device.table.rows import Instruction, on
from opkit.spec.socs import BLOCK, REPEAT

_FLOATS = on("f16 f32")
_POWERS = on("f16 f32 i32", "bf16 i8 u8 i16 u16 u32")
_UNARY, _BINARY = "dst, a, work, n", "dst, a, b, work, n"
_GELU = "{0} / (1 + exp(-1.5957691216 * ({0} + 0.044715 * {0} ** 3)))"


def _function(
    name: str, spelling: str, meaning: str, narrow: int, wide: int, operands: str = _UNARY
) -> Instruction:
    """`narrow` and `wide` are the repeats of work buffer that 16- and 32-bit types need."""
    row = Instruction(name, spelling, operands, meaning, _FLOATS)
    return row.but(work=narrow * REPEAT, wide_work=wide * REPEAT)


ROWS = (
    _function("tanh", "Tanh", "tanh(a)", 4, 1),
    _function("sigmoid", "Sigmoid", "1 / (1 + exp(-a))", 1, 1).but(work=BLOCK, wide_work=BLOCK),
    _function("erf", "Erf", "erf(a)", 8, 3),
    _function("sin", "Sin", "sin(a)", 8, 3),
    _function("cos", "Cos", "cos(a)", 8, 3),
    _function("power", "Power", "power(a, b)", 8, 5, _BINARY).but(dtypes=_POWERS),
)

MORE_ROWS = (
    _function("log", "Log", "log(a)", 0, 0, "dst, a, n"),
    _function("log2", "Log2", "log2(a)", 1, 0),
    _function("log10", "Log10", "log10(a)", 0, 0, "dst, a, n"),
    _function("sign", "Sign", "(a > 0) * 1.0 - (a < 0)", 3, 3),
    _function("floor", "Floor", "floor(a)", 2, 0),
    _function("ceil", "Ceil", "ceil(a)", 2, 0),
    _function("round", "Round", "rint(a)", 1, 0),
    _function("trunc", "Trunc", "trunc(a)", 2, 0),
    _function("frac", "Frac", "a - trunc(a)", 4, 0),
    _function("tan", "Tan", "tan(a)", 10, 4),
    _function("asin", "Asin", "arcsin(a)", 6, 2),
    _function("acos", "Acos", "arccos(a)", 6, 2),
    _function("atan", "Atan", "arctan(a)", 12, 5),
    _function("sinh", "Sinh", "sinh(a)", 4, 1),
    _function("cosh", "Cosh", "cosh(a)", 6, 2),
    _function("asinh", "Asinh", "arcsinh(a)", 3, 3),
    _function("acosh", "Acosh", "arccosh(a)", 2, 1),
    _function("atanh", "Atanh", "arctanh(a)", 4, 1),
    _function("erfc", "Erfc", "erfc(a)", 16, 7),
    _function("lgamma", "Lgamma", "lgamma(a)", 13, 7),
    _function("gelu", "Gelu", _GELU.format("a"), 3, 3),
    _function("faster_gelu", "FasterGelu", "a / (1 + exp(-1.702 * a))", 3, 3),
    _function("silu", "Silu", "a / (1 + exp(-a))", 0, 0, "dst, a, n"),
    _function("swish", "Swish", "a / (1 + exp(-b * a))", 0, 0, "dst, a, n, scalar b"),
    _function("fmod", "Fmod", "fmod(a, b)", 1, 0, _BINARY),
    _function("geglu", "GeGLU", "a * " + _GELU.format("b"), 4, 0, _BINARY),
    _function("reglu", "ReGlu", "a * maximum(b, 0)", 6, 0, _BINARY).but(dtypes=on("f16 bf16 f32")),
    _function(
        "swiglu", "SwiGLU", "a * b / (1 + exp(-d * b))", 6, 0, "dst, a, b, scalar d, work, n"
    ),
    _function("clamp_max", "ClampMax", "minimum(a, b)", 0, 0, "dst, a, work, scalar b, n"),
    _function("clamp_min", "ClampMin", "maximum(a, b)", 0, 0, "dst, a, work, scalar b, n"),
    _function("bit_xor", "Xor", "a ^ b", 1, 1, _BINARY).but(dtypes=on("i16 u16")),
)
"""Those that only C++ kernels call."""

IN_PLACE = frozenset({"round", "trunc", "gelu", "faster_gelu"})
"""The functions whose result may replace their source."""
HAPPEN_TO_WORK_IN_PLACE = frozenset(
    {"tanh", "sigmoid", "erf", "log", "log2", "log10", "floor", "ceil", "power"}
)
"""Those that are documented not to allow it, but whose code today gives the right result."""
