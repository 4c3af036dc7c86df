"""What the cube's instructions compute. Layouts are spelled out here from their definitions."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from opkit.device.cube import loads, products
from opkit.device.cube.loads import Load2D, Load3D, LoadTransposed, Nd2Nz
from opkit.device.cube.products import Fixpipe, Mmad
from opkit.lang import bf16, cube, dma, f16, f32, i8, i32
from opkit.spec.dtypes import from_numpy
from tests.kernels import launch

SOCS = ("910b", "950")
ROOM = 32_768


def numbers(shape, dtype, seed=0):
    """Small whole numbers, whose sums of products are exact in any order."""
    return np.random.default_rng(seed).integers(-9, 10, shape).astype(dtype.numpy)


def fractals(matrix, order):
    """(rows, columns) padded with zeros, and split into (M1, 16, K1, K0) in some order."""
    width = 32 // matrix.itemsize
    padded = np.pad(matrix, ((0, -matrix.shape[0] % 16), (0, -matrix.shape[1] % width)))
    return padded.reshape(len(padded) // 16, 16, -1, width).transpose(order).ravel()


def nz(matrix):
    return fractals(matrix, (2, 0, 1, 3))


def zz(matrix):
    return fractals(matrix, (0, 2, 1, 3))


def zn(matrix):
    return nz(matrix.T)


def buffer(queue, dtype):
    """A buffer that is never given back, in a kernel that orders its pipes with barriers."""
    made = queue(dtype, ROOM // dtype.size, 1)
    made._queue.core.exit_checks.clear()
    return made.alloc()


def on_chip(step, x, soc="910b"):
    """The elements of the buffer that `step(core, x)` gives."""
    kept = []
    ran = launch(lambda core, x, y: kept.append(step(core, x).region.data), x, soc=soc, kind="cube")
    assert ran.findings == []
    return kept[0].view(x.dtype)


def staged(core, x, n):
    l1 = buffer(core.l1_queue, x.dtype)
    dma.copy(l1, x, n)
    core.barrier()
    return l1


@pytest.mark.parametrize("dtype", [i8, f16, f32])
def test_the_copy_to_nz_zeroes_the_last_block_of_each_row(dtype):
    x = numbers((32, 50), dtype)

    def step(core, x):
        cube.copy_nz(l1 := buffer(core.l1_queue, dtype), x, 32, 43, 50)
        return l1

    expected = nz(x[:, :43])
    np.testing.assert_array_equal(on_chip(step, x)[: expected.size], expected)


def test_the_copy_to_nz_takes_strides_between_rows_and_matrices():
    x = numbers((2, 12, 32), f16)

    def step(core, x):
        l1 = buffer(core.l1_queue, f16)
        loads.copy_nz(l1._core, l1, x, Nd2Nz(2, 8, 23, 384, 32, 37, 2, 320))
        return l1

    l1 = on_chip(step, x)
    matrix, row, column = np.indices((2, 8, 23))
    places = matrix * 320 + (column // 16 * 37 + row * 2) * 16 + column % 16
    np.testing.assert_array_equal(l1[places], x[:, :8, :23])


@pytest.mark.parametrize("soc", SOCS)
@pytest.mark.parametrize("dtype", [i8, f16, f32])
@pytest.mark.parametrize("transposed", [False, True])
@pytest.mark.parametrize("left", [False, True])
def test_loads_give_the_layouts_that_mmad_reads(left, transposed, dtype, soc):
    matrix = numbers((64, 96), dtype)
    held = matrix.T if transposed else matrix
    taller = nz(np.concatenate([held, held[:32]]))

    def step(core, x):
        l0 = buffer(core.l0a_queue if left else core.l0b_queue, dtype)
        load = cube.load_a if left else cube.load_b
        l1 = core.l1_queue(dtype, taller.size, 1)
        dma.copy(tile := l1.alloc(), x, taller.size)
        core.barrier()
        load(l0, tile, 64, 96, transposed, height=len(held) + 32)
        l1.free(tile)
        return l0

    expected = (zn if not left else zz if soc == "910b" else nz)(matrix)
    np.testing.assert_array_equal(on_chip(step, taller, soc)[: matrix.size], expected)


def test_load_2d_turns_each_fractal_where_it_is():
    x = numbers((6, 16, 16), f16)

    def step(core, x):
        l0 = buffer(core.l0a_queue, f16)
        loads.load_2d(l0._core, l0, staged(core, x, 6 * 256), Load2D(1, 3, 2, 1, True))
        return l0

    np.testing.assert_array_equal(
        on_chip(step, x).reshape(-1, 16, 16)[:6:2], x[1::2].swapaxes(1, 2)
    )


def test_load_transposed_joins_two_fractals_of_f32_side_by_side():
    squares = numbers((3, 16, 16), f32)

    def step(core, x):
        l0, fields = buffer(core.l0a_queue, f32), LoadTransposed(1, 2, 1, dst_gap=1)
        loads.load_transposed(l0._core, l0, staged(core, x, 3 * 256), fields)
        return l0

    l0 = on_chip(step, np.concatenate([nz(square) for square in squares]))
    np.testing.assert_array_equal(l0[:512], np.concatenate([nz(s.T) for s in squares[1:]]))


@pytest.mark.parametrize(("soc", "layout"), [("910b", zz), ("950", nz)])
def test_load_3d_takes_a_window_and_pads_it(soc, layout):
    matrix = numbers((48, 64), f16)

    def step(core, x):
        l0, fields = buffer(core.l0a_queue, f16), Load3D(48, 64, 32, 27, 32, 21, dst_stride=2)
        loads.load_3d(l0._core, l0, staged(core, x, matrix.size), fields)
        return l0

    window = matrix[21:, 32:]
    inside = layout(np.ones_like(window)) == 1
    l0 = on_chip(step, nz(matrix), soc)[:1024]
    np.testing.assert_array_equal(l0[inside], layout(window)[inside])
    assert np.isnan(l0[~inside]).all()


def product(a, b, fields, out, y, soc="910b", bias=None, times=1, mode=lambda core, on: None):
    """Multiply operands that are already in the layouts of L0A and L0B."""
    dtype = from_numpy(a.dtype)
    wide = i32 if dtype is i8 else f32
    sizes = [array.size for array in (a, b)]

    def kernel(core, *tensors):
        held = [buffer(core.l0a_queue, dtype), buffer(core.l0b_queue, dtype)]
        c, row = buffer(core.l0c_queue, wide), None
        for l0, x, size in zip(held, tensors, sizes, strict=False):
            line = Load2D(0, size * dtype.size // 512, 1)
            loads.load_2d(c._core, l0, staged(core, x, size), line)
        if bias is not None:
            table = core.bias_queue(wide, bias.size, 1)
            cube.copy_bias(row := table.alloc(), staged(core, tensors[2], bias.size), bias.size)
        for turn in range(times):
            core.barrier()
            products.mmad(c._core, c, *held, row, fields._replace(accumulate=turn > 0))
        if row:
            table.free(row)
        core.barrier()
        mode(core, True)
        products.fixpipe(c._core, tensors[-1], c, out)
        mode(core, False)

    ran = launch(kernel, a, b, *([] if bias is None else [bias]), y=y, soc=soc, kind="cube")
    assert ran.findings == []
    return ran.y


@settings(max_examples=60)
@given(
    st.tuples(st.integers(2, 40), st.integers(1, 70), st.integers(1, 40)),
    st.sampled_from([i8, f16, bf16, f32]),
    st.sampled_from(SOCS),
    st.integers(1, 2),
)
def test_mmad_multiplies_and_accumulates(sizes, dtype, soc, times):
    m, k, n = sizes
    a, b = numbers((m, k), dtype), numbers((k, n), dtype, 1)
    expected = (times * a.astype(int) @ b.astype(int)).astype(np.int32 if dtype is i8 else "f4")
    left, out = (zz if soc == "910b" else nz)(a), Fixpipe(n, m, m + -m % 16, n)
    y = product(left, zn(b), Mmad(m, n, k), out, expected, soc, times=times)
    np.testing.assert_array_equal(y, expected)


def test_an_a_of_one_row_is_a_plain_vector():
    a, b = numbers((1, 256), f16), numbers((256, 20), f16, 1)
    expected = a.astype("f4") @ b
    y = product(a, zn(b), Mmad(1, 20, 256), Fixpipe(20, 1, 16, 20), expected)
    np.testing.assert_array_equal(y, expected)


@pytest.mark.parametrize(("dtype", "of_bias"), [(f16, f16), (f16, f32), (i8, i32)])
def test_the_bias_starts_every_row(dtype, of_bias):
    a, b, bias = numbers((20, 32), dtype), numbers((32, 32), dtype, 1), numbers(32, of_bias, 2)
    expected = (a.astype(int) @ b.astype(int) + bias).astype("i4" if dtype is i8 else "f4")
    y = product(zz(a), zn(b), Mmad(20, 32, 32), Fixpipe(32, 20, 32, 32), expected, bias=bias)
    np.testing.assert_array_equal(y, expected)


def test_integer_sums_are_exact_and_then_saturate():
    a, b = np.full((16, 2047), -127, np.int8), np.full((2047, 16), -127, np.int8)
    bias = np.array([0, 2**31 - 9] * 8, np.int32)
    like, out = np.empty((16, 16), np.int32), Fixpipe(16, 16, 16, 16)
    y = product(zz(a), zn(b), Mmad(16, 16, 2047), out, like, bias=bias)
    assert y[3, :2].tolist() == [2047 * 127 * 127, 2**31 - 1]


@pytest.mark.parametrize(("dtype", "width"), [(f16, 16), (bf16, 16), (f32, 16), (f32, 8)])
def test_fixpipe_writes_nz_after_relu(dtype, width):
    a, b = numbers((32, 64), f16), numbers((64, 48), f16, 1)
    result = np.maximum(a.astype("f4") @ b, 0).astype(dtype.numpy)
    expected = result.reshape(32, -1, width).swapaxes(0, 1)
    out = Fixpipe(48, 32, 32, 32 * width, nz=True, relu=True, split=width == 8)
    np.testing.assert_array_equal(product(zz(a), zn(b), Mmad(32, 48, 64), out, expected), expected)


@pytest.mark.parametrize(("saturates", "expected"), [(False, np.inf), (True, 65504)])
def test_fixpipe_saturates_only_in_that_mode(saturates, expected):
    a, out = np.full((16, 16), 100, np.float16), Fixpipe(16, 16, 16, 16)

    def mode(core, on):
        core.saturate(on and saturates)

    assert (product(zz(a), zn(a), Mmad(16, 16, 16), out, a, mode=mode) == expected).all()


def test_l1_can_be_filled_and_copied_out():
    def kernel(core, y):
        cube.fill_l1(l1 := buffer(core.l1_queue, f32), 1.5, 13)
        core.barrier()
        dma.copy(y, l1, 16)

    ran = launch(kernel, y=np.empty(16, np.float32), kind="cube")
    assert (ran.findings, ran.y.tolist()) == ([], [1.5] * 16)
