"""TPipe, its queues and its buffers."""

from __future__ import annotations

from opkit.ascendc.kernel.adapters.running import Place, Running, adapter
from opkit.device import queues
from opkit.device.memory import View
from opkit.device.pipes import Pipe
from opkit.spec.errors import UnsupportedError
from opkit.spec.socs import Space

SPACES = {
    "GM": Space.GM,
    **dict.fromkeys(("VECIN", "VECOUT", "VECCALC"), Space.UB),
    **dict.fromkeys(("A1", "B1", "C1"), Space.L1),
    "A2": Space.L0A,
    "B2": Space.L0B,
    "C2": Space.BIAS,
    "CO1": Space.L0C,
    "CO2": Space.GM,
}
"""By TPosition."""

# By the memories that a queue joins: what its buffers are called, where they lie, and its pipes.
_WAYS = {
    (Space.GM, Space.UB): ("a VECIN buffer", Space.UB, Pipe.MTE2, Pipe.V),
    (Space.UB, Space.GM): ("a VECOUT buffer", Space.UB, Pipe.V, Pipe.MTE3),
    (Space.UB, Space.UB): ("a TQueBind buffer", Space.UB, Pipe.MTE2, Pipe.MTE3),
    (Space.GM, Space.L1): ("an L1 buffer", Space.L1, Pipe.MTE2, Pipe.MTE1),
    (Space.L1, Space.L0A): ("an A2 buffer", Space.L0A, Pipe.MTE1, Pipe.M),
    (Space.L1, Space.L0B): ("a B2 buffer", Space.L0B, Pipe.MTE1, Pipe.M),
    (Space.L1, Space.BIAS): ("a C2 buffer", Space.BIAS, Pipe.MTE1, Pipe.M),
    (Space.L0C, Space.GM): ("a CO1 buffer", Space.L0C, Pipe.M, Pipe.FIX),
}


def _space(position: str) -> Space:
    if position not in SPACES:
        raise UnsupportedError(f"opkit does not model TPosition::{position}")
    return SPACES[position]


def _way(source: str, target: str) -> tuple[str, Space, Pipe, Pipe]:
    if not (way := _WAYS.get((_space(source), _space(target)))):
        raise UnsupportedError(f"opkit does not model a queue from {source} to {target}")
    return way


@adapter
def init_queue(run: Running, source: str, target: str, buffers: int, size: int, at: int) -> int:
    name, space, producer, consumer = _way(source, target)
    handle = len(run.queues) + 1
    run.queues[handle] = queues.BufferQueue(
        run.core, name, producer, consumer, size, buffers, space, None if at < 0 else at
    )
    run.queues[handle].keeps = buffers == 1
    return handle


@adapter
def init_buffer(run: Running, position: str, size: int, at: int) -> Place:
    core, space = run.core, _space(position)
    buffer = core.allocate("a TBuf", size, space, None if at < 0 else at)
    core.require_capacity(space)
    return run.place(buffer)


@adapter
def lack_buffers(run: Running) -> None:
    advice = "call InitBuffer on every path that leads here"
    run.core.halt("queue-misuse", "this queue has no buffers", help=advice)


@adapter
def alloc(run: Running, queue: int) -> Place:
    return run.place(run.queues[queue].alloc())


@adapter
def enqueue(run: Running, queue: int, tensor: View, *positions: str) -> None:
    run.queues[queue].enqueue(tensor, _way(*positions)[2] if positions else None)


@adapter
def overfill(run: Running, depth: int) -> None:
    message = f"this queue already holds as many tensors as its depth, {depth}, so EnQue loses one"
    run.core.report("queue-misuse", message, help="give the TQue a greater depth")


@adapter
def dequeue(run: Running, queue: int, *positions: str) -> Place:
    return run.place(run.queues[queue].dequeue(_way(*positions)[3] if positions else None))


@adapter
def free(run: Running, queue: int, tensor: View) -> None:
    """A buffer holds its own state, so on a device any queue can free it."""
    if not (named := run.queues[queue]).free(tensor):
        for owner in run.queues.values():
            if owner is not named and owner.uses((tensor.region,)):
                owner.free(tensor)


@adapter
def drain(run: Running, queue: int) -> None:
    if queue:
        run.queues[queue].drain()


@adapter
def count_buffers(run: Running, queue: int) -> tuple[int, int]:
    return run.queues[queue].counts() if queue else (0, 0)


@adapter
def place(run: Running, position: str, address: int, size: int) -> Place:
    return run.place(run.whole(_space(position)), address, size)


@adapter
def spare(run: Running, position: str) -> Place:
    top = run.core.tops.get(space := _space(position), 0)
    return place(run, position, top, max(run.core.soc.capacity(space) - top, 0))


@adapter
def reserve(run: Running, position: str, size: int) -> int:
    core, space = run.core, _space(position)
    start = core.tops.get(space, 0)
    core.tops[space] = start + size
    core.require_capacity(space)
    return start


@adapter
def fill_pool(run: Running, used: int, size: int) -> None:
    if used > size:
        run.core.report("ub-capacity", f"buffers take {used:,} B, but their pool has {size:,} B")


@adapter
def release(run: Running, position: str, start: int, stop: int) -> None:
    space = _space(position)
    held = (each for each in run.core.buffers if each.space is space)
    queues.release(run.core, run.queues.values(), {b for b in held if start <= b.address < stop})


@adapter
def reset(run: Running) -> None:
    queues.release(run.core, run.queues.values(), set(run.core.buffers))
    run.core.tops.clear()
    run.core.scratch = 0
    reset_registers(run)


@adapter
def reset_registers(run: Running) -> None:
    run.core.atomic = None
    run.core.registers.reset_mask()
