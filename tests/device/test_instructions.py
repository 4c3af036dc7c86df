"""What instructions compute, against values worked out another way."""

import math
from fractions import Fraction

import ml_dtypes
import numpy as np
import pytest

from opkit.device.arithmetic import convert
from opkit.device.pipes import Pipe
from opkit.device.table import CASTS, CPP_ONLY, INSTRUCTIONS
from opkit.lang import DType, Repeats, dma, f32, u8, vec
from tests.kernels import computed, launch

A = np.array([4.0, 0.25, 9.0, 1.0], np.float32)
B = np.array([-2.0, 0.5, 3.0, 8.0], np.float32)
BITS = np.array([0b1100, -1, 0, -8], np.int16)


@pytest.mark.parametrize(
    ("name", "operands", "expected"),
    [
        ("add", (A, B), [2, 0.75, 12, 9]),
        ("sub", (A, B), [6, -0.25, 6, -7]),
        ("mul", (A, B), [-8, 0.125, 27, 8]),
        ("div", (A, B), [-2, 0.5, 3, 0.125]),
        ("max", (A, B), [4, 0.5, 9, 8]),
        ("min", (A, B), [-2, 0.25, 3, 1]),
        ("mul_add", (A, B), [2, 10.125, 37, 18]),
        ("adds", (A, 1), [5, 1.25, 10, 2]),
        ("muls", (A, -2), [-8, -0.5, -18, -2]),
        ("maxs", (A, 2), [4, 2, 9, 2]),
        ("mins", (A, 2), [2, 0.25, 2, 1]),
        ("axpy", (A, 2), [18, 10.5, 28, 12]),
        ("leaky_relu", (B, 0.25), [-0.5, 0.5, 3, 8]),
        ("abs", (B,), [2, 0.5, 3, 8]),
        ("relu", (B,), [0, 0.5, 3, 8]),
        ("exp", (B,), [math.exp(v) for v in B]),
        ("ln", (A,), [math.log(v) for v in A]),
        ("sqrt", (A,), [2, 0.5, 3, 1]),
        ("rsqrt", (A,), [0.5, 2, 1 / 3, 1]),
        ("reciprocal", (A,), [0.25, 4, 1 / 9, 1]),
        ("bit_and", (BITS, BITS[::-1].copy()), [8, 0, 0, 8]),
        ("bit_or", (BITS, BITS[::-1].copy()), [-4, -1, -1, -4]),
        ("bit_not", (BITS,), [-13, 0, -1, 7]),
        ("shift_left", (BITS, 2), [48, -4, 0, -32]),
        ("shift_right", (BITS, 2), [3, -1, 0, -2]),
    ],
)
def test_lane_by_lane_meanings(name, operands, expected):
    arrays = [each for each in operands if isinstance(each, np.ndarray)]

    def step(out, *buffers):
        vec.fill(out, 10, 4)
        getattr(vec, name)(out, *buffers, *operands[len(arrays) :], 4)

    np.testing.assert_allclose(computed(step, *arrays, y=arrays[0]), expected, rtol=2e-7)


def test_every_vector_row_of_the_table_is_in_the_api():
    rows = {name for name, row in INSTRUCTIONS.items() if row.pipe in (Pipe.S, Pipe.V)}
    vector = {name for name in rows - CPP_ONLY.keys() if not name.startswith("copy")}
    assert {name for name in vector if not hasattr(vec, name)} == {"get", "set", "compares"}


def test_integer_arithmetic_wraps_and_division_truncates():
    a, b = np.array([2**31 - 1, -7, 7], np.int32), np.array([1, 2, -2], np.int32)
    assert computed(lambda y, a, b: vec.add(y, a, b, 3), a, b, y=a)[0] == -(2**31)
    assert computed(lambda y, a, b: vec.div(y, a, b, 3), a, b, y=a, soc="950").tolist()[1:] == [
        -3,
        -3,
    ]


def test_bf16_is_added_as_numbers_and_not_as_bits():
    x = np.array([1.5, 256, -3], ml_dtypes.bfloat16)
    result = computed(lambda y, a: vec.adds(y, a, 1.0, 3), x, y=x, soc="950")
    assert result.astype(float).tolist() == [2.5, 256, -2]


@pytest.mark.parametrize(
    ("on", "expected"), [(False, [np.inf, -np.inf, np.nan]), (True, [65504, -65504, 0])]
)
def test_f16_overflow_is_ieee_unless_saturating(on, expected):
    def kernel(core, x, y):
        buffer = core.buffer(x.dtype, 3)
        dma.copy_pad(buffer, x, 3)
        core.barrier()
        core.saturate(on)
        vec.muls(buffer, buffer, 2, 3)
        core.saturate(False)
        core.barrier()
        dma.copy_pad(y, buffer, 3)

    x = np.array([60000, -60000, np.nan], np.float16)
    np.testing.assert_array_equal(launch(kernel, x, y=x).y, expected)


@pytest.mark.parametrize(
    ("rounding", "expected"),
    [
        ("rint", [0, 2, 2, -2, -1]),
        ("round", [1, 2, 3, -3, -1]),
        ("floor", [0, 1, 2, -3, -2]),
        ("ceil", [1, 2, 3, -2, -1]),
        ("trunc", [0, 1, 2, -2, -1]),
    ],
)
@pytest.mark.parametrize("target", [np.int32, np.float32])
def test_casts_to_whole_numbers_round_by_mode(rounding, expected, target):
    x = np.array([0.5, 1.5, 2.5, -2.5, -1.2], np.float32)
    result = computed(lambda y, a: vec.cast(y, a, rounding, 5), x, y=x.astype(target))
    assert result.tolist() == expected


@pytest.mark.parametrize("target", [DType.i16, DType.i32, DType.i64])
def test_casts_to_integers_saturate(target):
    x = np.array([1e30, -1e30, np.inf, np.nan, 2.0 ** (target.bits - 1)], np.float32)
    least, greatest = target.limits
    result = computed(lambda y, a: vec.cast(y, a, "rint", 5), x, y=np.empty(5, target.numpy))
    assert result.tolist() == [greatest, least, greatest, 0, greatest]


def test_narrowing_an_integer_saturates():
    x = np.array([40000, -40000, 5], np.int32)
    assert convert(x, DType.i16).tolist() == [32767, -32768, 5]
    assert convert(x, DType.u8).tolist() == [255, 0, 5]


def _rounded_exactly(value, target, rounding):
    """By rational arithmetic, for values in the target's range."""
    info = ml_dtypes.finfo(target.numpy)
    value = Fraction(value)
    size = abs(value)
    exponent = size.numerator.bit_length() - size.denominator.bit_length()
    exponent -= Fraction(2) ** exponent > size
    step = Fraction(2) ** (max(exponent, info.minexp) - info.nmant)
    steps, sign = value / step, -1 if value < 0 else 1
    whole = {
        "rint": round(steps),
        "floor": math.floor(steps),
        "ceil": math.ceil(steps),
        "trunc": math.trunc(steps),
        "round": sign * math.floor(abs(steps) + Fraction(1, 2)),
        "odd": sign * (math.trunc(abs(steps)) | (steps.denominator > 1)),
    }[rounding]
    return float(whole * step)


@pytest.mark.parametrize(
    ("source", "target", "rounding"),
    [
        (source, target, rounding)
        for (source, target), roundings in CASTS[3510].items()
        if target.is_float and source is not target
        for rounding in roundings
        if rounding != "none"
    ],
    ids=str,
)
def test_casts_to_floats_round_once_by_mode(source, target, rounding):
    rng = np.random.default_rng(0)
    # Few significant bits make ties common, and a last bit that is set makes near ties.
    whole = rng.integers(-(2**12), 2**12, 300) << rng.integers(0, source.bits - 12, 300)
    whole = np.concatenate([whole, whole + 1, rng.integers(-(2**15), 2**15, 100)])
    scaled = whole * 2.0 ** rng.integers(-source.bits - 20, 16 - source.bits, 700)
    x = (scaled if source.is_float else whole).astype(source.numpy)
    expected = [_rounded_exactly(value, target, rounding) for value in x.tolist()]
    assert convert(x, target, rounding).astype(float).tolist() == expected


def test_directed_rounding_stops_at_the_largest_float():
    x = np.array([1e6, -1e6, np.inf], np.float32)
    with np.errstate(all="ignore"):
        assert convert(x, DType.f16, "trunc").tolist() == [65504, -65504, np.inf]
        assert convert(x, DType.f16, "ceil").tolist() == [np.inf, -65504, np.inf]


def test_compare_packs_the_lowest_lane_first_and_select_follows_it():
    x = np.arange(64, dtype=np.float32)
    mask = computed(lambda y, a: vec.compare(y, a, 10.0, "<", 64), x, y=np.empty(8, np.uint8))
    assert mask.tolist() == [0xFF, 0b11, 0, 0, 0, 0, 0, 0]
    chosen = computed(lambda y, m, a: vec.select(y, m, a, -1.0, 12), mask, x, y=x[:12])
    assert chosen.tolist() == [*range(10), -1, -1]


def test_repeats_step_by_blocks_and_leave_masked_lanes_alone():
    x = np.arange(32, dtype=np.float32)

    def step(out, a):
        vec.fill(out, -1, 32)
        # A source stride of 0 rereads the first block.
        vec.add(out, a, a, Repeats(2, 2, dst_stride=2, a_stride=1, b_stride=0))

    expected = np.full(32, -1.0)
    expected[[0, 1, 16, 17]] = 0, 2, 8, 10
    np.testing.assert_array_equal(computed(step, x, y=x), expected)


def test_repeats_can_accumulate_into_one_destination():
    def step(out, a):
        vec.fill(out, 0, 8)
        vec.add(out, a, out, Repeats(8, 4, dst_stride=0, a_stride=1, b_stride=0))

    x = np.arange(32, dtype=np.float32)
    np.testing.assert_array_equal(computed(step, x, y=x[:8]), x.reshape(4, 8).sum(axis=0))


def test_gather_spread_arange_and_views():
    offsets = np.array([12, 0, 12], np.uint32)
    assert computed(lambda y, a, o: vec.gather(y, a, o, 3), A, offsets, y=A[:3]).tolist() == [
        1,
        4,
        1,
    ]
    x = np.arange(8, dtype=np.float32)
    np.testing.assert_array_equal(
        computed(lambda y, a: vec.spread(y, a, 1), x, y=x.repeat(8)), x.repeat(8)
    )
    assert computed(lambda y: vec.arange(y, -1, 4), y=BITS).tolist() == [-1, 0, 1, 2]
    assert computed(lambda y: vec.fill(y.view(f32), 1.0, 1), y=np.empty(4, u8.numpy)).tolist() == [
        0,
        0,
        128,
        63,
    ]


@pytest.mark.parametrize(("name", "expected"), [("sum", 44850), ("max", 299), ("min", 0)])
@pytest.mark.parametrize("soc", ["910b", "950"])
def test_reductions(name, expected, soc):
    x = np.random.default_rng(0).permutation(300).astype(np.float32)
    whole, rows = getattr(vec, f"reduce_{name}"), getattr(vec, f"repeat_{name}")
    assert computed(lambda y, a: whole(y, a, a, 300), x, y=x[:1], soc=soc)[0] == expected
    by_row = computed(lambda y, a: rows(y, a, 13, 5, a_stride=2), x, y=x[:5], soc=soc)
    np.testing.assert_array_equal(by_row, getattr(x[:80].reshape(5, 16)[:, :13], name)(axis=1))


def test_f16_sums_stay_f16_and_910b_adds_its_repeats_in_sequence():
    x = np.zeros(128 * 4, np.float16)
    x[::128] = 2048, 1, 1, 1  # 2048 + 1 is 2048 in f16, but 2048 + 2 is not

    def total(soc):
        return computed(lambda y, a: vec.reduce_sum(y, a, a, x.size), x, y=x[:1], soc=soc)[0]

    assert (total("910b"), total("950")) == (2048, 2050)


def test_a_padded_copy_surrounds_each_row_and_fills_its_block():
    def kernel(core, x, y):
        queue = core.copy_queue(f32, 16)
        tile = queue.alloc()
        dma.copy_pad(tile, x, 2, rows=2, dst_pitch=8, src_pitch=2, left=1, right=1, value=7.0)
        queue.store(y, 0, tile, 16)

    ran = launch(kernel, A, y=np.empty((2, 8), np.float32))
    assert ran.findings == []
    assert ran.y.tolist() == [[7, 4, 0.25, 7, 7, 7, 7, 7], [7, 9, 1, 7, 7, 7, 7, 7]]


@pytest.mark.parametrize(("mode", "expected"), [("add", 12), ("max", 4), ("min", 0)])
def test_atomics_combine_the_cores_after_a_barrier(mode, expected):
    def kernel(core, y):
        buffer = core.buffer(f32, 8)
        for turn, value in enumerate((2, core.index)):
            vec.fill(buffer, value, 8)
            core.barrier()
            if turn or core.index == 0:
                dma.copy(y, buffer, 8)
            core.sync_all()
            getattr(core, f"atomic_{mode}")(f32)
        core.atomic_off()

    ran = launch(kernel, y=np.empty(8, np.float32), cores=5)
    assert (ran.findings, ran.y.tolist()) == ([], [expected] * 8)


def test_narrower_results_can_be_made_in_place():
    x = np.arange(256, dtype=np.float32)

    def sums(out, a):
        vec.repeat_sum(a, a, 64, 4)
        vec.adds(out, a, 0, 4)

    def below(out, a):
        vec.compare(a.view(u8), a, 100.0, "<", 256)
        vec.fill(out, 1, 256)
        vec.select(out, a.view(u8), out, 0.0, 256)

    np.testing.assert_array_equal(computed(sums, x.copy(), y=x[:4]), x.reshape(4, 64).sum(axis=1))
    np.testing.assert_array_equal(computed(below, x.copy(), y=x), x < 100)


def test_an_accumulator_can_share_a_buffer_with_what_it_adds_up():
    def step(out, a):
        vec.add(a, a[8:], a, Repeats(8, 3, dst_stride=0, a_stride=1, b_stride=0))
        vec.adds(out, a, 0, 8)

    x = np.arange(32, dtype=np.float32)
    np.testing.assert_array_equal(computed(step, x, y=x[:8]), x.reshape(4, 8).sum(axis=0))


@pytest.mark.parametrize("dtype", [np.float32, np.float16, ml_dtypes.bfloat16])
@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        (lambda zero: 1.0 / zero, math.inf),
        (lambda zero: 1 / -zero, -math.inf),
        (lambda zero: zero / 0, math.nan),
        (lambda zero: 1.0 / abs(2 * (1 - zero) - 2.0), math.inf),
        (lambda zero: (zero - 1) // zero, -math.inf),
        (lambda zero: 1.0 % zero, math.nan),
        (lambda zero: (zero < 1) + (zero < 2), 2),
        (lambda zero: 3 / (zero + 2), 1.5),
    ],
)
def test_scalar_floats_divide_by_zero_as_ieee_does(expression, expected, dtype):
    def kernel(core, x, y):
        y.set(0, expression(x.get(0)))

    ran = launch(kernel, np.zeros(1, dtype), y=np.empty(1, dtype))
    assert ran.findings == []
    np.testing.assert_array_equal(ran.y.astype(np.float32), [expected])


def test_scalar_arithmetic_on_an_element_is_in_float32():
    def kernel(core, x, y):
        one = x.get(0)
        y.set(0, one + 2.0**-30 - one)
        y.set(1, one * 0.1 == 0.1)

    ran = launch(kernel, np.ones(1, np.float32), y=np.empty(2, np.float32))
    assert ran.y.tolist() == [0, 1]


def test_the_scalar_of_a_widening_axpy_has_the_dtype_of_its_source():
    def step(out, ones):
        vec.fill(out, 0, 4)
        vec.axpy(out, ones, 0.1, 4)

    assert computed(step, np.ones(4, np.float16), y=A).tolist() == [float(np.float16(0.1))] * 4


def test_a_queue_gives_back_the_whole_buffer_whatever_part_it_was_given():
    def kernel(core, y):
        queue = core.output_queue(f32, 16)
        out = queue.alloc()
        vec.arange(out, 0, 16)
        queue.store(y, 0, out[8:], 4)

    assert launch(kernel, y=A).y.tolist() == [0, 1, 2, 3]
