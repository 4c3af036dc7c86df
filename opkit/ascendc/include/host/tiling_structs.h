// Structs that are declared with the field macros. Each records its layout as it is constructed,
// and the kernel's plain struct is written from that.
#pragma once

#include <memory>

#include "host/registry.h"

namespace opkit {
template <class T>
constexpr const char* kKind = std::is_same_v<T, bool>       ? "bool"
                              : std::is_floating_point_v<T> ? "float"
                              : std::is_signed_v<T>         ? "int"
                                                            : "uint";

struct StructField {
    const char* name;
    const char* type;  // a kKind, or a struct's name
    size_t size;       // of one element; 0 for a struct
    long length;       // -1 unless it is an array
};
}  // namespace opkit

namespace optiling {
class TilingDef {
public:
    size_t GetDataSize() const { return size_; }
    const char* GetTilingClassName() const { return name_; }
    void SaveToBuffer(void* buffer, size_t capacity, opkit::Place place = {}) const;
    void SetDataPtr(void* buffer);

protected:
    // Each of these gives the field's offset.
    size_t opkit_field(opkit::StructField field);
    size_t opkit_nest(const char* name, TilingDef& member);
    void opkit_finish(const char* name, void* buffer, opkit::Place place = {});
    template <class T>
    T* opkit_at(size_t offset) const {
        return reinterpret_cast<T*>(data_ + offset);
    }

private:
    const char* name_;
    size_t size_ = 0;
    char* data_;
    std::shared_ptr<char> own_;
    std::vector<opkit::StructField> fields_;
    std::vector<std::pair<ptrdiff_t, size_t>> nested_;  // in this object, and in the data
};
}  // namespace optiling

namespace opkit {
bool RegisterStruct(const char* owner, const char* (*construct)());
}

// clang-format off
#define BEGIN_TILING_DATA_DEF(Name)                                                              \
    class Name : public ::optiling::TilingDef {                                                  \
    public:                                                                                      \
        Name() { opkit_finish(#Name, nullptr); }                                                 \
        explicit Name(void* buffer) { opkit_finish(#Name, buffer); }

#define TILING_DATA_FIELD_DEF(Type, name)                                                        \
        void set_##name(Type value) { *opkit_at<Type>(name##_offset_) = value; }                 \
        Type get_##name() const { return *opkit_at<Type>(name##_offset_); }                      \
        size_t name##_offset_ = opkit_field({#name, ::opkit::kKind<Type>, sizeof(Type), -1});

#define TILING_DATA_FIELD_DEF_ARR(Type, length, name)                                            \
        void set_##name(const Type* values) {                                                    \
            std::memmove(get_##name(), values, (length) * sizeof(Type));                         \
        }                                                                                        \
        Type* get_##name() const { return opkit_at<Type>(name##_offset_); }                      \
        size_t name##_offset_ = opkit_field({#name, ::opkit::kKind<Type>, sizeof(Type), length});

#define TILING_DATA_FIELD_DEF_STRUCT(Type, name)                                                 \
        Type name;                                                                               \
        size_t name##_offset_ = opkit_nest(#name, name);

#define END_TILING_DATA_DEF };
// clang-format on

#define REGISTER_TILING_DATA_CLASS(owner, Name) \
    static const bool OPKIT_UNIQUE =            \
        ::opkit::RegisterStruct(#owner, [] { return Name().GetTilingClassName(); });
