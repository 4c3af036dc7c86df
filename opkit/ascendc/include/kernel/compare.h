// Comparisons, which give one bit a lane, and Select, which takes those bits.
#pragma once

#include "kernel/masks.h"

namespace AscendC {
enum class CMPMODE : uint8_t { LT, GT, EQ, LE, GE, NE };
enum class SELMODE : uint8_t { VSEL_CMPMASK_SPR, VSEL_TENSOR_SCALAR_MODE, VSEL_TENSOR_TENSOR_MODE };

template <typename T, typename U>
void Compare(const LocalTensor<U>& dst, const LocalTensor<T>& a, const LocalTensor<T>& b,
             CMPMODE relation, uint32_t count) {
    opkit::Call("compare", count, dst, a, b, relation);
}
template <typename T, typename U, bool isSetMask = true>
void Compare(const LocalTensor<U>& dst, const LocalTensor<T>& a, const LocalTensor<T>& b,
             CMPMODE relation, opkit::Mask mask, opkit::Times times,
             const BinaryRepeatParams& params) {
    opkit::Call("compare", opkit::Lanes(isSetMask, mask, times, params), dst, a, b, relation);
}
template <typename T, bool isSetMask = true>
void Compare(const LocalTensor<T>& a, const LocalTensor<T>& b, CMPMODE relation, opkit::Mask mask,
             const BinaryRepeatParams& params) {
    opkit::Call("compare", opkit::Lanes(isSetMask, mask, 1, params), nullptr, a, b, relation);
}

#define OPKIT_COMPARE_SCALAR(Name)                                                                 \
    template <typename T, typename U>                                                              \
    void Name(const LocalTensor<U>& dst, const LocalTensor<T>& a, opkit::Given<T> b,               \
              CMPMODE relation, uint32_t count) {                                                  \
        opkit::Call("compare", count, dst, a, b, relation);                                        \
    }                                                                                              \
    template <typename T, typename U, bool isSetMask = true>                                       \
    void Name(const LocalTensor<U>& dst, const LocalTensor<T>& a, opkit::Given<T> b,               \
              CMPMODE relation, opkit::Mask mask, opkit::Times times,                              \
              const UnaryRepeatParams& params) {                                                   \
        opkit::Call("compare", opkit::Lanes(isSetMask, mask, times, params), dst, a, b, relation); \
    }
OPKIT_COMPARE_SCALAR(Compares)
OPKIT_COMPARE_SCALAR(CompareScalar)
#undef OPKIT_COMPARE_SCALAR

template <typename T>
void GetCmpMask(const LocalTensor<T>& dst) {
    opkit::Call("save_picks", dst);
}
template <typename T>
void SetCmpMask(const LocalTensor<T>& src) {
    opkit::Call("load_picks", src);
}

template <typename T, typename U>
void Select(const LocalTensor<T>& dst, const LocalTensor<U>& picks, const LocalTensor<T>& a,
            const LocalTensor<T>& b, SELMODE mode, uint32_t count) {
    opkit::Call("select", count, dst, picks, a, b, mode);
}
template <typename T, typename U>
void Select(const LocalTensor<T>& dst, const LocalTensor<U>& picks, const LocalTensor<T>& a,
            opkit::Given<T> b, SELMODE mode, uint32_t count) {
    opkit::Call("select", count, dst, picks, a, b, SELMODE::VSEL_TENSOR_SCALAR_MODE);
}
template <typename T, typename U, bool isSetMask = true>
void Select(const LocalTensor<T>& dst, const LocalTensor<U>& picks, const LocalTensor<T>& a,
            const LocalTensor<T>& b, SELMODE mode, opkit::Mask mask, opkit::Times times,
            const BinaryRepeatParams& params) {
    opkit::Call("select", opkit::Lanes(true, mask, times, params), dst, picks, a, b, mode);
}
template <typename T, typename U, bool isSetMask = true>
void Select(const LocalTensor<T>& dst, const LocalTensor<U>& picks, const LocalTensor<T>& a,
            opkit::Given<T> b, SELMODE mode, opkit::Mask mask, opkit::Times times,
            const BinaryRepeatParams& params) {
    opkit::Call("select", opkit::Lanes(true, mask, times, params), dst, picks, a, b,
                SELMODE::VSEL_TENSOR_SCALAR_MODE);
}

// These two take the mask from its register, and one operand from SetCmpMask or a Compare.
template <typename T, SELMODE mode>
void Select(const LocalTensor<T>& dst, const LocalTensor<T>& a, const LocalTensor<T>& b,
            opkit::Times times, const BinaryRepeatParams& params) {
    opkit::Call("select", opkit::Lanes(false, {}, times, params), dst, nullptr, a, b, mode);
}
template <typename T, typename U>
void Select(const LocalTensor<T>& dst, const LocalTensor<U>& picks, const LocalTensor<T>& a,
            opkit::Times times, const BinaryRepeatParams& params) {
    opkit::Call("select", opkit::Lanes(false, {}, times, params), dst, picks, a, nullptr,
                SELMODE::VSEL_TENSOR_SCALAR_MODE);
}
}  // namespace AscendC
