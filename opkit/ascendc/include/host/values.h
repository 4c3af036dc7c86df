// The integers that a value-dependent input holds.
#pragma once

namespace opkit {
// False if it holds something else, or its values are not at hand.
inline bool ReadIntegers(const gert::Tensor* tensor, std::vector<int64_t>& values) {
    if (!tensor || !tensor->data) return false;
    auto read = [&](auto* first) {
        return values.assign(first, first + tensor->GetShapeSize()), true;
    };
    if (tensor->dtype == ge::DT_INT32) return read(tensor->GetData<int32_t>());
    if (tensor->dtype == ge::DT_UINT32) return read(tensor->GetData<uint32_t>());
    const bool is_wide = tensor->dtype == ge::DT_INT64 || tensor->dtype == ge::DT_UINT64;
    return is_wide && read(tensor->GetData<int64_t>());
}
}  // namespace opkit

namespace Ops::Base {
using namespace ge;  // hosts rely on this

template <class Context, class T>
bool GetConstInt(const Context* context, int64_t index, T& value) {
    std::vector<int64_t> values;
    if (!opkit::ReadIntegers(context->GetInputTensor(index), values) || values.empty())
        return false;
    return value = static_cast<T>(values[0]), true;
}

template <class Context>
bool GetConstIntToShape(const Context* context, int64_t index, gert::Shape& shape) {
    std::vector<int64_t> values;
    if (!opkit::ReadIntegers(context->GetInputTensor(index), values)) return false;
    shape.SetScalar();
    for (int64_t extent : values) shape.AppendDim(extent);
    return true;
}
}  // namespace Ops::Base
