from pathlib import Path

import pytest

from tests import mindspore_operator
from tests.editing import edit, write
from tests.repositories import add_operator, add_print, misread_attribute, rules_of, tiling_of

ERROR, WARNING = ("soft_cap", "attr-read-type"), ("hard_cap", "debug-print")


@pytest.fixture
def check(tmp_path, cli):
    """In a repository with one error and, under experimental/, one warning."""
    misread_attribute(add_operator(tmp_path))
    add_print(add_operator(tmp_path, "experimental/norm/hard_cap"))
    return lambda *args: cli("check", "--format", "json", *args)


@pytest.mark.parametrize(
    ("settings", "left", "counts"),
    [
        ("", [ERROR, WARNING], {}),
        ("ignore = []\nexclude = []", [ERROR, WARNING], {}),
        ('select = ["debug-print"]', [WARNING], {"hidden": {"rule": 1}}),
        ('ignore = "Debug_Print"', [ERROR], {"hidden": {"rule": 1}}),
        ('exclude = ["experimental/"]', [ERROR], {"excluded": 1}),
        ('exclude = ["./experimental"]', [ERROR], {"excluded": 1}),
        ('exclude = ["*_cap", "!soft_cap"]', [ERROR], {"excluded": 1}),
        ('include = ["activation"]', [ERROR], {"excluded": 1}),
        ('exclude = ["soft_*.cpp"]', [WARNING], {"hidden": {"path": 1}}),
        ('per-path-ignores."norm/" = ["debug-print"]', [ERROR], {"hidden": {"path": 1}}),
        ('per-path-ignores."activation/" = ["debug-print"]', [ERROR, WARNING], {}),
    ],
)
@pytest.mark.parametrize(("name", "head"), [("opkit.toml", ""), ("pyproject.toml", "[tool.opkit]")])
def test_settings_choose_rules_and_paths(name, head, settings, left, counts, check):
    Path(name).write_text(f"{head}\n{settings}\n")
    done = check()
    assert rules_of(done) == left
    assert {key: done.json[key] for key in ("hidden", "excluded") if key in done.json} == counts
    assert done.code == (ERROR in left)


def test_options_override_the_settings(check):
    Path("opkit.toml").write_text('ignore = ["debug-print"]')
    assert rules_of(check("--select", "debug-print,soc-mismatch")) == [WARNING]
    assert rules_of(check("--ignore", "attr-read-type")) == []


def test_an_operator_follows_its_nearest_settings_from_any_folder(check, tmp_path, monkeypatch):
    write(tmp_path, {"opkit.toml": 'ignore = ["attr-read-type", "debug-print"]'})
    write(tmp_path, {"experimental/opkit.toml": ""})
    monkeypatch.chdir(tmp_path.parent)
    assert rules_of(check(tmp_path)) == [WARNING]


@pytest.mark.parametrize("target", ["experimental", "experimental/norm/hard_cap", "hard_cap"])
def test_an_excluded_path_that_is_named_is_checked(target, check):
    Path("opkit.toml").write_text('exclude = ["experimental/"]')
    assert rules_of(check(target)) == [WARNING]


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ('\nignore = ["debug-prnt"]', "did you mean debug-print?"),
        ('\nexclued = ["a"]', "did you mean exclude"),
        ("\nexclude = [1]", "must be text"),
        ("\nselect = []", "is empty"),
        ("\nexclude = ['experimental\\norm']", "use /"),
        ("\nignore = [debug-print]", "bad settings"),
    ],
)
def test_a_wrong_setting_is_refused_with_its_line(settings, words, check):
    Path("opkit.toml").write_text(settings)
    done = check()
    assert (done.code, done.out) == (2, "")
    assert words in done.err
    assert "opkit.toml:2" in done.err


def test_a_run_that_would_check_nothing_is_refused(check):
    assert "did you mean debug-print?" in check("--select", "debug-prnt").err
    assert check("--select", "missing-sync").code == 2
    assert check("--select", "debug-print", "--ignore", "debug-print").code == 2
    Path("opkit.toml").write_text('exclude = ["*"]')
    assert check().code == 2


def test_a_broken_pyproject_that_does_not_mention_opkit_is_left_alone(check):
    Path("pyproject.toml").write_text("[project\n")
    assert rules_of(check()) == [ERROR, WARNING]


def test_a_commit_hook_passes_over_unowned_excluded_and_deleted_files(check):
    Path("opkit.toml").write_text('exclude = ["experimental/"]')
    idle = ["CMakeLists.txt", "experimental/norm/hard_cap/README.md", "gone.cpp"]
    done = check("--changed", *idle)
    assert (done.code, done.json["ops"]) == (0, [])
    done = check("--changed", *idle, *Path("activation/soft_cap").rglob("*.cpp"))
    assert (done.code, rules_of(done)) == (1, [ERROR])


def test_the_summary_says_what_is_hidden_and_why(check, cli):
    Path("opkit.toml").write_text('exclude = ["experimental/"]')
    out = cli("check", "--ignore", "attr-read-type").out
    assert "1 finding hidden: 1 of ignored rules" in out
    assert "1 operator left out by the settings" in out


@pytest.mark.parametrize(
    ("comment", "silenced"),
    [
        (" // opkit: ignore[debug-print]", True),
        (" /* opkit: ignore[soc-mismatch, debug-print] until the bring-up ends */", True),
        (" // opkit: ignore", True),
        ("\n\n// opkit: ignore-file[debug-print]", True),
        (" // opkit: ignore[soc-mismatch]", False),
        (" // opkit: ignore[]", False),
        (" // opkit: ignored this once", False),
        ("\n// opkit: ignore[debug-print]", False),
    ],
)
def test_a_comment_silences_its_rules_on_its_line(comment, silenced, tmp_path, cli):
    add_print(add_operator(tmp_path), comment)
    report = cli("check", "--format", "json").json
    assert (len(report["findings"]), report.get("hidden")) == (
        (0, {"comment": 1}) if silenced else (1, None)
    )


def test_a_comment_on_its_own_line_is_about_the_next_line_of_code(tmp_path, cli):
    operator = add_operator(tmp_path)
    add_print(operator)
    edit(tiling_of(operator), "    printf", "// opkit: ignore[debug-print]\n// Why.\n    printf")
    assert rules_of(cli("check", "--format", "json")) == []
    edit(tiling_of(operator), "// Why.", "int unused;")
    assert rules_of(cli("check", "--format", "json")) == [("soft_cap", "debug-print")]


@pytest.mark.parametrize(
    ("before", "silenced"),
    [
        ('/* opkit: ignore[debug-print] */ printf("z");', False),
        ('/* opkit: ignore */ printf("z"); /* why */', False),
        ('// opkit: ignore\n/* opkit: ignore[soc-mismatch] */ printf("z");', False),
        ("/* opkit: ignore[debug-print] */", True),
        ("/* why */ /* opkit: ignore */ // and more\n/* and more */", True),
    ],
)
def test_a_comment_before_code_is_about_that_line_alone(before, silenced, tmp_path, cli):
    operator = add_operator(tmp_path)
    add_print(operator)
    line = edit(tiling_of(operator), "    printf", f"{before}\n    printf") + before.count("\n")
    found = cli("check", "--format", "json").json["findings"]
    assert [finding["line"] for finding in found] == ([] if silenced else [line + 1])


def test_a_misspelt_comment_is_pointed_out(tmp_path, cli):
    add_print(add_operator(tmp_path), " // opkit: ignore[debug-prnt]")
    (finding,) = cli("check", "--format", "json").json["findings"]
    assert "did you mean debug-print?" in finding["related"][0]["message"]


@pytest.mark.parametrize(
    ("file", "right", "wrong", "comment"),
    [
        ("blend.py", '.input(1, "x2"', '.input(0, "x2"', "# opkit: ignore"),
        ("ops/my_op/op.toml", '"f32"', '"half"', "# opkit: ignore[duplicate-signature]"),
        ("activation/soft_cap/CMakeLists.txt", "soft_cap", "hard_cap", "# opkit: ignore"),
        (
            "activation/soft_cap/README.md",
            "first | ",
            "first | INT8、",
            "<!-- opkit: ignore -->",
        ),
    ],
)
def test_each_language_has_the_comment(file, right, wrong, comment, tmp_path, cli, new):
    add_operator(tmp_path)
    new()
    write(tmp_path, {"blend.py": mindspore_operator.TEXT})
    edit(Path(file), right, wrong)
    (finding,) = cli("check", "--format", "json").json["findings"]
    assert finding["file"] == file
    lines = Path(file).read_text(encoding="utf-8").split("\n")
    lines[finding["line"] - 1] += f" {comment}"
    Path(file).write_text("\n".join(lines), encoding="utf-8")
    assert cli("check", "--format", "json").json["hidden"] == {"comment": 1}


def test_a_finding_in_json_is_silenced_from_the_other_side(tmp_path, cli):
    operator = add_operator(tmp_path)
    config = operator / "op_host/config/ascend910b/soft_cap_binary.json"
    config.write_text(config.read_text().replace('"axis"', '"axes"'))
    (finding,) = cli("check", "--format", "json").json["findings"]
    edit(
        operator / "op_host/soft_cap_def.cpp",
        "Int(-1);",
        f"Int(-1); // opkit: ignore[{finding['rule']}]",
    )
    assert rules_of(cli("check", "--format", "json")) == []
