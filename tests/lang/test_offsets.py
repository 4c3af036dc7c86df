import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from opkit.lang import lane_offsets, repeat_offsets
from tests.kernels import computed

strides = st.integers(-50, 50)


@given(
    st.lists(st.tuples(st.integers(1, 9) | st.integers(1, 5000), strides), max_size=4), st.data()
)
def test_each_lane_gets_the_sum_of_its_indexes_times_the_strides(axes, data):
    n, last = data.draw(st.integers(1, 9) | st.just(20_000)), data.draw(strides)
    rest, expected = np.arange(n), np.zeros(n, np.int32)
    for extent, stride in axes:
        rest, index = divmod(rest, extent)
        expected += index * stride
    expected += rest * last

    def step(table, work):
        lane_offsets(table, work, [a[0] for a in axes], [*(a[1] for a in axes), last], n)

    np.testing.assert_array_equal(computed(step, np.zeros(n, np.int32), y=expected), expected)


@given(st.sampled_from([8, 24]), st.integers(1, 40), strides)
def test_rows_repeat_the_first_further_on(pitch, rows, stride):
    expected = np.add.outer(np.arange(rows) * stride, np.arange(pitch)).astype(np.int32).ravel()

    def step(table, work):
        lane_offsets(table, work, [], [1], pitch)
        repeat_offsets(table, pitch, rows, stride)

    np.testing.assert_array_equal(computed(step, expected * 0, y=expected), expected)
