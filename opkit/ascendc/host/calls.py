"""An operator's own shape inference and tiling, compiled and kept alive in a child process."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from functools import lru_cache
from os.path import normpath
from pathlib import Path
from typing import Any, NamedTuple

from opkit.ascendc.child import Child, Crash, UndefinedError
from opkit.ascendc.compiling.compiler import Object, compile_all, link
from opkit.ascendc.compiling.sources import Sources
from opkit.ascendc.host import structs
from opkit.ascendc.host.bridge import DESCRIBE, UNLIMITED, Bridge, Question, Request, question
from opkit.ascendc.host.toolkit import HOST, TOOLKIT
from opkit.device.journal import located
from opkit.spec.errors import InputError, KernelError, UnsupportedError
from opkit.spec.findings import Finding, Location
from opkit.spec.layouts import Shape
from opkit.spec.operator import OpSpec
from opkit.spec.socs import Soc

_SENT_IN = 8
"""The runtime sends the tiling data in units of so many bytes."""
_LOOK_UP = 0.1
"""Seconds in which the cache can be consulted, but nothing compiled."""
Answer = dict[str, Any]


class Written(NamedTuple):
    """The most that the host put in the tiling buffer."""

    struct: str
    size: int
    location: Location


class Plan(NamedTuple):
    key: int
    key_location: Location
    cores: int
    cores_location: Location
    workspace: int
    needs_atomic: bool
    data: bytes
    struct: str
    """Empty if it only wrote bytes."""


class TooLargeError(Exception):
    """The host wants more of the tiling buffer than there is."""

    def __init__(self, written: Written) -> None:
        self.written = written


class Host:
    """Compiles the host code, and runs `meanwhile` unless that was all in the cache.

    Raises KernelError or UnsupportedError.
    """

    def __init__(
        self,
        spec: OpSpec,
        soc: Soc,
        sources: Sources,
        own: Sequence[Path],
        seconds: float,
        meanwhile: Callable[[], None],
    ) -> None:
        self._spec, self._soc, self._sources = spec, soc, sources
        folders = {**sources.host(own), HOST / "bridge.cpp": HOST, HOST / "toolkit.cpp": HOST}
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            jobs = {
                source: pool.submit(self._compile, source, folders[source]) for source in folders
            }
            if wait(jobs.values(), _LOOK_UP).not_done:
                meanwhile()
            self._objects = {source: job.result() for source, job in jobs.items()}
        self.timeouts = 0
        self._start()
        described = self._ask(DESCRIBE, seconds)
        if "tiling" not in described:
            raise UnsupportedError(
                f"no host source registers tiling for {spec.type} on {soc}; "
                "if another repository holds it, opkit cannot run this operator"
            )
        self.tiling_location = _place(described["tiling"], spec.location)
        self.infer_location = (
            _place(described["infer"], spec.location) if "infer" in described else None
        )
        self.value_inputs = frozenset[int](described["value_inputs"])
        self.structs = structs.recorded(described["structs"])
        """Those that are declared with the field macros."""
        owners = (
            (re.fullmatch(rf"{re.escape(spec.type)}(?:_(\d+))?", owner), name)
            for owner, name in described["owners"]
        )
        self.registered: dict[int | None, str] = {
            int(match[1]) if match[1] else None: name for match, name in owners if match
        }
        """The struct of each key that has one of its own, and the default under None."""

    def _compile(self, source: Path, folder: Path) -> Object:
        return compile_all(TOOLKIT, [source], self._spec.location, [folder])[0]

    def _start(self) -> None:
        self.library = link(list(self._objects.values()), self._spec.location)
        """It is named after all that went into it."""
        self._child = Child(Bridge(self.library, self._spec.type, self._soc), "the host")

    def _ask(self, asked: Question, seconds: float) -> Answer:
        """The vendor links a whole repository. Here a further source joins when it is needed."""
        while True:
            try:
                text, data = self._child.call(asked, seconds, self._spec.location)
            except Crash as crash:
                self.timeouts += crash.findings[0].rule == "timeout"
                raise
            except UndefinedError as error:
                unused = (f for f in self._sources.defining(error.symbol) if f not in self._objects)
                if (source := next(unused, None)) is None:
                    raise
                self._objects[source] = self._compile(source, self._sources.include_folder(source))
                self._child.close()
                self._start()
            else:
                answer: Answer = json.loads(text.decode(errors="replace"))
                answer["data"] = data
                return answer

    def infer(self, request: Request) -> list[Shape | None]:
        """For each output tensor its shape, or None if inference leaves it untouched."""
        assert self.infer_location
        answer = self._ask(question("infer", self._spec, request), request.seconds)
        _raise_failure(answer, "shape inference", self.infer_location)
        return [shape if shape is None else tuple(shape) for shape in answer["shapes"]]

    def tile(self, request: Request, capacity: int) -> Plan:
        """Raises InputError if tiling refuses, KernelError for a fault, and TooLargeError."""
        place = self.tiling_location
        answer = wanted = self._ask(
            question("tile", self._spec, request, capacity), request.seconds
        )
        if "refused" in answer and "asked_capacity" in answer and capacity < UNLIMITED:
            # It may have given up for want of room, and then it succeeds with more.
            roomy = self._ask(question("tile", self._spec, request, UNLIMITED), request.seconds)
            wanted = answer if "refused" in roomy else roomy
        if "largest" in wanted and wanted["largest"][1] > capacity:
            name, size, where = wanted["largest"]
            raise TooLargeError(Written(_struct_name(name), size, _place(where, place)))
        _raise_failure(answer, "tiling", place)
        data, size = answer["data"], answer["size"]
        if not size and ("largest" in answer or any(data)):
            written = _place(answer["largest"][2], place) if "largest" in answer else place
            message = "the host writes tiling data but leaves its size 0, so the kernel gets none"
            advice = "call GetRawTilingData()->SetDataSize with the bytes that were written"
            raise KernelError(Finding("tiling-failed", written, message, help=advice))
        return Plan(
            answer["key"],
            _place(answer.get("key_place"), place),
            answer["cores"],
            _place(answer.get("cores_place"), place),
            answer["workspace"],
            bool(answer["needs_atomic"]),
            # The runtime sends only as much as the host says it used.
            data[: size + -size % _SENT_IN].ljust(len(data), b"\xff"),
            _struct_name(answer.get("struct", "")),
        )


def _place(given: Sequence[Any] | None, fallback: Location) -> Location:
    return located((normpath(given[0]), given[1])) if given and given[0] else fallback


@lru_cache
def _struct_name(spelled: str) -> str:
    """Out of a template's signature, and without its namespace."""
    named = re.search(r"T = ([\w:{}() ]+)", spelled)
    return (named[1] if named else spelled).rpartition("::")[2]


def _raise_failure(answer: Answer, who: str, place: Location) -> None:
    if "thrown" in answer:
        raise KernelError(Finding("crash", place, f"{who} throws an exception: {answer['thrown']}"))
    if "refused" in answer:
        reason, where = answer.get("error") or (f"{who} fails, and logs no reason", None)
        raise InputError(" ".join(reason.split()), _place(where, place))
