// Tiling keys and tiling data. Each build is for one key, which TILING_KEY_VAR gives.
#pragma once

#include "kernel/bridge.h"

namespace opkit {
// Copies tiling data. Bytes that the host did not write are poison.
void Fetch(void* to, size_t size, const uint8_t* tiling, size_t offset);
}  // namespace opkit

#define TILING_KEY_IS(...) (TILING_KEY_VAR == (__VA_ARGS__))
#define TILING_KEY_LIST(...) (::opkit::IsAmong(TILING_KEY_VAR, __VA_ARGS__))

namespace opkit {
template <typename... Keys>
constexpr bool IsAmong(uint64_t key, Keys... keys) {
    return ((key == static_cast<uint64_t>(keys)) || ...);
}
}  // namespace opkit

#define GET_TILING_DATA_WITH_STRUCT(type, name, tiling) \
    type name;                                          \
    ::opkit::Fetch(&name, sizeof name, tiling, 0);
#define GET_TILING_DATA(name, tiling) GET_TILING_DATA_WITH_STRUCT(OPKIT_TILING_STRUCT, name, tiling)
#define GET_TILING_DATA_PTR_WITH_STRUCT(type, name, tiling) \
    GET_TILING_DATA_WITH_STRUCT(type, name##_copy, tiling) const type* name = &name##_copy;
#define GET_TILING_DATA_MEMBER(type, member, name, tiling) \
    decltype(type::member) name;                           \
    ::opkit::Fetch(&name, sizeof name, tiling, offsetof(type, member));
#define __tiling_data_ptr__

enum KernelMetaType {
    KERNEL_TYPE_AIV_ONLY,
    KERNEL_TYPE_AIC_ONLY,
    KERNEL_TYPE_MIX_AIV_1_0,
    KERNEL_TYPE_MIX_AIC_1_0,
    KERNEL_TYPE_MIX_AIC_1_1,
    KERNEL_TYPE_MIX_AIC_1_2,
    KERNEL_TYPE_AICORE,
    KERNEL_TYPE_VECTORCORE,
    KERNEL_TYPE_MIX_AICORE,
    KERNEL_TYPE_MIX_VECTOR_CORE
};

namespace opkit {
inline void RequireCores(KernelMetaType type) {
    if (type == KERNEL_TYPE_MIX_AIC_1_1 || type == KERNEL_TYPE_MIX_AIC_1_2) {
        Unsupported("a kernel that uses both cube and vector cores");
    }
    const bool is_for_cube = type == KERNEL_TYPE_AIC_ONLY || type == KERNEL_TYPE_MIX_AIC_1_0;
    if (is_for_cube && g_coreType != AscendC::AIC) {
        Unsupported("a cube kernel whose KERNEL_TASK_TYPE it could not read");
    }
}
}  // namespace opkit

#define KERNEL_TASK_TYPE_DEFAULT(type) ::opkit::RequireCores(type);
#define KERNEL_TASK_TYPE(key, type) \
    if (TILING_KEY_IS(key)) ::opkit::RequireCores(type);

// opkit reads these from the source, as the vendor's build does.
#define REGISTER_TILING_DEFAULT(...) using OpkitDefaultTiling = __VA_ARGS__;
#define REGISTER_TILING_FOR_TILINGKEY(...)
#define REGISTER_NONE_TILING
#define ASCENDC_TPL_ARGS_DECL(...)
#define ASCENDC_TPL_SEL(...)
