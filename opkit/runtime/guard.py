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
        with _time_limit(seconds, inside):
            yield
    except (KernelError, UnsupportedError):
        raise
    except (Exception, SystemExit, _Timeout) as error:
        if type(error).__name__ == "BdbQuit":
            raise KeyboardInterrupt from None
        frames = ((frame.f_code.co_filename, line) for frame, line in walk_tb(error.__traceback__))
        places = [
            Location(Path(file), line or 1) for file, line in frames if file.startswith(inside)
        ]
        place, *callers = dict.fromkeys(reversed(places or [fallback]))
        if may_refuse and isinstance(error, InputError):
            raise InputError(str(error), place) from None
        related = tuple(Related(caller, "called from here") for caller in callers[:3])
        if isinstance(error, _Timeout):
            message = f"still running here after {seconds:.3g} s"
            advice = "look for a loop that cannot end; if it is only slow, raise the timeout"
            raise KernelError(Finding("timeout", place, message, related, advice)) from None
        message = (
            str(error) if isinstance(error, InputError) else f"{type(error).__name__}: {error}"
        )
        raise KernelError(Finding(rule, place, message.removesuffix(": "), related)) from error


@contextmanager
def _time_limit(seconds: float, inside: str) -> Iterator[None]:
    """Raise _Timeout in this thread. Unlike a signal, that works in any thread, on any system."""
    thread, done = threading.get_ident(), threading.Event()
    interrupt = ctypes.pythonapi.PyThreadState_SetAsyncExc

    def watch() -> None:
        deadline = time.monotonic() + seconds
        while not done.wait(_POLL_SECONDS):
            frames = [frame for frame, _ in walk_stack(sys._current_frames()[thread])]
            if "pydevd" in sys.modules or any(
                f.f_globals.get("__name__") in _DEBUGGERS for f in frames
            ):
                return
            in_operator = any(frame.f_code.co_filename.startswith(inside) for frame in frames)
            if in_operator and time.monotonic() > deadline and not done.is_set():
                interrupt(ctypes.c_ulong(thread), ctypes.py_object(_Timeout))

    threading.Thread(target=watch, name="opkit time limit", daemon=True).start()
    try:
        yield
    finally:
        done.set()
