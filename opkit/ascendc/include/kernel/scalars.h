// What the scalar unit computes, and its cache.
#pragma once

#include "kernel/vector.h"

template <typename T, typename U>
constexpr auto min(T a, U b) -> std::decay_t<decltype(a < b ? a : b)> {
    return a < b ? a : b;
}
template <typename T, typename U>
constexpr auto max(T a, U b) -> std::decay_t<decltype(a < b ? a : b)> {
    return a > b ? a : b;
}
template <typename T>
constexpr T abs(T value) {
    return value < 0 ? -value : value;
}
template <typename T>
auto sqrt(T value) {
    return static_cast<std::conditional_t<std::is_integral_v<T>, T, float>>(__builtin_sqrt(value));
}

namespace AscendC {
constexpr uint32_t DivCeil(uint32_t a, uint32_t b) { return (a + b - 1) / b; }
constexpr uint32_t AlignUp(uint32_t a, uint32_t b) { return DivCeil(a, b) * b; }
constexpr int32_t CeilDivision(int32_t a, int32_t b) { return b ? (a + b - 1) / b : 0; }
constexpr uint32_t Ceil(uint32_t a, uint32_t b) { return DivCeil(a, b); }

inline float ToFloat(const bfloat16_t& value) { return value; }
inline bfloat16_t ToBfloat16(const float& value) { return value; }
inline float Cast(const bfloat16_t& value) { return value; }
inline bfloat16_t Cast(const float& value) { return value; }

template <typename T, typename U, RoundMode rounding>
U Cast(T value) {
    return opkit::FromBits<U>(
        *opkit::Call("cast_scalar", value, opkit::Type<T>{}, opkit::Type<U>{}, rounding));
}
template <typename T, typename U, RoundMode rounding>
U ScalarCast(T value) {
    return Cast<T, U, rounding>(value);
}

template <int bit>
int64_t GetBitCount(uint64_t value) {
    return __builtin_popcountll(bit ? value : ~value);
}
template <int bit>
int64_t ScalarGetCountOfValue(uint64_t value) {
    return GetBitCount<bit>(value);
}
template <int bit>
int64_t GetSFFValue(uint64_t value) {
    return __builtin_ffsll(bit ? value : ~value) - 1;
}
template <int bit>
int64_t ScalarGetSFFValue(uint64_t value) {
    return GetSFFValue<bit>(value);
}
inline int64_t CountLeadingZero(uint64_t value) { return value ? __builtin_clzll(value) : 64; }
inline int64_t ScalarCountLeadingZero(uint64_t value) { return CountLeadingZero(value); }

enum class CacheLine : uint64_t { SINGLE_CACHE_LINE, ENTIRE_DATA_CACHE };
enum class DcciDst : uint64_t { CACHELINE_ALL, CACHELINE_UB, CACHELINE_OUT, CACHELINE_ATOMIC };

template <typename T, CacheLine lines, DcciDst = DcciDst::CACHELINE_ALL>
void DataCacheCleanAndInvalid(const GlobalTensor<T>& tensor) {
    if (lines == CacheLine::SINGLE_CACHE_LINE) {
        opkit::Call("flush", tensor);
    } else {
        opkit::Call("flush", nullptr);
    }
}
template <typename T>
void DataCachePreload(const GlobalTensor<uint64_t>&, T) {}  // it bears on speed alone
}  // namespace AscendC
