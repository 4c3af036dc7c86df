"""Names are followed through every way to import them."""

import re
from pathlib import Path

import pytest

from opkit.portable.modules import Program


@pytest.mark.parametrize(
    ("line", "prefix", "warnings"),
    [
        ("from opkit.lang import *", "", ["`import *`"] * 2),
        ("import opkit.lang", "opkit.lang.", ["importing opkit"] * 2),
        ("from opkit import lang", "lang.", []),
        ("import opkit.lang as ol", "ol.", []),
    ],
)
def test_the_way_that_lang_is_imported_is_at_most_a_warning(new, cli, line, prefix, warnings):
    folder = new(template="elementwise")
    for file in (folder / "tiling.py", folder / "kernel.py"):
        head, names, rest = re.split(r"from opkit.lang import (.*)", file.read_text())
        rest = re.sub(rf"\b({names.replace(', ', '|')})\b", rf"{prefix}\1", rest)
        file.write_text(head + line + rest)
    findings = cli("check", "--format", "json").json["findings"]
    assert [each["message"].partition(" is outside")[0] for each in findings] == warnings


def test_a_star_brings_public_names_and_the_last_binding_wins():
    Path("extra.py").write_text("from .main import *\nC = 1\nD = 1\n_E = 1\n")
    Path("main.py").write_text("C = 2\nfrom .extra import *\nD = 2\n")
    program = Program(Path.cwd())
    main = program.module(Path.cwd() / "main.py")
    assert [program.lookup(main, name).module.path.stem for name in "CD"] == ["extra", "main"]
    assert "_E" not in main.names
