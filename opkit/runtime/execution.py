"""One call from end to end: infer, validate, tile and launch."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from opkit.device.arithmetic import Array
from opkit.device.journal import Observer, located
from opkit.device.launch import Launch
from opkit.device.memory import Region, Role
from opkit.runtime.protocol import Call, Operator, Shape, Slot, Tiling, by_label, labelled
from opkit.runtime.storing import stray_padding, to_logical, to_stored
from opkit.spec.errors import InputError, KernelError
from opkit.spec.findings import Finding, Location, errors
from opkit.spec.layouts import Storage
from opkit.spec.operator import Presence
from opkit.spec.words import counted

MAX_BYTES = 8 << 30
"""The most GM that one launch may have for its outputs and workspace, or for a padded input."""


@dataclass
class Run:
    findings: list[Finding] = field(default_factory=list)
    tiling: Tiling | None = None
    device: Launch | None = None
    outputs: dict[str, Slot[Array]] | None = None
    """Logical arrays, or None for an absent one. None unless the kernel ran to its end."""

    def writer(self, tensor: str, byte: int) -> tuple[int, Location] | None:
        """The core and the line that last wrote a byte of an output."""
        assert self.device is not None
        traffic = next(t for region, t in self.device.traffic.items() if region.name == tensor)
        access = traffic.writer(byte)
        return (access.core, located(access.site)) if access else None


def output_shapes(operator: Operator, call: Call) -> dict[str, Slot[Shape]]:
    """Infer the logical shapes. Raises InputError also for a rank that a layout cannot hold."""
    for label, array in by_label(call.inputs).items():
        call.stored_shape(label, array.shape)
    names = (port.name for port in operator.spec.outputs)
    shapes = dict(zip(names, operator.infer(call), strict=True))
    for label, shape in by_label(shapes).items():
        call.stored_shape(label, shape)
    return shapes


def is_skipped(operator: Operator, outputs: Mapping[str, Slot[Shape]]) -> bool:
    """The vendor's runtime neither tiles nor launches when every output is empty."""
    shapes = () if operator.launches_empty else by_label(outputs).values()
    return bool(shapes) and all(0 in shape for shape in shapes)


def execute(operator: Operator, call: Call, observer: Observer | None = None) -> Run:
    """Raises InputError if the operator refuses the call. Every fault is a finding of the run."""
    run, faults = Run(), []
    try:
        shapes = output_shapes(operator, call)
        operator.validate(call)
        if is_skipped(operator, shapes):
            run.outputs = {
                name: labelled(lambda label, s: np.empty(s, call.dtype(label).numpy), name, slot)
                for name, slot in shapes.items()
            }
        else:
            run.tiling = operator.tile(call)
            _launch(operator, call, run, shapes, observer)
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
    tiling = run.tiling
    assert tiling is not None
    storages = {label: call.storage(label, shape) for label, shape in by_label(shapes).items()}
    sizes = {label: storage.size * call.dtype(label).size for label, storage in storages.items()}
    if (total := sum(sizes.values()) + tiling.workspace) > MAX_BYTES:
        message = f"outputs and workspace would take {total:,} B, but the limit is {MAX_BYTES:,} B"
        raise InputError(message, tiling.location)
    file, line = operator.entry_point(tiling)
    device = run.device = Launch(
        call.soc,
        tiling.cores,
        operator.spec.auto_sync,
        (str(file), line),
        observer,
        tiling.entry.core,
    )
    regions: dict[str, Region] = {}

    def place_input(label: str, array: Array) -> Region:
        storage = call.storage(label, array.shape)
        if not storage.layout.is_plain and (size := storage.size * array.itemsize) > MAX_BYTES:
            raise InputError(
                f"{label} would take {size:,} B in {storage.layout}, "
                f"but the limit is {MAX_BYTES:,} B"
            )
        stored = np.ascontiguousarray(to_stored(array, storage))
        return device.tensor(label, Role.INPUT, stored.reshape(-1).view(np.uint8))

    def place_output(label: str, _: Shape) -> Region:
        regions[label] = device.tensor(label, Role.OUTPUT, sizes[label])
        return regions[label]

    def read_output(label: str, _: Shape) -> Array:
        stored = regions[label].data.view(call.dtype(label).numpy)
        if not errors(device.journal.findings):  # which would be the cause
            _check_padding(device, regions[label], stored, storages[label])
        return to_logical(stored, storages[label])

    tensors = [
        *(labelled(place_input, name, slot) for name, slot in call.inputs.items()),
        *(labelled(place_output, name, slot) for name, slot in shapes.items()),
    ]
    optional = (port.name for port in operator.spec.outputs if port.presence is Presence.OPTIONAL)
    device.optional = {regions[name] for name in optional if name in regions}
    if operator.launch(call, tiling, device, tensors):
        absent = {region.name for region in device.optional if device.is_absent(region)}
        run.outputs = {
            name: None if name in absent else labelled(read_output, name, slot)
            for name, slot in shapes.items()
        }


def _check_padding(device: Launch, region: Region, stored: Array, storage: Storage) -> None:
    if (stray := stray_padding(stored, storage)).size:
        start = int(stray[0]) * stored.itemsize
        position = [int(index) for index in np.unravel_index(stray[0], storage.stored_shape)]
        writer = device.traffic[region].writer(start)
        device.journal.add(
            "padding-not-zero",
            writer.site if writer else device.entry,
            f"the {storage.layout} padding of {region.name} is not zero in "
            f"{counted(stray.size, 'element')}, starting with {stored[stray[0]]} at stored "
            f"position {position}",
            help="zero those lanes before you copy them out",
            core=writer.core if writer else None,
            byte_range=(start, start + stored.itemsize),
        )
