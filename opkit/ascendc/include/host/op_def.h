// An OpDef. opkit reads what it declares from its text, so only its functions are kept here.
#pragma once

#define OPKIT_CHAINED(Class, method) \
    template <class... Arguments>    \
    Class& method(Arguments&&...) {  \
        return *this;                \
    }
#define OPKIT_LISTED(Class, method, Item) \
    Class& method(const std::vector<Item>&) { return *this; }

namespace ops {
enum Option { IGNORE, OPTIONAL, REQUIRED, DYNAMIC, VIRTUAL };
enum class FollowType { ALL, DTYPE, FORMAT, SHAPE };
enum class DependScope { ALL, TILING };

struct OpParamDef {
    OPKIT_LISTED(OpParamDef, DataType, ge::DataType)
    OPKIT_LISTED(OpParamDef, DataTypeList, ge::DataType)
    OPKIT_LISTED(OpParamDef, Format, ge::Format)
    OPKIT_LISTED(OpParamDef, FormatList, ge::Format)
    OPKIT_LISTED(OpParamDef, UnknownShapeFormat, ge::Format)
    OPKIT_CHAINED(OpParamDef, ParamType)
    OPKIT_CHAINED(OpParamDef, ValueDepend)
    OPKIT_CHAINED(OpParamDef, AutoContiguous)
    OPKIT_CHAINED(OpParamDef, IgnoreContiguous)
    OPKIT_CHAINED(OpParamDef, Scalar)
    OPKIT_CHAINED(OpParamDef, ScalarList)
    OPKIT_CHAINED(OpParamDef, To)
    OPKIT_CHAINED(OpParamDef, Follow)
    OPKIT_CHAINED(OpParamDef, InitValue)
    OPKIT_CHAINED(OpParamDef, OutputShapeDependOnCompute)
    OPKIT_CHAINED(OpParamDef, Version)
    OPKIT_CHAINED(OpParamDef, Comment)
};

struct OpAttrDef {
    OPKIT_CHAINED(OpAttrDef, AttrType)
    OPKIT_CHAINED(OpAttrDef, Bool)
    OPKIT_CHAINED(OpAttrDef, Int)
    OPKIT_CHAINED(OpAttrDef, Float)
    OPKIT_CHAINED(OpAttrDef, String)
    OPKIT_CHAINED(OpAttrDef, ListBool)
    OPKIT_CHAINED(OpAttrDef, ListInt)
    OPKIT_CHAINED(OpAttrDef, ListFloat)
    OPKIT_CHAINED(OpAttrDef, Version)
    OPKIT_CHAINED(OpAttrDef, Comment)
    OPKIT_LISTED(OpAttrDef, ListBool, bool)
    OPKIT_LISTED(OpAttrDef, ListInt, int64_t)
    OPKIT_LISTED(OpAttrDef, ListFloat, float)
};

struct OpPorts {
    OpParamDef& Input(const char*) { return port; }
    OpParamDef& Output(const char*) { return port; }
    OpParamDef port;
};

struct OpAICoreConfig : OpPorts {
    OpAICoreConfig(const char* = nullptr) {}
    OPKIT_CHAINED(OpAICoreConfig, DynamicCompileStaticFlag)
    OPKIT_CHAINED(OpAICoreConfig, DynamicFormatFlag)
    OPKIT_CHAINED(OpAICoreConfig, DynamicRankSupportFlag)
    OPKIT_CHAINED(OpAICoreConfig, DynamicShapeSupportFlag)
    OPKIT_CHAINED(OpAICoreConfig, NeedCheckSupportFlag)
    OPKIT_CHAINED(OpAICoreConfig, PrecisionReduceFlag)
    OPKIT_CHAINED(OpAICoreConfig, ExtendCfgInfo)
};

struct OpAICoreDef {
    OpAICoreDef& SetTiling(opkit::TilingFunction function, opkit::Place place = {}) {
        gert::OpImplRegisterV2(type).Tiling(function, 0, place);
        return *this;
    }
    OPKIT_CHAINED(OpAICoreDef, AddConfig)
    OPKIT_CHAINED(OpAICoreDef, SetCheckSupport)
    OPKIT_CHAINED(OpAICoreDef, SetOpSelectFormat)
    const char* type;
};

class OpDef : public OpPorts {
public:
    explicit OpDef(const char* type) : core_{type} {}
    OpAttrDef& Attr(const char*) { return attribute_; }
    OpAICoreDef& AICore() { return core_; }
    OpDef& SetInferShape(opkit::InferFunction function, opkit::Place place = {}) {
        gert::OpImplRegisterV2(core_.type).InferShape(function, place);
        return *this;
    }
    OPKIT_CHAINED(OpDef, SetInferDataType)
    OPKIT_CHAINED(OpDef, SetInferShapeRange)
    OPKIT_CHAINED(OpDef, Comment)

private:
    OpAttrDef attribute_;
    OpAICoreDef core_;
};
}  // namespace ops

#undef OPKIT_CHAINED
#undef OPKIT_LISTED
#define OP_ADD(type, ...) static type OPKIT_UNIQUE(#type)
