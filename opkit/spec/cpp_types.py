"""How Ascend C spells each dtype."""

from opkit.spec.dtypes import DType

_NAMES = {
    DType.f16: "half",
    DType.f32: "float",
    DType.f64: "double",
    DType.bool: "bool",
    DType.c32: "complex32",
    DType.c64: "complex64",
}


def cpp_type(dtype: DType) -> str:
    """The type of an element, inside the namespace AscendC."""
    typedefs = (name for name in dtype.spellings if name.endswith("_t"))
    return _NAMES.get(dtype) or next(typedefs, f"{dtype}_t")
