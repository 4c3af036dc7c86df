"""TTK's tables, goldens and standard. Every fixture here is our own."""

import csv
import io
import math
from dataclasses import replace
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from opkit import InputError
from opkit.testing.vendor.cells import parse_cell
from opkit.testing.vendor.tables import read_table
from tests.editing import edit, write

ROWS = [
    [
        "testcase_name",
        "op_name",
        "input_shapes",
        "input_dtypes",
        "output_shapes",
        "attributes",
        "input_data_ranges",
        "is_enabled",
        "soc_series",
    ],
    [
        "drawn",
        "reverse_sequence",
        "((4, 9), (4,))",
        "('float16', 'int32')",
        "((4, 9),)",
        "{'seq_dim': 1}",
        "((-inf, inf, nan), (0, 9))",
        "True",
        "",
    ],
    [
        "given",
        "ReverseSequence",
        "[[3, 2], [2]]",
        "('bf16', 'int64')",
        "",
        "{'seq_dim': 0, 'batch_dim': 1, 'seq_lengths': [3, 2]}",
        "",
        "",
        "('-Ascend950',)",
    ],
    [
        "off",
        "reverse_sequence",
        "((4, 9), (4,))",
        "('float16', 'int32')",
        "",
        "{'seq_dim': 1}",
        "",
        "FALSE",
        "",
    ],
    [
        "other_soc",
        "reverse_sequence",
        "((4, 9), (4,))",
        "('float16', 'int32')",
        "",
        "{'seq_dim': 1}",
        "",
        "1",
        "('Ascend950',)",
    ],
    ["other_op", "softmax", "((4, 9),)", "('float16',)", "", "", "", "", ""],
]


def table(rows=ROWS, encoding="utf-8", **dialect):
    text = io.StringIO()
    csv.writer(text, **{"lineterminator": "\n"} | dialect).writerows(rows)
    Path("cases.csv").write_bytes(text.getvalue().encode(encoding))
    return Path("cases.csv")


def with_cell(column, text):
    index = ROWS[0].index(column)
    return table([ROWS[0], [*ROWS[1][:index], text, *ROWS[1][index + 1 :]]])


def run(cli, *more):
    return cli("test", "reverse_sequence", "--cases", "cases.csv", "--format", "json", *more)


def test_a_table_runs_under_its_case_names(cli):
    table([row for row in ROWS if "other_op" not in row])
    done = run(cli)
    assert [(case["id"], case["status"], case["matched"]) for case in done.json["cases"]] == [
        ("drawn-f16-i32", "passed", True),
        ("given-bf16-i64", "passed", True),
        ("off-f16-i32", "skipped", None),
        ("other_soc-f16-i32", "skipped", None),
    ]
    assert done.code == 0
    on_950 = [case["status"] for case in run(cli, "--soc", "950").json["cases"]]
    assert on_950 == ["passed", "skipped", "skipped", "passed"]


def test_rows_for_another_operator_fail_unless_they_are_left_out(cli):
    column = ROWS[0].index("op_name")
    misspelt = [*ROWS[1][:column], "reverse_sequnce", *ROWS[1][column + 1 :]]
    table([*ROWS[:2], misspelt])
    command = ("test", "reverse_sequence", "--cases", "cases.csv")
    done = cli(*command, "--format", "json")
    assert done.code == 1
    assert [(case["op"], case["status"]) for case in done.json["cases"]] == [
        ("reverse_sequence", "passed"),
        ("reverse_sequnce", "unsupported"),
    ]
    assert "op_name is reverse_sequnce" in cli(*command).out
    assert "<error" in cli(*command, "--format", "junit").out
    assert "reverse_sequnce" in cli(*command, "--format", "html").out
    assert cli(*command, "-k", "reverse_sequence::").code == 0


def test_examples_are_not_asked_for_in_vain(cli):
    table()
    assert "--examples has no use" in run(cli, "--examples", "5").err


def test_a_table_that_tests_nothing_exits_2(cli):
    table()
    assert "every case was skipped" in run(cli, "-k", "off").err
    done = cli("test", "add3", "--cases", "cases.csv")
    assert (done.code, "the cases are for reverse_sequence" in done.err) == (2, True)


@pytest.mark.parametrize(
    "saved",
    [
        lambda: table(encoding="utf-8-sig", lineterminator="\r\n"),
        lambda: table(delimiter=";"),
        lambda: table(delimiter="\t", quoting=csv.QUOTE_ALL),
        lambda: table([[f" {name.upper().replace('_', ' ')} " for name in ROWS[0]], *ROWS[1:]]),
        lambda: table([row[::-1] for row in ROWS]),
        lambda: table([["Cases, for review"], [], ROWS[0], [""] * 9, *ROWS[1:], [], [""] * 9]),
        lambda: table(
            [[*row, "备注" if n else "remark", "", ""] for n, row in enumerate(ROWS)],
            encoding="gbk",
        ),
    ],
    ids=[
        "bom and crlf",
        "semicolons",
        "tabs",
        "header case",
        "column order",
        "title and empty rows",
        "extra columns",
    ],
)
def test_a_table_as_people_save_it_gives_the_same_rows(saved):
    def read(file):
        return repr([replace(row, location=None) for row in read_table(file)])

    assert read(table()) == read(saved())


@pytest.mark.parametrize(
    ("text", "shapes"),
    [("(4, 9)", [(4, 9)]), ("((4), (9))", [(4,), (9,)]), ("((2**3,), None, ())", [(8,), None, ()])],
)
def test_shapes_as_people_type_them(text, shapes):
    assert read_table(with_cell("input_shapes", text))[0].inputs.shapes == shapes


@pytest.mark.parametrize(
    ("column", "text", "says"),
    [
        ("input_shapes", "((4, 9), (4,)", "never closed"),
        ("input_shapes", "((4.5, 9),)", "expected a shape"),
        ("input_shapes", "((9**9**9,),)", "too large"),
        ("input_dtypes", "('flaot16',)", "did you mean f16"),
        ("attributes", "{'seq_dim': open('ran', 'w')}", "not a plain value"),
        ("attributes", "[" * 500, "nested"),
        ("is_enabled", "'maybe'", "True or False"),
    ],
)
def test_a_cell_that_cannot_be_read_names_its_row_and_column(column, text, says, cli):
    with_cell(column, text)
    done = run(cli)
    assert (done.code, Path("ran").exists()) == (2, False)
    assert f"cases.csv, row 2, column {column}" in done.err
    assert says in done.err


def test_other_kinds_of_file_are_refused():
    with pytest.raises(InputError, match="saved as"):
        read_table(table(encoding="utf-16"))
    with pytest.raises(InputError, match="api_name"):
        read_table(table([[*ROWS[0], "api_name"]]))


@pytest.mark.parametrize(
    ("column", "text", "status", "says"),
    [
        ("input_dtypes", "('uint64', 'int32')", "unsupported", "no signature with x=u64"),
        (
            "output_shapes",
            "((9, 4),)",
            "failed",
            "the table gives y the shape 9×4, but infer gives y the shape 4×9",
        ),
        ("input_shapes", "((4, 2**40), (4,))", "failed", "the limit is"),
        ("attributes", "{'seq_dim': 5}", "failed", "seq_dim is 5"),
    ],
)
def test_a_row_that_does_not_fit_never_passes(column, text, status, says, cli):
    with_cell(column, text)
    done = run(cli)
    (case,) = done.json["cases"]
    assert (done.code, case["status"]) == (1, status)
    assert says in case["reason"]


@given(
    st.lists(st.sampled_from([*"()[]{},:-+*/ '", "9", "1e308", "inf", "**", "x", "0"])).map("".join)
)
def test_any_cell_gives_a_value_or_a_value_error(text):
    try:
        value = parse_cell(text)
    except ValueError:
        return
    assert repr(value) == repr(eval(text.strip(), {"inf": math.inf}))


GOLDENS = {
    "dict": """
__golden__ = {"kernel": {"my_op": "f"}}
def f(x, alpha=1.0):
    return x * x * alpha
""",
    "spec": """
__spec__ = {"my_op": "Spec"}
class Spec:
    def golden(x, *, alpha, **more):
        assert more["input_dtypes"][0] in ("float16", "float32")
        return [x * x * alpha]
""",
    "named class": """
class MyOpTestSpec:
    class golden:
        def __init__(self, alpha):
            self.alpha = alpha
        def __call__(self, x):
            return x * x * self.alpha
""",
}
INPUTS = """
__input__ = {"kernel": {"my_op": "f"}}
def f(x, **_):
    return (abs(x),)
"""


@pytest.mark.parametrize("text", GOLDENS.values(), ids=GOLDENS)
def test_a_golden_in_either_convention_is_the_reference(text, new, cli):
    folder, arguments = new(), ("test", "-k", "odd_tail")
    write(Path("assets"), {"golden.py": text, "wrong.py": text.replace("x * x", "x")})
    assert cli(*arguments, "--golden", "assets/golden.py").code == 0
    assert cli(*arguments, "--golden", "assets/wrong.py").code == 1
    (folder / "golden.py").write_text(text)
    assert (cli(*arguments).code, cli("check").code) == (0, 0)


@pytest.mark.parametrize(
    "files",
    [
        {
            "golden.py": GOLDENS["dict"],
            "input.py": INPUTS,
        },
        {
            "golden.py": GOLDENS["spec"]
            + "\n    def customize_inputs(x, **_):\n        return [abs(x)]"
        },
    ],
    ids=["dict", "spec"],
)
def test_an_input_function_chooses_the_values(files, new, cli):
    edit(
        new() / "kernel.py", "vec.mul(out, a, a, n)", "vec.relu(out, a, n); vec.mul(out, out, a, n)"
    )
    write(Path("assets"), files)
    assert cli("test", "-k", "odd_tail", "--golden", "assets/golden.py").code == 0
    assert cli("test", "-k", "odd_tail").code == 1


def test_a_golden_that_needs_a_missing_package_is_unsupported(new, cli):
    new()
    write(Path(), {"g.py": "def f(x, **_):\n    import no_such_framework"})
    (case,) = cli("test", "-k", "odd_tail-f16", "--golden", "g.py:f", "--format", "json").json[
        "cases"
    ]
    assert (case["status"], "no_such_framework" in case["reason"]) == ("unsupported", True)


def test_the_vendors_standard_passes_a_slightly_wrong_tail_and_ours_does_not(new, cli):
    kernel = new() / "kernel.py"
    edit(
        kernel,
        "        result.store",
        "        out.set(n - 1, out.get(n - 1) + 0.05)\n        result.store",
    )
    arguments = ("test", "-k", "odd_tail-f16")
    lenient = cli(*arguments, "--standard", "vendor")
    assert (cli(*arguments).code, lenient.code, "1 out of tolerance" in lenient.out) == (1, 0, True)
    edit(kernel, "0.05", "0.2")  # past the cap
    assert cli(*arguments, "--standard", "vendor").code == 1


def test_an_input_function_can_draw_from_the_range_of_a_special_case(new, cli):
    new()
    inputs = """\
import numpy as np
__input__ = {"kernel": {"my_op": "f"}}
def f(x, input_ranges, **_):
    assert np.isfinite(np.float64(input_ranges[0])).all()
    return (x,)
"""
    write(Path("assets"), {"golden.py": GOLDENS["dict"], "input.py": inputs})
    done = cli("test", "-k", "special", "--golden", "assets/golden.py")
    assert done.code == 0, done.out


def test_a_misspelt_column_is_refused_and_an_unknown_one_is_not():
    Path("t.csv").write_text('input_shapes,input_ori_dtypes,atributes\n"((1,),)",,\n')
    with pytest.raises(InputError, match="a column atributes; did you mean attributes"):
        read_table(Path("t.csv"))
    edit(Path("t.csv"), "atributes", "remark")
    assert len(read_table(Path("t.csv"))) == 1


def test_a_row_finds_its_operator_by_type_in_snake_case(new, cli):
    edit(new() / "op.toml", '"MyOp"', '"OldName"')
    Path("t.csv").write_text('op_name,input_shapes,input_dtypes\nold_name,"((4,),(4,))",float16\n')
    assert cli("test", "--cases", "t.csv", "--format", "json").json["cases"][0]["id"] == "row2-f16"
