"""Putting the kernels and the host code together."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from opkit.readers.cann.code.host.facts import HostFacts
from opkit.readers.cann.code.host.files import HostFiles
from opkit.readers.cann.code.kernel.entry import Kernel, read_kernel
from opkit.readers.cann.code.plans import Group, share_plans
from opkit.readers.cann.code.structs import read_structs
from opkit.readers.cann.code.toolchain import architecture, kernel_platform, tests_architecture
from opkit.readers.cann.cpp.includes import Includes
from opkit.readers.cann.cpp.macros import ExpansionError
from opkit.readers.cann.cpp.unit import Unit
from opkit.readers.cann.registration.model import Registration, Target
from opkit.readers.model import Build, Reading
from opkit.readers.tree import Tree
from opkit.spec.findings import Finding, Unread
from opkit.spec.operator import OpSpec, Port
from opkit.spec.words import listing


def read_builds(tree: Tree, reading: Reading) -> tuple[list[Build], list[Finding], list[Unread]]:
    spec, registration = reading.spec, reading.registration
    assert spec is not None
    assert registration is not None
    try:
        return _read(Includes(tree, reading.path), spec, registration)
    except ExpansionError as error:
        reason = str(error)
    except RecursionError:
        reason = "its code is nested too deeply"
    return [Build(spec, None)], [], [Unread(registration.definition, reason)]


def _read(
    includes: Includes, spec: OpSpec, registration: Registration
) -> tuple[list[Build], list[Finding], list[Unread]]:
    targets = registration.targets
    units, unread = _kernel_units(includes, targets)
    unread += _lost_kernels(includes, registration)
    borrowed = [text for unit in units.values() for text in unit.texts]
    host = HostFiles(includes, spec.name, spec.type, (text.path for text in borrowed))
    groups = _groups(units, targets, spec, host) or [Group([], [None], None)]
    _note_stray_keys(groups)
    facts = HostFacts(host, spec)
    shares, gaps, findings = share_plans(host, groups, spec)
    texts = (*borrowed, *(file.text for file in host.files.values()))
    garbled = [text.path for text in texts if not text.is_balanced]
    builds = []
    for group, plans, key_gaps in zip(groups, shares, gaps, strict=True):
        code = facts.code_for(group.archs)._replace(is_garbled=bool(garbled))
        if kernel := group.kernel:
            structs = read_structs(kernel, plans, host)
            code = code._replace(
                structs=structs.sized,
                kernels={function.name: function for function in kernel.source.globals},
                plans=tuple(plans),
                kernel_source=kernel.source,
                gaps=(*key_gaps, *structs.gaps),
            )
            findings += kernel.findings
            unread += (*kernel.unread, *structs.unread)
        builds.append(Build(_narrowed(spec, group, targets), code))
    if garbled:
        reason = "its brackets do not pair up, so the operator's code was not checked"
        return builds, [], [Unread(path, reason) for path in garbled]
    return builds, list(dict.fromkeys(host.findings + findings)), unread


def _kernel_file(includes: Includes, target: Target) -> Path:
    return includes.folder / "op_kernel" / f"{target.kernel_source.name}.cpp"


def _kernel_units(
    includes: Includes, targets: Mapping[str, Target]
) -> tuple[dict[str, Unit], list[Unread]]:
    """By SoC, for those whose kernel is there."""
    units: dict[tuple[Path, int | None, tuple[str, ...]], Unit] = {}
    by_soc, unread = {}, []
    for soc, target in targets.items():
        if includes.tree.is_file(path := _kernel_file(includes, target)):
            key = (path, architecture(soc), target.defines)
            if key not in units:
                units[key] = Unit(path, includes, kernel_platform(*key[1:]))
            if architecture(soc) or not tests_architecture(units[key]):
                by_soc[soc] = units[key]
            else:
                reason = f"it depends on the architecture, and that of {soc} is not known"
                unread.append(Unread(path, reason))
    return by_soc, unread


def _lost_kernels(includes: Includes, registration: Registration) -> Iterator[Unread]:
    """With no code in op_kernel and nothing to build, the kernel lies in another repository."""
    suffixes = {file.suffix for file in includes.tree.walk(includes.folder / "op_kernel")}
    built = {config.soc for config in registration.binaries}
    built.update(soc for entry in registration.build_entries for soc in entry.socs)
    socs = defaultdict(list)
    for soc, target in registration.targets.items():
        is_expected = soc in built or suffixes & {".cpp", ".h"}
        if is_expected and not includes.tree.is_file(_kernel_file(includes, target)):
            socs[target.kernel_source.name, target.kernel_source.location.file].append(soc)
    for (name, file), found in socs.items():
        yield Unread(file, f"the kernel for {listing(found)}, op_kernel/{name}.cpp, is not there")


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
    source = other.source._replace(entry=one.source.entry)
    return (one.source, one.keys, one.variants) == (source, other.keys, other.variants)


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
    kernel = group.kernel
    return replace(spec, keys=kernel.keys, variants=kernel.variants) if kernel else spec


def _as_overridden(ports: tuple[Port, ...], overrides: tuple[Port, ...]) -> tuple[Port, ...]:
    """A port that a SoC only repeats stays the same, so that a finding on it is given once."""
    return tuple(
        next((port for port in ports if replace(own, location=port.location) == port), own)
        for own in overrides
    )
