"""A copy's fields are checked once if they pass, which must hide nothing."""

import numpy as np
import pytest

from opkit.lang import dma, f32
from tests.kernels import launch

X = np.ones(64, np.float32)


def load_rows(core, x, y, rows=2, dst_pitch=8, src_pitch=8, first=0):
    buffer = core.buffer(f32, 64)
    for _ in range(3):
        dma.copy_pad(buffer[first:], x, 4, rows, dst_pitch, src_pitch)
        core.barrier()


@pytest.mark.parametrize("fault", [{"dst_pitch": 9}, {"first": 1}])
def test_a_fault_is_counted_every_time(fault):
    assert launch(load_rows, X).rules == []
    for _ in range(2):
        (finding,) = launch(load_rows, X, **fault).findings
        assert (finding.rule, finding.count) == ("misaligned-address", 3)


def test_what_passed_on_one_soc_is_checked_on_another():
    assert launch(load_rows, X, src_pitch=0, soc="950").rules == []
    assert launch(load_rows, X, src_pitch=0).rules == ["narrow-integer"]


def test_a_float_is_refused_though_its_int_has_passed():
    assert launch(load_rows, X, rows=2).rules == []
    with pytest.raises(TypeError, match="must be an int"):
        launch(load_rows, X, rows=2.0)
