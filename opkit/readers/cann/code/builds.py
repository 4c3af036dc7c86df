"""Putting the kernels and the host code together."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from opkit.readers.cann.code.host.facts import Host
from opkit.readers.cann.code.host.files import HostFiles
from opkit.readers.cann.code.kernel.entry import Kernel, read_kernel
from opkit.readers.cann.code.plans import Group, share_plans
from opkit.readers.cann.code.toolchain import architecture, kernel_platform, tests_architecture
from opkit.readers.cann.cpp.includes import Includes
from opkit.readers.cann.cpp.macros import ExpansionError
from opkit.readers.cann.cpp.unit import Unit
from opkit.readers.cann.registration.model import Target
from opkit.readers.model import Build, Code, HostPlan, Reading
from opkit.readers.tree import Tree
from opkit.spec.findings import Finding, Unread
from opkit.spec.operator import OpSpec, Port
from opkit.spec.structs import Struct


def read_builds(tree: Tree, reading: Reading) -> tuple[list[Build], list[Finding], list[Unread]]:
    assert reading.spec is not None
    assert reading.registration is not None
    try:
        return _read(tree, reading, reading.spec, reading.registration.targets)
    except (ExpansionError, RecursionError) as error:
        reason = (
            str(error) if isinstance(error, ExpansionError) else "its code is nested too deeply"
        )
        return [Build(reading.spec, None)], [], [Unread(reading.registration.definition, reason)]


def _read(
    tree: Tree, reading: Reading, spec: OpSpec, targets: Mapping[str, Target]
) -> tuple[list[Build], list[Finding], list[Unread]]:
    includes = Includes(tree, reading.path)
    units, unread = _kernel_units(includes, targets)
    borrowed = (text.path for unit in units.values() for text in unit.texts)
    host = HostFiles(includes, reading.name, spec.type, borrowed)
    groups = _groups(units, targets, spec, host) or [Group([], [None], None)]
    kernels = [group.kernel for group in groups if group.kernel]
    _note_stray_keys(groups)
    facts = Host(host, spec)
    shares, faults = share_plans(host, groups, spec)
    builds = [
        Build(
            _narrowed(spec, group, targets),
            _code(facts.code_for(group.archs), group.kernel, plans, host),
        )
        for group, plans in zip(groups, shares, strict=True)
    ]
    findings = (
        host.findings + faults + [finding for kernel in kernels for finding in kernel.findings]
    )
    unread += (entry for kernel in kernels for entry in kernel.unread)
    return builds, list(dict.fromkeys(findings)), list(dict.fromkeys(unread))


def _kernel_units(
    includes: Includes, targets: Mapping[str, Target]
) -> tuple[dict[str, Unit], list[Unread]]:
    """By SoC. An operator with no op_kernel has its kernel elsewhere, and there is none to read."""
    tree, folder = includes.tree, includes.folder / "op_kernel"
    units: dict[tuple[Path, int | None, tuple[str, ...]], Unit] = {}
    by_soc, unread = {}, []
    for soc, target in targets.items():
        path = folder / f"{target.kernel_source.name}.cpp"
        if tree.is_file(path):
            key = (path, architecture(soc), target.options)
            if key not in units:
                units[key] = Unit(path, includes, kernel_platform(*key[1:]))
            if architecture(soc) or not tests_architecture(units[key]):
                by_soc[soc] = units[key]
            else:
                unread.append(
                    Unread(path, f"it depends on the architecture, and that of {soc} is not known")
                )
        elif any(file.suffix == ".cpp" for file in tree.walk(folder)):
            reason = (
                f"the kernel for {soc}, op_kernel/{target.kernel_source.name}.cpp, is not there"
            )
            unread.append(Unread(target.kernel_source.location.file, reason))
    return by_soc, unread


def _groups(
    units: Mapping[str, Unit], targets: Mapping[str, Target], spec: OpSpec, host: HostFiles
) -> list[Group]:
    kernels: dict[object, Kernel] = {}
    groups: list[Group] = []
    for soc, target in targets.items():
        kernel = None
        if unit := units.get(soc):
            registered = host.registered(architecture(soc))
            key = (*unit.texts, target.entry.name, len(target.ports), *registered.values())
            if key not in kernels:
                kernels[key] = read_kernel(unit, target, spec, host.folder, registered)
            kernel = kernels[key]
        group = next((each for each in groups if _are_alike(each.kernel, kernel)), None)
        if group is None:
            groups.append(group := Group([], [], kernel))
        group.socs.append(soc)
        group.archs.append(architecture(soc))
    return groups


def _are_alike(one: Kernel | None, other: Kernel | None) -> bool:
    if one is other or one is None or other is None:
        return one is other
    sources = (each.source._replace(entry=one.source.entry) for each in (one, other))
    return (next(sources), one.keys, one.variants) == (next(sources), other.keys, other.variants)


def _note_stray_keys(groups: Sequence[Group]) -> None:
    """Keys that a struct is registered for are shared by all builds, as the host is."""
    kernels = [group.kernel for group in groups if group.kernel and group.kernel.variants]
    if len(kernels) == len(groups):
        known = {key.key for kernel in kernels for key in kernel.keys.selected}
        for kernel in kernels:
            stray = {
                key: place for key, place in kernel.registered_keys.items() if key not in known
            }
            kernel.source = kernel.source._replace(stray_keys=stray)
            known |= set(stray)


def _narrowed(spec: OpSpec, group: Group, targets: Mapping[str, Target]) -> OpSpec:
    if not group.socs:
        return spec
    target = targets[group.socs[0]]
    signatures = (
        replace(signature, socs=socs)
        for signature in spec.signatures
        if (socs := tuple(soc for soc in group.socs if soc in signature.socs))
    )
    spec = replace(
        spec,
        socs=tuple(group.socs),
        inputs=_as_overridden(spec.inputs, target.inputs),
        outputs=_as_overridden(spec.outputs, target.outputs),
        signatures=tuple(signatures),
        auto_sync=target.auto_sync,
    )
    return (
        replace(spec, keys=group.kernel.keys, variants=group.kernel.variants)
        if group.kernel
        else spec
    )


def _as_overridden(ports: tuple[Port, ...], overrides: tuple[Port, ...]) -> tuple[Port, ...]:
    """A port that a SoC only repeats stays the same, so that a finding on it is given once."""
    return tuple(
        next((port for port in ports if replace(own, location=port.location) == port), own)
        for own in overrides
    )


def _code(code: Code, kernel: Kernel | None, plans: list[HostPlan], host: HostFiles) -> Code:
    if kernel is None:
        return code
    return code._replace(
        structs=dict(_structs(kernel, plans, host)),
        kernels={function.name: function for function in kernel.source.globals},
        plans=tuple(plans),
        kernel_source=kernel.source,
    )


def _structs(
    kernel: Kernel, plans: Sequence[HostPlan], host: HostFiles
) -> Iterator[tuple[str, Struct]]:
    used = [
        *(v.struct for v in kernel.variants),
        *(r.struct for r in kernel.source.reads),
        *(p.struct for p in plans),
    ]
    for name in dict.fromkeys([*(each.name for each in used if each), *kernel.keys.reserved]):
        records = kernel.records
        if struct := records.struct(name) if records.defines(name) else host.struct(name):
            yield name, struct
