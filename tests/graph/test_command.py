import subprocess
import sys
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx import TensorProto

from benchmarks.onnx_models import Draft
from opkit.graph.export import file_stems
from opkit.graph.running.reference import Truth
from tests.editing import edit
from tests.graphs import block, by_onnxruntime, saved, weight


@pytest.fixture
def model():
    np.save("x.npy", np.random.default_rng(0).standard_normal((2, 4, 5, 3), np.float32))
    return saved(block())


def test_a_model_runs_and_its_outputs_are_written(cli, model):
    done = cli("graph", model, "--input", "x=x.npy", "--out", "out", "--format", "json")
    report = done.json
    assert (done.code, report["status"], report["matched"]) == (0, "passed", True)
    assert (report["conversions"], report["unsupported"], report["findings"]) == (1, [], [])
    assert [(launch["op"], launch["nodes"]) for launch in report["launches"]] == [
        ("transpose", ["to_nchw"]),
        ("scale", ["norm"]),
        ("fused", ["shift", "gelu"]),
        ("reduce_mean", ["pool"]),
        ("matmul", ["dense"]),
        ("softmax", ["y"]),
    ]
    (expected,) = by_onnxruntime(block(), {"x": np.load("x.npy")})
    np.testing.assert_allclose(np.load("out/y.npy"), expected, 1e-5, strict=True)


def test_the_report_shows_each_launch(cli, model):
    lines = [
        " ".join(line.split()) for line in cli("graph", model, "--dim", "batch=2").out.splitlines()
    ]
    assert lines[5:7] == ["shift ┌ add f32 1 2×3×4×5 axes 0,3,1,2", "gelu └ gelu"]
    assert "conversions 2 before layout inference, 1 after" in lines
    assert lines[-1].startswith("✓ the output matches the reference")


def test_a_plan_runs_nothing_and_can_be_saved(cli, model):
    done = cli(
        "graph", model, "--dim=batch=1000000", "--plan", "--save-plan=p.onnx", "--format=json"
    )
    assert (done.code, done.json["matched"], len(done.json["launches"])) == (0, None, 6)
    onnx.checker.check_model(plan := onnx.load("p.onnx"))
    launches = [node for node in plan.graph.node if node.op_type != "view"]
    assert [node.op_type for node in launches] == [each["op"] for each in done.json["launches"]]
    facts = {a.name: onnx.helper.get_attribute_value(a) for a in launches[3].attribute}
    assert (facts["axes"], facts["opkit.nodes"]) == ([2, 3], [b"pool"])


def test_onnxruntime_is_imported_only_when_a_node_is_evaluated(model):
    def imports(*options):
        words = [sys.executable, "-X", "importtime", "-m", "opkit", "graph", model, *options]
        return subprocess.run(words, capture_output=True, text=True, check=True).stderr.split()

    assert "onnxruntime" not in imports("--dim=batch=2", "--plan")
    assert "onnxruntime" in imports("--dim=batch=2")


def test_a_plan_keeps_outputs_that_are_inputs_constants_or_one_another(cli):
    d = Draft()
    y = d.node("MatMul", d.input("x", (2, 80)), weight(80, 80))
    outputs = "x", y, d.node("Identity", y), d.node("Neg", weight(2)), d.node("Neg", weight(5000))
    assert cli("graph", saved(d.model(*outputs)), "--save-plan=p.onnx", "--out=out").code == 0
    onnx.checker.check_model(plan := onnx.load("p.onnx"))
    assert tuple(output.name for output in plan.graph.output) == outputs
    assert Path("p.onnx").stat().st_size < 2000
    assert len(list(Path("out").iterdir())) == 5


def test_unsupported_nodes_are_all_listed_and_nothing_is_written(cli):
    d = Draft()
    x = d.input("x", (3,))
    for number in range(50):
        x = d.node("Atan", x, name=f"[bold]atan{number}\x1b")
    done = cli("graph", saved(d.model(d.node("Tan", x))), "--out=out", "--save-plan=p.onnx")
    assert done.code == 1
    assert all(f"[bold]atan{number}\\x1b" in done.out for number in range(50))
    assert "51 of 51 nodes unsupported" in done.out
    assert [path.name for path in Path().iterdir()] == ["model.onnx"]


def test_a_mismatch_shows_the_first_node_that_diverges(cli, new, model):
    edit(new("gelu") / "compute.py", "* 0.5 + 0.5", "* 0.5 + 0.51")
    done = cli("graph", model, "--input=x=x.npy", "--out=out")
    assert done.code == 1
    assert "error[mismatch]: gelu (Gelu) is the first node to diverge" in done.out
    assert "ops/gelu/compute.py" in done.out
    assert not Path("out").exists()
    assert cli("graph", model, "--input=x=x.npy", "--tolerance=0.1").code == 0


def test_a_masks_huge_values_do_not_hide_an_error_beside_them():
    expected = np.float32([1, 2, 0, -3e38, -3e38, -3e38])
    truth = Truth(None, "y", expected, 1e-4)
    assert truth.judge(expected + np.float32([0, 0, 1e-5, 0, 0, 0]), None).agrees
    assert not truth.judge(expected + np.float32([0, 0, 1e-2, 0, 0, 0]), None).agrees


def test_output_names_become_safe_and_distinct_file_names(cli):
    d = Draft()
    d.input("x", (2,))
    names = ["../../up", "/a/b:0", "a_b_0", "_a_b_0", "_A_B_0", "..", "nul", "é" * 300, "𠀀" * 80]
    model = saved(
        d.model(*(d.node("Add", "x", np.float32(n), name=name) for n, name in enumerate(names)))
    )
    np.save("x.npy", np.zeros(2, np.float32))
    report = cli("graph", model, "--input=x=x.npy", "--out=out", "--format=json").json
    files = [Path(output["file"]) for output in report["outputs"]]
    assert [np.load(file)[0] for file in files] == list(range(len(names)))
    assert sorted(files) == sorted(Path("out").iterdir())
    assert len({file.name.lower() for file in files}) == len(names)
    assert file_stems(["a/b", "a_b", "nul"]) == {"a_b": "a_b", "a/b": "a_b-2", "nul": "_nul"}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "the model leaves batch open; add --dim batch=N, or --input"),
        (["--dim=bach=1"], "no symbolic size `bach`; did you mean batch?"),
        (["--dim=batch=-1"], "--dim batch takes a size"),
        (["--dim=batch=1", "--dim=batch=1"], "--dim batch is given twice"),
        (["--dim=batch=3", "--input=x=x.npy"], "x makes batch 2, but --dim makes it 3"),
        (["--dim=batch=100000000"], "the limit is 1,073,741,824 B"),
        (["--input=X=x.npy"], "no input `X`; did you mean x?"),
        (["--input=x=short.npy"], "x is 2×4×5, but the model takes batch×4×5×3"),
        (["--input=x=double.npy"], "x is f64, but the model takes f32; save it as float32"),
        (["--input=x=x.npy", "--save-plan=model.onnx"], "is the model, or data for it"),
        (["--input=x=x.npy", "--save-plan=x.npy"], "is the model, or data for it"),
        (["--input=x=y.npy", "--out=."], "y.npy is the input x"),
        (["--input=x=x.npy", "--save-plan=y.npy"], "a name that ends in .onnx"),
        (["--plan", "--out=out"], "--plan runs nothing"),
        (["--tolerance=nan"], "--tolerance is a relative error"),
        (["--ops=nowhere/"], "does not exist"),
    ],
)
def test_a_bad_argument_is_refused_and_nothing_is_lost(cli, model, arguments, message):
    x = np.load("x.npy")
    np.save("short.npy", x[..., 0]), np.save("double.npy", x.astype(float)), np.save("y.npy", x)
    before = {path: path.read_bytes() for path in Path().iterdir()}
    done = cli("graph", model, *arguments)
    assert (done.code, done.out) == (2, "")
    assert message in done.err
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_arrays_may_be_in_any_byte_order_or_memory_order(cli, model):
    np.save("odd.npy", np.asfortranarray(np.load("x.npy").astype(">f4")))
    for name in ("x", "odd"):
        assert cli("graph", model, f"--input=x={name}.npy", f"--out={name}").code == 0
    assert Path("x/y.npy").read_bytes() == Path("odd/y.npy").read_bytes()


def test_an_index_out_of_range_names_its_node(cli):
    d = Draft()
    model = saved(
        d.model(d.node("Gather", weight(3), d.input("i", (None,), np.int64), name="pick"))
    )
    assert cli("graph", model, "--dim=i.0=4").code == 0
    np.save("i.npy", [0, 3])
    done = cli("graph", model, "--input=i=i.npy")
    assert done.code == 2
    assert "gather refuses the values at pick: indices[1] is 3" in done.err


def test_without_the_extra_the_command_says_what_to_install(cli, model, monkeypatch):
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    done = cli("graph", model)
    assert done.code == 2
    assert "needs onnxruntime" in done.err
    assert "[onnx]" in done.err


def test_an_added_mask_does_not_hide_an_error_beside_it():
    scores = np.random.default_rng(0).standard_normal(100, np.float32)
    truth = Truth(None, "y", scores - np.float32(1e4) * (np.arange(100) >= 50), 1e-4)
    assert truth.judge(truth.array + np.float32(1e-4), None).agrees
    assert not truth.judge(truth.array + np.float32(0.1), None).agrees


@pytest.mark.parametrize(
    ("x", "options", "fate", "ran", "verdict"),
    [
        ("x", ["--dim=n=2"], "launched", 1, "on the CPU model"),
        ("x", ["--dim=n=2", "--plan"], "planned", 0, "nothing was run"),
        (weight(2), [], "folded", 0, "nothing was launched"),
    ],
)
def test_what_never_ran_is_not_reported_as_run(cli, x, options, fate, ran, verdict):
    d = Draft()
    d.input("x", ("n", 3))
    command = "graph", saved(d.model(d.node("Softmax", x))), *options
    report = cli(*command, "--format=json").json
    assert (report["nodes"][0]["fate"], report["ran"]) == (fate, ran)
    assert cli(*command).out.rstrip().endswith(verdict)


def test_drawn_values_that_leave_only_nan_are_no_pass(cli):
    d = Draft()
    model = saved(d.model(d.node("ReduceSum", d.node("Sqrt", d.input("x", (40,))))))
    report = cli("graph", model, "--format=json").json
    assert (report["status"], report["matched"]) == ("unsupported", None)
    assert "give --input for x" in report["notes"][0]
    np.save("x.npy", weight(40))
    assert cli("graph", model, "--input=x=x.npy").code == 0


@pytest.mark.parametrize(
    ("code", "shape", "stated"),
    [
        (TensorProto.FLOAT16, [2], "f16"),
        (TensorProto.FLOAT, [5], "5"),
        (TensorProto.FLOAT, ["n"], None),
    ],
)
def test_an_output_that_is_declared_otherwise_gets_a_note(cli, code, shape, stated):
    d = Draft()
    model = d.model(d.node("Relu", d.input("x", (2,)), name="y"))
    model.graph.output[0].CopyFrom(onnx.helper.make_tensor_value_info("y", code, shape))
    note = f"the model declares y as {stated}, but its nodes give f32 2"
    assert cli("graph", saved(model), "--format=json").json["notes"] == [note] * bool(stated)


def test_the_advice_for_a_size_can_be_pasted_into_a_shell(cli):
    d = Draft()
    model = saved(d.model(d.node("Relu", d.input("x", ("batch size",)))))
    assert "add --dim 'batch size=N'" in cli("graph", model).err


def test_a_long_chinese_name_keeps_its_end_and_its_line(cli):
    d = Draft()
    model = saved(d.model(d.node("Relu", d.input("x", (2,)), name="编码器" * 20 + "激活")))
    assert "…码器编码器编码器激活  relu" in cli("graph", model).out
