import subprocess
import sys
from pathlib import Path

from tests.editing import edit


def pytest_run(*arguments):
    command = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", *arguments]
    return subprocess.run(command, capture_output=True, text=True, check=False)


def test_pytest_collects_the_cases_of_opkit_test_under_the_same_ids(new, cli):
    new("scale"), new("reverse_sequence")
    cases = cli("test", "--dtype", "f16", "--format", "json").json["cases"]
    collected = pytest_run("--collect-only", "--opkit-dtype", "half").stdout.splitlines()
    assert [line for line in collected if "::" in line] == [
        f"ops/{case['op']}/test_{case['op']}.py::{case['id']}" for case in cases
    ]


def test_failures_plain_tests_and_broken_operators_side_by_side(new):
    edit(new("wrong") / "kernel.py", "vec.mul(", "vec.add(")
    edit(new("broken") / "op.toml", "format = 1", "format = ")
    edit(
        new("sound") / "test_sound.py",
        "CASES = [",
        "def test_by_hand_too():\n    assert CASES\n\nCASES = [",
    )
    done = pytest_run("-k", "by_hand", "--continue-on-collection-errors")
    assert "2 failed, 3 passed" in done.stdout
    assert "error[mismatch]: 3 of 3 elements of y differ" in done.stdout
    assert "ops/broken/op.toml:1: error[syntax-error]" in done.stdout
    assert not list(Path().rglob("__pycache__"))


def test_a_formula_without_a_test_file_is_collected(new):
    (new(template="compute") / "test_my_op.py").unlink()
    collected = pytest_run("--collect-only", "--opkit-dtype", "f16").stdout
    assert "ops/my_op/op.toml::gen.past_a_block-f16" in collected


def test_an_unrelated_project_imports_nothing_more():
    check = "assert [m for m in sorted(sys.modules) if 'opkit.' in m] == ['opkit.pytest_plugin']"
    Path("test_other.py").write_text(f"import sys\ndef test_it():\n    {check}\n")
    assert pytest_run().returncode == 0


def test_generated_cases_run_under_xdist_even_without_a_test_file(new):
    folder = new()
    (folder / "test_my_op.py").unlink()
    edit(folder / "kernel.py", "t.alpha, n)", "t.alpha, n - (n == 17))")
    done = pytest_run("-n", "2", "--opkit-dtype", "f16", "-k", "block")
    assert "1 failed, 1 passed" in done.stdout
    assert "ops/my_op/op.toml::gen.past_a_block-f16" in done.stdout
    assert 'Case("mismatch", x=(17,)' in done.stdout
