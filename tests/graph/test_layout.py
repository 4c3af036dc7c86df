import cProfile
import pstats

import pytest

from benchmarks.onnx_models import Draft, RandomModel, fewest_transposes
from opkit.graph.passes import search
from opkit.graph.passes.search import Option, cheapest
from tests.graphs import TO_NCHW, TO_NHWC, batch_norm, checked, ops, plan_of, weight

NHWC = (2, 4, 5, 3)


def conv(draft, x):
    """Stands for a convolution on NHWC data: it needs its channels on axis 1."""
    inner = batch_norm(draft, draft.node("Transpose", x, perm=TO_NCHW), 3)
    return draft.node("Transpose", inner, perm=TO_NHWC)


def first_operand_differs(d, x):
    return [conv(d, d.node("Add", d.input("s", NHWC), conv(d, x)))]


def three_outputs(d, x):
    a = conv(d, x)
    return [d.node(kind, a) for kind in ("Relu", "Sigmoid", "Tanh")]


def output_is_read_again(d, x):
    return [a := conv(d, x), conv(d, a)]


def gelu_between(d, x):
    return [conv(d, d.node("Gelu", conv(d, x)))]


@pytest.mark.parametrize(
    ("build", "fewest"),
    [(first_operand_differs, 3), (three_outputs, 2), (output_is_read_again, 3), (gelu_between, 2)],
)
def test_graphs_that_defeat_a_forward_pass_reach_their_minimum(build, fewest):
    draft = Draft()
    plan = checked(draft.model(*build(draft, draft.input("x", NHWC))))
    assert ops(plan).count("transpose") == plan.program.conversions == fewest


def test_random_models_match_and_have_the_fewest_transposes():
    excess, saved = [], 0
    for seed in range(120):
        drawn = RandomModel(seed, 4 + seed % 7)
        plan = checked(drawn.model)
        excess.append(plan.program.conversions - fewest_transposes(drawn))
        saved += plan.conversions_before - plan.program.conversions
    assert min(excess) == 0
    assert excess.count(0) >= 0.95 * len(excess)
    assert saved > 50


def test_transposes_merge_and_cancel():
    d = Draft()
    there = d.node("Transpose", d.input("x", NHWC), perm=TO_NCHW, name="there")
    assert ops(checked(d.model(d.node("Transpose", there, perm=TO_NHWC)))) == []
    plan = checked(d.model(d.node("Transpose", there, perm=TO_NCHW, name="further")))
    (step,) = plan.program.launches
    assert (step.nodes, step.attributes["perm"]) == (("there", "further"), (0, 2, 3, 1))


def test_moving_axes_of_size_one_is_a_view():
    d = Draft()
    assert (
        ops(checked(d.model(d.node("Transpose", d.input("x", (1, 3, 1, 4)), perm=[1, 0, 3, 2]))))
        == []
    )


def test_constants_and_lower_ranks_follow_without_a_transpose():
    d = Draft()
    x = d.node("Transpose", d.input("x", NHWC), perm=TO_NCHW)
    x = d.node("Sub", d.node("Sub", weight(3, 4, 1), x), d.input("row", (5,)))
    plan = checked(d.model(d.node("Transpose", x, perm=TO_NHWC)), fuse=False)
    first, second = plan.program.launches
    assert (first.inputs["x1"].shape, second.inputs["x2"].shape) == ((4, 1, 3), (5, 1))
    assert first.order == (0, 2, 3, 1)


@pytest.mark.parametrize(
    ("kind", "inputs", "attributes", "remapped"),
    [
        ("Softmax", [], {"axis": -3}, {"axis": 3}),
        ("ReduceSum", [[1, 2]], {}, {"axes": (1, 3)}),
        ("Gather", [[2, 0]], {"axis": 3}, {"axis": 2}),
        ("ReverseSequence", [[3, 2]], {"time_axis": 1, "batch_axis": 0}, {"seq_dim": 3}),
    ],
)
def test_axis_attributes_are_remapped(kind, inputs, attributes, remapped):
    d = Draft()
    x = d.node(kind, d.node("Transpose", d.input("x", NHWC), perm=TO_NCHW), *inputs, **attributes)
    (step,) = checked(d.model(d.node("Transpose", x, perm=TO_NHWC))).program.launches
    assert remapped.items() <= step.attributes.items()


def test_matmul_takes_the_transposes_of_its_operands_and_its_result():
    d = Draft()
    a = d.node("Transpose", d.input("a", (2, 4, 3)), perm=[0, 2, 1])
    product = d.node("MatMul", a, d.input("b", (4, 5)))
    (step,) = checked(d.model(d.node("Transpose", product, perm=[0, 2, 1]))).program.launches
    assert [value.name for value in step.inputs.values()] == ["b", "a"]
    assert step.attributes == {"transpose_x1": True, "transpose_x2": False}


def test_of_two_places_for_a_transpose_the_smaller_tensor_gets_it():
    d = Draft()
    x = d.node("Transpose", d.input("x", NHWC), perm=TO_NCHW)
    assert ops(checked(d.model(d.node("ReduceMean", x, [0])))) == ["reduce_mean", "transpose"]


def test_empty_tensors_need_no_transpose():
    d = Draft()
    x = d.node("Transpose", d.input("x", (2, 0, 3)), perm=[2, 0, 1])
    assert ops(checked(d.model(d.node("Relu", x)))) == ["relu"]


def test_a_search_that_is_cut_short_is_no_worse_than_the_first_options(monkeypatch):
    none, early, late = frozenset(), frozenset([0]), frozenset([1])
    stages = [[Option(none, early, 1), Option(none, late)], [Option(early, none)]]
    monkeypatch.setattr(search, "SPREAD", 0)
    assert cheapest(stages, [5, 5], "xx") == [0, 0]


@pytest.mark.parametrize("reach", [4, 1000])
def test_the_work_of_planning_grows_linearly(reach):
    def calls(nodes):
        plan, profile = plan_of(RandomModel(1, nodes, reach).model, fuse=False), cProfile.Profile()
        profile.runcall(lambda: plan.tilings)
        return pstats.Stats(profile).total_calls

    calls(300)  # which loads the operators
    assert calls(1200) < 6 * calls(300)
