"""reverse_sequence over random shapes, against a reference written another way, and ONNX."""

import importlib
import warnings

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from opkit.runtime.calls import make_call
from opkit.testing.values.drawing import draw
from tests.editing import edit
from tests.ops.drawing import LOADED, SOCS, issued, seeds, shapes, socs


@settings(max_examples=250)
@given(st.data(), shapes(2, 8), socs, seeds)
def test_reverse_sequence(data, shape, soc, seed):
    reverse, rng, rank = LOADED["reverse_sequence", soc], np.random.default_rng(seed), len(shape)
    signature = data.draw(st.sampled_from(reverse.signatures))
    seq, batch = data.draw(st.permutations(range(rank)))[:2]
    x = draw(rng, shape, signature.dtype, exact=True)
    lengths = rng.integers(
        0, shape[seq] + 1, shape[batch], signature.types["seq_lengths"].dtype.numpy
    )
    step = np.arange(shape[seq]).reshape([-1 if axis == seq else 1 for axis in range(rank)])
    length = lengths.reshape([len(lengths) if axis == batch else 1 for axis in range(rank)])
    expected = np.take_along_axis(x, np.where(step < length, length - 1 - step, step), seq)
    y = reverse(
        x, lengths, seq_dim=seq - rank * (seed % 2), batch_dim=batch - rank * (seed % 3 == 0)
    )
    assert (y.dtype, y.shape, y.tobytes()) == (x.dtype, x.shape, expected.tobytes())


@pytest.fixture(scope="module")
def onnx_cases():
    """Importing one operator's generators adds their cases to the package's list."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        package = importlib.import_module("onnx.backend.test.case.node")
        importlib.import_module("onnx.backend.test.case.node.reversesequence")
    cases = []
    for case in package._NodeTestCases:
        if case.name.startswith("test_reversesequence"):
            given = {
                attribute.name: attribute.i for attribute in case.model.graph.node[0].attribute
            }
            # ONNX defaults to time on axis 0 and batch on axis 1.
            axes = {"seq_dim": given.get("time_axis", 0), "batch_dim": given.get("batch_axis", 1)}
            cases += [(*inputs, y, axes) for inputs, (y,) in case.data_sets]
    assert len(cases) >= 2
    return cases


def test_reverse_sequence_reproduces_the_cases_that_onnx_publishes(onnx_cases):
    for x, lengths, y, axes in onnx_cases:
        for soc in SOCS:
            result = LOADED["reverse_sequence", soc](x, lengths, **axes)
            assert (result.dtype, result.tolist()) == (y.dtype, y.tolist())


def test_opkit_run_reproduces_them_from_npy_files(onnx_cases, cli):
    for x, lengths, y, axes in onnx_cases:
        np.save("x.npy", x)
        np.save("lengths.npy", lengths)
        files = ["--input", "x=x.npy", "--input", "seq_lengths=lengths.npy"]
        attributes = [f"--attr={name}={value}" for name, value in axes.items()]
        assert cli("run", "reverse_sequence", *files, *attributes, "--out", "out").code == 0
        result = np.load("out/y.npy")
        assert (result.shape, result.tobytes()) == (y.shape, y.tobytes())


def test_a_reverse_sequence_that_only_copies_fails_in_every_mode(new, cli):
    kernel = new("reverse_sequence") / "kernel.py"
    edit(kernel, "seq_lengths.get(start // s.batch_stride % s.batches)", "0")
    edit(kernel, "vec.max(length, length, work, n)", "vec.adds(length, step, 0, n)")
    for seed in range(3):
        done = cli("test", "--dtype", "f16", "--seed", seed, "--examples", 0, "--format", "json")
        assert done.code == 1
        passed = {case["id"].partition("-")[0] for case in done.json["cases"] if case["matched"]}
        assert passed == {"empty"}


def test_reversing_the_last_axis_uses_the_vector_unit():
    for shape in ((5000, 20), (2, 50_000)):
        lengths = np.full(shape[0], shape[1], np.int32)
        run = LOADED["reverse_sequence", SOCS[0]].run(
            np.ones(shape, np.float16), lengths, seq_dim=1
        )
        scalar, vector, *copies = np.sum(
            [core.ordering.issued for core in run.device.finished], axis=0
        )
        assert vector > 0
        assert scalar + vector + sum(copies) < 100_000 / 50


@pytest.mark.parametrize(("shape", "mode"), [((2**20, 2**11), "short"), ((2, 2**30), "long")])
def test_huge_tensors_get_64_bit_addresses(shape, mode):
    reverse = LOADED["reverse_sequence", SOCS[0]]
    for rows, address in ((shape[0], 64), (shape[0] - 1, 32)):
        x = np.broadcast_to(np.float16(0), (rows, shape[1]))
        arguments = {"x": x, "seq_lengths": np.zeros(rows, np.int32), "seq_dim": 1}
        call = make_call(reverse.operator.spec, reverse.soc, reverse.signatures, arguments)
        assert reverse.operator.tile(call).entry.axes == {
            "mode": mode,
            "width": 2,
            "address": address,
        }


@pytest.mark.parametrize("soc", SOCS)
@pytest.mark.parametrize(
    ("shape", "seq_dim", "most"),
    [((51, 50, 520), 1, 1000), ((1001, 65), 0, 700), ((4001, 33), 0, 1400), ((9001, 7), 0, 600)],
)
def test_wide_rows_and_long_columns_reverse_in_few_instructions(soc, shape, seq_dim, most):
    """The wide rows have every length, and so every way to end within a block."""
    x = np.random.default_rng(0).integers(0, 30_000, shape, np.int16)
    lengths = np.linspace(0, shape[seq_dim], shape[1 - seq_dim]).astype(np.int32)
    run = LOADED["reverse_sequence", soc].run(x, lengths, seq_dim=seq_dim, batch_dim=1 - seq_dim)
    assert run.findings == []
    given, y = (np.moveaxis(array, seq_dim, 1) for array in (x, run.outputs["y"]))
    for before, after, n in zip(given, y, lengths, strict=True):
        assert np.array_equal(after, np.concatenate([before[:n][::-1], before[n:]]))
    assert issued(run) < most
