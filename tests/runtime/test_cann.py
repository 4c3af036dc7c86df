"""Whole Ascend C operators, through `opkit.load`, `run` and `tile`."""

import re

import numpy as np
import pytest

import opkit
from opkit.spec.errors import UnsupportedError
from tests.cpp_operators import SCALE_EACH, SHIFT, Fault, scale_each, shift  # noqa: F401
from tests.editing import edit, line_of, write

# ruff: noqa: F811
X = np.arange(100, dtype=np.float32).reshape(5, 20)


def test_an_operator_is_a_function_and_an_optional_input_chooses_its_key(shift):
    function = opkit.load(shift)
    assert function.soc.name == "ascend910b"
    np.testing.assert_array_equal(function(X, amount=2), X + 2)
    biased = function.run(X, np.float32([10]))
    np.testing.assert_array_equal(biased.outputs["y"], X + 11.5)
    assert (biased.tiling.entry.key, biased.tiling.entry.axes) == (2, {"MODE": 20})
    assert biased.tiling.fields == {"total": 100, "share": 3, "amount": 1.5, "fault": 0}
    assert biased.tiling.cores == 34


def test_a_refusal_gives_the_logged_reason_and_its_line(shift):
    with pytest.raises(opkit.InputError, match=r"^x has rank 1$") as caught:
        opkit.load(shift)(X[0])
    host = shift / "op_host/shift_tiling.cpp"
    assert caught.value.location == (host, line_of(host, "GetDimNum() != 2"))


def test_nothing_is_tiled_if_every_output_is_empty(shift):
    run = opkit.load(shift).run(np.empty((0, 4), np.float32), fault=Fault.NULL.value)
    assert (run.outputs["y"].shape, run.tiling, run.findings) == ((0, 4), None, [])


@pytest.mark.parametrize(
    ("fault", "rule", "line", "words"),
    [
        (
            Fault.LARGE_STRUCT,
            "tiling-data-overflow",
            "<WideTiling>",
            "WideTiling (256 B), but the tiling buffer holds 32 B",
        ),
        (Fault.LARGE_COPY, "tiling-data-overflow", "SetDataSize(sizeof", "256 B, but"),
        (Fault.NULL, "crash", "*nothing;", "null"),
        (Fault.LOOP, "timeout", "while (", "still running"),
        (Fault.THROW, "crash", "IMPL_OP_OPTILING", "throws"),
        (Fault.NO_CORES, "tiling-failed", "SetBlockDim", "0 cores"),
        (Fault.NO_SIZE, "tiling-failed", "<ShiftTiling>", "leaves its size 0"),
        (Fault.UNDECLARED_KEY, "key-unhandled", "SetTilingKey", "not declared"),
        (Fault.UNSELECTED_KEY, "key-unhandled", "SetTilingKey", "key 3 (MODE=40)"),
    ],
    ids=lambda each: getattr(each, "name", ""),
)
def test_a_fault_of_the_host_is_a_finding_at_its_line(shift, fault, rule, line, words):
    function = opkit.load(shift, timeout=0.2 if fault is Fault.LOOP else None)
    (finding,) = function.run(X, fault=fault.value).findings
    host = shift / "op_host/shift_tiling.cpp"
    assert (finding.rule, finding.location) == (rule, (host, line_of(host, line)))
    assert words in finding.message
    call = function.run(X[:0])  # and the host serves the next call
    assert not call.findings


def test_the_kernel_gets_only_the_tiling_data_that_the_host_says_it_used(shift):
    run = opkit.load(shift).run(X, fault=Fault.SHORT_SIZE.value)
    assert (run.tiling.fields["share"], run.tiling.fields["fault"]) == (3, -1)
    assert np.isnan(run.outputs["y"]).all()


def test_a_function_that_no_source_defines_is_unsupported_only_when_called(shift):
    function = opkit.load(shift)
    with pytest.raises(UnsupportedError, match="the host uses NeverWritten"):
        function(X, fault=Fault.UNDEFINED.value)
    np.testing.assert_array_equal(function(X), X + 1.5)


def test_lists_values_field_macros_and_initial_values(scale_each):
    xs, factor = [np.int32([1, 2, 3]), np.int32([[4], [5]])], np.int32([2])
    function = opkit.load(scale_each)
    with pytest.raises(UnsupportedError, match="registers no shape inference"):
        function(xs, factor)
    stated = function.with_shapes(ys=[(3,), (2, 1)], seen=(1,))
    run = stated.run(xs, factor, sign="minus", terms=[3, 5])
    assert [y.tolist() for y in run.outputs["ys"]] == [[-10, -20, -30], [[-40], [-50]]]
    assert (run.outputs["seen"].tolist(), run.findings) == ([7], [])
    assert run.tiling.fields == {
        "negate": True,
        "extent.tensors": 2,
        "extent.lengths": [3, 2, 0],
        "factor": 10,
    }
    assert (run.tiling.struct.offsets, function.operator.capacity) == ((0, 8, 16), 32)
    assert run.tiling.workspace == (16 << 20) + 64
    with pytest.raises(opkit.InputError, match="has no output `y`"):
        function.with_shapes(y=(3,))


def test_run_and_tile_take_the_folder(shift, scale_each, cli):
    np.save("x.npy", X)
    assert cli("run", shift, "--input", "x=x.npy", "--attr", "amount=3", "--out", "out").code == 0
    np.testing.assert_array_equal(np.load("out/y.npy"), X + 3)
    shown = cli("tile", shift, "--input", "x=f32:5,20").out
    assert "ShiftTiling · 24 B of a tiling buffer of 32 B" in shown
    assert ["share", "3"] in map(str.split, shown.splitlines())
    np.save("factor.npy", np.int32([4]))
    inputs = "--input", "xs=i32:6", "--input", "factor=factor.npy"
    done = cli(
        "tile", scale_each, *inputs, "--shape", "ys=6", "--shape", "seen=1", "--format", "json"
    )
    assert (done.code, done.json["fields"]["factor"]) == (0, 4)


def test_with_no_inference_a_lone_output_is_assumed_like_its_input(shift, tmp_path):
    host = write(tmp_path, SHIFT) / "math/shift/op_host/shift_tiling.cpp"
    edit(host, "IMPL_OP_INFERSHAPE(Shift).InferShape(Infer);", "")
    function = opkit.load("math/shift")
    with pytest.warns(RuntimeWarning, match="y was given the shape of x"):
        np.testing.assert_array_equal(function(X), X + 1.5)
    with pytest.raises(UnsupportedError, match=r"but then .* of y \(400 B\)"):
        function(X, fault=Fault.OVERRUN.value)
    assert function.with_shapes(y=(100,))(X).shape == (100,)


def test_an_output_that_nothing_writes_is_an_error_or_if_optional_absent(cli, tmp_path):
    write(tmp_path / "lazy", SCALE_EACH)
    host, kernel = (tmp_path / f"lazy/op_{side}/scale_each.cpp" for side in ("host", "kernel"))
    edit(kernel, "((__gm__ int32_t*)seen)[0] += t.extent.tensors;", "")
    x, factor = np.int32([1, 2, 3]), np.int32([2])

    def launch():
        run = opkit.load("./lazy").with_shapes(ys=[(3,)], seen=(1,)).run([x], factor)
        return run.outputs["seen"], [(each.rule, each.severity.value) for each in run.findings]

    edit(host, ".InitValue(5)", "")
    assert launch()[1] == [("output-unwritten", "error")]
    edit(host, '"seen").ParamType(REQUIRED)', '"seen").ParamType(OPTIONAL)')
    assert launch() == (None, [("output-unwritten", "warning")])

    rows = 'input_shapes,output_shapes\n"(((4,),),(1,))","(((4,),),(1,))"\n'
    golden = "def golden(xs, factor, **kwargs):\n    return xs[0] * factor, factor\n"
    write(tmp_path, {"golden.py": golden, "cases.csv": rows})
    done = cli(
        "test", "./lazy", "--cases", "cases.csv", "--golden", "golden.py:golden", "--format", "json"
    )
    assert done.json["cases"][0]["reason"] == "the golden gives seen, but the operator does not"

    edit(host, "ParamType(OPTIONAL)", "InitValue(5).ParamType(OPTIONAL)")
    assert launch() == ([5], [])


def test_a_member_of_a_list_that_inference_leaves_is_not_taken_for_a_scalar(tmp_path):
    write(tmp_path / "first_only", SCALE_EACH)
    inference = """\
static ge::graphStatus Infer(gert::InferShapeContext* context) {
    *context->GetOutputShape(0) = *context->GetInputShape(0);
    return ge::GRAPH_SUCCESS;
}
IMPL_OP_INFERSHAPE(ScaleEach).InferShape(Infer);
OP_ADD("""
    edit(tmp_path / "first_only/op_host/scale_each.cpp", "OP_ADD(", inference)
    function, x, factor = opkit.load("./first_only"), np.int32([1, 2, 3]), np.int32([2])
    assert function([x], factor)[0][0].tolist() == [2, 4, 6]
    with pytest.raises(UnsupportedError, match=r"inference gives ys\[1\] no shape"):
        function([x, x], factor)


def test_an_operator_with_no_outputs_gives_back_its_inputs(scale_each, tmp_path):
    write(tmp_path / "in_place", SCALE_EACH)
    host, kernel = (tmp_path / f"in_place/op_{side}/scale_each.cpp" for side in ("host", "kernel"))
    host.write_text(re.sub(r"this->Output[^;]*;", "", host.read_text()))
    edit(kernel, "GM_ADDR ys, GM_ADDR seen, ", "")
    edit(kernel, "out(ys)", "out(xs)")
    edit(kernel, "((__gm__ int32_t*)seen)[0] += t.extent.tensors;", "")
    x = np.int32([1, 2, 3])
    (scaled,), factor = opkit.load("./in_place")([x], np.int32([2]))
    assert (scaled.tolist(), factor.tolist(), x.tolist()) == ([2, 4, 6], [2], [1, 2, 3])


def test_headers_come_from_the_folders_that_cmake_names_before_any_namesake(scale_each, tmp_path):
    project = write(tmp_path / "my project", SCALE_EACH)
    write(tmp_path, {"shared/step.h": "#define STEP 100\n"})
    files = {
        "op_host/inc/step.h": "#define STEP 10\n",
        "op_kernel/old/step.h": "#define STEP 1000\n",
        "op_host/CMakeLists.txt": "target_include_directories(cust_optiling PRIVATE inc)\n",
        "op_kernel/CMakeLists.txt": "set(TOP ${CMAKE_CURRENT_SOURCE_DIR}/../..)\n"
        'add_ops_compile_options(ALL OPTIONS -I${TOP}/shared "-D TIMES=2")\n',
    }
    write(project, files)
    host, kernel = (project / f"op_{side}/scale_each.cpp" for side in ("host", "kernel"))
    edit(kernel, "+= t.extent.tensors;", "= STEP * TIMES;")
    for source, check in ((host, "static_assert(STEP == 10);"), (kernel, "")):
        source.write_text(f'#include "step.h"\n{check}\n{source.read_text()}')
    function = opkit.load(project).with_shapes(ys=[(1,)], seen=(1,))
    assert function([np.int32([1])], np.int32([2]))[1].tolist() == [200]
