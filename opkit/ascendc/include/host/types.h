// Statuses, dtypes and formats.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "host_codes.h"  // OPKIT_DTYPES and OPKIT_FORMATS, written from opkit's own tables

namespace ge {
using char_t = char;
using float32_t = float;
using float64_t = double;
using graphStatus = uint32_t;
using Status = uint32_t;

constexpr graphStatus GRAPH_SUCCESS = 0, SUCCESS = 0;
constexpr graphStatus GRAPH_FAILED = 0xFFFFFFFF, FAILED = 0xFFFFFFFF;
constexpr graphStatus GRAPH_PARAM_INVALID = 50331649, GRAPH_PARAM_OUT_OF_RANGE = 50331644;
constexpr graphStatus GRAPH_NULL_PTR = 50331538, GRAPH_MEMSET_FAILED = 50331536;
constexpr int64_t UNKNOWN_DIM = -1, UNKNOWN_DIM_NUM = -2;
constexpr int32_t kDataTypeSizeBitOffset = 1000;

#define OPKIT_ENUMERATOR(name, code, ...) name = code,
enum DataType { OPKIT_DTYPES(OPKIT_ENUMERATOR) DT_MAX };
enum Format { OPKIT_FORMATS(OPKIT_ENUMERATOR) FORMAT_END, FORMAT_MAX = 0xff };
#undef OPKIT_ENUMERATOR

// Bytes, or for a type that is smaller than a byte, kDataTypeSizeBitOffset plus its bits.
int GetSizeByDataType(DataType type);
int64_t GetSizeInBytes(int64_t count, DataType type);
inline int32_t GetPrimaryFormat(int32_t format) { return format & 0xff; }
inline int32_t GetSubFormat(int32_t format) { return format >> 8 & 0xffff; }

class AscendString {
public:
    AscendString(const char* text = "") : text_(text) {}
    const char* GetString() const { return text_.c_str(); }
    size_t GetLength() const { return text_.size(); }
    bool operator==(const AscendString& other) const { return text_ == other.text_; }

private:
    std::string text_;
};

struct TypeUtils {
    static bool GetDataTypeLength(DataType type, uint32_t& length);
    static std::string DataTypeToSerialString(DataType type);
    static std::string FormatToSerialString(Format format);
    static AscendString DataTypeToAscendString(DataType type);
    static AscendString FormatToAscendString(Format format);
};

// The graph's shape, which the tiling helpers of the high-level API take.
class Shape {
public:
    Shape() = default;
    explicit Shape(const std::vector<int64_t>& dims) : dims_(dims) {}
    size_t GetDimNum() const { return dims_.size(); }
    int64_t GetDim(size_t axis) const { return axis < dims_.size() ? dims_[axis] : 0; }
    std::vector<int64_t> GetDims() const { return dims_; }
    int64_t GetShapeSize() const;

private:
    std::vector<int64_t> dims_;
};
}  // namespace ge

#define OPKIT_C_ENUMERATOR(name, code, ...) C_##name = code,
enum C_DataType { OPKIT_DTYPES(OPKIT_C_ENUMERATOR) };
enum C_Format { OPKIT_FORMATS(OPKIT_C_ENUMERATOR) };
#undef OPKIT_C_ENUMERATOR
