from random import Random

import numpy as np
import pytest

from opkit import InputError
from opkit.runtime.storing import stray_padding, to_logical, to_stored
from opkit.spec.dtypes import DType
from opkit.spec.layouts import Layout, storage_of

NZ, FIVE = Layout.FRACTAL_NZ, Layout.NC1HWC0


@pytest.mark.parametrize(
    ("layout", "dtype", "shape", "c0", "stored"),
    [
        (NZ, DType.f16, (2, 17, 33), None, (2, 3, 2, 16, 16)),
        (NZ, DType.i8, (16, 33), None, (2, 1, 16, 32)),
        (NZ, DType.f32, (1, 17), None, (2, 1, 16, 16)),
        (NZ, DType.f32, (1, 17), 8, (3, 1, 16, 8)),
        (NZ, DType.f16, (0, 5), None, (1, 0, 16, 16)),
        (FIVE, DType.i64, (2, 5, 3, 7), None, (2, 2, 3, 7, 4)),
        (FIVE, DType.f16, (2, 5, 3), None, (2, 1, 3, 1, 16)),
        (FIVE, DType.bool, (2, 33), None, (2, 2, 1, 1, 32)),
        (Layout.NHWC, DType.f16, (2, 5, 3), None, (2, 5, 3)),
    ],
)
def test_stored_shapes(layout, dtype, shape, c0, stored):
    assert storage_of("x", shape, dtype, layout, c0).stored_shape == stored


@pytest.mark.parametrize("seed", range(40))
def test_each_element_lies_where_its_layout_says(seed):
    random = Random(seed)
    layout, c0 = random.choice((NZ, FIVE)), random.choice((4, 16, 32))
    shape = tuple(random.choice((1, 2, 3, 16, 19)) for _ in range(random.randint(2, 4)))
    storage = storage_of("x", shape, DType.i32, layout, c0)
    array = np.arange(1, np.prod(shape) + 1, dtype=np.int32).reshape(shape)
    stored = to_stored(array, storage)
    assert (stored.shape, np.count_nonzero(stored)) == (storage.stored_shape, array.size)
    for _ in range(20):
        position = tuple(map(random.randrange, shape))
        if layout is NZ:
            *batch, m, n = position
            there = (*batch, n // c0, m // 16, m % 16, n % c0)
        else:
            n, c, h, w = (*position, 0, 0)[:4]
            there = n, c // c0, h, w, c % c0
        assert stored[there] == stored.flat[storage.index(position)] == array[position]
    assert np.array_equal(to_logical(stored.ravel(), storage), array)


def test_padding_may_be_negative_zero_and_nothing_else():
    storage = storage_of("x", (1, 3), DType.f16, NZ)
    stored = to_stored(np.ones((1, 3), np.float16), storage).ravel()
    stored[3] = -0.0
    assert stray_padding(stored, storage).size == 0
    stored[[4, 16]] = np.nan, 1e-7
    assert stray_padding(stored, storage).tolist() == [4, 16]


@pytest.mark.parametrize(
    ("layout", "rank", "holds"), [(NZ, 1, "2 to 6"), (NZ, 7, "2 to 6"), (FIVE, 5, "2 to 4")]
)
def test_a_rank_that_a_layout_cannot_hold_is_refused(layout, rank, holds):
    with pytest.raises(InputError, match=f"x has rank {rank} .* {layout} holds rank {holds}"):
        storage_of("x", (2,) * rank, DType.f16, layout)


def test_a_tensor_that_padding_takes_past_64_bit_addresses_is_refused():
    assert storage_of("x", (1, 1, 2**29, 2**28), DType.i8, FIVE).size == 2**62
    with pytest.raises(InputError, match="no address can reach"):
        storage_of("x", (1, 1, 2**29, 2**29), DType.i8, FIVE)
