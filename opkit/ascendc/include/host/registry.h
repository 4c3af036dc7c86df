// IMPL_OP and its kin. What is registered for graphs alone is accepted and dropped.
#pragma once

#include <set>

#include "host/contexts.h"

namespace opkit {
using InferFunction = ge::graphStatus (*)(gert::InferShapeContext*);
using TilingFunction = ge::graphStatus (*)(gert::TilingContext*);
using ParseFunction = ge::graphStatus (*)(gert::TilingParseContext*);

struct Implementation {
    InferFunction infer;
    TilingFunction tiling;
    ParseFunction parse;
    void* (*new_compile_info)();
    Place infer_place, tiling_place;
    std::set<int> value_inputs;
};
}  // namespace opkit

namespace gert {
enum class TilingPlacement { TILING_ON_HOST, TILING_ON_AICPU };

class OpImplRegisterV2 {
    using Self = OpImplRegisterV2&;

public:
    explicit OpImplRegisterV2(const char* type);
    Self InferShape(opkit::InferFunction function, opkit::Place place = {});
    Self Tiling(opkit::TilingFunction function, size_t = 0, opkit::Place place = {});
    template <class CompileInfo>
    Self TilingParse(opkit::ParseFunction function) {
        entry_->parse = function;
        entry_->new_compile_info = []() -> void* { return new CompileInfo(); };
        return *this;
    }
    Self InputsDataDependency(std::initializer_list<int32_t> ports);
    Self TilingInputsDataDependency(std::initializer_list<int32_t> ports,
                                    std::initializer_list<TilingPlacement> = {}) {
        return InputsDataDependency(ports);
    }
    Self InferDataType(ge::graphStatus (*)(InferDataTypeContext*)) { return *this; }
    Self InferShapeRange(ge::graphStatus (*)(InferShapeRangeContext*)) { return *this; }
    Self InferOutDataTypeSameWithFirstInput() { return *this; }
    Self OutputShapeDependOnCompute(std::initializer_list<int32_t>) { return *this; }
    Self GenSimplifiedKey(ge::graphStatus (*)(TilingContext*, char*)) { return *this; }
    template <class... Value>
    Self PrivateAttr(const char*, Value...) {
        return *this;
    }

private:
    opkit::Implementation* entry_;
};
}  // namespace gert

#define OPKIT_PASTE(a, b) a##b
#define OPKIT_UNIQUE_AS(name, number) OPKIT_PASTE(name, number)
#define OPKIT_UNIQUE OPKIT_UNIQUE_AS(opkit_registration_, __COUNTER__)
#define IMPL_OP(type) static ::gert::OpImplRegisterV2 OPKIT_UNIQUE = ::gert::OpImplRegisterV2(#type)
#define IMPL_OP_OPTILING(type) IMPL_OP(type)
#define IMPL_OP_INFERSHAPE(type) IMPL_OP(type)
