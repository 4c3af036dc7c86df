"""The checks of the library calls that only C++ makes. Their values are tested from C++."""

import numpy as np
import pytest

from opkit.device.library import functions, sequences, softmax, sorting
from opkit.device.library.grids import Grid
from opkit.device.table import INSTRUCTIONS
from opkit.lang import f32, u8, u32, vec
from opkit.spec.findings import Severity
from tests.kernels import launch

ERROR, WARNING = Severity.ERROR, Severity.WARNING


def findings(step, value=2.0):
    """Call `step(core, y, a, work)`, where only the first 60 lanes of `a` hold the value."""

    def kernel(core, y):
        result, a = core.output_queue(f32, 128, 1), core.buffer(f32, 128)
        out = result.alloc()
        vec.fill(out, 0, 128)
        vec.fill(a, value, 60)
        step(core._core, out, a, core.buffer(u8, 4096))
        result.store(y, 0, out, 128)

    return [(f.rule, f.severity) for f in launch(kernel, y=np.empty(128, np.float32)).findings]


@pytest.mark.parametrize(
    ("name", "value", "scalars", "expected"),
    [
        ("trunc", 2, (), None),
        ("tanh", 2, (), WARNING),
        ("sign", 2, (), ERROR),
        ("power", 2, (3.0,), WARNING),
        ("power", -2, (2.0,), WARNING),
        ("power", -2, (3.0,), ERROR),
    ],
)
def test_working_in_place_is_an_error_only_where_the_result_is_wrong(
    name, value, scalars, expected
):
    def step(core, y, a, work):
        functions.apply(core, INSTRUCTIONS[name], a, (a, *scalars), work, 16)

    assert findings(step, value) == ([("operand-overlap", expected)] if expected else [])


def test_a_result_shifted_over_its_source_is_always_an_error():
    found = findings(
        lambda c, y, a, w: functions.apply(c, INSTRUCTIONS["trunc"], a[8:], (a,), w, 16)
    )
    assert found == [("operand-overlap", ERROR)]


@pytest.mark.parametrize(("left", "expected"), [(768, []), (736, [("ub-capacity", ERROR)])])
def test_a_call_with_no_work_buffer_needs_room_in_ub(left, expected):
    def step(core, y, a, work):
        core.allocate("a buffer", core.soc.ub_size - 2 * 512 - 4096 - left)
        functions.apply(core, INSTRUCTIONS["erf"], y, (a,), None, 16)

    assert findings(step) == expected


def merge(length, start=0):
    return lambda c, y, a, w: sorting.merge(c, y, [(a, 16), (a[32 + start :], length)], 1, False)


@pytest.mark.parametrize(
    ("fine", "faulty", "rule"),
    [
        (
            lambda c, y, a, w: softmax.softmax(c, y, a, None, w, Grid(2, 28, 32)),
            lambda c, y, a, w: softmax.softmax(c, y, a, None, w, Grid(2, 29, 32)),
            "uninitialised-read",
        ),
        (
            lambda c, y, a, w: softmax.softmax(c, a, a, None, w, Grid(2, 12, 16)),
            lambda c, y, a, w: softmax.softmax(c, a, a, None, w, Grid(2, 12, 12)),
            "misaligned-address",
        ),
        (
            lambda c, y, a, w: softmax.softmax_grad(c, y, a, a, w[3808:], Grid(1, 8, 8), False),
            lambda c, y, a, w: softmax.softmax_grad(c, y, a, a, w[3840:], Grid(1, 8, 8), False),
            "ub-out-of-bounds",
        ),
        (
            lambda c, y, a, w: sorting.sort(c, y, a, a.view(u32), w, 1),
            lambda c, y, a, w: sorting.sort(c, y, a[32:], a.view(u32), w, 1),
            "uninitialised-read",
        ),
        (merge(14), merge(15), "uninitialised-read"),
        (merge(4, 2), merge(4, 1), "misaligned-address"),
        (merge(0), merge(4096), "narrow-integer"),
        (
            lambda c, y, a, w: sorting.merge(c, a[16:], [(a, 4), (a[8:], 4)], 1, False),
            lambda c, y, a, w: sorting.merge(c, a[8:], [(a, 4), (a[8:], 4)], 1, False),
            "operand-overlap",
        ),
        (
            lambda c, y, a, w: sequences.running_sum(c, y, None, a, w, 7, 8, 1),
            lambda c, y, a, w: sequences.running_sum(c, y, None, a, w, 8, 8, 1),
            "uninitialised-read",
        ),
        (
            lambda c, y, a, w: sequences.select_by_bytes(c, y, 1.0, a, y.view(u8), w, 1, 64, 64),
            lambda c, y, a, w: sequences.select_by_bytes(c, y, a, 1.0, y.view(u8), w, 1, 64, 64),
            "uninitialised-read",
        ),
    ],
)
def test_a_fault_and_its_near_miss(fine, faulty, rule):
    assert findings(fine) == []
    assert findings(faulty) == [(rule, ERROR)]


def test_sigmoid_makes_do_with_one_block_of_work():
    assert findings(lambda c, y, a, work: vec.sigmoid(y, a, work[4064:], 60)) == []
    assert findings(lambda c, y, a, work: vec.sigmoid(y, a, work[4096:], 60)) == [
        ("ub-out-of-bounds", ERROR)
    ]
