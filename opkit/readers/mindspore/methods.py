"""What each builder's methods take. Python raises on anything else as the file is imported."""

from __future__ import annotations

from collections.abc import Mapping

from opkit.readers.mindspore.model import FINISH

Parameters = Mapping[str, type]
ROW = "dtype_format"
VALUE_TYPES = [
    *("int", "int64", "float", "bool", "str", "type", "Type", "tensor"),
    *("listInt", "listInt64", "listUInt64", "listFloat", "listBool", "listStr"),
    *("listListInt", "listListFloat"),
]

_TENSOR: Parameters = {"index": int, "name": str, "param_type": str}
_TBE_TENSOR: Parameters = {
    "index": int,
    "name": str,
    "need_compile": bool,
    "param_type": str,
    "shape": str,
}
_TBE_SETTINGS: Mapping[type, str] = {
    str: "binfile_name kernel_name reshape_type",
    int: "compute_cost",
    bool: "async_flag partial_flag dynamic_shape dynamic_compile_static dynamic_rank_support "
    "need_check_supported is_dynamic_format",
    tuple: "real_input_index input_to_attr_index unknown_shape_formats",
}
_SHARED: Mapping[str, Parameters] = {
    FINISH: {},
    ROW: {},
    "fusion_type": {"fusion_type": str},
    "input": _TENSOR,
    "output": _TENSOR,
}


def _texts(names: str) -> Parameters:
    return dict.fromkeys(names.split(), str)


METHODS: Mapping[str, Mapping[str, Parameters]] = {
    "TBERegOp": {
        **_SHARED,
        **{name: {name: kind} for kind, names in _TBE_SETTINGS.items() for name in names.split()},
        "op_pattern": _texts("pattern"),
        "input": {**_TBE_TENSOR, "value_depend": str},
        "output": _TBE_TENSOR,
        "attr": _texts("name param_type value_type value default_value"),
    },
    "AiCPURegOp": {**_SHARED, "attr": _texts("name value_type value")},
    "CustomRegOp": {
        **_SHARED,
        "attr": _texts("name param_type value_type default_value"),
        "target": _texts("target"),
    },
}
