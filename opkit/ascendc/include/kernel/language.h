// What the vendor's compiler adds to C++: qualifiers, scalar types, pipes and events.
#pragma once

#include <stddef.h>
#include <stdint.h>

#include <cstddef>
#include <cstdint>
#include <limits>
#include <type_traits>

#define __global__
#define __aicore__
#define __host_aicore__
#define __vector__
#define __gm__
#define __ubuf__
#define __cbuf__
#define __ca__
#define __cb__
#define __cc__
#define __local_mem__
#define __forceinline__ inline
#define __inout_pipe__(...)
#define __in_pipe__(...)
#define __out_pipe__(...)
#define __sync_alias__
#define GM_ADDR uint8_t*
#define likely(...) (!!(__VA_ARGS__))
#define unlikely(...) (!!(__VA_ARGS__))

#if !defined(__FLT16_MAX__) || defined(__clang__)
#error "kernels need g++ 12 or later, for its _Float16 and its hooks on loads and stores"
#endif
using half = _Float16;
using float16_t = half;
using float32_t = float;

// It converts as a built-in float type does, and rounds to nearest even.
struct bfloat16_t {
    uint16_t bits;

    bfloat16_t() = default;
    constexpr bfloat16_t(float value) : bits(Round(__builtin_bit_cast(uint32_t, value))) {}
    constexpr operator float() const { return __builtin_bit_cast(float, uint32_t{bits} << 16); }
    constexpr bfloat16_t& operator+=(float other) { return *this = *this + other; }
    constexpr bfloat16_t& operator-=(float other) { return *this = *this - other; }
    constexpr bfloat16_t& operator*=(float other) { return *this = *this * other; }
    constexpr bfloat16_t& operator/=(float other) { return *this = *this / other; }

private:
    static constexpr uint16_t Round(uint32_t wide) {
        const bool is_nan = (wide & 0x7FFFFFFF) > 0x7F800000;
        return is_nan ? wide >> 16 | 0x40 : (wide + 0x7FFF + (wide >> 16 & 1)) >> 16;
    }
};
#define __bf16 bfloat16_t

// These can be moved and taken apart, and no instruction computes on them.
struct complex32 {
    half real, imag;
};
struct complex64 {
    float real, imag;
};

// In the order of opkit.device.pipes.Pipe.
enum pipe_t { PIPE_S, PIPE_V, PIPE_MTE2, PIPE_MTE3, PIPE_MTE1, PIPE_M, PIPE_FIX, PIPE_ALL };
enum event_t : int {
    EVENT_ID0,
    EVENT_ID1,
    EVENT_ID2,
    EVENT_ID3,
    EVENT_ID4,
    EVENT_ID5,
    EVENT_ID6,
    EVENT_ID7
};

namespace AscendC {
struct int4b_t {
    uint8_t bits;

    int4b_t() = default;
    constexpr int4b_t(int value) : bits(value & 15) {}
    constexpr operator int() const { return (bits ^ 8) - 8; }
};

constexpr int32_t MIX = 0, AIC = 1, AIV = 2;
}  // namespace AscendC

#ifdef __DAV_CUBE__
constexpr int32_t g_coreType = AscendC::AIC;
#else
constexpr int32_t g_coreType = AscendC::AIV;
#endif
#define ASCEND_IS_AIV constexpr(g_coreType == AscendC::AIV)
#define ASCEND_IS_AIC constexpr(g_coreType == AscendC::AIC)
#define ASCEND_IS_NOT_AIV ASCEND_IS_AIC
#define ASCEND_IS_NOT_AIC ASCEND_IS_AIV

// A release build for the device leaves these out, with their arguments.
#define ASSERT(...)
#define ASCENDC_ASSERT(...)
#define ASCENDC_DEBUG_ASSERT(...)
#define KERNEL_LOG(...)
