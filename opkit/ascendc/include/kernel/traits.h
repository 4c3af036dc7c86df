// Ascend C's own names for type traits.
#pragma once

#include "kernel/language.h"

namespace AscendC {
namespace Std {
using std::bool_constant, std::false_type, std::integral_constant, std::true_type;
using std::conditional, std::conditional_t, std::enable_if, std::enable_if_t;
using std::is_base_of, std::is_base_of_v, std::is_convertible, std::is_convertible_v;
using std::is_integral, std::is_integral_v, std::is_same, std::is_same_v;
using std::remove_const, std::remove_const_t, std::remove_cv, std::remove_cv_t;
using std::remove_reference, std::remove_reference_t;

template <typename T, typename U>
constexpr T min(T a, U b) {
    return a < b ? a : b;
}
template <typename T, typename U>
constexpr T max(T a, U b) {
    return a > b ? a : b;
}
}  // namespace Std

template <typename T, typename U>
struct IsSameType : std::is_same<T, U> {};
template <bool condition, typename T, typename U>
struct Conditional : std::conditional<condition, T, U> {};
template <typename T>
using PrimT = T;

template <typename T, typename... Others>
constexpr bool SupportType() {
    return (std::is_same_v<T, Others> || ...);
}
}  // namespace AscendC

namespace opkit {
// As a parameter's type, it takes no part in deducing T.
template <typename T>
using Given = typename std::enable_if<true, T>::type;

template <typename T>
using Unsigned =
    std::conditional_t<sizeof(T) == 1, uint8_t,
                       std::conditional_t<sizeof(T) == 2, uint16_t,
                                          std::conditional_t<sizeof(T) == 4, uint32_t, uint64_t>>>;

template <typename T>
Unsigned<T> BitsOf(const T& value) {
    return __builtin_bit_cast(Unsigned<T>, value);
}
template <typename T>
T FromBits(uint64_t bits) {
    return __builtin_bit_cast(T, static_cast<Unsigned<T>>(bits));
}
}  // namespace opkit
