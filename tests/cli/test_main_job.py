"""`new`, `check`, `build`, `test` and `run`, as a user meets them."""

import json
import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest

from opkit.readers.discovery import library
from opkit.scaffold import templates
from tests.editing import edit, line_of


def steady(text):
    return re.sub(r" +\n", "\n", re.sub(r"\d+\.\d\d s\b", "0.00 s", text))


@pytest.mark.snapshot
def test_the_main_job(cli, snapshot):
    transcript = ""
    for command in ("new reverse_sequence", "check", "build", "test --dtype f16"):
        done = cli(*command.split())
        assert done.code == 0
        transcript += f"$ opkit {command}\n{done.out}\n"
    assert max(map(len, transcript.splitlines())) <= 80
    snapshot("tests/snapshots/main_job.txt", steady(transcript))


@pytest.mark.snapshot
def test_the_report_of_a_broken_operator(add3, cli, snapshot):
    folder = add3
    edit(folder / "kernel.py", "core.output_queue", "core.input_queue")
    edit(folder / "kernel.py", "t.const_bias, n)", "t.const_bias, n - n % 2)")
    edit(folder / "kernel.py", "right.load(x2", "right.load(x1")
    reports = cli("check").out + "\n" + cli("test", "--dtype", "f32", "-k", "by_hand or key0").out
    assert max(map(len, reports.splitlines())) <= 80
    snapshot("tests/snapshots/broken.txt", steady(reports))


@pytest.mark.parametrize("template", templates())
def test_every_scaffold_passes_untouched_and_shows_where_to_edit(template, cli):
    assert cli("new", "mine", "--template", template).code == 0
    assert cli("check", "--strict").code == 0
    for soc in ("ascend910b", "ascend950"):
        assert cli("test", "--strict", "--soc", soc).code == 0
    assert {"EDIT" in file.read_text() for file in Path("ops/mine").iterdir()} == {True}


def test_the_library_is_consistent_and_passes_on_950(cli):
    assert cli("check", "--strict", *library()).code == 0
    done = cli(
        "test", "--strict", "--soc", "950", "--dtype", "f16,u8", "--dtype", "c64", *library()
    )
    assert done.code == 0
    assert "the library's" in done.out


def test_new_leaves_the_same_package_alone_and_never_overwrites_an_edit(cli):
    assert "from the library's add3" in cli("new", "add3").out
    again = cli("new", "add3")
    assert (again.code, "already holds" in again.out) == (0, True)
    edit(Path("ops/add3/compute.py"), "x1 + x2", "x1 - x2")
    refused = cli("new", "add3")
    assert (refused.code, "differs in compute.py" in refused.err) == (2, True)
    assert "x1 - x2" in Path("ops/add3/compute.py").read_text()


def test_a_template_wins_over_the_library(cli):
    cli("new", "add3", "--template", "reduce", "--dir", "some where/算子")
    assert "reduce_rows" in Path("some where/算子/add3/op.toml").read_text()
    assert cli("test", "add3", "-k", "by_hand").code == 0


def test_new_leaves_nothing_behind_if_it_cannot_finish(cli, monkeypatch):
    real = Path.write_bytes

    def fill_up(path, *args, **kwargs):
        if path.name == "op.toml":
            raise OSError(28, "No space left on device")
        return real(path, *args, **kwargs)

    monkeypatch.setattr(Path, "write_bytes", fill_up)
    done = cli("new", "mine")
    assert (done.code, "No space left" in done.err) == (2, True)
    assert list(Path("ops").iterdir()) == []


@pytest.mark.parametrize(
    ("command", "says"),
    [
        ("new ../escape", "snake_case"),
        ("new MyOp", "snake_case"),
        ("new a --template reduse", "did you mean reduce"),
        ("check missing/folder", "does not exist"),
        ("test my_po", "did you mean my_op"),
        ("test --dtype flaot16", "did you mean f16"),
        ("test --dtype bf16", "choose from f16 or f32"),
        ("test --soc ascend951", "did you mean ascend950"),
        ("test --soc ascend910_93", "is not a SoC of my_op"),
        ("test -k nothing", "no case of my_op is selected"),
        ("explain missing-sink", "did you mean missing-sync"),
        ("build --out ops/my_op/op.toml", "cannot write"),
    ],
)
def test_a_bad_argument_exits_2_with_one_message(command, says, new, cli):
    new()
    done = cli(*command.split())
    assert (done.code, done.out) == (2, "")
    assert says in done.err


@pytest.mark.parametrize("command", ["list", "check", "build", "test"])
def test_finding_nothing_exits_2(command, cli):
    assert cli(command).code == 2


def test_what_git_ignores_is_skipped_unless_it_is_named(new, cli):
    subprocess.run(["git", "init", "-q"], check=True)
    Path(".gitignore").write_text("scratch/\n")
    shutil.copytree(new(), "scratch/deep/copy")
    for arguments, path in (
        ([], "ops/my_op"),
        (["scratch"], "scratch/deep/copy"),
        (["ops/my_op/kernel.py"], "ops/my_op"),
    ):
        assert [op["path"] for op in cli("list", *arguments, "--format", "json").json["ops"]] == [
            path
        ]


def test_the_table_is_the_same_bytes_wherever_the_package_lies(new, cli):
    new("reverse_sequence")
    printed = cli("build", "--format", "json").json
    cli("build", "--out", "other", library()["reverse_sequence"].path)
    here, there = (
        Path(out, "reverse_sequence.dispatch.json").read_bytes() for out in ("build", "other")
    )
    assert here == there
    assert (json.loads(here)["format"], json.loads(here)["ops"]) == (1, printed["ops"])
    (table,) = printed["ops"]
    assert (len(table["signatures"]), len(table["keys"])) == (2 * 24, 20)
    assert table["signatures"][0]["tensors"]["x"] == {"dtype": "f16", "layout": "ND"}
    expected = {
        "axes": {"mode": "long", "width": 4, "address": 64},
        "struct": "LongTiling",
        "kernel": "reverse_long",
    }
    (key,) = (key for key in table["keys"] if key["key"] == 2 | 2 << 2 | 1 << 4)
    assert expected.items() <= key.items()


def test_no_table_is_written_for_an_inconsistent_operator(new, cli):
    new("sound")
    edit(new() / "op.toml", '"compute"', '"absent"')
    assert cli("build").code == 1
    assert [file.name for file in Path("build").glob("*.json")] == ["sound.dispatch.json"]


@pytest.mark.parametrize(
    ("file", "old", "new_text", "rule"),
    [
        ("op.toml", "[[variants]]", "[[variants]", "syntax-error"),
        ("kernel.py", "-> None:", "-> None", "syntax-error"),
        ("tiling.py", "@struct", "import absent\n@struct", "crash"),
        ("tiling.py", "return x.shape", "return x.shape[9]", "crash"),
        ("tiling.py", "split(host, x.size)", "split(host, x.size, 0)", "tiling-failed"),
        ("kernel.py", "source.free(a)", "raise SystemExit(0)", "crash"),
        ("golden.py", "return x * x * alpha", "return x @ [1]", "crash"),
        ("test_broken.py", 'Case("empty", x=(0, 4))', "Case(x=(0, 4))", "crash"),
        ("test_broken.py", "x=(0, 4)", "x=(1 << 20, 1 << 20)", "invalid-case"),
        ("test_broken.py", "x=(0, 4))", "x=(0, 4)).is_refused()", "invalid-case"),
        ("test_broken.py", "4.5]", "4.6]", "mismatch"),
    ],
)
def test_a_broken_operator_fails_at_its_line_and_does_not_stop_the_others(
    file, old, new_text, rule, new, cli
):
    new("sound")
    line = edit(new("broken") / file, old, new_text)
    done = cli(
        "test", "--dtype", "f32", "-k", "by_hand or empty", "--examples", "0", "--format", "json"
    )
    cases = done.json["cases"]
    assert {case["status"] for case in cases if case["op"] == "sound"} == {"passed"}
    found = {(f["rule"], f["file"], f["line"], f["op"]) for case in cases for f in case["findings"]}
    assert (found, done.code) == ({(rule, f"ops/broken/{file}", line, "broken")}, 1)


def test_an_operator_without_cases_does_not_pass(new, cli):
    (new() / "test_my_op.py").unlink()
    done = cli("test", "--examples", "0", "--format", "json")
    assert (done.code, done.json["cases"][0]["status"]) == (1, "unsupported")


def test_a_mismatch_names_the_worst_elements_their_ulps_and_who_wrote_them(add3, cli):
    kernel = add3 / "kernel.py"
    edit(kernel, "t.const_bias, n)", "t.const_bias + (core.index == 2), n)")
    (case,) = cli("test", "-k", "short_last_core-f32", "--format", "json").json["cases"]
    (mismatch,) = case["mismatches"]
    (worst,) = mismatch["worst"]
    assert (case["matched"], mismatch["wrong"], worst["index"], worst["core"]) == (
        False,
        1,
        [4096],
        2,
    )
    assert worst["line"] == line_of(kernel, "result.store")
    assert worst["ulps"] > 1000


def test_matched_is_the_comparison_alone_and_prints_stay_out_of_the_json(new, cli):
    edit(new() / "kernel.py", "source.free(a)", "print(a)")
    done = cli("test", "-k", "by_hand-f16", "--format", "json")
    (case,) = done.json["cases"]
    assert (case["status"], case["matched"], case["key"]) == ("failed", True, 0)
    assert "an input buffer: [ 1. -2.  3." in done.err


def test_the_seed_decides_the_data_whatever_else_is_selected(new, cli):
    edit(new() / "kernel.py", "vec.mul(", "vec.add(")

    def worst(*arguments):
        cases = cli("test", "--dtype", "f32", "--format", "json", *arguments).json["cases"]
        return next(case["mismatches"] for case in cases if case["id"] == "odd_tail-f32")

    assert (
        worst("-k", "odd_tail")
        == worst("-k", "odd_tail or by_hand")
        != worst("-k", "odd_tail", "--seed", "1")
    )


def test_after_a_timeout_the_operators_other_cases_are_skipped(new, cli):
    edit(new() / "kernel.py", "source.free(a)", "while True: pass")
    done = cli("test", "--timeout", "0.1", "--format", "json")
    first, *rest = done.json["cases"]
    assert (first["findings"][0]["rule"], {case["status"] for case in rest}, done.code) == (
        "timeout",
        {"skipped"},
        1,
    )


def test_users_text_stays_text_in_the_terminal(new, cli):
    edit(new() / "kernel.py", "source.free(a)", r"raise ValueError('[/bold] :smile: \x1b[2J')")
    assert r"ValueError: [/bold] :smile: \x1b[2J" in cli("test", "-k", "by_hand").out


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
