"""Running an operator's own code: its exceptions become findings, and it cannot run for ever."""

from __future__ import annotations

import ctypes
import os
import sys
import threading
import time
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from traceback import walk_stack, walk_tb
from types import FrameType, TracebackType

from opkit.device.journal import located
from opkit.spec.errors import InputError, KernelError, UnsupportedError
from opkit.spec.findings import Finding, Location, Related

BASE_SECONDS = 10.0
SECONDS_PER_ELEMENT = 20e-6
_DEBUGGERS = ("bdb", "pdb", "pydevd")
_POLL_SECONDS = 0.05


class _Timeout(BaseException):
    pass


def default_limit(elements: int = 0) -> float:
    return BASE_SECONDS + elements * SECONDS_PER_ELEMENT


def require_timeout(seconds: float | None) -> None:
    if seconds is not None and not seconds > 0:
        raise InputError(f"the timeout must be more than 0 seconds, not {seconds}")


@dataclass(slots=True)
class Guard:
    """Raises KernelError for whatever goes wrong in a block, at the last line under `folder`."""

    folder: Path
    fallback: Location
    """The place to give if there is no such line."""
    seconds: float
    rule: str = "crash"
    may_refuse: bool = False
    """Whether an InputError is the operator's answer, and not a fault."""

    def __enter__(self) -> None:
        _watchdog.start(self.seconds, self.folder)

    def __exit__(self, _: object, error: BaseException | None, trace: TracebackType | None) -> None:
        _watchdog.stop()
        if error is None or isinstance(error, KernelError | UnsupportedError):
            return
        if type(error).__name__ == "BdbQuit":
            raise KeyboardInterrupt from None
        if not isinstance(error, Exception | SystemExit | _Timeout):
            return
        sites = _under(self.folder, walk_tb(trace))[::-1]
        place = located(sites[0]) if sites else self.fallback
        if self.may_refuse and isinstance(error, InputError):
            raise InputError(str(error), place) from None
        callers = list(dict.fromkeys(sites))[1:4]
        related = tuple(Related(located(site), "called from here") for site in callers)
        if isinstance(error, _Timeout):
            message = f"still running here after {self.seconds:.3g} s"
            advice = "look for a loop that cannot end; if it is only slow, raise the timeout"
            raise KernelError(Finding("timeout", place, message, related, advice)) from error
        kind = "" if isinstance(error, InputError) else f"{type(error).__name__}: "
        message = f"{kind}{error}".removesuffix(": ")
        raise KernelError(Finding(self.rule, place, message, related)) from error


def _under(folder: Path, frames: Iterable[tuple[FrameType, int]]) -> list[tuple[str, int]]:
    """The file and line of each frame that runs the operator's own code."""
    inside = f"{folder}{os.sep}"
    sites = ((frame.f_code.co_filename, line or 1) for frame, line in frames)
    return [site for site in sites if site[0].startswith(inside)]


class _Watchdog:
    """Raises _Timeout in a thread that is past its deadline.

    Unlike a signal, that works in any thread and on any system. It has a thread of its own only
    while there is something to watch.
    """

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._watching = False
        self._deadlines: dict[int, tuple[float, Path]] = {}

    def start(self, seconds: float, folder: Path) -> None:
        with self._lock:
            self._deadlines[threading.get_ident()] = time.monotonic() + seconds, folder
            if not self._watching:
                self._watching = True
                threading.Thread(target=self._watch, name="opkit time limit", daemon=True).start()

    def stop(self) -> None:
        self._deadlines.pop(threading.get_ident(), None)

    def _watch(self) -> None:
        while True:
            time.sleep(_POLL_SECONDS)
            with self._lock:
                for thread, (deadline, folder) in list(self._deadlines.items()):
                    self._inspect(thread, deadline, folder)
                if not self._deadlines:
                    self._watching = False
                    return

    def _inspect(self, thread: int, deadline: float, folder: Path) -> None:
        frames = list(walk_stack(sys._current_frames().get(thread)))
        modules = {frame.f_globals.get("__name__") for frame, _ in frames}
        if "pydevd" in sys.modules or not modules.isdisjoint(_DEBUGGERS):
            self._deadlines.pop(thread, None)
        elif time.monotonic() > deadline and _under(folder, frames):
            _interrupt(ctypes.c_ulong(thread), ctypes.py_object(_Timeout))


_interrupt = ctypes.pythonapi.PyThreadState_SetAsyncExc
_watchdog = _Watchdog()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=lambda: _Watchdog.__init__(_watchdog))
