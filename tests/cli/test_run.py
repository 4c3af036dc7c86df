"""`opkit run`."""

import shutil
from pathlib import Path

import numpy as np
import pytest

from tests.editing import edit


@pytest.fixture
def run(cli):
    np.save("x.npy", np.arange(6, dtype=np.float16).reshape(2, 3))
    np.save("lengths.npy", np.array([3, 2]))
    usual = {
        "x": "--input=x=x.npy",
        "lengths": "--input=seq_lengths=lengths.npy",
        "attr": "--attr=seq_dim=1",
        "out": "--out=out",
    }
    return lambda **changes: cli("run", "reverse_sequence", *(usual | changes).values())


@pytest.mark.parametrize(
    ("prepare", "changes", "says"),
    [
        (lambda: Path("x.npy").write_text("1,2,3"), {}, "x.npy is not a whole .npy file"),
        (lambda: Path("x.npy").write_bytes(b""), {}, "not a whole .npy file"),
        (
            lambda: Path("x.npy").write_bytes(Path("x.npy").read_bytes()[:-1]),
            {},
            "not a whole .npy",
        ),
        (lambda: np.save("x.npy", np.array([{}])), {}, "not a whole .npy file of numbers"),
        (lambda: np.savez("x", np.ones(3)), {"x": "--input=x=x.npz"}, "not a whole .npy"),
        (
            lambda: np.save("lengths.npy", [4, 0]),
            {},
            "seq_lengths[0] is 4, but must be from 0 to 3",
        ),
        (lambda: np.save("x.npy", np.ones((2, 3), np.uint64)), {}, "x is u64"),
        (None, {"x": "--input=x=absent.npy"}, "No such file"),
        (None, {"x": "--input=x.npy"}, "NAME=VALUE"),
        (None, {"attr": "--attr=seq_dim=one"}, "has type int"),
        (None, {"attr": "--attr=seqdim=1"}, "did you mean seq_dim"),
        (
            lambda: shutil.copy("x.npy", "y.npy"),
            {"x": "--input=x=y.npy", "out": "--out=."},
            "is the input x",
        ),
    ],
)
def test_run_refuses_bad_input_and_writes_nothing(prepare, changes, says, run):
    if prepare:
        prepare()
    done = run(**changes)
    assert (done.code, Path("out").exists()) == (2, False)
    assert says in done.err


def test_run_names_an_output_file_that_it_did_not_write(run):
    assert run().err == ""
    (written,) = Path().glob("*/y.npy")
    written.with_name("y.1.npy").touch()
    assert "y.1.npy is not from this launch" in run().err


def test_run_takes_an_empty_tensor(run):
    np.save("x.npy", np.empty((2, 3, 0), np.float16))
    assert run().code == 0
    assert np.load("out/y.npy").shape == (2, 3, 0)


def test_run_prefers_the_operator_here_and_writes_nothing_after_an_error(run, new):
    assert "the library's" in run(out="--out=fine").out
    edit(new("reverse_sequence") / "kernel.py", "batches.free(lengths)", "pass")
    done = run()
    assert (done.code, "queue-misuse" in done.out, Path("out").exists()) == (1, True, False)
    assert "y.npy is not from this launch" in run(out="--out=fine").err
