"""A test on a dtype drops the branch that it rules out, however it is spelled."""

import pytest

from tests.editing import edit


@pytest.mark.parametrize(
    ("test", "rules"),
    [
        ("x.dtype == f16", []),
        ("x.dtype is f16", []),
        ("x.dtype.bits >> 5 == 0", []),
        ("x.dtype.size & 2 != 0", []),
        ("x.dtype is not f16", ["unsupported-dtype"]),
        ("x is not None", ["unsupported-dtype"]),
    ],
)
def test_an_instruction_counts_only_for_the_dtypes_that_reach_it(new, cli, test, rules):
    folder = new(template="elementwise")
    edit(folder / "op.toml", '["f16", "f32"]', '["f16", "i32"]')
    edit(folder / "kernel.py", "Global, kernel", "Global, f16, kernel")
    edit(
        folder / "kernel.py", "vec.mul(out, a, a, n)", f"if {test}:\n            vec.exp(out, a, n)"
    )
    findings = cli("check", "--format", "json").json["findings"]
    assert sorted({each["rule"] for each in findings}) == rules
