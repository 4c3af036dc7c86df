"""Building and caching C++, and running it in a child process."""

import ctypes
import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

from opkit.ascendc.child import Child, Crash
from opkit.ascendc.compiling.compiler import Toolkit, build
from opkit.spec.errors import InputError, KernelError, UnsupportedError
from opkit.spec.findings import Location
from tests.editing import write
from tests.sharing import share_the_cache

HERE = Location(Path("op.cpp"))


@pytest.fixture(autouse=True)
def _one_cache(_private_surroundings, tmp_path_factory, monkeypatch):
    share_the_cache(tmp_path_factory, monkeypatch)


def answer(library):
    with Child(lambda _: ctypes.CDLL(str(library)).answer(), "it", HERE) as child:
        return child.call(None, 5)


def test_a_build_follows_the_contents_of_every_header(tmp_path, monkeypatch):
    log, folder = tmp_path / "runs", tmp_path / "a $dir #1 算子\u3000库"
    wrapper = (
        write(
            tmp_path,
            {"cxx": f'#!/bin/sh\necho >> "{log}"\nexec {os.environ.get("CXX", "g++")} "$@"\n'},
        )
        / "cxx"
    )
    wrapper.chmod(0o755)
    source = '#include "n.h"\nextern "C" int answer() { return N + M; }\n'
    write(folder, {"a.cpp": source, "far/n.h": "#define N 1", "prelude.h": "#define M 10\n"})

    def built():
        log.write_text("")
        with monkeypatch.context() as patch, ThreadPoolExecutor(3) as pool:
            patch.setenv("CXX", str(wrapper))
            arguments = Toolkit(folder / "prelude.h"), [folder / "a.cpp"], HERE, [folder / "far"]
            (library,) = set(pool.map(lambda _: build(*arguments), range(3)))
        return answer(library), len(log.read_text())

    assert built() == (11, 3)  # the prelude, the source and the link, once for three threads
    write(folder, {"far/n.h": "#define N 1"})
    assert built() == (11, 0)
    write(folder, {"far/n.h": "#define N 2"})
    assert built() == (12, 2)
    write(folder, {"prelude.h": "#define M 20\n"})
    assert built() == (22, 3)
    write(folder, {"n.h": "#define N 3"})
    assert built() == (23, 2)


@pytest.mark.parametrize(
    ("text", "lacks"),
    [
        ("namespace AscendC {} int x = AscendC::Fft(1);", "AscendC::Fft"),
        ("namespace gert { struct C {}; } int x = gert::C().Peek();", "gert::C::Peek"),
        ("int x = Fft(1);", "Fft"),
        ('#include "lib/fft.h"', "the header lib/fft.h"),
        ("namespace AscendC {} int x = AscendC::Subs(1);", "AscendC::Subs"),
        ("namespace AscendC {} int x = AscendC::Mulss(1);", None),
        ("namespace AscendC { struct Q {}; } int x = AscendC::Q().Enque();", None),
        ("int x = DataCopyPda(1);", None),
        ("int x = SetBlokDim(1);", None),
        ("OpkitDefaultTiling x;", None),
        ("int length; int x = lenght;", None),
        ("int MyHelper(); int x = MyHelpr();", None),
        ('#include "my_tilling.h"', None),
        ("int x = 1", None),
    ],
)
def test_what_opkit_lacks_is_told_from_the_users_own_error(tmp_path, text, lacks):
    source = write(tmp_path, {"a.cpp": f"\n{text}\n", "my_tiling.h": ""}) / "a.cpp"
    with pytest.raises(UnsupportedError if lacks else KernelError) as caught:
        build(Toolkit(), [source], HERE)
    if lacks:
        assert str(caught.value).startswith(f"a.cpp:2: opkit does not model {lacks}")
    else:
        (finding,) = caught.value.findings
        assert (finding.rule, finding.location) == ("compile-error", (source, 2))


def test_a_child_keeps_its_state_until_it_dies(capsys):
    calls = []

    def serve(request):
        calls.append(request)
        if request == "refuse":
            raise InputError("no", HERE)
        if request == "exit":
            os._exit(3)
        os.write(1, b"printed\n")
        return len(calls)

    with Child(serve, "the host", HERE) as child:
        assert [child.call("count", 5), child.call("count", 5)] == [1, 2]
        with pytest.raises(InputError) as refusal:
            child.call("refuse", 5)
        with pytest.raises(Crash, match=r"the host ends its process \(exit status 3\)"):
            child.call("exit", 5)
        assert child.call("count", 5) == 1
    assert (calls, refusal.value.location) == ([], HERE)
    assert capsys.readouterr().out == "printed\n" * 3


def test_large_and_small_arrays_come_back_whole_and_writable():
    def serve(sizes):
        return [np.arange(size, dtype=np.int32) for size in sizes]

    with Child(serve, "the kernel", HERE) as child:
        for sizes in ([1_000_003, 0, 5, 16_384], [16_383]):
            for array, expected in zip(child.call(sizes, 5), serve(sizes), strict=True):
                assert array.flags.writeable
                assert np.array_equal(array, expected)
