"""The operators that work along an axis, over random shapes, against float64."""

from functools import cache

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import opkit
from opkit.spec.dtypes import DType
from opkit.testing.values.compare import PRECISIONS
from tests.ops.drawing import issued, seeds, socs

load = cache(opkit.load)
floats = st.sampled_from([DType.f16, DType.bf16, DType.f32])
EXTENTS = [1, 1, 2, 2, 3, 3, 5, 7, 15, 16, 17, 37, 64, 129, 401, 2049, 3100, 9001, 20_000]


@st.composite
def shapes(draw, most_rank=4, most=60_000):
    shape = []
    for _ in range(draw(st.integers(1, most_rank))):
        shape.append(draw(st.sampled_from([n for n in EXTENTS if n * np.prod(shape) <= most])))
    return tuple(draw(st.permutations(shape)))


def drawn(shape, dtype, seed, mean=0):
    """Values in the dtype, and the same in float64."""
    x = np.random.default_rng(seed).normal(mean, 1, shape).astype(dtype.numpy)
    return x, x.astype(np.float64)


def assert_close(actual, expected, dtype, scale=0):
    assert (actual.dtype, actual.shape) == (dtype.numpy, expected.shape)
    tolerance, least, _ = PRECISIONS[dtype]
    allowed = tolerance * np.maximum(np.maximum(abs(expected), scale), least)
    assert (abs(actual.astype(np.float64) - expected) <= allowed).all()


@settings(max_examples=120)
@given(st.data(), shapes(), floats, socs, seeds)
def test_softmax(data, shape, dtype, soc, seed):
    axis = data.draw(st.integers(-len(shape), len(shape) - 1))
    x, exact = drawn(shape, dtype, seed, mean=100 * (seed % 2))
    expected = np.exp(exact - np.logaddexp.reduce(exact, axis, keepdims=True))
    assert_close(load("softmax", soc=soc)(x, axis=axis), expected, dtype)


@settings(max_examples=80)
@given(st.data(), shapes(3), floats, socs, seeds)
def test_layer_norm(data, shape, dtype, soc, seed):
    axis = data.draw(st.integers(-len(shape), len(shape) - 1))
    x, exact = drawn(shape, dtype, seed, mean=data.draw(st.sampled_from([0, 30, 30_000])))
    gamma, gain = drawn(shape[axis:], dtype, seed + 1) if seed % 2 else (None, 1)
    beta, shift = drawn(shape[axis:], dtype, seed + 2) if seed % 3 else (None, 0)
    axes = tuple(range(len(shape))[axis:])
    mean = exact.mean(axes, keepdims=True)
    rstd = (((exact - mean) ** 2).mean(axes, keepdims=True) + 1e-5) ** -0.5
    got = load("layer_norm", soc=soc)(x, gamma, beta, axis=axis, statistics=True)
    assert_close(got[0], (exact - mean) * rstd * gain + shift, dtype, abs(gain) + abs(shift))
    assert_close(got[1], mean, DType.f32, 1 / rstd)
    assert_close(got[2], rstd, DType.f32)


def test_layer_norm_gives_its_statistics_only_when_asked():
    assert load("layer_norm")(np.ones((2, 3), np.float32))[1:] == (None, None)


@settings(max_examples=120)
@given(st.data(), shapes(3) | shapes(8), floats, st.booleans(), socs, seeds)
def test_reduce_mean(data, shape, dtype, keep, soc, seed):
    rank = len(shape)
    axes = data.draw(st.lists(st.integers(-rank, rank - 1), unique_by=lambda a: a % rank))
    x, exact = drawn(shape, dtype, seed, mean=seed % 2)
    expected = np.asarray(exact.mean(tuple(axes) or None, keepdims=keep))
    y = load("reduce_mean", soc=soc)(x, axes=axes, keep_dims=keep)
    assert_close(y, expected, dtype, (y.size / x.size) ** 0.5)


@pytest.mark.parametrize("name", ["softmax", "layer_norm"])
def test_short_rows_share_instructions(name):
    run = load(name).run(np.ones((30_000, 3), np.float16))
    assert issued(run) < 30_000 / 15
