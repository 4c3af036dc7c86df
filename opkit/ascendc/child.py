"""A forked process that runs an operator's C++, so that a signal or a hang is only a finding."""

from __future__ import annotations

import ctypes
import os
import pickle
import re
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
import traceback
import warnings
import weakref
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import lru_cache
from multiprocessing import Pipe
from multiprocessing.connection import Connection
from os.path import normpath
from pathlib import Path
from typing import IO, Any, Generic, NoReturn, TypeVar

import numpy as np

from opkit.ascendc.compiling import cache
from opkit.ascendc.compiling.compiler import INCLUDE, Toolkit, build
from opkit.spec.errors import KernelError, OpkitError, UnsupportedError
from opkit.spec.findings import Finding, Location, Related

Q = TypeVar("Q")
A = TypeVar("A")
_PATIENCE = 20
"""The limit is on CPU time. Code that only waits is given this many times as long."""
_LONGEST_WAIT = 1e6
_MOST_PRINTED = 1 << 20
_LARGE = 1 << 16  # bytes
_CAUSES = {
    "SIGSEGV": "reads or writes memory that is not its own",
    "SIGBUS": "reads or writes memory that is not its own",
    "SIGFPE": "divides an integer by zero",
    "SIGILL": "reaches a trap, or the end of a function that must return a value",
    "SIGABRT": "aborts",
}


class Crash(KernelError):
    """The child is gone. Its one finding is a `crash` or a `timeout`."""

    address: int | None = None
    """The address that it tried to use, if that was the cause."""


class UndefinedError(UnsupportedError):
    """The code uses a function or a variable that was declared, and is not in its library."""

    def __init__(self, who: str, symbol: str) -> None:
        super().__init__(who, symbol)
        self.symbol = symbol

    def __str__(self) -> str:
        return f"{self.args[0]} uses {self.symbol}, which neither its sources nor opkit define"


class Child(Generic[Q, A]):
    """Calls `serve` in a process of its own, which is forked at the first call and after a death.

    `serve` sees memory as it was at the fork, and shares only mappings made as shared. Requests,
    answers and OpkitErrors cross by pickle. `who` ("the kernel") and `where` are for findings.
    What the child prints comes out of this process's `sys.stdout`.
    """

    def __init__(self, serve: Callable[[Q], A], who: str, where: Location) -> None:
        self._serve, self._who, self._where = serve, who, where
        self._process: _Process | None = None
        self._lock = threading.Lock()

    def __enter__(self) -> Child[Q, A]:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        if self._process:
            self._process.end()
        self._process = None

    def call(self, request: Q, seconds: float) -> A:
        """Raises what `serve` raises, or Crash."""
        with self._lock:
            if self._process is None or self._process.parent != os.getpid():
                self._process = _Process(self._serve, handlers(self._where))
            process = self._process
            try:
                process.pipe.send((request, min(seconds, _LONGEST_WAIT)))
                if not process.pipe.poll(min(seconds * _PATIENCE + 5, _LONGEST_WAIT)):
                    os.kill(process.pid, signal.SIGPROF)
                    process.pipe.poll(1)
                    raise EOFError
                error, answer = _receive(process.pipe)
            except (EOFError, ConnectionError):
                self._process = None
                raise self._death(process, seconds) from None
            except BaseException:
                self.close()
                raise
            sys.stdout.write(_take(process.printed))
        if error:
            raise error
        result: A = answer
        return result

    def _death(self, process: _Process, seconds: float) -> OpkitError:
        process.pipe.poll(1)
        printed, words = _take(process.printed), _take(process.last_words).splitlines()
        status = process.end() or 0
        if missing := re.search(r"undefined symbol: (\w+)", printed):
            return UndefinedError(self._who, demangled(missing[1]))
        sys.stdout.write(printed)
        number, address = map(int, words[0].split()) if words else (max(-status, 0), 0)
        place, *callers = [*dict.fromkeys(_lines(words[1:]))] or [self._where]
        related = tuple(Related(caller, "called from here") for caller in callers[:3])
        if number == signal.SIGPROF:
            message = f"{self._who} is still running here after {seconds:.3g} s"
            advice = "look for a loop that cannot end; if it is only slow, raise the timeout"
            return Crash(Finding("timeout", place, message, related, advice))
        name = signal.Signals(number).name if number else f"exit status {status}"
        message = f"{self._who} {_CAUSES.get(name, 'ends its process')} ({name})"
        if name == "SIGSEGV" and words and 0 <= address < 4096:
            message = f"{self._who} uses a null or wild pointer ({name})"
        if name == "SIGABRT" and printed.strip():
            message += f": {' '.join(' '.join(printed.splitlines()[-2:]).split())[:200]}"
        crash = Crash(Finding("crash", place, message, related))
        crash.address = address if name in ("SIGSEGV", "SIGBUS") else None
        return crash


def handlers(where: Location) -> Path:
    """The library that reports a child's last place."""
    return build(Toolkit(), [INCLUDE / "last_words.cpp"], where)


def demangled(symbol: str) -> str:
    return _tool("c++filt", "--no-params", symbol).strip() or symbol


class _Process:
    def __init__(self, serve: Callable[[Any], Any], library: Path) -> None:
        self.parent = os.getpid()
        self.printed, self.last_words = (tempfile.TemporaryFile("w+b", 0) for _ in range(2))  # noqa: SIM115
        self.pipe, theirs = Pipe()
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", DeprecationWarning)  # of threads, which it never meets
            self.pid = os.fork()
        if self.pid == 0:
            self._live(serve, library, theirs)
        theirs.close()
        files = (self.pipe, self.printed, self.last_words)
        self.end = weakref.finalize(self, _end, self.parent, self.pid, files)

    def _live(self, serve: Callable[[Any], Any], library: Path, pipe: Connection) -> NoReturn:
        try:
            self.pipe.close()
            signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent hears it, and ends this one
            for number in (1, 2):
                os.dup2(self.printed.fileno(), number)
            sys.stdout = sys.stderr = open(1, "w", 1, "utf-8", "replace", closefd=False)  # noqa: SIM115
            native = ctypes.CDLL(str(library))
            native.opkit_report_signals(self.last_words.fileno())
            while True:
                request, seconds = pipe.recv()
                signal.setitimer(signal.ITIMER_PROF, seconds)
                reply: tuple[Exception | None, Any]
                try:
                    reply = None, serve(request)
                except OpkitError as error:
                    reply = error, None
                except Exception:
                    reply = RuntimeError(f"in a child process:\n{traceback.format_exc()}"), None
                signal.setitimer(signal.ITIMER_PROF, 0)
                native.fflush(None)
                _send(pipe, reply)
        except EOFError:
            pass
        except BaseException:
            traceback.print_exc()
        finally:
            os._exit(0)


def _send(pipe: Connection, reply: object) -> None:
    """Large arrays follow the pickle as they are, which saves copying them in and out of it."""
    large: list[memoryview] = []

    def stays_inside(buffer: pickle.PickleBuffer) -> bool:
        if len(buffer.raw()) < _LARGE:
            return True
        large.append(buffer.raw())
        return False

    pipe.send((pickle.dumps(reply, 5, buffer_callback=stays_inside), list(map(len, large))))
    for rest in large:
        while rest:
            rest = rest[os.write(pipe.fileno(), rest) :]


def _receive(pipe: Connection) -> Any:
    pickled, sizes = pipe.recv()
    large = [np.empty(size, np.uint8).data for size in sizes]  # NumPy asks for huge pages
    for rest in large:
        while rest:
            if not (count := os.readv(pipe.fileno(), [rest])):
                raise EOFError
            rest = rest[count:]
    return pickle.loads(pickled, buffers=large)


def _end(parent: int, pid: int, files: tuple[Connection | IO[bytes], ...]) -> int:
    for file in files:
        file.close()
    if os.getpid() == parent:
        with suppress(ProcessLookupError, ChildProcessError):
            os.kill(pid, signal.SIGKILL)
            return os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
    return 0


def _take(file: IO[bytes]) -> str:
    if written := os.pread(file.fileno(), _MOST_PRINTED, 0):
        file.truncate(file.seek(0))
    return written.decode(errors="replace")


def _lines(frames: list[str]) -> Iterator[Location]:
    """The operator's own lines among those of a stack, from the innermost out."""
    offsets: dict[str, list[str]] = {}
    for offset, _, library in (frame.partition(" ") for frame in frames):
        if Path(library).parent == cache.current().folder:
            offsets.setdefault(library, []).append(offset)
    for library, wanted in offsets.items():
        foreign = (INCLUDE, Path(library).parent, Path("/usr/include"))
        text = _tool("addr2line", "--inlines", "--exe", library, *wanted)
        for name, line in re.findall(r"^(/.+):([1-9]\d*)", text, re.MULTILINE):
            if not any(map((file := Path(normpath(name))).is_relative_to, foreign)):
                yield Location(file, int(line))


@lru_cache(maxsize=64)
def _tool(name: str, *arguments: str) -> str:
    """The output of one of the binutils, which come with g++."""
    if not (path := shutil.which(name)):
        return ""
    return os.fsdecode(subprocess.run([path, *arguments], capture_output=True).stdout)
