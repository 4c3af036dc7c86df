"""Runs a kernel's library in this process, and hands each of its calls to an adapter.

include/kernel/bridge.cpp is the other end. A call arrives as a key and some words. The key stands
for its adapter, its stack and the types of its arguments, and those are worked out only once.
"""

from __future__ import annotations

import ctypes
import struct
from collections.abc import Callable
from ctypes import c_char_p, c_int, c_int64, c_uint64, c_void_p
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from opkit.ascendc.kernel.adapters import ADAPTERS, Running
from opkit.ascendc.kernel.adapters.pointers import note_stores
from opkit.ascendc.kernel.arena import Arena
from opkit.ascendc.kernel.arguments import Arguments
from opkit.ascendc.lines import Lines
from opkit.device.core import AiCore
from opkit.device.journal import located
from opkit.device.launch import Launch
from opkit.device.memory import Site, View
from opkit.device.table import INSTRUCTIONS
from opkit.spec.dtypes import DType
from opkit.spec.errors import UnsupportedError

_Step = Callable[[Running, tuple[Any, ...]], Any]
_Callback = ctypes.PYFUNCTYPE(c_int, c_uint64)
_WORDS, _STORES = 256, 4096


class Bridge:
    def __init__(self, library: Path, lines: Lines, launch: Launch, arena: Arena) -> None:
        self._lines, self._launch, self._arena = lines, launch, arena
        native = self._native = ctypes.PyDLL(str(library), 1)  # lazily: it may lack dead functions
        native.opkit_describe.restype = c_char_p
        native.opkit_connect.argtypes = (_Callback, c_uint64, c_uint64)
        native.opkit_connect.restype = c_uint64
        native.opkit_run.argtypes = (c_int64, c_int64, c_uint64, c_uint64, c_void_p)
        self._words = memoryview((c_uint64 * _WORDS).in_dll(native, "opkit_words")).cast("B")
        stores = (c_uint64 * (3 * _STORES)).in_dll(native, "opkit_stores")
        self._stores = np.frombuffer(memoryview(stores), "q")
        self._store_count = c_int.in_dll(native, "opkit_store_count")
        self._callback = _Callback(self._serve)
        self._base: int = native.opkit_connect(self._callback, arena.start, arena.size)
        self._calls: dict[int, tuple[_Step, Callable[[memoryview], tuple[Any, ...]], Site]] = {
            0: (self._take_stores, struct.Struct("").unpack_from, launch.entry)
        }
        self._free_chips = list(reversed(range(launch.soc.vector_cores)))
        self._running: Running
        self._error: BaseException | None = None

    def run(self, arguments: Arguments, tell: Callable[[int], None]) -> bool:
        """`tell` is given the index of each core that starts or goes on."""
        addresses, workspace, tiling = arguments
        pointers = (c_uint64 * len(addresses))(*addresses)

        def run_core(core: AiCore) -> None:
            running = Running(core, self._launch, self._arena, self._free_chips.pop(), tell)
            self._running = running
            tell(core.index)
            self._native.opkit_run(core.index, self._launch.count, workspace, tiling, pointers)
            if error := self._error:
                self._error = None
                raise error
            self._free_chips.append(running.chip)

        return self._launch.run(run_core)

    def _serve(self, key: int) -> bool:
        """No exception can pass through C++, so one is kept until the core has jumped out."""
        running = self._running
        try:
            step, unpack, running.core.site = self._calls.get(key) or self._learn(key)
            result = step(running, unpack(self._words))
            if type(result) is tuple:
                struct.pack_into("q" * len(result), self._words, 0, *result)
            elif result is not None:
                struct.pack_into("Q", self._words, 0, result)
        except (TypeError, ValueError, UnsupportedError) as error:
            self._error = UnsupportedError(f"{located(running.core.site)}: {error}")
            return False
        except BaseException as error:
            self._error = error
            return False
        self._running = running  # other cores have run meanwhile, if this was a barrier
        return True

    def _learn(self, key: int) -> tuple[_Step, Callable[[memoryview], tuple[Any, ...]], Site]:
        name, stack, *arguments = self._native.opkit_describe().decode().split("\n")
        step, layout = _step(name, tuple(arguments))
        self._calls[key] = step, layout.unpack_from, self._locate(*map(int, stack.split()))
        return self._calls[key]

    def _locate(self, *return_addresses: int) -> Site:
        calls = (address - self._base - 1 for address in return_addresses)
        return self._lines.first(calls) or self._launch.entry

    def _take_stores(self, running: Running, _: object) -> None:
        count, self._store_count.value = self._store_count.value, 0
        note_stores(running, self._stores[: 3 * count].reshape(count, 3), self._locate)


@cache
def _step(name: str, arguments: tuple[str, ...]) -> tuple[_Step, struct.Struct]:
    """A function that calls an adapter on a call's words, and the layout of those words."""
    scope: dict[str, Any] = {"adapter": ADAPTERS[name], "View": View}
    layout, spelled = "", ["run"]
    for position, argument in enumerate(arguments):
        tag, count, text = argument.split(" ", 2)
        at, constant = len(layout), f"c{position}"
        layout += (tag if tag in "Qd" else "q") * int(count)
        scope[constant] = (
            INSTRUCTIONS[text] if tag == "r" else DType[text] if tag in "lpy" else text
        )
        spelled.append(
            {
                "l": f"View(run.buffers[w[{at}]], w[{at + 1}], {constant}, w[{at + 2}])",
                "p": f"run.view(w[{at}], {constant})",
                "w": f"w[{at}:{len(layout)}]",
                "n": "None",
            }.get(tag, f"w[{at}]" if len(layout) > at else constant)
        )
    return eval(f"lambda run, w: adapter({', '.join(spelled)})", scope), struct.Struct(layout)
