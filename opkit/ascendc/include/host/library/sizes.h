// The sizes of the work buffers that the high-level API needs on ascend910b.
#pragma once

#include "host/platform.h"
#include "host/tensors.h"
#include "host/tiling_structs.h"

namespace opkit {
constexpr uint32_t kBlock = 32, kRepeat = 256;

constexpr uint32_t RoundUp(uint32_t value, uint32_t unit) {
    return (value + unit - 1) / unit * unit;
}
// The greatest power of two below a count, which is where a reduction first folds. At least 1.
constexpr uint32_t FirstFold(uint32_t count) {
    return count <= 2 ? 1 : 1u << (31 - __builtin_clz(count - 1));
}
// A function keeps so many copies of the lanes that it has in hand: a repeat at least, all at most.
inline void CopiesOf(const ge::Shape& shape, uint32_t width, uint32_t copies, uint32_t& most,
                     uint32_t& least) {
    least = copies * kRepeat;
    most = std::max<uint32_t>(least, copies * width * shape.GetShapeSize());
}
}  // namespace opkit

// `narrow` and `wide` are the copies for 16- and 32-bit types.
#define OPKIT_WORK(Name, narrow, wide)                                                 \
    inline void Get##Name##MaxMinTmpSize(const ge::Shape& shape, uint32_t width, bool, \
                                         uint32_t& most, uint32_t& least) {            \
        opkit::CopiesOf(shape, width, width == 4 ? wide : narrow, most, least);        \
    }                                                                                  \
    inline void Get##Name##TmpBufferFactorSize(uint32_t width, uint32_t& copies,       \
                                               uint32_t& extra) {                      \
        copies = width == 4 ? wide : narrow, extra = 0;                                \
    }

namespace AscendC {
OPKIT_WORK(Acos, 6, 2)
OPKIT_WORK(Acosh, 2, 1)
OPKIT_WORK(Asin, 6, 2)
OPKIT_WORK(Asinh, 3, 3)
OPKIT_WORK(Atan, 12, 5)
OPKIT_WORK(Atanh, 4, 1)
OPKIT_WORK(Ceil, 2, 1)
OPKIT_WORK(Clamp, 1, 1)
OPKIT_WORK(Cos, 8, 3)
OPKIT_WORK(Cosh, 6, 2)
OPKIT_WORK(Erf, 8, 3)
OPKIT_WORK(Erfc, 16, 7)
OPKIT_WORK(Floor, 2, 0)
OPKIT_WORK(Frac, 4, 0)
OPKIT_WORK(GeGLU, 4, 0)
OPKIT_WORK(Lgamma, 13, 8)
OPKIT_WORK(Log, 0, 0)
OPKIT_WORK(Log10, 0, 0)
OPKIT_WORK(Log2, 2, 0)
OPKIT_WORK(ReGlu, 6, 0)
OPKIT_WORK(Round, 1, 1)
OPKIT_WORK(Sigmoid, 1, 1)
OPKIT_WORK(Sign, 3, 3)
OPKIT_WORK(Sin, 8, 3)
OPKIT_WORK(Sinh, 4, 1)
OPKIT_WORK(Tan, 10, 4)
OPKIT_WORK(Tanh, 4, 1)
OPKIT_WORK(Trunc, 2, 1)
OPKIT_WORK(Xor, 1, 1)
#undef OPKIT_WORK

inline void GetGeluMaxMinTmpSize(const ge::Shape& shape, uint32_t, uint32_t& most,
                                 uint32_t& least) {
    opkit::CopiesOf(shape, sizeof(float), 3, most, least);
}
inline void GetSwiGLUMaxMinTmpSize(const ge::Shape& shape, uint32_t width, uint32_t& most,
                                   uint32_t& least, bool) {
    opkit::CopiesOf(shape, width, width == 4 ? 0 : 6, most, least);
}
inline void GetArangeMaxMinTmpSize(uint32_t& most, uint32_t& least) { most = least = 0; }
inline void GetArithProgressionMaxMinTmpSize(uint32_t& most, uint32_t& least) { most = least = 0; }

inline void GetPowerTmpBufferFactorSize(bool bases, bool exponents, bool is_integer, uint32_t width,
                                        uint32_t& copies, uint32_t& extra) {
    copies = width == 2 && !is_integer ? 14 : (is_integer ? 6 : 4) + !(bases && exponents);
    extra = is_integer ? 0 : opkit::kRepeat;
}
// A shape of one element stands for a scalar.
inline void GetPowerMaxMinTmpSize(const ge::Shape& a, const ge::Shape& b, bool is_integer,
                                  uint32_t width, bool, uint32_t& most, uint32_t& least) {
    const uint32_t bases = a.GetShapeSize(), exponents = b.GetShapeSize();
    uint32_t copies, extra;
    GetPowerTmpBufferFactorSize(bases != 1, exponents != 1, is_integer, width, copies, extra);
    least = copies * width * 64 + extra;
    most = std::max(least, copies * width * std::max(bases, exponents) + extra);
}

enum class ReducePattern : uint32_t { AR, RA };

inline void GetReduceSumMaxMinTmpSize(const ge::Shape& shape, ge::DataType, ReducePattern pattern,
                                      bool, bool spends_source, uint32_t& most, uint32_t& least) {
    const uint32_t rows = shape.GetDim(0), length = shape.GetDim(1) * sizeof(float);
    most = least = spends_source ? 0
                   : pattern == ReducePattern::RA
                       ? opkit::FirstFold(rows) * opkit::RoundUp(length, opkit::kBlock)
                       : rows * opkit::FirstFold(length) * (length > opkit::kRepeat);
}
inline void GetReduceMaxMaxMinTmpSize(const ge::Shape& shape, ge::DataType dtype,
                                      ReducePattern pattern, bool, bool spends_source,
                                      uint32_t& most, uint32_t& least) {
    const uint32_t rows = shape.GetDim(0), length = shape.GetDim(1) * ge::GetSizeByDataType(dtype);
    const uint32_t each = length < opkit::kRepeat ? opkit::kBlock : opkit::kRepeat;
    most = least = spends_source ? 0
                   : pattern == ReducePattern::RA
                       ? opkit::FirstFold(rows) * opkit::RoundUp(length, opkit::kBlock)
                       : rows * each * (length > opkit::kBlock);
}
inline constexpr auto& GetReduceMeanMaxMinTmpSize = GetReduceSumMaxMinTmpSize;
inline constexpr auto& GetReduceMinMaxMinTmpSize = GetReduceMaxMaxMinTmpSize;

inline void GetSumMaxMinTmpSize(uint32_t columns, uint32_t width, bool, uint32_t& most,
                                uint32_t& least) {
    const uint32_t repeats = opkit::RoundUp(columns * width, opkit::kRepeat) / opkit::kRepeat;
    most = least = opkit::RoundUp(repeats * width, opkit::kBlock);
}

inline void GetCumSumMaxMinTmpSize(const ge::Shape& shape, uint32_t width, bool along_rows, bool,
                                   uint32_t& most, uint32_t& least) {
    const uint32_t rows = shape.GetDim(0), columns = shape.GetDim(1);
    const uint32_t each = columns * (width == 2 ? 6 : 2 * width);
    least = along_rows ? 16 * each : width == 2 ? rows * columns * sizeof(float) : 0;
    most = along_rows ? opkit::RoundUp(rows, 16) * each : least;
}

inline void GetBroadCastMaxMinTmpSize(const platform_ascendc::PlatformAscendC&,
                                      const ge::Shape& from, const ge::Shape& to, uint32_t width,
                                      bool, uint32_t& most, uint32_t& least) {
    const uint32_t given = from.GetShapeSize(), made = to.GetShapeSize();
    // Bytes go by way of f16.
    const uint32_t cast =
        width == 1 ? 2 * (opkit::RoundUp(given, 16) + opkit::RoundUp(made, 16)) : 0;
    if (given == 1 || given == made) {
        most = least = cast ? cast + opkit::kBlock : 0;
    } else if (from.GetDim(1) != 1) {
        most = least = cast + opkit::kBlock;
    } else {
        const uint32_t lanes = opkit::kBlock / std::max(width, 2u), columns = to.GetDim(1);
        const uint32_t row =
            columns % lanes ? opkit::RoundUp(columns * std::max(width, 2u), 32) : 0;
        least = cast + lanes * (opkit::kBlock + row);
        most = cast + opkit::RoundUp(given, 8) * opkit::kBlock + given * row;
    }
}

inline void GetSelectMaxMinTmpSize(const ge::Shape& a, const ge::Shape& b, uint32_t,
                                   const ge::Shape& mask, uint32_t mask_width, bool spends_mask,
                                   uint32_t& most, uint32_t& least) {
    const uint32_t count = std::max(a.GetShapeSize(), b.GetShapeSize());
    const bool is_trimmed = mask.GetShapeSize() > count && !spends_mask;
    const uint32_t trimmed = is_trimmed ? opkit::RoundUp(count * mask_width, opkit::kBlock) : 0;
    const auto size = [&](uint32_t lanes) {
        return std::max(1024u, 2 * opkit::RoundUp(lanes, 32) + 512) + trimmed;
    };
    most = size(count), least = size(std::min(count, 4096u));
}
inline constexpr auto& GetSelectWithBytesMaskMaxMinTmpSize = GetSelectMaxMinTmpSize;

inline uint32_t GetConcatTmpSize(const platform_ascendc::PlatformAscendC&, uint32_t, uint32_t) {
    return 0;
}
inline uint32_t GetSortTmpSize(const platform_ascendc::PlatformAscendC&, uint32_t count, uint32_t) {
    return 8 * count;
}
}  // namespace AscendC
