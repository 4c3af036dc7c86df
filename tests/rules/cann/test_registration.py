"""The rules on what a CANN operator registers: each fires at its line, and near misses do not."""

import json
import os
import re

import pytest

from opkit.readers.cann.reader import read_cann
from opkit.readers.tree import MAX_FILE_BYTES, Tree
from opkit.rules.catalogue import RULES
from opkit.rules.verdict import examine
from tests.cann_operator import FILES, FOLDER, NAME
from tests.editing import edit, line_of, undo_example, write

DEF = "op_host/soft_cap_def.cpp"
PROTO = "op_graph/soft_cap_proto.h"
BINARY = "op_host/config/ascend910b/soft_cap_binary.json"
INI = "op_host/config/ascend910b/soft_cap_simplified_key.ini"
TILING = "op_host/soft_cap_tiling.cpp"
CMAKE = "CMakeLists.txt"
README = "README.md"
BUILD = "../../scripts/kernel/binary_config/ascendc_config.json"

ADD = 'AddConfig("ascend910b")'
IMPL = "IMPL_OP_OPTILING(SoftCap)"
STRUCT = "REGISTER_TILING_DATA_CLASS"
LIMIT = 'this->Attr("limit").AttrType(OPTIONAL).Float(30.0);'
LAST_ATTRS = """{"name": "limit", "dtype": "float", "value": null},
        {"name": "axis", "dtype": "int", "value": null}"""
SINGLE_X = '{"name": "x", "index": 0, "dtype": "float32", "format": "ND", "paramType": "required"}'
SINGLE_BIAS = SINGLE_X.replace('x", "index": 0', 'bias", "index": 1').replace(
    "required", "optional"
)
BIAS_TYPES = "(OPTIONAL).DataType(DTYPES)"
CODES = {"float32": 0, "float16": 1, "int8": 2, "int32": 3, "bfloat16": 27}


@pytest.fixture
def operator(tmp_path):
    return write(tmp_path, FILES) / FOLDER


def findings(operator, rule=None):
    verdict = examine(read_cann(Tree(operator.parent.parent), operator, NAME, with_code=False))
    assert not verdict.unread
    return [finding for finding in verdict.findings if rule in (None, finding.rule)]


def severities(operator, rule):
    return [finding.severity.value for finding in findings(operator, rule)]


def entry(x, bias=None, y=None, key=None, name=None, **fields):
    def tensor(name, index, dtype, kind):
        return {"name": name, "index": index, "dtype": dtype, "paramType": kind, **fields}

    return {
        "bin_filename": name or f"SoftCap_{x}_{bias}_{y}",
        **({"simplified_key": key} if key else {}),
        "inputs": [tensor("x", 0, x, "required"), tensor("bias", 1, bias or x, "optional")],
        "outputs": [tensor("y", 0, y or x, "required")],
        "attrs": [None, None],
    }


def configure(operator, *entries):
    write(operator, {BINARY: json.dumps({"op_type": "SoftCap", "op_list": entries}, indent=2)})


def keyed(dtypes):
    return [entry(dtype, key="diy,{0}/{0}/{0}".format(CODES[dtype])) for dtype in dtypes]


def test_the_sample_operator_is_clean(operator):
    assert findings(operator) == []


@pytest.mark.parametrize(
    "rule",
    [
        "binary-attr-mismatch",
        "binary-dtype-mismatch",
        "binary-duplicate",
        "binary-key-mismatch",
        "binary-param-type",
        "build-config-duplicate",
        "def-list-invalid",
        "op-name-mismatch",
        "proto-attr-mismatch",
        "proto-io-mismatch",
        "readme-mismatch",
    ],
)
def test_an_example_gives_its_rule(operator, rule):
    if rule == "binary-key-mismatch":  # it learns from the other entries
        configure(operator, *keyed(CODES))
    shown = {(file.resolve(), line) for file, line in undo_example(operator, RULES[rule].example)}
    places = {finding.location for finding in findings(operator, rule)}
    if rule == "binary-dtype-mismatch":  # it is the whole entry that matches nothing
        shown = {(operator / BINARY, line_of(operator / BINARY, "SoftCap_single") - 1)}
    assert places & shown


FAULTS = {
    "binary-attr-mismatch": [
        (BINARY, LAST_ATTRS, '{"name": "axis"}, {"name": "limit"}', "warning", "axis out of order"),
        (BINARY, LAST_ATTRS, '{"name": "axis"}', "warning", "lacks the attribute limit"),
        (BINARY, '"int", "value"', '"string", "value"', "warning", "axis the type string"),
    ],
    "binary-param-type": [
        (BINARY, SINGLE_X, SINGLE_X.replace("paramType", "paramtype"), "warning", "x no paramType"),
        (BINARY, SINGLE_X, SINGLE_X.replace("required", "requierd"), "warning", "marks x requierd"),
        (BINARY, SINGLE_X, SINGLE_X.replace('"x"', '"self"'), "note", "has self where"),
        (BINARY, SINGLE_X, SINGLE_X.replace(": 0", ": 1"), "note", "an index"),
        (BINARY, SINGLE_X, SINGLE_X.replace("ND", "NCHW"), "warning", "x the format NCHW"),
        (BINARY, SINGLE_X, SINGLE_X.replace("ND", "DN"), "warning", "x the format DN"),
        (BINARY, f"[\n        {SINGLE_X},", "[", "warning", "has 1 input,"),
    ],
    "binary-dtype-mismatch": [
        (BINARY, SINGLE_X, SINGLE_X.replace("float32", "flaot32"), "error", "flaot32"),
    ],
    "def-list-invalid": [
        (DEF, "{ge::FORMAT_ND}", "{ge::FORMAT_ND, ge::FORMAT_ND}", "error", "repeats ND"),
        (DEF, BIAS_TYPES, f"{BIAS_TYPES}.DataTypeList(DTYPES)", "error", "both"),
        (DEF, BIAS_TYPES, '(OPTIONAL).Follow("z")', "error", "follows z"),
        (DEF, BIAS_TYPES, "(OPTIONAL).DataType({})", "error", "empty"),
    ],
    "soc-mismatch": [
        (DEF, ADD, 'AddConfig("ascend901b")', "error", "ascend901b"),
        (DEF, ADD, f'{ADD}.AddConfig("ascend910_95")', "error", "ascend910_95"),
        (DEF, ADD, f'{ADD}.AddConfig("ascend310b")', "warning", "ascend310b"),
        (BUILD, "ascend910b", "ascend91Ob", "warning", "the OpDef has ascend910b"),
        (CMAKE, "aclnn)", "aclnn COMPUTE_UNIT ascend910_95)", "warning", "ascend910_95"),
    ],
    "op-name-mismatch": [
        (CMAKE, "OPTYPE soft_cap", "OPTYPE SOFT_CAP", "error", "does not select"),
        (INI, "[SoftCap]", "[HardCap]", "warning", "is for HardCap"),
        (PROTO, "FACTORY_REG(SoftCap)", "FACTORY_REG(HardCap)", "error", "ends with"),
        (TILING, IMPL, "IMPL_OP_OPTILING(Softcap)", "error", "is for Softcap"),
        (TILING, IMPL, "IMPL_OP_OPTILING(Soft)", "warning", "is for Soft,"),
        (TILING, IMPL, f"IMPL_OP_INFERSHAPE(SoftCapV2); {IMPL}", "warning", "is for SoftCapV2"),
        (TILING, IMPL, f"{STRUCT}(SoftCapV3_1, Data) {IMPL}", "warning", "is for SoftCapV3"),
    ],
    "proto-attr-mismatch": [
        (DEF, LIMIT, 'this->Attr("limit").Float(30.0);', "warning", "makes limit required"),
        (DEF, "Int(-1)", "Bool(true)", "warning", "the type bool"),
        (DEF, 'Attr("axis")', 'Attr("dim")', "warning", "has dim where"),
        (DEF, "Int(-1);", 'Int(-1); this->Attr("more").Int();', "warning", "attribute more"),
        (DEF, f"{LIMIT}\n", "", "error", "axis is attribute 0"),
        (PROTO, "Int, -1)", "Int, -1).ATTR(lock, Bool, false)", "note", "lock"),
    ],
    "proto-io-mismatch": [
        (DEF, 'Output("y")', 'Output("out")', "warning", "output out where"),
        (DEF, "ParamType(OPTIONAL)", "ParamType(DYNAMIC)", "warning", "makes bias dynamic"),
        (PROTO, "FloatingDataType", "IntegerDataType", "warning", "f16 or f32 for x"),
    ],
    "readme-mismatch": [
        (README, "| bias |", "| shift |", "note", "has shift where"),
        (README, "产品 | √", "产品 | ×", "note", "ascend910b as unsupported"),
        (README, "| INT64 |", "| BOOL |", "note", "makes axis bool"),
        (README, "first | FLOAT16、FLOAT", "first | FLOAT16、FLAOT", "note", "omits f32"),
        (README, "| y |", "| z | 输出 | - | INT8 | ND |\n| y |", "note", "describes z"),
    ],
}


@pytest.mark.parametrize(
    ("rule", "file", "old", "new", "severity", "words"),
    [
        pytest.param(rule, *fault, id=f"{rule}: {fault[-1]}")
        for rule, faults in FAULTS.items()
        for fault in faults
    ],
)
def test_a_fault_is_one_finding_at_its_line(operator, file, old, new, rule, severity, words):
    line = edit(operator / file, old, new)
    (finding,) = findings(operator, rule)
    assert (finding.location, finding.severity.value) == (
        ((operator / file).resolve(), line),
        severity,
    )
    assert words in finding.message


@pytest.mark.parametrize(
    ("file", "old", "new"),
    [
        (BINARY, LAST_ATTRS, "null, null"),
        (BINARY, SINGLE_BIAS, "null"),
        (BINARY, '"int", "value"', '"int32", "value"'),
        (BINARY, SINGLE_X, SINGLE_X.replace('ND"', 'NCHW", "format_match_mode": "FormatAgnostic"')),
        (DEF, "{ge::FORMAT_ND}", "{ge::FORMAT_NCHW}"),
        (TILING, IMPL, f"IMPL_OP_OPTILING(HardCap); {STRUCT}(HardCap, Data) {IMPL}"),
        (TILING, IMPL, f"{STRUCT}(PartOp, Part) {STRUCT}(SoftCap_1, Data) {IMPL}"),
        (TILING, IMPL, "#define TYPE SoftCap\nIMPL_OP_OPTILING(TYPE)"),
        (BUILD, "[\n", '[\n  {"name": "SoftCap", "compute_units": ["ascend950"]},\n'),
        (CMAKE, "aclnn)", "aclnn COMPUTE_UNIT ascend910b ascend310p ${MORE})"),
        (DEF, "FormatList({ge::FORMAT_ND})", "Format({ge::FORMAT_ND, ge::FORMAT_ND})"),
        (DEF, 'Output("y").ParamType(REQUIRED)', 'Output("y").Comment("capped")'),
        (INI, "[SoftCap]", "; [Example]\n[SoftCap]"),
        (PROTO, "30.0f", "3e1"),
        (PROTO, "axis, Int", "axis, Type"),
        (PROTO, "TensorType::FloatingDataType()", "TensorType::ALL()"),
        (PROTO, "namespace ge {", "REG_OP(Other).OP_END_FACTORY_REG(Other)\nnamespace ge {"),
        (README, "950PR | ×", "950PR | √"),
        (README, "| bias |", "| biasOptional |"),
        (README, "first | FLOAT16、FLOAT", "first | 与x一致"),
    ],
    ids=lambda value: re.sub(r"\W+", "_", value)[-20:],
)
def test_a_near_miss_is_quiet(operator, file, old, new):
    edit(operator / file, old, new)
    assert findings(operator) == []


def test_a_fault_in_every_entry_is_one_finding(operator):
    edit(operator / DEF, "Int(-1);", 'Int(-1); this->Attr("more").Int();')
    (finding,) = findings(operator, "binary-attr-mismatch")
    assert finding.message == "the ascend910b config lacks the attribute more (2 of 2 entries)"
    assert finding.severity.value == "error"  # it is required


@pytest.mark.parametrize(
    ("entries", "expected"),
    [
        ([entry("float16")], ["warning"]),
        ([entry("float16"), entry("float32"), entry("int8")], ["warning"]),
        ([entry("float16"), entry("float32", bias="int8")], ["note", "note"]),
        ([entry(x, bias="float16", key=x) for x in ("float16", "float32")], ["note", "note"]),
        ([entry("float16", key="a"), entry("float32", "int8", key="b")], ["warning", "warning"]),
        ([entry(dtype, dtype_match_mode="DtypeByte") for dtype in ("bfloat16", "int32")], []),
        ([entry("float16", dtypeForBinQuery=["float16", "float32"])], []),
    ],
    ids=["missing", "idle", "optional", "one bias", "keyed bias", "by size", "further keys"],
)
def test_entries_are_matched_with_columns(operator, entries, expected):
    configure(operator, *entries)
    assert severities(operator, "binary-dtype-mismatch") == expected


def test_entries_that_differ_only_in_attributes_repeat_in_mode_0_alone(operator):
    configure(operator, entry("float32"), *(entry("float16", name=name) for name in "abc"))
    (finding,) = findings(operator)
    assert (finding.rule, finding.severity.value) == ("binary-duplicate", "warning")
    assert finding.location.line == line_of(operator / BINARY, '"bin_filename": "b"')
    edit(operator / INI, "default=0", "default=None")
    assert findings(operator) == []


def test_keys_of_another_layout_are_not_taken_for_slips(operator):
    entries = [entry(dtype, key=f"diy,2/{n}/{CODES[dtype]}") for n, dtype in enumerate(CODES)]
    configure(operator, *entries)
    assert findings(operator, "binary-key-mismatch") == []


def test_a_slip_in_a_key_is_not_hidden_by_a_tensor_that_is_left_out(operator):
    entries = keyed(CODES)
    for dtype, code in CODES.items():
        entries.append(entry(dtype, key=f"diy,{code}/-1/{code}", name=dtype))
        entries[-1]["inputs"][1] = None
    configure(operator, *entries)
    assert findings(operator, "binary-key-mismatch") == []
    edit(operator / BINARY, "diy,1/-1/1", "diy,1/-1/27")
    edit(operator / BINARY, "diy,0/0/0", "diy,0/27/0")
    first, second = findings(operator, "binary-key-mismatch")
    assert "bias is bf16" in first.message
    assert "y is bf16" in second.message


def test_an_entry_needs_a_file_name(operator):
    line = edit(operator / BINARY, '"bin_filename": "SoftCap_half"', '"bin_name": "SoftCap_half"')
    (finding,) = findings(operator)
    assert (finding.rule, finding.location.line) == ("invalid-field", line - 1)


def test_a_file_named_for_another_operator_may_register_it(operator):
    write(operator, {"op_host/soft_cap_grad_infershape.cpp": "IMPL_OP_INFERSHAPE(SoftCapGrad);"})
    assert findings(operator) == []


@pytest.mark.parametrize(
    ("file", "encoding"),
    [(README, "gb18030"), (TILING, "utf-16-le")]
    + [(file, "utf-16") for file in (README, TILING, DEF, BINARY, "op_kernel/soft_cap.cpp")],
)
def test_a_file_in_another_encoding_is_unread(operator, cli, file, encoding):
    (operator / file).write_text((operator / file).read_text("utf-8"), encoding)
    report = cli("check", "--format", "json").json
    (unread,) = report["unread"]
    assert (report["findings"], unread["file"]) == ([], f"{FOLDER}/{file}")
    assert "UTF-8" in unread["reason"]


def test_a_missing_kernel_is_unread_unless_nothing_would_build_one(operator, cli):
    def reasons():
        return [each["reason"] for each in cli("check", "--format", "json").json["unread"]]

    missing = ["the kernel for ascend910b, op_kernel/soft_cap.cpp, is not there"]
    (operator / "op_kernel/soft_cap.cpp").unlink()
    assert reasons() == missing
    (operator / "op_kernel/soft_cap_tiling_data.h").unlink()
    (operator / TILING).unlink()
    assert reasons() == missing
    (operator / BINARY).unlink()
    write(operator, {BUILD: "[]"})
    assert reasons() == []


def test_a_misnamed_op_def_is_one_finding(operator):
    file = operator / DEF
    file.write_text(file.read_text().replace("SoftCap", "Softcap"))
    (finding,) = findings(operator)
    assert (finding.rule, finding.location) == ("op-name-mismatch", (file, line_of(file, "OP_ADD")))
    assert len(finding.related) == 3


def test_a_config_that_the_build_would_not_find_is_reported(operator):
    moved = (operator / BINARY).rename((operator / BINARY).with_name("soft_cap.json"))
    assert [(f.rule, f.location.file) for f in findings(operator)] == [("op-name-mismatch", moved)]


def test_a_config_folder_keeps_a_socs_old_name(operator):
    edit(operator / DEF, ADD, 'AddConfig("ascend950")')
    (operator / BINARY).parent.rename(operator / "op_host/config/ascend910_95")
    (finding,) = findings(operator, "soc-mismatch")
    assert (finding.location.file.parent.name, finding.help) == (
        "ascend910_95",
        "rename it to ascend950",
    )


def test_swapped_inputs_are_an_error(operator):
    edit(operator / PROTO, ".INPUT(x,", ".INPUT(bias,")
    edit(operator / PROTO, "OPTIONAL_INPUT(bias,", "OPTIONAL_INPUT(x,")
    assert "error" in severities(operator, "proto-io-mismatch")


def test_repeated_columns_are_one_warning_and_outputs_may_choose(operator):
    edit(operator / DEF, "= {ge::DT_FLOAT16, ge::DT_FLOAT}", "= {DT_FLOAT, DT_FLOAT, DT_FLOAT}")
    edit(operator / DEF, "({ge::DT_FLOAT16, ge::DT_FLOAT})", "({DT_FLOAT, DT_FLOAT16, DT_FLOAT})")
    (finding,) = findings(operator, "duplicate-signature")
    assert (finding.severity.value, finding.message[-15:]) == ("warning", "columns 1 and 3")
    assert findings(operator, "ambiguous-signature") == []


def test_a_dtype_that_a_soc_lacks_is_one_note(operator, cli):
    edit(operator / DEF, "= {ge::DT_FLOAT16, ge::DT_FLOAT}", "= {DT_HIFLOAT8, DT_FLOAT8_E5M2}")
    found = cli("check", "--format", "json").json["findings"]
    assert [f["severity"] for f in found if f["rule"] == "unsupported-dtype"] == ["note"]


def test_a_file_past_a_limit_is_unread_and_no_error(op):
    op.write({"op_host/config/ascend910b/soft_cap_binary.json": "[" * 100_000 + "]" * 100_000})
    os.truncate(op.folder / "README.md", MAX_FILE_BYTES + 1)
    large, deep = op.unread()
    assert "larger than the limit" in large
    assert "nested too deeply" in deep
