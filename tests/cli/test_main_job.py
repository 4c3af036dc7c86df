"""`new`, `check`, `build` and `test` in turn, and what all commands share."""

import json
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from opkit.readers.discovery import library
from opkit.scaffold import templates
from tests.editing import edit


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
