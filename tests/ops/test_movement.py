"""transpose, gather and trans_data over random shapes, against NumPy and ONNX."""

import importlib
import warnings
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import opkit
from opkit.lang import Pipe
from opkit.spec.dtypes import DType
from opkit.spec.layouts import Layout
from opkit.testing.values.drawing import draw
from tests.ops.drawing import LOADED, SOCS, issued, seeds, shapes, socs


def same(y, expected):
    assert (y.dtype, y.shape) == (expected.dtype, expected.shape)
    assert y.tobytes() == expected.tobytes()


def any_signature(data, name, soc):
    function = LOADED[name, soc]
    signature = data.draw(st.sampled_from(function.signatures))
    return replace(function, signatures=[signature]), signature


@settings(max_examples=200)
@given(st.data(), shapes(0, 8, 60_000), socs, seeds)
def test_transpose(data, shape, soc, seed):
    transpose, signature = any_signature(data, "transpose", soc)
    perm = data.draw(st.permutations(range(len(shape))))
    x = draw(np.random.default_rng(seed), shape, signature.dtype, exact=True)
    same(transpose(x, perm=[axis - len(perm) * (seed % 2) for axis in perm]), x.transpose(perm))


@settings(max_examples=200)
@given(st.data(), shapes(1, 5, 60_000), socs, seeds)
def test_gather(data, shape, soc, seed):
    gather, signature = any_signature(data, "gather", soc)
    rng, axis = np.random.default_rng(seed), data.draw(st.integers(-len(shape), len(shape) - 1))
    x, extent = draw(rng, shape, signature.dtype, exact=True), shape[axis]
    picks = data.draw(shapes(0, 2, max(20_000 * extent // max(x.size, 1), 1))) if extent else (0,)
    indices = rng.integers(-extent, max(extent, 1), picks, signature.types["indices"].dtype.numpy)
    same(gather(x, indices, axis=axis), np.asarray(np.take(x, indices, axis)))


@pytest.mark.parametrize("soc", SOCS)
@pytest.mark.parametrize("dtype", [DType.u8, DType.f16, DType.f32, DType.i64])
def test_gather_takes_every_word_of_a_table_that_is_larger_than_ub(dtype, soc):
    x = draw(np.random.default_rng(0), (2, 100_001), dtype, exact=True)
    indices = np.random.default_rng(1).permutation(100_001) - 100_001 * (np.arange(100_001) % 2)
    run = LOADED["gather", soc].run(x[:1], indices, axis=1)
    assert (run.findings, run.tiling.strategy) == ([], "lanes")
    assert run.tiling.fields["window"] < 100_001
    same(run.outputs["y"], x[:1, indices])


@settings(max_examples=200)
@given(st.data(), shapes(2, 4, 4_000), socs, seeds)
def test_trans_data(data, shape, soc, seed):
    trans_data, signature = any_signature(data, "trans_data", soc)
    x = draw(np.random.default_rng(seed), shape, signature.dtype, exact=True)
    middle = list(range(2, x.ndim))
    order = range(x.ndim)
    if signature.types["x"].layout is Layout.NHWC:
        order = [0, x.ndim - 1, *(axis - 1 for axis in middle)]
    elif signature.types["y"].layout is Layout.NHWC:
        order = [0, *middle, 1]
    same(trans_data(x), x.transpose(order))


def test_trans_data_writes_the_bytes_that_the_layout_defines():
    x = np.arange(1, 2 * 3 * 17 + 1, dtype=np.float16).reshape(2, 3, 17)
    run = opkit.load("trans_data", signature={"y": "NZ"}).run(x)
    (y,) = (region.data for region in run.device.traffic if region.name == "y")
    expected = np.zeros((2, 2, 1, 16, 16), np.float16)
    expected[:, 0, 0, :3], expected[:, 1, 0, :3, 0] = x[..., :16], x[..., 16]
    assert y.tobytes() == expected.tobytes()


@pytest.mark.parametrize(
    ("name", "wishes", "shape", "arguments"),
    [
        ("transpose", {}, (5, 40, 300), {"perm": [1, 0, 2]}),
        ("transpose", {}, (9, 70, 11), {"perm": [2, 1, 0]}),
        ("gather", {}, (9, 5, 300), {"indices": [4, 0, 1, 1], "axis": 1}),
        ("trans_data", {"y": "NZ"}, (3, 17, 35), {}),
    ],
)
def test_rows_that_one_copy_cannot_span_are_copied_apart(name, wishes, shape, arguments):
    """As in a tensor of more than 4 GiB, on a chip whose limit is far lower."""
    function = opkit.load(name, signature=wishes)
    x = draw(np.random.default_rng(0), shape, DType.f16, exact=True)
    cramped = replace(function, soc=replace(function.soc, gm_gap_limit=100))
    same(cramped(x, **arguments), function(x, **arguments))


@pytest.mark.parametrize(
    ("name", "shape", "arguments"),
    [
        ("transpose", (50_001, 2), {"perm": [1, 0]}),
        ("transpose", (181, 187, 3), {"perm": [1, 0, 2]}),
        ("transpose", (4, 5, 4, 4, 4, 5, 4, 4), {"perm": [3, 6, 1, 4, 7, 2, 5, 0]}),
        ("gather", (1000, 100), {"indices": np.arange(100), "axis": 1}),
        ("gather", (100,), {"indices": np.arange(100_000) % 100}),
        ("gather", (3000, 384), {"indices": np.arange(260)}),
    ],
)
def test_awkward_shapes_take_few_instructions(name, shape, arguments):
    run = LOADED[name, SOCS[0]].run(np.ones(shape, np.float16), **arguments)
    assert issued(run) < run.outputs["y"].size / 50


def test_slabs_share_the_offsets_of_their_picks():
    gather, x = LOADED["gather", SOCS[0]], np.ones((4000, 100), np.float16)
    run = replace(gather, soc=replace(gather.soc, vector_cores=1)).run(x, np.arange(100), axis=1)
    assert issued(run) < 5 * x.shape[0] / run.tiling.fields["slabs"] + 30


@pytest.mark.parametrize("layouts", [("ND", "NZ"), ("NZ", "ND")])
def test_small_padded_matrices_share_copies(layouts):
    trans_data = opkit.load("trans_data", signature=dict(zip("xy", layouts, strict=True)))
    run = trans_data.run(np.ones((300, 17, 19), np.float16))
    for pipe in (Pipe.MTE2, Pipe.MTE3):
        assert sum(core.ordering.issued[pipe] for core in run.device.finished) < 100


@pytest.mark.parametrize("soc", SOCS)
def test_they_reproduce_the_cases_that_onnx_publishes(soc):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        package = importlib.import_module("onnx.backend.test.case.node")
        for module in ("gather", "transpose"):
            importlib.import_module(f"onnx.backend.test.case.node.{module}")
    ran = []
    for case in package._NodeTestCases:
        node = case.model.graph.node[0]
        if len(case.model.graph.node) == 1 and node.op_type in ("Gather", "Transpose"):
            given = {each.name: list(each.ints) or each.i for each in node.attribute}
            for inputs, (y,) in case.data_sets:
                if node.op_type == "Transpose":  # ONNX reverses the axes by default
                    given.setdefault("perm", list(range(y.ndim))[::-1])
                same(LOADED[node.op_type.lower(), soc](*inputs, **given), y)
                ran.append(node.op_type)
    assert ran.count("Gather") >= 4
    assert ran.count("Transpose") >= 7


def test_an_index_out_of_range_is_named():
    gather, x = LOADED["gather", SOCS[0]], np.ones((3, 2), np.float32)
    for indices, words in ((2**40, f"indices is {2**40}"), ([[0], [-4]], r"indices\[1, 0\] is -4")):
        with pytest.raises(opkit.InputError, match=f"{words}, but must be from -3 to 2"):
            gather(x, indices)
    with pytest.raises(opkit.InputError, match=r"indices is f64, .* takes i32 or i64"):
        gather(x, [0.0])
