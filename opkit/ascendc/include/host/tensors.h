// Shapes, tensors and attributes, as host code sees them.
#pragma once

#include <algorithm>
#include <limits>

#include "host/types.h"

namespace gert {
class Shape {
public:
    static constexpr size_t kMaxDimNum = 25;
    static constexpr int64_t kInvalidDimValue = std::numeric_limits<int64_t>::min();

    Shape() = default;
    Shape(const std::initializer_list<int64_t>& dims);
    bool operator==(const Shape& other) const;
    bool operator!=(const Shape& other) const { return !(*this == other); }
    int64_t& operator[](size_t axis) { return dims_[axis]; }
    const int64_t& operator[](size_t axis) const { return dims_[axis]; }
    int64_t GetShapeSize() const;
    bool IsScalar() const { return rank_ == 0; }
    void SetScalar() { SetDimNum(0); }
    size_t GetDimNum() const { return rank_; }
    void SetDimNum(size_t rank) { rank_ = rank, untouched = false; }
    int64_t GetDim(size_t axis) const { return axis < kMaxDimNum ? dims_[axis] : kInvalidDimValue; }
    void SetDim(size_t axis, int64_t extent);
    Shape& AppendDim(int64_t extent);

    bool untouched = false;  // an output that inference has yet to write

private:
    size_t rank_ = 0;
    int64_t dims_[kMaxDimNum] = {};
};

class StorageShape {
public:
    StorageShape() = default;
    StorageShape(const std::initializer_list<int64_t>& origin,
                 const std::initializer_list<int64_t>& stored)
        : origin_(origin), stored_(stored) {}
    const Shape& GetShape() const { return origin_; }
    const Shape& GetOriginShape() const { return origin_; }
    const Shape& GetStorageShape() const { return stored_; }
    Shape& MutableShape() { return origin_; }
    Shape& MutableOriginShape() { return origin_; }
    Shape& MutableStorageShape() { return stored_; }
    bool operator==(const StorageShape& other) const {
        return origin_ == other.origin_ && stored_ == other.stored_;
    }
    bool operator!=(const StorageShape& other) const { return !(*this == other); }

private:
    Shape origin_, stored_;
};

struct StorageFormat {
    ge::Format GetOriginFormat() const { return origin; }
    ge::Format GetStorageFormat() const { return stored; }
    ge::Format origin, stored;
};

struct CompileTimeTensorDesc {
    ge::DataType GetDataType() const { return dtype; }
    const StorageFormat& GetFormat() const { return format; }
    ge::Format GetOriginFormat() const { return format.origin; }
    ge::Format GetStorageFormat() const { return format.stored; }
    ge::DataType dtype;
    StorageFormat format;
};

struct Tensor : CompileTimeTensorDesc {
    const StorageShape& GetShape() const { return shape; }
    const Shape& GetOriginShape() const { return shape.GetOriginShape(); }
    const Shape& GetStorageShape() const { return shape.GetStorageShape(); }
    int64_t GetShapeSize() const { return GetStorageShape().GetShapeSize(); }
    size_t GetSize() const { return ge::GetSizeInBytes(GetShapeSize(), dtype); }
    const void* GetAddr() const { return data; }
    template <class T>
    const T* GetData() const {
        return static_cast<const T*>(data);
    }
    StorageShape shape;
    const void* data;  // null unless the input is declared value-dependent
};

struct Stride : Shape {
    int64_t GetStride(size_t axis) const { return GetDim(axis); }
};

template <class T>
struct Range {
    T* GetMin() const { return least; }
    T* GetMax() const { return greatest; }
    void SetMin(T* value) { least = value; }
    void SetMax(T* value) { greatest = value; }
    T *least, *greatest;
};

// Python lays these out, in opkit/ascendc/host/bridge.py.
struct ContinuousVector {
    size_t GetSize() const { return size; }
    size_t GetCapacity() const { return size; }
    const void* GetData() const { return this + 1; }
    size_t size;
};

template <class T>
struct TypedContinuousVector : ContinuousVector {
    const T* GetData() const { return static_cast<const T*>(ContinuousVector::GetData()); }
};

struct RuntimeAttrs {
    template <class T>
    const T* GetAttrPointer(size_t index) const {
        return index < values.size() ? static_cast<const T*>(values[index]) : nullptr;
    }
    const int64_t* GetInt(size_t index) const { return GetAttrPointer<int64_t>(index); }
    const float* GetFloat(size_t index) const { return GetAttrPointer<float>(index); }
    const bool* GetBool(size_t index) const { return GetAttrPointer<bool>(index); }
    const char* GetStr(size_t index) const { return GetAttrPointer<char>(index); }
    auto GetListInt(size_t index) const {
        return GetAttrPointer<TypedContinuousVector<int64_t>>(index);
    }
    auto GetListFloat(size_t index) const {
        return GetAttrPointer<TypedContinuousVector<float>>(index);
    }
    size_t GetAttrNum() const { return values.size(); }
    std::vector<const void*> values;
};
}  // namespace gert
