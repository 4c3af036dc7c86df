"""What stands in for the vendor's toolkit when host code is compiled."""

from __future__ import annotations

from opkit.ascendc.compiling.compiler import INCLUDE, Toolkit
from opkit.readers.cann.code.toolchain import BUILT_IN
from opkit.spec.dtypes import DType
from opkit.spec.layouts import Layout
from opkit.spec.socs import REPEAT, SYSTEM_WORKSPACE, Soc

HOST = INCLUDE / "host"

# The vendor's include paths: folders, the names in each, and our header if the prelude is not all.
_PATHS = (
    ("", "securec", ""),
    ("register", "op_impl_registry op_impl_kernel_registry tilingdata_base", ""),
    ("register", "op_def op_def_registry op_def_factory", "op_def"),
    ("graph", "types operator tensor ascend_string ge_error_codes c_types utils/type_utils", ""),
    ("graph", "operator_reg", "prototype"),
    (
        "exe_graph/runtime runtime",
        "tiling_context tiling_parse_context tiling_data infer_shape_context infer_datatype_context"
        " infer_shape_range_context shape storage_shape tensor runtime_attrs continuous_vector"
        " kernel_run_context",
        "",
    ),
    ("platform", "platform_info platform_info_def platform_infos_def soc_spec", ""),
    ("platform tiling/platform utils/tiling/platform", "platform_ascendc", ""),
    ("ascendc/host_api/tiling tiling", "template_argument", ""),
    ("tiling", "tiling_api", "library/all"),
    ("kernel_tiling", "kernel_tiling", ""),
    ("log op_common/log", "log error_code", ""),
    ("util op_host/util op_common/op_host/util", "math_util platform_util shape_util fp16", ""),
    ("util op_host/util op_common/op_host/util", "const_util", "values"),
    (". op_host op_common/op_host", "infershape_elewise_util infershape_broadcast_util", ""),
    ("op_host op_common/op_host", "tiling_base_util", "tiling_helpers"),
    # The vendor's tiling templates are not modelled, but hosts include them that use none here.
    ("atvoss/broadcast op_common/atvoss/broadcast", "broadcast_tiling", "scalar_shapes"),
    ("atvoss/elewise op_common/atvoss/elewise", "elewise_tiling elewise_base_struct", ""),
)


def _codes() -> str:
    dtypes = (
        f"X(DT_{each.vendor_name}, {each.code}, {each.bits})"
        for each in sorted(DType, key=lambda d: d.code)
    )
    formats = (f"X(FORMAT_{each}, {each.value})" for each in sorted(Layout, key=lambda f: f.value))
    lines = [f"OPKIT_DTYPES(X) {' '.join(dtypes)}", f"OPKIT_FORMATS(X) {' '.join(formats)}"]
    lines += (f"{name} {code}" for name, code in BUILT_IN.items() if name.startswith("ASCENDC_"))
    return "".join(f"#define {line}\n" for line in lines)


TOOLKIT = Toolkit(
    prelude=HOST / "all.h",
    flags=("-O0", "-fpermissive", "-Wno-narrowing"),
    headers={
        f"{folder}/{name}.h".removeprefix("./"): ours and f"host/{ours}.h"
        for folders, names, ours in _PATHS
        for folder in folders.split() or ["."]
        for name in names.split()
    },
    generated={"host_codes.h": _codes()},
)


def figures(soc: Soc, cores: int | None) -> dict[str, object]:
    """By their names in the vendor's platform files. `cores` stands for either kind of core."""
    vector_cores, cube_cores = cores or soc.vector_cores, cores or soc.cube_cores
    return {
        "SoC_version": soc.vendor_names[0],
        "Short_SoC_version": soc.vendor_names[1],
        "NpuArch": soc.arch,
        "ai_core_cnt": cube_cores,
        "cube_core_cnt": cube_cores,
        "vector_core_cnt": vector_cores,
        "vector_reg_width": REPEAT,
        "ub_size": soc.ub_size,
        "host_ub_size": soc.host_ub_size,
        "l1_size": soc.l1_size,
        "l0_a_size": soc.l0_size,
        "l0_b_size": soc.l0_size,
        "l0_c_size": soc.l0c_size,
        "bt_size": soc.bias_size,
        "l2_size": soc.l2_size,
        "system_workspace": SYSTEM_WORKSPACE,
    }
