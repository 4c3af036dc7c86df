"""From a CANN operator's C++ to its keys, structs and kernels."""

import pytest

from opkit.spec.dtypes import DType
from tests.cann_kernels import DEFINITION, ENTRY, KERNEL, KEYS, STRUCTS, TILING, Operator
from tests.editing import write

DATA = "SoftCapTilingData"
TWO_KEYS = "if (TILING_KEY_IS(ONE)) { A(x); } else if (TILING_KEY_IS(2)) { B(x); }"


@pytest.fixture
def op(tmp_path):
    return Operator(tmp_path)


def with_key(op, declared, selected, parameters, body="Run(x);"):
    keys = f"ASCENDC_TPL_ARGS_DECL(SoftCap, {declared});\nASCENDC_TPL_SEL({selected});\n"
    return op.write({KERNEL: f"{keys}template <{parameters}>\n{ENTRY} {{ {body} }}", TILING: ""})


def test_a_build_keeps_what_it_takes_to_compile(op):
    (build,) = op.read().builds
    assert build.code.kernel_source.path == op.folder / KERNEL
    assert build.code.kernel_source.entry.name == "soft_cap"
    assert build.code.host_source.paths == (op.folder / TILING,)
    assert op.dispatch() == {1: (DATA, "Cap"), 2: (DATA, "Cap")}


def test_template_keys_store_positions_and_have_their_struct_and_kernel(op):
    assert op.with_template_keys().dispatch() == {
        0: ("FlatTiling", "Flat"),
        4: ("FlatTiling", "Flat"),
        5: ("RowsTiling", "CapRows"),
    }
    assert op.tables()[0].capacity == 24 + 8


def test_fields_are_packed_from_the_lowest_bit(op):
    with_key(
        op,
        """ASCENDC_TPL_DTYPE_DECL(D, 10, 20),
        ASCENDC_TPL_UINT_DECL(U, ASCENDC_TPL_4_BW, ASCENDC_TPL_UI_MIX, 2, 0, 2, 5, 6, 9, 8),
        ASCENDC_TPL_BOOL_DECL(B, 0, 1)""",
        """ASCENDC_TPL_ARGS_SEL(ASCENDC_TPL_KERNEL_TYPE_SEL(ASCENDC_TPL_AIV_ONLY),
        ASCENDC_TPL_DTYPE_SEL(D, 20), ASCENDC_TPL_UINT_SEL(U, ASCENDC_TPL_UI_LIST, 8),
        ASCENDC_TPL_BOOL_SEL(B, 1), ASCENDC_TPL_DETERMINISTIC_SEL(true))""",
        "int D, int U, bool B",
    )
    assert list(op.dispatch()) == [5652]


def test_formats_and_kernel_types_store_their_codes(op):
    with_key(
        op,
        """ASCENDC_TPL_FORMAT_DECL(F, C_FORMAT_ND, C_FORMAT_FRACTAL_NZ),
        ASCENDC_TPL_KERNEL_TYPE_DECL(K, ASCENDC_TPL_AIC_ONLY, ASCENDC_TPL_MIX_AIC_1_2)""",
        """ASCENDC_TPL_ARGS_SEL(ASCENDC_TPL_FORMAT_SEL(F, C_FORMAT_FRACTAL_NZ),
        ASCENDC_TPL_SHARED_KERNEL_TYPE_SEL(K, ASCENDC_TPL_MIX_AIC_1_2))""",
        "int F, int K",
    )
    assert list(op.dispatch()) == [29 | 7 << 8]


def test_a_dtype_field_follows_its_input_and_chooses_a_branch(op):
    with_key(
        op,
        "ASCENDC_TPL_DATATYPE_DECL(T, C_DT_FLOAT, C_DT_FLOAT16, ASCENDC_TPL_INPUT(0))",
        "ASCENDC_TPL_ARGS_SEL(ASCENDC_TPL_DATATYPE_SEL(T, C_DT_FLOAT, C_DT_FLOAT16))",
        "typename T",
        "if constexpr (std::is_same_v<T, float>) { Single(x); } else { Widened(x); }",
    )
    (table,) = op.tables()
    kernels = {s.dtype: [e.kernel for e in table.entries_for(s)] for s in table.spec.signatures}
    assert kernels == {DType.f16: ["Widened"], DType.f32: ["Single"]}


def test_tens_of_thousands_of_keys_each_find_their_branch(op):
    fields = "ABC"
    with_key(
        op,
        ", ".join(f"ASCENDC_TPL_UINT_DECL({f}, 5, ASCENDC_TPL_UI_RANGE, 1, 0, 31)" for f in fields),
        "ASCENDC_TPL_ARGS_SEL(ASCENDC_TPL_UINT_SEL(A, ASCENDC_TPL_UI_RANGE, 1, 0, 31))",
        "int A, int B, int C",
        " else ".join(f"if (A == {n} && B + C > 3) {{ Run{n}(x); }}" for n in range(32))
        + " else { Rest(x); }",
    )
    table = op.dispatch()
    assert (len(table), table[7][1], table[7 | 4 << 5][1]) == (32_768, "Rest", "Run7")


def test_keys_in_preprocessor_chains_macros_and_helpers_are_followed(op):
    before = """
#define RUN(key, Op) if (TILING_KEY_IS(key)) { Op<half> op; op.Process(); }
void Rest(GM_ADDR x) { if TILING_KEY_IS (4) { D(x); } }"""
    body = """TILING_KEY_IS(1); TILING_KEY_IS(2);
#if TILING_KEY_VAR == 1
    A(x);
#elif TILING_KEY_VAR == 2
    B(x);
#endif
    RUN(3, C)
    Rest(x);"""
    kernels = {key: kernel for key, (_, kernel) in op.with_body(body, before).dispatch().items()}
    assert kernels == {1: "A", 2: "B", 3: "C", 4: "D"}


def test_where_the_dtype_chooses_the_class_the_kernel_is_the_entry(op):
    op.with_body("#if ORIG_DTYPE_X == DT_FLOAT\nA(x);\n#else\nB(x);\n#endif")
    assert op.dispatch() == {0: (None, "soft_cap")}


def test_socs_share_a_build_only_if_their_kernels_agree(op):
    socs = "".join(f'.AddConfig("{soc}")' for soc in ("ascend910b", "ascend910_93", "ascend950"))
    op.edit(DEFINITION, '.AddConfig("ascend910b")', socs.replace(").Add", "); this->AICore().Add"))
    op.with_body(TWO_KEYS, "#if __CCE_AICORE__ == 220\n#define ONE 1\n#else\n#define ONE 9\n#endif")
    assert {table.spec.socs: list(table.entries) for table in op.tables()} == {
        ("ascend910b", "ascend910_93"): [1, 2],
        ("ascend950",): [9, 2],
    }


def test_plain_keys_get_the_struct_whose_expression_holds(op):
    op.edit(STRUCTS, "#pragma once", "struct Big { int64_t rows[9]; };")
    bound = 'REGISTER_TILING_FOR_TILINGKEY("TILING_KEY_VAR > 1 && TILING_KEY_VAR < 5", Big);'
    op.edit(KERNEL, "    GET_TILING_DATA(", f"{bound}\n    GET_TILING_DATA(")
    assert op.dispatch() == {1: (DATA, "Cap"), 2: ("Big", "Cap")}


def test_macro_structs_are_bound_by_key_and_aligned_to_eight(op):
    op.with_body(TWO_KEYS, "#define ONE 1").write(
        {
            TILING: """
BEGIN_TILING_DATA_DEF(Inner) TILING_DATA_FIELD_DEF(uint8_t, flag); END_TILING_DATA_DEF;
BEGIN_TILING_DATA_DEF(Outer)
    TILING_DATA_FIELD_DEF_ARR(uint16_t, 3, dims);
    TILING_DATA_FIELD_DEF_STRUCT(Inner, inner);
    TILING_DATA_FIELD_DEF(float, limit);
END_TILING_DATA_DEF;
REGISTER_TILING_DATA_CLASS(SoftCap, Inner)
REGISTER_TILING_DATA_CLASS(SoftCap_2, Outer)"""
        }
    )
    assert op.dispatch() == {1: ("Inner", "A"), 2: ("Outer", "B")}
    outer = op.tables()[0].structs["Outer"]
    assert (outer.offsets, outer.size) == ((0, 8, 16), 24)


@pytest.mark.parametrize(
    ("source", "size"),
    [
        ("struct @ { uint8_t a; int64_t b = 0; bool c; };", 24),
        ("constexpr int N = 2;\n#define M (N + 1)\nstruct @ { int32_t a[N][M], b; };", 28),
        ("enum { A, B, COUNT };\nstruct @ { int16_t a[COUNT]; };", 4),
        ("struct Base { int64_t a; };\nclass @ : public Base { public: int32_t b; };", 16),
        ("struct In { int16_t a; int8_t b; };\nstruct @ { int8_t c; In in[2]; };", 10),
        ("enum class E : uint8_t { A };\nusing Len = uint16_t;\nstruct @ { E e; Len n; };", 4),
        ("struct @ { static constexpr int N = 3; int32_t a[N]; int Get() { return 1; } };", 12),
        ("#pragma pack(push, 1)\nstruct @ { int8_t a; int64_t b; };\n#pragma pack(pop)", 9),
        ("#pragma pack(push, 1)\n#pragma pack(pop)\nstruct @ { int8_t a; int64_t b; };", 16),
        ("struct alignas(8) @ { int8_t a; };", 8),
        ("struct @ { TCubeTiling cube; };", None),
        ("struct @ { int32_t a : 3; };", None),
        ("struct @ { @ again; };", None),
    ],
)
def test_a_struct_has_its_c_size_or_none(op, source, size):
    (table,) = op.write({STRUCTS: source.replace("@", DATA)}).tables()
    assert table.is_sized == (size is not None)
    assert size is None or table.structs[DATA].size == size


@pytest.mark.parametrize(
    ("included", "file"),
    [
        ("../pool_common/arch35/one.h", "pooling/pool_common/op_kernel/arch35/one.h"),
        ("../../sibling/op_kernel/one.h", "activation/sibling/op_kernel/one.h"),
        ("../inc/one.h", "common/inc/op_kernel/one.h"),
        ("op_kernel/one.h", "common/inc/op_kernel/one.h"),
        ("one.h", "activation/common/op_kernel/one.h"),
    ],
)
def test_includes_are_found_in_shared_folders(op, included, file):
    write(op.root, {file: "#define ONE 1"})
    assert list(op.with_body(TWO_KEYS, f'#include "{included}"').dispatch()) == [1, 2]


def test_include_cycles_and_macro_loops_end(op):
    op.write({"op_kernel/a.h": '#include "b.h"\n#define P Q', "op_kernel/b.h": '#include "a.h"'})
    op.with_body(f"P; {TWO_KEYS}", '#include "a.h"\n#define Q P\n#define ONE 1')
    assert list(op.dispatch()) == [1, 2]


def test_encodings_and_comments_change_nothing(op):
    clean = op.with_template_keys().dispatch()
    for name in (KERNEL, KEYS, STRUCTS, TILING):
        text = (op.folder / name).read_text().replace(";\n", "; // 切分 TILING_KEY_IS(9) {\n")
        data = b"\xef\xbb\xbf/* \xff\xfe */" + text.replace("\n", "\r\n").encode()
        (op.folder / name).write_bytes(data)
    assert op.dispatch() == clean
    assert not op.findings()


_DOUBLING = "".join(f"#define M{n} M{n + 1} M{n + 1}\n" for n in range(60))


@pytest.mark.parametrize(
    ("file", "old", "new", "reason"),
    [
        (KERNEL, "template <", f"{_DOUBLING}ASCENDC_TPL_SEL(M0);\ntemplate <", "without end"),
        (KEYS, "#define ROWS 3", "", "`ROWS`"),
        (KEYS, "2, ASCENDC_TPL_UI_LIST,", "40, ASCENDC_TPL_UI_RANGE, 1, 0, 1 << 39,", "65,536"),
        (KERNEL, '#include "soft_cap_key.h"', "", "key is not declared"),
        (KERNEL, "__global__", "", "no __global__"),
        (KERNEL, '"soft_cap_tiling_data.h"', '"../gone/data.h"', "../gone/data.h, which it"),
        (DEFINITION, '"ascend910b"', '"ascend999"', "that of ascend999 is not known"),
    ],
)
def test_what_cannot_be_understood_is_unread(op, file, old, new, reason):
    op.with_template_keys().edit(KERNEL, "    REGISTER", "#if __NPU_ARCH__\n#endif\n    REGISTER")
    op.edit(file, old, new)
    assert any(reason in entry.reason for entry in op.read().unread)


def test_a_missing_kernel_is_unread_and_the_host_is_still_read(op):
    (op.folder / KERNEL).rename(op.folder / "op_kernel/other.cpp")
    reading = op.read()
    assert ["soft_cap.cpp, is not there" in entry.reason for entry in reading.unread] == [True]
    assert len(reading.builds[0].code.host_source.attribute_reads) == 2


@pytest.mark.parametrize("junk", ["(", "{", "}", "if (", "#if 1\n", "#endif\n", '"', "/*", "f<"])
def test_unbalanced_text_still_gives_a_build(op, junk):
    for name in (KERNEL, TILING):
        text = (op.folder / name).read_text()
        op.write({name: text.replace("\n{\n", "\n{\n" + junk * 5000)})
    assert op.read().builds


def on_cube(op):
    (table,) = op.tables()
    return [key for key, entry in table.entries.items() if str(entry.core) == "cube"]


@pytest.mark.parametrize(
    ("types", "keys"),
    [
        ("", []),
        ("KERNEL_TASK_TYPE_DEFAULT(KERNEL_TYPE_MIX_AIC_1_2);", []),
        ("KERNEL_TASK_TYPE_DEFAULT(KERNEL_TYPE_AIC_ONLY);", [1, 2]),
        ("KERNEL_TASK_TYPE(ONE, KERNEL_TYPE_AIC_ONLY);", [1]),
        (
            "KERNEL_TASK_TYPE_DEFAULT(KERNEL_TYPE_AIC_ONLY);"
            "KERNEL_TASK_TYPE(1, KERNEL_TYPE_AIV_ONLY);",
            [2],
        ),
    ],
)
def test_task_types_put_plain_keys_on_cube_cores(op, types, keys):
    assert on_cube(op.with_body(types + TWO_KEYS, "#define ONE 1")) == keys


def test_a_selection_s_kernel_type_puts_its_keys_on_cube_cores(op):
    selected = ", ".join(
        f"ASCENDC_TPL_ARGS_SEL(ASCENDC_TPL_KERNEL_TYPE_SEL(ASCENDC_TPL_{name}_ONLY), "
        f"ASCENDC_TPL_BOOL_SEL(B, {value}))"
        for value, name in enumerate(("AIV", "AIC"))
    )
    assert on_cube(with_key(op, "ASCENDC_TPL_BOOL_DECL(B, 0, 1)", selected, "bool B")) == [1]


def test_the_kernel_type_can_be_a_field_of_the_key(op):
    both = "(T, ASCENDC_TPL_AIV_ONLY, ASCENDC_TPL_AIC_ONLY)"
    selected = f"ASCENDC_TPL_ARGS_SEL(ASCENDC_TPL_SHARED_KERNEL_TYPE_SEL{both})"
    assert on_cube(with_key(op, f"ASCENDC_TPL_KERNEL_TYPE_DECL{both}", selected, "int T")) == [1]
