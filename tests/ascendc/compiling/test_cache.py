"""The cache of compiled code gives right results whatever happens to it, and stays small."""

import ctypes
import os
import subprocess
import sys
from pathlib import Path

import pytest

from opkit.ascendc.compiling import cache
from opkit.ascendc.compiling.compiler import Toolkit, build, compile_all, link
from opkit.spec.errors import UnsupportedError
from opkit.spec.findings import Location
from opkit.system import records
from tests.conftest import ROOT
from tests.editing import write

HERE = Location(Path("op.cpp"))
SOURCE = '#include "made.h"\n#include "n.h"\nextern "C" int answer() { return N + M + MADE; }\n'


@pytest.fixture
def sources(tmp_path, monkeypatch):
    monkeypatch.setenv("OPKIT_CACHE_DIR", str(tmp_path / "my 缓存"))
    files = {"a.cpp": SOURCE, "n.h": "#define N 1\n", "prelude.h": "#define M 10\n"}
    return write(tmp_path / "sources", files)


def objects(sources):
    toolkit, made = Toolkit(sources / "prelude.h"), {"made.h": "#define MADE 100\n"}
    return compile_all(toolkit, [sources / "a.cpp"], HERE, generated=made)


def answer(library):
    """From a copy, since a library that is loaded must not be damaged, and is not read again."""
    copy = Path(f"{len(list(Path().iterdir()))}.so").absolute()
    copy.write_bytes(library.read_bytes())
    return ctypes.CDLL(str(copy)).answer()


@pytest.mark.parametrize("suffix", [".o", ".so", ".gch", ".h", ".json", ".seal"])
def test_a_damaged_file_is_made_again(sources, suffix):
    library = link(objects(sources), HERE)
    for damage in (lambda data: data[: len(data) // 2], lambda data: data.replace(b"0", b"7")):
        damaged = {f: damage(f.read_bytes()) for f in library.parent.rglob(f"*{suffix}")}
        damaged = {file: data for file, data in damaged.items() if data != file.read_bytes()}
        assert damaged
        for file, data in damaged.items():
            file.write_bytes(data)
        assert answer(link(objects(sources), HERE)) == 111
        assert all(file.read_bytes() != data for file, data in damaged.items())


def test_a_record_that_has_lost_a_header_is_not_believed(sources):
    folder = link(objects(sources), HERE).parent
    (record,) = folder.glob("*.json")
    record.write_text(record.read_text().replace("n.h", "old.h"))
    write(sources, {"old.h": "#define N 1\n", "n.h": "#define N 2\n"})
    assert records.load(record) is None
    assert answer(link(objects(sources), HERE)) == 112


def test_an_object_stays_as_it_was_when_an_edited_source_is_compiled(sources):
    before = objects(sources)
    write(sources, {"n.h": "#define N 2\n"})
    after = objects(sources)
    assert [answer(link(each, HERE)) for each in (before, after)] == [111, 112]


def test_a_cache_that_cannot_be_written_is_done_without(sources, monkeypatch):
    monkeypatch.setenv("OPKIT_CACHE_DIR", str(sources / "n.h"))
    assert answer(link(objects(sources), HERE)) == 111


def test_a_limit_that_is_no_number_is_refused(monkeypatch):
    monkeypatch.setenv("OPKIT_CACHE_MIB", "2G")
    with pytest.raises(UnsupportedError, match="OPKIT_CACHE_MIB is a number"):
        build(Toolkit(), [Path("a.cpp")], HERE)


_RUN = """
import sys
from opkit.ascendc.compiling import cache

kept = cache.current()
for letter in sys.argv[1]:
    with kept.making(file := kept.folder / f"{letter * 32}.o"):
        if not kept.is_intact(file):
            file.write_bytes(letter.encode() * 1_000_000)
            kept.seal(file)
with kept.making(file):
    print(flush=True)
    sys.stdin.read()
"""


def test_the_longest_unused_go_first_but_never_from_under_a_live_run(monkeypatch):
    """Each entry takes a megabyte, and there is room for three."""
    monkeypatch.setenv("OPKIT_CACHE_MIB", "4")
    monkeypatch.setenv("PYTHONPATH", str(ROOT))

    def started(letters):
        pipe = subprocess.PIPE
        run = subprocess.Popen([sys.executable, "-c", _RUN, letters], stdin=pipe, stdout=pipe)
        assert run.stdout.readline()
        return run

    def left_by(letters):
        started(letters).communicate()
        files = Path(os.environ["OPKIT_CACHE_DIR"]).rglob("*.o")
        return "".join(sorted(file.name[0] for file in files))

    assert left_by("abca") == "abc"
    assert left_by("d") == "acd"
    with started("c") as live:
        assert left_by("ef01") == "01cef"
        live.kill()  # while it has the entry to itself
    assert left_by("c2") == "12c"


def test_the_size_is_measured_only_now_and_then(monkeypatch):
    measured = []
    monkeypatch.setenv("OPKIT_CACHE_MIB", "35")
    monkeypatch.setattr(cache.Cache, "_shrink_to", lambda *_: measured.append(number))
    for number in range(9):
        kept = cache.Cache(Path("kept"))  # as another run would
        (file := kept.folder / f"{number:032}.o").write_bytes(bytes(1 << 20))
        kept.seal(file)
    assert measured == [0, 4, 8]
