"""A package as a complete Ascend C operator, in the layout of ops-nn."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path

from opkit.emit.ascendc import framing, host, instructions, kernel, registration, support_text
from opkit.emit.ascendc.keys import Keys
from opkit.emit.cpp import structs, text
from opkit.emit.cpp.unit import Shared
from opkit.readers.discovery import Source
from opkit.readers.package import program_for
from opkit.rules.verdict import examine
from opkit.spec.errors import KernelError
from opkit.spec.findings import Severity
from opkit.spec.operator import OpSpec

# Without these there is no code to write, whatever the settings say of them.
_BLOCKING = (
    "non-portable",
    "missing-definition",
    "parameter-mismatch",
    "tiling-key-unhandled",
    "tiling-key-ambiguous",
    "tiling-struct-mismatch",
)


def export(source: Source) -> dict[str, str]:
    """Text by relative path. Raises KernelError with the findings that stand in the way."""
    reading = source.read()
    broken = {each.rule for each in reading.findings if each.severity is Severity.ERROR}
    blocking = [each for each in examine(reading).findings if each.rule in (*broken, *_BLOCKING)]
    if blocking or reading.spec is None:
        raise KernelError(*(replace(each, severity=Severity.ERROR) for each in blocking))
    return registration.files(reading.spec, source.path) | _code(reading.spec, source.path)


def _reserved_names() -> set[str]:
    support = support_text.names_in(host.support_source() + kernel.support_source())
    return {*support, *instructions.reserved_names(), *host.OWN_NAMES}


def _code(spec: OpSpec, folder: Path) -> dict[str, str]:
    program, reserved, name = program_for(folder, spec), _reserved_names(), spec.name
    tiling, kernels = (program.module(folder / file) for file in ("tiling.py", "kernel.py"))
    shared = Shared(program, f"Ns{spec.type}", reserved)
    keys = Keys(spec, {*reserved, *kernel.ENTRY_NAMES, "context"})
    defined = program.definitions(tiling)
    bound = [defined[variant.struct.name] for variant, _ in keys.variants if variant.struct]
    for struct in bound:
        shared.pack(struct)
    for is_kernels in shared.learnt.passes():
        if is_kernels:
            on_device = kernel.KernelSide(shared, keys, kernels, bound)
        else:
            on_host = host.HostSide(shared, keys, tiling)
    if findings := dict.fromkeys([*on_host.unit.findings, *on_device.unit.findings]):
        raise KernelError(*findings)
    return {
        **on_host.files(on_device.waits_for_all(), "UsesWorkspace" in on_device.unit.features),
        **on_device.files(),
        f"op_kernel/{name}_tiling_data.h": framing.header(
            f"{name}_tiling_data.h",
            "What tiling tells the kernels.",
            ["<cstdint>"],
            shared.namespace,
            text.paragraphs(*(structs.packed_definition(shared, each) for each in shared.packed)),
        ),
        f"op_kernel/{name}_tiling_key.h": framing.header(
            f"{name}_tiling_key.h",
            "The fields of the tiling key, and the combinations that are compiled.",
            ['"ascendc/host_api/tiling/template_argument.h"'],
            "",
            keys.definitions(on_device.bindings()),
        ),
    }
