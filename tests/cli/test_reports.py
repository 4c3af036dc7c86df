"""Report formats, completion, and running at scale."""

import json
import os
import signal
import subprocess
import sys
import time
from html.parser import HTMLParser
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest

from opkit.spec.dtypes import DType
from opkit.testing.values.compare import compare
from tests.editing import edit

OPKIT = [sys.executable, "-m", "opkit"]


HOSTILE = "<script>alert(1)</script> ]]> [/red] \x1b[2J \x00 \ufffe 算子"


@pytest.fixture
def hostile(new):
    folder = new()
    edit(folder / "kernel.py", "source.free(a)", f"source.free(a); assert n != 3, {HOSTILE!r}")
    edit(folder / "test_my_op.py", '"by_hand"', '"<b>&by_hand"')
    edit(folder / "kernel.py", "t.alpha, n)", "t.alpha, min(n, 200))")
    return "test", "--dtype", "f16", "-k", "by_hand or odd_tail or empty-"


def test_junit_counts_agree_and_users_text_stays_text(hostile, cli):
    done = cli(*hostile, "--format", "junit")
    root = ElementTree.fromstring(done.out)
    assert (done.code, root.get("tests"), root.get("failures")) == (1, "4", "2")
    case = root.find(".//testcase[@name='<b>&by_hand-f16']")
    assert "<script>alert(1)</script> ]]>" in case.find("failure").text
    assert "算子" in case.find("failure").get("message")


def test_html_is_one_file_in_which_users_text_stays_text(hostile, cli):
    done = cli(*hostile, "--output", "report.html")
    tags, text = [], []
    parser = HTMLParser()
    parser.handle_starttag = lambda tag, attributes: tags.extend([tag, *dict(attributes)])
    parser.handle_data = text.append
    parser.feed(Path("report.html").read_text())
    assert not {"script", "b", "link", "src", "href"} & set(tags)
    assert "<script>alert(1)</script>" in "".join(text)
    assert "31 of 231 elements of y differ" in "".join(text)
    assert (done.code, "2 failed" in done.out) == (1, True)


def test_output_takes_its_format_from_its_name_and_spares_source_files(new, cli):
    kernel = new() / "kernel.py"
    cli("test", "-k", "by_hand", "--output", "out/r.json")
    assert len(json.loads(Path("out/r.json").read_text())["cases"]) == 2
    assert cli("test", "--output", kernel).code == 2
    assert "@kernel" in kernel.read_text()


@pytest.mark.parametrize("name", ["r.json", "r.xml", "r.html", "r.txt"])
def test_output_replaces_an_earlier_report_and_nothing_else(name, new, cli):
    new()
    command, mine = ("test", "-k", "by_hand", "--output", name), '{"op": "MyOp", "seed": 1}'
    assert (cli(*command).code, cli(*command).code) == (0, 0)
    Path(name).write_text(mine)
    assert (cli(*command).code, Path(name).read_text()) == (2, mine)


def test_the_map_shows_where_mismatches_lie():
    expected = np.zeros((12, 96), np.int32)
    actual = expected.copy()
    actual[:, -2:] = actual[0, 0] = 1
    cells = np.array(compare("y", actual, expected, DType.i32, None).map.cells)
    assert (cells.shape, cells[0, 0], set(cells[:, -1]), cells.sum()) == ((6, 48), 0.25, {1}, 6.25)


def test_piped_and_no_color_output_has_no_colour(new):
    new()
    command = [*OPKIT, "test", "-k", "by_hand"]
    piped = subprocess.run(
        command, capture_output=True, check=True, env=os.environ | {"PYTHONIOENCODING": "ascii"}
    )
    assert (b"\x1b" in piped.stdout, b"2 passed" in piped.stdout) == (False, True)
    for extra, coloured in (({}, True), ({"NO_COLOR": "1"}, False)):
        forced = subprocess.run(
            command,
            capture_output=True,
            check=True,
            env=os.environ | {"FORCE_COLOR": "1", "TERM": "xterm"} | extra,
        )
        assert (b"32m" in forced.stdout) == coloured


@pytest.mark.parametrize(
    ("typed", "offered"),
    [("test my", "my_op"), ("tile rev", "reverse_sequence"), ("test --dtype bf", "bf16")],
)
def test_the_shell_completes_operators_and_dtypes(typed, offered, new):
    new()
    words = {
        "_OPKIT_COMPLETE": "complete_bash",
        "COMP_WORDS": f"opkit {typed}",
        "COMP_CWORD": str(len(typed.split())),
    }
    assert subprocess.run(
        OPKIT, env=os.environ | words, capture_output=True, text=True, check=True
    ).stdout.split() == [offered]


def results(*arguments):
    done = subprocess.run(
        [*OPKIT, "test", "--format", "json", *arguments],
        capture_output=True,
        text=True,
        check=False,
    )
    assert "Traceback" not in done.stderr
    return [case | {"seconds": 0} for case in json.loads(done.stdout)["cases"]]


def test_any_number_of_jobs_gives_the_same_results(hostile):
    assert results("--dtype", "f16") == results("--dtype", "f16", "-j", "3")


def test_a_small_run_starts_no_pool(new, cli):
    edit(new() / "golden.py", "    return", "    print(__import__('os').getpid())\n    return")
    assert (
        cli("test", "-k", "by_hand", "-j", "2", "--format", "json").err.split()
        == [str(os.getpid())] * 2
    )


def test_shards_are_the_whole_run_between_them(new, cli):
    new(), new("add3")

    def ids(*shard):
        cases = cli(
            "test", "-k", "block or empty", "--dtype", "f16", "--format", "json", *shard
        ).json["cases"]
        return [(case["op"], case["id"]) for case in cases]

    assert sorted(case for n in (1, 2, 3) for case in ids("--shard", f"{n}/3")) == sorted(ids())
    assert cli("test", "--shard", "4/3").code == 2


def test_a_worker_that_dies_fails_only_its_own_case(new):
    edit(
        new() / "kernel.py",
        "    source = ",
        "    import os\n    if t.total == 7 * 33: os.kill(os.getpid(), 9)\n    source = ",
    )
    cases = results("--dtype", "f16", "-j", "2")
    assert [(c["id"], c["reason"]) for c in cases if c["status"] != "passed"] == [
        ("odd_tail-f16", "the process that ran this case died")
    ]
    assert len(cases) > 20


@pytest.mark.parametrize("jobs", ["1", "2"])
def test_ctrl_c_prints_what_finished_and_leaves_no_process(jobs, new):
    stall = "    while t.total == 2_500_003: open('stalled', 'w').close()"
    folder = new()
    edit(folder / "kernel.py", "    source = ", f"{stall}\n    source = ")
    edit(
        folder / "test_my_op.py",
        "CASES = [",
        "CASES = [*(Case(f'c{n}', x=(n,)) for n in range(12)),",
    )
    command = [*OPKIT, "test", "--dtype", "f16", "-j", jobs]
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, start_new_session=True
    ) as process:
        while not Path("stalled").exists():
            assert process.poll() is None
            time.sleep(0.02)
        os.killpg(process.pid, signal.SIGINT)
        out, err = process.communicate()
    assert (process.returncode, err) == (130, "")
    assert "✓ c0" in out
    assert "the run was interrupted" in out
    with pytest.raises(ProcessLookupError):
        os.killpg(process.pid, 0)
