"""Rules on a CANN operator's host and kernel code: where each fires, and its near misses."""

import pytest

from opkit.rules.catalogue import RULES
from tests.cann_kernels import DEFINITION, ENTRY, KERNEL, KEYS, STRUCTS, TILING, Operator
from tests.editing import line_of, undo_example, write

LIMIT = "GetAttrPointer<float>(LIMIT_INDEX)"
AXIS = "GetAttrPointer<int64_t>(AXIS_INDEX)"
LAUNCH = "context->SetBlockDim(1);"
REGISTRATION = ".Tiling(SoftCapTiling)"
BINDING = "ASCENDC_TPL_TILING_STRUCT_SEL(cap::RowsTiling),"
READ = "context->GetInputTensor(X_INDEX)->GetData<float>();"


@pytest.fixture
def op(tmp_path):
    return Operator(tmp_path)


@pytest.fixture
def templated(op):
    return op.with_template_keys()


def found(op, rule=None):
    return [(f.rule, f.severity.value, *op.place(f)) for f in op.findings(rule)]


def at(op, file, words):
    return file, line_of(op.folder / file, words)


def test_consistent_operators_have_no_findings(op):
    assert found(op) == found(op.with_template_keys()) == []


@pytest.mark.parametrize(
    "rule",
    [
        "attr-read-type",
        "io-accessor-mismatch",
        "syncall-without-schedule-mode",
        "tiling-data-not-read",
        "tiling-key-condition",
        "tiling-key-invalid",
    ],
)
def test_an_example_gives_its_rule(op, rule):
    shown = undo_example(op.folder, RULES[rule].example)
    assert shown & {finding.location for finding in op.findings(rule)}


def test_an_unbound_struct_that_overflows_gives_both_sizes_and_the_selection(templated):
    templated.edit(KEYS, BINDING, "")
    ignored = 'REGISTER_TILING_FOR_TILINGKEY("Mode == ROWS", cap::RowsTiling);'
    templated.edit(KERNEL, "CapRows<", f"{ignored} CapRows<")
    (finding,) = templated.findings()
    assert found(templated) == [
        ("tiling-struct-unbound", "error", *at(templated, TILING, "::RowsT"))
    ]
    assert finding.message == "the host writes RowsTiling (24 B), but the tiling buffer holds 16 B"
    assert templated.place(finding.related[0]) == at(templated, KEYS, "UI_LIST, ROWS")
    assert "ASCENDC_TPL_TILING_STRUCT_SEL(RowsTiling)" in finding.help


@pytest.mark.parametrize(
    ("fields", "severities"), [("int32_t rows;", ["warning"]), ("int64_t total;", [])]
)
def test_an_unbound_struct_that_fits_is_a_warning_unless_it_is_a_twin(
    templated, fields, severities
):
    templated.edit(KEYS, BINDING, "")
    templated.edit(STRUCTS, "int64_t rows, columns, tile;", fields)
    assert [finding.severity.value for finding in templated.findings()] == severities


def test_a_key_bound_to_another_struct_than_the_host_writes(templated):
    templated.edit(TILING, "(ROWS, 1)", "(FLAT, 1)")
    assert found(templated) == [
        ("tiling-struct-mismatch", "error", *at(templated, TILING, "::RowsT"))
    ]


def test_a_key_bound_to_another_struct_than_the_kernel_reads(templated):
    place = templated.edit(KERNEL, "STRUCT(cap::RowsTiling", "STRUCT(cap::FlatTiling")
    assert found(templated) == [("tiling-struct-mismatch", "warning", *place)]
    templated.edit(STRUCTS, "int64_t rows,", "FlatTiling flat; int64_t rows,")
    assert found(templated) == []


@pytest.mark.parametrize(("length", "severities"), [(1, []), (4, ["warning"]), (9, ["error"])])
def test_a_kernel_that_reads_past_its_default_struct(op, length, severities):
    op.edit(STRUCTS, "#pragma once", f"struct Rows {{ int64_t rows[{length}]; }};")
    op.edit(KERNEL, "Cap<true>", "GET_TILING_DATA_WITH_STRUCT(Rows, rows, tiling); Cap<true>")
    assert [f.severity.value for f in op.findings("tiling-struct-unbound")] == severities


def test_without_registration_every_branch_must_fetch(templated):
    templated.edit(KERNEL, "REGISTER_TILING_DEFAULT(cap::FlatTiling)", "REGISTER_NONE_TILING")
    assert found(templated) == []
    templated.edit(KERNEL, "GET_TILING_DATA_WITH_STRUCT(cap::RowsTiling, data, tiling);", "")
    place = at(templated, KERNEL, "Mode == ROWS")
    assert found(templated) == [("tiling-data-not-read", "warning", *place)]


def test_a_selected_key_with_no_branch_is_an_error_if_the_host_sets_it(templated):
    templated.edit(KERNEL, "&& Wide", "&& !Wide")
    place = at(templated, KEYS, "UI_LIST, ROWS")
    assert found(templated) == [("tiling-key-unhandled", "error", *place)]
    templated.edit(TILING, "(ROWS, 1)", "(mode_, wide_)")
    assert found(templated) == [("tiling-key-unhandled", "warning", *place)]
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
        ("int key = 3; key -= wide; context->SetTilingKey(key);", []),
        ("context->SetTilingKey(10 * rank + 3);", []),
    ],
)
def test_a_plain_key_that_the_kernel_never_names(op, setting, severities):
    place = op.edit(TILING, "context->SetTilingKey(2);", setting)
    assert found(op) == [("tiling-key-unhandled", each, *place) for each in severities]


def test_a_key_is_no_fault_if_another_architecture_handles_it(op):
    op.edit(DEFINITION, '"ascend910b");', '"ascend910b"); this->AICore().AddConfig("ascend950");')
    op.edit(
        KERNEL,
        "TILING_KEY_IS(2)",
        "\n#if __NPU_ARCH__ == 3510\nTILING_KEY_IS(2)\n#else\n0\n#endif\n",
    )
    assert found(op, "tiling-key-unhandled") == []
    op.write({"op_host/arch22/old.cpp": "void f(TilingContext* c) { c->SetTilingKey(2); }"})
    assert found(op, "tiling-key-unhandled") == [
        ("tiling-key-unhandled", "error", "op_host/arch22/old.cpp", 1)
    ]


def test_a_struct_registered_for_a_key_that_does_not_exist(op):
    bound = 'REGISTER_TILING_FOR_TILINGKEY("TILING_KEY_VAR == 3", SoftCapTilingData);'
    place = op.edit(KERNEL, "GET_TILING_DATA(", f"{bound} GET_TILING_DATA(")
    assert found(op) == [("tiling-key-unhandled", "warning", *place)]


def test_a_template_key_that_is_not_selected(templated):
    place = templated.edit(TILING, "(ROWS, 1)", "(ROWS, 0)")
    assert found(templated) == [("tiling-key-unselected", "error", *place)]


def test_selections_may_overlap_only_if_they_are_never_compiled_together(templated):
    again = "ASCENDC_TPL_ARGS_SEL(ASCENDC_TPL_UINT_SEL(MODE, ASCENDC_TPL_UI_LIST, FLAT)),"
    templated.edit(KEYS, "ASCENDC_TPL_SEL(", f"ASCENDC_TPL_SEL(\n{again}\n")
    assert [finding.rule for finding in templated.findings()] == ["tiling-key-ambiguous"]
    templated.edit(KEYS, again, f"#if ORIG_DTYPE_X == DT_FLOAT\n{again}\n#endif")
    assert found(templated) == []


def test_a_selected_value_must_be_declared(templated):
    place = templated.edit(KEYS, "UI_LIST, FLAT),", "UI_LIST, FLAT, 4),")
    assert found(templated) == [("tiling-key-invalid", "error", *place)]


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
    expected = ("tiling-key-condition", severity, *at(op, KERNEL, test.split("\n")[0]))
    assert found(op, "tiling-key-condition") == ([expected] if severity else [])


@pytest.mark.parametrize(
    ("old", "new", "severity"),
    [
        (LIMIT, "GetAttrPointer<bool>(LIMIT_INDEX)", "error"),
        (LIMIT, "GetListInt(0)", "error"),
        (LIMIT, "GetFloat(AXIS_INDEX - 1)", None),
        (AXIS, "GetAttrPointer<int32_t>(AXIS_INDEX)", "warning"),
        (AXIS, "GetAttrPointer<uint64_t>(AXIS_INDEX)", None),
        (AXIS, "GetAttrPointer<bool>(2)", None),
        (AXIS, "GetAttrPointer<bool>(position)", None),
    ],
)
def test_attribute_reads(op, old, new, severity):
    place = op.edit(TILING, old, new)
    assert found(op) == ([("attr-read-type", severity, *place)] if severity else [])


def test_an_attribute_counter_is_followed(op):
    op.edit(TILING, "auto* data", "size_t next = 0; auto* data")
    op.edit(TILING, LIMIT, "GetAttrPointer<float>(next++)")
    place = op.edit(TILING, AXIS, "GetAttrPointer<float>(next++)")
    assert found(op) == [("attr-read-type", "error", *place)]


def test_tiling_for_another_operator_is_not_held_to_this_one(op):
    other = "void f(TilingContext* c) { c->GetAttrs()->GetBool(0); }\nIMPL_OP_OPTILING(Other);"
    op.write({"op_host/other_tiling.cpp": other})
    op.edit(TILING, LAUNCH, 'if (strcmp(context->GetNodeType(), "Other") == 0) attrs->GetBool(0);')
    assert found(op) == []


@pytest.mark.parametrize(("constant", "count"), [("OUTPUT_Y_INDEX", 1), ("INPUT_OUT_INDEX", 0)])
def test_an_input_accessor_with_the_index_of_an_output(op, constant, count):
    place = op.edit(TILING, LAUNCH, f"const int {constant} = 0; context->GetInputDesc({constant});")
    assert found(op) == [("io-accessor-mismatch", "warning", *place)] * count


def test_a_plain_read_of_an_optional_input_is_a_warning_only_if_its_index_can_move(op):
    place = op.edit(TILING, "GetOptionalInputShape", "GetInputShape")
    assert found(op) == [("io-accessor-mismatch", "note", *place)]
    op.edit(DEFINITION, '"x").ParamType(REQUIRED)', '"x").ParamType(DYNAMIC)')
    assert found(op, "io-accessor-mismatch") == [("io-accessor-mismatch", "warning", *place)]


@pytest.mark.parametrize(
    "read",
    [
        READ,
        "auto tensor = context->GetInputTensor(0); tensor->GetData<float>();",
        "auto* tensor = context->GetInputTensor(0); First<float>(tensor);",
        "info.x.tensor = context->GetInputTensor(0);",
        "Ops::Base::GetConstInt(context, X_INDEX, value);",
        "FirstOf(context, X_INDEX);",
        "FirstOfX(context);",
    ],
)
def test_values_that_tiling_reads_are_declared_twice(op, read):
    helpers = """
template <class T> T First(const gert::Tensor* t) { return *t->GetData<T>(); }
int FirstOf(TilingContext* c, size_t i) { auto t = c->GetInputTensor(i); return First<int>(t); }
int FirstOfX(TilingContext* c) { return FirstOf(c, 0); }
int Stored() { return *info.x.tensor->GetData<int>(); }"""
    write(op.root, {"activation/common/op_host/first.h": helpers})
    op.edit(TILING, "namespace optiling {", '#include "first.h"\nnamespace optiling {')
    assert found(op) == []
    fault = ("value-depend-mismatch", "warning", *op.edit(TILING, LAUNCH, read))
    assert found(op) == [fault, fault]
    op.edit(DEFINITION, 'Input("x")', 'Input("x").ValueDepend(OPTIONAL)')
    assert found(op) == [fault]
    op.edit(TILING, REGISTRATION, f"{REGISTRATION}.TilingInputsDataDependency({{X_INDEX}})")
    assert found(op) == []


def test_a_tensor_that_gives_only_its_shape_is_no_dependency(op):
    op.edit(TILING, LAUNCH, "auto t = context->GetInputTensor(0); t->GetShapeSize();")
    assert found(op) == []


@pytest.mark.parametrize("listed", ["0", "5"])
def test_a_dependency_that_the_definition_lacks(op, listed):
    place = op.edit(
        TILING, REGISTRATION, f"{REGISTRATION}.TilingInputsDataDependency({{{listed}}})"
    )
    assert found(op) == [("value-depend-mismatch", "warning", *place)]


@pytest.mark.parametrize(("listed", "count"), [("", 1), (".InputsDataDependency({0})", 0)])
def test_shape_inference_lists_the_values_that_it_reads(op, listed, count):
    code = f"""constexpr int X_INDEX = 0; int Infer(InferShapeContext* context) {{ {READ} }}
IMPL_OP_INFERSHAPE(SoftCap).InferShape(Infer){listed};"""
    op.write({"op_host/infer.cpp": code})
    assert found(op) == [("value-depend-mismatch", "warning", "op_host/infer.cpp", 1)] * count


def test_a_barrier_is_fine_with_the_schedule_mode_or_in_unused_shared_code(op):
    write(op.root, {"common/inc/op_kernel/wait.h": "void Wait() { SyncAll<true>(); }"})
    op.edit(KERNEL, '"kernel_operator.h"', '"../inc/wait.h"')
    assert found(op) == []
    op.edit(KERNEL, "Cap<true>(", "SyncAll(); Cap<true>(")
    op.edit(TILING, LAUNCH, f"{LAUNCH} context->SetScheduleMode(1);")
    assert found(op) == []


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("void soft_cap(", "void softcap(", "the build calls soft_cap"),
        ("GM_ADDR workspace, ", "", "takes 4 arguments, but is called with 5"),
        ("int Mode, bool Wide", "int Mode", "1 template parameter, but its key has 2"),
    ],
)
def test_an_entry_that_the_build_cannot_call(templated, old, new, words):
    templated.edit(KERNEL, old, new)
    (finding,) = templated.findings("kernel-entry-mismatch")
    assert words in finding.message
    assert templated.place(finding) == at(templated, KERNEL, "__global__")


def test_an_entry_may_rename_and_hide_its_parameters_and_have_global_helpers(op):
    op.edit(KERNEL, "    GM_ADDR x, GM_ADDR bias, GM_ADDR y, GM_ADDR work", "TENSORS, GM_ADDR work")
    before = "#define TENSORS GM_ADDR a, GM_ADDR b, GM_ADDR c\n__global__ void helper() {}\n"
    op.edit(KERNEL, "template <", f"{before}template <")
    assert found(op) == []


@pytest.mark.parametrize(
    ("code", "count"),
    [
        ('printf("%d", 1);', 1),
        ("std::cout << 1;", 1),
        ("std::cerr << 1;", 1),
        ('puts("a");', 1),
        ('fprintf(stderr, "a");', 1),
        ('fputs("a", stdout);', 1),
        ('fprintf(file, "a");', 0),
        ('switch (n) { case Mode::A: printf("a"); }', 1),
        ('switch (n) { default: std::printf("a"); }', 1),
        ('if (failed) { std::cerr << "no; " << 1; return ge::GRAPH_FAILED; }', 0),
        ('snprintf(text, 4, "%d", 1);', 0),
        ('// printf("%d", 1);', 0),
        ('CHECK(failed, printf("no"), return 1);', 0),
        ('\n#ifdef DEBUG\nprintf("%d", 1);\n#endif', 0),
    ],
)
def test_prints_in_tiling(op, code, count):
    place = op.edit(TILING, LAUNCH, code)
    assert found(op) == [("debug-print", "warning", *place)] * count


def test_the_toolkits_broadcast_keys_are_known_and_its_other_keys_are_unread(op):
    key = "ASCENDC_TPL_ARGS_DECL(SoftCap, {0}_DECL(MODE));\n"
    key += "ASCENDC_TPL_SEL(ASCENDC_TPL_ARGS_SEL({0}_SEL(MODE)));\n"
    op.with_template_keys()
    write(op.folder, {KEYS: key.format("BRC_NDDMA_SCH_MODE_KEY")})
    space = op.read().builds[0].spec.keys
    assert (space.axes[0].bits, space.encode({"MODE": 301})) == (16, 4)
    write(op.folder, {KEYS: key.format("OTHER_KEY")})
    assert "the keys come from OTHER_KEY_DECL" in op.read().unread[0].reason


def test_a_host_file_is_read_whatever_words_it_has(op):
    op.write({"op_host/base.cpp": "void Base::Read() { context_->GetAttrs()->GetBool(0); }"})
    assert found(op) == [("attr-read-type", "error", "op_host/base.cpp", 1)]


@pytest.mark.parametrize(("flag", "count"), [("info.sparseFlag", 0), ("info.isReady", 1)])
def test_a_read_behind_the_flag_of_a_sibling_operator(op, flag, count):
    body = f"if (!{flag}) {{ return; }} attrs->GetBool(SPARSE_MODE);"
    op.write({"op_host/base.cpp": f"const int SPARSE_MODE = 0; void Base::Read() {{ {body} }}"})
    assert len(op.findings("attr-read-type")) == count


def test_a_flag_counts_as_a_test_that_an_optional_input_is_there(op):
    types = ".DataType({ge::DT_FLOAT, ge::DT_FLOAT}).Format({ge::FORMAT_ND, ge::FORMAT_ND})"
    extra = f'this->Input("mask").ParamType(OPTIONAL){types}; this->Output("y")'
    op.edit(DEFINITION, 'this->Output("y")', extra)
    op.edit(TILING, "GetOptionalInputShape", "GetInputShape")
    assert [f.severity.value for f in op.findings("io-accessor-mismatch")] == ["warning"]
    op.edit(TILING, LAUNCH, "if (args.hasBias) {}")
    assert [f.severity.value for f in op.findings("io-accessor-mismatch")] == ["note"]


@pytest.mark.parametrize(
    ("constant", "sibling", "count"),
    [("CAP_OUT_A", "CAP_OUT_B", 1), ("OUT_A_0", "OUT_A_1", 1), ("OUT_GRAD_INDEX", "OUT_INDEX", 0)],
)
def test_an_index_from_the_same_series_as_those_of_outputs(op, constant, sibling, count):
    code = f"const int {constant} = 0; const int {sibling} = 1; context->GetOutputDesc({sibling});"
    op.edit(TILING, LAUNCH, f"{code} context->GetInputDesc({constant});")
    assert len(op.findings("io-accessor-mismatch")) == count


def test_a_class_that_also_writes_a_struct_of_another_key(templated):
    second = "void Rows::More() { context_->GetTilingData<cap::FlatTiling>(); }\nuint64_t Rows::"
    place = templated.edit(TILING, "uint64_t Rows::", second)
    assert found(templated) == [("tiling-struct-mismatch", "error", *place)]


def test_a_host_that_writes_only_the_start_of_what_the_kernel_fetches(templated):
    templated.edit(STRUCTS, "int64_t rows,", "int64_t total, rows,")
    place = templated.edit(TILING, "Data<cap::RowsTiling>", "Data<cap::FlatTiling>")
    assert found(templated) == [("tiling-struct-mismatch", "error", *place)]


@pytest.mark.parametrize(
    "copy",
    [
        "data_.SaveToBuffer(raw->GetData(), 64);",
        "memcpy_s(raw->GetData(), 64, &data_, sizeof(data_));",
        "memcpy_s(raw->GetData(), 64, &data_, sizeof(cap::RowsTiling));",
        "cap::RowsTiling own; memcpy_s(raw->GetData(), 64, &own, sizeof(own));",
    ],
)
def test_a_struct_that_is_copied_into_the_raw_buffer(templated, copy):
    classes = "class Flat { cap::FlatTiling data_; }; class Rows { cap::RowsTiling data_; };"
    templated.edit(TILING, "void Flat::", f"{classes}\nvoid Flat::")
    code = f"auto raw = context->GetRawTilingData(); {copy}"
    place = templated.edit(TILING, "context->GetTilingData<cap::RowsTiling>();", code)
    assert found(templated) == []
    templated.edit(KEYS, BINDING, "")
    assert found(templated) == [("tiling-struct-unbound", "error", *place)]


def test_a_key_that_lacks_the_binding_of_its_fellows(op):
    op.edit(STRUCTS, "#pragma once", "struct Small { int32_t rows; };")
    registrations = """REGISTER_TILING_DEFAULT(SoftCapTilingData);
REGISTER_TILING_FOR_TILINGKEY("TILING_KEY_VAR == 1", Small);"""
    branches = "if (TILING_KEY_IS(1)) { A(x); } else if (TILING_KEY_IS(2)) { %s }"
    body = f"{registrations}\nGET_TILING_DATA_WITH_STRUCT(Small, data, tiling);\n{branches}"
    op.edit(TILING, "context->GetTilingData<SoftCapTilingData>()", "Data()")
    assert found(op.with_body(body % "")) == []
    op.with_body(body % "B(x);")
    assert found(op) == [("tiling-struct-unbound", "warning", *at(op, KERNEL, "GET_TILING"))]


def test_each_architecture_takes_the_default_struct_of_its_own_files(op):
    op.edit(DEFINITION, '"ascend910b");', '"ascend910b"); this->AICore().AddConfig("ascend950");')
    op.edit(KERNEL, "REGISTER_TILING_DEFAULT(SoftCapTilingData);", "")
    for folder, name in (("op_host", "Old"), ("op_host/arch35", "New")):
        code = f"struct {name} {{ int a; }}; REGISTER_TILING_DATA_CLASS(SoftCap, {name})"
        op.write({f"{folder}/data.cpp": code})
    assert [list(table.bound_names) for table in op.tables()] == [["Old"], ["New"]]


@pytest.mark.parametrize(("key", "count"), [(77, 1), (5, 0)])
def test_a_plain_key_beside_a_kernel_with_template_keys(templated, key, count):
    config = '"ascend910b"); this->AICore().AddConfig("ascend950");'
    templated.edit(DEFINITION, '"ascend910b");', config)
    kernel = (templated.folder / KERNEL).read_text()
    plain = f"{ENTRY} {{ if (TILING_KEY_IS(1)) {{ A(x); }} }}"
    templated.write({KERNEL: f"#if __NPU_ARCH__ == 3510\n{kernel}#else\n{plain}\n#endif\n"})
    templated.write({"op_host/old.cpp": f"void f() {{ context->SetTilingKey({key}); }}"})
    assert len(templated.findings("tiling-key-unhandled")) == count


def test_a_key_that_is_built_up_from_itself_is_not_known(op):
    op.edit(TILING, "context->SetTilingKey(2);", "k = 3; k = k * 10; context->SetTilingKey(k);")
    assert found(op) == []


def test_keys_that_shared_tiling_looks_up_by_dtype(op):
    shared = """int KeyFor(DataType t) { switch (t) {
case ge::DT_FLOAT16: return 1; case ge::DT_INT8: return 5;
case ge::DT_FLOAT: return %d; } }
void Common::Run() { context->SetTilingKey(KeyFor(dtype)); }"""
    op.edit(TILING, "namespace optiling {", '#include "keys.h"\nnamespace optiling {')
    write(op.root, {"activation/common/op_host/keys.h": shared % 3})
    assert found(op) == []
    op.edit(TILING, LAUNCH, "Common().Run();")
    (finding,) = op.findings()
    assert (finding.rule, finding.location.line) == ("tiling-key-unhandled", 3)
    write(op.root, {"activation/common/op_host/keys.h": shared % 2})
    assert found(op) == []


@pytest.mark.parametrize(
    ("given", "count"), [("(ROWS)", 1), ("(ROWS, 1, 0)", 1), ("(ROWS, 1, )", 0)]
)
def test_a_template_key_needs_a_value_for_each_field(templated, given, count):
    place = templated.edit(TILING, "(ROWS, 1)", given)
    assert found(templated) == [("tiling-key-invalid", "warning", *place)] * count


def test_without_registration_an_entry_with_no_branches_must_fetch(op):
    op.with_body("REGISTER_NONE_TILING; A(x);")
    assert len(op.findings("tiling-data-not-read")) == 1


@pytest.mark.parametrize(
    "code", ["context->SetScheduleMode(X_INDEX);", 'OP_LOGD(context, "SetScheduleMode(1)");']
)
def test_only_a_call_with_another_mode_than_0_sets_the_schedule_mode(op, code):
    place = op.edit(KERNEL, "Cap<true>(", "SyncAll(); Cap<true>(")
    op.edit(TILING, LAUNCH, f"{LAUNCH} {code}")
    assert found(op) == [("syncall-without-schedule-mode", "warning", *place)]


def test_a_launch_in_shared_tiling_counts_if_the_operator_calls_it(op):
    write(op.root, {"activation/common/op_host/run.h": f"void Launch() {{ {LAUNCH} }}"})
    op.edit(TILING, "namespace optiling {", '#include "run.h"\nnamespace optiling {')
    place = op.edit(KERNEL, "Cap<true>(", "SyncAll(); Cap<true>(")
    op.edit(TILING, LAUNCH, "Other();")
    assert found(op) == []
    op.edit(TILING, "Other();", "Launch();")
    assert found(op) == [("syncall-without-schedule-mode", "warning", *place)]
