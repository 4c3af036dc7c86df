"""Rules on a C++ operator's keys: where each fires, and its near misses."""

import pytest

from tests.cann_kernels import DEFINITION, ENTRY, KERNEL, KEYS, TILING
from tests.editing import write

LAUNCH = "context->SetBlockDim(1);"


def test_a_selected_key_with_no_branch_is_an_error_if_the_host_sets_it(templated):
    templated.edit(KERNEL, "&& Wide", "&& !Wide")
    place = templated.at(KEYS, "UI_LIST, ROWS")
    assert templated.found() == [("tiling-key-unhandled", "error", *place)]
    templated.edit(TILING, "(ROWS, 1)", "(mode_, wide_)")
    assert templated.found() == [("tiling-key-unhandled", "warning", *place)]
    shared = write(templated.root, {"common/inc/soft_cap_key.h": ""}) / "common/inc/soft_cap_key.h"
    (templated.folder / KEYS).replace(shared)
    assert [finding.severity.value for finding in templated.findings()] == ["note"]


@pytest.mark.parametrize(
    ("body", "is_handled"),
    [
        ("#if TILING_KEY_VAR == 1\nA(x);\n#endif", False),
        ("Args args; args.y = y;\n#if TILING_KEY_VAR == 1\nA(x, args);\n#endif", False),
        ("if (data.clear) { Zero(y); }\n#if TILING_KEY_VAR == 1\nA(x);\n#endif", False),
        ("#if TILING_KEY_VAR == 1\nA(x);\n#elif TILING_KEY_VAR == 2\n#endif", True),
        ("#if TILING_KEY_VAR == 1\nA(x);\n#else\nB(x);\n#endif", True),
        ("if (TILING_KEY_IS(1)) { A(x); return; }\nB(x);", True),
        ("if (TILING_KEY_IS(1)) { A(x); } else if (TILING_KEY_IS(2)) {}", True),
    ],
)
def test_a_declared_key_needs_a_branch_even_an_empty_one(op, body, is_handled):
    op.with_body(f"TILING_KEY_IS(1); TILING_KEY_IS(2);\n{body}")
    assert bool(op.findings("tiling-key-unhandled")) != is_handled


@pytest.mark.parametrize(
    ("setting", "severities"),
    [
        ("context->SetTilingKey(3);", ["error"]),
        ("context->SetTilingKey(wide ? 2 : AXIS_INDEX + 2);", ["error"]),
        ("int key = 0; if (wide) { key = 3; } context->SetTilingKey(key);", ["warning"]),
        ("int key = 7; key = 2; context->SetTilingKey(key);", []),
        ("int key = 0; key = wide ? 2 : -1; context->SetTilingKey(key);", []),
        ("context-> SetTilingKey(3);", ["error"]),
    ],
)
def test_a_plain_key_that_the_kernel_never_names(op, setting, severities):
    place = op.edit(TILING, "context->SetTilingKey(2);", setting)
    assert op.found() == [("tiling-key-unhandled", each, *place) for each in severities]


def test_a_key_is_no_fault_if_another_architecture_handles_it(op):
    op.edit(DEFINITION, '"ascend910b");', '"ascend910b"); this->AICore().AddConfig("ascend950");')
    op.edit(
        KERNEL,
        "TILING_KEY_IS(2)",
        "\n#if __NPU_ARCH__ == 3510\nTILING_KEY_IS(2)\n#else\n0\n#endif\n",
    )
    assert op.found("tiling-key-unhandled") == []
    op.write({"op_host/arch22/old.cpp": "void f(TilingContext* c) { c->SetTilingKey(2); }"})
    assert op.found("tiling-key-unhandled") == [
        ("tiling-key-unhandled", "error", "op_host/arch22/old.cpp", 1)
    ]


def test_a_struct_registered_for_a_key_that_does_not_exist(op):
    bound = 'REGISTER_TILING_FOR_TILINGKEY("TILING_KEY_VAR == 3", SoftCapTilingData);'
    place = op.edit(KERNEL, "GET_TILING_DATA(", f"{bound} GET_TILING_DATA(")
    assert op.found() == [("tiling-key-unhandled", "warning", *place)]


def test_a_template_key_that_is_not_selected(templated):
    place = templated.edit(TILING, "(ROWS, 1)", "(ROWS, 0)")
    assert templated.found() == [("tiling-key-unselected", "error", *place)]


def test_selections_may_overlap_only_if_they_are_never_compiled_together(templated):
    again = "ASCENDC_TPL_ARGS_SEL(ASCENDC_TPL_UINT_SEL(MODE, ASCENDC_TPL_UI_LIST, FLAT)),"
    templated.edit(KEYS, "ASCENDC_TPL_SEL(", f"ASCENDC_TPL_SEL(\n{again}\n")
    assert [finding.rule for finding in templated.findings()] == ["tiling-key-ambiguous"]
    templated.edit(KEYS, again, f"#if ORIG_DTYPE_X == DT_FLOAT\n{again}\n#endif")
    assert templated.found() == []


def test_a_selected_value_must_be_declared(templated):
    place = templated.edit(KEYS, "UI_LIST, FLAT),", "UI_LIST, FLAT, 4),")
    assert templated.found() == [("tiling-key-invalid", "error", *place)]


@pytest.mark.parametrize(
    ("test", "severity"),
    [
        ("#if TILING_KEY_VAR == 1 || TILING_KEY_VAR == ONE\n#endif", "warning"),
        ("if (TILING_KEY_IS(1)) { A(x); } else if (TILING_KEY_IS(ONE)) { B(x); }", "warning"),
        ("#if TILING_KEY_X == ONE\n#endif", "error"),
        ("#if TILING_KEY_VAR == TWO\n#endif", "error"),
        ("TILING_KEY_IS(THREE);", "error"),
        ("if (TILING_KEY_IS(1) || TILING_KEY_IS(2)) { if (TILING_KEY_IS(1)) { A(x); } }", None),
        ("#if TILING_KEY_VAR == ONE && ORIG_DTYPE_X == DT_FLOAT\n#endif", None),
    ],
)
def test_conditions_on_the_key(op, test, severity):
    before = "#define ONE 1\nconstexpr int THREE = 3;"
    op.with_body(f"TILING_KEY_IS(ONE); TILING_KEY_IS(2);\n{test}", before)
    expected = ("tiling-key-condition", severity, *op.at(KERNEL, test.split("\n")[0]))
    assert op.found("tiling-key-condition") == ([expected] if severity else [])


def test_the_toolkits_broadcast_keys_are_known_and_its_other_keys_are_unread(op):
    key = "ASCENDC_TPL_ARGS_DECL(SoftCap, {0}_DECL(MODE));\n"
    key += "ASCENDC_TPL_SEL(ASCENDC_TPL_ARGS_SEL({0}_SEL(MODE)));\n"
    op.with_template_keys()
    write(op.folder, {KEYS: key.format("BRC_NDDMA_SCH_MODE_KEY")})
    space = op.read().builds[0].spec.keys
    assert (space.axes[0].bits, space.encode({"MODE": 301})) == (16, 4)
    write(op.folder, {KEYS: key.format("OTHER_KEY")})
    assert "the keys come from OTHER_KEY_DECL" in op.read().unread[0].reason


@pytest.mark.parametrize(("key", "count"), [(77, 1), (5, 0)])
def test_a_plain_key_beside_a_kernel_with_template_keys(templated, key, count):
    config = '"ascend910b"); this->AICore().AddConfig("ascend950");'
    templated.edit(DEFINITION, '"ascend910b");', config)
    kernel = (templated.folder / KERNEL).read_text()
    plain = f"{ENTRY} {{ if (TILING_KEY_IS(1)) {{ A(x); }} }}"
    templated.write({KERNEL: f"#if __NPU_ARCH__ == 3510\n{kernel}#else\n{plain}\n#endif\n"})
    templated.write({"op_host/old.cpp": f"void f() {{ context->SetTilingKey({key}); }}"})
    assert len(templated.findings("tiling-key-unhandled")) == count


def test_keys_that_shared_tiling_looks_up_by_dtype(op):
    shared = """int KeyFor(DataType t) { switch (t) {
case ge::DT_FLOAT16: return 1; case ge::DT_INT8: return 5;
case ge::DT_FLOAT: return %d; } }
void Common::Run() { context->SetTilingKey(KeyFor(dtype)); }"""
    op.edit(TILING, "namespace optiling {", '#include "keys.h"\nnamespace optiling {')
    write(op.root, {"activation/common/op_host/keys.h": shared % 3})
    assert op.found() == []
    op.edit(TILING, LAUNCH, "Common().Run();")
    (finding,) = op.findings()
    assert (finding.rule, finding.location.line) == ("tiling-key-unhandled", 3)
    write(op.root, {"activation/common/op_host/keys.h": shared % 2})
    assert op.found() == []


@pytest.mark.parametrize(
    ("given", "count"), [("(ROWS)", 1), ("(ROWS, 1, 0)", 1), ("(ROWS, 1, )", 0)]
)
def test_a_template_key_needs_a_value_for_each_field(templated, given, count):
    place = templated.edit(TILING, "(ROWS, 1)", given)
    assert templated.found() == [("tiling-key-invalid", "warning", *place)] * count


@pytest.mark.parametrize(
    "setting",
    [
        "context->SetTilingKey(10 * rank + 3);",
        "int key = 3; key -= wide; context->SetTilingKey(key);",
        "k = 3; k = k * 10; context->SetTilingKey(k);",
        "context->SetTilingKey(wide ? 2 : Elsewhere());",
    ],
)
def test_a_computed_key_is_noted_if_the_kernel_tests_its_key(op, setting):
    place = op.edit(TILING, "context->SetTilingKey(2);", setting)
    assert op.found() == [("tiling-unchecked", "note", *place)]
    assert op.with_body("A(x);").found() == []


def test_a_host_that_is_never_seen_to_set_a_key(op):
    op.write({TILING: "void f() {}"})
    assert op.found() == [("tiling-unchecked", "note", *op.at(KERNEL, "TILING_KEY_IS(1)"))]
    op.edit(KERNEL, "TILING_KEY_IS(2)", "TILING_KEY_IS(0)")
    assert op.unread() == []


@pytest.mark.parametrize(
    ("depth", "unread"), [(2, []), (20_000, ["its code is nested too deeply"])]
)
def test_a_body_that_opens_with_blocks(op, depth, unread):
    op.edit(
        KERNEL, "REGISTER_TILING_DEFAULT", "{" * depth + "}" * depth + "REGISTER_TILING_DEFAULT"
    )
    assert op.unread() == unread


def test_a_key_header_that_is_cut_short_gives_no_finding(templated):
    templated.edit(KEYS, "ASCENDC_TPL_BOOL_SEL(WIDE, 1)));", "")
    (reason,) = templated.unread()
    assert "brackets do not pair up" in reason


def test_brackets_in_literals_need_not_pair_up(op):
    op.edit(TILING, "context->SetBlockDim(1);", """Log("({", '{');""")
    assert op.unread() == []


def test_a_key_whose_header_is_not_utf8_is_not_taken_to_be_undefined(op):
    op.with_body("TILING_KEY_IS(ONE); TILING_KEY_IS(2);", '#include "keys.h"')
    (op.folder / "op_kernel/keys.h").write_text("#define ONE 1", encoding="utf-16")
    assert any("save the file as UTF-8" in reason for reason in op.unread())


@pytest.mark.parametrize("option", ["-DONE=1", "-D ONE=1", "-D ONE", "-I${CMAKE_SOURCE_DIR}/mine"])
def test_a_key_may_be_defined_by_the_builds_options(op, option):
    op.with_body("TILING_KEY_IS(ONE); TILING_KEY_IS(2);", '#include "keys.h"')
    write(op.root, {"mine/keys.h": "#define ONE 1"})
    assert len(op.findings("tiling-key-condition")) == 1
    op.write({"op_kernel/CMakeLists.txt": f"add_ops_compile_options(ALL OPTIONS {option})"})
    assert op.found() == []
