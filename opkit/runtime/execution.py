"""One call from end to end: infer, validate, tile and launch."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from math import prod

import numpy as np

from opkit.device.arithmetic import Array
from opkit.device.journal import Observer, located
from opkit.device.launch import Launch
from opkit.device.memory import Region, Role
from opkit.runtime.protocol import Call, Operator, Shape, Slot, Tiling, each, labelled
from opkit.spec.errors import InputError, KernelError
from opkit.spec.findings import Finding, Location

MAX_BYTES = 8 << 30
"""The most GM that one launch may have for its outputs and its workspace."""


@dataclass
class Run:
    findings: list[Finding] = field(default_factory=list)
    tiling: Tiling | None = None
    device: Launch | None = None
    outputs: dict[str, Slot[Array]] | None = None
    """None unless the kernel ran to its end."""

    def writer(self, tensor: str, byte: int) -> tuple[int, Location] | None:
        """The core and the line that last wrote a byte of an output."""
        assert self.device is not None
        traffic = next(t for region, t in self.device.traffic.items() if region.name == tensor)
        access = traffic.writer(byte)
        return (access.core, located(access.site)) if access else None


def execute(operator: Operator, call: Call, observer: Observer | None = None) -> Run:
    """Raises InputError if the operator refuses the call. Every fault is a finding of the run."""
    run, faults = Run(), []
    try:
        shapes = operator.infer(call)
        operator.validate(call)
        run.tiling = operator.tile(call)
        names = (port.name for port in operator.spec.outputs)
        _launch(operator, call, run, dict(zip(names, shapes, strict=True)), observer)
    except KernelError as error:
        core = run.device.running if run.device else None
        faults = [replace(finding, core=core) for finding in error.findings]
        if observer:
            observer.raised(error)
    found = [*(run.device.journal.findings if run.device else ()), *faults]
    run.findings = [replace(finding, op=operator.spec.name) for finding in found]
    return run


def _launch(
    operator: Operator,
    call: Call,
    run: Run,
    shapes: dict[str, Slot[Shape]],
    observer: Observer | None,
) -> None:
    tiling, types = run.tiling, call.signature.types
    assert tiling is not None
    sizes = [prod(s) * types[name].dtype.size for name, slot in shapes.items() for s in each(slot)]
    if (total := sum(sizes) + tiling.workspace) > MAX_BYTES:
        message = f"outputs and workspace would take {total:,} B, but the limit is {MAX_BYTES:,} B"
        raise InputError(message, tiling.location)
    file, line = operator.entry_point(tiling)
    device = run.device = Launch(
        call.soc, tiling.cores, operator.spec.auto_sync, (str(file), line), observer
    )
    outputs: dict[str, Array] = {}

    def place_input(label: str, array: Array) -> Region:
        return device.tensor(
            label, Role.INPUT, np.ascontiguousarray(array).reshape(-1).view(np.uint8)
        )

    def place_output(label: str, shape: Shape) -> Region:
        dtype = call.dtype(label)
        region = device.tensor(label, Role.OUTPUT, prod(shape) * dtype.size)
        outputs[label] = region.data.view(dtype.numpy).reshape(shape)
        return region

    tensors = [
        *(labelled(place_input, name, slot) for name, slot in call.inputs.items()),
        *(labelled(place_output, name, slot) for name, slot in shapes.items()),
    ]
    if operator.launch(call, tiling, device, tensors):
        run.outputs = {
            name: labelled(lambda label, _: outputs[label], name, slot)
            for name, slot in shapes.items()
        }
