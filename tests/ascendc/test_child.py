import os
from pathlib import Path

import pytest

from opkit.ascendc.child import Child, Crash
from opkit.spec.errors import InputError
from opkit.spec.findings import Location
from tests.sharing import share_the_cache

HERE = Location(Path("op.cpp"))


@pytest.fixture(autouse=True)
def _one_cache(_private_surroundings, tmp_path_factory, monkeypatch):
    share_the_cache(tmp_path_factory, monkeypatch)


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

    child = Child(serve, "the host")
    assert [child.call("count", 5, HERE), child.call("count", 5, HERE)] == [1, 2]
    with pytest.raises(InputError) as refusal:
        child.call("refuse", 5, HERE)
    with pytest.raises(Crash, match=r"the host ends its process \(exit status 3\)"):
        child.call("exit", 5, HERE)
    assert child.call("count", 5, HERE) == 1
    assert (calls, refusal.value.location) == ([], HERE)
    assert capsys.readouterr().out == "printed\n" * 3


def test_a_request_and_an_answer_may_be_larger_than_a_pipe():
    request = os.urandom(1 << 20)
    assert Child(lambda data: data[::-1], "the host").call(request, 5, HERE) == request[::-1]


def test_a_child_does_not_keep_the_callers_pipes_open():
    reader, writer = os.pipe()
    os.set_blocking(reader, False)
    child = Child(abs, "the host")
    assert child.call(-1, 5, HERE) == 1
    os.close(writer)
    assert os.read(reader, 1) == b""
    os.close(reader)
