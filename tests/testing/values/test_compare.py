import numpy as np
import pytest

from opkit import InputError
from opkit.spec.dtypes import DType
from opkit.testing.values.compare import compare, standard_for
from opkit.testing.values.drawing import as_dtype

nan, inf = np.nan, np.inf


def compared(actual, expected, dtype=DType.f16, exact=False, scale=None):
    arrays = (np.array(values, dtype.numpy) for values in (actual, expected))
    return compare("y", *arrays, dtype, standard_for(dtype, exact, None, vendor=False), scale)


@pytest.mark.parametrize(
    ("actual", "expected", "agree"),
    [
        (nan, nan, True),
        (-nan, nan, True),
        (inf, inf, True),
        (-0.0, 0.0, True),
        (-inf, inf, False),
        (nan, inf, False),
        (nan, 1, False),
        (1, nan, False),
        (65504, inf, False),
        (inf, 65504, False),
        (1 + 2**-9, 1, True),
        (1 + 3 * 2**-10, 1, False),
        (2**-23, 0, True),
        (2**-22, 0, False),
    ],
)
def test_floats_agree_within_a_tolerance(actual, expected, agree):
    assert compared([actual], [expected]).wrong == (not agree)


def test_exact_means_bit_for_bit():
    assert compared([-0.0, nan, 1], [0.0, nan, 1], exact=True).wrong == 1
    assert compared([2**60 + 1], [2**60], DType.i64, exact=True).wrong == 1
    assert compared([1j], [1j + 1e-30], DType.c128, exact=True).wrong == 1


def test_one_wrong_element_among_many_fails_and_the_worst_comes_first():
    actual = np.ones((100, 100))
    actual[3, 4], actual[99, 99] = 1 + 2**-7, -1
    result = compared(actual, np.ones((100, 100)))
    assert result.wrong == 2
    assert [(each.position, each.ulps) for each in result.worst] == [
        ((99, 99), 2 * 0x3C00),
        ((3, 4), 8),
    ]


def test_an_error_scale_widens_only_its_own_elements_and_only_if_finite():
    result = compared([0.01, 0.01, 0.01], [0, 0, 0], scale=np.array([10, 1, inf]))
    assert [element.position for element in result.worst] == [(2,), (1,)]


@pytest.mark.parametrize(("last", "is_slight"), [(1e-6, True), (1e-2, False), (np.nan, False)])
def test_an_error_is_slight_by_the_size_of_a_typical_element(last, is_slight):
    golden = np.float32([3, -5, np.inf, 4, 2, 1e-7])
    standard = standard_for(DType.f32, False, None, False)
    found = compare("y", np.float32([*golden[:-1], last]), golden, DType.f32, standard)
    assert (found.wrong, found.is_slight) == (1, is_slight)


def test_a_golden_is_rounded_once():
    # By way of f32 this would first become a tie, and then round down.
    assert as_dtype("y", [1 + 2**-8 + 2**-40], DType.bf16).astype(float) == 1 + 2**-7


@pytest.mark.parametrize("values", [[0.5], [-1], [256], [nan], ["a"], [1j]])
def test_values_that_an_integer_dtype_cannot_hold_are_refused(values):
    with pytest.raises(InputError):
        as_dtype("x", values, DType.u8)
