// SIMT on ascend950. A function's body runs natively, for one thread after another.
#pragma once

#include "kernel/registers.h"

#define __simt_vf__
#define __simt_callee__
#define __launch_bounds__(...)
#define LAUNCH_BOUND(...)

struct dim3 {
    constexpr dim3(uint32_t x = 1, uint32_t y = 1, uint32_t z = 1) : x(x), y(y), z(z) {}

    uint32_t x, y, z;
};
inline dim3 threadIdx, blockDim, blockIdx, gridDim;
constexpr int32_t warpSize = 32;

namespace opkit {
template <auto function, typename... Arguments>
void RunThreads(dim3 threads, Arguments&... arguments) {
    Call("start_threads", threads.x, threads.y, threads.z);
    blockDim = threads;
    blockIdx = dim3(core->index, 0, 0);
    gridDim = dim3(core->count);
    for (threadIdx.z = 0; threadIdx.z < threads.z; ++threadIdx.z) {
        for (threadIdx.y = 0; threadIdx.y < threads.y; ++threadIdx.y) {
            for (threadIdx.x = 0; threadIdx.x < threads.x; ++threadIdx.x) function(arguments...);
        }
    }
    Call("end_threads");
}

template <typename T>
using Doubled = std::conditional_t<sizeof(T) == 4, uint64_t, unsigned __int128>;
}  // namespace opkit

template <auto function, typename... Arguments>
void asc_vf_call(dim3 threads, Arguments&&... arguments) {
    opkit::RunThreads<function>(threads, arguments...);
}
// With no threads, it calls a function of the register API.
template <auto function, typename... Arguments,
          std::enable_if_t<std::is_invocable_v<decltype(function), Arguments&...>, int> = 0>
void asc_vf_call(Arguments&&... arguments) {
    opkit::Scope scope;
    function(arguments...);
}

namespace AscendC {
using ::asc_vf_call;

// Division by an invariant, after Granlund and Montgomery.
template <typename T>
void GetUintDivMagicAndShift(T& magic, T& shift, T divisor) {
    static_assert(SupportType<T, uint32_t, uint64_t>(), "division by magic of a signed type");
    using Wide = opkit::Doubled<T>;
    opkit::Call("check_divisor", divisor, opkit::Type<T>{});
    shift = divisor == 1 ? 0 : 64 - __builtin_clzll(divisor - 1);
    magic = (((Wide{1} << shift) - divisor) << 8 * sizeof(T)) / divisor + 1;
}

namespace Simt {
using Dim3 = dim3;

template <auto function, typename... Arguments>
void VF_CALL(dim3 threads, Arguments&&... arguments) {
    opkit::RunThreads<function>(threads, arguments...);
}
template <int32_t axis = 0>
uint32_t GetThreadIdx() {
    return axis == 0 ? threadIdx.x : axis == 1 ? threadIdx.y : threadIdx.z;
}
template <int32_t axis = 0>
uint32_t GetThreadNum() {
    return axis == 0 ? blockDim.x : axis == 1 ? blockDim.y : blockDim.z;
}
inline uint32_t GetBlockIdx() { return blockIdx.x; }
inline uint32_t GetBlockNum() { return gridDim.x; }

// The sum is as wide as T, so a dividend must leave the top bit clear.
template <typename T>
T UintDiv(T dividend, T magic, T shift) {
    const T high = opkit::Doubled<T>{dividend} * magic >> 8 * sizeof(T);
    return (high + dividend) >> shift;
}
}  // namespace Simt
}  // namespace AscendC
