"""A kernel's view of its core: buffers, queues, its share of the work, and ordering."""

from __future__ import annotations

from collections.abc import Iterator

from opkit.device import copies, queues, scalars, sync
from opkit.device.core import AiCore, whole
from opkit.device.launch import Launch
from opkit.device.memory import Region, View
from opkit.device.pipes import Pipe
from opkit.lang.sites import here
from opkit.lang.tensors import Global, Local
from opkit.spec.dtypes import DType
from opkit.spec.socs import Space


class Queue:
    """Buffers that take turns passing from one pipe to another. It orders only those two pipes.

    In `load`, `store` and `move`, rows start `stride` elements apart in GM and `pitch` in UB.
    """

    dtype: DType

    def __init__(self, queue: queues.BufferQueue, dtype: DType) -> None:
        self._queue, self._core = queue, queue.core
        self.dtype = dtype

    def alloc(self) -> Local:
        """Take a free buffer, once the consumer has finished with it. It holds garbage."""
        here(self._core)
        return self._handle(self._queue.alloc())

    def enqueue(self, buffer: Local) -> None:
        """Hand a filled buffer over."""
        here(self._core)
        self._queue.enqueue(buffer)

    def dequeue(self) -> Local:
        """Take the oldest buffer that was handed over, once the producer has filled it."""
        here(self._core)
        return self._handle(self._queue.dequeue())

    def free(self, buffer: Local) -> None:
        """Give a buffer back."""
        here(self._core)
        self._queue.free(buffer)

    def load(
        self, src: Global, start: int, n: int, rows: int = 1, stride: int = 0, pitch: int = 0
    ) -> Local:
        """Alloc, copy in, enqueue and dequeue."""
        here(self._core)
        buffer = self._handle(self._queue.alloc())
        self._copy(buffer, src._at(start), n, rows, pitch, stride)
        oldest = self._queue.pass_on(buffer)
        return buffer if oldest is buffer.region else self._handle(oldest)

    def store(
        self,
        dst: Global,
        start: int,
        buffer: Local,
        n: int,
        rows: int = 1,
        stride: int = 0,
        pitch: int = 0,
    ) -> None:
        """Enqueue, dequeue, copy out and free."""
        here(self._core)
        buffer = self._handle(self._queue.pass_on(buffer))
        self._copy(dst._at(start), buffer, n, rows, stride, pitch)
        self._queue.free(buffer)

    def move(
        self, dst: Global, src: Global, n: int, rows: int = 1, stride: int = 0, pitch: int = 0
    ) -> None:
        """Load, copy out and free: GM to GM, through a copy queue."""
        buffer = self.load(src, 0, n, rows, stride, pitch)
        self._copy(dst, buffer, n, rows, stride, pitch)
        self._queue.free(buffer)

    def _handle(self, region: Region) -> Local:
        return Local(self._core, region, 0, self.dtype, region.lease)

    def _copy(
        self, dst: View, src: View, n: int, rows: int, dst_pitch: int, src_pitch: int
    ) -> None:
        if n == dst_pitch == src_pitch:
            n, rows = n * rows, 1
        size = src.dtype.size
        length = (n if type(n) is int else whole(n, "the count")) * size
        copies.copy_pad(self._core, dst, src, rows, length, dst_pitch * size, src_pitch * size)


class Core:
    """One core: a vector core, unless op.toml puts the variant on cube cores."""

    index: int
    """Which of the launch's cores this is, from 0."""
    count: int
    """How many cores the launch has."""
    workspace: Global
    """The bytes of GM that the plan asked for, as u8. They start out undefined."""

    def __init__(self, launch: Launch, core: AiCore, workspace: Global) -> None:
        self._launch, self._core = launch, core
        self.index, self.count, self.workspace = core.index, launch.count, workspace

    def input_queue(self, dtype: DType, n: int, buffers: int = 2) -> Queue:
        """Buffers of `n` elements that go from copy-in (MTE2) to the vector unit."""
        return self._queue("an input buffer", Pipe.MTE2, Pipe.V, dtype, n, buffers)

    def output_queue(self, dtype: DType, n: int, buffers: int = 2) -> Queue:
        """Buffers of `n` elements that go from the vector unit to copy-out (MTE3)."""
        return self._queue("an output buffer", Pipe.V, Pipe.MTE3, dtype, n, buffers)

    def copy_queue(self, dtype: DType, n: int, buffers: int = 2) -> Queue:
        """Buffers of `n` elements that go from copy-in straight to copy-out."""
        return self._queue("a copy buffer", Pipe.MTE2, Pipe.MTE3, dtype, n, buffers)

    def l1_queue(self, dtype: DType, n: int, buffers: int = 2) -> Queue:
        """On a cube core, buffers in L1 that go from copy-in (MTE2) to the loads (MTE1)."""
        return self._queue("an L1 buffer", Pipe.MTE2, Pipe.MTE1, dtype, n, buffers, Space.L1)

    def l0a_queue(self, dtype: DType, n: int, buffers: int = 2) -> Queue:
        """Buffers in L0A that take left operands from the loads (MTE1) to the matrix unit (M)."""
        return self._queue("an L0A buffer", Pipe.MTE1, Pipe.M, dtype, n, buffers, Space.L0A)

    def l0b_queue(self, dtype: DType, n: int, buffers: int = 2) -> Queue:
        """The same in L0B, for right operands."""
        return self._queue("an L0B buffer", Pipe.MTE1, Pipe.M, dtype, n, buffers, Space.L0B)

    def bias_queue(self, dtype: DType, n: int, buffers: int = 2) -> Queue:
        """The same in the bias table."""
        return self._queue("a bias buffer", Pipe.MTE1, Pipe.M, dtype, n, buffers, Space.BIAS)

    def l0c_queue(self, dtype: DType, n: int, buffers: int = 2) -> Queue:
        """Buffers in L0C that take results from the matrix unit (M) to `fixpipe` (FIX)."""
        return self._queue("an L0C buffer", Pipe.M, Pipe.FIX, dtype, n, buffers, Space.L0C)

    def _queue(
        self,
        name: str,
        producer: Pipe,
        consumer: Pipe,
        dtype: DType,
        n: int,
        buffers: int,
        space: Space = Space.UB,
    ) -> Queue:
        size = whole(n, "the length") * dtype.size
        queue = queues.BufferQueue(here(self._core), name, producer, consumer, size, buffers, space)
        return Queue(queue, dtype)

    def buffer(self, dtype: DType, n: int) -> Local:
        """Scratch space of `n` elements, for the rest of the kernel. It orders nothing."""
        core = here(self._core)
        region = core.allocate("a buffer", whole(n, "the length") * dtype.size)
        core.require_capacity()
        return Local(core, region, 0, dtype, region.lease)

    def tiles(self, total: int, per_core: int, tile: int) -> Iterator[tuple[int, int]]:
        """The start and length of each tile in this core's `per_core` of `total` elements."""
        first, stop = self.index * per_core, min(total, (self.index + 1) * per_core)
        if first >= stop:
            return
        if tile <= 0:
            raise ValueError(f"tiles needs a tile of at least 1 element, but got {tile}")
        for start in range(first, stop, tile):
            yield start, min(tile, stop - start)

    def share(self, items: int) -> Iterator[int]:
        """This core's part of `range(items)`. Parts differ in length by one at most."""
        return iter(range(items * self.index // self.count, items * (self.index + 1) // self.count))

    def narrow(self, value: int, bits: int) -> int:
        """Hold a value in a signed integer of so many bits, which it must fit."""
        if value >> (bits - 1) not in (0, -1):
            limit = 1 << bits - 1
            here(self._core).require_range("the value", value, -limit, limit - 1)
        return value

    def set_flag(self, source: Pipe, target: Pipe, event: int = 0) -> None:
        """Raise a flag for `target` once the work issued so far on `source` is complete."""
        sync.set_flag(here(self._core), source, target, event)

    def wait_flag(self, source: Pipe, target: Pipe, event: int = 0) -> None:
        """Stall `target` until the flag is up, and lower it."""
        sync.wait_flag(here(self._core), source, target, event)

    def sync(self, source: Pipe, target: Pipe) -> None:
        """Set a flag and wait for it: later work on `target` follows earlier work on `source`."""
        event = sync.free_event(self._core, source, target)
        self.set_flag(source, target, event)
        self.wait_flag(source, target, event)

    def barrier(self, pipe: Pipe | None = None) -> None:
        """Complete the earlier work of one pipe, or of all, before its later work starts."""
        sync.barrier(here(self._core), pipe)

    def sync_all(self) -> None:
        """Complete all work, and wait until every core has done the same."""
        self._launch.sync_all(here(self._core))

    def flush(self) -> None:
        """Publish this core's scalar stores to GM. No barrier does that."""
        scalars.flush(here(self._core))

    def atomic_add(self, dtype: DType) -> None:
        """Make later copies to GM add to what is there."""
        copies.set_atomic(here(self._core), "add", dtype)

    def atomic_max(self, dtype: DType) -> None:
        """Make later copies to GM keep the greater value."""
        copies.set_atomic(here(self._core), "max", dtype)

    def atomic_min(self, dtype: DType) -> None:
        """Make later copies to GM keep the lesser value."""
        copies.set_atomic(here(self._core), "min", dtype)

    def atomic_off(self) -> None:
        """Make copies plain again. A kernel must end this way."""
        copies.set_atomic(here(self._core), None)

    def saturate(self, on: bool) -> None:
        """Make f16 and bf16 results saturate: infinity becomes the limit, and NaN zero."""
        self._core.saturating = here(self._core).site if on else None
