import re
from pathlib import Path

import pytest

from opkit.rules.catalogue import RULES
from tests.editing import edit, line_of, undo_example, write
from tests.mindspore_operator import FILE, TEXT

ROW = "    .dtype_format(DataType.F32_Default, DataType.F32_Default, DataType.F32_Default)\n"
HEAD = 'def blend(x1, x2, y, weight, kernel_name="blend"):'
CHAIN = TEXT[: TEXT.index("@op_info_register")]
STUB = (
    CHAIN + '@op_info_register(blend_info)\ndef _blend_tbe():\n    """Registers."""\n    return\n'
)
EXAMPLES = [
    (rule.name, example)
    for rule in RULES.values()
    for example in re.findall(r"```diff\n(.*?)```", rule.text, re.DOTALL)
    if example.startswith(f"# {FILE}\n")
]


@pytest.fixture
def file(tmp_path):
    return write(tmp_path, {FILE: TEXT}) / FILE


@pytest.fixture
def found(cli):
    """The rule, severity and line of each finding, when nothing is unread."""

    def check():
        report = cli("check", "--format", "json").json
        assert report["unread"] == []
        return [(each["rule"], each["severity"], each["line"]) for each in report["findings"]]

    return check


def test_a_consistent_operator_passes_with_its_output_parameter_unread(file, cli):
    done = cli("check", "--strict", "--format", "json")
    assert (done.code, done.json) == (0, {"ops": ["Blend"], "findings": [], "unread": []})


@pytest.mark.parametrize(("rule", "example"), EXAMPLES, ids=[rule for rule, _ in EXAMPLES])
def test_an_example_gives_its_rule_alone(rule, example, file, found):
    shown = undo_example(file.parent, example)
    ((name, _, line),) = found()
    assert name == rule
    assert (file, line) in shown


@pytest.mark.parametrize(
    ("old", "new", "rule", "severity"),
    [
        ('.input(1, "x2"', '.input(2, "x2"', "missing-index", "error"),
        ('.input(1, "x2"', '.input(-1, "x2"', "missing-index", "error"),
        (ROW, ROW.replace("F32", "F16"), "duplicate-signature", "warning"),
        ("(DataType.F32_Default,", '(("flaot32", "NCHW"),', "invalid-data-type", "error"),
        ("(DataType.F32_Default,", '(("float32", "NCWH"),', "invalid-data-type", "warning"),
        ("(DataType.F32_Default,", '("float32",', "invalid-data-type", "error"),
        ("(DataType.F32_Default,", "(DataType.I16_NCDHW,", "invalid-data-type", "error"),
        ('"required", "float"', '"dynamic", "float"', "invalid-param-type", "error"),
        ('"required", "float"', '"required", "flaot"', "invalid-param-type", "warning"),
        ('"x2", False, "required", "all"', '"x2"', "invalid-param-type", "warning"),
        (".fusion_type(", ".fusion_typ(", "invalid-op-info", "warning"),
        ('("blend.so")', '("blend.so", True)', "invalid-op-info", "error"),
        ('.kernel_name("blend")', '.kernel_name("blend_v2")', "kernel-entry-mismatch", "error"),
        ("(x1, x2, y, weight,", "(x1, x2, weight,", "kernel-entry-mismatch", "error"),
        ("(x1, x2, y, weight,", "(x1, x2, y, weight, bias,", "kernel-entry-mismatch", "error"),
        ("y, weight, kernel", "y, weight, bias=0, kernel", "kernel-entry-mismatch", "warning"),
        ("(x1, x2, y, weight,", "(x2, x1, y, weight,", "kernel-entry-mismatch", "warning"),
        ('kernel_name="blend"', 'kernel_name="mix"', "kernel-entry-mismatch", "note"),
    ],
)
def test_a_fault_is_found_at_its_line(old, new, rule, severity, file, found):
    line = edit(file, old, new)
    assert found() == [(rule, severity, line)]


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (ROW, ROW + ROW.replace("F32_Default", "F32_None")),
        (ROW, ROW + ROW.replace("F32_Default", "None_None")),
        (ROW, ROW + ROW.replace("F32_Default", "F32_Default_Tuple")),
        (ROW, ROW + ROW.replace("F32_Default)", "F16_Default)")),
        (ROW, '    .dtype_format(*[("bfloat16", "DefaultFormat")] * 3)\n'),
        ('.input(1, "x2", False, "required"', '.input(name="x2", index=1, param_type="dynamic") #'),
        ('.output(0, "y"', '.output(0, "x1"'),
        ("(x1, x2, y, weight,", "(x1, x2, result, scale,"),
        (HEAD, "def blend(x1, x2, *rest, **options):"),
    ],
)
def test_a_near_miss_is_quiet(old, new, file, found):
    edit(file, old, new)
    assert found() == []


def test_a_misspelt_input_that_is_never_read_is_reported(file, cli):
    edit(file, 'x2["shape"], x2["dtype"]', 'x1["shape"], x1["dtype"]')
    line = edit(file, "(x1, x2, y,", "(x1, xx2, y,")
    note, finding = cli("check", "--format", "json").json["findings"]
    assert (finding["rule"], finding["line"]) == ("unused-input", line)
    assert "`x2`" in finding["message"]
    assert "`xx2`" in note["message"]
    assert finding["related"][0]["line"] == line_of(file, ".input(1")


def test_a_stub_is_not_compared_with_the_registration(file, found):
    file.write_text(STUB)
    assert found() == []


def test_the_kernel_beside_a_stub_is_found_by_its_name(file, found):
    file.write_text(STUB + "def blend(x1, x2, kernel_name):\n    return x1, x2\n")
    assert found() == [("kernel-entry-mismatch", "error", line_of(file, "def blend("))]


def test_a_tensor_after_the_rows_is_reported_once(file, found):
    file.write_text(STUB)
    line = edit(file, "    .get_op_info()", '    .input(2, "x3", False, "required").get_op_info()')
    assert found() == [("row-length", "error", line)]


def test_double_registration_needs_the_same_builder_and_shape_flag(tmp_path, cli):
    dynamic = STUB.replace(".fusion_type(", ".dynamic_shape(True).fusion_type(")
    aicpu = 'info = AiCPURegOp("Blend").input(0, "x", "required").get_op_info()\n'
    unnamed = "info = CustomRegOp().input(0, 'x').get_op_info()\n" * 2
    write(tmp_path, {"a.py": STUB, "b.py": dynamic, "c.py": aicpu, "d.py": unnamed})
    assert cli("check", "--strict").code == 0
    write(tmp_path, {"e.py": dynamic, "c.py": aicpu * 2})
    findings = cli("check", "--format", "json").json["findings"]
    assert [(f["rule"], f["severity"], f["file"], f["related"][0]["file"]) for f in findings] == [
        ("duplicate-operator", "warning", "c.py", "c.py"),
        ("duplicate-operator", "warning", "e.py", "b.py"),
    ]


STEPWISE = """\
import mindspore.ops as ops
from mindspore.ops import AiCPURegOp as Register, DataType as T

NAME = "Bl" + "end"
builder = Register(NAME).input(0, "x", "required")
builder = builder.output(0, "y", "required")
for a, b in [(T.F16_Default, T.F16_Default), (ops.DataType.I8_NCHW, T.I32_NCHW)]:
    builder.dtype_format(a, b)
info = builder.get_op_info()
"""


def test_a_builder_is_followed_through_aliases_variables_and_loops(file, cli):
    file.write_text(STEPWISE)
    (table,) = cli("build", "--format", "json").json["ops"]
    assert (table["op"], table["complete"]) == ("Blend", True)
    assert [signature["tensors"]["y"] for signature in table["signatures"]] == [
        {"dtype": "f16", "layout": "ND"},
        {"dtype": "i32", "layout": "NCHW"},
    ]


@pytest.mark.parametrize(
    "line",
    [
        'if FAST:\n    builder.output(0, "y", "required")',
        "add_outputs(builder)",
        '[builder.output(i, "y", "required") for i in range(N)]',
        'builder.output(INDEX, "y", "required")',
    ],
)
def test_what_cannot_be_followed_is_unread_and_never_an_error(line, file, cli):
    file.write_text(STEPWISE.replace('builder = builder.output(0, "y", "required")', line))
    report = cli("check", "--format", "json").json
    assert report["findings"] == []
    assert [entry["file"] for entry in report["unread"]] == [FILE]


def test_a_registration_inside_a_class_is_found(file, found):
    chain = 'CustomRegOp().input(0, "a").input(0, "b").target("CPU").get_op_info()'
    file.write_text(f"class Net:\n    def __init__(self):\n        self.op = Custom(f, {chain})\n")
    assert found() == [("repeated-index", "error", 3)]


def test_a_mention_of_a_builder_is_no_operator(file, cli):
    file.write_text('"""Use TBERegOp("X")."""\nclass TBERegOp: ...\n')
    assert cli("check").code == 2


def test_a_file_is_never_run_and_may_be_in_any_form(file, found):
    text = TEXT.replace('.input(1, "x2"', '.input(0, "x2"') + 'open("ran", "w")  # 注释 '
    file.write_bytes(b"\xef\xbb\xbf" + text.replace("\n", "\r\n").encode() + b"\xd7\xa2\xff")
    assert found() == [("repeated-index", "error", 10)]
    assert not Path("ran").exists()


def test_a_syntax_error_is_a_finding(file, found):
    line = edit(file, HEAD, HEAD.removesuffix(":"))
    assert found() == [("syntax-error", "error", line)]


def test_sequences_that_double_for_ever_end_as_unread(file, cli):
    growth = "a = (1, 1)\n" + "a = a + a\n" * 80 + "for i in a:\n  for j in a:\n    a = a * 9\n"
    file.write_text(growth + 'TBERegOp("Big").dtype_format(*a).get_op_info()\n')
    assert len(cli("check", "--format", "json").json["unread"]) == 1
