"""Launching a C++ kernel on the device model, in a child process."""

from __future__ import annotations

import gc
import mmap
import pickle
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import IO, NamedTuple

from opkit.ascendc.child import Child, Crash
from opkit.ascendc.compiling.compiler import compile_all, link
from opkit.ascendc.kernel import toolkit as kernel_build
from opkit.ascendc.kernel.arena import Arena
from opkit.ascendc.kernel.arguments import (
    Arguments,
    Shapes,
    Tensors,
    count_regions,
    place_arguments,
)
from opkit.ascendc.kernel.bridge import Bridge
from opkit.ascendc.kernel.dialect import spoken
from opkit.ascendc.lines import Lines
from opkit.device.core import AiCore
from opkit.device.footprints import Bytes
from opkit.device.journal import Journal, Observer, span
from opkit.device.launch import Launch
from opkit.device.memory import Region, Role, Site
from opkit.device.traffic import Access
from opkit.readers.model import Build
from opkit.spec.errors import OpkitError, UnsupportedError
from opkit.spec.findings import Finding, Location
from opkit.spec.operator import TensorType
from opkit.spec.socs import CoreKind, Soc, Space

Types = Mapping[str, TensorType]


class Kernel:
    """A kernel's source, which is built for each set of dtypes and each key on demand.

    `structs` is C++ that defines the host's BEGIN_TILING_DATA_DEF structs, and `struct_names` has
    the one that is registered for each key, with the default under None.
    """

    def __init__(
        self,
        build: Build,
        soc: Soc,
        includes: Sequence[Path] = (),
        defines: Sequence[str] = (),
        structs: str = "",
        struct_names: Mapping[int | None, str] | None = None,
    ) -> None:
        if not (build.code and build.code.kernel_source):
            raise UnsupportedError(f"the kernel of {build.spec.name} for {soc} could not be read")
        self._spec, self._source, self._soc = build.spec, build.code.kernel_source, soc
        self._includes, self._defines = includes, defines
        self._structs, self._struct_names = structs, struct_names or {}
        self._built: dict[object, Path | OpkitError] = {}
        self._lines: dict[Path, Lines] = {}
        self._reading_raw: set[Path] = set()
        entries = (each for each in self._source.globals if each.name == self._source.entry.name)
        self.entry = next((each.location for each in entries), Location(self._source.path))

    def compile(self, types: Types, key: int, kind: CoreKind = CoreKind.VECTOR) -> Path:
        """Raises UnsupportedError for what opkit lacks, and KernelError for faulty source."""
        which = (*types.items(), key, kind)
        if which not in self._built:
            try:
                self._built[which] = self._compile(types, key, kind)
            except OpkitError as error:
                self._built[which] = error
                if not self._spec.keys.selected and f"to '{self._source.entry.name}(" in str(error):
                    self._built[which] = UnsupportedError(
                        f"{self.entry}: the entry is a template, and its keys could not be read; "
                        "`opkit check` says why"
                    )
        if isinstance(built := self._built[which], OpkitError):
            raise built
        return built

    def _compile(self, types: Types, key: int, kind: CoreKind) -> Path:
        struct = self._struct_names.get(key, self._struct_names.get(None))
        texts = kernel_build.generated(self._spec, self._source, types, key, self._structs, struct)
        own = compile_all(
            kernel_build.toolkit(self._soc, kind),
            [Path(kernel_build.MAIN)],
            self.entry,
            [*self._includes, self._source.path.parent],
            self._defines,
            texts,
        )
        shared = compile_all(kernel_build.BRIDGE_TOOLKIT, [kernel_build.BRIDGE], self.entry)
        return link([*own, *shared], self.entry)

    def launch(
        self,
        types: Types,
        key: int,
        tiling: bytes,
        workspace: int,
        device: Launch,
        tensors: Tensors,
        time_limit: float,
        shapes: Shapes | None = None,
    ) -> bool:
        """Leaves `device` as a Python kernel would. Returns whether the kernel ran to its end.

        `workspace` counts the system's part. `shapes` are those of the members of lists, by label.
        """
        library = self.compile(types, key, device.kind)
        gives_shapes = len(self._source.arguments) > len(tensors) + 2
        with Arena(device.soc, count_regions(tensors)) as arena:
            arguments = place_arguments(
                arena, device, self._spec, tensors, shapes or {}, tiling, workspace, gives_shapes
            )
            outcome = self._run(library, device, arena, arguments, time_limit)
        _take_over(outcome, device, [region for region, _ in arena.tensors])
        return outcome.ended

    def _run(
        self, library: Path, device: Launch, arena: Arena, arguments: Arguments, seconds: float
    ) -> _Outcome:
        lines = self._lines.setdefault(library, Lines(library))
        with tempfile.TemporaryFile("w+b", 0) as found, mmap.mmap(-1, 4) as running:

            def tell(core: int) -> None:
                running[:] = core.to_bytes(4, "little")

            def serve(everything: bool) -> _Outcome:
                gc.freeze()  # a collection would touch, and so copy, all of the parent's objects
                recorder = _Recorder(arena)
                device.journal = _Relay(recorder if device.journal.observer else None, found)
                arena.move_in(everything)
                with lines:
                    ended = Bridge(library, lines, device, arena).run(arguments, tell)
                return _outcome(ended, device, arena, recorder, lines)

            everything = library in self._reading_raw
            try:
                with Child(serve, "the kernel", self.entry) as child:
                    outcome = child.call(everything, seconds)
            except Crash as crash:
                if not everything and arena.is_left_out(crash.address or 0):
                    self._reading_raw.add(library)
                    return self._run(library, device, arena, arguments, seconds)
                last = replace(_explained(crash, arena), core=int.from_bytes(running[:], "little"))
                return _Outcome(False, [*_read(found), last], {}, {}, [], [], {}, [])
        for region, data in zip(arena.results, outcome.results, strict=True):
            region.data = data
        lines.known |= outcome.lines
        return outcome


class _Outcome(NamedTuple):
    """What the child sends back. A tensor goes by its position in the arena."""

    ended: bool
    findings: list[Finding]
    accesses: dict[int, list[Access]]
    issued: dict[int, list[int]]
    observed: list[tuple[int, Access]]
    allocated: list[tuple[int, str, Site, int, Space, int]]
    lines: dict[int, Site | None]
    results: list[Bytes]


class _Relay(Journal):
    """Also writes each new finding to a file, which outlives a crash."""

    def __init__(self, observer: Observer | None, file: IO[bytes]) -> None:
        super().__init__(observer)
        self._file = file

    def announce(self, finding: Finding) -> None:
        self._file.write(pickle.dumps(finding))


def _read(file: IO[bytes]) -> Iterator[Finding]:
    size = file.tell()
    file.seek(0)
    while file.tell() < size:
        yield pickle.load(file)


class _Recorder(Observer):
    def __init__(self, arena: Arena) -> None:
        self.positions = {region: index for index, (region, _) in enumerate(arena.tensors)}
        self.accesses: list[tuple[int, Access]] = []
        self.buffers: list[tuple[int, str, Site, int, Space, int]] = []

    def accessed(self, region: Region, access: Access) -> None:
        self.accesses.append((self.positions[region], access))

    def allocated(self, core: int, buffer: Region) -> None:
        size = len(buffer.data)
        self.buffers.append((core, buffer.name, buffer.site, size, buffer.space, buffer.address))


def _outcome(
    ended: bool, device: Launch, arena: Arena, recorder: _Recorder, lines: Lines
) -> _Outcome:
    positions = recorder.positions
    return _Outcome(
        ended,
        device.journal.findings,
        {positions[region]: traffic.accesses for region, traffic in device.traffic.items()},
        {core.index: core.ordering.issued for core in device.finished},
        recorder.accesses,
        recorder.buffers,
        lines.known,
        [region.data for region in arena.results],
    )


def _take_over(outcome: _Outcome, device: Launch, regions: Sequence[Region]) -> None:
    journal = device.journal
    for position, accesses in outcome.accesses.items():
        device.traffic[regions[position]].accesses = accesses
    for index, issued in outcome.issued.items():
        core = AiCore(index, device.soc, device.auto_sync, journal, {}, device.entry)
        core.ordering.issued = issued
        device.finished.append(core)
    if observer := journal.observer:
        for index, name, site, size, space, address in outcome.allocated:
            observer.allocated(index, Region(name, Role.BUFFER, site, size, space, address))
        for position, access in outcome.observed:
            observer.accessed(regions[position], access)
    for finding in outcome.findings:
        journal.adopt(spoken(finding))


def _explained(crash: Crash, arena: Arena) -> Finding:
    """A signal from a guard page is an access out of bounds."""
    finding, address = crash.findings[0], crash.address or 0
    if in_gm := arena.tensor_at(address):
        rule, name, size, offset = "gm-out-of-bounds", in_gm[0].name, len(in_gm[0].data), in_gm[1]
    elif on_chip := arena.space_at(address):
        rule, name, offset = "ub-out-of-bounds", str(on_chip[0]), on_chip[1]
        size = arena.soc.capacity(on_chip[0])
    else:
        return finding
    byte_range = offset, offset + 1
    message = f"a raw pointer reaches {span(byte_range)} of {name} ({size:,} B)"
    return replace(finding, rule=rule, message=message, byte_range=byte_range)
