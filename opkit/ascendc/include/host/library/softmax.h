// The work buffers and the tiling of softmax and its relatives, on ascend910b.
// Each needs some bytes for every row that it has in hand, and takes as many rows as then fit.
#pragma once

#include "host/library/sizes.h"

namespace optiling {
BEGIN_TILING_DATA_DEF(SoftMaxTiling)
TILING_DATA_FIELD_DEF(uint32_t, srcM)
TILING_DATA_FIELD_DEF(uint32_t, srcK)
TILING_DATA_FIELD_DEF(uint32_t, srcSize)
TILING_DATA_FIELD_DEF(uint32_t, outMaxM)
TILING_DATA_FIELD_DEF(uint32_t, outMaxK)
TILING_DATA_FIELD_DEF(uint32_t, outMaxSize)
TILING_DATA_FIELD_DEF(uint32_t, splitM)
TILING_DATA_FIELD_DEF(uint32_t, splitK)
TILING_DATA_FIELD_DEF(uint32_t, splitSize)
TILING_DATA_FIELD_DEF(uint32_t, reduceM)
TILING_DATA_FIELD_DEF(uint32_t, reduceK)
TILING_DATA_FIELD_DEF(uint32_t, reduceSize)
TILING_DATA_FIELD_DEF(uint32_t, rangeM)
TILING_DATA_FIELD_DEF(uint32_t, tailM)
TILING_DATA_FIELD_DEF(uint32_t, tailSplitSize)
TILING_DATA_FIELD_DEF(uint32_t, tailReduceSize)
END_TILING_DATA_DEF
}  // namespace optiling

namespace opkit {
struct SoftmaxRows {
    SoftmaxRows(const ge::Shape& shape, uint32_t width)
        : columns(shape.GetDim(shape.GetDimNum() - 1)),
          rows(columns ? shape.GetShapeSize() / columns : 0),
          lanes(kBlock / width) {}

    // The bytes for a row of which so many figures and so many copies in f32 are kept.
    uint32_t Each(uint32_t figures, uint32_t copies) const {
        return sizeof(float) * (figures * lanes + copies * columns) + kRepeat;
    }
    uint32_t Gradient(uint32_t width, bool only_sums) const {
        return width == 2 ? Each(2, 3) : Each(only_sums ? 1 : 2, 1);
    }
    uint32_t Part(uint32_t width) const { return width == 2 ? Each(2, 1) : Each(1, 0); }

    void Split(uint32_t fit, optiling::SoftMaxTiling& t) const {
        const uint32_t step = fit >= rows ? rows : fit > 8 ? fit / 8 * 8 : fit;
        const uint32_t tail = step ? rows % step : 0;
        t.set_srcM(rows), t.set_srcK(columns), t.set_srcSize(rows * columns);
        t.set_outMaxM(rows), t.set_outMaxK(lanes), t.set_outMaxSize(rows * lanes);
        t.set_splitM(step), t.set_splitK(columns), t.set_splitSize(step * columns);
        t.set_reduceM(step), t.set_reduceK(lanes), t.set_reduceSize(step * lanes);
        t.set_rangeM(step ? rows / step : 0), t.set_tailM(tail);
        t.set_tailSplitSize(tail * columns), t.set_tailReduceSize(tail * lanes);
    }

    uint32_t columns, rows, lanes;
};
}  // namespace opkit

namespace AscendC {
inline uint32_t GetSoftMaxMinTmpSize(const ge::Shape& shape, uint32_t width, bool) {
    return opkit::SoftmaxRows(shape, width).Each(1, 1);
}
inline uint32_t GetSoftMaxMaxTmpSize(const ge::Shape& shape, uint32_t width, bool) {
    const opkit::SoftmaxRows matrix(shape, width);
    return matrix.rows * matrix.Each(1, 1);
}
inline void SoftMaxTilingFunc(const ge::Shape& shape, uint32_t width, uint32_t work,
                              optiling::SoftMaxTiling& tiling) {
    const opkit::SoftmaxRows matrix(shape, width);
    matrix.Split(work / matrix.Each(1, 1), tiling);
}

inline uint32_t GetSoftMaxGradMinTmpSize(const ge::Shape& shape, uint32_t width, bool only_sums,
                                         bool) {
    return opkit::SoftmaxRows(shape, width).Gradient(width, only_sums);
}
inline uint32_t GetSoftMaxGradMaxTmpSize(const ge::Shape& shape, uint32_t width, bool only_sums,
                                         bool) {
    const opkit::SoftmaxRows matrix(shape, width);
    return matrix.rows * matrix.Gradient(width, only_sums);
}
inline void SoftMaxGradTilingFunc(const ge::Shape& shape, uint32_t width, uint32_t work,
                                  optiling::SoftMaxTiling& tiling, bool only_sums = false) {
    const opkit::SoftmaxRows matrix(shape, width);
    matrix.Split(work / matrix.Gradient(width, only_sums), tiling);
}

// A basic block is eight rows.
inline uint32_t GetSoftMaxFlashV2MinTmpSize(const ge::Shape& shape, uint32_t width,
                                            uint32_t figure_width, bool, bool basic_block = false,
                                            bool = false) {
    return (basic_block ? 8 : 1) * opkit::SoftmaxRows(shape, figure_width).Part(width);
}
inline uint32_t GetSoftMaxFlashV2MaxTmpSize(const ge::Shape& shape, uint32_t width,
                                            uint32_t figure_width, bool, bool = false,
                                            bool = false) {
    const opkit::SoftmaxRows matrix(shape, figure_width);
    return matrix.rows * matrix.Part(width);
}
inline void SoftMaxFlashV2TilingFunc(const ge::Shape& shape, uint32_t width, uint32_t figure_width,
                                     uint32_t work, optiling::SoftMaxTiling& tiling, bool,
                                     bool = false, bool = false) {
    const opkit::SoftmaxRows matrix(shape, figure_width);
    matrix.Split(work / matrix.Part(width), tiling);
}
}  // namespace AscendC
