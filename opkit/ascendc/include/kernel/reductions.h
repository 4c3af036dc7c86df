// Reductions of a whole operand, of each repeat, of each block and of each pair.
#pragma once

#include "kernel/masks.h"

namespace AscendC {
// In the order of opkit.device.vector.reductions.Order.
enum class ReduceOrder : uint8_t {
    ORDER_VALUE_INDEX,
    ORDER_INDEX_VALUE,
    ORDER_ONLY_VALUE,
    ORDER_ONLY_INDEX
};
enum class ReduceType : uint8_t { SUM, MAX, MIN };

template <typename T, bool isSetMask = true>
void ReduceSum(const LocalTensor<T>& dst, const LocalTensor<T>& src, const LocalTensor<T>& work,
               int32_t count) {
    opkit::Call("reduce_all", opkit::Row{"reduce_sum"}, opkit::Counted<isSetMask>(count), dst, src,
                work, false);
}
template <typename T>
void ReduceSum(const LocalTensor<T>& dst, const LocalTensor<T>& src, const LocalTensor<T>& work,
               opkit::Mask mask, int32_t times, int32_t stride) {
    opkit::Call("reduce_all", opkit::Row{"reduce_sum"},
                opkit::Lanes(true, mask, times, 8, stride, 8, 1, 1, 1), dst, src, work, false);
}

#define OPKIT_EXTREME(Name, row)                                                                \
    template <typename T>                                                                       \
    void Name(const LocalTensor<T>& dst, const LocalTensor<T>& src, const LocalTensor<T>& work, \
              int32_t count, bool with_index = false) {                                         \
        opkit::Call("reduce_all", opkit::Row{row}, count, dst, src, work, with_index);          \
    }                                                                                           \
    template <typename T>                                                                       \
    void Name(const LocalTensor<T>& dst, const LocalTensor<T>& src, const LocalTensor<T>& work, \
              opkit::Mask mask, int32_t times, int32_t stride, bool with_index = false) {       \
        opkit::Call("reduce_all", opkit::Row{row},                                              \
                    opkit::Lanes(true, mask, times, 8, stride, 8, 1, 1, 1), dst, src, work,     \
                    with_index);                                                                \
    }
OPKIT_EXTREME(ReduceMax, "reduce_max")
OPKIT_EXTREME(ReduceMin, "reduce_min")
#undef OPKIT_EXTREME

// A reduction by parts. `first` and `second` are the mask and the repeats, in the call's order.
#define OPKIT_PARTS(Name, row, first, second, usual_order)                                         \
    template <typename T, bool isSetMask = true>                                                   \
    void Name(const LocalTensor<T>& dst, const LocalTensor<T>& src, first, second,                 \
              int32_t dst_stride, int32_t block, int32_t stride,                                   \
              ReduceOrder order = ReduceOrder::usual_order) {                                      \
        opkit::Call("reduce_parts", opkit::Row{row},                                               \
                    opkit::Lanes(isSetMask, mask, times, dst_stride, stride, 8, 1, block, 1), dst, \
                    src, order);                                                                   \
    }
OPKIT_PARTS(WholeReduceSum, "repeat_sum", opkit::Mask mask, int32_t times, ORDER_ONLY_VALUE)
OPKIT_PARTS(WholeReduceMax, "repeat_max", opkit::Mask mask, int32_t times, ORDER_VALUE_INDEX)
OPKIT_PARTS(WholeReduceMin, "repeat_min", opkit::Mask mask, int32_t times, ORDER_VALUE_INDEX)
OPKIT_PARTS(BlockReduceSum, "block_sum", int32_t times, opkit::Mask mask, ORDER_ONLY_VALUE)
OPKIT_PARTS(BlockReduceMax, "block_max", int32_t times, opkit::Mask mask, ORDER_ONLY_VALUE)
OPKIT_PARTS(BlockReduceMin, "block_min", int32_t times, opkit::Mask mask, ORDER_ONLY_VALUE)
OPKIT_PARTS(PairReduceSum, "pair_sum", int32_t times, opkit::Mask mask, ORDER_ONLY_VALUE)
#undef OPKIT_PARTS

// The newer names of the same instructions.
template <ReduceType type, typename T, typename U, bool isSetMask = true>
void ReduceRepeat(const LocalTensor<T>& dst, const LocalTensor<U>& src, opkit::Mask mask,
                  int32_t times, int32_t dst_stride, int32_t block, int32_t stride,
                  ReduceOrder order = ReduceOrder::ORDER_VALUE_INDEX) {
    constexpr const char* rows[] = {"repeat_sum", "repeat_max", "repeat_min"};
    opkit::Call("reduce_parts", opkit::Row{rows[int(type)]},
                opkit::Lanes(isSetMask, mask, times, dst_stride, stride, 8, 1, block, 1), dst, src,
                type == ReduceType::SUM ? ReduceOrder::ORDER_ONLY_VALUE : order);
}
template <ReduceType type, typename T, typename U, bool isSetMask = true>
void ReduceDataBlock(const LocalTensor<T>& dst, const LocalTensor<U>& src, opkit::Mask mask,
                     int32_t times, int32_t dst_stride, int32_t block, int32_t stride) {
    constexpr const char* rows[] = {"block_sum", "block_max", "block_min"};
    opkit::Call("reduce_parts", opkit::Row{rows[int(type)]},
                opkit::Lanes(isSetMask, mask, times, dst_stride, stride, 8, 1, block, 1), dst, src,
                ReduceOrder::ORDER_ONLY_VALUE);
}
template <ReduceType type, typename T, typename U, bool isSetMask = true>
void ReducePairElem(const LocalTensor<T>& dst, const LocalTensor<U>& src, opkit::Mask mask,
                    int32_t times, int32_t dst_stride, int32_t block, int32_t stride) {
    static_assert(type == ReduceType::SUM, "ReducePairElem only sums");
    PairReduceSum<T, isSetMask>(dst, src, times, mask, dst_stride, block, stride);
}

template <typename T = int64_t>
T GetAccVal() {
    return opkit::FromBits<T>(*opkit::Call("get_sum"));
}
template <typename T>
T GetReduceRepeatSumSpr() {
    return GetAccVal<T>();
}
}  // namespace AscendC

inline int64_t get_acc_val() { return AscendC::GetAccVal(); }
