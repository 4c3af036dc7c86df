"""`opkit new NAME --from SOURCE`."""

import json
from copy import deepcopy
from pathlib import Path

import pytest

from opkit.readers.discovery import find_one, library
from opkit.spec.operator import Presence
from tests import cann_operator
from tests.editing import edit

BLEND = {
    "op": "Blend2D",
    "language": "cpp",
    "input_desc": [
        {"name": "x", "param_type": "required", "format": ["ND", "NCHW"], "type": ["fp16", "f32"]},
        {"name": "host", "param_type": "optional", "format": "ND", "type": ["int32", "int64"]},
        {"name": "t", "param_type": "dynamic", "format": ["ND", "NHWC"], "type": ["bfloat16"]},
    ],
    "output_desc": [{"name": "x", "type": ["F16_Default", "F32_NCHW"]}],
    "attr": [
        {"name": "axis", "param_type": "optional", "type": "int", "default_value": -1},
        {"name": "lambda", "param_type": "optional", "type": "float", "default_value": "0.1"},
        {"name": "pads", "param_type": "optional", "type": "list_int", "default_value": "[1, 2]"},
        {"name": "to", "param_type": "optional", "type": "type", "default_value": "DT_INT32"},
        {"name": "word", "param_type": "optional", "type": "string", "default_value": 'a"\\\n\x7f'},
        {"name": "keep", "param_type": "required", "type": "bool", "default_value": ""},
    ],
}


def describe(*operators):
    Path("spec.json").write_text(json.dumps(operators, indent=1))
    return "spec.json"


def started(cli, name, source, *options):
    done = cli("new", name, "--from", source, *options)
    assert done.code == 0, done.err
    checked = cli("check", f"ops/{name}", "--strict", "--format", "json")
    assert (checked.code, checked.json["findings"]) == (0, [])
    return find_one(f"ops/{name}").read().spec, " ".join(done.out.split())


def test_an_msopgen_signature_carries_over_whole(cli):
    spec, report = started(cli, "blend2d", describe(BLEND))
    assert (spec.type, spec.socs) == ("Blend2D", ("ascend910b", "ascend950"))
    assert list(map(str, spec.signatures)) == [
        "x=f16, host=i32, t=bf16, x_out=f16",
        "x=f32:NCHW, host=i64, t=bf16:NHWC, x_out=f32:NCHW",
    ]
    assert [port.presence for port in spec.inputs] == list(Presence)
    assert {each.name: each.default for each in spec.attributes} == {
        "axis": -1,
        "lambda_": pytest.approx(0.1),
        "pads": (1, 2),
        "to": 3,
        "word": 'a"\\\n\x7f',
        "keep": None,
    }
    assert "the output `x` is called `x_out` here" in report


def test_test_and_export_say_what_is_left_to_write(cli):
    started(cli, "mine", describe(BLEND))
    done = cli("test", "--format", "json")
    (case,) = done.json["cases"]
    assert (done.code, case["status"]) == (1, "failed")
    assert [(f["rule"], Path(f["file"]).name) for f in case["findings"]] == [
        ("left-to-write", file) for file in ("tiling.py", "tiling.py", "kernel.py", "golden.py")
    ]
    assert cli("build", "--target", "ascendc").out.count("left-to-write") == 4


def test_a_raise_among_other_statements_is_no_stub(new, cli):
    kernel = new(template="elementwise") / "kernel.py"
    edit(kernel, "    source = core", '    raise NotImplementedError("x")\n    source = core')
    assert "non-portable" in cli("check").out
    assert "left-to-write" not in cli("test", "-k", "by_hand").out


@pytest.mark.parametrize(
    ("way", "value", "words"),
    [
        ("attr.0.default_value", "abc", "attr[0].default_value: axis has type int"),
        ("attr.0.default_value", 1.5, "its default is 1.5"),
        ("attr.0.type", "integer", "attr[0].type: unknown attribute type 'integer'"),
        ("attr.0.type", "tensor", "no attribute type tensor"),
        ("attr.1.name", "axis", "attr[1].name: the name `axis` is used twice"),
        ("input_desc.1.name", "x", "input_desc[1].name: the name `x` is used twice"),
        ("input_desc.1.name", "a b", "cannot be used as a name"),
        ("input_desc.0.format.1", "NCWH", "format[1]: unknown layout 'NCWH'; did you mean"),
        ("input_desc.0.type.1", "flaot", "type[1]: unknown dtype 'flaot'; did you mean"),
        ("input_desc.0.type.1", 32, "must be text"),
        ("input_desc.1.type", ["int32"], "host has 1 column, but x has 2"),
        ("input_desc.0.format", ["ND"] * 3, "2 types and 3 formats"),
        ("input_desc.0.param_type", "require", "did you mean required"),
        ("input_desc.0.formats", [], "unknown field `formats`"),
        ("output_desc", [], "is empty"),
        ("soc", "ascend999", "chip 'ascend999'; use --soc"),
    ],
)
def test_a_bad_msopgen_spec_is_refused_with_its_place_and_cause(cli, way, value, words):
    operator = owner = deepcopy(BLEND)
    *steps, last = (int(step) if step.isdigit() else step for step in way.split("."))
    for step in steps:
        owner = owner[step]
    owner[last] = "HERE"
    line = Path(describe(operator)).read_text().partition("HERE")[0].count("\n") + 1
    owner[last] = value
    done = cli("new", "mine", "--from", describe(operator))
    assert (done.code, Path("ops").exists()) == (2, False)
    assert words in done.err
    assert f"spec.json:{line}" in done.err


def columns(*rows):
    x, y = ({"name": n, "type": [row[i] for row in rows]} for i, n in enumerate("xy"))
    return {"op": "Pair", "input_desc": [x], "output_desc": [y]}


def test_a_repeated_column_is_refused_but_a_choice_of_output_is_not(cli):
    done = cli("new", "a", "--from", describe(columns(("fp16", "int8"), ("half", "int8"))))
    assert "type[1]: (x=f16, y=i8) is registered twice, in columns 1 and 2" in done.err
    spec, _ = started(cli, "b", describe(columns(("fp16", "int8"), ("half", "int32"))))
    assert spec.outputs[0].chosen


def test_a_family_of_dtypes_is_a_column_for_each(cli):
    spec, _ = started(cli, "a", describe(columns(("IndexNumberType", "IndexNumberType"))))
    assert list(map(str, spec.signatures)) == ["x=i32, y=i32", "x=i64, y=i64"]


def test_the_chip_is_checked_and_gets_only_dtypes_that_it_has(cli):
    source = describe(columns(("fp16", "fp16"), ("hifloat8", "fp16")))
    assert "unknown SoC 'ascend999'" in cli("new", "a", "--from", source, "--soc", "ascend999").err
    spec, report = started(cli, "a", source, "--soc", "ai_core-Ascend910B1")
    assert (spec.socs, len(spec.signatures)) == (("ascend910b",), 1)
    assert "left out 1 signature" in report
    assert started(cli, "b", source)[0].signatures[1].socs == ("ascend950",)


def test_one_of_several_operators_is_picked_by_name(cli):
    source = describe(BLEND, columns(("fp16", "fp16")))
    assert "holds Blend2D and Pair" in cli("new", "a", "--from", source).err
    assert len(started(cli, "pair", source)[0].inputs) == 1
    assert len(started(cli, "a", f"{source}:Blend2D")[0].inputs) == 3


def test_a_file_as_windows_saves_it(cli):
    text = json.dumps(BLEND, indent=1)
    Path("spec.JSON").write_text(text, encoding="utf-8-sig", newline="\r\n")
    assert len(started(cli, "a", "spec.JSON")[0].signatures) == 2
    Path("spec.JSON").write_text(text, encoding="utf-16")
    assert "save the file as UTF-8" in cli("new", "b", "--from", "spec.JSON").err


@pytest.fixture
def soft_cap():
    for name, text in cann_operator.FILES.items():
        Path("cann", name).parent.mkdir(parents=True, exist_ok=True)
        Path("cann", name).write_text(text, encoding="utf-8")
    return Path("cann", cann_operator.FOLDER)


def test_a_cann_signature_carries_over_whole(cli, soft_cap):
    definition = soft_cap / "op_host/soft_cap_def.cpp"
    edit(definition, '("ascend910b");', '("ascend910b").AddConfig("ascend310p");')
    edit(definition, ".Int(-1)", ".Int()")
    spec, report = started(cli, "soft_cap", soft_cap)
    assert (spec.type, spec.socs) == ("SoftCap", ("ascend910b",))
    assert list(map(str, spec.signatures)) == ["x=f16, bias=f16, y=f16", "x=f32, bias=f32, y=f32"]
    assert spec.inputs[1].presence is Presence.OPTIONAL
    assert [(each.required, each.default) for each in spec.attributes] == [(False, 30), (False, 0)]
    assert "no model of ascend310p" in report
    assert "`axis` is optional, but no default" in Path("ops/soft_cap/op.toml").read_text()


def test_an_op_def_whose_lists_differ_is_refused(cli, soft_cap):
    edit(
        soft_cap / "op_host/soft_cap_def.cpp",
        "({ge::DT_FLOAT16, ge::DT_FLOAT})",
        "({ge::DT_FLOAT})",
    )
    done = cli("new", "a", "--from", soft_cap)
    assert done.code == 2
    assert "soft_cap_def.cpp:" in done.err


@pytest.mark.parametrize("name", list(library()))
def test_a_library_operator_is_renamed(cli, name):
    spec, _ = started(cli, "my_own", name)
    assert (spec.name, spec.type) == ("my_own", "MyOwn")
    assert spec.parameters == library()[name].read(code=False).spec.parameters
    assert [file.name for file in Path("ops/my_own").glob("test_*")] == ["test_my_own.py"]


def test_code_is_renamed_but_a_tensor_of_the_same_name_is_not(cli, new):
    folder = new("x", "elementwise")
    edit(folder / "kernel.py", "def compute", "def x_tiles")
    edit(folder / "op.toml", '"compute"', "'x_tiles'\n[mindspore]\nkernel_name = 'x'")
    (folder / "data").mkdir()
    (folder / "data/x.npy").write_bytes(b"\x93\r\n")
    spec, _ = started(cli, "other", folder)
    assert (spec.variants[0].kernel.name, spec.inputs[0].name) == ("other_tiles", "x")
    assert spec.extras["mindspore"] == {"kernel_name": "other"}
    assert Path("ops/other/data/x.npy").read_bytes() == b"\x93\r\n"
    assert cli("test", "other", "-k", "by_hand").code == 0


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["--from", "softmx"], "did you mean softmax"),
        (["--from", "lost.json"], "does not exist"),
        (["--from", "add", "--template", "reduce"], "not from both"),
        (["--from", "add", "--soc", "950"], "does not go with --soc"),
        (["--from", "reduce"], "use --template reduce"),
        (["--template", "softmax"], "use --from softmax"),
        (["--soc", "950"], "goes with --from"),
    ],
)
def test_bad_arguments(cli, arguments, words):
    done = cli("new", "mine", *arguments)
    assert (done.code, Path("ops").exists()) == (2, False)
    assert words in done.err


@pytest.mark.parametrize(
    ("literal", "encoding", "default"),
    [
        ('"é和"', "utf-8", "é和"),
        (r'u8"\u00e9\xe5\x92\x8c"', "utf-8", "é和"),
        (r'"\303\251" "\?\\n\n\""', "utf-8", 'é?\\n\n"'),
        ('"和平"', "gbk", ""),
        (r'"\xe9"', "utf-8", ""),
    ],
)
def test_a_cann_default_keeps_its_text_or_is_noted(cli, soft_cap, literal, encoding, default):
    definition = soft_cap / "op_host/soft_cap_def.cpp"
    text = definition.read_text().replace(".Int(-1)", f".String({literal})")
    definition.write_text(text, encoding=encoding)
    spec, report = started(cli, "soft_cap", soft_cap)
    assert spec.attributes[1].default == default
    assert ("no default could be read" in report) == (not default)


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("\n }\n]", "\n },\n]", "comma before"),
        ("[\n {", "// mine\n[\n {", "JSON has no comments"),
        ('"cpp",', '"cpp"\uff0c', "(U+FF0C)"),
        (r"\u007f", r"\ud800", "word has type str, but its default is"),
    ],
)
def test_a_slip_in_json_is_named(cli, old, new, words):
    edit(Path(describe(BLEND)), old, new)
    assert words in " ".join(cli("new", "a", "--from", "spec.json").err.split())


@pytest.mark.parametrize(("name", "is_path"), [("ops/mine", True), ("Mine", False)])
def test_a_path_as_the_name_is_pointed_to_dir(cli, name, is_path):
    done = cli("new", name)
    assert (done.code, "--dir" in done.err) == (2, is_path)
