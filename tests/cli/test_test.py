"""The verdicts of `opkit test`."""

import pytest

from tests.editing import edit, line_of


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
