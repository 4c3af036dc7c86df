"""Rules on what C++ host code reads and prints: where each fires, and its near misses."""

import pytest

from tests.cann_kernels import DEFINITION, TILING
from tests.editing import write

LIMIT = "GetAttrPointer<float>(LIMIT_INDEX)"
AXIS = "GetAttrPointer<int64_t>(AXIS_INDEX)"
LAUNCH = "context->SetBlockDim(1);"
REGISTRATION = ".Tiling(SoftCapTiling)"
READ = "context->GetInputTensor(X_INDEX)->GetData<float>();"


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
    assert op.found() == ([("attr-read-type", severity, *place)] if severity else [])


def test_an_attribute_counter_is_followed(op):
    op.edit(TILING, "auto* data", "size_t next = 0; auto* data")
    op.edit(TILING, LIMIT, "GetAttrPointer<float>(next++)")
    place = op.edit(TILING, AXIS, "GetAttrPointer<float>(next++)")
    assert op.found() == [("attr-read-type", "error", *place)]


def test_tiling_for_another_operator_is_not_held_to_this_one(op):
    other = "void f(TilingContext* c) { c->GetAttrs()->GetBool(0); }\nIMPL_OP_OPTILING(Other);"
    op.write({"op_host/other_tiling.cpp": other})
    op.edit(TILING, LAUNCH, 'if (strcmp(context->GetNodeType(), "Other") == 0) attrs->GetBool(0);')
    assert op.found() == []


@pytest.mark.parametrize(("constant", "count"), [("OUTPUT_Y_INDEX", 1), ("INPUT_OUT_INDEX", 0)])
def test_an_input_accessor_with_the_index_of_an_output(op, constant, count):
    place = op.edit(TILING, LAUNCH, f"const int {constant} = 0; context->GetInputDesc({constant});")
    assert op.found() == [("io-accessor-mismatch", "warning", *place)] * count


def test_a_plain_read_of_an_optional_input_is_a_warning_only_if_its_index_can_move(op):
    place = op.edit(TILING, "GetOptionalInputShape", "GetInputShape")
    assert op.found() == [("io-accessor-mismatch", "note", *place)]
    op.edit(DEFINITION, '"x").ParamType(REQUIRED)', '"x").ParamType(DYNAMIC)')
    assert op.found("io-accessor-mismatch") == [("io-accessor-mismatch", "warning", *place)]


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
    assert op.found() == []
    fault = ("value-depend-mismatch", "warning", *op.edit(TILING, LAUNCH, read))
    assert op.found() == [fault, fault]
    op.edit(DEFINITION, 'Input("x")', 'Input("x").ValueDepend(OPTIONAL)')
    assert op.found() == [fault]
    op.edit(TILING, REGISTRATION, f"{REGISTRATION}.TilingInputsDataDependency({{X_INDEX}})")
    assert op.found() == []


def test_a_tensor_that_gives_only_its_shape_is_no_dependency(op):
    op.edit(TILING, LAUNCH, "auto t = context->GetInputTensor(0); t->GetShapeSize();")
    assert op.found() == []


@pytest.mark.parametrize("listed", ["0", "5"])
def test_a_dependency_that_the_definition_lacks(op, listed):
    place = op.edit(
        TILING, REGISTRATION, f"{REGISTRATION}.TilingInputsDataDependency({{{listed}}})"
    )
    assert op.found() == [("value-depend-mismatch", "warning", *place)]


@pytest.mark.parametrize(("listed", "count"), [("", 1), (".InputsDataDependency({0})", 0)])
def test_shape_inference_lists_the_values_that_it_reads(op, listed, count):
    code = f"""constexpr int X_INDEX = 0; int Infer(InferShapeContext* context) {{ {READ} }}
IMPL_OP_INFERSHAPE(SoftCap).InferShape(Infer){listed};"""
    op.write({"op_host/infer.cpp": code})
    assert op.found() == [("value-depend-mismatch", "warning", "op_host/infer.cpp", 1)] * count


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
    assert op.found() == [("debug-print", "warning", *place)] * count


def test_a_host_file_is_read_whatever_words_it_has(op):
    op.write({"op_host/base.cpp": "void Base::Read() { context_->GetAttrs()->GetBool(0); }"})
    assert op.found() == [("attr-read-type", "error", "op_host/base.cpp", 1)]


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


def test_a_method_may_stand_on_the_next_line(op):
    op.edit(TILING, "GetOptionalInputShape", "\n    GetInputShape")
    assert op.found() == [("io-accessor-mismatch", "note", *op.at(TILING, "GetInputShape(BIAS"))]
