// Vector instructions that move lanes to other places.
#pragma once

#include "kernel/masks.h"

namespace AscendC {
struct CopyRepeatParams {
    uint16_t dstStride = 0, srcStride = 0, dstRepeatSize = 8, srcRepeatSize = 8;
};

template <typename T, bool isSetMask = true>
void Copy(const LocalTensor<T>& dst, const LocalTensor<T>& src, opkit::Mask mask,
          opkit::Times times, const CopyRepeatParams& p) {
    opkit::Call("move",
                opkit::Lanes(isSetMask, mask, times, p.dstRepeatSize, p.srcRepeatSize, 8,
                             p.dstStride, p.srcStride, 1),
                dst, src);
}

#if __NPU_ARCH__ == 3510
template <typename T, bool = true>
void Copy(const LocalTensor<T>& dst, const LocalTensor<T>& src, uint32_t count) {
    opkit::Call("move_count", dst, src, count);
}
#endif

struct BrcbRepeatParams {
    uint16_t dstBlkStride = 1, dstRepStride = 8;
};

template <typename T>
void Brcb(const LocalTensor<T>& dst, const LocalTensor<T>& src, opkit::Times times,
          const BrcbRepeatParams& params) {
    opkit::Call("spread", dst, src, times, params.dstRepStride, params.dstBlkStride);
}

template <typename T>
void Gather(const LocalTensor<T>& dst, const LocalTensor<T>& src,
            const LocalTensor<uint32_t>& offsets, uint32_t base, uint32_t count) {
    opkit::Call("gather", count, dst, src, offsets, base);
}
template <typename T>
void Gather(const LocalTensor<T>& dst, const LocalTensor<T>& src,
            const LocalTensor<uint32_t>& offsets, uint32_t base, opkit::Mask mask,
            opkit::Times times, uint16_t stride) {
    opkit::Call("gather", opkit::Lanes(true, mask, times, stride, 8, 8, 1, 1, 1), dst, src, offsets,
                base);
}

enum class GatherMaskMode : uint8_t { VERSION_V1, VERSION_V2 };
struct GatherMaskParams {
    uint8_t src0BlockStride = 1;
    uint16_t repeatTimes = 0, src0RepeatStride = 8;
    uint8_t src1RepeatStride = 8;
};

template <typename T, typename U, GatherMaskMode = GatherMaskMode::VERSION_V2>
void GatherMask(const LocalTensor<T>& dst, const LocalTensor<T>& src, const LocalTensor<U>& pattern,
                bool counting, uint32_t mask, const GatherMaskParams& p, uint64_t& kept) {
    kept = *opkit::Call("compress", dst, src, pattern, counting, mask, p.repeatTimes,
                        p.src0RepeatStride, p.src0BlockStride, p.src1RepeatStride);
}
template <typename T, GatherMaskMode = GatherMaskMode::VERSION_V2>
void GatherMask(const LocalTensor<T>& dst, const LocalTensor<T>& src, uint8_t pattern,
                bool counting, uint32_t mask, const GatherMaskParams& p, uint64_t& kept) {
    kept = *opkit::Call("compress", dst, src, pattern, counting, mask, p.repeatTimes,
                        p.src0RepeatStride, p.src0BlockStride, 0);
}

template <typename T>
void Transpose(const LocalTensor<T>& dst, const LocalTensor<T>& src) {
    opkit::Call("transpose", dst, src);
}

struct TransDataTo5HDParams {
    bool dstHighHalf = false, srcHighHalf = false;
    uint8_t repeatTimes = 1;
    uint16_t dstRepStride = 0, srcRepStride = 0;
};

template <typename T>
void TransDataTo5HD(const uint64_t* dst, const uint64_t* src, const TransDataTo5HDParams& p) {
    opkit::Call("transpose_blocks", opkit::Type<T>{},
                *reinterpret_cast<const opkit::Words<16>*>(dst),
                *reinterpret_cast<const opkit::Words<16>*>(src), p.repeatTimes, p.dstRepStride,
                p.srcRepStride, p.dstHighHalf, p.srcHighHalf);
}
template <typename T>
void TransDataTo5HD(const LocalTensor<T> (&dst)[16], const LocalTensor<T> (&src)[16],
                    const TransDataTo5HDParams& params) {
    uint64_t targets[16], sources[16];
    for (int i = 0; i < 16; ++i) targets[i] = dst[i].GetPhyAddr(), sources[i] = src[i].GetPhyAddr();
    TransDataTo5HD<T>(targets, sources, params);
}
template <typename T>
void TransDataTo5HD(const LocalTensor<uint64_t>& dst, const LocalTensor<uint64_t>& src,
                    const TransDataTo5HDParams& params) {
    uint64_t targets[16], sources[16];
    for (int i = 0; i < 16; ++i) targets[i] = dst.GetValue(i), sources[i] = src.GetValue(i);
    TransDataTo5HD<T>(targets, sources, params);
}
// The toolkit keeps this for itself, but operators use it.
template <typename T>
void TransDataTo5HDImpl(T* dst[16], T* src[16], const TransDataTo5HDParams& params) {
    TransDataTo5HD<T>(reinterpret_cast<uint64_t*>(dst), reinterpret_cast<uint64_t*>(src), params);
}
}  // namespace AscendC
