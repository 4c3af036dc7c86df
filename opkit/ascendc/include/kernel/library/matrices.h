// Calls that see a tensor as rows and columns: reductions, broadcasts, running sums and selection.
#pragma once

#include "kernel/library/functions.h"

namespace AscendC {
namespace Pattern::Reduce {
struct AR {
    static constexpr bool by_rows = true;
};
struct RA {
    static constexpr bool by_rows = false;
};
}  // namespace Pattern::Reduce

#define OPKIT_REDUCE(Name, row)                                                                  \
    template <typename T, typename Axes, bool isReuseSource = false>                             \
    void Name(const LocalTensor<T>& dst, const LocalTensor<T>& src, const opkit::Work& work,     \
              const uint32_t shape[], bool) {                                                    \
        opkit::Call("reduce_lines", opkit::Row{Axes::by_rows ? "row_" row : "column_" row}, dst, \
                    src, work, shape[0], shape[1], isReuseSource);                               \
    }                                                                                            \
    template <typename T, typename Axes, bool isReuseSource = false>                             \
    void Name(const LocalTensor<T>& dst, const LocalTensor<T>& src, const uint32_t shape[],      \
              bool) {                                                                            \
        opkit::Call("reduce_lines", opkit::Row{Axes::by_rows ? "row_" row : "column_" row}, dst, \
                    src, nullptr, shape[0], shape[1], isReuseSource);                            \
    }
OPKIT_REDUCE(ReduceSum, "sum")
OPKIT_REDUCE(ReduceMax, "max")
OPKIT_REDUCE(ReduceMin, "min")
OPKIT_REDUCE(ReduceMean, "mean")
OPKIT_REDUCE(ReduceProd, "product")
OPKIT_REDUCE(ReduceAny, "any")
OPKIT_REDUCE(ReduceAll, "all")
#undef OPKIT_REDUCE

struct SumParams {
    uint32_t outter = 1, inner, n;
};
using MeanParams = SumParams;

template <typename T, int32_t = -1, bool = false, bool = false>
void Sum(const LocalTensor<T>& dst, const LocalTensor<T>& src, const opkit::Work& work,
         const SumParams& p) {
    opkit::Call("reduce_rows", opkit::Row{"row_plain_sum"}, dst, src, work, p.outter, p.n, p.inner);
}
template <typename T, int32_t = -1, bool = false, bool = false>
void Sum(const LocalTensor<T>& dst, const LocalTensor<T>& src, const SumParams& p) {
    opkit::Call("reduce_rows", opkit::Row{"row_plain_sum"}, dst, src, nullptr, p.outter, p.n,
                p.inner);
}
template <typename T, typename = T, bool = false, bool = false, int32_t = -1>
void Mean(const LocalTensor<T>& dst, const LocalTensor<T>& src, const opkit::Work& work,
          const MeanParams& p) {
    opkit::Call("reduce_rows", opkit::Row{"row_plain_mean"}, dst, src, work, p.outter, p.n,
                p.inner);
}
template <typename T, typename = T, bool = false, bool = false, int32_t = -1>
void Mean(const LocalTensor<T>& dst, const LocalTensor<T>& src, const MeanParams& p) {
    opkit::Call("reduce_rows", opkit::Row{"row_plain_mean"}, dst, src, nullptr, p.outter, p.n,
                p.inner);
}

// A shape of one axis is sent as one row.
#define OPKIT_BROADCAST(Name)                                                                    \
    template <typename T, int32_t rank, int32_t axis, bool = false, typename W = std::nullptr_t> \
    void Name(const LocalTensor<T>& dst, const LocalTensor<T>& src, const uint32_t to[],         \
              const uint32_t from[], const W& work = nullptr) {                                  \
        static_assert(rank == 1 || rank == 2, "a broadcast has one or two axes");                \
        opkit::Call("broadcast", dst, src, work, rank == 2 ? to[0] : 1, to[rank - 1],            \
                    rank == 2 ? from[0] * from[1] : from[0], axis);                              \
    }
OPKIT_BROADCAST(Broadcast)
OPKIT_BROADCAST(BroadCast)
#undef OPKIT_BROADCAST

struct CumSumConfig {
    bool isLastAxis = true, isReuseSource = false, outputLastRow = false;
};
struct CumSumInfo {
    uint32_t outter = 0, inner = 0;
};
constexpr CumSumConfig defaultCumSumConfig = {true, false, true};

template <typename T, const CumSumConfig& config = defaultCumSumConfig, typename W>
void CumSum(const LocalTensor<T>& dst, const LocalTensor<T>& last_row, const LocalTensor<T>& src,
            const W& work, const CumSumInfo& info) {
    if constexpr (config.outputLastRow) {
        opkit::Call("running_sum", dst, last_row, src, work, info.outter, info.inner,
                    int{config.isLastAxis});
    } else {
        opkit::Call("running_sum", dst, nullptr, src, work, info.outter, info.inner,
                    int{config.isLastAxis});
    }
}
template <typename T, const CumSumConfig& config = defaultCumSumConfig>
void CumSum(const LocalTensor<T>& dst, const LocalTensor<T>& last_row, const LocalTensor<T>& src,
            const CumSumInfo& info) {
    CumSum<T, config>(dst, last_row, src, nullptr, info);
}

template <typename T>
void Arange(const LocalTensor<T>& dst, opkit::Given<T> first, opkit::Given<T> step, int32_t count) {
    opkit::Call("progression", dst, first, step, count);
}
template <typename T>
void ArithProgression(const LocalTensor<T>& dst, opkit::Given<T> first, opkit::Given<T> step,
                      int32_t count) {
    Arange(dst, first, step, count);
}

struct SelectWithBytesMaskShapeInfo {
    uint32_t firstAxis = 0, srcLastAxis = 0, maskLastAxis = 0;
};

#define OPKIT_SELECT(Name, A, B)                                                                \
    template <typename T, typename U, bool = true>                                              \
    void Name(const LocalTensor<T>& dst, const A& a, const B& b, const LocalTensor<U>& mask,    \
              const opkit::Work& work, const SelectWithBytesMaskShapeInfo& info) {              \
        opkit::Call("select_by_bytes", dst, a, b, mask, work, info.firstAxis, info.srcLastAxis, \
                    info.maskLastAxis);                                                         \
    }
OPKIT_SELECT(Select, LocalTensor<T>, opkit::Given<T>)
OPKIT_SELECT(Select, opkit::Given<T>, LocalTensor<T>)
OPKIT_SELECT(SelectWithBytesMask, LocalTensor<T>, opkit::Given<T>)
OPKIT_SELECT(SelectWithBytesMask, opkit::Given<T>, LocalTensor<T>)
#undef OPKIT_SELECT
}  // namespace AscendC
