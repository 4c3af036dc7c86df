import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests import mindspore_operator
from tests.editing import edit, write
from tests.repositories import add_operator, add_print, misread_attribute, tiling_of

OPKIT = [sys.executable, "-m", "opkit"]


def test_a_long_report_has_a_line_for_each_finding_and_a_summary_by_rule(
    tmp_path, cli, monkeypatch
):
    monkeypatch.setenv("COLUMNS", "200")
    operator = add_operator(tmp_path)
    line = misread_attribute(operator)
    for _ in range(50):
        add_print(operator)
    out = cli("check").out
    lines = out.splitlines()
    assert all("warning[debug-print]" in each for each in lines[:50])
    assert lines[50].startswith(f"activation/soft_cap/op_host/soft_cap_tiling.cpp:{line}: error[")
    assert re.search(r"attr-read-type +1 +1\n +debug-print +50 +1\n", out)
    assert cli("check", "--full").out.count("= help:") == 51


@pytest.mark.parametrize("prints", [1, 50], ids=["long form", "short form"])
def test_a_report_is_wrapped_to_the_terminal(prints, tmp_path, cli, monkeypatch):
    monkeypatch.setenv("COLUMNS", "60")
    operator = add_operator(tmp_path)
    misread_attribute(operator)
    for _ in range(prints):
        add_print(operator)
    out = cli("check").out
    lines = [line for line in out.split("\n\n  rule")[0].splitlines() if "op_host/" not in line]
    assert all(len(line) <= 60 and line == line.rstrip() for line in lines)
    assert all(re.match(r"$| |✗|error\[|warning\[", line) for line in lines)
    (message,) = (f["message"] for f in cli("check", "--format", "json").json["findings"][:1])
    assert message in " ".join(out.split())


@pytest.mark.parametrize(
    ("row", "quoted"),
    [
        (
            f"| y | 输出 | {'很长的说明' * 20} | INT8 | ND |",
            r"\| y \| 输出 \| 很长.*… \| INT8 \| ND",
        ),
        (f'| <span style="{"color:red;" * 9}">y</span> | 输出 | - | INT8 | ND |', r"\| y \| 输出"),
    ],
    ids=["prose", "markup"],
)
def test_a_long_row_is_quoted_by_its_content(row, quoted, tmp_path, cli, monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    old = "| y | 输出 | capped values | FLOAT16、FLOAT | ND |"
    edit(add_operator(tmp_path) / "README.md", old, row)
    assert re.search(quoted, cli("check").out)


def test_a_long_line_is_quoted_where_the_finding_is(tmp_path, cli, monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    old = "IMPL_OP_OPTILING(SoftCap)"
    edit(tiling_of(add_operator(tmp_path)), old, f"/* {'-' * 90} */ IMPL_OP_OPTILING(HardCap)")
    assert re.search(r"│ +….*OPTILING\(HardCap\)", cli("check").out)


def test_sarif_has_rules_results_places_and_what_was_unread(tmp_path, cli):
    line = misread_attribute(add_operator(tmp_path, "my family/soft_cap"))
    write(tmp_path, {"odd.py": 'info = TBERegOp("Odd").input(N, "x").get_op_info()'})
    done = cli("check", "--format", "sarif")
    (run,) = done.json["runs"]
    (result,) = run["results"]
    assert (done.code, done.json["version"]) == (1, "2.1.0")
    assert [rule["id"] for rule in run["tool"]["driver"]["rules"]] == [result["ruleId"]]
    assert (result["ruleId"], result["level"]) == ("attr-read-type", "error")
    assert result["locations"][0]["physicalLocation"] == {
        "artifactLocation": {
            "uri": "my%20family/soft_cap/op_host/soft_cap_tiling.cpp",
            "uriBaseId": "%SRCROOT%",
        },
        "region": {"startLine": line},
    }
    assert "soft_cap_def.cpp" in str(result["relatedLocations"])
    assert "odd.py" in str(run["invocations"][0]["toolExecutionNotifications"])


def test_the_progress_bar_is_for_terminals_only(tmp_path):
    pty = pytest.importorskip("pty")
    text = mindspore_operator.TEXT
    write(tmp_path, {f"op{n}.py": text.replace("Blend", f"Blend{n}") for n in range(12)})
    piped = subprocess.run([*OPKIT, "check"], capture_output=True, check=True)
    assert piped.stderr == b""
    screen, terminal = pty.openpty()
    out = subprocess.check_output(
        [*OPKIT, "check"], stderr=terminal, env=os.environ | {"TERM": "xterm"}
    )
    drawn = os.read(screen, 1 << 16)
    os.close(screen)
    os.close(terminal)
    assert out == piped.stdout
    assert b"checking" in drawn


def test_the_commit_hook_checks_the_owners_of_its_files(tmp_path, cli, pytestconfig):
    hook = (pytestconfig.rootpath / ".pre-commit-hooks.yaml").read_text()
    entry, pattern = (re.search(rf"{key}: (.*)", hook)[1] for key in ("entry", "files"))
    misread_attribute(add_operator(tmp_path))
    files = [file for file in Path().rglob("*") if file.is_file()]
    assert all(re.search(pattern, str(file)) for file in files)
    done = cli(*entry.split()[1:], *files)
    assert (done.code, done.out.count("error[attr-read-type]")) == (1, 1)


def test_checking_a_package_imports_nothing_heavy(new):
    new()
    done = subprocess.run(
        [sys.executable, "-X", "importtime", *OPKIT[1:], "check"], capture_output=True, text=True
    )
    imported = set(re.findall(r"\| +([\w.]+)$", done.stderr, re.MULTILINE))
    heavy = {"numpy", "tree_sitter", "pathspec", "multiprocessing", "opkit.readers.cann.code"}
    assert done.returncode == 0
    assert "opkit.readers.package.code" in imported
    assert heavy.isdisjoint(imported)
