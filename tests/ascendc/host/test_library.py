"""What the host's helpers say of work buffers is enough for the model, and not more than enough."""

import re

import numpy as np
import pytest

import opkit
from opkit.ascendc.compiling.compiler import INCLUDE
from opkit.device.table import INSTRUCTIONS
from opkit.spec.socs import REPEAT
from tests.sharing import share_the_cache, written_once

CALLS = ("Power", "ReduceMax", "ReduceSum", "BroadCast", "CumSum")
FILES = {
    "CMakePresets.json": "{}",
    "op_host/works.cpp": """\
#include "register/op_def_registry.h"
#include "register/tilingdata_base.h"
#include "tiling/tiling_api.h"
namespace optiling {
BEGIN_TILING_DATA_DEF(WorksTiling)
    TILING_DATA_FIELD_DEF_ARR(uint32_t, 6, sizes);
    TILING_DATA_FIELD_DEF_STRUCT(SoftMaxTiling, softmax);
END_TILING_DATA_DEF;
REGISTER_TILING_DATA_CLASS(Works, WorksTiling)

static ge::graphStatus Tile(gert::TilingContext* context) {
    using namespace AscendC;
    const platform_ascendc::PlatformAscendC platform(context->GetPlatformInfo());
    const ge::Shape shape({5, 72}), column({5, 1});
    uint32_t most, sizes[6];
    GetPowerMaxMinTmpSize(shape, shape, false, 4, false, most, sizes[0]);
    GetReduceMaxMaxMinTmpSize(shape, ge::DT_FLOAT, ReducePattern::RA, true, false, most, sizes[1]);
    GetReduceSumMaxMinTmpSize(shape, ge::DT_FLOAT, ReducePattern::AR, true, false, most, sizes[2]);
    GetBroadCastMaxMinTmpSize(platform, column, shape, 4, false, most, sizes[3]);
    GetCumSumMaxMinTmpSize(shape, 4, true, false, most, sizes[4]);
    sizes[5] = GetSoftMaxMinTmpSize(shape, 4, false);
    WorksTiling tiling;
    SoftMaxTilingFunc(shape, 4, 2 * sizes[5], tiling.softmax);
    const int64_t cut = *context->GetAttrs()->GetInt(0);
    if (cut >= 0) sizes[cut] -= 32;
    tiling.set_sizes(sizes);
    auto* raw = context->GetRawTilingData();
    tiling.SaveToBuffer(raw->GetData(), raw->GetCapacity());
    raw->SetDataSize(tiling.GetDataSize());
    context->SetBlockDim(1);
    return ge::GRAPH_SUCCESS;
}
}
namespace ops {
class Works : public OpDef {
public:
    explicit Works(const char* name) : OpDef(name) {
        this->Input("x").ParamType(REQUIRED).DataType({ge::DT_FLOAT}).Format({ge::FORMAT_ND});
        this->Output("y").ParamType(REQUIRED).DataType({ge::DT_FLOAT}).Format({ge::FORMAT_ND});
        this->Attr("cut").AttrType(OPTIONAL).Int(-1);
        this->AICore().SetTiling(optiling::Tile);
        this->AICore().AddConfig("ascend910b");
    }
};
OP_ADD(Works);
}
""",
    "op_kernel/works.cpp": """\
#include "kernel_operator.h"
using namespace AscendC;
extern "C" __global__ __aicore__ void works(GM_ADDR x, GM_ADDR y, GM_ADDR, GM_ADDR tiling) {
    GET_TILING_DATA(t, tiling);
    TPipe pipe;
    TBuf<> buffers[8];
    LocalTensor<uint8_t> work[8];
    for (int i = 0; i < 8; ++i) {
        pipe.InitBuffer(buffers[i], i < 6 ? t.sizes[i] : 360 * sizeof(float));
        work[i] = buffers[i].Get<uint8_t>();
    }
    auto a = work[6].ReinterpretCast<float>(), b = work[7].ReinterpretCast<float>();
    GlobalTensor<float> in, out;
    in.SetGlobalBuffer((__gm__ float*)x);
    out.SetGlobalBuffer((__gm__ float*)y);
    DataCopy(a, in, 360);
    PipeBarrier<PIPE_ALL>();
    const uint32_t shape[] = {5, 72}, column[] = {5, 1};
    Power(b, a, a, work[0], 360);
    ReduceMax<float, Pattern::Reduce::RA>(b, a, work[1], shape, true);
    ReduceSum<float, Pattern::Reduce::AR>(b, a, work[2], shape, true);
    BroadCast<float, 2, 1>(b, a, shape, column, work[3]);
    CumSum(b, b, a, work[4], {5, 72});
    SoftMax(b, a, work[5], t.softmax);
    PipeBarrier<PIPE_ALL>();
    DataCopy(out, b, 360);
}
""",
}
X = np.random.default_rng(0).normal(size=(5, 72)).astype(np.float32)


@pytest.fixture
def works(tmp_path_factory, monkeypatch):
    share_the_cache(tmp_path_factory, monkeypatch)
    return opkit.load(written_once(tmp_path_factory, "works", FILES)).with_shapes(y=X.shape)


def test_the_least_sizes_are_enough_and_a_softmax_tiling_reaches_the_kernel(works):
    run = works.run(X)
    assert run.findings == []
    np.testing.assert_allclose(run.outputs["y"], np.exp(X) / np.exp(X).sum(1)[:, None], rtol=2e-6)
    splits = [run.tiling.fields[f"softmax.{name}"] for name in ("splitM", "rangeM", "tailM")]
    assert splits == [2, 2, 1]


@pytest.mark.parametrize("call", CALLS)
def test_a_block_less_is_too_little(works, call):
    (finding,) = works.run(X, cut=CALLS.index(call)).findings
    assert finding.rule == "ub-out-of-bounds"
    assert finding.message.lower().startswith(call.lower())


def test_no_function_needs_more_than_its_helper_says():
    text = (INCLUDE / "host/library/sizes.h").read_text()
    said = {name: sizes for name, *sizes in re.findall(r"OPKIT_WORK\((\w+), (\d+), (\d+)\)", text)}
    rows = [row for row in INSTRUCTIONS.values() if row.spelling in said]
    assert len(rows) > 25
    for row in rows:
        narrow, wide = (int(copies) * REPEAT for copies in said[row.spelling])
        assert (row.name, row.work <= narrow, row.wide_work <= wide) == (row.name, True, True)
