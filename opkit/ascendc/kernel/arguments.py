"""What a kernel's entry is called with: an address for each port, the workspace and the tiling."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from opkit.ascendc.kernel.arena import Arena
from opkit.device.footprints import run
from opkit.device.launch import Launch
from opkit.device.memory import Region, Role
from opkit.spec.operator import OpSpec
from opkit.spec.socs import MAX_RANK, SYSTEM_WORKSPACE

OUTPUT_SHAPES = "the output shapes"
Tensors = Sequence[Region | list[Region] | None]
Shapes = Mapping[str, tuple[int, ...]]
_NO_SHAPE = 0xFFFFFFFF


class Arguments(NamedTuple):
    addresses: list[int]
    system_workspace: int
    tiling_size: int


def count_regions(tensors: Tensors) -> int:
    return sum(len(slot) + 1 if isinstance(slot, list) else 1 for slot in tensors) + 3


def place_arguments(
    arena: Arena,
    device: Launch,
    spec: OpSpec,
    tensors: Tensors,
    shapes: Shapes,
    tiling: bytes,
    workspace: int,
    gives_shapes: bool,
) -> Arguments:
    """An output that has an input's name is that input's memory, and starts with its values."""
    slots = [slot if isinstance(slot, list) else [slot] if slot else [] for slot in tensors]
    outputs = {region.name: region for slot in slots[len(spec.inputs) :] for region in slot}
    addresses: dict[Region, int] = {}

    def address_of(region: Region) -> int:
        twin = outputs.get(region.name, region)
        if twin is not region and len(twin.data) == len(region.data):
            twin.store(0, run(len(region.data)), region.data, None)
            region = twin
        if region not in addresses:
            addresses[region] = arena.place(region, is_result=region.role is Role.OUTPUT)
        return addresses[region]

    def constant(name: str, data: bytes) -> int:
        return arena.place(device.tensor(name, Role.INPUT, np.frombuffer(data, np.uint8)))

    given = []
    for port, slot in zip(spec.ports, tensors, strict=True):
        if isinstance(slot, list):
            members = [(shapes.get(each.name, ()), address_of(each)) for each in slot]
            given.append(constant(f"the descriptor of {port.name}", _descriptor(members)))
        else:
            given.append(address_of(slot) if slot else 0)
    if gives_shapes:
        size = len(spec.outputs) * (1 + MAX_RANK) * 8
        given.append(
            arena.place(device.tensor(OUTPUT_SHAPES, Role.WORKSPACE, size), is_result=True)
        )
    name = f"the workspace after the system's {SYSTEM_WORKSPACE >> 20} MiB"
    own = arena.place(device.tensor(name, Role.WORKSPACE, max(workspace - SYSTEM_WORKSPACE, 0)))
    given += own, constant("the tiling data", tiling)
    return Arguments(given, own - SYSTEM_WORKSPACE, len(tiling))


def _descriptor(members: Sequence[tuple[tuple[int, ...], int]]) -> bytes:
    """In 64-bit words: the offset of the addresses, each member's rank and shape, the addresses.

    The upper half of a rank's word is the member's index, or for the first, how many there are.
    """
    words: list[int] = []
    for index, (shape, _) in enumerate(members):
        words += (len(shape) | (index or len(members)) << 32, *shape)
    if len(words) < 2:
        words = [len(members) << 32, _NO_SHAPE]
    words = [8 + 8 * len(words), *words, *(address for _, address in members)]
    return np.array(words, np.uint64).tobytes()
