"""`opkit build --target mindspore`, and the [mindspore] table."""

import json
from pathlib import Path

import pytest

from opkit.readers.discovery import find_one
from tests.editing import edit

EVERY_FIELD = """\
from mindspore.ops.op_info_register import DataType, TBERegOp

info = (
    TBERegOp("Odd Name")
    .fusion_type("ELEMWISE")
    .async_flag(True)
    .binfile_name("odd.so")
    .compute_cost(3)
    .kernel_name("odd")
    .partial_flag(False)
    .reshape_type("NC")
    .dynamic_rank_support(True)
    .dynamic_shape(True)
    .dynamic_compile_static(True)
    .need_check_supported(True)
    .is_dynamic_format(True)
    .op_pattern("broadcast")
    .real_input_index([1, 0])
    .input_to_attr_index([2])
    .unknown_shape_formats(["NCHW", "ND"])
    .unknown_shape_formats(["NHWC"])
    .attr("lambda", "optional", "float", "all", "1")
    .attr("mode", "optional", "str", "a,b", "a")
    .attr("pads", "optional", "listInt", "all", "1,2")
    .attr("crops", "required", "listListInt", "all")
    .attr("keep", "optional", "bool", "all")
    .input(1, "var", False, "required", "all", "required")
    .input(0, "rest", param_type="dynamic")
    .input(2, "bias", False, "optional", "all", reshape_type="C")
    .output(0, "var", True, "required", "all")
    .dtype_format(DataType.F16_5HD, DataType.F16_None, DataType.None_None, DataType.F16_5HD)
    .dtype_format(("int16", "NCDHW"), DataType.I8_Default, DataType.I8_FracNZ, DataType.C64_Default)
    .get_op_info()
)
"""


def exported(cli, name):
    done = cli("build", f"ops/{name}", "--target", "mindspore")
    assert done.code == 0, done.out
    stem = Path("build", name, f"{name}_op_info")
    return stem.with_suffix(".py"), json.loads(stem.with_suffix(".json").read_text())


def test_the_op_info_of_a_package_with_no_table(new, cli):
    new(template="elementwise")
    assert "registration only" in cli("build", "--target", "mindspore").out
    script, info = exported(cli, "my_op")
    assert "not a TBE kernel" in script.read_text()
    assert cli("check", script, "--strict", "--format", "json").json["findings"] == []
    tensor = {"index": 0, "paramType": "required", "shape": "all"}
    alpha = {"name": "alpha", "paramType": "optional", "type": "float", "value": "all"}
    assert len(info) == 22
    assert {key: value for key, value in info.items() if value} == {
        "op_name": "MyOp",
        "imply_type": "TBE",
        "inputs": [{**tensor, "name": "x", "needCompile": False}],
        "outputs": [{**tensor, "name": "y", "need_compile": False}],
        "attr": [{**alpha, "defaultValue": "1.0"}],
        "dtype_format": [[[dtype, "DefaultFormat"]] * 2 for dtype in ("float16", "float32")],
        "fusion_type": "OPAQUE",
        "binfile": "my_op.so",
        "kernel": "my_op",
        "compute_cost": 10,
        "partial_flag": True,
    }


def test_no_field_is_lost_from_an_op_info_file_to_the_export(cli):
    Path("odd.py").write_text(EVERY_FIELD)
    assert cli("new", "mine", "--from", "odd.py").code == 0
    assert cli("check", "ops", "--strict").code == 0
    script, info = exported(cli, "mine")

    def fields(file):
        read = find_one(str(file)).read().op_info
        calls = [each.arguments for each in (*read.inputs, *read.outputs, *read.attrs)]
        return read.name, read.settings, calls, [row.cells for row in read.rows]

    assert fields(script) == fields("odd.py")
    assert all(value for key, value in info.items() if key != "partial_flag")
    assert info["unknown_shape_formats"] == [["NCHW", "ND"], ["NHWC"]]
    assert info["inputs"][0]["valueDepend"] == "required"
    assert info["inputs"][1] == {"index": 0, "name": "rest", "paramType": "dynamic"}
    assert info["dtype_format"][0][:3] == [["float16", "NC1HWC0"], ["float16", ""], ["", ""]]


def test_a_source_with_no_rows_gets_none_back(cli):
    rowless = "".join(line for line in EVERY_FIELD.splitlines(True) if "dtype_format" not in line)
    Path("odd.py").write_text(rowless)
    assert "name a real one" in " ".join(cli("new", "mine", "--from", "odd.py").out.split())
    assert exported(cli, "mine")[1]["dtype_format"] == []


def test_text_stays_text(new, cli):
    text = '"); import os # \\ {{ 1 }} \n \u2028 图 \'\'\' """'
    folder = new(template="elementwise")
    with (folder / "op.toml").open("a") as file:
        file.write(f"[mindspore]\nop_name = {json.dumps(text)}\nop_pattern = {json.dumps(text)}\n")
    script, info = exported(cli, "my_op")
    read = find_one(str(script)).read().op_info
    assert read.name == read.settings["op_pattern"] == info["op_name"] == text


@pytest.mark.parametrize(
    ("table", "words"),
    [
        ('fusion_typ = "OPAQUE"', "did you mean fusion_type"),
        ('compute_cost = "10"', "must be an integer"),
        ('real_input_index = ["0"]', "must be an integer"),
        ('unknown_shape_formats = ["ND"]', "must be a list"),
        ("dtype_format = true", "come from `signatures`"),
        ('op_name = " "', "is empty"),
        ("inputs.y = {}", "unknown input `y`"),
        ('inputs.x.param_type = "optional"', "unknown field `param_type`"),
        ("inputs.x.index = 1", "indexes come to 1"),
        ('inputs.x.value_depend = "required"', "x is not value_dependent"),
        ('inputs.x.value_depend = "always"', "unknown value"),
        ('outputs.y.omit = ["shap"]', "did you mean shape"),
        ('attrs.alpha.value_type = "real"', "unknown value_type"),
        ('attrs.alpha.default_value = "2"', "not the default"),
        ('attrs.alpha.default_value = "1"\ninputs.x.value_depend = "ignored"', None),
    ],
)
def test_the_table_is_checked(new, cli, table, words):
    manifest = new(template="elementwise") / "op.toml"
    manifest.write_text(f"{manifest.read_text()}[mindspore]\n{table}\n")
    findings = cli("check", "--format", "json").json["findings"]
    assert len(findings) == bool(words)
    for finding in findings:
        assert words in f"{finding['message']} {finding['help']}"
        assert finding["line"] == len(manifest.read_text().splitlines())


@pytest.mark.parametrize(("type_", "words"), [("i4", "no dtype i4"), ("f16:NCL", "no layout NCL")])
def test_a_type_that_mindspore_lacks_is_named(cli, type_, words):
    Path("odd.py").write_text(EVERY_FIELD)
    cli("new", "mine", "--from", "odd.py")
    edit(Path("ops/mine/op.toml"), '"c64"', f'"{type_}"')
    done = cli("build", "ops", "--target", "mindspore", "--format", "json")
    assert (done.code, done.json["ops"][0]["status"]) == (1, "failed")
    assert words in done.json["findings"][0]["message"]
    assert not Path("build").exists()
