"""A CANN operator, unmodified Ascend C, as an `Operator`."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property, partial
from math import prod
from typing import NoReturn

import numpy as np

from opkit.ascendc.compiling.sources import Sources
from opkit.ascendc.host import structs
from opkit.ascendc.host.calls import UNLIMITED, Host, Plan, Request, Tensor, TooLargeError, Written
from opkit.ascendc.kernel.launching import Kernel
from opkit.device import footprints
from opkit.device.arithmetic import Array
from opkit.device.launch import MAX_BLOCKS, Launch
from opkit.device.memory import Region
from opkit.dispatch import SPARE_BYTES, Entry, Table
from opkit.dispatch.decoding import decode
from opkit.readers.discovery import Source
from opkit.readers.model import Reading
from opkit.readers.tree import Tree
from opkit.runtime.calls import choose_soc
from opkit.runtime.execution import output_shapes
from opkit.runtime.guard import default_limit
from opkit.runtime.protocol import Call, Shape, Slot, Tiling, by_label, each, labelled, mapped
from opkit.spec.errors import InputError, KernelError, OpkitError, UnsupportedError, fault
from opkit.spec.findings import Finding, Location, Related, Severity, errors, shown
from opkit.spec.keys import KEY_BITS, PLAIN_AXIS
from opkit.spec.operator import Port, Presence
from opkit.spec.socs import MAX_RANK
from opkit.spec.structs import Struct

_SLOWER = 10
"""Ascend C kernels often go element by element, so each gets this many times the usual time."""
_STATE_IT = "state the output's shape in a case table, with --shape or with with_shapes()"
_RAW = "tiling"
"""The strategy of a host that names no struct."""


class CannOperator:
    """For one SoC. Compiles the host code, and raises KernelError if that is broken."""

    launches_empty = False

    def __init__(self, source: Source, soc: str | None, time_limit: float | None = None) -> None:
        self.folder, tree = source.path, Tree(source.root)
        if re.search(r'["\n]', str(self.folder)):
            raise UnsupportedError("C++ cannot include from a path with a quote or a line break")
        reading = source.read(tree=tree)
        if reading.spec is None or reading.registration is None:
            _unreadable(reading)
        self.soc = choose_soc(reading.spec, soc)
        build = next(each for each in reading.builds if self.soc.name in each.spec.socs)
        if build.code is None or build.code.kernel_source is None or not build.spec.signatures:
            _unreadable(reading)
        self._kernel_source = build.code.kernel_source
        self._target = reading.registration.targets[self.soc.name]
        self.sources = Sources(tree, self.folder, build.spec.type, self.soc.arch)
        self._kernel_folder = self.sources.include_folder(self._kernel_source.path)
        self._kernel_files = list(self.sources.seen)
        self._build, self._is_limited = build, time_limit is not None
        self._host = Host(
            build.spec,
            self.soc,
            self.sources,
            build.code.host_source.paths,
            time_limit or default_limit(),
            self._warm_up,
        )
        inputs = tuple(
            replace(port, value_dependent=True) if index in self._host.value_inputs else port
            for index, port in enumerate(build.spec.inputs)
        )
        # One with no outputs works on its inputs, so they are its results.
        outputs = build.spec.outputs or inputs
        self.spec = replace(build.spec, inputs=inputs, outputs=outputs, socs=reading.spec.socs)
        self.table = Table(self.spec, {**build.code.structs, **self._own_structs})
        self._last: tuple[Call, Sequence[Slot[Shape]]] | None = None
        self.strategies = (*self.table.structs, *self._host.structs, _RAW)

    def _warm_up(self) -> None:
        """Compile the likeliest kernel beside the host, unless it needs the host's structs."""
        spec = self._build.spec
        entry = next(iter(Table(spec, {}).entries.values()), None)
        if entry and self._kernel_source.default_struct:
            with suppress(OpkitError):  # for the case that needs it to report
                self._new_kernel("", {}).compile(spec.signatures[0].types, entry.key, entry.core)

    @cached_property
    def _own_structs(self) -> Mapping[str, Struct]:
        """Those of the field macros that the kernel is to have, as it does not define them."""
        text = " ".join(map(self.sources.text, self._kernel_files))
        named = {*self._host.registered.values(), *re.findall(r"\w+", text)}
        named -= set(re.findall(r"\b(?:struct|class)\s+(?:alignas\(\w+\)\s*)?(\w+)\s*[{:]", text))
        return {name: layout for name, layout in self._host.structs.items() if name in named}

    @cached_property
    def capacity(self) -> int:
        """The bytes that the host has for its tiling data."""
        if self.table.is_sized:
            return self.table.capacity
        if self._host.registered and not self._kernel_source.default_struct:
            sizes = (self._host.structs[name].size for name in self._host.registered.values())
            return max(sizes) + SPARE_BYTES
        return UNLIMITED

    def _new_kernel(self, text: str, names: Mapping[int | None, str]) -> Kernel:
        options = (flag for option in self._target.options for flag in option.split())
        defines = [flag[2:] for flag in options if flag.startswith("-D")]
        return Kernel(self._build, self.soc, [self._kernel_folder], defines, text, names)

    @cached_property
    def _kernel(self) -> Kernel:
        return self._new_kernel(structs.as_cpp(self._own_structs.values()), self._host.registered)

    def _request(self, call: Call, outputs: Sequence[Slot[Shape]]) -> Request:
        def given(port: Port, label: str, array: Array) -> Tensor:
            stored = call.storage(label, array.shape).stored_shape
            values = array.tobytes() if port.value_dependent else None
            return Tensor(call.signature.types[port.name], array.shape, stored, values)

        def wanted(name: str, shape: Shape) -> Tensor:
            stored = shape and call.storage(name, shape).stored_shape
            return Tensor(call.signature.types[name], shape, stored)

        names = list(call.signature.types)[len(self.spec.inputs) :]
        return Request(
            [
                each(labelled(partial(given, p), p.name, call.inputs[p.name]))
                for p in self.spec.inputs
            ],
            [
                [wanted(name, shape) for shape in each(slot)]
                for name, slot in zip(names, outputs, strict=False)
            ],
            list(call.attributes.values()),
            call.cores,
            call.time_limit,
        )

    def infer(self, call: Call) -> Sequence[Slot[Shape]]:
        """What the call states, and for the rest what the operator's own inference gives."""
        last = self._last  # tiling and the launch need the same shapes again
        if last is None or last[0] is not call:
            last = self._last = call, self._infer(call)
        return last[1]

    def _infer(self, call: Call) -> Sequence[Slot[Shape]]:
        ports = self.spec.outputs
        if all(port.name in call.outputs for port in ports):
            return [call.outputs[port.name] for port in ports]
        if self._host.infer_location is None or not self._build.spec.outputs:
            return [self._uninferred(call, port) for port in ports]
        # A list of outputs is as long as the first list of inputs.
        count = next((len(slot) for slot in call.inputs.values() if isinstance(slot, list)), 1)
        blanks: list[Slot[Shape]] = [
            call.outputs.get(port.name, [()] * count if port.presence is Presence.DYNAMIC else ())
            for port in ports
        ]
        shapes = iter(self._host.infer(self._request(call, blanks)))

        def settled(port: Port, blank: Slot[Shape]) -> Slot[Shape]:
            given = [next(shapes) for _ in each(blank)]
            if port.name in call.outputs:
                return blank
            if set(given) == {None} and port.name in call.inputs:
                return self._uninferred(call, port)
            if given == [None] and port.presence is Presence.OPTIONAL:
                return None
            if isinstance(blank, list) and None in given:
                label = f"{port.name}[{given.index(None)}]"
                raise UnsupportedError(f"shape inference gives {label} no shape; {_STATE_IT}")
            known = [self._known(port, shape or ()) for shape in given]
            return known if isinstance(blank, list) else known[0]

        return list(map(settled, ports, blanks))

    def _uninferred(self, call: Call, port: Port) -> Slot[Shape]:
        if port.name in call.outputs:
            return call.outputs[port.name]
        if port.name in call.inputs:  # it is updated in place
            return mapped(np.shape, call.inputs[port.name])
        if call.outputs and port.presence is Presence.OPTIONAL:
            return None
        if model := self._assumed_like(call):
            return mapped(np.shape, call.inputs[model])
        raise UnsupportedError(f"{self.spec.name} registers no shape inference; {_STATE_IT}")

    def _assumed_like(self, call: Call) -> str | None:
        """With no inference, a lone output is taken to be like the first input of its dtype."""
        output, *others = self.spec.outputs
        if self._host.infer_location or others or output.name in {*call.outputs, *call.inputs}:
            return None
        alike = (
            port.name
            for port in self.spec.inputs
            if (port.presence is Presence.DYNAMIC) == (output.presence is Presence.DYNAMIC)
            and call.inputs[port.name] is not None
            and call.dtype(port.name) is call.dtype(output.name)
        )
        return next(alike, None)

    def _own_up(self, model: str, device: Launch) -> None:
        """A kernel that misses or overruns an output of assumed shape shows the guess wrong."""
        (output,) = self.spec.outputs
        guess = f"{self.spec.name} registers no shape inference"
        guess += f", so {output.name} was given the shape of {model}"
        for finding in device.journal.findings:
            if finding.rule in ("gm-out-of-bounds", "output-unwritten"):
                if re.search(rf" of {output.name}\b", finding.message):
                    raise UnsupportedError(f"{guess}, but then {finding.message}; {_STATE_IT}")
        device.journal.adopt(
            Finding("output-shape-assumed", output.location, guess, (), _STATE_IT, Severity.NOTE)
        )

    def _known(self, port: Port, shape: Shape) -> Shape:
        if min(shape, default=0) < 0 or len(shape) > MAX_RANK:
            raise InputError(
                f"shape inference gives {port.name} the shape {shape}; if only the kernel can "
                f"tell it, {_STATE_IT}",
                self._host.infer_location,
            )
        return shape

    def validate(self, call: Call) -> None:
        """Ascend C has no such step."""

    def _plan(self, call: Call) -> Plan:
        try:
            return self._host.tile(self._request(call, self.infer(call)), self.capacity)
        except TooLargeError as error:
            self._overflow(error.written)

    def tile(self, call: Call) -> Tiling:
        """Raises InputError if the operator's tiling refuses."""
        plan = self._plan(call)
        if not 1 <= plan.cores <= MAX_BLOCKS:
            message = (
                f"the host sets {plan.cores:,} cores, but a launch needs from 1 to {MAX_BLOCKS:,}"
            )
            raise fault("tiling-failed", plan.cores_location, message)
        entry = self._entry(plan)
        name = plan.struct or entry.struct or ""
        layout = self._host.structs.get(name) or self.table.structs.get(name)
        return Tiling(
            entry,
            plan.data,
            structs.fields_of(layout, plan.data) if layout else {},
            plan.cores,
            plan.workspace,
            plan.cores_location,
            layout.name if layout else _RAW,
            (),
            layout,
            plan.needs_atomic,
        )

    def _overflow(self, written: Written) -> NoReturn:
        what = f"{written.struct} ({written.size} B)" if written.struct else f"{written.size} B"
        message = f"the host asks for {what}, but the tiling buffer holds {self.capacity} B"
        largest = max(self.table.bound_structs.values(), key=lambda s: s.size, default=None)
        related = [
            Related(s.location, f"the largest struct of any key is {s.name} ({s.size} B)")
            for s in filter(None, [largest])
        ]
        advice = f"bind {written.struct or 'the struct'} to the keys that the kernel reads it for"
        raise fault("tiling-data-overflow", written.location, message, advice, *related)

    def _entry(self, plan: Plan) -> Entry:
        entries, space = self.table.entries, self.spec.keys
        if (entry := entries.get(plan.key)) and entry.variants:
            return entry
        if not entries or not self._kernel_source.names_keys:  # unread, or it runs for any key
            variants = next((each.variants for each in entries.values()), ())
            return Entry(plan.key, {PLAIN_AXIS: plan.key}, (), variants)
        named = decode(self.table, plan.key) or f"key {plan.key}"
        if plan.key == (1 << KEY_BITS) - 1:
            named = "the invalid key, which stands for a value that is not declared"
        keys = Related(space.selections[0].location, "its keys start here")
        message = f"the host sets {named}, and the kernel has no code for it"
        raise fault("key-unhandled", plan.key_location, message, "", keys)

    def entry_point(self, tiling: Tiling) -> Location:
        return self._kernel.entry

    def launch(
        self, call: Call, tiling: Tiling, device: Launch, tensors: Sequence[Slot[Region]]
    ) -> bool:
        count = len(self.spec.inputs)
        inputs, outputs = tensors[:count], tensors[count:]
        for port, slot in zip(self.spec.outputs, outputs, strict=True):
            is_zeroed = tiling.zeroes_outputs and port.name not in call.inputs
            if port.initial_value is not None or is_zeroed:
                value = np.array([port.initial_value or 0], call.dtype(port.name).numpy)
                for region in each(slot):
                    _fill(region, value.view(np.uint8))
        if not self._build.spec.outputs:
            for before, after in zip(inputs, tensors := outputs, strict=True):
                for source, region in zip(each(before), each(after), strict=True):
                    _fill(region, source.data)
        shapes = {label: array.shape for label, array in by_label(call.inputs).items()}
        shapes |= by_label(output_shapes(self, call))
        elements = sum(map(prod, shapes.values()))
        seconds = call.time_limit if self._is_limited else default_limit(_SLOWER * elements)
        types, key = call.signature.types, tiling.entry.key
        ended = self._kernel.launch(
            types, key, tiling.data, tiling.workspace, device, tensors, seconds, shapes
        )
        if model := self._assumed_like(call):
            self._own_up(model, device)
        return ended


def _fill(region: Region, pattern: Array) -> None:
    if size := len(region.data):
        region.store(0, footprints.run(size), np.resize(pattern, size), None)


def _unreadable(reading: Reading) -> NoReturn:
    if faults := errors(reading.findings):
        raise KernelError(*faults)
    if reading.registration and reading.registration.list_faults:
        raise UnsupportedError(
            "the dtype lists of its OpDef do not line up; `opkit check` says how"
        )
    reasons = (f"{shown(file)}: {reason}" for file, reason in reading.unread)
    raise UnsupportedError(next(reasons, f"{reading.name} has no Ascend C kernel in op_kernel"))
