"""One kernel source, for one architecture: its entry, its keys and what each is bound to."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

from opkit.readers.cann.code.kernel.branches import Paths, follow
from opkit.readers.cann.code.kernel.plain_keys import (
    read_plain_keys,
    repeated_keys,
    undefined_macros,
)
from opkit.readers.cann.code.kernel.template_keys import read_template_keys
from opkit.readers.cann.code.kernel.unknown_keys import UnknownKeysError
from opkit.readers.cann.code.kernel.variants import Registered, bind, variants_of
from opkit.readers.cann.code.toolchain import BUILT_IN
from opkit.readers.cann.cpp.brackets import calls
from opkit.readers.cann.cpp.constants import Constants
from opkit.readers.cann.cpp.outline import Definition
from opkit.readers.cann.cpp.records import Records
from opkit.readers.cann.cpp.source import Text
from opkit.readers.cann.cpp.unit import Unit
from opkit.readers.cann.registration.model import Target
from opkit.readers.model import ConditionFault, Function, KernelSource, Parameter, StructRead
from opkit.spec.errors import KernelError
from opkit.spec.findings import Finding, Location, Unread
from opkit.spec.keys import KeySpace, positions
from opkit.spec.operator import OpSpec, Reference, Variant
from opkit.spec.words import listing

_FETCHES = (
    "GET_TILING_DATA_WITH_STRUCT",
    "GET_TILING_DATA_PTR_WITH_STRUCT",
    "GET_TILING_DATA_MEMBER",
)
_BARRIER = r"SyncAll\s*(?:<[^<>()]*>)?"


@dataclass
class Kernel:
    source: KernelSource
    records: Records
    keys: KeySpace = field(default_factory=KeySpace)
    """Empty if they could not be told."""
    variants: tuple[Variant, ...] = ()
    registered_keys: Mapping[int, Location] = field(default_factory=dict)
    """The plain keys that a struct is registered for."""
    findings: list[Finding] = field(default_factory=list)
    unread: list[Unread] = field(default_factory=list)


def read_kernel(
    unit: Unit, target: Target, spec: OpSpec, folder: Path, registered: Registered
) -> Kernel:
    path, constants = unit.path, Constants(unit, BUILT_IN)
    found = list(_globals(unit, target.entry.name))
    extra = ("shapes",) * target.shape_depends_on_compute
    arguments = (*(port.name for port in target.ports), *extra, "workspace", "tiling")
    source = KernelSource(path, target.entry, tuple(_described(*each) for each in found), arguments)
    kernel = Kernel(source, Records(constants), findings=list(unit.findings))
    kernel.unread += (
        Unread(file, f"{name}, which it includes, is not in the tree")
        for name, file in unit.lost.items()
    )
    entries = [each for each in found if each[1].name == target.entry.name] or found
    if not entries:
        if not unit.findings:
            kernel.unread.append(Unread(path, "no __global__ function was found in it"))
        return kernel
    try:
        # A plain twin of a template entry is there for unit tests.
        text, entry = max(entries, key=lambda each: bool(each[1].template_parameters))
        _read_dispatch(kernel, constants, text, entry, spec, registered)
    except UnknownKeysError as error:
        kernel.unread.append(Unread(error.location.file, f"line {error.location.line}: {error}"))
    except KernelError as error:
        kernel.findings += error.findings
    ran = {variant.kernel.name for variant in kernel.variants}
    barriers = tuple(_barriers(unit, folder, ran))
    kernel.source = kernel.source._replace(barriers=barriers)
    return kernel


def _globals(unit: Unit, entry: str) -> Iterator[tuple[Text, Definition]]:
    """With the macros in their signatures expanded. A macro may also write the whole function."""
    for text in unit.texts:
        is_main = text.path == unit.path
        for function in text.functions if is_main or text.mentions("__global__") else ():
            prefix, name = unit.expand(function.prefix), unit.expand(function.name)
            # A macro of the toolkit's may stand for the qualifiers.
            if "__global__" in prefix or (is_main and name == entry and "__aicore__" not in prefix):
                listed = unit.expand(function.parameter_list)
                yield text, function._replace(name=name, prefix=prefix, parameter_list=listed)
    for code, (file, line) in unit.invocations("__global__"):
        text = Text(file, "\n" * (line - 1) + code)
        yield from ((text, each) for each in text.functions if "__global__" in each.prefix)


def _described(text: Text, function: Definition) -> Function:
    location = text.location(function.start)
    return Function(
        function.name, location, tuple(Parameter(name, location) for name in function.parameters)
    )


def _cube_tasks(constants: Constants, space: KeySpace) -> int:
    """The set of keys whose task type is AIC_ONLY. A default counts only if it is the only one."""
    unit, cube = constants.unit, "KERNEL_TYPE_AIC_ONLY"
    defaults = {"".join(use.arguments) for use in unit.uses("KERNEL_TASK_TYPE_DEFAULT")}
    keys = space.index.everything if defaults == {cube} else 0
    for arguments, _ in unit.uses("KERNEL_TASK_TYPE"):
        key = constants.value(arguments[0]) if arguments else None
        named = sum(1 << p for p, each in enumerate(space.selected) if each.key == key)
        keys = keys | named if cube in arguments else keys & ~named
    return keys


def _read_dispatch(
    kernel: Kernel,
    constants: Constants,
    text: Text,
    entry: Definition,
    spec: OpSpec,
    registered: Registered,
) -> None:
    unit, place = constants.unit, text.location(entry.start)
    template = read_template_keys(constants, spec)
    faults: list[ConditionFault] = []
    if template:
        space = template.space
    elif entry.template_parameters:
        header = next((name for name in unit.missing if re.search("key|struct", name)), None)
        if header and unit.is_whole:
            raise UnknownKeysError(f"the keys come from {header}, not in this tree", place)
        raise UnknownKeysError("the entry is a template, but its key is not declared", place)
    else:
        space, faults = read_plain_keys(constants, place)
        faults += repeated_keys(constants)
        faults += undefined_macros(unit, space) if unit.is_whole else ()
    paths = follow(text, entry, space, constants)
    if not paths.is_whole:
        kernel.unread.append(Unread(text.path, f"the branches of {entry.name} could not be parsed"))
    if space.is_plain:
        faults += (
            ConditionFault(at, "shadowed", listing(sorted(_keys_in(space, keys))))
            for at, keys in paths.shadowed
        )
    binding = bind(constants, space, template.structs if template else None, paths, registered)
    on_cube = template.on_cube if template else 0
    on_cube |= _cube_tasks(constants, space)
    kernel.variants = variants_of(space, binding, paths, Reference(entry.name, place), on_cube)
    kernel.keys = replace(space, selections=binding.selections, reserved=binding.reserved)
    kernel.registered_keys = binding.registered_keys
    kernel.source = kernel.source._replace(
        template_parameters=len(entry.template_parameters) if template else None,
        default_struct=binding.default,
        unregistered=binding.unregistered,
        reads=tuple(_reads(space, paths)),
        without_read=_without_read(space, paths, unit, place) if binding.unregistered else {},
        condition_faults=tuple(faults),
        names_keys=unit.is_whole and (bool(template) or space.selections[0].location != place),
    )


def _keys_in(space: KeySpace, mask: int) -> frozenset[int]:
    return frozenset(space.selected[position].key for position in positions(mask))


def _reads(space: KeySpace, paths: Paths) -> Iterator[StructRead]:
    """A bare GET_TILING_DATA names no struct, and so cannot name the wrong one."""
    for step in paths.fetches:
        if step.reference.name:
            yield StructRead(step.reference, _keys_in(space, step.keys))


def _without_read(
    space: KeySpace, paths: Paths, unit: Unit, entry: Location
) -> dict[Location, frozenset[int]]:
    """Code that is handed the tiling pointer may fetch it, if any fetch was not met on the way."""
    met = {fetch.reference.location for fetch in paths.fetches}
    fetches = (place for name in _FETCHES for _, place in unit.invocations(name))
    served = paths.escapes if not met or not met.issuperset(fetches) else 0
    for fetch in paths.fetches:
        served |= fetch.keys
    arms = paths.arms or [(entry, space.index.everything)]
    return {place: _keys_in(space, keys & ~served) for place, keys in arms if keys & ~served}


def _barriers(unit: Unit, folder: Path, ran: set[str]) -> Iterator[Location]:
    """A shared header counts only if the entry runs something of it: it serves others too."""
    for text in unit.texts:
        if text.mentions("SyncAll"):
            is_own = text.path.is_relative_to(folder)
            for call in calls(text.code, _BARRIER):
                function = text.function_at(call.start)
                if is_own or (function and (function.owner or function.name) in ran):
                    yield text.location(call.start)
