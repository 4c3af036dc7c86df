// What shape inference and tiling are called with.
#pragma once

#include <cstring>

#include "host/tensors.h"

namespace fe {
class PlatFormInfos;
}

namespace opkit {
// The caller's place, as a default argument.
struct Place {
    Place(const char* file = __builtin_FILE(), int line = __builtin_LINE())
        : file(file), line(line) {}
    const char* file;
    int line;
};

// The host puts this many bytes in the tiling buffer. `type` holds their struct's name, if any.
void NoteTilingData(const char* type, size_t size, Place place);

template <class T>
const char* NameOf() {
    return __PRETTY_FUNCTION__;
}
}  // namespace opkit

namespace gert {
struct AnchorInstanceInfo {
    size_t GetInstanceStart() const { return start; }
    size_t GetInstanceNum() const { return count; }
    size_t start, count;
};

// The inputs or the outputs. A plain index counts tensors, so an absent optional input takes none
// and a list takes several. An IR index counts the ports of the OpDef.
struct Side {
    Tensor* At(size_t index) const;
    Tensor* At(size_t port, size_t position) const;
    const AnchorInstanceInfo* Port(size_t port) const;
    std::vector<Tensor> tensors;
    std::vector<AnchorInstanceInfo> ports;
};

struct ComputeNodeInfo {
    const char* GetNodeType() const { return type; }
    const char* GetNodeName() const { return type; }
    const RuntimeAttrs* GetAttrs() const { return &attributes; }
    size_t GetInputsNum() const { return inputs.tensors.size(); }
    size_t GetOutputsNum() const { return outputs.tensors.size(); }
    size_t GetIrInputsNum() const { return inputs.ports.size(); }
    size_t GetIrOutputsNum() const { return outputs.ports.size(); }
    const AnchorInstanceInfo* GetInputInstanceInfo(size_t port) const { return inputs.Port(port); }
    const AnchorInstanceInfo* GetOutputInstanceInfo(size_t port) const {
        return outputs.Port(port);
    }
    const CompileTimeTensorDesc* GetInputTdInfo(size_t index) const { return inputs.At(index); }
    const CompileTimeTensorDesc* GetOutputTdInfo(size_t index) const { return outputs.At(index); }
    const char* type;
    Side inputs, outputs;
    RuntimeAttrs attributes;
};

// The four ways to name an input, each giving `result` of the Tensor* named `tensor`.
#define OPKIT_INPUT_GETTERS(Type, What, result)                                               \
    Type GetInput##What(size_t index) const { return What##Of(node_->inputs.At(index)); }     \
    Type GetRequiredInput##What(size_t port) const { return GetDynamicInput##What(port, 0); } \
    Type GetOptionalInput##What(size_t port) const { return GetDynamicInput##What(port, 0); } \
    Type GetDynamicInput##What(size_t port, size_t position) const {                          \
        return What##Of(node_->inputs.At(port, position));                                    \
    }                                                                                         \
    static Type What##Of(const Tensor* tensor) { return result; }

class ExtendedKernelContext {
public:
    explicit ExtendedKernelContext(ComputeNodeInfo* node) : node_(node) {}
    const char* GetNodeType() const { return node_->type; }
    const char* GetNodeName() const { return node_->type; }
    const ComputeNodeInfo* GetComputeNodeInfo() const { return node_; }
    const RuntimeAttrs* GetAttrs() const { return &node_->attributes; }
    size_t GetComputeNodeInputNum() const { return node_->GetInputsNum(); }
    size_t GetComputeNodeOutputNum() const { return node_->GetOutputsNum(); }
    const AnchorInstanceInfo* GetIrInputInstanceInfo(size_t port) const {
        return node_->inputs.Port(port);
    }
    const AnchorInstanceInfo* GetIrOutputInstanceInfo(size_t port) const {
        return node_->outputs.Port(port);
    }
    const CompileTimeTensorDesc* GetOutputDesc(size_t index) const {
        return node_->outputs.At(index);
    }
    OPKIT_INPUT_GETTERS(const CompileTimeTensorDesc*, Desc, tensor)
    OPKIT_INPUT_GETTERS(const Tensor*, Tensor, tensor)

protected:
    ComputeNodeInfo* node_;
};

struct InferShapeContext : ExtendedKernelContext {
    using ExtendedKernelContext::ExtendedKernelContext;
    OPKIT_INPUT_GETTERS(const Shape*, Shape, tensor ? &tensor->GetOriginShape() : nullptr)
    Shape* GetOutputShape(size_t index);
};

// These two are for graphs. Functions that take them are compiled, and never called.
struct InferDataTypeContext : ExtendedKernelContext {
    OPKIT_INPUT_GETTERS(ge::DataType, DataType, tensor ? tensor->dtype : ge::DT_UNDEFINED)
    ge::DataType GetOutputDataType(size_t index) const;
    ge::graphStatus SetOutputDataType(size_t index, ge::DataType type);
};

struct InferShapeRangeContext : ExtendedKernelContext {
    const Range<Shape>* GetInputShapeRange(size_t index) const;
    const Range<Shape>* GetOptionalInputShapeRange(size_t port) const;
    Range<Shape>* GetOutputShapeRange(size_t index);
};

struct TilingParseContext : ExtendedKernelContext {
    using ExtendedKernelContext::ExtendedKernelContext;
    fe::PlatFormInfos* GetPlatformInfo() const;
    const char* GetCompiledJson() const { return "{}"; }
    template <class T>
    T* GetCompiledInfo() {
        return static_cast<T*>(compile_info);
    }
    void* compile_info = nullptr;
};

struct TilingData {
    size_t GetCapacity() const;
    size_t GetDataSize() const { return size; }
    void SetDataSize(size_t bytes, opkit::Place place = {});
    void* GetData() const { return data; }
    void* Expand(size_t bytes, opkit::Place place = {});
    template <class T>
    ge::graphStatus Append(const T* items, size_t count, opkit::Place place = {}) {
        std::memcpy(Expand(count * sizeof(T), place), items, count * sizeof(T));
        return ge::GRAPH_SUCCESS;
    }
    template <class T>
    ge::graphStatus Append(const T& item, opkit::Place place = {}) {
        return Append(&item, 1, place);
    }
    char* data;
    size_t capacity, size;
};

class TilingContext : public ExtendedKernelContext {
public:
    using ExtendedKernelContext::ExtendedKernelContext;
    OPKIT_INPUT_GETTERS(const StorageShape*, Shape, tensor ? &tensor->shape : nullptr)
    const StorageShape* GetOutputShape(size_t index) const {
        return ShapeOf(node_->outputs.At(index));
    }
    bool InputIsView(size_t) const { return false; }
    const Stride* GetInputStride(size_t) const { return nullptr; }
    fe::PlatFormInfos* GetPlatformInfo() const;
    int32_t GetDeterministic() const { return 0; }
    int32_t GetDeterministicLevel() const { return 0; }
    template <class T = void>
    const T* GetCompileInfo() const {
        return static_cast<const T*>(plan.compile_info);
    }

    TilingData* GetRawTilingData() { return &plan.data; }
    template <class T>
    T* GetTilingData(opkit::Place place = {}) {
        opkit::NoteTilingData(opkit::NameOf<T>(), plan.data.size = sizeof(T), place);
        return reinterpret_cast<T*>(plan.data.data);
    }
    size_t* GetWorkspaceSizes(size_t count);
    size_t GetWorkspaceNum() const { return plan.workspace_count; }
    ge::graphStatus SetTilingKey(uint64_t key, opkit::Place place = {});
    ge::graphStatus SetBlockDim(uint32_t cores, opkit::Place place = {});
    ge::graphStatus SetSimdNumBlocks(uint32_t cores, opkit::Place place = {}) {
        return SetBlockDim(cores, place);
    }
    uint64_t GetTilingKey() const { return plan.key; }
    uint32_t GetBlockDim() const { return plan.cores; }
    uint32_t GetSimdNumBlocks() const { return plan.cores; }
    ge::graphStatus SetNeedAtomic(bool needed) {
        return plan.needs_atomic = needed, ge::GRAPH_SUCCESS;
    }
    // The model runs all of a launch's cores together, and gives each the whole of UB.
    ge::graphStatus SetScheduleMode(uint32_t) { return ge::GRAPH_SUCCESS; }
    ge::graphStatus SetLocalMemorySize(uint32_t) { return ge::GRAPH_SUCCESS; }
    ge::graphStatus SetDynUBufSize(uint32_t) { return ge::GRAPH_SUCCESS; }

    struct {
        const void* compile_info;
        TilingData data;
        uint64_t key;
        uint32_t cores;
        bool needs_atomic;
        size_t workspace_count, workspaces[16];
    } plan{};
};
#undef OPKIT_INPUT_GETTERS
}  // namespace gert
