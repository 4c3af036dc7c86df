"""Creators in a package's op.toml, for `opkit graph` and for `opkit check`."""

import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from onnx import TensorProto

from benchmarks.onnx_models import Draft
from opkit.graph.lowering.builder import Declined
from opkit.graph.lowering.creators.declared import tensors_for
from opkit.spec.dtypes import DType
from opkit.spec.operator import Presence
from tests.editing import edit, line_of
from tests.graphs import LIBRARY, TO_NCHW, TO_NHWC, batch_norm, saved, weight

CUSTOM = 'node = "Square", domain = "com.example"'


@pytest.fixture
def offer(new):
    """A package with some creators. The scaffolds compute x * x * alpha."""

    def write(*creators, name="my_op", template="compute"):
        folder = new(name, template)
        tables = ", ".join(f"{{ {each} }}" for each in creators)
        edit(folder / "op.toml", "format = 1\n", f"format = 1\nonnx.creators = [{tables}]\n")
        return folder

    return write


@pytest.fixture
def graph(cli):
    return lambda model, *more: cli("graph", saved(model), "--format=json", *more).json


def square(shape=(2, 3), dtype=np.float32, **attributes):
    d = Draft()
    x = d.node("Relu", d.input("x", shape, dtype), name="relu")
    return d.model(d.node("Square", x, domain="com.example", name="y", **attributes))


def launched(report):
    return [launch["op"] for launch in report["launches"]]


def test_a_custom_node_runs_and_its_golden_is_the_reference(offer, graph):
    offer(f'{CUSTOM}, attrs = {{ alpha = "gain" }}')
    np.save("x.npy", np.float32([[1, -2, 3]]))
    report = graph(square((1, 3), gain=0.5), "--input=x=x.npy", "--out=out")
    assert (report["status"], report["operators"]) == ("passed", {"my_op": "ops/my_op"})
    assert report["launches"][0]["fused"] == ["relu", "my_op"]
    assert report["notes"] == ["the reference for com.example.Square is its operator's golden"]
    assert np.load("out/y.npy").tolist() == [[0.5, 0, 4.5]]


def test_an_operator_that_is_not_fusable_has_a_launch_of_its_own(offer, graph):
    edit(offer(CUSTOM) / "op.toml", "format = 1\n", "format = 1\nfusable = false\n")
    assert launched(graph(square())) == ["relu", "my_op"]


def test_a_wrong_operator_is_the_first_node_to_diverge(offer, graph):
    edit(offer(CUSTOM) / "compute.py", "x * x * alpha", "x * alpha")
    d = Draft()
    x = d.node("Tanh", d.node("Transpose", d.input("x", (2, 4, 5, 3)), perm=TO_NCHW))
    x = d.node("Sigmoid", d.node("Square", x, domain="com.example", name="culprit"))
    report = graph(d.model(d.node("Transpose", x, perm=TO_NHWC)), "--out=out")
    assert (report["status"], report["matched"], launched(report)) == ("failed", False, ["fused"])
    (finding,) = report["findings"]
    assert (report["diverges"]["node"], finding["nodes"]) == ("culprit", ["culprit"])
    assert (finding["rule"], finding["file"]) == ("mismatch", "ops/my_op/compute.py")
    assert report["outputs"][0]["file"] is None


def test_a_fault_in_a_kernel_is_reported_with_its_node(offer, graph):
    kernel = offer(CUSTOM, template="elementwise") / "kernel.py"
    edit(kernel, "store(y, start,", "store(y, start + 1,")
    report = graph(square())
    assert (report["status"], report["matched"]) == ("failed", None)
    finding = report["findings"][0]
    assert (finding["rule"], finding["nodes"]) == ("gm-out-of-bounds", ["y"])
    assert finding["line"] == line_of(kernel, "start + 1")


@pytest.mark.parametrize(
    ("creator", "model", "reason"),
    [
        ("ranks = [4]", square(), "takes rank 4, not 2"),
        ('when = { mode = "a" }', square(mode="b"), "needs mode = 'a', not 'b'"),
        ("since = 2", square(), "is for opset 2 and later"),
        ("since = 1", square(dtype=np.int32), "x is i32, but my_op takes f16, bf16 or f32"),
        ("since = 1", square(gain=2.0), "my_op does not take the attribute gain"),
        ("since = 1", square(alpha="big"), "attribute alpha has type float"),
        ('operator = "nothing"', square(), "names nothing, which is no operator"),
    ],
)
def test_a_creator_declines_with_a_reason(offer, graph, creator, model, reason):
    offer(f"{CUSTOM}, {creator}")
    (entry,) = graph(model)["unsupported"]
    assert (entry["node"], entry["type"]) == ("y", "com.example.Square")
    assert reason in entry["reason"]


def test_the_most_particular_creator_wins_and_may_name_a_library_operator(offer, graph):
    gelu = 'operator = "gelu", values = { approximate = "tanh" }'
    offer(CUSTOM, f"{CUSTOM}, when = {{ level = 0.1 }}, {gelu}")
    (launch,) = graph(square(level=0.1), "--no-fuse")["launches"][1:]
    assert (launch["op"], launch["attributes"]) == ("gelu", {"approximate": "tanh"})


def test_a_creator_takes_over_an_onnx_node_and_is_held_to_onnxruntime(offer, graph):
    offer('node = "Abs", ranks = [1]')
    d = Draft()
    report = graph(d.model(d.node("Abs", d.input("x", (5,)))))
    assert (report["status"], launched(report)) == ("failed", ["my_op"])
    report = graph(d.model(d.node("Abs", d.input("m", (5, 2)))))
    assert (report["status"], launched(report)) == ("passed", ["abs"])
    assert "takes rank 1, not 2" in report["notes"][0]


@pytest.mark.parametrize(
    ("creator", "axes", "reason"),
    [
        (", when = { axes = [-1], keepdims = 0 }", [-1], None),
        (", when = { axes = [-1], keepdims = 0 }", [0], "needs axes = (-1,), not (0,)"),
        (", when = { keepdims = 0 }", [-1], "my_op does not take the attribute axes"),
        (", when = { keepdims = 0 }", "drawn", "it has 2 inputs, but my_op takes 1"),
    ],
)
def test_a_constant_input_can_be_a_condition(offer, graph, creator, axes, reason):
    offer(f'node = "ReduceL1"{creator}', template="reduce")
    d = Draft()
    axes = d.input(axes, (1,), np.int64) if axes == "drawn" else axes
    report = graph(
        d.model(d.node("ReduceL1", d.node("Abs", d.input("x", (3, 5))), axes, keepdims=0))
    )
    if reason:
        assert reason in report["unsupported"][0]["reason"]
    else:
        assert (report["status"], launched(report)) == ("passed", ["abs", "my_op"])


def test_a_constant_input_can_be_an_attribute_of_the_operator(offer, graph):
    folder = offer('node = "Mul", attrs = { alpha = "B" }')
    edit(folder / "compute.py", "x * x * alpha", "x * alpha")
    d = Draft()
    report = graph(d.model(d.node("Mul", d.input("x", (5,)), np.float32(2.5))))
    (launch,) = report["launches"]
    assert (report["status"], launch["op"], launch["attributes"]) == (
        "passed",
        "my_op",
        {"alpha": 2.5},
    )


def test_a_creator_whose_shape_is_not_that_of_onnx_declines(offer, graph):
    offer('node = "Det"')
    d = Draft()
    (entry,) = graph(d.model(d.node("Det", d.input("x", (2, 2)))))["unsupported"]
    assert "gives f32 2×2, but ONNX defines the result as f32 scalar" in entry["reason"]


def test_a_package_stands_in_for_the_library_operator_of_its_name(new, graph):
    edit(new("add") / "compute.py", "x1 + x2", "x1 - x2")
    d = Draft()
    report = graph(d.model(d.node("Add", d.input("a", (4,)), d.input("b", (4,)))))
    assert (report["status"], report["operators"]) == ("failed", {"add": "ops/add"})


@pytest.mark.parametrize(("flag", "conversions"), [("true", 0), ("false", 2)])
def test_a_kernel_moves_with_the_layout_only_if_it_says_so(offer, graph, flag, conversions):
    offer(f"{CUSTOM}, elementwise = {flag}", template="elementwise")
    d = Draft()
    x = d.node("Square", d.node("Transpose", d.input("x", (2, 3, 4))), domain="com.example")
    report = graph(d.model(d.node("Transpose", x)))
    assert (report["status"], report["conversions"]) == ("passed", conversions)


def test_trans_data_comes_only_where_a_signature_needs_a_stored_layout(offer, graph):
    folder = offer('node = "Blocked", domain = "com.example"', name="scale", template=None)
    edit(folder / "op.toml", '{ x = "ND" }, ', "")
    edit(folder / "op.toml", 'name = "scale"\ntype = "Scale"', 'name = "blocked"')
    folder.rename(folder.with_name("blocked"))
    d = Draft()
    x = d.input("x", (2, 3, 4, 5))
    x = d.node("Blocked", x, np.float32([1, 2, 3]), domain="com.example")
    x = d.node("Blocked", batch_norm(d, x, 3), np.float32([3, 2, 1]), domain="com.example")
    report = graph(d.model(d.node("Relu", x), x))
    assert launched(report) == ["trans_data", "blocked", "scale", "blocked", "trans_data", "relu"]
    assert (report["status"], report["conversions_before"], report["conversions"]) == (
        "passed",
        4,
        2,
    )
    assert report["launches"][2]["tensors"]["x"]["layout"] == "NC1HWC0"


def test_a_broken_package_is_named_as_unread(offer, graph):
    edit(offer(CUSTOM) / "op.toml", "format = 1", "format = one")
    report = graph(square())
    assert (report["status"], report["unread"][0]["file"]) == ("unsupported", "ops/my_op")


@pytest.mark.parametrize(
    ("first", "second", "clash"),
    [
        ('node = "Abs"', 'node = "Abs", domain = "ai.onnx", ranks = [2]', True),
        ('node = "Abs"', 'node = "Abs", domain = "com.example"', False),
        ('node = "Abs", ranks = [1]', 'node = "Abs", ranks = [2]', False),
        ('node = "Abs"', 'node = "Abs", when = { mode = 1 }', False),
    ],
)
def test_two_creators_for_the_same_nodes_are_reported(offer, cli, graph, first, second, clash):
    offer(first, name="first"), offer(second, name="second")
    d = Draft()
    for report in (
        cli("check", "--format=json").json,
        graph(d.model(d.node("Abs", d.input("x", (2,))))),
    ):
        found = [f for f in report["findings"] if f["rule"] == "duplicate-creator"]
        places = [(f["file"], f["related"][0]["file"]) for f in found]
        assert places == [("ops/second/op.toml", "ops/first/op.toml")] * clash


def test_creators_for_different_dtypes_are_no_duplicates(offer, cli):
    edit(offer(CUSTOM, name="first") / "op.toml", '"f16", "bf16", "f32"', '"f16"')
    edit(offer(CUSTOM, name="second") / "op.toml", '"f16", "bf16", "f32"', '"f32"')
    assert cli("check", "--strict").code == 0


@pytest.mark.parametrize(
    ("creator", "rule"),
    [
        ('node = "A", operator = "gelu", values = { approximate = "tanh" }', None),
        ('node = "A", operator = "other", attrs = { alpha = "gain" }', None),
        ('node = "A", operator = "gelu_"', "creator-without-operator"),
        ('node = "A", operator = "../ops/other"', "creator-without-operator"),
        ('node = "A", values = { alpha = "big" }', "creator-attribute"),
        ('node = "com.example.A"', "invalid-field"),
        ('node = "A", ranks = [9]', "invalid-field"),
        ('node = "A", when = { mode = {} }', "invalid-field"),
        ('node = "A", attrs = { alpha = "a" }, values = { alpha = 1.0 }', "invalid-field"),
        ('node = "A", rank = 2', "unknown-field"),
    ],
)
def test_check_judges_a_creator(offer, new, cli, creator, rule):
    new("other")
    findings = cli("check", offer(creator), "--format=json").json["findings"]
    assert [(f["rule"], f["line"]) for f in findings] == [(rule, 2)] * bool(rule)


def test_check_does_not_import_onnx(offer):
    offer(CUSTOM)
    command = [sys.executable, "-X", "importtime", "-m", "opkit", "check"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "opkit.spec.creators" in done.stderr
    assert "onnx" not in done.stderr


def test_a_custom_node_may_leave_out_inputs_and_outputs(offer, graph):
    offer(f'{CUSTOM}, operator = "layer_norm", attrs = {{ statistics = "more" }}')
    d = Draft()
    d.node("Square", d.input("x", (2, 3)), "", np.float32([1, 2, 3]), domain="com.example", more=1)
    d.nodes[0].output.extend(["", "rstd"])
    report = graph(d.model("rstd", "square0"))
    assert (report["status"], [each["of"] for each in report["outputs"]]) == ("passed", [2, 6])
    assert list(report["launches"][0]["tensors"]) == ["x", "beta", "y", "mean", "rstd"]


def test_a_dynamic_input_takes_the_tensors_that_the_others_leave():
    spec = LIBRARY.package("add").spec
    many = replace(spec.inputs[0], presence=Presence.DYNAMIC)
    found = dict(tensors_for(replace(spec, inputs=(many, spec.inputs[1])), "abc"))
    assert found == {"x1[0]": "a", "x1[1]": "b", "x2": "c"}
    with pytest.raises(Declined, match="it has 3 inputs, but add takes 2"):
        dict(tensors_for(spec, "abc"))


@pytest.mark.parametrize(("dtype", "fault"), [(DType.bf16, 1.1), (DType.f16, 1.01)])
def test_a_fault_within_the_outputs_tolerance_is_still_found(new, graph, cli, dtype, fault):
    d = Draft()
    a, b = (d.input(name, (4, 30), dtype.numpy) for name in "ab")
    model = d.model(d.node("Neg", d.node("Add", d.node("Tanh", a), b, name="culprit")))
    folder = new("add")
    assert graph(model)["status"] == "passed"
    edit(folder / "compute.py", "x1 + x2", f"(x1 + x2) * {fault}")
    report = graph(model)
    assert (report["status"], report["matched"]) == ("failed", True)
    assert report["diverges"]["node"] == "culprit"
    assert "✗ culprit differs from the reference" in cli("graph", "model.onnx").out


def test_a_fault_that_a_later_node_cancels_is_still_found(new, graph):
    edit(new("add") / "compute.py", "x1 + x2", "x1 + x2 + 1.0")
    d = Draft()
    y = d.node("Softmax", d.node("Add", d.input("a", (2, 5)), d.input("b", (5,)), name="culprit"))
    assert graph(d.model(y))["diverges"]["node"] == "culprit"


def test_an_operator_that_is_not_fusable_is_not_rewritten_either(new, graph):
    d = Draft()
    x = d.node("Mul", d.node("Mul", d.input("x", (2, 3)), weight(3)), np.float32(2))
    model, folder = d.model(d.node("Add", x, weight(3))), new("mul")
    report = graph(model)
    assert (launched(report), report["operators"]) == (["scale"], {})
    assert report["notes"] == ["no launch uses your mul"]
    edit(folder / "op.toml", "format = 1\n", "format = 1\nfusable = false\n")
    report = graph(model)
    assert (launched(report), report["notes"]) == (["mul", "mul", "add"], [])


def test_a_custom_node_gives_the_dtype_that_the_model_declares(offer, graph):
    def declaring(code):
        (model := square()).graph.output[0].type.tensor_type.elem_type = code
        return model

    folder = offer(CUSTOM)
    (entry,) = graph(declaring(TensorProto.FLOAT16))["unsupported"]
    assert "gives f32 2×3, but the model declares the result as f16" in entry["reason"]
    edit(folder / "op.toml", CUSTOM, f'{CUSTOM}, operator = "cast"')
    for code, dtype in ((TensorProto.FLOAT16, "f16"), (TensorProto.INT32, "i32")):
        report = graph(declaring(code), "--no-fuse")
        assert (report["status"], report["launches"][1]["tensors"]["y"]["dtype"]) == (
            "passed",
            dtype,
        )


@pytest.mark.parametrize("name", ["to_nchw", "inner"])
def test_a_wrong_transpose_is_blamed_and_not_its_reader(new, graph, name):
    d = Draft()
    x = d.input("x", (2, 3, 3, 3))
    if name == "to_nchw":
        y = batch_norm(d, d.node("Transpose", x, perm=TO_NCHW, name=name), 3)
    else:  # the transposes to and from the last axis belong to the node itself
        y = d.node("LogSoftmax", x, axis=1, name=name)
    folder = new("transpose")
    assert graph(d.model(y))["status"] == "passed"
    edit(folder / "tiling.py", "x.shape[axis + 1 :]", "x.shape[place + 1 :]")
    report = graph(d.model(y))
    assert (report["diverges"]["node"], report["findings"][0]["op"]) == (name, "transpose")
