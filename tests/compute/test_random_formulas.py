"""Random formulas on random shapes, through the scheduler and against NumPy."""

import math
from random import Random

import numpy as np
import pytest

import opkit
from opkit.lang import DType
from tests.formulas import package

# Every step is exact in f32 for small integers, so any difference at all is a fault.
EXACT = (
    *("({} + {})", "({} - {})", "minimum({}, {})", "maximum({}, {})", "(-{})", "abs({})"),
    *("({} * 2)", "(3 - {})", "({} + k)", "maximum(1, {})", "(minimum({}, 2) * maximum({}, -2))"),
    *("where({} < {}, {}, {})", "where({} >= 1, {}, 2)", "where(({} != {}) & ({} <= k), 0, {})"),
    *("where(~({} > 0) | ({} == 1), {}, k)", "cast({}, i32)", "cast(cast({}, i8), f32)"),
    *("floor({} / 4)", "ceil({} * 0.5)", "rint({} / 2)", "(({} > {}) * 1)"),
)
# Each keeps its values of about one size, so an absolute tolerance is a fair one.
SMOOTH = (
    *("({} + {})", "({} * 0.3 - {})", "tanh({})", "sigmoid({})", "erf({})", "sin({})", "cos({})"),
    *("exp(-abs({}))", "log(abs({}) + 1)", "sqrt(abs({}) + 1)", "rsqrt({} ** 2 + 1)", "({} / 3)"),
    *("({} / (abs({}) + 1))", "((abs({}) + 1) ** cos({}))", "(2 ** sin({}))", "(tanh({}) * {})"),
)
REDUCE = ("sum({}, keepdims=True)", "max({}, keepdims=True)", "min({}, keepdims=True)")
NUMPY = {
    **vars(np),
    **{
        name: lambda x, keepdims=False, name=name: getattr(np, name)(x, -1, keepdims=keepdims)
        for name in ("sum", "mean", "max", "min")
    },
    "sigmoid": lambda x: 1 / (1 + np.exp(-x)),
    "erf": np.vectorize(math.erf, otypes=[float]),
    "rsqrt": lambda x: 1 / np.sqrt(x),
    "cast": lambda x, to: {"i8": np.trunc(x).clip(-128, 127), "i32": np.trunc(x), "f32": x}[to],
    **{name: name for name in ("i8", "i32", "f32")},
}


def expression(random, forms, leaves, depth):
    if depth == 0:
        return random.choice(leaves)
    form = random.choice(forms)
    parts = (expression(random, forms, leaves, random.randrange(depth)) for _ in range(4))
    return form.format(*parts)


def shapes(random, count, columns):
    """The first has whole rows. Together they have up to a few tiles for each core."""
    outer = [random.choice((1, 2, 3, 5, 17, 70)) for _ in range(random.randrange(4))]
    while math.prod(outer) * columns > 150_000:
        outer[outer.index(max(outer))] //= 2
    found = []
    for position in range(count):
        shape = [random.choice((extent, extent, 1)) for extent in (*outer, columns)]
        shape = shape[random.choice((0, 0, random.randrange(len(shape) + 1))) :]
        found.append((*shape[:-1], columns) if position == 0 else tuple(shape))
    return found


def hold(body, dtypes, seed, columns, tolerance=0.0):
    random, rng = Random(seed), np.random.default_rng(seed)
    folder = package(body, dtypes, {"y": "f32"}, k="int")
    for soc in ("ascend910b", "ascend950"):
        function = opkit.load(folder, soc=soc)
        for each in columns:
            inputs = [
                rng.integers(-3, 4, shape)
                .clip(0 if dtype == "bool" else -3)
                .astype(DType[dtype].numpy)
                for shape, dtype in zip(shapes(random, 3, each), dtypes.values(), strict=True)
            ]
            scope = NUMPY | dict(zip(dtypes, (x.astype(float) for x in inputs), strict=True))
            exec(body.replace("return", "y ="), scope := scope | {"k": 2})
            ran = function.run(*inputs, k=2)
            assert ran.findings == [], body
            assert ran.outputs["y"].shape == scope["y"].shape, body
            np.testing.assert_allclose(ran.outputs["y"], scope["y"], 0, tolerance, err_msg=body)
    return folder


def draw_dtypes(random):
    return {
        name: random.choice(("f16", "bf16", "f32", "f32", "i8", "i32", "bool")) for name in "abc"
    }


@pytest.mark.parametrize("seed", range(30))
def test_exact_formulas_give_numpys_values(seed, cli):
    random = Random(seed)
    shared = expression(random, EXACT, "abc", 2)
    body = f"s = {shared}\nreturn {expression(random, EXACT, 'abcs', 4)} + a - s"
    folder = hold(body, draw_dtypes(random), seed, (0, 1, 3, 64, 1001, 20_011))
    rules = {
        finding["rule"] for finding in cli("check", folder, "--format", "json").json["findings"]
    }
    assert rules <= {"unused-input"}


@pytest.mark.parametrize("seed", range(12))
def test_smooth_formulas_are_near_numpys_values(seed):
    random = Random(seed)
    body = f"return {expression(random, SMOOTH, 'abc', 4)} + a"
    hold(body, dict.fromkeys("abc", random.choice(("f16", "bf16", "f32"))), seed, (5, 777), 2e-5)


@pytest.mark.parametrize("seed", range(24))
def test_reductions_give_numpys_values(seed):
    random = Random(seed)

    def reduced(leaves):
        bounded = f"maximum(-9, minimum(9, rint({expression(random, EXACT, leaves, 2)} + a * 1.0)))"
        return f"maximum(-50, minimum(50, {random.choice(REDUCE).format(bounded)}))"

    lines = [f"r = {reduced('abc')}", f"s = {reduced('abcr')}"]
    ends = (f"{expression(random, EXACT, 'abcrs', 3)} + a + s", "r - s * 2", "sum(a * 1.0 - s)")
    body = "\n".join([*lines, f"return {random.choice(ends)}"])
    hold(body, draw_dtypes(random), seed, (1, 3, 8, 65, 1001, 20_011))
