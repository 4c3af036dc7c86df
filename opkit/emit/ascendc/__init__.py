"""A package as a complete Ascend C operator, in the layout of ops-nn.

`registration` and `ttk` write what follows from op.toml, the golden and the cases. `host` and
`kernel` write the code, which `opkit.emit.cpp` translates with the help of a `*_library` each.
"""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace
from functools import cache
from pathlib import Path

from opkit.emit.ascendc import framing, host, instructions, kernel, registration, support_text
from opkit.emit.ascendc.keys import Keys
from opkit.emit.cpp import structs, text
from opkit.emit.cpp.unit import Shared
from opkit.portable.stubs import require_written
from opkit.readers.model import Reading
from opkit.readers.package import program_for
from opkit.spec.errors import KernelError
from opkit.spec.findings import Finding, Severity, errors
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


def export(reading: Reading, findings: Iterable[Finding]) -> dict[str, str]:
    """Text by relative path. Raises KernelError with the findings that stand in the way.

    `findings` are those of the rules, before any setting or baseline has hidden some.
    """
    broken = {each.rule for each in errors(reading.findings)}
    blocking = [each for each in findings if each.rule in (*broken, *_BLOCKING)]
    if blocking or reading.spec is None:
        raise KernelError(*(replace(each, severity=Severity.ERROR) for each in blocking))
    require_written(reading.path)
    return registration.files(reading.spec, reading.path) | _code(reading.spec, reading.path)


@cache
def _reserved_names() -> frozenset[str]:
    support = support_text.names_in(host.support_source() + kernel.support_source())
    return frozenset({*support, *instructions.reserved_names(), *host.OWN_NAMES})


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
