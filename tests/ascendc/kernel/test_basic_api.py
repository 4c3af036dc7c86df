import re

import numpy as np
import pytest

from opkit.device.arithmetic import formula
from opkit.device.pipes import Pipe
from opkit.device.table import INSTRUCTIONS, basic
from opkit.spec.dtypes import DType
from opkit.spec.socs import SOCS
from tests.cpp_api import declared
from tests.cpp_kernels import CppKernels

RANDOM = np.random.default_rng(0)
X, Z = (RANDOM.permutation(256).astype(np.float32) + 1 for _ in range(2))
BF16 = DType.bf16.numpy
OPERANDS = {"dst, a, n": "a", "dst, a, b, n": "a, b", "dst, a, scalar b, n": "a, T(3)"}
FORMULAS = [row for row in (*basic.ROWS, *basic.MORE_ROWS) if row.operands in OPERANDS]
FORMULAS = [row for row in FORMULAS if not row.name.startswith("cast")]


def is_float(row):
    return DType.f32 in row.dtypes[2201]


def both_forms(row):
    operands, lanes = OPERANDS[row.operands], 64 if is_float(row) else 128
    return f"""
        using T = {"float" if is_float(row) else "int16_t"};
        auto a = In<T>(x, 256), b = In<T>(z, 256), d = In<T>(z, 256);
        if (option) {row.spelling}(d, {operands}, {lanes}, {256 // lanes}, {{}});
        else {row.spelling}(d, {operands}, 256);
        Out(y, d, 256);
    """


def on_floats(code):
    """`a` and `b` are the inputs. `d` starts as -1, and is the output."""
    return f"""
        auto a = In(x, 256), b = In(z, 256), d = Ub(256), work = Ub(64);
        auto picks = Ub<uint8_t>(32);
        Duplicate(d, -1.0f, 256);
        PipeBarrier<PIPE_ALL>();
        {code}
        Out(y, d, 256);
    """


def placed(*pairs):
    expected = np.full(256, -1, np.float32)
    for where, values in pairs:
        expected[where] = values
    return expected


def as_bits(indexes):
    return np.asarray(indexes, np.uint32).view(np.float32)


S, LANE, ROWS = np.s_, np.arange(256), X.reshape(4, 64)
FORMS = {
    "bit mask": (
        "uint64_t bits[2] = {0x8001, 0}; Abs(d, a, bits, 2, {});",
        placed(([0, 15, 64, 79], X[[0, 15, 64, 79]])),
    ),
    "mask past the lanes": ("Abs(d, a, 128, 1, {});", placed((S[:64], X[:64]))),
    "strides": (
        "Add(d, a, b, 16, 2, {2, 1, 0, 8, 2, 1});",
        placed(
            (np.r_[:8, 16:24], X[:16] + np.tile(Z[:8], 2)),
            (np.r_[64:72, 80:88], X[16:32] + np.tile(Z[8:16], 2)),
        ),
    ),
    "counter mode": (
        """SetMaskCount(); SetVectorMask<float, MaskMode::COUNTER>(100);
        Add<float, false>(d, a, b, MASK_PLACEHOLDER, 1, {}); SetMaskNorm(); ResetMask();""",
        placed((S[:100], (X + Z)[:100])),
    ),
    "the mask persists": (
        "Abs(work, a, 5, 1, {}); Abs<float, false>(d, a, MASK_PLACEHOLDER, 1, {});",
        placed((S[:5], X[:5])),
    ),
    "a count resets the mask": (
        "SetVectorMask<float>(5); Abs(work, a, 8); Abs<float, false>(d, a, 0, 1, {});",
        placed((S[:64], X[:64])),
    ),
    "accumulating repeats": (
        "Add(d, a, d, 64, 4, {1, 1, 1, 0, 8, 0});",
        placed((S[:64], ROWS.sum(0) - 1)),
    ),
    "index": (
        "CreateVecIndex(d, 2.0f, 3, 2, 1, 1);",
        placed(([0, 1, 2, 8, 9, 10], np.r_[2:5, 66:69])),
    ),
    "select tensors": (
        """Compare(picks, a, b, CMPMODE::LT, 256);
        Select(d, picks, a, b, SELMODE::VSEL_TENSOR_TENSOR_MODE, 200);""",
        placed((S[:200], np.minimum(X, Z)[:200])),
    ),
    "select with repeats": (
        """CompareScalar(picks, a, 99.0f, CMPMODE::GE, 64, 4, {});
        Select(d, picks, a, 0.0f, SELMODE::VSEL_TENSOR_SCALAR_MODE, 10, 4, {});""",
        np.where(LANE % 64 < 10, X * (X >= 99), -1),
    ),
    "select rereads in mode 0": (
        """Compares(picks, a, 99.0f, CMPMODE::GT, 64);
        Select(d, picks, a, b, SELMODE::VSEL_CMPMASK_SPR, 256);""",
        np.where(np.tile(X[:64] > 99, 4), X, Z),
    ),
    "the compare register": (
        """Compare(a, b, CMPMODE::GT, 64, {}); GetCmpMask(picks);
        Compare(a, b, CMPMODE::EQ, 64, {});
        SetCmpMask(picks); Select<float, SELMODE::VSEL_CMPMASK_SPR>(d, a, b, 1, {});""",
        placed((S[:64], np.maximum(X, Z)[:64])),
    ),
    "select's scalar from the register": (
        """Duplicate(work, 7.0f, 8); SetCmpMask(work); Compare(picks, a, b, CMPMODE::LE, 256);
        Select(d, picks, a, 4, {});""",
        np.where(X <= Z, X, 7),
    ),
    "select's bits by address": (
        """Compare(picks, a, b, CMPMODE::GT, 256); auto address = Ub<uint32_t>(8);
        Duplicate(address, uint32_t(picks.GetPhyAddr()), 8); SetCmpMask(address);
        Select<float, SELMODE::VSEL_TENSOR_TENSOR_MODE>(d, a, b, 4, {});""",
        np.maximum(X, Z),
    ),
    "copy": ("Copy(d, a, 16, 2, {1, 0, 2, 1});", placed((S[:32], X[np.r_[:8, :8, 8:16, 8:16]]))),
    "copy counts by repeat": (
        "SetMaskCount(); SetVectorMask<float>(0, 96);"
        "Copy<float, false>(d, a, 0, 2, {1, 1, 12, 0});",
        placed((S[:192], np.tile(X[:96], 2))),
    ),
    "brcb": (
        "Brcb(d, a, 2, {2, 1});",
        placed((S[:128], X[:16].reshape(2, 8).T.ravel().repeat(8))),
    ),
    "gather": (
        """auto at = Ub<int32_t>(64); CreateVecIndex(at, 0, 64); Muls(at, at, 8, 64);
        Gather(d, a, at.ReinterpretCast<uint32_t>(), 4, 50);""",
        placed((S[:50], X[1:101:2])),
    ),
    "gather mask by number": (
        "uint64_t n; GatherMask(d, a, 2, false, 0, {1, 2, 8, 0}, n); d.SetValue(255, n);",
        placed((S[:64], X[1:128:2]), (255, 64)),
    ),
    "gather mask by bits": (
        """Compare(picks, a, b, CMPMODE::LT, 256); uint64_t n;
        GatherMask(d, a, picks.ReinterpretCast<uint32_t>(), true, 150, {1, 1, 0, 0}, n);""",
        placed((S[: (X < Z)[:150].sum()], X[:150][(X < Z)[:150]])),
    ),
    "sum and accumulator": (
        "ReduceSum(d, a, work, 200); d.SetValue(1, GetAccVal<float>());",
        placed((S[:2], X[:200].sum())),
    ),
    "sum of repeats": ("ReduceSum(d, a, work, 10, 2, 16);", placed((0, ROWS[::2, :10].sum()))),
    "maximum with index": (
        "ReduceMax(d, a, work, 200, true);",
        placed((0, X[:200].max()), (1, as_bits(X[:200].argmax()))),
    ),
    "whole maximum": (
        "WholeReduceMax(d, a, 40, 4, 1, 1, 8);",
        placed((S[:8:2], ROWS[:, :40].max(1)), (S[1:8:2], as_bits(ROWS[:, :40].argmax(1)))),
    ),
    "whole minimum's index": (
        "uint64_t odd[2] = {0xAAAAAAAAAAAAAAAA, 0};"
        "WholeReduceMin(d, a, odd, 4, 2, 1, 8, ReduceOrder::ORDER_ONLY_INDEX);",
        placed((S[:8:2], as_bits(ROWS[:, 1::2].argmin(1) * 2 + 1))),
    ),
    "block sums": (
        "BlockReduceSum(d, a, 2, 12, 1, 1, 8);",
        placed(([0, 8], ROWS[:2, :8].sum(1)), ([1, 9], ROWS[:2, 8:12].sum(1))),
    ),
    "block maxima": (
        "ReduceDataBlock<ReduceType::MAX>(d, a, 64, 4, 1, 1, 8);",
        placed((S[:32], X.reshape(32, 8).max(1))),
    ),
    "pair sums": ("PairReduceSum(d, a, 4, 64, 1, 1, 8);", placed((S[:128], X[::2] + X[1::2]))),
    "blocks turned": (
        """uint64_t to[16], from[16];
        for (int i = 0; i < 16; ++i) {
            from[i] = a.GetPhyAddr(16 * i), to[i] = d.GetPhyAddr(8 * i);
        }
        TransDataTo5HD<float>(to, from, {false, false, 2, 16, 1});""",
        X.reshape(16, 16).T.ravel(),
    ),
    "transpose": (
        """auto h = Ub<half>(256); Cast(h, a, RoundMode::CAST_NONE, 256); Transpose(h, h);
        Cast(d, h, RoundMode::CAST_NONE, 64, 4, {1, 1, 8, 4});""",
        X.reshape(16, 16).T.ravel(),
    ),
    "scaled cast": (
        """auto i = Ub<int32_t>(64); auto h = Ub<half>(64); Cast(i, a, RoundMode::CAST_RINT, 64);
        SetDeqScale(half(0.5)); Cast(h, i, RoundMode::CAST_NONE, 64); Axpy(d, h, half(4), 64);""",
        placed((S[:64], 2 * X[:64] - 1)),
    ),
    "i4": (
        """auto h = Ub<half>(256); auto small = Ub<uint8_t>(128).ReinterpretCast<int4b_t>();
        Cast(h, a, RoundMode::CAST_NONE, 256); Adds(h, h, half(-20.5), 256);
        Cast(small, h, RoundMode::CAST_FLOOR, 256);
        Cast(h, small, RoundMode::CAST_NONE, 128, 2, {1, 1, 8, 2});
        Cast(d, h, RoundMode::CAST_NONE, 255);
        d.SetValue(255, small.ReinterpretCast<uint8_t>().GetValue(0) & 15);""",
        np.array([*(X - 21).clip(-8, 7)[:255], int((X[0] - 21).clip(-8, 7)) & 15], float),
    ),
    "widening into its own source": (
        """auto h = d.ReinterpretCast<half>()[256]; Cast(h, a, RoundMode::CAST_NONE, 256);
        Cast(d, h, RoundMode::CAST_NONE, 256);""",
        X,
    ),
    "padded rows": (
        "DataCopyPad(d, Gm(x), {2, 12, 4, 1, 0}, {true, 1, 0, 9.0f});",
        placed((np.r_[:8, 16:24], 9), (np.r_[1:4, 17:20], X[np.r_[:3, 4:7]])),
    ),
    "a pad value with no padding": (
        "DataCopyPad(d, Gm(x), {1, 12, 0, 0, 0}, {true, 0, 0, 9.0f});",
        placed((S[:8], 9), (S[:3], X[:3])),
    ),
    "blocks with gaps": (
        "DataCopy(d, Gm(x), {2, 1, 2, 1});",
        placed((np.r_[:8, 16:24], X[np.r_[:8, 24:32]])),
    ),
    "a lone buffer keeps its bytes": (
        """TQue<TPosition::VECIN, 1> queue; pipe.InitBuffer(queue, 1, 32);
        auto kept = queue.AllocTensor<float>(); Abs(kept, a, 8); queue.FreeTensor(kept);
        kept = queue.AllocTensor<float>(); Abs(d, kept, 8); queue.FreeTensor(kept);""",
        placed((S[:8], X[:8])),
    ),
    "a tensor at an address": (
        "Abs(LocalTensor<float>(TPosition::VECCALC, 8192, 64), a, 64);"
        "Abs(d, LocalTensor<float>(TPosition::VECCALC, 8192 + 32, 8), 8);",
        placed((S[:8], X[8:16])),
    ),
}
OTHERS = {
    "atomics": """
        auto a = In(x + GetBlockIdx() * 32, 8);
        if (GetBlockIdx() == 0) InitOutput(Gm(y), 8, 100.0f);
        SyncAll();
        option ? SetAtomicMax<float>() : SetAtomicAdd<float>();
        Out(y, a, 8);
        SetAtomicNone();
    """,
    "pools": """
        TBufPool<TPosition::VECCALC> first, second;
        pipe.InitBufPool(first, 150 * 1024);
        pipe.InitBufPool(second, 150 * 1024, first);
        TQueBind<TPosition::VECIN, TPosition::VECOUT, 1> through;
        for (int turn = 0; turn < 3; ++turn) {
            if (turn == 2) pipe.Reset(), pipe.InitBuffer(through, 1, 190 * 1024);
            else (turn ? second : first).InitBuffer(through, 2, 75 * 1024);
            auto a = through.AllocTensor<float>();
            DataCopy(a, Gm(x)[8 * turn], 8);
            through.EnQue<TPosition::GM, TPosition::VECIN>(a);
            a = through.DeQue<TPosition::GM, TPosition::VECIN, float>();
            Adds(a, a, float(through.HasIdleBuffer()), 8);
            through.EnQue<TPosition::VECOUT, TPosition::GM>(a);
            a = through.DeQue<TPosition::VECOUT, TPosition::GM, float>();
            DataCopy(Gm(y)[8 * turn], a, 8);
            through.FreeTensor(a);
            if (turn < 2) (turn ? second : first).Reset();
        }
    """,
    "scalars": """
        const float values[] = {
            half(2049), half(1) / half(3), half(70000.0f), ToFloat(ToBfloat16(257.0f)),
            bfloat16_t(259), Gm<bfloat16_t>(x).GetValue(1) * 2,
            float(ScalarCast<float, int32_t, RoundMode::CAST_ROUND>(-2.5f)),
            float(pipe.AllocEventID<HardEvent::V_S>() + 10 * pipe.FetchEventID(HardEvent::V_S))};
        static_assert(sizeof(half) == 2 && sizeof(bfloat16_t) == 2);
        for (int i = 0; i < 8; ++i) Gm(y).SetValue(i, values[i]);
    """,
    "bits": """
        union { uint16_t bits; bfloat16_t value; } nan{0xFFA5};
        auto d = Ub<bfloat16_t>(16);
        Duplicate(d, nan.value, 16);
        d.SetValue(1, d.GetValue(0));
        Out(y, d, 2);
    """,
    "by address": """
        void (*counted)(const LocalTensor<float>&, const LocalTensor<float>&, const float&,
                        const int32_t&) = Muls;
        void (*repeated)(const LocalTensor<float>&, const LocalTensor<float>&,
                         const LocalTensor<float>&, uint64_t, uint8_t,
                         const BinaryRepeatParams&) = Add;
        auto a = In(x, 64);
        counted(a, a, 3, 64);
        repeated(a, a, a, 64, 1, {});
        Out(y, a, 64);
    """,
}


@pytest.fixture(scope="module")
def kernels(tmp_path_factory):
    bodies = {row.name: both_forms(row) for row in FORMULAS}
    bodies |= {f"form {name}": on_floats(code) for name, (code, _) in FORMS.items()}
    return CppKernels(tmp_path_factory.mktemp("cpp"), bodies | OTHERS)


@pytest.mark.parametrize("row", FORMULAS, ids=lambda row: row.name)
def test_each_formula_is_called_by_its_spelling_in_both_forms(kernels, row):
    x, z = (X / 64, Z / 64) if is_float(row) else (X.astype(np.int16), Z.astype(np.int16))
    x = x - 2 * ("relu" in row.name or row.name == "abs")
    b = x.dtype.type(3) if "scalar" in row.operands else z
    for form in (0, 1):
        y = kernels.computed(row.name, x, z, x, option=form)
        assert np.array_equal(y, formula(row.meaning)(x, b, z))


@pytest.mark.parametrize("name", FORMS)
def test_a_form_gives_its_lanes_and_leaves_the_rest(kernels, name):
    assert kernels.computed(f"form {name}", X, Z, X).tolist() == FORMS[name][1].tolist()


def test_atomic_copies_combine_with_what_init_output_wrote(kernels):
    shares = X[:24].reshape(3, 8)
    assert np.array_equal(kernels.computed("atomics", X, y=X[:8], cores=3), 100 + shares.sum(0))
    greatest = kernels.computed("atomics", X, y=X[:8], cores=3, option=1)
    assert np.array_equal(greatest, shares.max(0).clip(100))


def test_pools_and_reset_hand_the_same_memory_out_again(kernels):
    assert np.array_equal(kernels.computed("pools", X, y=X[:24]), X[:24] + (LANE[:24] < 16))


def test_scalar_types_round_to_nearest_even(kernels):
    y = kernels.computed("scalars", np.array([1, 1.5], BF16), y=X[:8])
    assert y.tolist() == [2048, float(np.float16(1 / 3)), np.inf, 256, 260, 3, -3, 10]


def test_a_nan_keeps_its_bits_through_scalars(kernels):
    assert kernels.computed("bits", y=np.zeros(2, np.uint16)).tolist() == [0xFFA5] * 2


def test_instructions_have_the_vendors_function_types(kernels):
    assert np.array_equal(kernels.computed("by address", X, y=X[:64]), 6 * X[:64])


@pytest.mark.parametrize("soc", ["ascend910b", "ascend950"])
def test_the_headers_have_every_row_of_the_table(soc):
    arch = SOCS.parse(soc).arch
    names = {name.split("::")[-1] for names in declared(soc).values() for name in names}
    lacking = {
        row.name
        for row in INSTRUCTIONS.values()
        if row.dtypes[arch]
        and row.pipe is not Pipe.S
        and re.match(r"(?:\w+::)*(\w+)", row.spelling)[1] not in names
    }
    assert lacking == set()
