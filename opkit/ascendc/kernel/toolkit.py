"""What stands in for the vendor's toolkit when a kernel is compiled."""

from __future__ import annotations

from functools import cache

from opkit.ascendc.compiling.compiler import INCLUDE, Toolkit
from opkit.spec.socs import SYSTEM_WORKSPACE, CoreKind, Soc

_FRAMES = "-fno-omit-frame-pointer"
"""The bridge walks the stack by them."""
BRIDGE = [INCLUDE / "kernel/bridge.cpp", INCLUDE / "kernel/pointers.cpp"]
BRIDGE_TOOLKIT = Toolkit(
    flags=(
        *("-O2", _FRAMES, "-fno-optimize-sibling-calls", "-fno-strict-aliasing"),
        *("-fno-builtin", "-fno-threadsafe-statics"),  # it has a memset of its own
        "-U_FORTIFY_SOURCE",  # a fortified longjmp refuses the stacks that greenlets put back
    )
)
_FLAGS = (
    *("-O0", _FRAMES),  # lines come from return addresses, and the time goes into the model anyway
    *("-gdwarf-4", "-g1"),  # with DWARF 5, addr2line can name the wrong file
    *("-fno-exceptions", "-fno-rtti", "-fno-threadsafe-statics", "-fsigned-char"),
    *("-fpermissive", "-Wno-narrowing", "-fwrapv", "-ffp-contract=off"),
    "-ftrivial-auto-var-init=pattern",  # an unset variable would often be zero, and hide the fault
    "-fno-gnu-unique",  # or else the library could not be unloaded after a launch
    # The sanitiser's only part is to call pointers.cpp, which also has these three functions.
    *("-fsanitize=thread", "--param=tsan-instrument-func-entry-exit=0"),
    *("-fno-builtin-memset", "-fno-builtin-memcpy", "-fno-builtin-memmove"),
)
_HEADERS = dict.fromkeys(
    (
        "kernel_operator.h",
        "kernel_operator_intf.h",
        "kernel_operator_list_tensor_intf.h",
        "kernel_basic_intf.h",
        "kernel_common.h",
        "kernel_tensor.h",
        "kernel_tpipe.h",
        "kernel_type.h",
        "kernel_utils.h",
        "kernel_vec_intf.h",
        "kernel_tiling/kernel_tiling.h",
        "lib/matmul_intf.h",
        "simt_api/asc_simt.h",
        "acl/acl.h",
        "ascendc/host_api/tiling/template_argument.h",
        "impl/dav_c220/kernel_operator_reg_others_impl.h",
        "graph/c_types.h",
    ),
    "",
) | {
    f"{folder}op_kernel/{name}_util.h": f"kernel/base/{name}.h"
    for folder in ("", "op_common/")
    for name in ("math", "platform")
}
"""Each of the vendor's include paths, and the header of ours that it means, if not the prelude."""
_FAMILIES = {2201: "C220", 3510: "C310"}


@cache
def toolkit(soc: Soc, kind: CoreKind) -> Toolkit:
    family, part = _FAMILIES[soc.arch], "CUBE" if kind is CoreKind.CUBE else "VEC"
    macros = (
        f"__NPU_ARCH__={soc.arch}",
        f"__CCE_AICORE__={family[1:]}",
        f"__DAV_{part}__",
        f"__DAV_{family}_{part}__",
        *(["__DAV_C310__"] if family == "C310" else ()),
        "ASCENDC_TPL_KERNEL",
        f"OPKIT_UB_SIZE={soc.ub_size}",
        f"OPKIT_SYSTEM_WORKSPACE={SYSTEM_WORKSPACE}",
    )
    return Toolkit(INCLUDE / "kernel/all.h", (*_FLAGS, *(f"-D{each}" for each in macros)), _HEADERS)
