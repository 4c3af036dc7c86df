// The mask register, and which lanes a vector instruction works on.
#pragma once

#include "kernel/tensors.h"

namespace AscendC {
enum class MaskMode : uint8_t { NORMAL, COUNTER };

struct UnaryRepeatParams {
    UnaryRepeatParams() = default;
    constexpr UnaryRepeatParams(uint16_t dstBlk, uint16_t srcBlk, uint8_t dstRep, uint8_t srcRep)
        : dstBlkStride(dstBlk), srcBlkStride(srcBlk), dstRepStride(dstRep), srcRepStride(srcRep) {}

    uint32_t blockNumber = 8;
    uint16_t dstBlkStride = 1, srcBlkStride = 1;
    uint8_t dstRepStride = 8, srcRepStride = 8;
};

struct BinaryRepeatParams {
    BinaryRepeatParams() = default;
    constexpr BinaryRepeatParams(uint8_t dstBlk, uint8_t src0Blk, uint8_t src1Blk, uint8_t dstRep,
                                 uint8_t src0Rep, uint8_t src1Rep)
        : dstBlkStride(dstBlk),
          src0BlkStride(src0Blk),
          src1BlkStride(src1Blk),
          dstRepStride(dstRep),
          src0RepStride(src0Rep),
          src1RepStride(src1Rep) {}

    uint32_t blockNumber = 8;
    uint8_t dstBlkStride = 1, src0BlkStride = 1, src1BlkStride = 1;
    uint8_t dstRepStride = 8, src0RepStride = 8, src1RepStride = 8;
};
}  // namespace AscendC

namespace opkit {
// A `mask` argument: a number of lanes, or two words of bits.
struct Mask {
    enum Kind { kRegister, kLength, kBits };

    Mask() : kind(kRegister) {}
    template <typename T, std::enable_if_t<std::is_convertible_v<T, int64_t>, int> = 0>
    Mask(T length) : kind(kLength), low(static_cast<int32_t>(length)) {}
    Mask(const uint64_t* bits) : kind(kBits), low(bits[0]), high(bits[1]) {}

    int64_t kind, low = 0, high = 0;
};

// The `repeatTime` argument. It is wider than the vendor's, so that the model sees an overflow.
using Times = int64_t;

// What adapters.Running.lanes reads: the mask, the repeats, and the strides of Repeats.
inline Words<10> Lanes(bool sets, const Mask& mask, Times times, int64_t dst_stride,
                       int64_t a_stride, int64_t b_stride, int64_t dst_block, int64_t a_block,
                       int64_t b_block) {
    return {{sets ? mask.kind : Mask::kRegister, mask.low, mask.high, times, dst_stride, a_stride,
             b_stride, dst_block, a_block, b_block}};
}
inline Words<10> Lanes(bool sets, const Mask& mask, Times times,
                       const AscendC::UnaryRepeatParams& p) {
    return Lanes(sets, mask, times, p.dstRepStride, p.srcRepStride, 8, p.dstBlkStride,
                 p.srcBlkStride, 1);
}
inline Words<10> Lanes(bool sets, const Mask& mask, Times times,
                       const AscendC::BinaryRepeatParams& p) {
    return Lanes(sets, mask, times, p.dstRepStride, p.src0RepStride, p.src1RepStride,
                 p.dstBlkStride, p.src0BlkStride, p.src1BlkStride);
}

// A count form that is told not to set the mask runs once on what the register holds.
template <bool sets>
auto Counted(int32_t count) {
    if constexpr (sets) {
        return count;
    } else {
        return Lanes(false, {}, 1, AscendC::UnaryRepeatParams{});
    }
}
}  // namespace opkit

inline void set_mask_count() { opkit::Call("set_counting", true); }
inline void set_mask_norm() { opkit::Call("set_counting", false); }
inline void set_vector_mask(uint64_t high, uint64_t low) { opkit::Call("set_mask", high, low); }

namespace AscendC {
inline void SetMaskCount() { set_mask_count(); }
inline void SetMaskNorm() { set_mask_norm(); }
inline void ResetMask() { set_vector_mask(FULL_MASK, FULL_MASK); }

template <typename T, MaskMode mode = MaskMode::NORMAL>
void SetVectorMask(uint64_t high, uint64_t low) {
    set_vector_mask(high, low);
}
template <typename T, MaskMode mode = MaskMode::NORMAL>
void SetVectorMask(int32_t length) {
    if (mode == MaskMode::COUNTER) {
        set_vector_mask(0, length);
    } else {
        opkit::Call("set_mask_length", length);
    }
}

// The toolkit keeps this for itself, but operators use it.
struct AscendCUtils {
    template <typename T, bool isSetMask = true, typename... Words>
    static void SetMask(Words... words) {
        if (isSetMask) SetVectorMask<T>(words...);
    }
    template <typename T>
    static void SetMaskCount() {
        set_mask_count();
    }
    template <typename T>
    static void SetMaskNorm() {
        set_mask_norm();
    }
    static void ResetMask() { AscendC::ResetMask(); }
    static constexpr int32_t GetC0Size() { return DEFAULT_C0_SIZE; }
    static constexpr int32_t GetC0Count(int32_t size) { return DEFAULT_C0_SIZE / size; }
};
}  // namespace AscendC
