"""C++ sources to a shared library, compiled only when something that they read has changed."""

from __future__ import annotations

import os
import re
import shlex
import shutil
import subprocess
import time
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from opkit.ascendc.compiling import cache
from opkit.ascendc.compiling.diagnosis import diagnose
from opkit.spec.errors import UnsupportedError
from opkit.spec.findings import Location
from opkit.system import records
from opkit.system.records import digest

INCLUDE = Path(__file__).resolve().parents[1] / "include"
_FLAGS = ("-std=c++17", "-fPIC", "-g1", "-w", "-Wfatal-errors", "-pipe")
_COMPILE_SECONDS = 600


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
    written = cache.current().written
    own = written(generated or {})
    forwards = {name: f"#include <{to}>\n" if to else "" for name, to in toolkit.headers.items()}
    shared = [*_FLAGS, *toolkit.flags, f"-I{INCLUDE}", f"-I{written(toolkit.generated)}"]
    flags = [*shared, *(f"-I{each}" for each in (own, *includes, written(forwards)))]
    flags += (f"-D{each}" for each in defines)
    earlier = ""
    if toolkit.prelude:
        text = f'#include "{toolkit.prelude}"\n'
        stub = written({"prelude.h": text}, [shared, _identity()]) / "prelude.h"
        output = stub.with_name("prelude.h.gch")
        earlier = _compile([*shared, "-x", "c++-header"], stub, where, "", output).digest
        flags += ["-include", str(stub)]
    paths = [own / source for source in sources]
    # A new file can hide a header that an unchanged source found further along the path.
    earlier += digest([_names(each) for each in (*includes, *(path.parent for path in paths))])
    if len(paths) == 1:
        return [_compile(flags, paths[0], where, earlier)]
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        return list(pool.map(lambda path: _compile(flags, path, where, earlier), paths))


def link(objects: Sequence[Object], where: Location) -> Path:
    kept = cache.current()
    with kept.making(library := kept.folder / f"{digest([each.digest for each in objects])}.so"):
        if not kept.is_intact(library):
            paths = [str(each.path) for each in objects]
            options = ["-shared", "-Wl,-z,lazy", "-Wl,-Bsymbolic"]
            _run(lambda output: [*options, *paths, "-o", output], library, where)
            kept.seal(library)
    return library


def _compile(
    flags: list[str], source: Path, where: Location, earlier: str, output: Path | None = None
) -> Object:
    """`earlier` stands for the inputs that the compiler will not list.

    An object is named after all that went into it, so one that a run has yet to link stays as it is
    when another run compiles an edited source.
    """
    kept, key = cache.current(), digest([_identity(), flags, str(source)])

    def made_from(inputs: object) -> Object:
        name = digest([key, earlier, inputs])
        return Object(output or kept.folder / f"{name}.o", name)

    with kept.making(record := (output or kept.folder / key).with_suffix(".json")):
        with suppress(OSError):
            if files := records.load(record):
                now = {name: cache.state(name, known) for name, known in files.items()}
                made = made_from(_contents(now))
                if _contents(now) == _contents(files) and kept.is_intact(made.path):
                    records.save(record, now) if now != files else record.touch()
                    return made
        record.unlink(missing_ok=True)
        # The compiler of a killed run may still be writing, so these names are this run's own.
        draft, listing = (record.with_suffix(f".{os.getpid()}.{end}") for end in "od")
        started = time.time_ns()
        options = [*flags, "-MMD", "-MT", "x", "-MF", str(listing), "-c", str(source)]
        try:
            _run(lambda partial: [*options, "-o", partial], draft, where)
            names = _dependencies(os.fsdecode(listing.read_bytes()))
        finally:
            listing.unlink(missing_ok=True)
        files = {name: cache.state(name) for name in names}
        was_saved_meanwhile = any(Path(name).stat().st_mtime_ns > started for name in names)
        made = made_from(started if was_saved_meanwhile else _contents(files))
        kept.use(made.path)
        kept.seal(draft.replace(made.path))
        if not was_saved_meanwhile:
            records.save(record, files)
        return made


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
            said = done.stderr.decode(errors="replace")
            raise diagnose(said, (INCLUDE, cache.current().folder), where)
        partial.replace(output)
    except subprocess.TimeoutExpired:
        raise UnsupportedError(f"the compiler did not end within {_COMPILE_SECONDS} s") from None
    except OSError as error:
        raise UnsupportedError(f"cannot run the C++ compiler: {error}") from None
    finally:
        partial.unlink(missing_ok=True)


def _compiler() -> list[str]:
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
    words = re.findall(r"(?:\\.|[^\s\\])+", rule.replace("\\\n", " "), re.ASCII)[1:]
    return [re.sub(r"\\([ #])|\$(\$)", r"\1\2", word) for word in words]


def _contents(files: Mapping[str, list[str]]) -> list[str]:
    return [digest for _, digest in files.values()]


def _names(folder: Path) -> list[str]:
    return sorted(path.name for path in folder.glob("*.h*"))
