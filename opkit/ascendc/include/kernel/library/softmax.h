// Softmax and its relatives, on rows in ND. The tiling only says how the library splits its work.
#pragma once

#include "kernel/library/functions.h"

namespace AscendC::tiling {
struct alignas(8) SoftMaxTiling {
    uint32_t srcM = 0, srcK = 0, srcSize = 0, outMaxM = 0, outMaxK = 0, outMaxSize = 0;
    uint32_t splitM = 0, splitK = 0, splitSize = 0, reduceM = 0, reduceK = 0, reduceSize = 0;
    uint32_t rangeM = 0, tailM = 0, tailSplitSize = 0, tailReduceSize = 0;
};
}  // namespace AscendC::tiling
using AscendC::tiling::SoftMaxTiling;

namespace AscendC {
using tiling::SoftMaxTiling;

struct SoftMaxShapeInfo {
    uint32_t srcM = 0, srcK = 0, oriSrcM = 0, oriSrcK = 0;
};
enum class SoftmaxMode { SOFTMAX_NORMAL, SOFTMAX_OUTPUT_WITHOUT_BRC };
struct SoftmaxConfig {
    bool isCheckTiling = true;
    uint32_t oriSrcM = 0, oriSrcK = 0;
    SoftmaxMode mode = SoftmaxMode::SOFTMAX_NORMAL;
};
constexpr SoftmaxConfig SOFTMAX_DEFAULT_CFG = {};
}  // namespace AscendC

namespace opkit {
// Rows, columns and pitch. With no shape given, the tiling's stands in for the tensor's own.
template <bool fractal = false>
Words<3> GridOf(const SoftMaxTiling& tiling, const AscendC::SoftMaxShapeInfo& shape,
                const AscendC::SoftmaxConfig& config = {}) {
    if (fractal) Unsupported("softmax on FRACTAL_NZ");
    if (!shape.srcM || !shape.srcK) return {tiling.srcM, tiling.srcK, tiling.srcK};
    return {config.oriSrcM ? config.oriSrcM : shape.oriSrcM,
            config.oriSrcK ? config.oriSrcK : shape.oriSrcK, shape.srcK};
}
}  // namespace opkit

// Each call comes with a work buffer and without one.
#define OPKIT_SOFTMAX(work, ...)                                                                  \
    template <typename T, bool = false, bool = false,                                             \
              const SoftmaxConfig& config = SOFTMAX_DEFAULT_CFG>                                  \
    void SoftMax(const LocalTensor<T>& dst, const LocalTensor<T>& src, __VA_ARGS__,               \
                 const SoftMaxShapeInfo& shape = {}) {                                            \
        opkit::Call("softmax", dst, src, work, opkit::GridOf(tiling, shape, config));             \
    }                                                                                             \
    template <typename T, bool = false, bool = false, bool fractal = false,                       \
              const SoftmaxConfig& config = SOFTMAX_DEFAULT_CFG, typename F>                      \
    void SoftMax(const LocalTensor<T>& dst, const LocalTensor<F>& sums,                           \
                 const LocalTensor<F>& peaks, const LocalTensor<T>& src, __VA_ARGS__,             \
                 const SoftMaxShapeInfo& shape = {}) {                                            \
        opkit::Call("softmax", dst, src, work, opkit::GridOf<fractal>(tiling, shape, config),     \
                    sums, peaks);                                                                 \
    }                                                                                             \
    template <typename T, bool = false, bool = false, bool fractal = false,                       \
              const SoftmaxConfig& config = SOFTMAX_DEFAULT_CFG, typename F>                      \
    void SimpleSoftMax(const LocalTensor<T>& dst, const LocalTensor<F>& sums,                     \
                       const LocalTensor<F>& peaks, const LocalTensor<T>& src, __VA_ARGS__,       \
                       const SoftMaxShapeInfo& shape = {}) {                                      \
        opkit::Call("softmax_given", dst, src, work,                                              \
                    opkit::GridOf<fractal>(tiling, shape, config), sums, peaks);                  \
    }                                                                                             \
    template <typename T, bool update = false, bool = false, bool = false, bool fractal = false,  \
              const SoftmaxConfig& config = SOFTMAX_DEFAULT_CFG, typename F>                      \
    void SoftmaxFlashV2(                                                                          \
        const LocalTensor<T>& dst, const LocalTensor<F>& sums, const LocalTensor<F>& peaks,       \
        const LocalTensor<T>& src, const LocalTensor<T>& factors, const LocalTensor<F>& old_sums, \
        const LocalTensor<F>& old_peaks, __VA_ARGS__, const SoftMaxShapeInfo& shape = {}) {       \
        const auto grid = opkit::GridOf<fractal>(tiling, shape, config);                          \
        const bool dense = config.mode == SoftmaxMode::SOFTMAX_OUTPUT_WITHOUT_BRC;                \
        if constexpr (update) {                                                                   \
            opkit::Call("softmax_part", dst, src, work, grid, dense, sums, peaks, old_sums,       \
                        old_peaks, factors);                                                      \
        } else {                                                                                  \
            opkit::Call("softmax_part", dst, src, work, grid, dense, sums, peaks);                \
        }                                                                                         \
    }                                                                                             \
    template <typename T, bool = false, bool fractal = false>                                     \
    void SoftmaxGrad(const LocalTensor<T>& dst, const LocalTensor<T>& grad,                       \
                     const LocalTensor<T>& src, __VA_ARGS__, bool only_sums = false,              \
                     const SoftMaxShapeInfo& shape = {}) {                                        \
        opkit::Call("softmax_grad", dst, grad, src, work, opkit::GridOf<fractal>(tiling, shape),  \
                    only_sums);                                                                   \
    }                                                                                             \
    template <typename T, bool = false, bool fractal = false>                                     \
    void SoftmaxGradFront(const LocalTensor<T>& dst, const LocalTensor<T>& grad,                  \
                          const LocalTensor<T>& src, __VA_ARGS__,                                 \
                          const SoftMaxShapeInfo& shape = {}) {                                   \
        opkit::Call("softmax_grad", dst, grad, src, work, opkit::GridOf<fractal>(tiling, shape),  \
                    true);                                                                        \
    }

namespace AscendC {
OPKIT_SOFTMAX(nullptr, const SoftMaxTiling& tiling)
OPKIT_SOFTMAX(work, const opkit::Work& work, const SoftMaxTiling& tiling)
}  // namespace AscendC
#undef OPKIT_SOFTMAX
