"""A forked process that runs an operator's C++, so that a signal or a hang is only a finding."""

from __future__ import annotations

import ctypes
import gc
import os
import pickle
import re
import select
import signal
import subprocess
import sys
import tempfile
import threading
import traceback
import warnings
import weakref
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from itertools import groupby
from operator import itemgetter
from pathlib import Path
from typing import IO, Any, Generic, NoReturn, TypeVar

from opkit.ascendc.compiling import cache
from opkit.ascendc.compiling.compiler import INCLUDE, Toolkit, build
from opkit.ascendc.lines import binutil, lines_of
from opkit.device.journal import located
from opkit.spec.errors import KernelError, OpkitError, UnsupportedError
from opkit.spec.findings import Finding, Location, Related

Q = TypeVar("Q")
A = TypeVar("A")
_PATIENCE = 20
"""The limit is on CPU time. Code that only waits is given this many times as long."""
_LONGEST_WAIT = 1e6
_MOST_PRINTED = 1 << 20
_UNDEFINED = re.compile(r"undefined symbol: (\w+)")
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

    `serve` sees memory as it was at the fork. It shares only the mappings that were made as shared,
    and the open `files`. Requests, answers and OpkitErrors cross by pickle. What the child prints
    comes out of this process's `sys.stdout`. Findings call it `who`, such as "the kernel".
    """

    def __init__(
        self, serve: Callable[[Q], A], who: str, files: Collection[IO[bytes]] = ()
    ) -> None:
        self._serve, self._who, self._files = serve, who, files
        self._process: _Process | None = None
        self._lock = threading.Lock()

    def close(self) -> None:
        if self._process:
            self._process.end()
        self._process = None

    def call(self, request: Q, seconds: float, where: Location) -> A:
        """Raises what `serve` raises, or Crash, which is at `where` if no line of C++ is known."""
        with self._lock:
            if self._process is None or self._process.parent != os.getpid():
                handlers = build(Toolkit(), [INCLUDE / "last_words.cpp"], where)
                self._process = _Process(self._serve, handlers, self._files)
            process = self._process
            try:
                process.send((request, min(seconds, _LONGEST_WAIT)))
                if not process.wait(min(seconds * _PATIENCE + 5, _LONGEST_WAIT)):
                    os.kill(process.pid, signal.SIGPROF)
                    raise EOFError
                error, answer = process.receive()
            except (EOFError, BrokenPipeError, pickle.UnpicklingError):
                self._process = None
                raise self._death(process, seconds, where) from None
            except BaseException:
                self.close()
                raise
            if printed := _take(process.printed):
                sys.stdout.write(printed)
        if error:
            raise error
        result: A = answer
        return result

    def _death(self, process: _Process, seconds: float, where: Location) -> OpkitError:
        process.wait(1)
        printed, words = _take(process.printed), _take(process.last_words).splitlines()
        status = process.end() or 0
        if missing := _UNDEFINED.search(printed):
            return UndefinedError(self._who, _demangled(missing[1]))
        sys.stdout.write(printed)
        number, address = map(int, words[0].split()) if words else (max(-status, 0), 0)
        place, *callers = [*dict.fromkeys(_lines(words[1:]))] or [where]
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


def load(library: Path, who: str) -> ctypes.PyDLL:
    """For `serve`. Functions are looked up when they are called, as dead code may name any."""
    try:
        return ctypes.PyDLL(str(library), os.RTLD_LAZY)
    except OSError as error:
        if missing := _UNDEFINED.search(str(error)):
            raise UndefinedError(who, _demangled(missing[1])) from None
        raise UnsupportedError(f"cannot load {who}'s compiled code: {error}") from None


class _Process:
    """Both processes have this object, each with its own ends of two pipes."""

    def __init__(
        self, serve: Callable[[Any], Any], handlers: Path, files: Collection[IO[bytes]]
    ) -> None:
        self.parent = os.getpid()
        self.printed, self.last_words = (tempfile.TemporaryFile("w+b", 0) for _ in range(2))  # noqa: SIM115
        down, up = _pipe(), _pipe()
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", DeprecationWarning)  # of threads, which it never meets
            self.pid = os.fork()
        incoming, outgoing = (up, down) if self.pid else (down, up)
        incoming[1].close()
        outgoing[0].close()
        self._in, self._out = incoming[0], outgoing[1]
        own = self._in, self._out, self.printed, self.last_words
        if self.pid == 0:
            self._live(serve, handlers, (*own, *files))
        self._poll = select.poll()
        self._poll.register(self._in, select.POLLIN)
        self.end = weakref.finalize(self, _end, self.parent, self.pid, own)

    def send(self, message: object) -> None:
        self._out.write(pickle.dumps(message, pickle.HIGHEST_PROTOCOL))
        self._out.flush()

    def wait(self, seconds: float) -> bool:
        """Whether the child answers or dies in that time."""
        return bool(self._poll.poll(1000 * seconds))

    def receive(self) -> Any:
        return pickle.load(self._in)

    def _live(
        self, serve: Callable[[Any], Any], handlers: Path, files: Collection[IO[bytes]]
    ) -> NoReturn:
        try:
            gc.freeze()  # a collection would touch, and so copy, all of the parent's objects
            signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent hears it, and ends this one
            for number in (1, 2):
                os.dup2(self.printed.fileno(), number)
            sys.stdout = sys.stderr = open(1, "w", 1, "utf-8", "replace", closefd=False)  # noqa: SIM115
            _close_all_but({0, 1, 2, *(file.fileno() for file in files)})
            native = ctypes.PyDLL(str(handlers))
            native.opkit_report_signals(self.last_words.fileno())
            while True:
                request, seconds = self.receive()
                signal.setitimer(signal.ITIMER_PROF, seconds)
                reply: tuple[Exception | None, Any]
                try:
                    reply = None, serve(request)
                except (OpkitError, MemoryError) as error:
                    reply = error, None
                except Exception:
                    reply = RuntimeError(f"in a child process:\n{traceback.format_exc()}"), None
                signal.setitimer(signal.ITIMER_PROF, 0)
                native.fflush(None)
                self.send(reply)
        except EOFError:
            pass
        except BaseException:
            traceback.print_exc()
        finally:
            os._exit(0)


def _pipe() -> tuple[IO[bytes], IO[bytes]]:
    reader, writer = os.pipe()
    return os.fdopen(reader, "rb"), os.fdopen(writer, "wb")


def _close_all_but(kept: set[int]) -> None:
    """A child lives long, and would keep the caller's pipes and sockets from ever closing."""
    for entry in list(Path("/proc/self/fd").glob("*")):
        if int(entry.name) not in kept:
            with suppress(OSError):  # the listing's own is gone
                os.close(int(entry.name))


def _end(parent: int, pid: int, files: tuple[IO[bytes], ...]) -> int:
    for file in files:
        with suppress(BrokenPipeError):
            file.close()
    if os.getpid() == parent:
        with suppress(ProcessLookupError, ChildProcessError):
            os.kill(pid, signal.SIGKILL)
            return os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
    return 0


def _take(file: IO[bytes]) -> str:
    if not (size := os.lseek(file.fileno(), 0, os.SEEK_END)):
        return ""
    written = os.pread(file.fileno(), min(size, _MOST_PRINTED), 0)
    file.truncate(file.seek(0))
    return written.decode(errors="replace")


def _lines(frames: list[str]) -> Iterator[Location]:
    """The operator's own lines among those of a stack, from the innermost out."""
    for library, its_frames in groupby((each.split(" ", 1) for each in frames), itemgetter(-1)):
        if Path(library).parent == cache.current().folder:
            with lines_of(Path(library)) as lines:
                sites = [lines.at(int(offset, 16)) for offset, _ in its_frames]
            yield from map(located, filter(None, sites))


def _demangled(symbol: str) -> str:
    done = subprocess.run([binutil("c++filt"), "--no-params", symbol], capture_output=True)
    return os.fsdecode(done.stdout).strip() or symbol
