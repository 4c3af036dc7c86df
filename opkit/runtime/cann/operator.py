"""Loading a CANN operator, and launching its kernel."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from math import prod
from typing import NoReturn

import numpy as np

from opkit.ascendc.compiling.sources import Sources
from opkit.ascendc.host import structs
from opkit.ascendc.host.calls import Host
from opkit.ascendc.kernel.arguments import Operands
from opkit.ascendc.kernel.launching import Kernel
from opkit.device import footprints
from opkit.device.arithmetic import Array
from opkit.device.launch import Launch
from opkit.device.memory import Region
from opkit.dispatch import Table
from opkit.readers.discovery import Source
from opkit.readers.model import Reading
from opkit.readers.tree import Tree
from opkit.runtime.calls import choose_soc
from opkit.runtime.cann.requests import request_for
from opkit.runtime.cann.shapes import Inference
from opkit.runtime.cann.tiling import Tiler
from opkit.runtime.execution import output_shapes
from opkit.runtime.guard import default_limit
from opkit.runtime.protocol import Call, Shape, Slot, Tiling, by_label, each
from opkit.spec.errors import KernelError, OpkitError, UnsupportedError
from opkit.spec.findings import Location, errors, shown
from opkit.spec.structs import Struct

_SLOWER = 10
"""Ascend C kernels often go element by element, so each gets this many times the usual time."""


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
        self.host = Host(
            build.spec,
            self.soc,
            self.sources,
            build.code.host_source.paths,
            time_limit or default_limit(),
            self._warm_up,
        )
        inputs = tuple(
            replace(port, value_dependent=True) if index in self.host.value_inputs else port
            for index, port in enumerate(build.spec.inputs)
        )
        # One with no outputs works on its inputs, so they are its results.
        outputs = build.spec.outputs or inputs
        self.spec = replace(build.spec, inputs=inputs, outputs=outputs, socs=reading.spec.socs)
        self.table = Table(self.spec, {**build.code.structs, **self._own_structs})
        self._inference = Inference(self.spec, self.host, bool(build.spec.outputs))
        self._tiler = Tiler(self.spec, self.host, self.table, self._kernel_source)
        self.capacity, self.strategies = self._tiler.capacity, self._tiler.strategies

    @property
    def digest(self) -> list[object]:
        """Of what decides its shapes and tilings, besides its spec and its table."""
        return [self.host.library.stem, self.capacity, self._kernel_source.names_keys]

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
        named = {*self.host.registered.values(), *re.findall(r"\w+", text)}
        named -= set(re.findall(r"\b(?:struct|class)\s+(?:alignas\(\w+\)\s*)?(\w+)\s*[{:]", text))
        return {name: layout for name, layout in self.host.structs.items() if name in named}

    def _new_kernel(self, text: str, names: Mapping[int | None, str]) -> Kernel:
        defines = self._target.defines
        return Kernel(self._build, self.soc, [self._kernel_folder], defines, text, names)

    @cached_property
    def _kernel(self) -> Kernel:
        return self._new_kernel(structs.as_cpp(self._own_structs.values()), self.host.registered)

    def infer(self, call: Call) -> Sequence[Slot[Shape]]:
        return self._inference.shapes(call)

    def validate(self, call: Call) -> None:
        """Ascend C has no such step."""

    def tile(self, call: Call) -> Tiling:
        return self._tiler.tile(request_for(self.spec, call, self.infer(call)))

    def entry_point(self, tiling: Tiling) -> Location:
        return self._kernel.entry

    def launch(
        self, call: Call, tiling: Tiling, device: Launch, tensors: Sequence[Slot[Region]]
    ) -> bool:
        count = len(self.spec.inputs)
        for port, slot in zip(self.spec.outputs, tensors[count:], strict=True):
            is_zeroed = tiling.zeroes_outputs and port.name not in call.inputs
            if port.initial_value is not None or is_zeroed:
                dtype = call.dtype(port.name)
                for region in each(slot):
                    length = len(region.data) // dtype.size
                    _start_with(region, np.full(length, port.initial_value or 0, dtype.numpy))
        if not self._build.spec.outputs:  # it gets copies of its inputs, which it may write
            inputs, tensors = tensors[:count], tensors[count:]
            for before, after in zip(inputs, tensors, strict=True):
                for source, region in zip(each(before), each(after), strict=True):
                    _start_with(region, source.data)
        shapes = {label: array.shape for label, array in by_label(call.inputs).items()}
        shapes |= by_label(output_shapes(self, call))
        elements = sum(map(prod, shapes.values()))
        seconds = call.time_limit if self._is_limited else default_limit(_SLOWER * elements)
        operands = Operands(tensors, shapes, tiling.data, tiling.workspace)
        ended = self._kernel.launch(
            call.signature.types, tiling.entry.key, device, operands, seconds
        )
        self._inference.check_assumption(call, device.journal)
        return ended


def _start_with(region: Region, values: Array) -> None:
    if size := len(region.data):
        region.store(0, footprints.run(size), values.view(np.uint8), None)


def _unreadable(reading: Reading) -> NoReturn:
    if faults := errors(reading.findings):
        raise KernelError(*faults)
    if reading.registration and reading.registration.list_faults:
        raise UnsupportedError(
            "the dtype lists of its OpDef do not line up; `opkit check` says how"
        )
    reasons = (f"{shown(file)}: {reason}" for file, reason in reading.unread)
    raise UnsupportedError(next(reasons, f"{reading.name} has no Ascend C kernel in op_kernel"))
