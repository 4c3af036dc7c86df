"""Reducing the rows or columns of a matrix, and broadcasting a line."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from opkit.lang import align_up, f16, f32, u8, vec
from tests.kernels import launch

SOCS = st.sampled_from(["910b", "950"])
SIZES = st.integers(1, 9) | st.sampled_from([63, 64, 65, 70])


def on_matrix(step, x, y, work_bytes=None, soc="910b"):
    """Call `step(out, matrix, work)`. The padding of the matrix's rows is undefined."""
    rows, columns = x.shape
    pitch = align_up(columns, 32 // x.itemsize)

    def kernel(core, source, target):
        queue = core.input_queue(source.dtype, rows * pitch, 1)
        result = core.output_queue(target.dtype, y.size, 1)
        work = core.buffer(u8, rows * pitch * x.itemsize if work_bytes is None else work_bytes)
        matrix, out = queue.load(source, 0, columns, rows, columns, pitch), result.alloc()
        step(out, matrix, work)
        result.store(target, 0, out, y.size)
        queue.free(matrix)

    return launch(kernel, x, y=y, soc=soc)


@given(SIZES, SIZES, st.sampled_from(["sum", "max", "min"]), st.integers(0, 1), SOCS)
def test_reductions_ignore_padding_and_fit_a_work_buffer_like_the_source(r, c, kind, axis, soc):
    x = np.random.default_rng(r * c).integers(-99, 99, (r, c)).astype(np.float32)
    call, expected = getattr(vec, f"{('column', 'row')[axis]}_{kind}"), getattr(x, kind)(axis)
    ran = on_matrix(lambda y, a, work: call(y, a, work, r, c), x, expected, soc=soc)
    assert ran.findings == []
    np.testing.assert_array_equal(ran.y, expected)


@pytest.mark.parametrize(
    ("name", "columns", "least"),
    [("row_sum", 65, 4 * 256), ("row_max", 9, 4 * 32), ("column_sum", 9, 2 * 64)],
)
def test_a_small_work_buffer_is_overrun(name, columns, least):
    x = np.ones((4, columns), np.float32)

    def step(y, a, work):
        getattr(vec, name)(y, a, work, 4, columns)

    y = x[:, 0] if name.startswith("row") else x[0]
    assert on_matrix(step, x, y, least).rules == []
    assert on_matrix(step, x, y, least - 32).rules == ["ub-out-of-bounds"]


@pytest.mark.parametrize(
    ("step", "rule"),
    [
        (lambda y, a, w: vec.row_sum(y, a, w, 8, 10), "uninitialised-read"),
        (lambda y, a, w: vec.row_max(y, a, a, 8, 9), "operand-overlap"),
        (lambda y, a, w: vec.row_sum(a, a, w, 8, 9), "operand-overlap"),
        (lambda y, a, w: vec.row_sum(y.view(f16), a.view(f16), w, 8, 9), "unsupported-dtype"),
        (lambda y, a, w: vec.row_sum(y, a[1:], w, 8, 8), "misaligned-address"),
        (lambda y, a, w: vec.broadcast(y, a, w, 2, 4, 0), "misaligned-address"),
        (lambda y, a, w: vec.broadcast(w.view(f32), a, w, 2, 8, 1), "operand-overlap"),
    ],
)
def test_faults(step, rule):
    x = np.ones((8, 9), np.float32)
    assert on_matrix(step, x, x[:, 0]).rules[0] == rule


@pytest.mark.parametrize(("soc", "rules"), [("910b", []), ("950", ["uninitialised-read"])])
def test_ascend950_spoils_the_padding(soc, rules):
    def rows_twice(y, a, work):
        vec.row_max(y, a, work, 8, 5)
        vec.row_max(y, a, work, 8, 8)

    def columns_into_zeros(y, a, work):
        vec.fill(y, 0, 8)
        vec.column_max(y, a, work, 8, 5)

    x = np.ones((8, 8), np.float32)
    for step in (rows_twice, columns_into_zeros):
        assert on_matrix(step, x, x[0], soc=soc).rules == rules


@given(SIZES, SIZES, st.integers(0, 1), st.sampled_from([np.float16, np.int32]), SOCS)
def test_broadcast(rows, columns, axis, dtype, soc):
    if axis == 0 and soc == "910b":
        columns = align_up(columns, 16)
    line = np.arange(rows if axis else columns).astype(dtype)
    expected = np.broadcast_to(line[:, None] if axis else line, (rows, columns))

    def step(y, a, work):
        vec.broadcast(y, a, work, rows, columns, axis)

    ran = on_matrix(step, line[None], expected, 512 + 32 * align_up(columns, 16), soc)
    assert ran.findings == []
    np.testing.assert_array_equal(ran.y, expected)
