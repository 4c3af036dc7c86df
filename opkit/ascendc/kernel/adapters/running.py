"""A core as the adapters see it: the model's, and the handles that C++ has on its memory."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np

from opkit.ascendc.kernel.arena import Arena
from opkit.device.core import AiCore
from opkit.device.launch import Launch
from opkit.device.memory import Region, Role, View
from opkit.device.queues import BufferQueue
from opkit.device.regbase.vector_functions import VectorFunction
from opkit.device.registers import Masked
from opkit.spec.dtypes import DType
from opkit.spec.findings import Severity
from opkit.spec.socs import Space

F = TypeVar("F", bound=Callable[..., Any])
Lanes = int | tuple[int, ...]
"""A count, or what `opkit::Lanes` makes of a mask, repeats and strides."""
Place = tuple[int, int, int, int, int]
"""The fields of `opkit::Place`."""
ADAPTERS: dict[str, Callable[..., Any]] = {}
_PATIENCE = 32
_LENGTH, _BITS, _WORD = 1, 2, (1 << 64) - 1


def adapter(function: F) -> F:
    assert function.__name__ not in ADAPTERS
    ADAPTERS[function.__name__] = function
    return function


class Running:
    def __init__(
        self, core: AiCore, launch: Launch, arena: Arena, chip: int, tell: Callable[[int], None]
    ) -> None:
        self.core, self.launch, self.arena, self.chip, self.tell = core, launch, arena, chip, tell
        core.breach = Severity.WARNING
        core.backing = lambda space: arena.memory_of(chip, space)
        self.buffers = [Region("a tensor that has no buffer", Role.BUFFER, launch.entry, 0)]
        """By handle."""
        self.queues: dict[int, BufferQueue] = {}
        self.arrivals: list[int] = []
        """The cross-core flags that it has set, and not yet waited for."""
        self.function = VectorFunction(core)
        self.contents: dict[int, Any] = {}
        """What the function's registers and masks hold, by handle."""
        self.results = 0
        """The last such handle."""
        self.in_threads = False
        self.load_stride = 0
        """What SetLoadDataRepeat last set."""
        self._last_read: tuple[Region, int] | None = None
        self._rereads = 0
        self._handles: dict[Region, tuple[int, int, int]] = {}
        self._spaces: dict[Space, Region] = {}

    def place(self, buffer: Region, offset: int = 0, size: int | None = None) -> Place:
        """A LocalTensor's worth of a buffer."""
        try:
            handle, start, whole = self._handles[buffer]
        except KeyError:
            start = self.arena.address_of(self.chip, buffer.space) + buffer.address
            handle, start, whole = self._handles[buffer] = (
                len(self.buffers),
                start,
                len(buffer.data),
            )
            self.buffers.append(buffer)
        return handle, offset, buffer.lease, start, whole if size is None else size

    def whole(self, space: Space) -> Region:
        """All of a memory, for tensors and pointers that have an address and no buffer.

        Its bytes stay as they are, since the stores of raw pointers are told of afterwards.
        """
        if space not in self._spaces:
            region = self._spaces[space] = Region(str(space), Role.BUFFER, self.core.site, 0, space)
            region.data = self.arena.memory_of(self.chip, space)
        return self._spaces[space]

    def view(self, address: int, dtype: DType) -> View:
        """What a pointer points to."""
        if found := self.arena.tensor_at(address):
            return View(found[0], found[1], dtype, 0)
        if on_chip := self.arena.space_at(address):
            return self.view_within(*on_chip, dtype)
        is_null = 0 <= address < 1 << 32
        name = "a null pointer" if is_null else "a pointer into no tensor"
        return View(Region(name, Role.WORKSPACE, self.launch.entry, 0), address * is_null, dtype, 0)

    def view_within(self, space: Space, address: int, dtype: DType) -> View:
        for buffer in reversed(self.core.buffers):
            if buffer.space is space and 0 <= address - buffer.address < len(buffer.data):
                return View(buffer, address - buffer.address, dtype, buffer.lease)
        return View(self.whole(space), address, dtype, 0)

    def before_read(self, view: View, size: int) -> None:
        """A core that reads the same writable GM over and over may be waiting for another."""
        if view.region not in self.launch.traffic:
            return
        launch, core, region = self.launch, self.core, view.region
        if (region, view.offset) != self._last_read:
            self._last_read, self._rereads = (region, view.offset), 0
        self._rereads += 1
        if self._rereads % _PATIENCE or launch.count > core.soc.cores(core.kind):
            return
        before = region.data[view.offset :][:size].tobytes()
        launch.give_way(core)
        self.tell(core.index)
        if before != region.data[view.offset :][:size].tobytes() and not launch.polls:
            launch.polls = True
            core.report(
                "core-race",
                f"core {core.index} polls {region.name}, so races between cores go unchecked",
                help="use SyncAll, whose order opkit can see",
                severity=Severity.WARNING,
            )

    def lanes(self, given: Lanes, width: int) -> int | Masked:
        """Set the mask as a call does, and give what it works on. `width` is the widest dtype's."""
        registers = self.core.registers
        if isinstance(given, int):
            registers.reset_mask()
            return given
        if given[0] == _LENGTH:
            registers.set_length(given[1])
        elif given[0] == _BITS:
            registers.mask = (given[2] & _WORD) << 64 | given[1] & _WORD
        return registers.lanes(width, given[3:])


def number(bits: int, dtype: DType) -> Any:
    """The element that has some bits. A NaN keeps them all, which it would not as a double."""
    return np.frombuffer(bits.to_bytes(8, "little"), dtype.numpy, 1)[0]


def bits_of(value: Any) -> int:
    """Of a NumPy scalar, or of an array's one element."""
    return int.from_bytes(value.tobytes(), "little")
