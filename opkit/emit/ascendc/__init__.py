"""A package as a complete Ascend C operator, in the layout of ops-nn."""

from __future__ import annotations

from dataclasses import replace

from opkit.emit.ascendc import host, instructions, kernel, registration, support_text
from opkit.emit.ascendc.keys import Keys
from opkit.emit.cpp import structs, text
from opkit.emit.cpp.unit import Shared
from opkit.readers.discovery import Source
from opkit.readers.package import program_for
from opkit.spec.errors import KernelError
from opkit.spec.findings import Finding, Severity
from opkit.spec.operator import OpSpec


def export(source: Source) -> dict[str, str]:
    """Text by relative path. Raises KernelError with the findings that stand in the way."""
    reading = source.read()
    blocking = [
        f for f in reading.findings if f.severity is Severity.ERROR or f.rule == "non-portable"
    ]
    if blocking or reading.spec is None:
        raise KernelError(*(replace(each, severity=Severity.ERROR) for each in blocking))
    return registration.files(reading.spec, source.path) | code_files(reading.spec, source)


def code_files(spec: OpSpec, source: Source) -> dict[str, str]:
    program = program_for(source.path, spec)
    tiling, kernels = (program.module(source.path / name) for name in ("tiling.py", "kernel.py"))
    support = f"{host.support_source()}{kernel.support_source()}"
    aliases = (alias for alias, _ in instructions.QUEUES.values())
    reserved = {
        *support_text.names_in(support),
        *instructions.reserved_names(),
        *host.OWN_NAMES,
        *aliases,
    }
    shared = Shared(program, f"Ns{spec.type}", reserved)
    keys = Keys(spec, {*reserved, "context", "workspace", "tiling", "core", "tiling_data"})
    defined = program.definitions(tiling)
    for variant, _ in keys.variants:
        assert variant.struct is not None
        shared.pack(defined[variant.struct.name])
    while shared.facts.needs_another_pass():
        on_host = host.HostSide(shared, keys, tiling)
        on_device = kernel.KernelSide(shared, keys, kernels, defined)
    if findings := [*on_host.unit.findings, *on_device.unit.findings]:
        raise KernelError(*dict.fromkeys(_placed(spec, each) for each in findings))
    name, needs_workspace = spec.name, "UsesWorkspace" in on_device.unit.features
    packed = text.paragraphs(*(structs.packed_definition(shared, each) for each in shared.packed))
    return {
        **on_host.files(on_device.waits_for_all(), needs_workspace),
        **on_device.files(),
        f"op_kernel/{name}_tiling_data.h": support_text.header(
            f"{name}_tiling_data.h",
            "What tiling tells the kernels.",
            ["<cstdint>"],
            shared.namespace,
            packed,
        ),
        f"op_kernel/{name}_tiling_key.h": support_text.header(
            f"{name}_tiling_key.h",
            "The fields of the tiling key, and the combinations that are compiled.",
            ['"ascendc/host_api/tiling/template_argument.h"'],
            "",
            keys.definitions(on_device.bindings()),
        ),
    }


def _placed(spec: OpSpec, finding: Finding) -> Finding:
    return replace(finding, op=spec.name)
