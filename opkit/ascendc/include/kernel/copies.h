// DataCopy and DataCopyPad between GM and UB, and their atomic modes.
#pragma once

#include "kernel/sync.h"

namespace AscendC {
struct DataCopyParams {
    DataCopyParams() {}
    DataCopyParams(uint16_t count, uint16_t length, uint16_t srcGap, uint16_t dstGap)
        : blockCount(count), blockLen(length), srcStride(srcGap), dstStride(dstGap) {}

    uint16_t blockCount = 1, blockLen = 0;
    union {
        uint16_t srcStride = 0, srcGap;
    };
    union {
        uint16_t dstStride = 0, dstGap;
    };
};

struct DataCopyExtParams {
    using Gap = std::conditional_t<__NPU_ARCH__ == 3510, int64_t, uint32_t>;

    DataCopyExtParams() {}
    DataCopyExtParams(uint16_t count, uint32_t length, Gap srcGap, Gap dstGap, uint32_t)
        : blockCount(count), blockLen(length), srcStride(srcGap), dstStride(dstGap) {}

    uint16_t blockCount = 1;
    uint32_t blockLen = 0;
    Gap srcStride = 0, dstStride = 0;
    uint32_t rsv = 0;
};

template <typename T>
struct DataCopyPadExtParams {
    DataCopyPadExtParams() {}
    DataCopyPadExtParams(bool pads, uint8_t left, uint8_t right, T value)
        : isPad(pads), leftPadding(left), rightPadding(right), paddingValue(value) {}

    bool isPad = false;
    uint8_t leftPadding = 0, rightPadding = 0;
    T paddingValue = 0;
};
// Its value is the element's bits.
struct DataCopyPadParams : DataCopyPadExtParams<uint64_t> {
    using DataCopyPadExtParams::DataCopyPadExtParams;
};
}  // namespace AscendC

namespace opkit {
template <typename Params>
Words<4> Rows(const Params& p) {
    return {{p.blockCount, p.blockLen, p.srcStride, p.dstStride}};
}
}  // namespace opkit

namespace AscendC {
#define OPKIT_COPY(Target, Source)                                                            \
    template <typename T>                                                                     \
    void DataCopy(const Target<T>& dst, const Source<T>& src, uint32_t count) {               \
        opkit::Call("copy_bytes", dst, src, opkit::BytesOf<T>(count));                        \
    }                                                                                         \
    template <typename T>                                                                     \
    void DataCopy(const Target<T>& dst, const Source<T>& src, const DataCopyParams& params) { \
        opkit::Call("copy_blocks", dst, src, opkit::Rows(params));                            \
    }
OPKIT_COPY(LocalTensor, GlobalTensor)
OPKIT_COPY(GlobalTensor, LocalTensor)
OPKIT_COPY(LocalTensor, LocalTensor)
#undef OPKIT_COPY

#define OPKIT_COPY_PAD(Params, Padding)                                                           \
    template <typename T>                                                                         \
    void DataCopyPad(const LocalTensor<T>& dst, const GlobalTensor<T>& src, const Params& params, \
                     const Padding& pad) {                                                        \
        opkit::Call("copy_pad_in", dst, src, opkit::Rows(params), pad.isPad, pad.leftPadding,     \
                    pad.rightPadding, opkit::BitsOf(pad.paddingValue));                           \
    }                                                                                             \
    template <typename T>                                                                         \
    void DataCopyPad(const GlobalTensor<T>& dst, const LocalTensor<T>& src,                       \
                     const Params& params) {                                                      \
        opkit::Call("copy_pad_out", dst, src, opkit::Rows(params));                               \
    }
OPKIT_COPY_PAD(DataCopyParams, DataCopyPadParams)
OPKIT_COPY_PAD(DataCopyExtParams, DataCopyPadExtParams<T>)
#undef OPKIT_COPY_PAD

// The toolkit keeps these for itself, but operators use them.
template <typename T>
void DataCopyPadGm2UBImpl(T* dst, T* src, const DataCopyExtParams& params,
                          const DataCopyPadExtParams<T>& pad) {
    opkit::Call("copy_pad_in", opkit::Pointer<T>{dst}, opkit::Pointer<T>{src}, opkit::Rows(params),
                pad.isPad, pad.leftPadding, pad.rightPadding, opkit::BitsOf(pad.paddingValue));
}
template <typename T>
void DataCopyPadUB2GMImpl(T* dst, T* src, const DataCopyExtParams& params) {
    opkit::Call("copy_pad_out", opkit::Pointer<T>{dst}, opkit::Pointer<T>{src},
                opkit::Rows(params));
}

template <typename T, TPosition = TPosition::MAX>
void SetPadValue(T value) {
    opkit::Call("set_pad_value", opkit::BitsOf(value));
}

template <typename T>
void InitOutput(GlobalTensor<T> dst, uint32_t count, opkit::Given<T> value = 0) {
    opkit::Call("fill_global", dst, count, opkit::BitsOf(value));
}

template <typename T>
void InitGlobalMemory(GlobalTensor<T>& dst, uint64_t count, opkit::Given<T> value) {
    opkit::Call("fill_global", dst, count, opkit::BitsOf(value));
    PipeBarrier<PIPE_MTE3>();
}
template <typename T>
void Fill(GlobalTensor<T>& dst, uint64_t count, opkit::Given<T> value) {
    InitGlobalMemory(dst, count, value);
}

template <typename T>
void SetAtomicAdd() {
    opkit::Call("set_atomic", "add", opkit::Type<T>{});
}
template <typename T>
void SetAtomicMax() {
    opkit::Call("set_atomic", "max", opkit::Type<T>{});
}
template <typename T>
void SetAtomicMin() {
    opkit::Call("set_atomic", "min", opkit::Type<T>{});
}
inline void SetAtomicNone() { opkit::Call("set_atomic", nullptr, opkit::Type<float>{}); }
inline void DisableDmaAtomic() { SetAtomicNone(); }
}  // namespace AscendC
