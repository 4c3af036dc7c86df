import ctypes
import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from opkit.ascendc.compiling.compiler import Toolkit, build
from opkit.spec.errors import KernelError, UnsupportedError
from opkit.spec.findings import Location
from tests.editing import write
from tests.sharing import share_the_cache

HERE = Location(Path("op.cpp"))


@pytest.fixture(autouse=True)
def _one_cache(_private_surroundings, tmp_path_factory, monkeypatch):
    share_the_cache(tmp_path_factory, monkeypatch)


def answer(library):
    return ctypes.CDLL(str(library)).answer()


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
