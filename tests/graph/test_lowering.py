import numpy as np
import pytest
from onnx import TensorProto, helper

from benchmarks.onnx_models import Draft
from opkit.graph.lowering.nodes import Fate
from opkit.graph.running.execution import run
from opkit.spec.dtypes import DType
from opkit.spec.errors import InputError
from tests.graphs import (
    TO_NCHW,
    TO_NHWC,
    batch_norm,
    checked,
    needs_new_runtime,
    ops,
    plan_of,
    reasons,
    weight,
)

f32 = np.float32


def encoder(layers=2, width=16, heads=4):
    """A BERT encoder as PyTorch exports it at opset 11, with its shape arithmetic."""
    d, rng = Draft(opset=11), np.random.default_rng(0)
    node = d.node

    def normal(*shape):
        return (rng.standard_normal(shape) * 0.3).astype(f32)

    def dense(x, taken, given):
        return node("Add", normal(given), node("MatMul", x, normal(taken, given)))

    def norm(x):
        centred = node("Sub", x, node("ReduceMean", x, axes=[-1]))
        variance = node("ReduceMean", node("Pow", centred, f32(2)), axes=[-1])
        unit = node("Div", centred, node("Sqrt", node("Add", variance, f32(1e-12))))
        return node("Add", node("Mul", unit, normal(width)), normal(width))

    def size(x, axis):
        return node("Unsqueeze", node("Gather", node("Shape", x), axis), axes=[0])

    def reshaped(x, *rest):
        return node("Reshape", x, node("Concat", size(x, 0), size(x, 1), list(rest), axis=0))

    ids, mask = (d.input(name, ("batch", "tokens"), np.int64) for name in ("ids", "mask"))
    kept = node("Cast", node("Unsqueeze", mask, axes=[1, 2]), to=TensorProto.FLOAT)
    bias = node("Mul", node("Sub", f32(1), kept), np.finfo(f32).min)
    places = node("Slice", np.arange(32)[None], [0], size(ids, 1), [1])
    x = norm(
        node(
            "Add", node("Gather", normal(50, width), ids), node("Gather", normal(32, width), places)
        )
    )
    for _ in range(layers):
        q, k, v = (
            node("Transpose", reshaped(dense(x, width, width), heads, -1), perm=perm)
            for perm in ([0, 2, 1, 3], [0, 2, 3, 1], [0, 2, 1, 3])
        )
        scores = node("Add", node("Div", node("MatMul", q, k), f32(2)), bias)
        mixed = node(
            "Transpose", node("MatMul", node("Softmax", scores, axis=3), v), perm=[0, 2, 1, 3]
        )
        x = norm(node("Add", dense(reshaped(mixed, width), width, width), x))
        wide = dense(x, width, 2 * width)
        gate = node("Add", node("Erf", node("Div", wide, f32(2**0.5))), f32(1))
        x = norm(
            node("Add", dense(node("Mul", node("Mul", wide, gate), f32(0.5)), 2 * width, width), x)
        )
    return d.model(x)


def test_an_encoder_runs_with_every_node_that_has_data_on_the_device():
    ids = np.random.default_rng(1).integers(0, 50, (2, 7))
    plan = checked(encoder(), given={"ids": ids, "mask": (np.arange(7) < [[7], [4]]).astype(int)})
    data = {"ids", "mask"}
    for node, fate in plan.lowered.fates.items():
        has_data = node.type != "Shape" and not data.isdisjoint(node.inputs)
        data.update(node.outputs * has_data)
        assert fate is (Fate.LOWERED if has_data else Fate.FOLDED), node
    assert (plan.conversions_before, plan.program.conversions) == (8, 0)
    assert len(plan.tilings) < 0.6 * len(list(plan.unfused.launches))


@pytest.mark.parametrize(
    ("shape", "seen"),
    [((2, 3), (2, 3, 1, 1)), ((2, 3, 4), (2, 3, 4)), ((2, 3, 2, 4, 5), (2, 3, 8, 5))],
)
@pytest.mark.parametrize("opset", [9, 15])
def test_batch_norm_is_one_scale_with_constant_weights(shape, seen, opset):
    d = Draft(opset)
    (step,) = checked(d.model(batch_norm(d, d.input("x", shape), 3))).program.launches
    assert (step.op, step.source.shape) == ("scale", seen)
    assert [step.inputs[name].constant.shape for name in ("scale", "bias")] == [(3,), (3,)]


@pytest.mark.parametrize(
    ("shape", "factor", "addend", "becomes"),
    [
        ((2, 3, 4, 5), (1, 3, 1, 1), (3, 1, 1), "scale"),
        ((2, 3), (3,), (), "scale"),
        ((2, 3, 3, 3), (3,), (3,), "fused"),  # these are along the last axis
        ((2, 3, 4, 5), (3, 1, 1), (3, 4, 1), "fused"),
        ((2, 1, 4, 5), (3, 1, 1), (3, 1, 1), "fused"),
    ],
)
def test_mul_and_add_are_one_scale_if_they_go_by_axis_1(shape, factor, addend, becomes):
    d = Draft()
    y = d.node("Add", weight(*addend, seed=1), d.node("Mul", d.input("x", shape), weight(*factor)))
    (step,) = checked(d.model(y)).program.launches
    assert (step.op, step.nodes) == (becomes, ("mul0", "add1"))


def test_a_product_that_is_read_twice_stays():
    d = Draft()
    product = d.node("Mul", d.input("x", (2, 3)), weight(3))
    assert ops(checked(d.model(product, d.node("Add", product, weight(3))))) == ["fused"]


def test_mul_and_add_cost_no_transpose_to_become_a_scale():
    d = Draft()
    x = d.node("Transpose", d.input("x", (2, 4, 5, 3)), perm=TO_NCHW)
    y = d.node("Add", d.node("Mul", x, weight(3, 1, 1)), weight(3, 1, 1))
    assert ops(checked(d.model(d.node("Transpose", y, perm=TO_NHWC)))) == ["fused"]


@pytest.mark.parametrize("factor_first", [False, True])
def test_a_constant_factor_folds_into_the_scale_of_mul(factor_first):
    d = Draft()
    first, second = [d.input("b", (4,)), f32(2.5)][:: -1 if factor_first else 1]
    y = d.node("Mul", second, d.node("Mul", d.input("a", (3, 4)), first))
    (step,) = checked(d.model(d.node("Mul", y, f32(-2)))).program.launches
    assert (step.op, step.attributes, len(step.nodes)) == ("mul", {"scale": -5.0}, 3)


def test_factors_whose_product_leaves_f32_stay_apart():
    d = Draft()
    y = d.node("Mul", d.node("Mul", d.input("x", (2,)), f32(1e30)), f32(1e30))
    plan = checked(d.model(y), given={"x": f32([1e-30, 2e-30])})
    assert run(plan).outputs[y].tolist() == pytest.approx([1e30, 2e30])


@pytest.mark.parametrize("kind", ["Softmax", "LogSoftmax"])
def test_a_softmax_before_opset_13_is_over_all_later_axes(kind):
    d = Draft(opset=11)
    checked(d.model(d.node(kind, d.input("x", (2, 3, 4)), axis=1)))


def test_attributes_of_older_opsets_are_read():
    d = Draft(opset=9)
    x = d.node("Slice", d.input("x", (1, 5, 4)), starts=[1], ends=[4], axes=[1])
    x = d.node("Clip", d.node("Squeeze", x, axes=[0]), min=-0.5)
    checked(d.model(d.node("ReduceSum", x, axes=[-1], keepdims=0)))


@needs_new_runtime
def test_layer_norm_weights_may_broadcast():
    d = Draft()
    y = d.node("LayerNormalization", d.input("x", (2, 3, 4)), weight(4), weight(3, 1), axis=1)
    assert ops(checked(d.model(y))) == ["layer_norm", "fused"]


@pytest.mark.parametrize("dtype", [DType.f16, DType.bf16])
def test_narrow_floats_run_in_their_own_signatures(dtype):
    d = Draft()
    x = d.input("x", (5, 16), dtype.numpy)
    x = d.node("Gemm", x, weight(16, 8, dtype=dtype.numpy), weight(8, dtype=dtype.numpy))
    outcome = run(plan_of(d.model(d.node("Softmax", d.node("Tanh", d.node("Gelu", x))))))
    assert (outcome.matched, outcome.notes()) == (True, [])
    assert {step.signature.dtype for step in outcome.launches} == {dtype}


def test_a_shape_may_come_from_a_given_input_but_not_from_a_drawn_one():
    d = Draft()
    shape = d.node("Concat", d.input("rows", (1,), np.int64), [-1], axis=0)
    model = d.model(d.node("Reshape", d.input("x", (2, 6)), shape, name="reshape"))
    assert run(plan_of(model, {"rows": np.array([4])})).outputs["reshape"].shape == (4, 3)
    assert "must be constant, or come from an --input" in reasons(model)["reshape"]


def test_a_given_input_that_is_data_is_not_folded():
    d = Draft()
    model = d.model(d.node("Add", d.input("x", (2,), np.int32), np.int32([1, 2])))
    assert ops(checked(model, given={"x": np.int32([5, 6])})) == ["add"]


def test_an_initializer_is_a_default_that_an_input_replaces():
    d = Draft()
    model = d.model(d.node("Neg", f32([1, 2])))
    model.graph.input.append(helper.make_tensor_value_info("c0", TensorProto.FLOAT, [2]))
    assert ops(checked(model)) == []
    assert ops(checked(model, given={"c0": f32([3, 4])})) == ["neg"]


def test_every_unsupported_node_is_listed_with_its_reason():
    d = Draft()
    x = d.node("Conv", d.input("x", (1, 2, 4, 4)), weight(2, 2, 1, 1), name="conv")
    x = d.node("Cast", d.node("Relu", x), to=TensorProto.DOUBLE, name="widen")
    x = d.node("Softmax", x, name="softmax")
    d.node("Det", "x", name="unused")
    lost = d.node("Mystery", "x", domain="com.example", name="mystery")
    wide = d.node("Concat", d.node("Shape", lost), [1], axis=0, name="arithmetic")
    after = d.node(
        "MaxPool", d.node("Reshape", lost, wide, name="after"), kernel_shape=[1], name="pool"
    )
    noise = d.node("RandomNormal", shape=[2], name="noise")
    wrap = d.node("Cast", d.input("i", (2,), np.int32), to=TensorProto.INT8, name="wrap")
    lowered = plan_of(d.model(x, after, noise, wrap, d.node("Rleu", "x", name="slip"))).lowered
    found = {node.name: why for node, why in lowered.reasons.items()}
    assert found.pop("widen").startswith("cast has no signature with y=f64")
    assert found == {
        **dict.fromkeys(["conv", "mystery", "pool", "noise"], "no creator"),
        "softmax": "x is f64, but softmax takes f16, bf16 or f32 there",
        "wrap": "from i32 to i8 ONNX wraps, but cast saturates",
        "slip": "opset 20 has no such type",
    }
    fates = {node.name: fate for node, fate in lowered.fates.items()}
    assert [fates[name] for name in ("unused", "arithmetic", "after")] == [
        *(Fate.UNUSED, Fate.UNJUDGED, Fate.UNJUDGED)
    ]


def test_a_node_that_an_old_opset_defines_differently_is_unsupported():
    d = Draft(opset=6)
    y = d.node("Add", d.node("Relu", d.input("x", (2, 3))), weight(2), broadcast=1, axis=0)
    assert list(reasons(d.model(y))) == [y]


def test_what_a_subgraph_reads_is_judged_too():
    d = Draft()
    inner = helper.make_node("Identity", [d.node("Det", d.input("x", (2, 2)), name="det")], ["z"])
    branch = helper.make_graph([inner], "b", [], [helper.make_empty_tensor_value_info("z")])
    y = d.node("If", True, then_branch=branch, else_branch=branch, name="if")
    assert list(reasons(d.model(y))) == ["det", "if"]


def test_a_huge_constant_is_not_folded():
    d = Draft()
    y = d.node("ConstantOfShape", [1 << 20, 1 << 20])
    assert "the limit is 1,073,741,824 B" in reasons(d.model(y))[y]


def test_a_models_own_functions_are_inlined():
    d = Draft()
    model = d.model(d.node("Twice", d.input("x", (3,)), domain="local"))
    body = [helper.make_node("Add", ["a", "a"], ["b"])]
    model.functions.append(
        helper.make_function("local", "Twice", ["a"], ["b"], body, [helper.make_opsetid("", 20)])
    )
    assert ops(checked(model)) == ["add"]


def test_a_node_that_is_not_valid_is_named():
    d = Draft()
    model = d.model(d.node("Add", d.input("x", (2, 3)), weight(4), name="sum"))
    with pytest.raises(InputError, match=r"cannot lower sum \(Add\): Incompatible dimensions"):
        reasons(model)


@pytest.mark.parametrize(
    ("kind", "inputs", "message"),
    [
        ("Slice", [[0], [1], [0], [0]], "step"),
        ("Clip", [weight(5)], "2×3 and 5 do not broadcast"),
        ("Expand", [[-1, 2, 3]], "do not broadcast"),
        ("ReduceSum", [[[0]]], "its axes must be a vector"),
        ("Reshape", [[7]], "2×3 cannot be seen as 7"),
    ],
)
def test_faults_that_onnx_does_not_see_get_a_message_too(kind, inputs, message):
    d = Draft()
    with pytest.raises(InputError, match=message):
        reasons(d.model(d.node(kind, d.input("x", (2, 3)), *inputs)))


def test_a_type_from_a_later_opset_is_unsupported():
    d = Draft(opset=13)
    y = d.node("Gelu", d.input("x", (2,)))
    assert reasons(d.model(y)) == {y: "opset 13 has no such type"}


def test_an_output_that_the_device_lacks_matters_only_if_it_is_read():
    d = Draft()
    y = d.node("Dropout", d.input("x", (2,)))
    d.nodes[0].output.append("mask")
    assert ops(checked(d.model(y))) == []
    assert reasons(d.model("mask")) == {y: "nothing on the device gives its output 2"}


def test_an_output_that_folds_to_a_foreign_type_is_unsupported():
    d = Draft()
    y = d.node("Cast", f32([1]), to=TensorProto.STRING)
    assert "which the device model does not have" in reasons(d.model(y))[y]


def test_a_node_that_serves_only_for_its_shape_is_unused():
    d = Draft()
    shape = d.node("Shape", d.node("Relu", d.input("x", (2, 3))))
    outcome = run(plan_of(d.model(d.node("Reshape", d.input("flat", (6,)), shape))))
    assert list(outcome.node_fates().values()) == ["unused", "folded", "viewed"]


def test_batch_norm_weights_of_the_wrong_size_get_a_message():
    d = Draft(opset=9)
    y = d.node("BatchNormalization", d.input("x", (2, 3)), *map(weight, (3, 3, 3, 4)))
    with pytest.raises(InputError, match="has 3 channels on axis 1, but c3 is 4"):
        reasons(d.model(y))


def test_the_mean_of_no_elements_is_unsupported_but_their_sum_is_not():
    d = Draft()
    x = d.input("x", (2, 0))
    mean, rows, total = (
        d.node(kind, x, [axis])
        for kind, axis in (("ReduceMean", 1), ("ReduceMean", 0), ("ReduceSum", 1))
    )
    assert list(reasons(d.model(mean, rows, total))) == [mean]


@needs_new_runtime
def test_drawn_lengths_and_indices_span_their_axes_but_a_mask_does_not():
    d = Draft()
    lengths, ids, mask, only = (d.input(n, (40,), np.int64) for n in ("n", "ids", "mask", "only"))
    narrow = d.node("Cast", d.node("Unsqueeze", ids, [0]), to=TensorProto.INT32)
    outputs = (
        d.node("ReverseSequence", d.input("x", (5, 40)), lengths),
        *(d.node("Gather", weight(size), narrow) for size in (9, 7)),
        d.node("Gather", weight(1), only),
        d.node("Gather", weight(9), mask),
        d.node("Cast", mask, to=TensorProto.FLOAT),
    )
    drawn = checked(d.model(*outputs)).inputs(0)
    assert [drawn[name].max() for name in (lengths, ids, mask, only)] == [5, 6, 1, 0]


def test_an_input_that_nothing_reads_needs_no_shape():
    d = Draft()
    d.input("open", None), d.input("symbolic", ("n",))
    assert plan_of(d.model(d.node("Relu", d.input("x", (2,))))).feeds.drawn == ["x"]


@pytest.mark.parametrize("mark", ["?", "-1", "None"])
def test_sizes_that_are_only_marked_as_open_need_not_be_equal(mark):
    d = Draft()
    model = d.model(d.node("Relu", d.input("x", (mark, mark))))
    assert plan_of(model, {"x": weight(2, 3)}).feeds.sizes == {"x.0": 2, "x.1": 3}


def test_a_name_that_is_made_up_is_no_other_nodes():
    d = Draft()
    model = d.model(d.node("Abs", d.node("Neg", d.node("Relu", d.input("x", (2,))))))
    for node, name in zip(model.graph.node, ("", "Relu_0", "Relu_0"), strict=True):
        node.name = name
    assert [node.name for node in plan_of(model).model.nodes] == ["Relu_0_0", "Relu_0", "Relu_0_2"]


@pytest.mark.parametrize(
    ("weight_", "factor", "x", "becomes"),
    [(300, 1e3, 1e-2, "fused"), (1e-4, 1e-3, 3e4, "fused"), (300, 1e-3, 1, "scale")],
)
def test_factors_that_f16_cannot_hold_together_make_no_scale(weight_, factor, x, becomes):
    d, f16 = Draft(), np.float16
    y = d.node("Mul", d.node("Mul", d.input("x", (2, 3), f16), f16([weight_] * 3)), f16(factor))
    model = d.model(d.node("Add", y, f16([0, 0, 0])))
    assert ops(checked(model, 2e-3, given={"x": np.full((2, 3), x, f16)})) == [becomes]


@pytest.mark.parametrize(
    ("dtype", "mean", "becomes"),
    [(DType.f16, 300, "batch_norm"), (DType.f16, 0, "scale"), (DType.bf16, 0, "batch_norm")],
)
def test_batch_norm_is_a_formula_where_scale_cannot_hold_its_weights(dtype, mean, becomes):
    d = Draft()
    weights = np.array([[1, 2], [0, 1], [mean, 1], [0, 3]], dtype.numpy)
    y = d.node("BatchNormalization", d.input("x", (3, 2, 4), dtype.numpy), *weights)
    plan = plan_of(d.model(y), {"x": (weight(3, 2, 4) + mean).astype(dtype.numpy)})
    assert (run(plan).matched, ops(plan)) == (True, [becomes])
