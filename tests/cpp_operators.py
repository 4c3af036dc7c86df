"""Two Ascend C operators of our own, which between them use both of the vendor's styles.

`shift` lies in a repository, with a plain struct and template keys: y = x + amount, plus a bias
if there is one. Its attribute `fault` plants one, so that a single build serves many tests.
`scale_each` is a project as msopgen writes one, with the field macros and plain keys.
"""

from enum import IntEnum

import pytest

from tests.sharing import share_the_cache, written_once


class Fault(IntEnum):
    NONE = 0
    LARGE_STRUCT = 1
    LARGE_COPY = 2
    NULL = 3
    LOOP = 4
    THROW = 5
    NO_CORES = 6
    UNDECLARED_KEY = 7
    UNSELECTED_KEY = 8
    OVERRUN = 9
    WRONG = 10
    SLIGHTLY_WRONG = 11
    UNDEFINED = 12
    NO_SIZE = 13
    SHORT_SIZE = 14


_FAULTS = ", ".join(f"{fault.name}_FAULT" for fault in Fault)

SHIFT = {
    "build.sh": "",
    "common/inc/op_host/rounding.h": "long RoundedUp(long value, long divisor);\n",
    "common/src/numbers/rounding.cpp": """\
#include "op_host/rounding.h"
long RoundedUp(long value, long divisor) { return Ops::Base::CeilDiv(value, divisor); }
""",
    "math/widths/op_kernel/widths.h": "constexpr int BLOCK_BYTES = 32;\n",
    "math/shift/op_host/shift_def.cpp": """\
#include "register/op_def_registry.h"
namespace ops {
class Shift : public OpDef {
public:
    explicit Shift(const char* name) : OpDef(name) {
        this->Input("x").ParamType(REQUIRED).DataType({ge::DT_FLOAT}).Format({ge::FORMAT_ND});
        this->Input("bias").ParamType(OPTIONAL).DataType({ge::DT_FLOAT}).Format({ge::FORMAT_ND});
        this->Output("y").ParamType(REQUIRED).DataType({ge::DT_FLOAT}).Format({ge::FORMAT_ND});
        this->Attr("amount").AttrType(OPTIONAL).Float(1.5);
        this->Attr("fault").AttrType(OPTIONAL).Int(0);
        this->AICore().AddConfig("ascend310p");
        this->AICore().AddConfig("ascend910b");
    }
};
OP_ADD(Shift);
}
""",
    "math/shift/op_host/shift_tiling.cpp": """\
#include "atvoss/broadcast/broadcast_tiling.h"
#include "log/log.h"
#include "tiling/math/erf_tiling.h"
#include "op_host/rounding.h"
#include "register/op_impl_registry.h"
#include "tiling/platform/platform_ascendc.h"
#include "../op_kernel/shift_tiling.h"

void NeverWritten();
namespace optiling {
struct Chip { uint32_t cores; };
struct WideTiling { int64_t words[32]; };

static ge::graphStatus Parse(gert::TilingParseContext* context) {
    platform_ascendc::PlatformAscendC platform(context->GetPlatformInfo());
    context->GetCompiledInfo<Chip>()->cores = platform.GetCoreNumAiv();
    return ge::GRAPH_SUCCESS;
}

static ge::graphStatus Tile(gert::TilingContext* context) {
    const gert::Shape& shape = context->GetInputShape(0)->GetStorageShape();
    OP_CHECK_IF(shape.GetDimNum() != 2,
        OP_LOGE(context, "x has rank %zu", shape.GetDimNum()), return ge::GRAPH_FAILED);
    OP_CHECK_IF(shape[1] % 4 || shape.GetShapeSize() > 1 << 14,
        OP_LOGE(context, "rows must be short multiples of 4"), return ge::GRAPH_FAILED);
    const int64_t fault = *context->GetAttrs()->GetInt(1);
    int* nothing = nullptr;
    WideTiling wide{};
    auto* raw = context->GetRawTilingData();
    switch (fault) {
        case LARGE_STRUCT_FAULT: context->GetTilingData<WideTiling>()->words[31] = 1; break;
        case LARGE_COPY_FAULT:
            if (memcpy_s(raw->GetData(), raw->GetCapacity(), &wide, sizeof wide)) return 1;
            raw->SetDataSize(sizeof wide);
            break;
        case NULL_FAULT: return *nothing;
        case LOOP_FAULT: while (nothing == nullptr) {}
        case THROW_FAULT: return std::vector<int>().at(3);
        case UNDEFINED_FAULT: NeverWritten();
    }
    auto* data = context->GetTilingData<ShiftTiling>();
    data->total = Ops::Base::EnsureNotScalar(shape).GetShapeSize();
    data->share = RoundedUp(data->total, context->GetCompileInfo<Chip>()->cores);
    data->amount = *context->GetAttrs()->GetFloat(0);
    data->fault = fault;
    if (fault == NO_SIZE_FAULT) raw->SetDataSize(0);
    if (fault == SHORT_SIZE_FAULT) raw->SetDataSize(13);
    context->SetBlockDim(fault == NO_CORES_FAULT ? 0 : RoundedUp(data->total, data->share));
    uint64_t mode = context->GetOptionalInputShape(1) ? 20 : 10;
    mode = fault == UNDECLARED_KEY_FAULT ? 11 : fault == UNSELECTED_KEY_FAULT ? 40 : mode;
    context->SetTilingKey(GET_TPL_TILING_KEY(mode));
    return ge::GRAPH_SUCCESS;
}

static ge::graphStatus Infer(gert::InferShapeContext* context) {
    *context->GetOutputShape(0) = *context->GetInputShape(0);
    return ge::GRAPH_SUCCESS;
}

IMPL_OP_OPTILING(Shift).Tiling(Tile).TilingParse<Chip>(Parse);
IMPL_OP_INFERSHAPE(Shift).InferShape(Infer);
}
""",
    "math/shift/op_kernel/shift_tiling.h": f"""\
#pragma once
#include "ascendc/host_api/tiling/template_argument.h"
enum {{ {_FAULTS} }};
struct ShiftTiling {{
    int64_t total;
    int64_t share;
    float amount;
    int32_t fault;
}};
ASCENDC_TPL_ARGS_DECL(Shift, ASCENDC_TPL_UINT_DECL(MODE, 2, ASCENDC_TPL_UI_LIST, 30, 10, 20, 40));
ASCENDC_TPL_SEL(ASCENDC_TPL_ARGS_SEL(ASCENDC_TPL_UINT_SEL(MODE, ASCENDC_TPL_UI_LIST, 10, 20, 30)));
""",
    "math/shift/op_kernel/shift.cpp": """\
#include "kernel_operator.h"
#include "adv_api/math/erf.h"
#include "op_kernel/math_util.h"
#include "op_kernel/platform_util.h"
#include "shift_tiling.h"
#include "../widths/widths.h"
using namespace AscendC;

template <uint32_t MODE>
__global__ __aicore__ void shift(GM_ADDR x, GM_ADDR bias, GM_ADDR y, GM_ADDR work, GM_ADDR tiling) {
    REGISTER_TILING_DEFAULT(ShiftTiling);
    GET_TILING_DATA(t, tiling);
    const int64_t start = GetBlockIdx() * t.share;
    const bool is_last = start + t.share > t.total && t.fault != OVERRUN_FAULT;
    const uint32_t count = is_last ? t.total - start : t.share, bytes = count * sizeof(float);
    GlobalTensor<float> gm[3];
    gm[0].SetGlobalBuffer((__gm__ float*)x + start);
    gm[2].SetGlobalBuffer((__gm__ float*)y + start);
    TPipe pipe;
    TBuf<TPosition::VECCALC> buffer;
    pipe.InitBuffer(buffer, Ops::Base::CeilAlign<uint32_t>(bytes, BLOCK_BYTES));
    static_assert(Ops::Base::GetUbBlockSize() == BLOCK_BYTES);
    LocalTensor<float> a = buffer.Get<float>();
    DataCopyPad(a, gm[0], {1, bytes, 0, 0, 0}, {});
    PipeBarrier<PIPE_ALL>();
    const float error = t.fault == WRONG_FAULT ? 0.01 : t.fault == SLIGHTLY_WRONG_FAULT ? 1e-5 : 0;
    Adds(a, a, t.amount, count);
    Adds(a, a, error, 1);
    if constexpr (MODE == 20) {
        gm[1].SetGlobalBuffer((__gm__ float*)bias);
        Adds(a, a, gm[1].GetValue(0), count);
    }
    PipeBarrier<PIPE_ALL>();
    DataCopyPad(gm[2], a, {1, bytes, 0, 0, 0});
}
""",
    "math/shift/tests/assets/golden.py": """\
__golden__ = {"kernel": {"shift": "shifted"}}


def shifted(x, bias, *, amount, **kwargs):
    return (x + amount + (0 if bias is None else bias.flat[0])).ravel()
""",
}

SCALE_EACH = {
    "CMakePresets.json": "{}",
    "op_host/scale_each_tiling.h": """\
#include "register/tilingdata_base.h"
namespace optiling {
BEGIN_TILING_DATA_DEF(Extent)
    TILING_DATA_FIELD_DEF(uint8_t, tensors);
    TILING_DATA_FIELD_DEF_ARR(uint16_t, 3, lengths);
END_TILING_DATA_DEF;
REGISTER_TILING_DATA_CLASS(ExtentOp, Extent)

BEGIN_TILING_DATA_DEF(ScaleEachTiling)
    TILING_DATA_FIELD_DEF(bool, negate);
    TILING_DATA_FIELD_DEF_STRUCT(Extent, extent);
    TILING_DATA_FIELD_DEF(int32_t, factor);
END_TILING_DATA_DEF;
REGISTER_TILING_DATA_CLASS(ScaleEach, ScaleEachTiling)
}
""",
    "op_host/scale_each.cpp": """\
#include "scale_each_tiling.h"
#include "register/op_def_registry.h"
#include "util/const_util.h"
namespace optiling {
static ge::graphStatus Tile(gert::TilingContext* context) {
    ScaleEachTiling tiling;
    const size_t count = context->GetIrInputInstanceInfo(0)->GetInstanceNum();
    uint16_t lengths[3] = {};
    for (size_t i = 0; i < count; ++i) {
        lengths[i] = context->GetDynamicInputShape(0, i)->GetStorageShape().GetShapeSize();
    }
    tiling.extent.set_tensors(count);
    tiling.extent.set_lengths(lengths);
    auto* terms = context->GetAttrs()->GetListInt(1);
    int32_t factor = 0;
    if (!Ops::Base::GetConstInt(context, count, factor)) return ge::GRAPH_FAILED;
    for (size_t i = 0; i < terms->GetSize(); ++i) factor += terms->GetData()[i];
    tiling.set_factor(factor);
    tiling.set_negate(std::string(context->GetAttrs()->GetStr(0)) == "minus");
    auto* raw = context->GetRawTilingData();
    tiling.SaveToBuffer(raw->GetData(), raw->GetCapacity());
    raw->SetDataSize(tiling.GetDataSize());
    context->SetTilingKey(7);
    context->SetBlockDim(1);
    platform_ascendc::PlatformAscendC platform(context->GetPlatformInfo());
    context->GetWorkspaceSizes(1)[0] = platform.GetLibApiWorkSpaceSize() + 64;
    return ge::GRAPH_SUCCESS;
}
}
namespace ops {
class ScaleEach : public OpDef {
public:
    explicit ScaleEach(const char* name) : OpDef(name) {
        this->Input("xs").ParamType(DYNAMIC).DataType({ge::DT_INT32}).Format({ge::FORMAT_ND});
        this->Input("factor").ParamType(REQUIRED).ValueDepend(REQUIRED)
            .DataType({ge::DT_INT32}).Format({ge::FORMAT_ND});
        this->Output("ys").ParamType(DYNAMIC).DataType({ge::DT_INT32}).Format({ge::FORMAT_ND});
        this->Output("seen").ParamType(REQUIRED).DataType({ge::DT_INT32}).Format({ge::FORMAT_ND})
            .InitValue(5);
        this->Attr("sign").AttrType(OPTIONAL).String("plus");
        this->Attr("terms").AttrType(OPTIONAL).ListInt({});
        this->AICore().SetTiling(optiling::Tile);
        this->AICore().AddConfig("ascend910b");
    }
};
OP_ADD(ScaleEach);
}
""",
    "op_kernel/scale_each.cpp": """\
#include "kernel_operator.h"
using namespace AscendC;
extern "C" __global__ __aicore__ void scale_each(
    GM_ADDR xs, GM_ADDR factor, GM_ADDR ys, GM_ADDR seen, GM_ADDR workspace, GM_ADDR tiling) {
    GET_TILING_DATA(t, tiling);
    if (TILING_KEY_IS(7)) {
        ListTensorDesc in(xs), out(ys);
        for (int i = 0; i < t.extent.tensors; ++i) {
            for (int j = 0; j < t.extent.lengths[i]; ++j) {
                const int32_t product = in.GetDataPtr<int32_t>(i)[j] * t.factor;
                out.GetDataPtr<int32_t>(i)[j] = t.negate ? -product : product;
            }
        }
        ((__gm__ int32_t*)seen)[0] += t.extent.tensors;
    }
}
""",
}


@pytest.fixture
def shift(tmp_path_factory, monkeypatch):
    """Its folder, which every test shares, so leave it as it is."""
    share_the_cache(tmp_path_factory, monkeypatch)
    return written_once(tmp_path_factory, "shift", SHIFT) / "math/shift"


@pytest.fixture
def scale_each(tmp_path_factory, monkeypatch):
    share_the_cache(tmp_path_factory, monkeypatch)
    return written_once(tmp_path_factory, "scale_each", SCALE_EACH)
