"""The OpDef, however its constructor is written."""

import pytest

from opkit.readers.cann import layout
from opkit.readers.cann.registration import read_registration
from opkit.readers.tree import Tree
from opkit.spec.dtypes import DType
from opkit.spec.operator import Presence
from tests.editing import line_of, write

ON_910B = 'this->AICore().AddConfig("ascend910b");'
HALF_AND_SINGLE = ["x=f16", "x=f32"]


def op_def(body, before="", members="", type_="Pick"):
    return (
        f'#include "register/op_def_registry.h"\n{before}\nnamespace ops {{\n'
        f"class {type_} : public OpDef {{\npublic:\n"
        f"    explicit {type_}(const char* name) : OpDef(name)\n    {{\n{body}\n    }}\n"
        f"{members}\n}};\nOP_ADD({type_});\n}}\n"
    )


@pytest.fixture
def read(tmp_path):
    def run(body, before="", members="", **others):
        files = {"pick_def.cpp": op_def(body, before, members)}
        files |= {name.replace("_dot_", "."): text for name, text in others.items()}
        write(tmp_path / "index/pick/op_host", files)
        return read_registration(Tree(tmp_path), tmp_path / "index/pick", "pick")

    return run


def columns(reading, soc="ascend910b"):
    assert not reading.unread
    return [str(signature) for signature in reading.spec.signatures if soc in signature.socs]


@pytest.mark.parametrize(
    ("before", "statements", "dtypes"),
    [
        ("", "", "{ge::DT_FLOAT16, DT_FLOAT,}"),
        ("const std::vector<ge::DataType> A = {DT_FLOAT16, DT_FLOAT}, B = A;", "", "B"),
        ("constexpr auto HALF = ge::DT_FLOAT16;", "", "{HALF, ge::DataType::DT_FLOAT}"),
        ("#define TYPES(first) { first, \\\n ge::DT_FLOAT }", "", "TYPES(ge::DT_FLOAT16)"),
        ("#if 0\n#define T {DT_INT8}\n#else\n#define T {DT_FLOAT16, DT_FLOAT}\n#endif", "", "T"),
        (
            "constexpr size_t N = 4 / 2;",
            "std::vector<ge::DataType> v(N, ge::DT_FLOAT16); v[N - 1] = ge::DT_FLOAT;",
            "v",
        ),
        (
            "constexpr auto N = ((9007199254740993 / 1) & ~(-2)) ^ 3;",
            "std::vector<ge::DataType> v(N, ge::DT_FLOAT16); v[1] = ge::DT_FLOAT;",
            "v",
        ),
        ("", "std::vector<DataType> v{size_t(1), DT_FLOAT16}; v.resize(2, DT_FLOAT);", "v"),
        (
            "",
            "std::vector<DataType> a = {DT_FLOAT16}, b = a; b.push_back(DT_INT8);"
            "std::vector<DataType> c = {DT_FLOAT}; a.insert(a.end(), c.begin(), c.end());",
            "a",
        ),
        (
            'const std::map<std::string, std::vector<DataType>> M = {{"a", {DT_INT8}}, '
            '{"b", {DT_FLOAT16, DT_FLOAT}}};',
            "",
            'M.find("b")->second',
        ),
        (
            "DataType Widen(DataType t) { switch (t) { case DT_INT8: case DT_UINT8: "
            "return DT_FLOAT16; default: break; } return DT_FLOAT; }",
            "std::vector<DataType> from = {DT_INT8, DT_INT32}, to;"
            "std::for_each(from.begin(), from.end(), [&](DataType t) { to.push_back(Widen(t)); });",
            "to",
        ),
        (
            "std::vector<DataType> Make(int n = 3) { std::vector<DataType> v;"
            "for (int i = 0; i < n; ++i) { if (i == 1) { continue; }"
            "v.emplace_back(i % 2 == 0 && !i ? DT_FLOAT16 : DT_FLOAT); } return v; }",
            "",
            "Make()",
        ),
        (
            "struct Row { DataType in; DataType out; };"
            "const Row ROWS[] = {{DT_INT8, DT_FLOAT16}, {DT_INT32, DT_FLOAT}};",
            "std::vector<DataType> v; for (const auto& row : ROWS) v.push_back(row.out);",
            "v",
        ),
    ],
)
def test_a_list_is_worked_out(read, before, statements, dtypes):
    reading = read(f'{statements}\nthis->Input("x").DataType({dtypes});\n{ON_910B}', before)
    assert columns(reading) == HALF_AND_SINGLE


def test_lists_multiply_with_the_columns_and_followers_do_not(read):
    reading = read(
        'this->Input("x").DataType({DT_FLOAT16, DT_FLOAT}).FormatList({FORMAT_ND, FORMAT_NCHW});'
        'this->Input("n").DataTypeList({DT_INT32}).ValueDepend(REQUIRED);'
        'this->Output("y").Follow("x");'
        'this->Output("z").Follow("x", FollowType::DTYPE);' + ON_910B
    )
    assert columns(reading) == [
        "x=f16, n=i32, y=f16, z=f16",
        "x=f16:NCHW, n=i32, y=f16:NCHW, z=f16",
        "x=f32, n=i32, y=f32, z=f32",
        "x=f32:NCHW, n=i32, y=f32:NCHW, z=f32",
    ]
    assert [port.value_dependent for port in reading.spec.inputs] == [False, True]


def test_a_scalar_takes_the_dtype_it_is_converted_to(read):
    reading = read(
        'this->Input("x").DataType({DT_FLOAT16, DT_INT8});'
        'this->Input("a").Scalar().To("x"); this->Input("b").Scalar().To(DT_FLOAT);' + ON_910B
    )
    assert columns(reading) == ["x=f16, a=f16, b=f32", "x=i8, a=i8, b=f32"]


def test_an_output_may_have_an_inputs_name(read):
    spec = read(
        'this->Input("v").DataType({DT_FLOAT16}); this->Output("v").DataType({DT_FLOAT});' + ON_910B
    ).spec
    assert (spec.dtypes_of("v"), spec.dtypes_of("v", is_output=True)) == (
        (DType.f16,),
        (DType.f32,),
    )


def test_a_config_overrides_one_soc_as_it_stood_when_added(read):
    reading = read(
        'this->Input("x").ParamType(OPTIONAL).DataType({DT_FLOAT16, DT_FLOAT});'
        + ON_910B
        + 'OpAICoreConfig config = Narrow(DT_INT8); this->AICore().AddConfig("ascend310p", config);'
        'config.Input("x").DataType({DT_BF16}); config.ExtendCfgInfo("opFile.value", "pick_apt");'
        'Add(config, "ascend950");',
        "static OpAICoreConfig Narrow(DataType only) "
        '{ OpAICoreConfig c; c.Input("x").DataType({only}); return c; }',
        "void Add(OpAICoreConfig& c, const char* soc) { AICore().AddConfig(soc, c); }",
    )
    assert [columns(reading, soc) for soc in reading.spec.socs] == [
        HALF_AND_SINGLE,
        ["x=i8"],
        ["x=bf16"],
    ]
    targets = reading.registration.targets.values()
    assert [target.kernel_source.name for target in targets] == ["pick", "pick", "pick_apt"]
    assert [target.inputs[0].presence for target in targets][:2] == [
        Presence.OPTIONAL,
        Presence.REQUIRED,  # as in the toolkit, an override starts from the default
    ]


def test_configs_come_from_headers_and_from_other_files(read, tmp_path):
    reading = read(
        'this->Input("x").DataType(SHARED);' + ON_910B,
        '#include "lists.h"',
        lists_dot_h='#include "lists.h"\nconst DataType SHARED[] = {DT_FLOAT16, DT_FLOAT};',
        pick_car_def_dot_cpp="REGISTER_OP_AICORE_CONFIG(Pick, mc62, []() {\n"
        '  OpAICoreConfig c("mc62");\n  c.Input("x").DataType({DT_INT8, DT_BOOL});\n'
        "  return c;\n});",
    )
    assert columns(reading) == HALF_AND_SINGLE
    assert columns(reading, "mc62") == ["x=i8", "x=bool"]
    other = tmp_path / "index/pick/op_host/pick_car_def.cpp"
    assert reading.registration.targets["mc62"].inputs[0].location == (
        other,
        line_of(other, "Input"),
    )


def test_attributes_have_types_defaults_and_lines(read):
    spec = read(
        'this->Attr("axis").Int();\n'
        'this->Attr("to").AttrType(OPTIONAL).Int(static_cast<int64_t>(ge::DT_BF16));\n'
        'this->Attr("eps").AttrType(OPTIONAL).Float(EPS);\n'
        'this->Attr("pads").AttrType(OPTIONAL).ListInt({0x10, -1L});\n'
        'this->Attr("mode").String("a" "b");\n'
        'this->Attr("far").AttrType(OPTIONAL).Float(toolkit::LIMIT);',
        "constexpr float EPS = 2.5e-1f;",
    ).spec
    assert [(a.name, a.type, a.required, a.default, a.location.line) for a in spec.attributes] == [
        ("axis", "int", True, None, 8),
        ("to", "int", False, 27, 9),
        ("eps", "float", False, 0.25, 10),
        ("pads", "list[int]", False, (16, -1), 11),
        ("mode", "str", True, "ab", 12),
        ("far", "float", False, None, 13),
    ]


def test_a_list_that_cannot_be_told_costs_only_the_signatures(read):
    reading = read('this->Input("x").DataType(toolkit::Floats());' + ON_910B)
    assert ([port.name for port in reading.spec.inputs], reading.spec.signatures) == (["x"], ())
    assert [entry.reason for entry in reading.unread] == ["line 8: cannot tell the dtypes of x"]


@pytest.mark.parametrize(
    ("body", "before"),
    [
        ("AddEverything(*this);", ""),
        ('if (toolkit::IsNew) { this->Input("x"); }', ""),
        ("while (true) {}", ""),
        ("Again(1);", "void Again(int n) { Again(n + 1); }"),
        ('std::string s = "x"; for (;1;) { s += s; }', ""),
        ("std::vector<DataType> v(4000000000, DT_FLOAT);", ""),
        (
            "M12",
            "#define M0 x x\n" + "".join(f"#define M{n + 1} {f'M{n} ' * 9}\n" for n in range(12)),
        ),
        ('this->Input("x".DataType(;', ""),
    ],
    ids=["helper", "condition", "loop", "recursion", "doubling", "size", "macros", "syntax"],
)
def test_what_cannot_be_followed_is_unread_and_not_guessed(read, body, before):
    reading = read(body, before)
    assert reading.spec is None
    assert [entry.file.name for entry in reading.unread] == ["pick_def.cpp"]


def test_a_project_holds_several_operators_beside_their_tiling(tmp_path):
    body = 'this->Input("x").DataType({DT_FLOAT}); this->SetInferShape(ge::Infer);'
    body += 'this->AICore().SetTiling(optiling::Tile).AddConfig("ascend910b");'
    tiling = "namespace optiling { static int Tile(gert::TilingContext* c) { return c->Go(); } }"
    project = write(
        tmp_path / "Custom",
        {
            "CMakePresets.json": "{}",
            "op_host/pick_custom.cpp": op_def(body, tiling, type_="PickCustom"),
            "op_host/pair.cpp": op_def(body, type_="GLUFirst") + op_def(body, type_="Second3D"),
            "op_host/notes.cpp": "// OP_ADD(Old);",
        },
    )
    tree = Tree(layout.repository_root(project / "op_host"))
    names = layout.operators_in(tree, project)
    assert (tree.root, names) == (project, ["glu_first", "second3_d", "pick_custom"])
    readings = [read_registration(tree, project, name) for name in names]
    assert [reading.spec.type for reading in readings] == ["GLUFirst", "Second3D", "PickCustom"]
    assert all(columns(reading) == ["x=f32"] for reading in readings)
    assert layout.owners(tree, project / "op_kernel/pick_custom.cpp") == (project, ["pick_custom"])
