import numkong
import numpy as np
import pytest

from opkit.device.halves import converted
from opkit.lang import vec
from tests.kernels import computed

EVERY_F16 = np.arange(1 << 16, dtype=np.uint16).view(np.float16)


@pytest.fixture(autouse=True, params=["with vectors", "without"])
def cpu(request):
    has = [name for name, on in numkong.get_capabilities().items() if on and name != "serial"]
    hidden = has if request.param == "without" else []
    for name in hidden:
        numkong.disable_capability(name)
    with np.errstate(all="ignore"):
        yield
    for name in hidden:
        numkong.enable_capability(name)


def assert_as_numpy(values, dtype):
    assert converted(values, np.dtype(dtype)).tobytes() == values.astype(dtype).tobytes()


def test_every_f16_widens_to_numpys_bits():
    assert_as_numpy(EVERY_F16, np.float32)


@pytest.mark.parametrize("low", [0, 1, 0xFFF])
def test_f32_on_and_beside_every_tie_narrows_to_numpys_bits(low):
    """The first 20 bits hold all that f16 keeps, and the next. The rest only break a tie."""
    assert_as_numpy((np.arange(1 << 20, dtype=np.uint32) << 12 | low).view(np.float32), np.float16)


@pytest.mark.parametrize("part", [np.s_[:0], np.s_[120:, 3:8], np.s_[::-1, ::3], np.s_[124, 1:2]])
def test_empty_strided_and_short_arrays_convert(part):
    assert_as_numpy(EVERY_F16.reshape(256, 256)[part], np.float32)
    assert_as_numpy(EVERY_F16.astype(np.float32).reshape(256, 256)[part], np.float16)


@pytest.mark.parametrize(
    ("instruction", "plain"),
    [(vec.add, np.add), (vec.sub, np.subtract), (vec.mul, np.multiply), (vec.div, np.divide)],
)
def test_f16_arithmetic_gives_numpys_bits(instruction, plain):
    a, b = EVERY_F16, np.random.default_rng(0).permutation(EVERY_F16)
    nans_last = np.argsort(np.isnan(plain(a, b)), kind="stable")
    for x1, x2 in zip(a[nans_last].reshape(4, -1), b[nans_last].reshape(4, -1), strict=True):
        y = computed(lambda out, p, q: instruction(out, p, q, 1 << 14), x1, x2, y=x1)
        assert y.tobytes() == plain(x1, x2).tobytes()


def test_an_f16_scalar_is_rounded_before_it_is_used():
    x = EVERY_F16[1 << 13 : 3 << 13]
    y = computed(lambda out, a: vec.muls(out, a, 1.0007, x.size), x, y=x)
    assert y.tobytes() == (x * np.float16(1.0007)).tobytes()
