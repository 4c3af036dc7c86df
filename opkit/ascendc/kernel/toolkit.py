"""One build of a kernel: for a SoC, a set of dtypes and a tiling key, as the vendor's is."""

from __future__ import annotations

import json
import os
import re
from codecs import BOM_UTF8
from collections.abc import Iterator, Mapping
from functools import cache
from pathlib import Path

from opkit.ascendc.compiling.compiler import INCLUDE, Toolkit
from opkit.readers.cann.code.toolchain import BUILT_IN
from opkit.readers.model import KernelSource
from opkit.spec.dtypes import DType
from opkit.spec.errors import KernelError
from opkit.spec.findings import Finding
from opkit.spec.keys import AxisValue, number
from opkit.spec.operator import OpSpec, TensorType
from opkit.spec.socs import SYSTEM_WORKSPACE, CoreKind, Soc

MAIN, _COPY = "opkit_main.cpp", "opkit_kernel.cpp"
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
_LAUNCH = re.compile(r"\b\w+\s*(?:<[^;<>]*>\s*)?<<<[^;<>]+>>>(?=\s*\()")
_FAMILIES = {2201: "C220", 3510: "C310"}
_SPELLED = {DType.f16: "half", DType.f32: "float", DType.f64: "double", DType.bool: "bool"}
_SPELLED |= {DType.i4: "AscendC::int4b_t", DType.c64: "complex64", DType.c32: "complex32"}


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


def generated(
    spec: OpSpec,
    source: KernelSource,
    types: Mapping[str, TensorType],
    key: int,
    structs: str,
    registered: str | None,
) -> dict[str, str]:
    """MAIN, the file that is compiled: the build's macros, the kernel, and a call of its entry.

    `registered` is the struct that the host registers for the key, if it does.
    """
    axes = next((each.axes for each in spec.keys.selected if each.key == key), None)
    if axes is None and source.template_parameters:
        message = f"no selection has the key {key}, so the kernel is not built for it"
        raise KernelError(Finding("key-unhandled", spec.keys.axes[0].location, message))
    bound = (v.struct.name for v in spec.variants if v.struct and axes and axes in v.when)
    default = source.default_struct and source.default_struct.name
    struct = next(bound, registered or default)
    if struct is None or (struct == default and struct != registered):
        struct = "OpkitDefaultTiling"  # the reader's name for it has lost its namespace
    template = ""
    if axes and source.template_parameters:
        template = f"<{', '.join(map(_argument, axes.values()))}>"
    entry = next((each for each in source.globals if each.name == source.entry.name), None)
    count = len(entry.parameters) if entry else len(source.arguments)
    arguments = ", ".join(f"arguments[{i}]" for i in range(min(count, len(source.arguments))))
    copy = _without_launches(path := source.path.absolute())
    main = "\n".join(
        (
            *(f"#define {name} {value}" for name, value in BUILT_IN.items()),
            *(f"#define {name} {value}" for name, value in _tensor_macros(types)),
            f"#define TILING_KEY_VAR {key}UL",
            f"#define OPKIT_TILING_STRUCT {struct}",
            structs,
            f'#include "{_COPY if copy else path}"',
            'extern "C" void opkit_enter(uint8_t** arguments) {',
            f"    {source.entry.name}{template}({arguments});",
            "}\n",
        )
    )
    return {MAIN: main, _COPY: copy} if copy else {MAIN: main}


def _without_launches(path: Path) -> str | None:
    """The text of a file that also launches its kernel, in a syntax that g++ does not have."""
    text = os.fsdecode(path.read_bytes().removeprefix(BOM_UTF8))
    plain = _LAUNCH.sub(lambda found: "(void)" + "\n" * found[0].count("\n"), text)
    return (
        None if plain == text else f"#line 1 {json.dumps(str(path), ensure_ascii=False)}\n{plain}"
    )


def _tensor_macros(types: Mapping[str, TensorType]) -> Iterator[tuple[str, object]]:
    for name, (dtype, layout) in types.items():
        if name.isidentifier():  # an output that has an input's name adds nothing
            yield f"DTYPE_{name.upper()}", _spelled(dtype)
            yield f"ORIG_DTYPE_{name.upper()}", dtype.code
            yield f"FORMAT_{name.upper()}", layout.value


def _argument(value: AxisValue) -> str:
    return _spelled(value) if isinstance(value, DType) else str(number(value))


def _spelled(dtype: DType) -> str:
    names = (name for name in dtype.spellings if name.endswith("_t"))
    return _SPELLED.get(dtype) or next(names, dtype.name)
