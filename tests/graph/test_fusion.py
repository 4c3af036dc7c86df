import numpy as np
import pytest
from onnx import TensorProto

from benchmarks.onnx_models import Draft
from opkit.graph.passes.fusion import MOST_STEPS
from opkit.graph.running.execution import run
from tests.graphs import checked, ops, plan_of


def parts(plan):
    return [step.parts or step.op for step in plan.program.launches]


def test_a_diamond_is_one_launch_that_writes_only_what_is_read_later():
    d = Draft()
    a = d.node("Add", d.input("x", (3, 4)), d.input("b", (4,)))
    y = d.node("Mul", d.node("Tanh", a), d.node("Div", a, np.float32(3)))
    (step,) = checked(d.model(y)).program.launches
    assert (len(step.parts), len(step.inputs), len(step.outputs)) == (4, 2, 1)
    (step,) = checked(d.model(y, a)).program.launches
    assert len(step.outputs) == 2
    assert ops(checked(d.model(y), fuse=False)) == ["add", "tanh", "div", "mul"]


def test_a_launch_never_comes_both_before_and_after_another():
    d = Draft()
    a = d.node("Relu", d.input("x", (3, 4)))
    y = d.node("Add", a, d.node("Neg", d.node("Softmax", a)))
    assert parts(checked(d.model(y))) == ["relu", "softmax", ("neg", "add")]


def test_a_smaller_result_joins_unless_it_must_be_written():
    d = Draft()
    row = d.node("Exp", d.input("row", (4,)))
    y = d.node("Add", d.input("x", (3, 4)), row)
    assert parts(checked(d.model(y))) == [("exp", "add")]
    assert parts(checked(d.model(y, row))) == ["exp", "add"]


def test_reductions_along_the_last_axis_join_too():
    d = Draft()
    x = d.node("Tanh", d.input("x", (3, 4)))
    y = d.node("Sub", x, d.node("ReduceMax", x, [-1]))
    assert parts(checked(d.model(y))) == [("tanh", "max", "sub")]


def test_groups_stop_at_their_limits():
    d = Draft()
    x = d.node("Sum", *(d.input(f"x{n}", (3,)) for n in range(12)))
    assert [len(step.inputs) for step in checked(d.model(x)).program.launches] == [8, 5]
    x = (d := Draft()).input("x", (3,))
    for _ in range(MOST_STEPS + 2):
        x = d.node("Sin", x)
    assert list(map(len, parts(checked(d.model(x))))) == [MOST_STEPS, 2]


def test_a_formula_too_deep_to_schedule_runs_apart():
    d, x = Draft(), "x"
    d.input(x, (3,))
    for _ in range(MOST_STEPS):
        x = d.node("Mish", x)
    assert ops(checked(d.model(x))) == ["mish"] * MOST_STEPS


@pytest.mark.parametrize("dtype", [np.float16, np.float32])
def test_fusion_changes_no_bit(dtype):
    d = Draft()
    x = d.node("Sub", d.node("Add", d.input("x", (200,), dtype), dtype(300)), dtype(300))
    whole = d.node("Cast", d.node("Mul", x, dtype(7.3)), to=TensorProto.INT32)
    y = d.node("Where", d.node("Less", whole, np.int32(2)), x, d.node("Exp", x))
    fused, apart = (run(plan_of(d.model(y, whole), fuse=fuse)) for fuse in (True, False))
    assert (len(fused.launches), fused.matched, apart.matched) == (1, True, True)
    for name, array in fused.outputs.items():
        assert array.tobytes() == apart.outputs[name].tobytes()


def test_formulas_that_differ_only_in_a_constant_are_kept_apart():
    d = Draft()
    x = d.input("x", (3,))
    ys = [d.node("Neg", d.node("Add", x, np.float32(addend))) for addend in (1, 2, 1)]
    first, second, third = (step.operator for step in checked(d.model(*ys)).program.launches)
    assert first is third is not second


@pytest.mark.parametrize(
    ("kind", "number", "then"),
    [
        ("Mul", np.float32(0.5), "Tanh"),
        ("Mul", np.float16(0.1), "Tanh"),
        ("Mul", np.int32(3), "Abs"),
        ("And", np.True_, "Not"),
        ("Or", np.False_, "Not"),
    ],
)
def test_a_number_fuses_as_the_first_operand_too(kind, number, then):
    d = Draft()
    y = d.node(then, d.node(kind, number, d.input("x", (9,), number.dtype)))
    assert ops(checked(d.model(y), tolerance=2e-3)) == ["fused"]
