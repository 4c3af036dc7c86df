"""Runs a kernel's library in this process, and hands each of its calls to an adapter.

include/kernel/bridge.cpp is the other end. The first time that it makes a call from some stack, it
describes the call, and gets a step: a function that takes the call's numbers from then on.
"""

from __future__ import annotations

import struct
from collections.abc import Callable, Iterable
from ctypes import c_int64, c_uint64, c_void_p, py_object
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from opkit.ascendc.child import load
from opkit.ascendc.kernel.adapters import ADAPTERS, Running
from opkit.ascendc.kernel.adapters.pointers import note_accesses
from opkit.ascendc.kernel.arena import Arena
from opkit.ascendc.kernel.arguments import Arguments
from opkit.ascendc.lines import lines_of
from opkit.device.core import AiCore
from opkit.device.journal import located
from opkit.device.launch import Launch
from opkit.device.memory import Site, View
from opkit.device.table import INSTRUCTIONS
from opkit.spec.dtypes import DType
from opkit.spec.errors import UnsupportedError

_Step = Callable[..., Any]
_ORIGIN = struct.Struct("Q24x12Q")
_STEP = """\
def at(site):
    def step(run, {words}):
        run.core.site = site
        {views}
        try:
            return adapter(run, {arguments})
        except (TypeError, ValueError, UnsupportedError) as error:
            raise UnsupportedError(f"{{located(site)}}: {{error}}") from None
    return step
"""
_VIEW = (
    "{name}_view = v = new(View); "
    "v.region = run.buffers[{0}]; v.offset = {1}; v.dtype = {name}; v.lease = {2}; "
)
"""A LocalTensor. This takes half as long as a call of the class."""
_SPELLED = {
    "l": "{name}_view",
    "p": "run.view({0}, {name})",
    "w": "({words},)",
    "n": "None",
    **dict.fromkeys("rsy", "{name}"),
    **dict.fromkeys("dqQ", "{0}"),
}
"""By the tag that include/kernel/bridge.h gives an argument, how the adapter gets it."""


class Bridge:
    def __init__(self, library: Path) -> None:
        self._library, self._lines = library, lines_of(library)
        self._steps: dict[int, _Step] = {}

    def run(
        self, launch: Launch, arena: Arena, arguments: Arguments, tell: Callable[[int], None]
    ) -> bool:
        """`tell` is given the index of each core that starts or goes on."""
        addresses, workspace, tiling = arguments
        pointers = (c_uint64 * len(addresses))(*addresses)
        free_chips = list(reversed(range(launch.soc.vector_cores)))
        native = load(self._library, "the kernel")
        native.opkit_connect.argtypes = (py_object, py_object, py_object, c_uint64, c_uint64)
        native.opkit_run.argtypes = (py_object, c_int64, c_int64, c_uint64, c_uint64, c_void_p)
        callbacks = self._learn, self._take_accesses  # C++ holds no references to them

        def run_core(core: AiCore) -> None:
            running = Running(core, launch, arena, free_chips.pop(), tell)
            tell(core.index)
            native.opkit_run(running, core.index, launch.count, workspace, tiling, pointers)
            free_chips.append(running.chip)

        native.opkit_connect(self._steps, *callbacks, arena.start, arena.size)
        try:
            with self._lines:
                return launch.run(run_core)
        finally:
            native.dlclose(c_void_p(native._handle))  # so that its variables start anew next time

    def _learn(self, running: Running, description: bytes) -> _Step:
        name, stack, *arguments = description.decode(errors="replace").split("\n")
        return _steps_of(name, tuple(arguments))(self._locate(running, map(int, stack.split())))

    def _locate(self, running: Running, returns: Iterable[int]) -> Site:
        """The innermost of the operator's lines, among the places that calls return to."""
        sites = (self._lines.at(offset - 1) for offset in returns)
        return next(filter(None, sites), running.launch.entry)

    def _take_accesses(self, running: Running, origins: bytes, accesses: bytes) -> None:
        """Both are arrays of the structs in include/kernel/pointers.cpp. The loads go first."""
        log = np.frombuffer(accesses, np.int64).reshape(-1, 3)
        numbered = enumerate(_ORIGIN.iter_unpack(origins))
        for number, (is_store, *stack) in sorted(numbered, key=lambda each: each[1][0]):
            running.core.site = self._locate(running, filter(None, stack))
            note_accesses(running, is_store, log[log[:, 0] == number, 1:])


@cache
def _steps_of(adapter: str, arguments: tuple[str, ...]) -> Callable[[Site], _Step]:
    """Each argument is a tag, a number of words, and a text. Only the words differ by the call."""
    scope: dict[str, Any] = {each.__name__: each for each in (View, UnsupportedError, located)}
    scope |= {"adapter": ADAPTERS[adapter], "new": object.__new__}
    words, spelled, views = list[str](), [], ""
    for position, argument in enumerate(arguments):
        tag, count, text = argument.split(" ", 2)
        name = f"a{position}"
        scope[name] = INSTRUCTIONS[text] if tag == "r" else DType[text] if tag in "lpy" else text
        own = [f"{name}_{each}" for each in range(int(count))]
        spelled.append(_SPELLED[tag].format(*own, words=", ".join(own), name=name))
        views += _VIEW.format(*own, name=name) if tag == "l" else ""
        words += own
    exec(_STEP.format(words=", ".join(words), views=views, arguments=", ".join(spelled)), scope)
    at: Callable[[Site], _Step] = scope["at"]
    return at
