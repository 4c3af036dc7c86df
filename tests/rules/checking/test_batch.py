import os
import subprocess
import sys
from pathlib import Path

import pytest

from opkit.readers.cann import reader
from opkit.rules.checking import cache
from tests.editing import edit, write
from tests.repositories import add_operator, add_print, misread_attribute, rules_of, tiling_of

SOFT = Path("activation/soft_cap")


@pytest.fixture
def check(tmp_path, cli, monkeypatch):
    """Checks two operators, and gives the report with the names of those that had to be read."""
    misread_attribute(add_operator(tmp_path))
    add_print(add_operator(tmp_path, "norm/hard_cap"))
    real, read = reader.read_registration, []
    monkeypatch.setattr(reader, "read_registration", lambda *a: read.append(a[2]) or real(*a))

    def run(*args):
        read.clear()
        return cli("check", "--format", "json", *args), list(read)

    return run


def entries():
    return [file for file in Path(os.environ["OPKIT_CACHE_DIR"]).rglob("*") if file.is_file()]


def test_a_second_run_reads_nothing_and_says_the_same(check):
    before = sorted(Path().rglob("*"))
    first, _ = check()
    assert check() == (first, [])
    assert check("--no-cache") == (first, ["soft_cap", "hard_cap"])
    assert sorted(Path().rglob("*")) == before


def test_a_change_that_keeps_size_and_time_is_seen(check):
    check()
    status = tiling_of(SOFT).stat()
    edit(tiling_of(SOFT), "SetTilingKey(2)", "SetTilingKey(3)")
    os.utime(tiling_of(SOFT), ns=(status.st_atime_ns, status.st_mtime_ns))
    done, read = check()
    assert read == ["soft_cap"]
    assert ("soft_cap", "tiling-key-unhandled") in rules_of(done)


def test_a_new_file_is_seen(check):
    check()
    write(SOFT, {"op_host/config/ascend950/soft_cap_binary.json": "{"})
    assert ("soft_cap", "syntax-error") in rules_of(check()[0])


@pytest.mark.parametrize("shared", ["CMakeLists.txt", "common/inc/indexes.h"])
def test_a_shared_file_is_seen_by_every_operator_that_uses_it(shared, check, tmp_path):
    write(tmp_path, {"common/inc/indexes.h": "constexpr size_t AXIS_INDEX = 1;\n"})
    for operator in (SOFT, Path("norm/hard_cap")):
        include = '#include "../../../common/inc/indexes.h"'
        edit(tiling_of(operator), "constexpr size_t AXIS_INDEX = 1;", include)
    check()
    Path(shared).write_text(Path(shared).read_text() + "\n")
    assert check()[1] == ["soft_cap", "hard_cap"]


def test_another_version_of_opkit_reads_again(check, monkeypatch):
    check()
    monkeypatch.setattr(cache, "_own_state", lambda: "another")
    assert check()[1] == ["soft_cap", "hard_cap"]


@pytest.mark.parametrize(
    "damage",
    [
        lambda data: b"",
        lambda data: data[:-9],
        lambda data: data.replace(b"-", b"_"),
        lambda data: data.replace(b'"error"', b'"note"').replace(b'"warning"', b'"note"'),
        lambda data: b"seal\n[[0], [null], 3]",
    ],
)
def test_a_damaged_entry_changes_no_result(damage, check):
    first, _ = check()
    for entry in entries():
        entry.write_bytes(damage(entry.read_bytes()))
    assert check() == (first, ["soft_cap", "hard_cap"])


def test_a_cache_that_cannot_be_written_changes_no_result(check, monkeypatch):
    first, _ = check()
    monkeypatch.setenv("OPKIT_CACHE_DIR", "CMakeLists.txt")
    assert check() == (first, ["soft_cap", "hard_cap"])


def test_the_report_is_the_same_for_any_number_of_workers(tmp_path):
    for letter in "abcdefghi":
        add_print(add_operator(tmp_path, f"norm/cap_{letter}"))
    command = [sys.executable, "-m", "opkit", "check"]
    options = (["-j1", "--no-cache"], ["-j3"], [])  # the last reads what the workers cached
    reports = {subprocess.check_output([*command, *each]) for each in options}
    assert len(reports) == 1
    assert b"9 warnings" in reports.pop()
