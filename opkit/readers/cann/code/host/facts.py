"""What an operator's host code reads, registers and prints, for each of its builds."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from opkit.readers.cann.code.host import reads
from opkit.readers.cann.code.host.files import HostFiles
from opkit.readers.cann.code.host.value_reads import ValueRead, value_reads
from opkit.readers.model import Code, HostSource
from opkit.spec.findings import Location
from opkit.spec.operator import OpSpec, Reference


class HostFacts:
    def __init__(self, files: HostFiles, spec: OpSpec) -> None:
        self._files = files
        self._names = [port.name for port in spec.inputs]
        self._reads = [read for read in value_reads(files) if 0 <= read.position < len(self._names)]
        self._prints = tuple(each for file in files.own for each in reads.prints(file.text))
        every = files.files.values()
        self._source = HostSource(
            attribute_reads=tuple(r for f in files.own for r in reads.attribute_reads(f, spec)),
            accesses=(
                *(each for file in files.own for each in reads.accesses(file)),
                *(t for file in files.own for t in reads.presence_tests(file.text, self._names)),
            ),
            shape_value_reads=self._first(read for read in self._reads if read.is_inference),
            tiling_dependency=reads.dependency(every, spec.type, "Tiling"),
            shape_dependency=reads.dependency(every, spec.type, "InferShape"),
        )

    def code_for(self, archs: Sequence[int | None]) -> Code:
        """Without the kernel's side, and without the plans, which depend on it."""
        files = {path: file for path, file in self._files.files.items() if file.serves(archs)}
        texts = [
            text
            for text in self._files.implementations
            if text.path in files or text.path not in self._files.files
        ]
        launches = (
            text.location(call.start)
            for text in texts
            for call in text.method_calls("SetBlockDim")
            if any(user.serves(archs) for user in self._files.users(text, call.start))
        )
        sets_schedule_mode = any(
            files[text.path].value(call.arguments[0], call.start) != 0
            if text.path in files
            else call.arguments[0] != "0"
            for text in texts
            for call in text.method_calls("SetScheduleMode")
        )
        source = self._source._replace(
            paths=tuple(path for path in self._files.sources if path in files),
            accesses=tuple(each for each in self._source.accesses if each.location.file in files),
            launches=tuple(launches),
            sets_schedule_mode=sets_schedule_mode,
        )
        values = (r for r in self._reads if not r.is_inference and r.file.serves(archs))
        return Code(prints=self._prints, value_reads=self._first(values), host_source=source)

    def _first(self, values: Iterable[ValueRead]) -> tuple[Reference, ...]:
        """The first read of each input."""
        places: dict[str, Location] = {}
        for read in values:
            places.setdefault(self._names[read.position], read.location)
        return tuple(Reference(*each) for each in places.items())
