// Ops::Base's rounding. Not for every kernel: some define the same names for themselves.
#pragma once

namespace Ops::Base {
template <typename T>
constexpr T FloorDiv(T value, T divisor) {
    return value / divisor;
}
template <typename T>
constexpr T FloorAlign(T value, T unit) {
    return value - value % unit;
}
// Unlike the host's, these two take their operands as unsigned.
template <typename T>
constexpr T CeilDiv(T value, T divisor) {
    return FloorDiv<uint64_t>(uint64_t(value) + divisor - 1, divisor);
}
template <typename T>
constexpr T CeilAlign(T value, T unit) {
    return CeilDiv(value, unit) * unit;
}
}  // namespace Ops::Base
