"""The files around an OpDef: build settings, prototypes, READMEs and broken ones."""

import pytest

from opkit.readers.cann import layout
from opkit.readers.cann.registration import read_registration
from opkit.readers.cann.registration.prototype import read_prototypes
from opkit.readers.cann.registration.readme import read_readme
from opkit.readers.tree import Tree
from opkit.spec.dtypes import DType
from tests.cann_operator import FILES, FOLDER, NAME
from tests.editing import edit, write

BINARY = "op_host/config/ascend910b/soft_cap_binary.json"


@pytest.fixture
def operator(tmp_path):
    return write(tmp_path, FILES) / FOLDER


def read(operator):
    return read_registration(Tree(layout.repository_root(operator)), operator, NAME)


def test_a_folder_with_no_op_def_is_no_operator(operator):
    shared = write(operator.parent / "common", {"op_host/shared_tiling.cpp": "int x;"})
    tree = Tree(layout.repository_root(operator))
    assert [layout.operators_in(tree, each) for each in (operator, shared)] == [[NAME], []]


def test_cmake_settings_are_by_soc_and_win_over_the_build_config(operator, tmp_path):
    added = 'this->AICore().AddConfig("ascend910b")'
    edit(operator / "op_host/soft_cap_def.cpp", added, f'{added}.AddConfig("ascend950")')
    edit(tmp_path / layout.BUILD_CONFIG, "true", '{"ascend910b": false}')
    write(
        operator,
        {
            "CMakeLists.txt": 'set(UNITS "ascend910b") # (the older one\n'
            "list(APPEND UNITS ascend950)\n"
            "add_modules_sources(OPTYPE soft_cap COMPUTE_UNIT ${UNITS} TILING_DIR arch22 arch35)",
            "op_kernel/CMakeLists.txt": "add_kernel_sources(KERNEL_SRC arch35/new.cpp\n"
            '  COMPUTE_UNITS ascend950 SIMPLIFIED_KEY None AUTO_SYNC false OPTIONS "-DFAST")',
        },
    )
    assert [
        (t.kernel_source.name, t.entry.name, t.auto_sync, t.key_mode, t.options)
        for t in read(operator).registration.targets.values()
    ] == [
        ("soft_cap", "soft_cap", False, "0", ()),
        ("arch35/new", "soft_cap", False, "None", ("-DFAST",)),
    ]


def test_invalid_json_is_a_finding_at_its_line_and_the_rest_is_read(operator):
    line = edit(operator / BINARY, '"SoftCap_single",', '"SoftCap_single",,')
    reading = read(operator)
    assert [(f.rule, f.location) for f in reading.findings] == [
        ("syntax-error", (operator / BINARY, line))
    ]
    assert reading.registration.prototypes


@pytest.mark.parametrize(
    "text", ["[]", "null", '{"op_list": 3}', '{"op_list": [{"inputs": [7]}]}', "[" * 100_000, ""]
)
def test_json_of_another_shape_is_not_passed_in_silence(operator, text):
    write(operator, {BINARY: text})
    reading = read(operator)
    assert len(reading.unread) + len(reading.findings) == 1
    assert not reading.registration.binaries


def test_encodings_change_nothing(operator, tmp_path):
    clean = read(operator)
    for name in FILES:
        mark = {"cpp": "//", "h": "//", "txt": "#", "ini": ";"}.get(name.rpartition(".")[2])
        comment = f"{mark} 注释 ".encode() + b"\xff\xfe" if mark else b""
        data = (tmp_path / name).read_bytes().replace(b"\n", comment + b"\r\n")
        (tmp_path / name).write_bytes(b"\xef\xbb\xbf" + data)
    again = read(operator)
    assert repr(again) == repr(clean)


def test_a_prototype_has_families_symbols_and_defaults(tmp_path):
    whole, broken = read_prototypes(
        tmp_path,
        """// REG_OP(Commented)
        REG_OP(Pick)
            .DYNAMIC_INPUT(x, "T")
            .INPUT(at, TensorType({TensorType::IndexNumberType(), ge::DT_BOOL}))
#ifdef ANYTHING
            .OUTPUT(y, TensorType::ALL())
#endif
            .DATATYPE(T, TensorType::FLOAT())
            .ATTR(to, Type, DT_INT8)
            .ATTR(text, String, "a), b")
            .REQUIRED_ATTR(pads, ListInt)
            .OP_END_FACTORY_REG(Pick)
        REG_OP(Cut).INPUT(x""",
    )
    assert [port.dtypes for port in whole.inputs + whole.outputs] == [
        {DType.f16, DType.bf16, DType.f32},
        {DType.i32, DType.i64, DType.bool},
        None,
    ]
    assert [(a.type, a.default, a.required) for a in whole.attributes] == [
        ("int", 2, False),
        ("str", "a), b", False),
        ("list[int]", None, True),
    ]
    assert broken.reason == "line 13: cannot follow REG_OP(Cut) to its end"


def test_html_tables_are_read_with_their_spans(tmp_path):
    (rows,) = read_readme(
        tmp_path,
        """<table>
        <tr><td rowspan="3">Input</td><td>name</td><td>data type</td></tr>
        <tr><td><code>a</code></td><td>fp16, DT_BF16 (newer chips)</td></tr>
        <tr><td>b</td><td>the same as a</td></tr>
        <!-- <tr><td>Output</td><td>old</td><td>fp16</td></tr> -->
        <tr><td>Output</td><td>c</td><td>INT8<br>BOOL</td></tr>
        </table>""",
    ).tables
    assert [(row.name, row.roles, row.dtypes, row.location.line) for row in rows] == [
        ("a", ("input",), {DType.f16, DType.bf16}, 3),
        ("b", ("input",), None, 4),
        ("c", ("output",), {DType.i8, DType.bool}, 6),
    ]


@pytest.mark.parametrize(
    ("command", "applies"),
    [
        ("add_kernel_sources(OPTIONS {})", True),
        ("add_ops_compile_options(ALL OPTIONS {})", True),
        ("add_ops_compile_options(SoftCap COMPUTE_UNIT Ascend910B1 OPTIONS {})", True),
        ("npu_op_kernel_options(kernels SoftCap OPTIONS {})", True),
        ("add_ops_compile_options(HardCap OPTIONS {})", False),
        ("npu_op_kernel_options(kernels ALL COMPUTE_UNIT ascend310p OPTIONS {})", False),
    ],
)
def test_compile_options_can_define_macros_and_turn_auto_sync_off(operator, command, applies):
    write(operator, {"op_kernel/CMakeLists.txt": command.format("-DFAST --cce-auto-sync=off")})
    (target,) = read(operator).registration.targets.values()
    assert ("-DFAST" in target.options, not target.auto_sync) == (applies, applies)
