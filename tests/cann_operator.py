"""A small CANN operator of our own, y = clamp(x + bias, limit), in which everything agrees.

`FILES` is a whole repository. The operator lies in `FOLDER`.
"""

import json

NAME = "soft_cap"
FOLDER = "activation/soft_cap"

_DEFINITION = """\
#include "register/op_def_registry.h"

namespace ops {
static const std::vector<ge::DataType> DTYPES = {ge::DT_FLOAT16, ge::DT_FLOAT};

class SoftCap : public OpDef {
public:
    explicit SoftCap(const char* name) : OpDef(name)
    {
        this->Input("x").ParamType(REQUIRED).DataType(DTYPES).FormatList({ge::FORMAT_ND});
        this->Input("bias").ParamType(OPTIONAL).DataType(DTYPES);
        this->Output("y").ParamType(REQUIRED).DataType({ge::DT_FLOAT16, ge::DT_FLOAT});
        this->Attr("limit").AttrType(OPTIONAL).Float(30.0);
        this->Attr("axis").AttrType(OPTIONAL).Int(-1);
        this->AICore().AddConfig("ascend910b");
    }
};

OP_ADD(SoftCap);
}
"""

_TILING = """\
#include "register/op_impl_registry.h"
#include "../op_kernel/soft_cap_tiling_data.h"

namespace optiling {
constexpr size_t X_INDEX = 0;
constexpr size_t BIAS_INDEX = 1;
constexpr size_t LIMIT_INDEX = 0;
constexpr size_t AXIS_INDEX = 1;

static ge::graphStatus SoftCapTiling(gert::TilingContext* context)
{
    auto* data = context->GetTilingData<SoftCapTilingData>();
    data->total = context->GetInputShape(X_INDEX)->GetStorageShape().GetShapeSize();
    data->limit = *context->GetAttrs()->GetAttrPointer<float>(LIMIT_INDEX);
    data->axis = *context->GetAttrs()->GetAttrPointer<int64_t>(AXIS_INDEX);
    if (context->GetOptionalInputShape(BIAS_INDEX) == nullptr) {
        context->SetTilingKey(1);
    } else {
        context->SetTilingKey(2);
    }
    context->SetBlockDim(1);
    return ge::GRAPH_SUCCESS;
}

IMPL_OP_OPTILING(SoftCap).Tiling(SoftCapTiling);
}
"""

_TILING_DATA = """\
#pragma once

struct SoftCapTilingData {
    int64_t total;
    int64_t axis;
    float limit;
};
"""

_KERNEL = """\
#include "kernel_operator.h"
#include "soft_cap_tiling_data.h"

template <bool WithBias>
__aicore__ void Cap(GM_ADDR x, GM_ADDR bias, GM_ADDR y, const SoftCapTilingData& data) {}

extern "C" __global__ __aicore__ void soft_cap(
    GM_ADDR x, GM_ADDR bias, GM_ADDR y, GM_ADDR workspace, GM_ADDR tiling)
{
    REGISTER_TILING_DEFAULT(SoftCapTilingData);
    GET_TILING_DATA(data, tiling);
    if (TILING_KEY_IS(1)) {
        Cap<false>(x, bias, y, data);
    } else if (TILING_KEY_IS(2)) {
        Cap<true>(x, bias, y, data);
    }
}
"""

_PROTOTYPE = """\
#include "graph/operator_reg.h"

namespace ge {
REG_OP(SoftCap)
    .INPUT(x, TensorType::FloatingDataType())
    .OPTIONAL_INPUT(bias, TensorType({DT_FLOAT16, DT_FLOAT}))
    .OUTPUT(y, TensorType({DT_FLOAT16, DT_FLOAT}))
    .ATTR(limit, Float, 30.0f)
    .ATTR(axis, Int, -1)
    .OP_END_FACTORY_REG(SoftCap)
}
"""

_BINARY = """\
{
  "op_type": "SoftCap",
  "op_list": [
    {
      "bin_filename": "SoftCap_half",
      "simplified_key": "diy,1/1/1",
      "inputs": [
        {"name": "x", "index": 0, "dtype": "float16", "format": "ND", "paramType": "required"},
        {"name": "bias", "index": 1, "dtype": "float16", "format": "ND", "paramType": "optional"}
      ],
      "outputs": [
        {"name": "y", "index": 0, "dtype": "float16", "format": "ND", "paramType": "required"}
      ],
      "attrs": [{"name": "limit", "dtype": "float"}, {"name": "axis", "dtype": "int"}]
    },
    {
      "bin_filename": "SoftCap_single",
      "simplified_key": "diy,0/0/0",
      "inputs": [
        {"name": "x", "index": 0, "dtype": "float32", "format": "ND", "paramType": "required"},
        {"name": "bias", "index": 1, "dtype": "float32", "format": "ND", "paramType": "optional"}
      ],
      "outputs": [
        {"name": "y", "index": 0, "dtype": "float32", "format": "ND", "paramType": "required"}
      ],
      "attrs": [
        {"name": "limit", "dtype": "float", "value": null},
        {"name": "axis", "dtype": "int", "value": null}
      ]
    }
  ]
}
"""

_README = """\
# SoftCap

| 产品 | 是否支持 |
| --- | :-: |
| Atlas A2 训练系列产品 | √ |
| Ascend 950PR | × |

| 参数名 | 输入/输出/属性 | 描述 | 数据类型 | 数据格式 |
| --- | --- | --- | --- | --- |
| x | 输入 | values | FLOAT16、FLOAT | ND |
| bias | 可选输入 | added first | FLOAT16、FLOAT | ND |
| limit | 属性 | the cap | FLOAT | - |
| axis | 属性 | of the bias | INT64 | - |
| y | 输出 | capped values | FLOAT16、FLOAT | ND |
"""

_BUILD_ENTRY = {"name": "SoftCap", "compute_units": ["ascend910b"], "auto_sync": True}

FILES = {
    "CMakeLists.txt": 'set(ASCEND_ALL_COMPUTE_UNIT "ascend310p;ascend910b;ascend950")\n',
    "scripts/kernel/binary_config/ascendc_config.json": f"[\n  {json.dumps(_BUILD_ENTRY)}\n]\n",
    f"{FOLDER}/CMakeLists.txt": "add_modules_sources(OPTYPE soft_cap ACLNNTYPE aclnn)\n",
    f"{FOLDER}/README.md": _README,
    f"{FOLDER}/op_graph/soft_cap_proto.h": _PROTOTYPE,
    f"{FOLDER}/op_host/soft_cap_def.cpp": _DEFINITION,
    f"{FOLDER}/op_host/soft_cap_tiling.cpp": _TILING,
    f"{FOLDER}/op_host/config/ascend910b/soft_cap_binary.json": _BINARY,
    f"{FOLDER}/op_host/config/ascend910b/soft_cap_simplified_key.ini": "[SoftCap]\ndefault=0\n",
    f"{FOLDER}/op_kernel/soft_cap.cpp": _KERNEL,
    f"{FOLDER}/op_kernel/soft_cap_tiling_data.h": _TILING_DATA,
}
