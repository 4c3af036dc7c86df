"""`opkit tile`: what a launch is made of. Everything here is counted, and nothing is estimated."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from opkit.device import footprints
from opkit.device.journal import Observer, located
from opkit.device.memory import Region, Role
from opkit.device.ordering import Use
from opkit.device.pipes import PIPES, Pipe
from opkit.device.traffic import Access
from opkit.runtime.execution import execute, output_shapes
from opkit.runtime.protocol import Call, Tiling, by_label
from opkit.spec.errors import InputError, UnsupportedError
from opkit.spec.findings import Finding, Location
from opkit.spec.layouts import Storage
from opkit.spec.operator import Signature
from opkit.spec.socs import Space
from opkit.testing.cases import Case
from opkit.testing.suite import Suite
from opkit.testing.values.drawing import MAX_CASE_BYTES
from opkit.testing.values.inputs import call_for, redrawn

STRIP = 64


class Buffers(NamedTuple):
    """The buffers that one line declares."""

    name: str
    location: Location
    space: Space
    sizes: list[int]


class Movement(NamedTuple):
    tensor: str
    role: Role
    size: int
    distinct: int
    """Bytes that were touched at all: the least that could have been moved."""
    moved: int


@dataclass
class Breakdown:
    op: str
    call: Call
    tiling: Tiling
    capacity: int
    stored: dict[str, Storage]
    """The tensors whose layouts are not plain."""
    not_launched: str = ""
    """Why there is nothing but the tiling, if so."""
    findings: list[Finding] = field(default_factory=list)
    buffers: list[Buffers] = field(default_factory=list)
    """Those of the core that has the most."""
    movements: list[Movement] = field(default_factory=list)
    work: list[int] = field(default_factory=list)
    """The bytes that each core moves."""
    owners: list[int | None] = field(default_factory=list)
    """The core that writes each of some evenly spaced bytes of the first output."""
    instructions: dict[Pipe, int] = field(default_factory=dict)


class _Recorder(Observer):
    def __init__(self) -> None:
        self.accesses: dict[Region, list[Access]] = {}
        self.buffers: dict[int, list[tuple[str, Location, Space, int]]] = {}

    def accessed(self, region: Region, access: Access) -> None:
        self.accesses.setdefault(region, []).append(access)

    def allocated(self, core: int, buffer: Region) -> None:
        self.buffers.setdefault(core, []).append(
            (buffer.name, located(buffer.site), buffer.space, len(buffer.data))
        )


def break_down(suite: Suite, signature: Signature, case: Case) -> Breakdown:
    """Raises InputError if the operator refuses the case, and KernelError if tiling fails."""
    operator, options = suite.operator, suite.options

    def prepared(which: Case) -> tuple[Call, set[str]]:
        return call_for(suite.spec, suite.soc, signature, which, options.seed, options.timeout)

    call, _ = prepared(case.tiling_only())
    inputs = {label: array.shape for label, array in by_label(call.inputs).items()}
    shapes = inputs | by_label(output_shapes(operator, call))
    storages = {label: call.storage(label, shape) for label, shape in shapes.items()}
    stored = {label: each for label, each in storages.items() if not each.layout.is_plain}
    tiling = operator.tile(call)
    breakdown = Breakdown(suite.spec.name, call, tiling, operator.capacity, stored)
    size = sum(storages[label].size * call.dtype(label).size for label in inputs)
    if size > MAX_CASE_BYTES:
        return replace(
            breakdown,
            not_launched=f"the inputs would take {size:,} B, and the limit is {MAX_CASE_BYTES:,} B",
        )
    recorder = _Recorder()
    call, drawn = prepared(case)
    try:
        run = execute(
            operator,
            redrawn(operator, suite.reference, call, drawn, case.name, options.seed),
            recorder,
        )
    except UnsupportedError as error:
        return replace(breakdown, not_launched=str(error))
    except InputError as error:
        if not drawn:
            raise
        reason = f"the drawn values are refused ({error}); give .npy files, or golden.py a `draw`"
        return replace(breakdown, not_launched=reason)
    breakdown.findings, breakdown.tiling = run.findings, run.tiling or tiling
    largest = max(
        recorder.buffers.values(), key=lambda each: sum(size for *_, size in each), default=[]
    )
    sizes: dict[tuple[str, Location, Space], list[int]] = {}
    for name, location, space, size in largest:
        sizes.setdefault((name, location, space), []).append(size)
    breakdown.buffers = [Buffers(*declared, each) for declared, each in sizes.items()]
    if run.device is None or run.outputs is None:
        return replace(breakdown, not_launched="the kernel did not run to its end")
    breakdown.instructions = {
        pipe: sum(core.ordering.issued[pipe] for core in run.device.finished)
        for pipe in sorted(PIPES[run.device.kind])
    }
    work = Counter[int]()
    for region, accesses in sorted(
        recorder.accesses.items(), key=lambda item: list(Role).index(item[0].role)
    ):
        touched = np.zeros(len(region.data), np.uint8)
        for access in accesses:
            access.footprint.put(touched, access.start, 1)
            work[access.core] += access.footprint.size
        moved = sum(access.footprint.size for access in accesses)
        breakdown.movements.append(
            Movement(region.name, region.role, len(touched), int(touched.sum()), moved)
        )
        if region.role is Role.OUTPUT and not breakdown.owners:
            breakdown.owners = _owners(len(touched), accesses)
    breakdown.work = [work[core] for core in range(breakdown.tiling.cores)]
    return breakdown


def _owners(size: int, accesses: list[Access]) -> list[int | None]:
    count = min(size, STRIP)
    bytes_ = (np.arange(count) * 2 + 1) * size // (2 * count)
    owners: list[int | None] = [None] * count
    for access in accesses:
        if access.use is not Use.READ:
            first, stop = np.searchsorted(
                bytes_, (access.start, access.start + access.footprint.extent)
            )
            for place in range(first, stop):
                if footprints.first_shared(
                    access.footprint, access.start, footprints.run(1), int(bytes_[place])
                ):
                    owners[place] = access.core
    return owners
