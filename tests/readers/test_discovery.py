import os
import subprocess
from pathlib import Path

import pytest

from opkit.readers.cann import reader
from opkit.readers.discovery import find, find_one
from opkit.spec.errors import InputError
from tests import mindspore_operator
from tests.editing import write
from tests.repositories import add_operator, misread_attribute, rules_of


def kinds(*targets):
    return [(source.kind, source.name or source.path.name) for source in find(targets)]


def test_a_tree_gives_operators_of_every_kind_in_order(tmp_path, new):
    add_operator(tmp_path)
    write(tmp_path, {"custom/blend.py": mindspore_operator.TEXT, "custom/other.py": "x = 1"})
    new()
    assert kinds() == [("cann", "soft_cap"), ("mindspore", "Blend"), ("package", "my_op")]


@pytest.mark.parametrize(
    "target",
    [
        "activation",
        "activation/soft_cap",
        "activation/soft_cap/op_host/config",
        "activation/soft_cap/op_kernel/soft_cap.cpp",
        "soft_cap",
        "SoftCap",
    ],
)
def test_an_operator_is_found_by_folder_file_name_or_type(target, tmp_path):
    add_operator(tmp_path)
    add_operator(tmp_path, "norm/hard_cap")
    assert kinds(target) == [("cann", "soft_cap")]


def test_a_file_that_no_operator_owns_is_a_bad_argument(tmp_path):
    add_operator(tmp_path)
    with pytest.raises(InputError, match=r"no operator owns CMakeLists\.txt"):
        find(["CMakeLists.txt"])


def test_what_git_ignores_is_skipped_unless_it_is_named(tmp_path):
    add_operator(tmp_path)
    add_operator(tmp_path, "build/copy")
    write(tmp_path, {".gitignore": "build/\ngen.py\n", "gen.py": mindspore_operator.TEXT})
    subprocess.run(["git", "init", "-q"], check=True)
    assert kinds() == [("cann", "soft_cap")]
    assert kinds("build/copy", "gen.py") == [("cann", "copy"), ("mindspore", "Blend")]


def test_link_loops_and_pipes_end_quickly(tmp_path, cli):
    operator = add_operator(tmp_path)
    Path("activation/up").symlink_to(tmp_path)
    Path("self.py").symlink_to("self.py")
    (operator / "op_host/again").symlink_to(operator)
    os.mkfifo("pipe.py")
    os.mkfifo(operator / "op_host/pipe.cpp")
    assert cli("check", "--format", "json").json["ops"] == ["soft_cap"]


def test_a_namesake_clashes_only_within_one_build(tmp_path, cli):
    add_operator(tmp_path)
    add_operator(tmp_path, "experimental/activation/soft_cap")
    assert rules_of(cli("check", "--format", "json")) == []
    with pytest.raises(InputError, match="could mean"):
        find_one("soft_cap")
    add_operator(tmp_path, "norm/soft_cap")
    done = cli("check", "--format", "json")
    assert (done.code, rules_of(done)) == (0, [("soft_cap", "duplicate-operator")])


def test_a_fault_in_the_reader_leaves_that_operator_unread(tmp_path, cli, monkeypatch):
    add_operator(tmp_path)
    misread_attribute(add_operator(tmp_path, "norm/hard_cap"))
    real = reader.read_registration
    monkeypatch.setattr(
        reader, "read_registration", lambda *a: 1 / 0 if "soft_cap" in a else real(*a)
    )
    done = cli("check", "--format", "json")
    assert rules_of(done) == [("hard_cap", "attr-read-type")]
    (unread,) = done.json["unread"]
    assert unread["file"] == "activation/soft_cap"
    assert "ZeroDivisionError" in unread["reason"]
    for command in ("check", "list", "build"):
        alone = cli(command, "soft_cap")
        assert alone.code == 2
        assert "no operator could be read" in alone.err
