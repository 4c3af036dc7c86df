"""What the vendor's compilers and headers define before an operator's first line."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import cache

from opkit.readers.cann.cpp.macros import Macro, define
from opkit.readers.cann.cpp.unit import Platform, Unit
from opkit.spec.dtypes import DType
from opkit.spec.keys import PLAIN_AXIS
from opkit.spec.layouts import Layout

# __NPU_ARCH__ by SoC, old names included.
_ARCHITECTURES = {
    "ascend910": 1001,
    "ascend310p": 2002,
    "ascend910b": 2201,
    "ascend910_93": 2201,
    "ascend310b": 3002,
    "kirinx90": 3003,
    "kirin9030": 3113,
    "ascend950": 3510,
    "ascend350": 3510,
    "ascend910_95": 3510,
    "ascend910_55": 3510,
    "mc62": 5102,
    "mc62cm12a": 5102,
}
ARCHITECTURES = frozenset(_ARCHITECTURES.values())
_FORMER_NUMBERS = {"3101": "3510"}
_REGISTER_BASED = (3510, 5102)
# Macros that name one architecture, and so are certainly undefined on the others.
_FAMILIES = {"__DAV_C310__": 3510, "__DAV_M200__": 2002, "__DAV_M300__": 3002}
_TEST_ONLY = "__CCE_KT_TEST__|__CCE_UT_TEST__|ASCENDC_CPU_DEBUG|ASCENDC_TPL_PRE"
_FROM_THE_BUILD = re.compile(
    rf"(?!(?:{_TEST_ONLY}|{'|'.join(_FAMILIES)})$|.*_(?:H|HPP|H_|H__)$)"
    rf"(?:(?:ORIG_)?DTYPE_|FORMAT_|DT_|ASC_|ASCEND_IS|__DAV|__NPU|__CCE|__CUBE|__FIXED|__SIMT|{PLAIN_AXIS})\w*"
)
_REGISTER_BASED_FILE = re.compile(r"arch35|regbase|(?<![a-z])v35|_950|ascend950|910_?95|_apt\b")
_OLDER_FILE = re.compile(r"arch(?:2\d|3[12])|membase|910b|310p")

_KERNEL_TYPES = {
    "AIV_ONLY": 0, "AIC_ONLY": 1, "MIX_AIV_1_0": 4, "MIX_AIC_1_0": 5, "MIX_AIC_1_1": 6,
    "MIX_AIC_1_2": 7, "AICORE": 8, "VECTORCORE": 9, "MIX_AICORE": 10, "MIX_VECTOR_CORE": 11,
}  # fmt: skip
RANGE, LIST, MIX = range(3)
BUILT_IN = {
    **{f"ASCENDC_TPL_{name}": code for name, code in _KERNEL_TYPES.items()},
    **{f"ASCENDC_TPL_{bits}_BW": bits for bits in (1, 2, 4, 8)},
    "ASCENDC_TPL_UI_RANGE": RANGE,
    "ASCENDC_TPL_UI_LIST": LIST,
    "ASCENDC_TPL_UI_MIX": MIX,
    **{f"{prefix}FORMAT_{layout}": layout.value for layout in Layout for prefix in ("", "C_")},
    **{
        f"{prefix}DT_{spelling.upper()}": dtype.code
        for dtype in DType
        for spelling in (dtype.name, *dtype.spellings)
        for prefix in ("", "C_")
    },
}
"""Constants of the toolkit's headers."""
TOOLKIT_STRUCT = re.compile(r"(EleBase|Broadcast\w*|ReduceOp)TilingData\w*|TCubeTiling")
"""The toolkit's structs that serve as an operator's whole tiling data."""
TYPE_CODES = {spelling: dtype.code for dtype in DType for spelling in dtype.spellings}
"""For comparing a template's type parameter with a C++ type."""

# The schedules of the toolkit's broadcast template, which a kernel takes as a 16-bit key field.
_BY_DMA = (1, 2, 201, 202, 301, 303, 304, 305)
_BY_VECTOR = (101, 102, 103, 104, 109, 201, 202, 301, 302, 303, 304, 305)
_BROADCASTS = {"NDDMA": _BY_DMA, "VEC": _BY_VECTOR, "TEMP": tuple(sorted({*_BY_DMA, *_BY_VECTOR}))}
_CUSTOM_SCHEDULE = 999


def architecture(soc: str) -> int | None:
    return _ARCHITECTURES.get(soc.lower())


def tests_architecture(unit: Unit) -> bool:
    """Whether an `#if` was left undecided for want of it."""
    written = (guard.written for guards in unit.guards.values() for guard in guards)
    return any("__CCE_AICORE__" in each or "__NPU_ARCH__" in each for each in written)


@cache
def kernel_platform(arch: int | None, defines: tuple[str, ...]) -> Platform:
    """`defines` are the build's. With no architecture, tests of it stay undecided."""
    definitions = ["ASCENDC_TPL_KERNEL 1", *_broadcast_macros()]
    if arch:
        core = 310 if arch == 3510 else arch // 10
        definitions += [f"__NPU_ARCH__ {arch}", f"__CCE_AICORE__ {core}"]
        definitions += (f"{name} 1" for name, own in _FAMILIES.items() if own == arch)
    for name, equals, value in (each.partition("=") for each in defines):
        if name:
            definitions.append(f"{name} {value if equals else 1}")
    macros: list[Macro] = [macro for text in definitions if (macro := define(text))]
    return Platform({macro.name: macro for macro in macros}, _FROM_THE_BUILD, _FORMER_NUMBERS)


def _broadcast_macros() -> Iterator[str]:
    for family, schedules in _BROADCASTS.items():
        listed, custom = ", ".join(map(str, schedules)), _CUSTOM_SCHEDULE
        declaration = f"ASCENDC_TPL_UINT_DECL(field, 16, {LIST}, {listed}, {custom})"
        for mode, values in (("MODE", listed), ("CUSTOM_MODE", custom)):
            macro = f"BRC_{family}_SCH_{mode}_KEY"
            yield f"{macro}_DECL(field) {declaration}"
            yield f"{macro}_SEL(field) ASCENDC_TPL_UINT_SEL(field, {LIST}, {values})"


def serves(path: str, arch: int | None) -> bool:
    """Whether a host file may be for an architecture, going by its path within the operator."""
    if arch is None:
        return True
    if _REGISTER_BASED_FILE.search(path):
        return arch in _REGISTER_BASED
    return arch not in _REGISTER_BASED or not _OLDER_FILE.search(path)
