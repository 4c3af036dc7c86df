// The cube core: copies into L1, LoadData, Mmad and Fixpipe.
#pragma once

#include "kernel/copies.h"

enum QuantMode_t {
    NoQuant,
    F322F16,
    F322BF16,
    DEQF16,
    VDEQF16,
    QF322B8_PRE,
    VQF322B8_PRE,
    REQ8,
    VREQ8
};

namespace AscendC {
using ::QuantMode_t;

struct Nd2NzParams {
    uint16_t ndNum = 0, nValue = 0;
#if __NPU_ARCH__ == 3510
    uint32_t dValue = 0;
    uint64_t srcNdMatrixStride = 0, srcDValue = 0;
    uint16_t dstNzC0Stride = 0, dstNzNStride = 0;
    uint32_t dstNzMatrixStride = 0;
#else
    uint16_t dValue = 0, srcNdMatrixStride = 0, srcDValue = 0;
    uint16_t dstNzC0Stride = 0, dstNzNStride = 0, dstNzMatrixStride = 0;
#endif

    Nd2NzParams() {}
    Nd2NzParams(uint16_t matrices, uint16_t rows, uint64_t columns, uint64_t srcMatrix,
                uint64_t srcRow, uint16_t dstStrip, uint16_t dstRow, uint64_t dstMatrix)
        : ndNum(matrices),
          nValue(rows),
          dValue(columns),
          srcNdMatrixStride(srcMatrix),
          srcDValue(srcRow),
          dstNzC0Stride(dstStrip),
          dstNzNStride(dstRow),
          dstNzMatrixStride(dstMatrix) {}
};

template <typename T, bool enableSmallC0 = false>
void DataCopy(const LocalTensor<T>& dst, const GlobalTensor<T>& src, const Nd2NzParams& p) {
    if (enableSmallC0) opkit::Unsupported("DataCopy with enableSmallC0");
    opkit::Call("copy_nz", dst, src, p.ndNum, p.nValue, p.dValue, p.srcNdMatrixStride, p.srcDValue,
                p.dstNzC0Stride, p.dstNzNStride, p.dstNzMatrixStride);
}

// A bias that widens on its way to the bias table. kernel/copies.h takes one that does not.
template <typename T, std::enable_if_t<sizeof(T) == 2, int> = 0>
void DataCopy(const LocalTensor<float>& dst, const LocalTensor<T>& src, const DataCopyParams& p) {
    opkit::Call("copy_bias", dst, src, p.blockCount, p.blockLen);
}

template <typename T>
struct InitConstValueParams {
    uint16_t repeatTimes = 0, blockNum = 0, dstGap = 0;
    T initValue = 0;

    InitConstValueParams() {}
    InitConstValueParams(uint16_t times, uint16_t blocks, uint16_t gap, T value)
        : repeatTimes(times), blockNum(blocks), dstGap(gap), initValue(value) {}
};

template <typename T>
void Fill(const LocalTensor<T>& dst, const InitConstValueParams<opkit::Given<T>>& p) {
    opkit::Call("fill_l1", dst, opkit::BitsOf(p.initValue), p.repeatTimes, p.blockNum, p.dstGap);
}
template <typename T>
void InitConstValue(const LocalTensor<T>& dst, const InitConstValueParams<opkit::Given<T>>& p) {
    Fill(dst, p);
}

struct LoadData2DParams {
    uint16_t startIndex = 0;
    uint8_t repeatTimes = 0;
    uint16_t srcStride = 0;
    uint8_t sid = 0;
    uint16_t dstGap = 0;
    bool ifTranspose = false;
    uint8_t addrMode = 0;

    LoadData2DParams() {}
    LoadData2DParams(uint16_t start, uint8_t times, uint16_t stride, uint8_t id, uint16_t gap,
                     bool transpose, uint8_t mode)
        : startIndex(start),
          repeatTimes(times),
          srcStride(stride),
          sid(id),
          dstGap(gap),
          ifTranspose(transpose),
          addrMode(mode) {}
};
using LoadData2dParams = LoadData2DParams;

template <typename T>
void LoadData(const LocalTensor<T>& dst, const LocalTensor<T>& src, const LoadData2DParams& p) {
    if (p.addrMode) opkit::Unsupported("LoadData with addrMode");
    opkit::Call("load_2d", dst, src, p.startIndex, p.repeatTimes, p.srcStride, p.dstGap,
                p.ifTranspose);
}
template <typename T>
void LoadData(const LocalTensor<T>&, const GlobalTensor<T>&, const LoadData2DParams&) {
    opkit::Unsupported("LoadData from GM");
}

struct LoadData2DParamsV2 {
    uint32_t mStartPosition = 0, kStartPosition = 0;
    uint16_t mStep = 0, kStep = 0;
    int32_t srcStride = 0;
    uint16_t dstStride = 0;
    bool ifTranspose = false;
    uint8_t sid = 0;

    LoadData2DParamsV2() {}
    LoadData2DParamsV2(uint32_t row, uint32_t strip, uint16_t rows, uint16_t strips, int32_t src,
                       uint16_t dst, bool transpose, uint8_t id)
        : mStartPosition(row),
          kStartPosition(strip),
          mStep(rows),
          kStep(strips),
          srcStride(src),
          dstStride(dst),
          ifTranspose(transpose),
          sid(id) {}
};

// The last parameter leaves a braced list to the overload for LoadData2DParams.
template <typename T, typename P, std::enable_if_t<std::is_same_v<P, LoadData2DParamsV2>, int> = 0>
void LoadData(const LocalTensor<T>& dst, const LocalTensor<T>& src, const P& p) {
    opkit::Call("load_2d_v2", dst, src, p.mStartPosition, p.kStartPosition, p.mStep, p.kStep,
                p.srcStride, p.dstStride, p.ifTranspose);
}

template <typename T>
struct LoadData3DParamsV2 {
    uint8_t padList[4] = {};
    uint16_t l1H = 0, l1W = 0, channelSize = 0;
    uint16_t kExtension = 0, mExtension = 0, kStartPt = 0, mStartPt = 0;
    uint8_t strideW = 1, strideH = 1, filterW = 1, filterH = 1;
    uint8_t dilationFilterW = 1, dilationFilterH = 1;
    bool enTranspose = false, enSmallK = false;
    T padValue = 0;
    bool filterSizeW = false, filterSizeH = false, fMatrixCtrl = false;
};

struct LoadDataRepeatParam {
    uint16_t repeatStride = 0;
    uint8_t repeatTime = 1, repeatMode = 0;
    uint16_t dstStride = 0;
};

inline void SetLoadDataRepeat(const LoadDataRepeatParam& p) {
    if (p.repeatTime != 1) opkit::Unsupported("SetLoadDataRepeat with several repeats");
    opkit::Call("set_load_stride", p.dstStride);
}

template <typename T, typename U>
void LoadData(const LocalTensor<T>& dst, const LocalTensor<T>& src,
              const LoadData3DParamsV2<U>& p) {
    // Padding at the bottom only adds rows, and matrix kernels use it to fill their last fractal.
    if (p.padList[0] || p.padList[1] || p.padList[2] || p.filterSizeW || p.filterSizeH ||
        p.strideW * p.strideH * p.filterW * p.filterH != 1) {
        opkit::Unsupported("LoadData for a convolution");
    }
    opkit::Call("load_3d", dst, src, p.l1H * p.l1W, p.channelSize, p.kExtension, p.mExtension,
                p.kStartPt, p.mStartPt, p.enTranspose);
}

struct LoadData2dTransposeParams {
    uint16_t startIndex = 0;
    uint8_t repeatTimes = 0;
    uint16_t srcStride = 0, dstGap = 0, dstFracGap = 0;
    uint8_t addrMode = 0;

    LoadData2dTransposeParams() {}
    LoadData2dTransposeParams(uint16_t start, uint8_t times, uint16_t stride, uint16_t gap,
                              uint16_t fractalGap, uint8_t mode = 0)
        : startIndex(start),
          repeatTimes(times),
          srcStride(stride),
          dstGap(gap),
          dstFracGap(fractalGap),
          addrMode(mode) {}
};

template <typename T>
void LoadDataWithTranspose(const LocalTensor<T>& dst, const LocalTensor<T>& src,
                           const LoadData2dTransposeParams& p) {
    if (p.addrMode) opkit::Unsupported("LoadDataWithTranspose with addrMode");
    opkit::Call("load_transposed", dst, src, p.startIndex, p.repeatTimes, p.srcStride, p.dstGap,
                p.dstFracGap);
}

struct MmadParams {
    uint16_t m = 0, n = 0, k = 0;
    uint8_t unitFlag = 0;
    bool cmatrixSource = false, cmatrixInitVal = true;
    bool isBias = false, kDirectionAlign = false, disableGemv = false;

    MmadParams() {}
    MmadParams(uint16_t rows, uint16_t columns, uint16_t depth, uint8_t unit, bool fromTable,
               bool fromZero)
        : m(rows),
          n(columns),
          k(depth),
          unitFlag(unit),
          cmatrixSource(fromTable),
          cmatrixInitVal(fromZero) {}
};
}  // namespace AscendC

namespace opkit {
// `bias` is a tensor, or else says whether the start of the bias table is one.
template <typename C, typename A, typename B, typename Bias>
void Multiply(const C& c, const A& a, const B& b, const Bias& bias, const AscendC::MmadParams& p) {
    Call("mmad", c, a, b, bias, p.isBias || !p.cmatrixInitVal, p.m, p.n, p.k, p.kDirectionAlign,
         p.disableGemv, p.unitFlag);
}
}  // namespace opkit

namespace AscendC {
template <typename C, typename A, typename B>
void Mmad(const LocalTensor<C>& dst, const LocalTensor<A>& a, const LocalTensor<B>& b,
          const MmadParams& p) {
    opkit::Multiply(dst, a, b, p.cmatrixSource, p);
}
template <typename C, typename A, typename B, typename Bias>
void Mmad(const LocalTensor<C>& dst, const LocalTensor<A>& a, const LocalTensor<B>& b,
          const LocalTensor<Bias>& bias, const MmadParams& p) {
    opkit::Multiply(dst, a, b, bias, p);
}

inline void SetHF32Mode(bool on) {
    if (on) opkit::Unsupported("HF32");
}

enum class CO2Layout : uint8_t { NZ, ROW_MAJOR, COLUMN_MAJOR };
struct FixpipeConfig {
    CO2Layout format;
    bool isToUB = false;
};
constexpr FixpipeConfig CFG_NZ{CO2Layout::NZ}, CFG_ROW_MAJOR{CO2Layout::ROW_MAJOR},
    CFG_COLUMN_MAJOR{CO2Layout::COLUMN_MAJOR};

struct FixpipeParamsV220 {
    uint16_t nSize, mSize, srcStride;
    uint32_t dstStride;
    bool reluEn;
    QuantMode_t quantPre;
    uint64_t deqScalar;
    uint16_t ndNum, srcNdStride, dstNdStride;
    uint8_t unitFlag;
    bool isChannelSplit;

    FixpipeParamsV220(uint16_t n = 0, uint16_t m = 0, uint16_t src = 0, uint32_t dst = 0,
                      bool relu = false, QuantMode_t quant = NoQuant, int64_t scale = 0,
                      uint16_t matrices = 1, uint16_t srcMatrix = 0, uint16_t dstMatrix = 0,
                      uint8_t unit = 0, bool split = false)
        : nSize(n),
          mSize(m),
          srcStride(src),
          dstStride(dst),
          reluEn(relu),
          quantPre(quant),
          deqScalar(scale),
          ndNum(matrices),
          srcNdStride(srcMatrix),
          dstNdStride(dstMatrix),
          unitFlag(unit),
          isChannelSplit(split) {}
};

struct Nz2NdParams {
    uint16_t ndNum = 1, srcNdStride = 0;
    uint32_t dstNdStride = 0;
};
template <CO2Layout = CO2Layout::ROW_MAJOR>
struct FixpipeParamsArch3510 {
    uint16_t nSize = 0, mSize = 0, srcStride = 0;
    uint32_t dstStride = 0;
    bool reluEn = false;
    QuantMode_t quantPre = NoQuant;
    uint64_t deqScalar = 0;
    Nz2NdParams params;
    uint8_t unitFlag = 0;
    bool isChannelSplit = false;
};
template <CO2Layout layout = CO2Layout::ROW_MAJOR>
using FixpipeParamsC310 = FixpipeParamsArch3510<layout>;
}  // namespace AscendC

namespace opkit {
// `stride` counts elements. `matrices` is their number, then their strides: rows, and elements.
template <typename Dst, typename Src, typename Params>
void Drain(const Dst& dst, const Src& src, AscendC::CO2Layout layout, const Params& p,
           int64_t stride, const Words<3>& matrices) {
    if (layout == AscendC::CO2Layout::COLUMN_MAJOR) Unsupported("Fixpipe with CFG_COLUMN_MAJOR");
    if (p.quantPre > F322BF16) Unsupported("Fixpipe with quantisation");
    Call("fixpipe", dst, src, p.quantPre, matrices, p.nSize, p.mSize, p.srcStride, stride,
         layout == AscendC::CO2Layout::NZ, p.reluEn, p.isChannelSplit, p.unitFlag);
}
}  // namespace opkit

namespace AscendC {
template <typename T, typename U, const FixpipeConfig& config = CFG_ROW_MAJOR>
void Fixpipe(const GlobalTensor<T>& dst, const LocalTensor<U>& src, const FixpipeParamsV220& p) {
    const int64_t unit = config.format == CO2Layout::NZ ? opkit::ElementsIn<T>(32) : 1;
    opkit::Drain(dst, src, config.format, p, p.dstStride * unit,
                 {{p.ndNum, p.srcNdStride * 16, p.dstNdStride}});
}
template <typename T, typename U, const FixpipeConfig& config = CFG_ROW_MAJOR, CO2Layout layout>
void Fixpipe(const GlobalTensor<T>& dst, const LocalTensor<U>& src,
             const FixpipeParamsArch3510<layout>& p) {
    opkit::Drain(dst, src, config.format, p, p.dstStride,
                 {{p.params.ndNum, p.params.srcNdStride, p.params.dstNdStride}});
}
template <typename T, typename U, const FixpipeConfig& = CFG_ROW_MAJOR, typename Params>
void Fixpipe(const LocalTensor<T>&, const LocalTensor<U>&, const Params&) {
    opkit::Unsupported("Fixpipe to L1 or UB");
}
}  // namespace AscendC
