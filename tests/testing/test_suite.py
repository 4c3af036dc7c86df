"""Named cases that would not run as they read."""

from tests.editing import edit


def test_cases_under_another_name_are_not_dropped_in_silence(new, cli):
    edit(new() / "test_my_op.py", "CASES = ", "cases = ")
    done = cli("test", "--format", "json")
    (finding,) = done.json["cases"][0]["findings"]
    assert (done.code, finding["rule"]) == (1, "invalid-case")


def test_values_given_to_a_case_that_is_not_launched_are_refused(bare, cli):
    case = "Case('a', x=[1], alpha=1.0).gives(y=[7]).tiling_only()"
    (bare() / "test_my_op.py").write_text(f"from opkit.testing import Case\nCASES = [{case}]")
    done = cli("test")
    assert (done.code, "never be compared" in " ".join(done.out.split())) == (1, True)
