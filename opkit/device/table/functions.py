"""Mathematical functions of Ascend C's library, which builds each from many instructions."""

from opkit.device.table.rows import Instruction, on
from opkit.spec.socs import REPEAT

_FLOATS = on("f16 f32")
_POWERS = on("f16 f32 i32", "bf16 i8 u8 i16 u16 u32")
_UNARY = "dst, a, work, n"

ROWS = (
    Instruction("tanh", "Tanh", _UNARY, "tanh(a)", _FLOATS, work=4 * REPEAT),
    Instruction("sigmoid", "Sigmoid", _UNARY, "1 / (1 + exp(-a))", _FLOATS, work=REPEAT),
    Instruction("erf", "Erf", _UNARY, "erf(a)", _FLOATS, work=8 * REPEAT),
    Instruction("sin", "Sin", _UNARY, "sin(a)", _FLOATS, work=8 * REPEAT),
    Instruction("cos", "Cos", _UNARY, "cos(a)", _FLOATS, work=8 * REPEAT),
    Instruction("power", "Power", "dst, a, b, work, n", "power(a, b)", _POWERS, work=8 * REPEAT),
)
