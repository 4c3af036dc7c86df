// Which core this is, the workspace, and the calls that stop or print.
#pragma once

#include "kernel/tensors.h"

inline int64_t get_block_idx() { return opkit::core->index; }
inline int64_t get_block_num() { return opkit::core->count; }
inline uint8_t* GetSysWorkSpacePtr() { return opkit::core->system_workspace; }

namespace opkit {
template <int64_t (*read)()>
struct Register {
    operator int64_t() const { return read(); }
};
}  // namespace opkit
constexpr opkit::Register<get_block_idx> block_idx;
constexpr opkit::Register<get_block_num> block_num;

namespace AscendC {
using ::GetSysWorkSpacePtr;

inline int64_t GetBlockIdx() { return get_block_idx(); }
inline int64_t GetBlockNum() { return get_block_num(); }
inline int64_t GetSubBlockIdx() { return 0; }
inline int64_t GetSubBlockNum() { return 1; }
inline int64_t GetTaskRatio() { return 1; }
inline int64_t GetTaskRation() { return 1; }
constexpr int16_t GetDataBlockSizeInBytes() { return ONE_BLK_SIZE; }

// The launch has set it already, and the first setting stands.
inline void SetSysWorkspace(uint8_t*) {}
inline uint8_t* GetUserWorkspace(uint8_t*) { return GetSysWorkSpacePtr() + RESERVED_WORKSPACE; }

inline void InitSocState() { opkit::Call("reset_registers"); }
// Bit 48 of the control register is clear in saturating mode. No other bit is modelled.
template <int8_t first, int8_t last>
void SetCtrlSpr(int64_t value) {
    if (first != 48 || last != 48) opkit::Unsupported("SetCtrlSpr, except on bit 48");
    opkit::Call("saturate", !value);
}
template <int8_t first, int8_t last>
int64_t GetCtrlSpr() {
    if (first != 48 || last != 48) opkit::Unsupported("GetCtrlSpr, except on bit 48");
    return !*opkit::Call("is_saturating");
}

inline void Trap() { opkit::Call("trap"); }
inline int64_t GetSystemCycle() { return *opkit::Call("count_instructions"); }
inline void ICachePreLoad(int64_t) {}  // it bears on speed alone
}  // namespace AscendC

#define ascendc_assert(condition, ...) \
    ((condition) ? void() : void(::opkit::Call("fail", #condition)))
#define assert ascendc_assert

namespace opkit {
template <typename T>
auto Printable(T value) {
    if constexpr (AscendC::SupportType<T, half, bfloat16_t>()) {
        return static_cast<double>(value);
    } else {
        return value;
    }
}
}  // namespace opkit

namespace AscendC {
template <typename... Arguments>
void printf(const char* format, Arguments... arguments) {
    __builtin_printf(format, opkit::Printable(arguments)...);
}
template <typename... Arguments>
void PRINTF(const char* format, Arguments... arguments) {
    AscendC::printf(format, arguments...);
}
// Looking is not an access.
template <template <typename> class Tensor, typename T>
[[gnu::no_sanitize_thread]] void DumpTensor(const Tensor<T>& tensor, uint32_t label,
                                            uint32_t elements) {
    AscendC::printf("DumpTensor %u, core %ld:", label, GetBlockIdx());
    for (uint32_t i = 0; i < elements; ++i) {
        const T value = *(const T*)tensor.GetPhyAddr(i);
        AscendC::printf(" %.10g", double(value));
    }
    AscendC::printf("\n");
}
}  // namespace AscendC

#define PRELOAD(...) ((void)0)  // it bears on speed alone
