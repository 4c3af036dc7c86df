"""What a CANN operator's tiling decides, checked against the keys and structs of its kernel."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

from opkit.ascendc.host import structs
from opkit.ascendc.host.bridge import UNLIMITED, Request
from opkit.ascendc.host.calls import Host, Plan, TooLargeError, Written
from opkit.device.launch import MAX_BLOCKS
from opkit.dispatch import SPARE_BYTES, Entry, Table
from opkit.dispatch.decoding import decode
from opkit.readers.model import KernelSource
from opkit.runtime.protocol import Tiling
from opkit.spec.errors import KernelError, fault
from opkit.spec.findings import Related
from opkit.spec.keys import KEY_BITS, PLAIN_AXIS
from opkit.spec.operator import OpSpec

_RAW = "tiling"
"""The strategy of a host that names no struct."""


class Tiler:
    def __init__(self, spec: OpSpec, host: Host, table: Table, kernel: KernelSource) -> None:
        self._spec, self._host, self._table, self._kernel = spec, host, table, kernel
        self._layouts = {**table.structs, **host.structs}
        self._readers: dict[str, Callable[[bytes], Mapping[str, Any]]] = {}
        self.strategies = (*self._layouts, _RAW)
        self.capacity = UNLIMITED
        """The bytes that the host has for its tiling data."""
        if table.is_sized:
            self.capacity = table.capacity
        elif host.registered and not kernel.default_struct:
            sizes = (host.structs[name].size for name in host.registered.values())
            self.capacity = max(sizes) + SPARE_BYTES

    def tile(self, request: Request) -> Tiling:
        """Raises InputError if the operator's tiling refuses."""
        try:
            plan = self._host.tile(request, self.capacity)
        except TooLargeError as error:
            raise self._overflow(error.written) from None
        if not 1 <= plan.cores <= MAX_BLOCKS:
            message = (
                f"the host sets {plan.cores:,} cores, but a launch needs from 1 to {MAX_BLOCKS:,}"
            )
            raise fault("tiling-failed", plan.cores_location, message)
        entry = self._entry(plan)
        name = plan.struct or entry.struct or ""
        if (layout := self._layouts.get(name)) and name not in self._readers:
            self._readers[name] = structs.reader_of(layout)
        return Tiling(
            entry,
            plan.data,
            self._readers[name](plan.data) if layout else {},
            plan.cores,
            plan.workspace,
            plan.cores_location,
            layout.name if layout else _RAW,
            (),
            layout,
            plan.needs_atomic,
        )

    def _overflow(self, written: Written) -> KernelError:
        what = f"{written.struct} ({written.size} B)" if written.struct else f"{written.size} B"
        message = f"the host asks for {what}, but the tiling buffer holds {self.capacity} B"
        largest = max(self._table.bound_structs.values(), key=lambda s: s.size, default=None)
        related = [
            Related(s.location, f"the largest struct of any key is {s.name} ({s.size} B)")
            for s in filter(None, [largest])
        ]
        advice = f"bind {written.struct or 'the struct'} to the keys that the kernel reads it for"
        return fault("tiling-data-overflow", written.location, message, advice, *related)

    def _entry(self, plan: Plan) -> Entry:
        entries, space = self._table.entries, self._spec.keys
        if (entry := entries.get(plan.key)) and entry.variants:
            return entry
        if not entries or not self._kernel.names_keys:  # unread, or it runs for any key
            variants = next((each.variants for each in entries.values()), ())
            return Entry(plan.key, {PLAIN_AXIS: plan.key}, (), variants)
        named = decode(self._table, plan.key) or f"key {plan.key}"
        if plan.key == (1 << KEY_BITS) - 1:
            named = "the invalid key, which stands for a value that is not declared"
        keys = Related(space.selections[0].location, "its keys start here")
        message = f"the host sets {named}, and the kernel has no code for it"
        raise fault("key-unhandled", plan.key_location, message, "", keys)
