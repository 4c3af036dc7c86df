"""The members of MindSpore's `DataType`, and what they are in opkit's terms."""

from __future__ import annotations

from opkit.readers.mindspore.model import Cell
from opkit.spec.dtypes import DTYPES, DType
from opkit.spec.layouts import LAYOUTS, Layout
from opkit.spec.operator import TensorType

_FLOATS = ("F16", "BF16", "F32")
_REALS = (*_FLOATS, "F64", "BOOL", *(f"{sign}{bits}" for sign in "IU" for bits in (8, 16, 32, 64)))
_ALL = (*_REALS, "C64", "C128")
_VOLUMES = (*_FLOATS, "I8", "U8", "I32")

# A member's suffix: its format, and the prefixes that have it.
_SUFFIXES = {
    "None": ("", (*_REALS, "None")),
    "Default": ("DefaultFormat", (*_ALL, "None")),
    "Default_Tuple": ("DefaultFormat", _ALL),
    "Default_List": ("DefaultFormat", _REALS),
    "5HD": ("NC1HWC0", _REALS),
    "NC1HWC0": ("NC1HWC0", ("I8", "U8")),
    "FracZ": ("FRACTAL_Z", _REALS),
    "FracNZ": ("FRACTAL_NZ", _REALS),
    "FracZNLSTM": ("FRACTAL_ZN_LSTM", _FLOATS),
    "FracZNRNN": ("FRACTAL_ZN_RNN", _FLOATS),
    "ND_RNNBIAS": ("ND_RNN_BIAS", _FLOATS),
    **{n: (n, _REALS) for n in ("C1HWNCoC0", "NCHW", "NHWC", "HWCN", "NDHWC", "ChannelLast")},
    **{name: (name, _VOLUMES) for name in ("NCDHW", "NDC1HWC0")},
    **{name: (name, _FLOATS) for name in ("DHWCN", "FRACTAL_Z_3D")},
}
_DTYPE_NAMES = {prefix: DTYPES.parse(prefix).numpy_name for prefix in _ALL} | {"None": ""}

MEMBERS = {
    f"{prefix}_{suffix}": Cell(_DTYPE_NAMES[prefix], form, suffix.partition("Default_")[2].lower())
    for suffix, (form, prefixes) in _SUFFIXES.items()
    for prefix in prefixes
}
DTYPE_NAMES = (*filter(None, _DTYPE_NAMES.values()), "float", "int", "uint", "string")
FORMAT_NAMES = (*(form for form, _ in _SUFFIXES.values() if form), *map(str, Layout))


def tensor_type(cell: Cell) -> TensorType | None:
    """None if opkit has no name for it."""
    dtype = DTYPES.get(cell.dtype) if cell.dtype else DType.undefined
    layout = LAYOUTS.get(cell.format) if cell.format else Layout.ALL
    return None if dtype is None or layout is None else TensorType(dtype, layout)
