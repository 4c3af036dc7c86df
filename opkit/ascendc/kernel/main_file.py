"""The file that is compiled for one build of a kernel: for a set of dtypes and a tiling key."""

from __future__ import annotations

import json
import os
import re
from codecs import BOM_UTF8
from collections.abc import Iterator, Mapping
from pathlib import Path

from opkit.readers.cann.code.toolchain import BUILT_IN
from opkit.readers.model import KernelSource
from opkit.spec.cpp_types import cpp_type
from opkit.spec.dtypes import DType
from opkit.spec.errors import KernelError
from opkit.spec.findings import Finding
from opkit.spec.keys import AxisValue, number
from opkit.spec.operator import OpSpec, TensorType

MAIN, _COPY = "opkit_main.cpp", "opkit_kernel.cpp"
_LAUNCH = re.compile(r"\b\w+\s*(?:<[^;<>]*>\s*)?<<<[^;<>]+>>>(?=\s*\()")


def main_files(
    spec: OpSpec,
    source: KernelSource,
    types: Mapping[str, TensorType],
    key: int,
    structs: str,
    registered: str | None,
) -> dict[str, str]:
    """MAIN has the build's macros, the kernel, and a call of its entry. It may include a second.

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
    return "AscendC::" * (dtype is DType.i4) + cpp_type(dtype)
