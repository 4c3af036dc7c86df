// Rounding. Tiling relies on what each of these gives for a divisor of zero.
#pragma once

#include <cmath>
#include <limits>
#include <type_traits>

namespace opkit {
template <class T>
using Integer = std::enable_if_t<std::is_integral_v<T>, T>;
}

namespace Ops::Base {
template <class T>
opkit::Integer<T> FloorDiv(T value, T divisor) {
    return divisor ? value / divisor : value;
}

template <class T>
opkit::Integer<T> CeilDiv(T value, T divisor) {
    return divisor ? value / divisor + (value % divisor && (value < 0) == (divisor < 0)) : value;
}

template <class T>
opkit::Integer<T> FloorAlign(T value, T unit) {
    return FloorDiv(value, unit) * unit;
}

template <class T>
opkit::Integer<T> CeilAlign(T value, T unit) {
    T aligned;
    return __builtin_mul_overflow(CeilDiv(value, unit), unit, &aligned)
               ? std::numeric_limits<T>::max()
               : aligned;
}

struct fp16_t {
    fp16_t(float value);  // not modelled: a host that makes one is unsupported
    unsigned short val;
};

template <class T>
bool IsFloatEqual(T a, T b) {
    return a == b || std::fabs(a - b) <= std::numeric_limits<T>::epsilon();
}
}  // namespace Ops::Base
