"""The high-level API, called from C++, against values worked out another way."""

import math

import numpy as np
import pytest

from tests.cpp_kernels import CppKernels

X = np.linspace(-0.95, 0.95, 64, dtype=np.float32)
Z = np.linspace(3.5, 1.25, 64, dtype=np.float32)
M = np.random.default_rng(0).normal(size=(4, 16)).astype(np.float32)
N = np.random.default_rng(1).normal(size=(4, 16)).astype(np.float32)
TIED = np.random.default_rng(2).integers(0, 20, 64).astype(np.float32)


def gelu(x):
    return x / 2 * (1 + math.tanh(math.sqrt(2 / math.pi) * (x + 0.044715 * x**3)))


def swish(x, beta):
    return x * (1 + math.tanh(beta * x / 2)) / 2


def from_math(name, operand):
    return lambda *both: getattr(math, name.lower())(both[operand])


OF_FRACTIONS = "Acos Asin Asinh Atan Atanh Cos Cosh Erf Erfc Lgamma Sin Sinh Tan Tanh"
OF_POSITIVES = "Acosh Log Log2 Log10 Ceil Floor Trunc"
FUNCTIONS = {
    **{f"{name}(out, a, work, 64)": from_math(name, 0) for name in OF_FRACTIONS.split()},
    **{f"{name}(out, b, 64)": from_math(name, 1) for name in OF_POSITIVES.split()},
    "Round(out, b, 64)": lambda a, b: round(b),
    "Frac(out, b)": lambda a, b: b % 1,
    "Sign(out, a, work)": lambda a, b: math.copysign(1, a),
    "Sigmoid(out, a, 64)": lambda a, b: swish(a, 1) / a,
    "Silu(out, a, 64)": lambda a, b: swish(a, 1),
    "Swish(out, a, 64, 1.5f)": lambda a, b: swish(a, 1.5),
    "Gelu<float, true, true>(out, a, 64)": lambda a, b: gelu(a),
    "FasterGelu(out, a, 64)": lambda a, b: swish(a, 1.702),
    "Power(out, b, a, work, 64)": lambda a, b: b**a,
    "Power(out, a, 3.0f, 64)": lambda a, b: a**3,
    "Power<float, false>(out, 2, a)": lambda a, b: 2**a,
    "Fmod(out, b, a, 64)": lambda a, b: math.fmod(b, a),
    "GeGLU(out, b, a, 64)": lambda a, b: b * gelu(a),
    "ReGlu(out, b, a, 64)": lambda a, b: b * max(a, 0),
    "SwiGLU(out, b, a, 0.5f, work, 64)": lambda a, b: b * swish(a, 0.5),
    "ClampMax(out, a, work, 0.5f, 64)": lambda a, b: min(a, 0.5),
    "ClampMin(out, a, 0.5f, 64)": lambda a, b: max(a, 0.5),
    "Apply<Erf<float, false>>(out, a)": lambda a, b: math.erf(a),
}
VALID, EXACT = M[:, :11], M.astype(np.float64)
POWERS = np.exp(EXACT - EXACT.max(1, keepdims=True))
SUMS, PRODUCTS = POWERS.sum(1, keepdims=True), (M * N).sum(1, keepdims=True)
BOTH = np.hstack([EXACT, N])
MATRICES = {
    **{
        f"Reduce{name}<float, Pattern::Reduce::{pattern}>(out, a, work, shape, true)": expected
        for name in ("Sum", "Max", "Min", "Mean", "Prod")
        for axis, pattern in enumerate(("RA", "AR"))
        for expected in [getattr(VALID, name.lower())(axis)]
    },
    "ReduceSum<float, Pattern::Reduce::RA, true>(out, a, shape, true)": VALID.sum(0),
    "Maxs(a, a, 0, 64); Sign(b, a); ReduceAny<float, Pattern::Reduce::RA>(out, b, shape, true)": (
        VALID > 0
    ).any(0),
    "Maxs(a, a, 0, 64); Sign(b, a); ReduceAll<float, Pattern::Reduce::RA>(out, b, shape, true)": (
        VALID > 0
    ).all(0),
    "Sum(out, a, work, {4, 16, 11})": VALID.sum(1),
    "Mean(out, a, {4, 16, 11})": VALID.mean(1),
    "BroadCast<float, 2, 1>(out, a, shape, column, work)": M[0, :4].repeat(11),
    "Broadcast<float, 2, 0>(out, a, whole, row)": np.tile(M[0], 4),
    "Broadcast<float, 1, 0>(out, a, shape, row)": M[0, 0].repeat(4),
    "CumSum(out, b, a, work, {4, 16})": M.cumsum(1),
    "CumSum<float, down>(b, out, a, {4, 16})": M.sum(0),
    "ArithProgression<float>(out, 2, 0.5, 21)": np.arange(2, 12.5, 0.5),
    """Maxs(b, b, 0, 64); SelectWithBytesMask(out, a, 9.0f, b.ReinterpretCast<int32_t>(), work,
        {4, 8, 16})""": np.where(N[:, :8] > 0, 9, M.reshape(8, 8)[:4]),
    "Duplicate(out, 7, 64); SoftMax<float>(out, a, work, {}, {4, 16, 4, 11})": np.hstack(
        [np.exp(VALID) / np.exp(VALID).sum(1, keepdims=True), np.full((4, 5), 7)]
    ),
    "SoftMax(a, out, out[32], a, {}, all)": np.vstack([SUMS, M.max(1)[:, None]]).repeat(8),
    "SoftMax(out, b, b[32], a, {}, all); SimpleSoftMax(out, b, b[32], a, {}, all)": POWERS / SUMS,
    """SoftmaxFlashV2<float>(a, out, out[32], a, a, a, a, {}, all);
        SoftmaxFlashV2<float, true>(b, out, out[32], b, a, out, out[32], {}, all)""": np.hstack(
        [np.exp(BOTH - BOTH.max(1)[:, None]).sum(1), BOTH.max(1)]
    ).repeat(8),
    "SoftmaxGrad(out, a, b, work, {}, false, all)": (M - PRODUCTS) * N,
    "SoftmaxGradFront(out, a, b, {}, all)": PRODUCTS.repeat(8),
}
SORTS = {
    "each": "Sort32(pairs, a, order, 2);",
    "all": "LocalTensor<T> ready; Concat(ready, a, spare, 4);"
    "Sort<T, true>(pairs, ready, order, spare, 2);",
    "merged": """
        Sort<T, false>(spare, a, order, spare, 2);
        uint16_t lengths[4] = {32, 32}, first, second, none;
        Duplicate(pairs.ReinterpretCast<float>(), 0, 128);
        MrgSort<T>(pairs, {spare, spare[GetSortOffset<T>(32)], {}, {}},
                   {lengths, option > 0, 3, 1});
        GetMrgSortResult(first, second, none, none);
    """,
}
PRELUDE = """
template <void call(const LocalTensor<float>&, const LocalTensor<float>&, const uint32_t)>
void Apply(const LocalTensor<float>& dst, const LocalTensor<float>& src) { call(dst, src, 64); }
constexpr CumSumConfig down{false, false, true};
constexpr SoftMaxShapeInfo all{4, 16, 4, 16};
constexpr uint32_t shape[] = {4, 11}, whole[] = {4, 16}, column[] = {4, 1}, row[] = {1, 16};
"""
START = "auto a = In(x, 64), b = In(z, 64), out = Ub(64); auto work = Ub<uint8_t>(4096);\n"
BODIES = {call: f"{START}{call}; Out(y, out, option);" for call in FUNCTIONS | MATRICES}
BODIES |= {
    (name, dtype): f"""using T = {dtype};
        auto a = In<T>(x, 64), pairs = Ub<T>(GetSortLen<T>(64)), spare = Ub<T>(GetSortLen<T>(64));
        auto order = In<uint32_t>(z, 64);
        {calls}
        Extract(a, order, pairs, 2);
        {"if (option) order.SetValue(63, first * 100 + second);" * (name == "merged")}
        Out(y, order, 64);"""
    for name, calls in SORTS.items()
    for dtype in ("half", "float")
}
BODIES["small"] = f"{START}Tanh(out, a, work[4096 - option], 64);\nOut(y, out, 64);"
BODIES["xor"] = """auto a = In<int16_t>(x, 16), b = In<int16_t>(z, 16), out = Ub<int16_t>(16);
    Xor(out, a, b, 16); Out(y, out, 16);"""


@pytest.fixture(scope="module")
def kernels(tmp_path_factory):
    return CppKernels(tmp_path_factory.mktemp("library"), BODIES, prelude=PRELUDE)


@pytest.mark.parametrize("call", FUNCTIONS)
def test_functions(kernels, call):
    expected = [FUNCTIONS[call](a, b) for a, b in zip(X.tolist(), Z.tolist(), strict=True)]
    np.testing.assert_allclose(kernels.computed(call, X, Z, X, option=64), expected, rtol=1e-6)


@pytest.mark.parametrize("call", MATRICES)
def test_calls_on_rows_and_columns(kernels, call):
    expected = MATRICES[call].astype(np.float32).ravel()
    y = kernels.computed(call, M, N, expected, option=expected.size)
    np.testing.assert_allclose(y, expected, rtol=2e-6, atol=1e-6)


def test_xor(kernels):
    a, b = np.arange(16, dtype=np.int16), np.full(16, -6, np.int16)
    assert kernels.computed("xor", a, b, a).tolist() == [n ^ -6 for n in range(16)]


@pytest.mark.parametrize(("dtype", "numpy"), [("half", np.float16), ("float", np.float32)])
def test_sorts_are_stable_and_put_the_greatest_first(kernels, dtype, numpy):
    indexes = np.arange(64, dtype=np.uint32)

    def order(name, option=0):
        scores = TIED.astype(numpy)
        return kernels.computed((name, dtype), scores, indexes, indexes, option=option).tolist()

    ranked = sorted(range(64), key=lambda index: -TIED[index])
    first, second = [n for n in ranked if n < 32], [n for n in ranked if n >= 32]
    assert order("each") == first + second
    assert order("all") == order("merged") == ranked
    taken = ranked[: min(ranked.index(first[-1]), ranked.index(second[-1])) + 1]
    counts = sum(n < 32 for n in taken) * 100 + sum(n >= 32 for n in taken)
    assert order("merged", option=1) == [*taken, *[0] * (63 - len(taken)), counts]


def test_a_finding_names_the_call_and_its_line(kernels):
    assert kernels.launch("small", X, Z, X, option=256).rules == []
    (finding,) = kernels.launch("small", X, Z, X, option=224).findings
    assert finding.rule == "ub-out-of-bounds"
    assert kernels.line(finding.location).startswith("Tanh(")
