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

_NO_SHAPE = 0xFFFFFFFF


class Arguments(NamedTuple):
    addresses: list[int]
    system_workspace: int
    tiling_size: int


class Operands(NamedTuple):
    tensors: Sequence[Region | list[Region] | None]
    """By port."""
    shapes: Mapping[str, tuple[int, ...]]
    """Of the members of lists at least, by label."""
    tiling: bytes
    workspace: int
    """Its bytes, with the system's part."""

    def needs(self) -> tuple[int, int]:
        """The most slots that they take in an arena, and the bytes of the largest."""
        sizes = [len(region.data) for slot in self.tensors for region in _members(slot)]
        lists = sum(isinstance(slot, list) for slot in self.tensors)
        return len(sizes) + lists + 3, max([self.workspace, *sizes])


def _members(slot: Region | list[Region] | None) -> list[Region]:
    return slot if isinstance(slot, list) else [slot] if slot else []


def place_arguments(
    arena: Arena, device: Launch, spec: OpSpec, operands: Operands, gives_shapes: bool
) -> Arguments:
    """An output that has an input's name is that input's memory, and starts with its values.

    With `gives_shapes`, the kernel also has a tensor to write its outputs' shapes to.
    """
    tensors, shapes, tiling, workspace = operands
    outputs = {each.name: each for slot in tensors[len(spec.inputs) :] for each in _members(slot)}
    addresses: dict[Region, int] = {}

    def address_of(region: Region) -> int:
        twin = outputs.get(region.name, region)
        if twin is not region and len(twin.data) == len(region.data):
            twin.store(0, run(len(region.data)), region.data, None)
            region = twin
        if region not in addresses:
            addresses[region] = arena.place(region)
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
        given.append(arena.place(device.tensor("the output shapes", Role.WORKSPACE, size)))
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
