"""matmul over random shapes against einsum, and what `check` and `tile` say of cube kernels."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import opkit
from opkit.lang import Pipe
from opkit.spec.dtypes import DType
from tests.editing import edit
from tests.ops.drawing import SOCS

SIGNATURES = opkit.load("matmul").signatures
extents = st.sampled_from([0, 1, 1, 2, 7, 8, 9, 16, 17, 31, 33, 64, 130])
batches = st.sampled_from([(), (), (), (1,), (3,), (2, 1), (2, 3), (1, 1, 1, 3)])


@settings(max_examples=150)
@given(st.data(), st.sampled_from(SIGNATURES), st.sampled_from(SOCS), extents, extents, extents)
def test_matmul(data, signature, soc, m, k, n):
    rng, types = np.random.default_rng([m, k, n]), signature.types
    is_i8 = signature.dtype is DType.i8
    least, bound = (-128, 128) if is_i8 else (-3, 4)  # sums of these are exact in any order
    a = rng.integers(least, bound, (*data.draw(batches), m, k))
    b = rng.integers(least, bound, (*data.draw(batches), k, n))
    has_bias, turn_a, turn_b = (data.draw(st.booleans()) for _ in range(3))
    bias = rng.integers(least, bound, n) * has_bias
    offset = data.draw(st.sampled_from([0, -128, -1, 3, 127, 255])) * is_i8
    matmul = opkit.load("matmul", soc=soc, signature={n: str(t) for n, t in types.items()})
    y = matmul(
        (a.swapaxes(-1, -2) if turn_a else a).astype(signature.dtype.numpy),
        (b.swapaxes(-1, -2) if turn_b else b).astype(signature.dtype.numpy),
        bias.astype(types["bias"].dtype.numpy) if has_bias else None,
        transpose_x1=turn_a,
        transpose_x2=turn_b,
        offset_x=offset,
    )
    expected = np.einsum("...mk,...kn", a - offset, b) + bias
    np.testing.assert_array_equal(y, expected.astype(types["y"].dtype.numpy), strict=True)


@settings(max_examples=60)
@given(st.data(), st.sampled_from(["f16", "bf16", "f32", "i8", "i32"]), st.sampled_from(SOCS))
def test_many_small_matrices_share_instructions(data, dtype, soc):
    rng, types = np.random.default_rng(0), DType[dtype].numpy
    m, k, n = (data.draw(st.integers(1, 9)) for _ in range(3))
    many = st.sampled_from([(2, 203), (203,), (2, 1), (1, 1, 1)])
    a, b = rng.integers(-3, 4, (2, 203, m, k)), rng.integers(-3, 4, (*data.draw(many), k, n))
    bias, offset = rng.integers(-3, 4, n), 255 * (dtype == "i8")
    expected = (a - offset) @ b + bias
    turn_a, turn_b = data.draw(st.booleans()), data.draw(st.booleans())
    run = opkit.load("matmul", soc=soc).run(
        (a.swapaxes(-1, -2) if turn_a else a).astype(types),
        (b.swapaxes(-1, -2) if turn_b else b).astype(types),
        bias.astype(np.int32 if dtype == "i8" else types),
        transpose_x1=turn_a,
        transpose_x2=turn_b,
        offset_x=offset,
    )
    assert run.findings == []
    np.testing.assert_array_equal(run.outputs["y"], expected)
    assert sum(core.ordering.issued[Pipe.MTE2] for core in run.device.finished) < 406 / 2


def test_infinities_stay_out_of_the_padding_of_nz():
    matmul = opkit.load("matmul", signature={"x1": "FRACTAL_NZ", "y": "f32"})
    x = np.full((3, 3), np.inf, np.float16)
    assert np.isposinf(matmul(x, x, np.ones(3, np.float32))).all()


def test_i32_wraps():
    x = np.full((2, 3), 2**20 + 1, np.int32)
    np.testing.assert_array_equal(opkit.load("matmul")(x, x, transpose_x2=True), x @ x.T)


@pytest.mark.parametrize(
    ("old", "edited", "rule", "call"),
    [
        ('"bf16", "f32"]', '"i32"]', "unsupported-dtype", "no mmad for i32"),
        ('y = "same as x1"', 'y = "i32"', "unsupported-dtype", "no fixpipe from f32 to i32"),
        ('core = "cube"', "", "wrong-core", "which a vector core lacks"),
        ('core = "cube"', 'core = "cubic"', "invalid-field", "did you mean cube?"),
    ],
)
def test_check_sees_cube_calls(old, edited, rule, call, new, cli):
    folder = new(template="matmul")
    assert cli("check", "--strict").code == 0
    edit(folder / "op.toml", old, edited)
    found = cli("check", "--format", "json").json["findings"]
    assert any(each["rule"] == rule and call in str(each) for each in found), found


def test_tile_shows_the_cube_s_memories_and_pipes(cli):
    inputs = ("--input", "x1=f16:300,64", "--input", "x2=f16:64,256", "--input", "bias=f16:256")
    shown = cli("tile", "matmul", *inputs, "--format", "json").json
    assert {each["memory"] for each in shown["buffers"]} == {"L1", "L0A", "L0B", "L0C", "BIAS"}
    assert (shown["core"], shown["cores"], shown["instructions"]["FIX"]) == ("cube", 3, 3)
    assert "V" not in shown["instructions"]
