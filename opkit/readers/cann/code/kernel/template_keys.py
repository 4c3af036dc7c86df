"""Keys that are declared and selected with the ASCENDC_TPL macros."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

from opkit.readers.cann.code.kernel.unknown_keys import UnknownKeysError
from opkit.readers.cann.code.toolchain import BUILT_IN, LIST, MIX
from opkit.readers.cann.cpp.brackets import Call, bare, calls
from opkit.readers.cann.cpp.constants import Constants
from opkit.spec.dtypes import DType
from opkit.spec.errors import KernelError, fault
from opkit.spec.findings import Location, Related
from opkit.spec.keys import KEY_BITS, MAX_KEYS, Axis, AxisValue, KeySpace, Selection, Source, number
from opkit.spec.layouts import Layout
from opkit.spec.operator import OpSpec, Reference

_Kind = Literal["uint", "bool", "dtype", "layout", "number"]
# The kind of axis, and its bits. A UINT declares its own.
_KINDS: dict[str, tuple[_Kind, int]] = {
    "UINT": ("uint", 0),
    "BOOL": ("bool", 1),
    "DTYPE": ("number", 8),
    "DATATYPE": ("dtype", 8),
    "FORMAT": ("number", 8),
    "KERNEL_TYPE": ("number", 8),
}
_FIELD = r"ASCENDC_TPL_(?:UINT|BOOL|DTYPE|DATATYPE|FORMAT|{}KERNEL_TYPE)_{}"
_CUBE = BUILT_IN["ASCENDC_TPL_AIC_ONLY"]
_TENSOR = re.compile(r"ASCENDC_TPL_(IN|OUT)PUT\s*\((.*)\)")
_FOREIGN = re.compile(r"\b(?!ASCENDC_TPL_)(\w+_(?:DECL|SEL)\w*)\s*\(")
_NAMED: dict[_Kind, dict[int, AxisValue]] = {
    "bool": {0: False, 1: True},
    "dtype": {dtype.code: dtype for dtype in DType},
    "layout": {layout.value: layout for layout in Layout},
}


class TemplateKeys(NamedTuple):
    space: KeySpace
    structs: list[Reference | None]
    """What each selection binds."""
    on_cube: int
    """The set of keys whose kernel type is AIC_ONLY."""


def read_template_keys(constants: Constants, spec: OpSpec) -> TemplateKeys | None:
    """None if the kernel has none. Raises KernelError for keys that the vendor's build refuses."""
    unit = constants.unit
    declarations = list(unit.invocations("ASCENDC_TPL_ARGS_DECL"))
    lists = list(unit.invocations("ASCENDC_TPL_SEL"))
    if not declarations:
        return None
    for code, location in declarations + lists:
        if foreign := _FOREIGN.search(code):
            raise UnknownKeysError(f"the keys come from {foreign[1]}, not in this tree", location)
    reader = _Reader(constants, spec)
    axes, *others = (tuple(reader.axes(*declaration)) for declaration in declarations)
    place = declarations[0][1]
    if len({tuple((axis.bits, axis.values) for axis in each) for each in (axes, *others)}) > 1:
        raise UnknownKeysError("the key is declared in several ways", place)
    if sum(axis.bits for axis in axes) > KEY_BITS:
        raise _refused(place, f"the key's fields need more than {KEY_BITS} bits", "narrow them")
    found = [each for listed in lists for each in reader.selections(axes, *listed)]
    space = KeySpace(axes, tuple(selection for selection, *_ in found))
    if not found:
        raise UnknownKeysError("no ASCENDC_TPL_SEL was found for the key", place)
    if sum(map(space.size, space.selections)) > MAX_KEYS:
        raise UnknownKeysError(f"more than {MAX_KEYS:,} keys are selected", place)
    on_cube = 0
    for selection, _, is_cube in found:
        on_cube |= space.index.having(selection.values) if is_cube else 0
    for call in calls(declarations[0][0], "ASCENDC_TPL_KERNEL_TYPE_DECL"):
        on_cube |= space.index.having(dict.fromkeys(call.arguments[:1], (_CUBE,)))
    return TemplateKeys(space, [struct for _, struct, _ in found], on_cube)


def _refused(location: Location, message: str, advice: str, *related: Related) -> KernelError:
    return fault("tiling-key-invalid", location, message, advice, *related)


def _located(
    code: str, pattern: str, origin: Location, within: Call | None = None
) -> Iterator[tuple[Call, Location]]:
    line, done = origin.line, within.start if within else 0
    for call in calls(code, pattern, done, within.end if within else None):
        line, done = line + code.count("\n", done, call.start), call.start
        if call.arguments:
            yield call, Location(origin.file, line)


class _Reader(NamedTuple):
    constants: Constants
    spec: OpSpec

    def axes(self, code: str, origin: Location) -> Iterator[Axis]:
        for call, location in _located(code, _FIELD.format("", "DECL"), origin):
            name, *listed = call.arguments
            macro = call.name.removeprefix("ASCENDC_TPL_").removesuffix("_DECL")
            kind, bits = _KINDS[macro]
            if macro == "FORMAT" and any("C_FORMAT_" in each for each in listed):
                kind = "layout"
            if kind == "uint":
                (bits,), listed = self._numbers(listed[:1] or [""], location), listed[1:]
            values = self._values(kind, listed, location)
            if kind == "uint" and len(values) > 1 << min(bits, KEY_BITS):
                message = f"{name} has {len(values)} values, which do not fit in {bits} bits"
                raise _refused(location, message, "widen the field")
            yield Axis(name, kind, values, bits, location, self._tensor_of(kind, listed))

    def selections(
        self, axes: tuple[Axis, ...], code: str, origin: Location
    ) -> Iterator[tuple[Selection, Reference | None, bool]]:
        declared = {axis.name: axis for axis in axes}
        for group, place in _located(code, "ASCENDC_TPL_ARGS_SEL", origin):
            values = {}
            for call, location in _located(code, _FIELD.format("SHARED_", "SEL"), place, group):
                name, *listed = call.arguments
                if not (axis := declared.get(name)):
                    raise _refused(location, f"{name} is not a field of the key", "declare it")
                values[name] = self._values(axis.kind, listed, location)
                if stray := [value for value in values[name] if value not in axis.places]:
                    message = f"{name}={number(stray[0])} is selected, but not declared"
                    related = Related(axis.location, "its values are declared here")
                    raise _refused(location, message, "add the value there", related)
            bound = _located(code, "ASCENDC_TPL_TILING_STRUCT_SEL", place, group)
            struct = next((Reference(bare(call.arguments[0]), at) for call, at in bound), None)
            typed = _located(code, "ASCENDC_TPL_KERNEL_TYPE_SEL", place, group)
            is_cube = any(self.constants.value(call.arguments[0]) == _CUBE for call, _ in typed)
            yield Selection(values, place), struct, is_cube

    def _values(self, kind: _Kind, listed: list[str], location: Location) -> tuple[AxisValue, ...]:
        numbers = self._numbers([each for each in listed if not _TENSOR.match(each)], location)
        if kind == "uint" and numbers:
            numbers = _listed_or_ranges(numbers, location)
        named = _NAMED.get(kind, {})
        return tuple(dict.fromkeys(named.get(each, each) for each in numbers))

    def _numbers(self, listed: list[str], location: Location) -> list[int]:
        numbers = []
        for text in filter(None, listed) if any(listed) else listed:
            if (value := self.constants.value(text)) is None or value < 0:
                raise UnknownKeysError(f"the value of `{text}` in the key is not known", location)
            numbers.append(value)
        return numbers

    def _tensor_of(self, kind: _Kind, listed: list[str]) -> Source | None:
        for match in filter(None, map(_TENSOR.match, listed)):
            position = self.constants.value(match[2])
            names = list(self.spec.signatures[0].types) if self.spec.signatures else []
            inputs = len(self.spec.inputs)
            names = names[:inputs] if match[1] == "IN" else names[inputs:]
            if kind in ("dtype", "layout") and position in range(len(names)):
                return Source(kind, names[position or 0])
        return None


def _listed_or_ranges(numbers: list[int], location: Location) -> list[int]:
    """After the mode: the values, or a count of ranges, their bounds, and in a mix more values."""
    mode, *rest = numbers
    if mode == LIST or not rest:
        return rest
    end = 1 + 2 * rest[0]
    ranges = [range(low, high + 1) for low, high in zip(rest[1:end:2], rest[2:end:2], strict=False)]
    if sum(max(each.stop - each.start, 0) for each in ranges) > MAX_KEYS:
        raise UnknownKeysError(f"a field has more than {MAX_KEYS:,} values", location)
    return [value for each in ranges for value in each] + (rest[end:] if mode == MIX else [])
