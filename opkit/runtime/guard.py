"""Running an operator's own code: its exceptions become findings, and it cannot run for ever."""

from __future__ import annotations

import ctypes
import os
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from traceback import walk_stack, walk_tb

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


@contextmanager
def guard(
    folder: Path, fallback: Location, seconds: float, rule: str = "crash", may_refuse: bool = False
) -> Iterator[None]:
    """Raise KernelError for whatever goes wrong in the block, at the last line under `folder`.

    `fallback` is the place to give if there is no such line. With `may_refuse`, an InputError is
    the operator's answer and not a fault.
    """
    inside = f"{folder}{os.sep}"
    try:
        _watchdog.start(seconds, inside)
        try:
            yield
        finally:
            _watchdog.stop()
    except (KernelError, UnsupportedError):
        raise
    except (Exception, SystemExit, _Timeout) as error:
        if type(error).__name__ == "BdbQuit":
            raise KeyboardInterrupt from None
        frames = ((frame.f_code.co_filename, line) for frame, line in walk_tb(error.__traceback__))
        places = [located((file, line or 1)) for file, line in frames if file.startswith(inside)]
        place, *callers = dict.fromkeys(reversed(places or [fallback]))
        if may_refuse and isinstance(error, InputError):
            raise InputError(str(error), place) from None
        related = tuple(Related(caller, "called from here") for caller in callers[:3])
        if isinstance(error, _Timeout):
            message = f"still running here after {seconds:.3g} s"
            advice = "look for a loop that cannot end; if it is only slow, raise the timeout"
            raise KernelError(Finding("timeout", place, message, related, advice)) from error
        message = (
            str(error) if isinstance(error, InputError) else f"{type(error).__name__}: {error}"
        )
        raise KernelError(Finding(rule, place, message.removesuffix(": "), related)) from error


class _Watchdog:
    """Raises _Timeout in a thread that is past its deadline.

    Unlike a signal, that works in any thread and on any system. It has a thread of its own only
    while there is something to watch.
    """

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._watching = False
        self._deadlines: dict[int, tuple[float, str]] = {}

    def start(self, seconds: float, inside: str) -> None:
        with self._lock:
            self._deadlines[threading.get_ident()] = time.monotonic() + seconds, inside
            if not self._watching:
                self._watching = True
                threading.Thread(target=self._watch, name="opkit time limit", daemon=True).start()

    def stop(self) -> None:
        self._deadlines.pop(threading.get_ident(), None)

    def _watch(self) -> None:
        while True:
            time.sleep(_POLL_SECONDS)
            with self._lock:
                for thread, (deadline, inside) in list(self._deadlines.items()):
                    self._inspect(thread, deadline, inside)
                if not self._deadlines:
                    self._watching = False
                    return

    def _inspect(self, thread: int, deadline: float, inside: str) -> None:
        frames = [frame for frame, _ in walk_stack(sys._current_frames().get(thread))]
        modules = {frame.f_globals.get("__name__") for frame in frames}
        if "pydevd" in sys.modules or not modules.isdisjoint(_DEBUGGERS):
            self._deadlines.pop(thread, None)
        elif time.monotonic() > deadline:
            if any(frame.f_code.co_filename.startswith(inside) for frame in frames):
                _interrupt(ctypes.c_ulong(thread), ctypes.py_object(_Timeout))


_interrupt = ctypes.pythonapi.PyThreadState_SetAsyncExc
_watchdog = _Watchdog()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=lambda: _Watchdog.__init__(_watchdog))
