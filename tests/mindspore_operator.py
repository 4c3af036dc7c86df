"""A small MindSpore operator of our own, y = x1 + weight * x2, in which everything agrees."""

FILE = "blend_impl.py"
TEXT = """\
from mindspore.ops import DataType, TBERegOp, op_info_register

blend_info = (
    TBERegOp("Blend")
    .fusion_type("OPAQUE")
    .binfile_name("blend.so")
    .kernel_name("blend")
    .attr("weight", "required", "float", "all")
    .input(0, "x1", False, "required", "all")
    .input(1, "x2", False, "required", "all")
    .output(0, "y", False, "required", "all")
    .dtype_format(DataType.F16_Default, DataType.F16_Default, DataType.F16_Default)
    .dtype_format(DataType.F32_Default, DataType.F32_Default, DataType.F32_Default)
    .get_op_info()
)


@op_info_register(blend_info)
def blend(x1, x2, y, weight, kernel_name="blend"):
    first = placeholder(x1["shape"], x1["dtype"])
    second = placeholder(x2["shape"], x2["dtype"])
    return build(first + weight * second, kernel_name)
"""
