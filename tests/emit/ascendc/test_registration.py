"""The files of a CANN operator that repeat op.toml, read back by the CANN reader and run."""

import csv
import json
import runpy
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from opkit.emit.ascendc import registration
from opkit.emit.literals import cpp_value
from opkit.readers.discovery import Source, find_one, library
from opkit.rules.verdict import examine
from opkit.runtime.storing import to_stored
from opkit.spec.dtypes import DType
from opkit.spec.errors import KernelError
from opkit.spec.layouts import Layout, storage_of
from tests.editing import edit

HOSTILE = 'a "quoted" ${PATH} */ ??/ <b>|x</b> {{ 7 * 7 }}\n#include <x> 图 \\'
MANIFEST = f"""\
format = 1
name = "wide"
type = "WideOP2D"
summary = {json.dumps(HOSTILE)}
socs = ["ascend910b", "ascend950"]
auto_sync = false
tolerance = {{ f32 = 0.25 }}
inputs = [
    {{ name = "x" }},
    {{ name = "more", dynamic = true }},
    {{ name = "counts", value_dependent = true }},
    {{ name = "bias", optional = true }},
]
outputs = [
    {{ name = "y" }},
    {{ name = "parts", dynamic = true }},
    {{ name = "z", optional = true }},
]
attrs = [
    {{ name = "axis", type = "int" }},
    {{ name = "least", type = "int", default = -9223372036854775808 }},
    {{ name = "alpha", type = "float", default = 0.1 }},
    {{ name = "cap", type = "float", default = -inf }},
    {{ name = "hole", type = "float", default = nan }},
    {{ name = "flag", type = "bool", default = true }},
    {{ name = "word", type = "str", default = {json.dumps(HOSTILE)} }},
    {{ name = "dims", type = "list[int]", default = [1, -2] }},
    {{ name = "weights", type = "list[float]", default = [] }},
    {{ name = "masks", type = "list[bool]", default = [false] }},
]

[[signatures]]
x = ["f16", "f64"]
more = "same as x"
counts = "i64"
bias = ["f16", "f32"]
y = "same as x"
parts = "same as x"
z = "i32"

[[signatures]]
socs = ["ascend950"]
x = "bf16:FRACTAL_NZ"
more = "bf16"
counts = "i32"
bias = "f32"
y = "f32:NC1HWC0"
parts = "bf16"
z = "i32"

[[variants]]
tiling = "Tiling"
kernel = "compute"
"""
TILING = """\
from opkit.lang import strategy


def infer(x, more, *rest):
    return x.shape, [each.shape for each in more], None


@strategy
def never(): ...
"""
GOLDEN = """\
def golden(x, more, counts, bias, axis, least, alpha, cap, hole, flag, word, dims, weights, masks):
    global SEEN
    SEEN = x.dtype, bias, least, alpha, cap, word, dims
    return x * alpha, [-each for each in more], None
"""
CASES = """\
from opkit.testing import Case

CASES = [
    Case("=odd, one", x=(3, 17), more=[(2,), (4, 1)], counts=[1, 2], axis=0),
    Case("refused", x=(3, 17), more=[], counts=[1], axis=0).is_refused(),
]
"""


@pytest.fixture
def wide():
    folder = Path("wide").resolve()
    folder.mkdir()
    texts = {"op.toml": MANIFEST, "tiling.py": TILING, "kernel.py": "", "golden.py": GOLDEN}
    for name, text in {**texts, "test_wide.py": CASES}.items():
        (folder / name).write_text(text, encoding="utf-8")
    return folder


def export(folder):
    spec = Source("package", folder).read(code=False).spec
    out = Path("out", "family", spec.name).resolve()
    for name, text in registration.files(spec, folder).items():
        (out / name).parent.mkdir(parents=True, exist_ok=True)
        (out / name).write_text(text, encoding="utf-8")
    return spec, out


def read_back(out):
    reading = find_one(str(out)).read(code=False)
    assert (*examine(reading).findings, *reading.unread) == ()
    return reading


def rows(spec):
    return {(soc, *each.types.items()) for each in spec.signatures for soc in each.socs}


def test_the_cann_reader_gets_back_what_op_toml_says(wide):
    spec, out = export(wide)
    reading = read_back(out)
    theirs = reading.spec
    assert (theirs.type, theirs.socs, theirs.auto_sync) == ("WideOP2D", spec.socs, False)
    assert rows(theirs) == rows(spec)
    for ours, other in zip(spec.ports, theirs.ports, strict=True):
        assert (ours.presence, ours.value_dependent) == (other.presence, other.value_dependent)
    for ours, other in zip(spec.attributes, theirs.attributes, strict=True):
        assert (ours.name, ours.type, ours.required) == (other.name, other.type, other.required)
        assert ours.required or repr(ours.convert(other.default)) == repr(ours.default)
    target = reading.registration.targets["ascend950"]
    assert (target.entry.name, target.kernel_source.name) == ("wide", "wide")
    assert target.key_mode == "1", "bias alone tells some signatures apart"
    assert [len(config.entries) for config in reading.registration.binaries] == [4, 5]
    assert len(reading.registration.readme.tables[0]) == 17


def test_the_op_def_names_an_entry_that_cpp_would_not_allow(new):
    target = read_back(export(new("xor", "elementwise"))[1]).registration.targets["ascend910b"]
    assert (target.entry.name, target.kernel_source.name) == ("xor_", "xor")


def test_text_stays_text(wide):
    _, out = export(wide)
    for file in (out / "op_host/wide_def.cpp", out / "op_graph/wide_proto.h"):
        lines = file.read_text(encoding="utf-8").splitlines()
        assert "#include <x>" not in [line[:12] for line in lines]
        assert not any(line.endswith(("\\", "??/")) for line in lines)
    readme = (out / "README.md").read_text(encoding="utf-8")
    assert "<b>" not in readme
    assert r"\<b\>\|x\</b\> {{ 7 \* 7 }}" in readme
    assert "PATH" not in (out / "CMakeLists.txt").read_text()


@pytest.mark.skipif(not shutil.which("g++"), reason="needs a C++ compiler")
def test_cpp_literals_hold_their_values():
    text = HOSTILE + "\x017\u202e"
    Path("main.cpp").write_text(
        '#include <limits>\nextern "C" int printf(const char*, ...);\nint main() {\n'
        f'printf("%lld %g %.9g %s", (long long)({cpp_value(-(2**63))}), '
        f"{cpp_value(float('-inf'))}, {cpp_value(float(np.float32(3.4e38)))}, "
        f"{cpp_value(text)});}}",
        encoding="utf-8",
    )
    subprocess.run(["g++", "-Werror", "-trigraphs", "main.cpp", "-o", "main"], check=True)
    printed = subprocess.run(["./main"], capture_output=True, check=True).stdout.decode()
    assert printed == f"{-(2**63)} -inf 3.39999995e+38 {text}"


def test_the_golden_takes_and_gives_stored_layouts_in_double_precision(wide):
    _, out = export(wide)
    golden = runpy.run_path(str(out / "tests/assets/golden.py"))
    assert golden["__tolerance__"] == {"float32": 0.25}
    function = golden[golden["__golden__"]["kernel"]["wide"]]
    x = np.arange(51.0).reshape(3, 17).astype(DType.bf16.numpy)
    stored = to_stored(x, storage_of("x", x.shape, DType.bf16, Layout.FRACTAL_NZ))
    y, parts, z = function(
        stored,
        [x[0]],
        np.array([1]),
        axis=0,
        input_dtypes=("bfloat16", "bfloat16", "int32", "float32"),
        input_formats=("FRACTAL_NZ", "ND", "ND", "ND"),
        input_ori_shapes=((3, 17), ((17,),), (1,), None),
        output_dtypes=("float32", "bfloat16", "int32"),
        output_formats=("NC1HWC0", "ND", "ND"),
    )
    alpha = float(np.float32(0.1))
    wanted = (x.astype(float) * alpha).astype(np.float32)
    np.testing.assert_array_equal(
        y, to_stored(wanted, storage_of("y", x.shape, DType.f32, Layout.NC1HWC0)), strict=True
    )
    np.testing.assert_array_equal(parts[0], -x[0], strict=True)
    assert z is None
    seen = function.__globals__["SEEN"]
    assert seen == (np.float64, None, -(2**63), alpha, -np.inf, HOSTILE, (1, -2))


def test_the_table_has_each_case_that_launches_for_each_signature(wide):
    _, out = export(wide)
    with (out / "tests/st/ttk_kernel_wide_st.csv").open(encoding="utf-8") as file:
        *plain, stored = csv.DictReader(file)
    assert len(plain) == 4
    assert all(row["testcase_name"].isidentifier() for row in plain)
    assert plain[0]["input_shapes"] == "((3, 17), ((2,), (4, 1)), (2,), None)"
    assert "'counts': [1, 2]" in plain[0]["attributes"]
    assert (plain[0]["soc_series"], stored["soc_series"]) == ("", "('Ascend950',)")
    assert stored["input_shapes"].startswith("((2, 1, 16, 16), ")
    assert stored["output_shapes"] == "((3, 2, 1, 1, 16), ((2,), (4, 1)), None)"
    assert stored["output_ori_shapes"].startswith("((3, 17), ")


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ('"f64"', '"c128"', "no type for c128"),
        ('"f64"', '"qint8"', "no type for qi8"),
        ('"f64"', '"f32:ALL"', "layout ALL"),
        ('"f64"', '"f32:FRACTAL_Z"', "cannot convert to FRACTAL_Z"),
        ('"list[bool]", default = [false]', '"list[str]"', "no attribute type list[str]"),
        ('"list[bool]", default = [false]', '"str", default = "a\\u0000"', "NUL"),
        ('"WideOP2D"', '"int"', "UpperCamelCase"),
    ],
)
def test_what_cann_lacks_is_named_at_its_line(wide, old, new, words):
    edit(wide / "op.toml", old, new)
    with pytest.raises(KernelError) as raised:
        export(wide)
    (finding,) = raised.value.findings
    assert (finding.rule, finding.location.file.name) == ("not-exportable", "op.toml")
    assert words in finding.message
    assert finding.location.line > 1


@pytest.mark.parametrize(
    ("name", "keyword"),
    [("reverse_sequence", "by_hand or time_major"), ("cast", "cast"), ("trans_data", "f32")],
)
def test_an_operator_passes_its_own_exported_tests(name, keyword, cli):
    _, out = export(library()[name].path)
    read_back(out)
    golden, table = out / "tests/assets/golden.py", out / f"tests/st/ttk_kernel_{name}_st.csv"
    options = "--dtype", "f32", "-k", keyword, "--format", "json"
    done = cli("test", library()[name].path, "--golden", golden, "--cases", table, *options)
    assert {(case["status"], case["matched"]) for case in done.json["cases"]} == {("passed", True)}


def test_an_exported_golden_keeps_its_error_scale_and_its_tolerance(new, cli):
    folder = new(template="elementwise")
    edit(folder / "golden.py", "x * x * alpha", "x * x * alpha * 1.01")

    def passes():
        golden = export(folder)[1] / "tests/assets/golden.py"
        return not cli("test", new("plain", "elementwise"), "--golden", f"{golden}", *one).code

    one = "-k", "odd_tail", "--dtype", "f32"
    edit(folder / "op.toml", 'name = "my_op"', 'name = "plain"')
    assert not passes()
    edit(folder / "op.toml", "format = 1", "format = 1\ntolerance = { f32 = 0.02 }")
    assert passes()
    edit(folder / "op.toml", "tolerance = { f32 = 0.02 }", "")
    with (folder / "golden.py").open("a") as file:
        file.write("\n\ndef error_scale(x, alpha):\n    return 1e9\n")
    assert passes()


def test_the_golden_carries_what_it_uses_and_needs_no_opkit(new):
    folder = new(template="elementwise")
    (folder / "maths.py").write_text(
        "import math\n\nTABLE = {}\nTABLE['k'] = math.sqrt(4)\n\n\n"
        "# Doubles.\ndef twice(x):\n    return x * TABLE['k']\n\n\ndef unused(): ...\n"
    )
    (folder / "more.py").write_text("ONE = 1; x = 5\n")
    (folder / "golden.py").write_text(
        "from opkit.lang import Output, ceil_div, f16\nfrom opkit.testing import Array, require\n"
        "from . import more\nfrom .maths import twice as double\n\n\n"
        "def golden(x: Array, alpha: float, *, y: Output) -> Array:\n"
        "    require(y.dtype is f16, 'half')\n"
        "    return double(x) + more.ONE + ceil_div(7, y.dtype.size)\n"
    )
    golden = export(folder)[1] / "tests/assets/golden.py"
    assert "# Doubles." in golden.read_text()
    assert "unused" not in golden.read_text()
    script = (
        "import runpy, sys, numpy; sys.modules['opkit'] = None\n"
        "golden = runpy.run_path(sys.argv[1])['my_op_golden']\n"
        "print(repr(golden(numpy.ones(1), output_dtypes=['float16'])))"
    )
    done = subprocess.run([sys.executable, "-c", script, golden], capture_output=True, text=True)
    assert done.stdout.strip() == "array([7.], dtype=float16)", done.stderr


@pytest.mark.parametrize(
    ("golden", "words"),
    [
        ("from .maths import f\nK = 2\ndef golden(x, alpha): return f(x) * K", "`K` means"),
        ("def _each(x): return x\ndef golden(x, alpha): return _each(x)", "`_each` means"),
        ("def golden(x, alpha):\n    from .maths import f\n    return f(x)", "top of the file"),
        ("from .maths import *\ndef golden(x, alpha): return f(x)", "`import *`"),
        ("import opkit\ndef golden(x, alpha): return opkit.load('add')(x, x)", "import opkit"),
    ],
)
def test_a_golden_that_cannot_be_carried_is_refused(new, golden, words):
    folder = new(template="elementwise")
    (folder / "maths.py").write_text("K = 3\ndef f(x): return x * K\n")
    (folder / "golden.py").write_text(golden)
    with pytest.raises(KernelError, match="not-exportable") as raised:
        export(folder)
    assert words in str(raised.value)
