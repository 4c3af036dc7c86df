// Tensor lists. opkit/ascendc/kernel/arguments.py says how a list's descriptor is laid out.
#pragma once

#include "kernel/tensors.h"

namespace AscendC {
template <typename T>
class TensorDesc {
public:
    void SetShapeAddr(uint64_t* shape) { shape_ = shape; }
    uint64_t GetDim() const { return rank_; }
    uint64_t GetIndex() const { return index_; }
    uint64_t GetShape(uint32_t axis) const { return shape_[axis]; }
    T* GetDataPtr() const { return data_; }
    GlobalTensor<T> GetDataObj() const {
        uint64_t elements = 1;
        for (uint32_t axis = 0; axis < rank_; ++axis) elements *= shape_[axis];
        return {data_, elements};
    }

private:
    friend class ListTensorDesc;
    uint64_t rank_ = 0, index_ = 0;
    uint64_t* shape_ = nullptr;
    T* data_ = nullptr;
};

class ListTensorDesc {
public:
    ListTensorDesc() {}
    ListTensorDesc(void* list, uint32_t = 0, uint32_t = 0) { Init(list); }
    void Init(void* list, uint32_t = 0, uint32_t = 0) { words_ = static_cast<uint64_t*>(list); }

    uint32_t GetSize() const { return words_[1] >> 32; }
    template <typename T>
    T* GetDataPtr(uint32_t index) const {
        return reinterpret_cast<T*>(words_[words_[0] / 8 + index]);
    }
    template <typename T>
    void GetDesc(TensorDesc<T>& desc, uint32_t index) const {
        const uint64_t* entry = words_ + 1;
        for (uint32_t i = 0; i < index; ++i) entry += 1 + static_cast<uint32_t>(*entry);
        desc.rank_ = static_cast<uint32_t>(*entry);
        desc.index_ = index;
        desc.data_ = GetDataPtr<T>(index);
        for (uint32_t axis = 0; axis < desc.rank_; ++axis) desc.shape_[axis] = entry[1 + axis];
    }

private:
    const uint64_t* words_ = nullptr;
};
}  // namespace AscendC
