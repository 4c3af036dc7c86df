// Template keys, packed as the vendor's release build packs them: selections are not consulted.
#pragma once

#include "host/contexts.h"

namespace opkit {
struct KeyField {
    const char* name;
    unsigned bits;
    // Of a UINT field, which stores the position of its value: the form of the list, then the list.
    std::vector<uint64_t> declared;
};

uint64_t PackKey(const std::vector<KeyField>& fields, std::initializer_list<uint64_t> values,
                 Place place = {});
}  // namespace opkit

constexpr uint64_t INVALID_TILING_KEY = UINT64_MAX;

#define ASCENDC_TPL_ARGS_DECL(type, ...) \
    static const std::vector<::opkit::KeyField> opkit_key_fields { __VA_ARGS__ }
#define ASCENDC_TPL_UINT_DECL(name, bits, ...) \
    ::opkit::KeyField {                        \
        #name, bits, { __VA_ARGS__ }           \
    }
#define ASCENDC_TPL_BOOL_DECL(name, ...) ::opkit::KeyField{#name, 1}
#define ASCENDC_TPL_DTYPE_DECL(name, ...) ::opkit::KeyField{#name, 8}
#define ASCENDC_TPL_DATATYPE_DECL ASCENDC_TPL_DTYPE_DECL
#define ASCENDC_TPL_FORMAT_DECL ASCENDC_TPL_DTYPE_DECL
#define ASCENDC_TPL_KERNEL_TYPE_DECL ASCENDC_TPL_DTYPE_DECL
#define ASCENDC_TPL_SEL(...)

#define GET_TPL_TILING_KEY(...) ::opkit::PackKey(opkit_key_fields, {__VA_ARGS__})
#define ASCENDC_TPL_SEL_PARAM(context, ...) (context)->SetTilingKey(GET_TPL_TILING_KEY(__VA_ARGS__))
