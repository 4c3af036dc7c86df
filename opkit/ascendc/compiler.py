"""C++ sources to a shared library, compiled only when something that they read has changed."""

from __future__ import annotations

import hashlib
import json
import os
import re
import shlex
import shutil
import subprocess
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from opkit.ascendc.diagnosis import diagnose
from opkit.spec.errors import InputError, UnsupportedError
from opkit.spec.findings import Location
from opkit.system.files import cache_folder, replacing

INCLUDE = Path(__file__).resolve().parent / "include"
_FLAGS = ("-std=c++17", "-fPIC", "-g1", "-w", "-Wfatal-errors", "-pipe")
_COMPILE_SECONDS = 600
_SETTLED_NS = 2_000_000_000
"""A file younger than this could change again and keep its time stamp."""


@dataclass(frozen=True)
class Toolkit:
    """What stands in for the vendor's toolkit, and is the same for every operator."""

    prelude: Path | None = None
    """A header that every source gets first. It is precompiled, once for each set of flags."""
    flags: tuple[str, ...] = ()
    """Options, among them every `-D` that the prelude tests."""
    headers: Mapping[str, str] = field(default_factory=dict)
    """Each of the vendor's include paths, and the header under INCLUDE that it means.

    The empty string means that the prelude has it all.
    """
    generated: Mapping[str, str] = field(default_factory=dict)
    """Text that the prelude includes, by name."""


class Object(NamedTuple):
    path: Path
    digest: str
    """Of everything that went into it."""


def build(
    toolkit: Toolkit,
    sources: Sequence[Path],
    where: Location,
    includes: Sequence[Path] = (),
    defines: Sequence[str] = (),
    generated: Mapping[str, str] | None = None,
) -> Path:
    """The shared library of some sources. Functions that they lack are looked up when called.

    `generated` is text by relative path: a source may be such a path, and an include may name one.
    Raises UnsupportedError for what opkit lacks, and KernelError for an error in the sources,
    at `where` if the compiler names no line of theirs.
    """
    return link(compile_all(toolkit, sources, where, includes, defines, generated), where)


def compile_all(
    toolkit: Toolkit,
    sources: Sequence[Path],
    where: Location,
    includes: Sequence[Path] = (),
    defines: Sequence[str] = (),
    generated: Mapping[str, str] | None = None,
) -> list[Object]:
    own = written(generated or {})
    forwards = {name: f"#include <{to}>\n" if to else "" for name, to in toolkit.headers.items()}
    shared = [*_FLAGS, *toolkit.flags, f"-I{INCLUDE}", f"-I{written(toolkit.generated)}"]
    flags = [*shared, *(f"-I{each}" for each in (own, *includes, written(forwards)))]
    flags += (f"-D{each}" for each in defines)
    earlier = ""
    if toolkit.prelude:
        stub = written({"prelude.h": f'#include "{toolkit.prelude}"\n'}, shared) / "prelude.h"
        output = stub.with_name("prelude.h.gch")
        earlier = _compile([*shared, "-x", "c++-header"], stub, where, "", output).digest
        flags += ["-include", str(stub)]
    paths = [own / source for source in sources]
    # A new file can hide a header that an unchanged source found further along the path.
    earlier += _digest([_names(each) for each in (*includes, *(path.parent for path in paths))])
    if len(paths) == 1:
        return [_compile(flags, paths[0], where, earlier)]
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        return list(pool.map(lambda path: _compile(flags, path, where, earlier), paths))


def link(objects: Sequence[Object], where: Location) -> Path:
    library = _folder() / f"{_digest([each.digest for each in objects])}.so"
    with _locked(library):
        if not library.exists():
            paths = [str(each.path) for each in objects]
            options = ["-shared", "-Wl,-z,lazy", "-Wl,-Bsymbolic"]
            _run(lambda output: [*options, *paths, "-o", output], library, where)
    return library


def _compile(
    flags: list[str], source: Path, where: Location, earlier: str, output: Path | None = None
) -> Object:
    """`earlier` stands for the inputs that the compiler will not list."""
    key = _digest([_identity(), flags, str(source)])
    output = output or _folder() / f"{key}.o"
    record, listing = output.with_suffix(".json"), output.with_suffix(".d")
    with _locked(output):
        with suppress(OSError, ValueError):
            before, files = json.loads(record.read_bytes())
            now = {name: _state(name, known) for name, known in files.items()}
            if before == earlier and output.exists() and _contents(now) == _contents(files):
                if now != files:
                    _save(record, [earlier, now])
                return Object(output, _digest([key, earlier, _contents(now)]))
        record.unlink(missing_ok=True)
        started = time.time_ns()
        options = [*flags, "-MMD", "-MT", "x", "-MF", str(listing), "-c", str(source)]
        _run(lambda partial: [*options, "-o", partial], output, where)
        names = _dependencies(os.fsdecode(listing.read_bytes()))
        listing.unlink()
        files = {name: _state(name) for name in names}
        if any(Path(name).stat().st_mtime_ns > started for name in names):
            return Object(output, _digest([key, started]))  # saved meanwhile: good for this once
        _save(record, [earlier, files])
        return Object(output, _digest([key, earlier, _contents(files)]))


def _run(options: Callable[[str], list[str]], output: Path, where: Location) -> None:
    partial = output.with_name(f".{output.name}.{os.getpid()}.partial")
    try:
        done = subprocess.run(
            [*_compiler(), *options(str(partial))],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            env=os.environ | {"LC_ALL": "C"},
            timeout=_COMPILE_SECONDS,
        )
        if done.returncode:
            raise diagnose(done.stderr.decode(errors="replace"), (INCLUDE, _folder()), where)
        partial.replace(output)
    except subprocess.TimeoutExpired:
        raise UnsupportedError(f"the compiler did not end within {_COMPILE_SECONDS} s") from None
    except OSError as error:
        raise UnsupportedError(f"cannot run the C++ compiler: {error}") from None
    finally:
        partial.unlink(missing_ok=True)


def _compiler() -> list[str]:
    if not hasattr(os, "fork"):
        raise UnsupportedError("running Ascend C needs Linux; on Windows, use WSL")
    try:
        name, *options = shlex.split(os.environ.get("CXX", "")) or ["g++"]
    except ValueError as error:
        raise UnsupportedError(f"CXX is not a command: {error}") from None
    if (path := shutil.which(name)) is None:
        raise UnsupportedError(
            f"Ascend C needs a C++17 compiler, and `{name}` was not found;"
            " install g++, or name another in CXX"
        )
    return [path, *options]


def _identity() -> list[object]:
    status = Path((command := _compiler())[0]).stat()
    return [command, status.st_size, status.st_mtime_ns]


def _dependencies(rule: str) -> list[str]:
    """The files of a make rule."""
    words = re.findall(r"(?:\\.|[^\s\\])+", rule.replace("\\\n", " "))[1:]
    return [re.sub(r"\\([ #])|\$(\$)", r"\1\2", word) for word in words]


def _state(name: str, known: list[str] | None = None) -> list[str]:
    """A file's stamp and the digest of its contents, which is read only if the stamp is new."""
    status = Path(name).stat()
    stamp = f"{status.st_size} {status.st_ctime_ns} {status.st_ino}"
    if known and known[0] == stamp:
        return known
    is_settled = time.time_ns() - status.st_ctime_ns > _SETTLED_NS
    return [stamp if is_settled else "", hashlib.sha256(Path(name).read_bytes()).hexdigest()]


def _contents(files: Mapping[str, list[str]]) -> list[str]:
    return [digest for _, digest in files.values()]


def _names(folder: Path) -> list[str]:
    return sorted(path.name for path in folder.glob("*.h*"))


def _digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value).encode()).hexdigest()[:32]


def _folder() -> Path:
    return cache_folder().absolute() / "ascendc"


def written(texts: Mapping[str, str], variant: Iterable[str] = ()) -> Path:
    """A folder of the cache with these files in it."""
    folder = _folder() / _digest([sorted(texts.items()), *variant, *(variant and _identity())])
    if not (whole := folder / ".whole").exists():
        with _locked(folder):
            if not whole.exists():
                for name, text in texts.items():
                    with replacing(folder / name) as file:
                        file.write(os.fsencode(text))
                _save(whole, [])
    return folder


def _save(path: Path, value: object) -> None:
    with replacing(path) as file:
        file.write(json.dumps(value).encode())


@contextmanager
def _locked(path: Path) -> Iterator[None]:
    """Whoever else wants to make the same file waits, and then finds it made."""
    _compiler()
    import fcntl

    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.with_name(f"{path.name}.lock").open("ab") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            try:
                yield
            finally:
                fcntl.flock(lock, fcntl.LOCK_UN)  # a process forked meanwhile holds the file open
    except (OSError, InputError) as error:
        raise UnsupportedError(
            f"cannot keep compiled code ({error}); set OPKIT_CACHE_DIR to a folder you can write"
        ) from None
