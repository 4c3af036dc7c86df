import json
import shutil
from pathlib import Path

import pytest

from tests.editing import edit
from tests.repositories import add_operator, add_print, misread_attribute, rules_of, tiling_of

FILE = Path("known.json")
SOFT, HARD = Path("activation/soft_cap"), Path("norm/hard_cap")
BOTH = [("soft_cap", "attr-read-type"), ("hard_cap", "debug-print")]


@pytest.fixture
def check(tmp_path, cli):
    """In a repository whose two findings are in its baseline."""
    misread_attribute(add_operator(tmp_path))
    add_print(add_operator(tmp_path, str(HARD)))
    assert cli("check", "--baseline", FILE, "--update-baseline").code == 0
    return lambda *args: cli("check", "--strict", "--format", "json", "--baseline", FILE, *args)


def recorded():
    return [(each["op"], each["rule"]) for each in json.loads(FILE.read_text())["findings"]]


def test_only_new_findings_fail(check):
    done = check()
    assert (done.code, done.json["findings"], done.json["hidden"]) == (0, [], {"baseline": 2})
    misread_attribute(HARD)
    before = FILE.read_bytes()
    done = check()
    assert (done.code, rules_of(done)) == (1, [("hard_cap", "attr-read-type")])
    assert FILE.read_bytes() == before


def test_a_second_finding_like_a_known_one_is_new(check):
    line = add_print(HARD)
    assert [finding["line"] for finding in check().json["findings"]] == [line]


def test_it_survives_moved_lines_another_folder_and_another_checkout(
    check, cli, tmp_path, tmp_path_factory, monkeypatch
):
    edit(tiling_of(SOFT), "namespace optiling", "\n\n\nnamespace optiling")
    copy = shutil.copytree(tmp_path, tmp_path_factory.mktemp("elsewhere") / "checkout")
    monkeypatch.chdir(copy / SOFT / "op_host")
    assert cli("check", "--baseline", copy / FILE).code == 0


@pytest.mark.parametrize("part", [[SOFT], ["--select", "attr-read-type"]])
def test_an_update_drops_what_is_mended_and_keeps_what_was_not_checked(part, check):
    edit(tiling_of(SOFT), "<bool>", "<float>")
    assert check(*part).json["mended"] == 1
    assert recorded() == BOTH
    check(*part, "--update-baseline")
    assert recorded() == BOTH[1:]


def test_an_update_drops_a_deleted_operator_only_where_it_searched(check):
    shutil.rmtree(HARD)
    check(SOFT, "--update-baseline")
    assert recorded() == BOTH
    check("--update-baseline")
    assert recorded() == BOTH[:1]


def test_an_update_keeps_the_entries_of_an_operator_that_cannot_be_read(check):
    (SOFT / "op_host/soft_cap_def.cpp").write_text("class")
    check("--update-baseline")
    assert set(BOTH) <= set(recorded())


def test_an_empty_file_can_become_the_baseline(check):
    FILE.write_text("")
    assert check().code == 2
    assert (check("--update-baseline").code, recorded()) == (0, BOTH)


def test_an_update_of_one_operator_keeps_its_clash_with_another(check, tmp_path):
    twin = add_operator(tmp_path, "quant/soft_cap")
    check("--update-baseline")
    check(twin, "--update-baseline")
    assert recorded() == [*BOTH, ("soft_cap", "duplicate-operator")]


def test_what_is_known_to_be_unread_is_listed_but_does_not_fail(check):
    Path("odd.py").write_text('info = TBERegOp("Odd").input(N, "x").get_op_info()')
    assert check().code == 1
    check("--update-baseline")
    done = check()
    assert (done.code, len(done.json["unread"])) == (0, 1)


def test_it_is_written_only_when_asked_for(check, cli):
    done = cli("check", "--baseline", "typo.json")
    assert (done.code, Path("typo.json").exists()) == (2, False)
    assert "--update-baseline" in done.err
    assert cli("check", "--update-baseline").code == 2


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ('{"name": "something else"}', "is not a baseline"),
        ("<<<<<<< HEAD", "not valid JSON"),
        ('{"opkit_baseline": 2, "findings": []}', "has format 2"),
        ('{"opkit_baseline": 1}', "no list of findings"),
        ('{"opkit_baseline": 1, "findings": [{"path": 3}]}', "no valid `path`"),
    ],
)
def test_any_other_file_is_refused_and_never_overwritten(text, words, check):
    FILE.write_text(text)
    done = check("--update-baseline")
    assert (done.code, FILE.read_text()) == (2, text)
    assert words in done.err


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_it_can_be_saved_again_on_windows(encoding, check):
    FILE.write_text(FILE.read_text(), encoding=encoding, newline="\r\n")
    assert check().code == 0
