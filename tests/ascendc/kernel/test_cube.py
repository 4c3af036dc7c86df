"""Cube kernels in C++, which between them issue every cube row of the instruction table."""

import numpy as np
import pytest

from opkit.device.table import cube
from opkit.spec.errors import UnsupportedError
from opkit.spec.socs import CoreKind
from tests.cpp_kernels import CppKernels

PRELUDE = """
template <TPosition position, typename T = half>
LocalTensor<T> Chip(uint32_t count) {
    TBuf<position> buffer;
    GetTPipePtr()->InitBuffer(buffer, count * sizeof(T));
    return buffer.template Get<T>();
}
// A 32 x 32 matrix.
template <typename T = half>
LocalTensor<T> Nz(GM_ADDR address) {
    auto tile = Chip<TPosition::A1, T>(1024);
    DataCopy(tile, Gm<T>(address), Nd2NzParams(1, 32, 32, 0, 32, 32, 1, 0));
    PipeBarrier<PIPE_ALL>();
    return tile;
}
void LoadLeft(const LocalTensor<half>& a, const LocalTensor<half>& tile) {
#if __NPU_ARCH__ == 3510
    LoadData(a, tile, LoadData2DParamsV2(0, 0, 2, 2, 2, 2, false, 0));
#else
    for (int band = 0; band < 2; ++band) {
        LoadData(a[band * 512], tile[band * 256], {0, 2, 2, 0, 0, false, 0});
    }
#endif
}
void LoadRight(const LocalTensor<half>& b, const LocalTensor<half>& tile) {
    LoadData3DParamsV2<half> matrix;
    matrix.l1H = 1, matrix.l1W = matrix.channelSize = matrix.kExtension = matrix.mExtension = 32;
    SetLoadDataRepeat({0, 1, 0, 2});
    LoadData(b, tile, matrix);
}
struct Operands {
    LocalTensor<half> a = Chip<TPosition::A2>(1024), b = Chip<TPosition::B2>(1024);
    LocalTensor<float> c = Chip<TPosition::CO1, float>(1024);
    Operands(GM_ADDR x, GM_ADDR z) {
        LoadLeft(a, Nz(x));
        LoadRight(b, Nz(z));
        PipeBarrier<PIPE_ALL>();
    }
};
"""
BODIES = {
    "queues": """
        TQue<TPosition::A1, 1> a1; TQue<TPosition::B1, 1> b1;
        TQue<TPosition::A2, 1> a2; TQue<TPosition::B2, 1> b2; TQue<TPosition::CO1, 1> co1;
        pipe.InitBuffer(a1, 1, 2048); pipe.InitBuffer(b1, 1, 2048);
        pipe.InitBuffer(a2, 1, 2048); pipe.InitBuffer(b2, 1, 2048); pipe.InitBuffer(co1, 1, 4096);
        auto c = co1.AllocTensor<float>();
        for (int step = 0; step < 2; ++step) {
            auto left = a1.AllocTensor<half>(), right = b1.AllocTensor<half>();
            DataCopy(left, Gm<half>(x), Nd2NzParams(1, 32, 32, 0, 32, 32, 1, 0));
            DataCopy(right, Gm<half>(z), Nd2NzParams(1, 32, 32, 0, 32, 32, 1, 0));
            a1.EnQue(left); b1.EnQue(right);
            left = a1.DeQue<half>(); right = b1.DeQue<half>();
            auto a = a2.AllocTensor<half>(), b = b2.AllocTensor<half>();
            LoadLeft(a, left); LoadRight(b, right);
            a1.FreeTensor(left); b1.FreeTensor(right); a2.EnQue(a); b2.EnQue(b);
            a = a2.DeQue<half>(); b = b2.DeQue<half>();
            Mmad(c, a, b, MmadParams(32, 32, 32, 0, false, step == 0));
            a2.FreeTensor(a); b2.FreeTensor(b);
        }
        co1.EnQue(c);
        c = co1.DeQue<float>();
        FixpipeParamsV220 out(30, 31, 32, 30, true);
        out.quantPre = option ? QuantMode_t(option - 1) : QuantMode_t::F322F16;
        Fixpipe(Gm<half>(y), c, out);
        co1.FreeTensor(c);
    """,
    "bias": """
        Operands o(x, z);
        auto row = Chip<TPosition::C1>(32);
        auto table = Chip<TPosition::C2, float>(32);
        auto twos = Chip<TPosition::C1, float>(32);
        DataCopy(row, Gm<half>(z), 32);
        InitConstValue(twos, {1, 4, 0, 2.0f});
        PipeBarrier<PIPE_ALL>();
        const uint16_t units = __NPU_ARCH__ == 3510 ? 2 : 1;
        if (option < 3) DataCopy(table, row, {1, units, 0, 0});
        if (option == 3) DataCopy(table, twos, 32);
        if (option == 4) DataCopy(table, twos, {1, uint16_t(2 * units), 0, 0});
        PipeBarrier<PIPE_ALL>();
        if (option == 1) Mmad(o.c, o.a, o.b, MmadParams(32, 32, 32, 0, true, false));
        else Mmad(o.c, o.a, o.b, table, MmadParams(32, 32, 32, 0, false, option == 2));
        PipeBarrier<PIPE_ALL>();
        Fixpipe<float, float, CFG_NZ>(Gm(y), o.c, FixpipeParamsV220(32, 32, 32, 64, false));
    """,
    "unit_flag": """
        Operands o(x, z);
        Mmad(o.c, o.a, o.b, MmadParams(32, 32, 32, option, false, true));
        FixpipeParamsV220 halves(16, 32, 32, 16, false, NoQuant, 0, 2, 2, 512, option);
        Fixpipe(Gm(y), o.c, halves);
    """,
    "integers": """
        auto a = Chip<TPosition::A2, int8_t>(1024), b = Chip<TPosition::B2, int8_t>(1024);
        auto c = Chip<TPosition::CO1, int32_t>(1024);
        auto twos = Chip<TPosition::A1, int16_t>(512);
        Fill(twos, {1, 32, 0, 0x0202});
        LoadDataWithTranspose(b, Nz<int8_t>(z), {0, 1, 1, 0, 0});
        LoadData(a, twos.ReinterpretCast<int8_t>(), LoadData2DParams(0, 2, 1, 0, 0, false, 0));
        PipeBarrier<PIPE_ALL>();
        Mmad(c, a, b, MmadParams(32, 32, 32, 0, false, true));
        PipeBarrier<PIPE_ALL>();
        FixpipeParamsArch3510<> out;
        out.nSize = out.mSize = out.srcStride = out.dstStride = 32;
        Fixpipe(Gm<int32_t>(y), c, out);
    """,
    "through_l1": "DataCopy(Gm<half>(y), Nz(x), 1024);",
    "swapped": """
        Operands o(x, z);
        Mmad(o.c, o.b, o.a, MmadParams(32, 32, 32, 0, false, true));
    """,
}
X, Z = np.random.default_rng(0).integers(-5, 6, (2, 32, 32)).astype(np.float16)
PRODUCT = X.astype(np.float32) @ Z


def strips(matrix):
    return matrix.reshape(32, 2, 16).swapaxes(0, 1)


@pytest.fixture(scope="module", params=["ascend910b", "ascend950"])
def kernels(request, tmp_path_factory):
    return CppKernels(
        tmp_path_factory.mktemp("cube"), BODIES, request.param, CoreKind.CUBE, PRELUDE
    )


def test_the_kernels_here_spell_every_cube_row():
    text = PRELUDE + "".join(BODIES.values())
    for row in cube.ROWS:
        fields = row.operands.rpartition(" ")[2]
        assert f"{row.spelling}(" in text
        assert fields in text or row.spelling != "LoadData"


def test_queues_order_a_product_from_gm_to_gm(kernels):
    expected = np.maximum(2 * PRODUCT, 0)[:31, :30].astype(np.float16)
    np.testing.assert_array_equal(kernels.computed("queues", X, Z, expected), expected)


@pytest.mark.parametrize(("option", "bias"), list(enumerate([Z[0], Z[0], 0, 2, 2])))
def test_a_bias_counts_unless_the_sum_starts_from_zero(kernels, option, bias):
    expected = strips(PRODUCT + bias)
    np.testing.assert_array_equal(kernels.computed("bias", X, Z, expected, option=option), expected)


def test_unit_flag_orders_fixpipe_after_mmad(kernels):
    expected = strips(PRODUCT)
    np.testing.assert_array_equal(kernels.computed("unit_flag", X, Z, expected, option=3), expected)
    (finding,) = kernels.launch("unit_flag", X, Z, expected).findings
    assert (finding.rule, kernels.line(finding.location)[:7]) == ("missing-sync", "Fixpipe")
    assert "HardEvent::M_FIX" in finding.help


def test_integers(kernels):
    expected = np.full((32, 32), 2, np.int32) @ Z.astype(np.int32)
    y = kernels.computed("integers", X, Z.astype(np.int8), expected)
    np.testing.assert_array_equal(y, expected)


def test_only_ascend910b_copies_from_l1_to_gm(kernels):
    launched = kernels.launch("through_l1", X, Z, strips(X))
    if kernels.soc.a_is_nz:
        assert launched.rules == ["unsupported-dtype"]
    else:
        assert (launched.rules, launched.y.tolist()) == ([], strips(X).tolist())


def test_operands_in_the_wrong_memory(kernels):
    (finding,) = kernels.launch("swapped", X, Z).findings
    assert finding.message == "Mmad needs its left operand in L0A, but it is in L0B"


def test_a_cast_must_be_asked_for_and_quantisation_is_not_modelled(kernels):
    like = np.empty((31, 30), np.float16)
    assert kernels.launch("queues", X, Z, like, option=1).rules == ["unsupported-dtype"]
    with pytest.raises(UnsupportedError, match="quantisation"):
        kernels.launch("queues", X, Z, like, option=4)
