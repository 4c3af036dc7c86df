"""What a formula may say, what is refused, and what the scheduler makes of it."""

import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import opkit
from opkit.compute import Tensor, Unschedulable, exp, f16, f32, i32
from opkit.runtime.calls import make_call
from opkit.runtime.execution import execute
from opkit.runtime.fused import Fused
from opkit.spec.socs import ASCEND910B
from tests.conftest import ROOT
from tests.editing import edit, write
from tests.formulas import FIRST_LINE, package

X = np.float32([[1, -2, 3], [4, 0, -6]])
TWO = {"x": "f32", "w": "f32"}


def schedule_of(folder):
    return opkit.load(folder).operator.spec.schedule


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("y = x if x > 0 else -x", "no single truth value"),
        ("y = x > 0 and x < 1", "no single truth value"),
        ("y = x if alpha > 0 else -x", "cannot branch"),
        ("y = x[0]", "cannot index"),
        ("y = x @ x", "cannot have `x @ x`"),
        ("y = x.sum()", "cannot use `.sum`"),
        ("y = np.exp(x)", "cannot use numpy"),
        ("y = math.exp(x)", "takes only constants"),
        ("y = expp(x)", "`expp` is not defined"),
        ("y = sum(x, axis=0)", "axis=-1 only"),
        ("y = max(x, x)", "axis=-1 only"),
        ("y = sum(sum(x))", "already one value a row"),
        ("y = x - mean(x)", "lost its last axis"),
        ("y = sum(cast(x, i32))", "no sum of integers"),
        ("y = cast(x, i64) + 1", "no i64 arithmetic"),
        ("y = cast(x, i32) + 2**40", "does not fit in i32"),
        ("y = x & x", "takes conditions"),
        ("y = x + 'a'", "expected a tensor or a number"),
        ("y = x if x.dtype == 'f32' else -x", "equal only to another dtype"),
        ("y = x if (alpha > 0) is True else -x", "`is` tells only"),
        ("y = x if 'a' in ('ab') else -x", "`in` takes a tuple"),
        ("y = x * (alpha or 1)", "takes conditions on attributes"),
        ("y = x // 2", "takes only constants"),
        ("y = x + (1 << 10**12)", "OverflowError"),
        ("y = compute(x)", "compute takes (x, alpha), but got nothing for alpha"),
        ("assert alpha > 0", "cannot assert or raise"),
        ("y = x + 1 / 0", "ZeroDivisionError"),
        ("y = x + 9**9**9", "OverflowError"),
        ("y = compute(x, alpha)", "nested more than"),
        ("y = exp(x, x)", "TypeError"),
        ("y = exp(alpha)", "depends on no input"),
        ("while True: pass", "cannot have this statement"),
        ("for _ in range(10**12): pass", "steps to follow"),
        ("for _ in range(300): x = y = x + 1", "operations deep"),
    ],
)
def test_what_cannot_be_scheduled_is_reported_at_its_line(line, words, cli):
    folder = package(f"y = x\n{line}\nreturn y", head="import math, numpy as np", alpha="float")
    done = cli("check", "--format", "json")
    (finding,) = done.json["findings"]
    assert (done.code, finding["rule"], finding["line"]) == (1, "unschedulable", FIRST_LINE + 1)
    assert words in finding["message"]
    with pytest.raises(opkit.KernelError, match=re.escape(words)):
        opkit.load(folder)


@pytest.mark.parametrize(
    ("expression", "advice"),
    [
        ("max(x, 0)", "use maximum"),
        ("round(x)", "rint(x)"),
        ("log1p(x)", "loses digits"),
        ("x.astype(f16)", "cast(x, dtype)"),
        ("x / x.shape[-1]", "int attribute"),
        ("twice(x)", "from .parts import"),
    ],
)
def test_habits_from_elsewhere_get_the_way_out(expression, advice):
    folder = package(f"return {expression}", head="from parts import twice")
    write(folder, {"parts.py": "def twice(x):\n    return 2 * x\n"})
    with pytest.raises(opkit.KernelError, match=re.escape(advice)):
        opkit.load(folder)


@pytest.mark.parametrize(
    ("head", "factor"),
    [
        ("K = None", "(K or 2.5)"),
        ("K = 2", "(K and 3)"),
        ("K = 0", "(K and 1 / K)"),
        ("LOW, HIGH = -128, 127", "HIGH"),
        ("A = B = 7", "(B // 2 + A % 4 + (1 << A))"),
        ("import math", "math.floor(math.pow(2, 2.5))"),
        ("K = 2\nif __name__ == '__main__':\n    K = 3", "K"),
    ],
)
def test_constants_have_the_values_that_python_gives_them(head, factor):
    scope = {"__name__": "formula"}
    exec(head, scope)
    y = opkit.load(package(f"return x * {factor}", head=head))(X)
    assert y.tolist() == (X * eval(factor, scope)).tolist()


@pytest.mark.parametrize(
    "change", ["K *= 2", "K = [4]", "K[0] = 4", "K.insert(0, 4)", "if 1: K = 4"]
)
@pytest.mark.parametrize("imported", [False, True])
def test_a_constant_that_changes_is_refused_where_it_does(change, imported):
    text = f"K = [3]\n{change}"
    folder = package("return x * K[0]", head="from .parts import K" if imported else text)
    write(folder, {"parts.py": f"\n{text}"})
    with pytest.raises(opkit.KernelError, match=r"\.py:3: .*`K` must get its value from one"):
        opkit.load(folder)


def test_a_called_formula_refuses_a_string_that_it_does_not_know():
    head = "from opkit.ops.gelu.compute import compute as gelu"
    with pytest.raises(opkit.InputError, match="approximate is 'Tanh'"):
        opkit.load(package("return gelu(x, 'Tanh')", head=head))(X)


def test_generated_cases_find_an_attribute_that_is_narrowed(cli):
    folder = package("return x * cast(alpha, f16)", alpha="float")
    write(folder, {"golden.py": "def golden(x, alpha):\n    return x * alpha\n"})
    cases = cli("test", "--format", "json").json["cases"]
    assert {case["matched"] for case in cases} == {True, False}


def test_a_star_imports_the_functions():
    folder = package("return x")
    text = "from opkit.compute import *\ndef compute(x):\n    return clip(x, -1, 3.5)\n"
    write(folder, {"compute.py": text})
    assert opkit.load(folder)(X).tolist() == X.clip(-1, 3.5).tolist()


def test_require_takes_keywords():
    body = "require(alpha > 0, message=f'alpha is {alpha}')\nreturn x"
    function = opkit.load(package(body, alpha="float"))
    assert function(X, alpha=1).tolist() == X.tolist()
    with pytest.raises(opkit.InputError, match="alpha is -1"):
        function(X, alpha=-1)


def test_a_choice_between_conditions_is_a_condition():
    body = "return where(x > 0, x > 3, True) & ~where(x < 0, x < -2, False)"
    y = opkit.load(package(body, outputs={"y": "bool"}))(X)
    assert y.tolist() == [[False, True, False], [True, True, False]]


def test_a_formula_is_never_executed(cli):
    package("return x + 1", head="open('ran', 'w')")
    assert cli("check").code == 0
    assert opkit.load("./formula")(X).tolist() == (X + 1).tolist()
    assert not Path("ran").exists()


def test_calls_of_other_formulas_give_one_launch_that_moves_each_byte_once(cli):
    head = "from opkit.ops.gelu.compute import compute as gelu; from .parts import poly"
    folder = package(
        "return gelu(poly(x) + w, 'tanh'), x * w", TWO, {"y": "f32", "z": "f16"}, head=head
    )
    loop = "    y = 0\n    for c in C:\n        y = y * x + c\n    return y * scale\n"
    write(folder, {"parts.py": f"C = (3, 2, 1)\ndef poly(x, scale=0.25):\n{loop}"})
    y, z = opkit.load(folder)(X, X)
    inner = (3 * X * X + 2 * X + 1) / 4 + X
    np.testing.assert_allclose(y, opkit.load("gelu")(inner, approximate="tanh"), 1e-6)
    assert z.tolist() == (X * X).tolist()
    inputs = ("--input", "x=f32:1001,777", "--input", "w=f32:1001,777")
    moved = cli("tile", "formula", *inputs, "--format", "json").json["tensors"]
    n = 1001 * 777
    assert [each["moved"] for each in moved] == [4 * n, 4 * n, 4 * n, 2 * n]


def test_what_is_computed_twice_is_computed_once_in_as_few_buffers_as_will_do():
    kernel = schedule_of(package("return exp(x) * exp(x) + log(exp(x) + 1)")).text("kernel.py")
    assert (kernel.count("vec.exp("), kernel.count("core.buffer(")) == (1, 2)


@pytest.mark.parametrize(
    ("body", "sums"),
    [("x + w + 3", 1), ("x * 3 - w", 1), ("w - x * 3", 0), ("x + w * 3", 1), ("(x + w) * w", 0)],
)
@pytest.mark.parametrize("result", ["f16", "f32"])
def test_an_f16_that_is_only_added_is_widened_by_the_addition(body, sums, result):
    function = opkit.load(package(f"return {body}", {"x": "f16", "w": "f16"}, {"y": result}))
    kernels = function.operator.spec.schedule.text("kernel.py")
    assert kernels.count("vec.axpy(") == 2 * sums  # flat, and broadcast
    x = np.random.default_rng(0).standard_normal((3, 777)).astype(np.float16)
    for w in (x[::-1], x[0], x[:, :1]):
        y, expected = function(x, w), eval(body, {"x": np.float32(x), "w": np.float32(w)})
        assert y.tobytes() == expected.astype(y.dtype).tobytes()


@pytest.mark.parametrize(
    ("body", "x", "expected"),
    [
        ("return x + x - x", 60_000, 60_000),  # f16 has no 120,000
        ("return x + 0.4999", 2048, 2048),
        ("return x + 1.0004", 2048, 2050),  # as an f16 the constant is 1, and 2,049 is a tie
        ("return cast(x + 1, f16) + 1", 2048, 2048),
    ],
)
def test_f16_is_rounded_once_unless_the_formula_casts(body, x, expected):
    assert opkit.load(package(body, {"x": "f16"}, {"y": "f16"}))(np.float16([x])) == expected


def test_integers_keep_every_bit_and_attributes_must_fit():
    folder = package("return where(x < k, abs(x), x - k)", {"x": "i32"}, {"y": "i32"}, k="int")
    x = np.int32([-(2**31) + 1, 2**24, 2**24 + 1, 2**31 - 1])
    k = 2**24 + 1
    assert opkit.load(folder)(x, k=k).tolist() == np.where(x < k, abs(x), x - k).tolist()
    with pytest.raises(opkit.InputError, match="k is 4294967296, which i32 cannot hold"):
        opkit.load(folder)(x, k=2**32)


def test_branches_become_keys(cli):
    body = "y = x if w is None else x * w\nif negate:\n    y = -y\n"
    body += "return y + 1 if form == 'a{$\"' else y"
    folder = package(body, TWO, optional=["w"], negate="bool", form="str")
    edit(folder / "op.toml", 'type = "str"', 'type = "str", default = "plain"')
    function = opkit.load(folder)
    assert function(X, negate=True).tolist() == (-X).tolist()
    assert function(X, X[0], negate=False, form='a{$"').tolist() == (X * X[0] + 1).tolist()
    with pytest.raises(opkit.InputError, match=re.escape("""'b', but must be 'plain' or 'a{$"'""")):
        function(X, negate=True, form="b")
    assert cli("check", "--strict").code == 0


def test_a_string_may_hold_what_toml_must_escape():
    folder = package("return -x if form == '\\x7f' else x", form="str")
    edit(folder / "op.toml", 'type = "str"', 'type = "str", default = "plain"')
    assert opkit.load(folder)(X, form="\x7f").tolist() == (-X).tolist()


def test_a_string_takes_the_values_that_any_called_formula_tells_apart():
    head = "from opkit.ops.gelu.compute import compute as gelu"
    body = "return x if form == 'off' else gelu(x, form)"
    (axis,) = opkit.load(package(body, head=head, form="str")).operator.spec.keys.axes
    assert axis.values == ("off", "tanh", "none")
    with pytest.raises(opkit.KernelError, match="with no string"):
        opkit.load(package("return x", form="str"))


@pytest.mark.parametrize("columns", [0, 3, 30_001])
def test_results_and_inputs_with_a_value_for_each_row(columns):
    x = np.arange(4 * columns, dtype=np.float32).reshape(2, 2, columns) % 5
    w = np.float32([3, -1])
    folder = package("return sum(x) * w, x - mean(x, keepdims=True)", TWO, {"y": "f32", "z": "f32"})
    y, z = opkit.load(folder)(x, np.stack([w, -w]))
    assert y.tolist() == (x.sum(-1) * [w, -w]).tolist()
    np.testing.assert_allclose(z, x - x.sum(-1, keepdims=True) / max(columns, 1), atol=1e-6)
    kept = opkit.load(package("return sum(x, keepdims=True) * w", TWO))
    assert kept(x, w[:, None]).tolist() == (x.sum(-1, keepdims=True) * w[:, None]).tolist()


@pytest.mark.parametrize(
    ("body", "x", "w", "words"),
    [
        ("return x + w", (2, 3), (2,), "x (2, 3) and w (2,) do not broadcast: 3 and 2"),
        ("return sum(x + w)", (), (), "no axis to reduce"),
        ("return max(x + w)", (2, 0), (), "empty rows"),
        ("return sum(x, keepdims=True) * w", (2, 3), (3,), "its last extent must be 1"),
        ("return sum(x, keepdims=True) * w + x", (2, 1), (3,), "the rows of x (2, 1) must be"),
        ("return sum(x) * w", (2, 3), (1,) * 8, "rank 8"),
    ],
)
def test_shapes_that_do_not_fit_are_refused(body, x, w, words):
    with pytest.raises(opkit.InputError, match=re.escape(words)):
        opkit.load(package(body, TWO))(np.ones(x, np.float32), np.ones(w, np.float32))


def test_every_output_must_span_the_inputs():
    function = opkit.load(package("return x + w, -w", TWO, {"y": "f32", "z": "f32"}))
    with pytest.raises(opkit.InputError, match=re.escape("z comes from the shape (3,)")):
        function(X, X[0])


def test_tensors_may_have_the_schedulers_own_names(cli):
    names = ["n", "t", "core", "vec", "split", "tile", "shape", "v0"]
    others = " + ".join(names[1:])
    body = f"return n + {others} + mode, sum(n, keepdims=True) + {others}"
    folder = package(body, dict.fromkeys(names, "f16"), {"start": "f16", "n_": "f32"}, mode="int")
    first, second = opkit.load(folder)(*[X.astype(np.float16)] * 8, mode=1)
    assert first.tolist() == (8 * X + 1).tolist()
    assert second.tolist() == (X.sum(-1, keepdims=True) + 7 * X).tolist()
    assert cli("check", "--strict").code == 0


def test_a_finding_points_to_the_formula(new, cli):
    line = edit(new(template="compute") / "compute.py", "return x * x", "y = x + x\n    return y")
    (case,) = cli("test", "-k", "by_hand", "--dtype", "f32", "--format", "json").json["cases"]
    places = [(each["rule"], each["file"], each["line"]) for each in case["findings"]]
    assert places == [("mismatch", "ops/my_op/compute.py", line + 1)]


@pytest.mark.parametrize("name", ["mul", "gelu", "softmax_formula"])
def test_an_author_can_take_the_kernel_over(name, new, cli):
    if name == "softmax_formula":
        body = "e = exp(x - max(x, keepdims=True))\nreturn e / sum(e, keepdims=True)"
        folder, inputs = package(body), (X,)
    else:
        folder, inputs = new(name), (X, X[0])[: 1 + (name == "mul")]
    before = opkit.load(folder)(*inputs)
    (shown,) = cli("build", "--show-kernel", "--format", "json").json["ops"]
    assert shown["files"]["kernel.py"] in cli("build", "--show-kernel").out
    edit(folder / "op.toml", "[[signatures]]", shown["files"].pop("op.toml") + "[[signatures]]")
    write(folder, shown["files"])
    assert "remove compute.py" in " ".join(cli("check").out.split())
    (folder / "compute.py").unlink()
    assert cli("check", "--strict").code == 0
    assert opkit.load(folder)(*inputs).tolist() == before.tolist()
    lint = [sys.executable, "-m", "ruff", "check", "--isolated", "--no-cache", "--select", "F"]
    assert subprocess.run([*lint, *shown["files"]], cwd=folder).returncode == 0


@pytest.mark.snapshot
def test_the_text_of_a_schedule(cli, snapshot):
    body = "e = exp(x * w - max(x * w, keepdims=True))\nreturn e / sum(e, keepdims=True)"
    package(body, {"x": "f16", "w": "f16"}, {"y": "f16"})
    snapshot("tests/snapshots/schedule.txt", cli("build", "--show-kernel").out)


def test_formulas_fuse_in_memory():
    a, b = Tensor.input("a", f16), Tensor.input("b", f32)
    multiply = opkit.load("mul").operator.formula
    (product,) = multiply.apply(x1=exp(a), x2=b, scale=0.5)
    fused = Fused("joined", [a, b], {"y": (product, f32)}, ASCEND910B)
    arguments = {"a": X.astype(np.float16), "b": X[0]}
    ran = execute(fused, make_call(fused.spec, ASCEND910B, fused.spec.signatures, arguments))
    assert ran.findings == []
    np.testing.assert_allclose(ran.outputs["y"], np.exp(X) * X[0] / 2, 1e-6)
    with pytest.raises(Unschedulable, match=re.escape("scale is 0.5, but")):
        multiply.apply(x1=Tensor.input("c", i32), x2=Tensor.input("d", i32), scale=0.5)


def test_a_kernel_that_is_shown_in_ascii_keeps_its_strings():
    package('require(n > 0, "和")\nreturn x', n="int")
    command = [sys.executable, "-m", "opkit", "build", "--show-kernel"]
    environment = os.environ | {"PYTHONIOENCODING": "ascii", "PYTHONPATH": str(ROOT)}
    assert rb'"\u548c"' in subprocess.check_output(command, env=environment)
