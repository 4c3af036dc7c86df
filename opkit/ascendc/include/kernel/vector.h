// Vector instructions that work lane by lane. Each has a count form and a mask-and-repeat form.
// Operators take their addresses, so each must be able to have the vendor's exact type.
#pragma once

#include "kernel/masks.h"

#define OPKIT_UNARY(Name, row)                                                                 \
    template <typename T>                                                                      \
    void Name(const LocalTensor<T>& dst, const LocalTensor<T>& src, const int32_t& count) {    \
        opkit::Call("lanewise", opkit::Row{row}, count, dst, src);                             \
    }                                                                                          \
    template <typename T, bool isSetMask = true, typename Mask, typename Times>                \
    void Name(const LocalTensor<T>& dst, const LocalTensor<T>& src, Mask mask, Times times,    \
              const UnaryRepeatParams& params) {                                               \
        opkit::Call("lanewise", opkit::Row{row}, opkit::Lanes(isSetMask, mask, times, params), \
                    dst, src);                                                                 \
    }

#define OPKIT_BINARY_BY(adapter, Name, row)                                                      \
    template <typename T>                                                                        \
    void Name(const LocalTensor<T>& dst, const LocalTensor<T>& a, const LocalTensor<T>& b,       \
              const int32_t& count) {                                                            \
        opkit::Call(adapter, opkit::Row{row}, count, dst, a, b);                                 \
    }                                                                                            \
    template <typename T, bool isSetMask = true, typename Mask, typename Times>                  \
    void Name(const LocalTensor<T>& dst, const LocalTensor<T>& a, const LocalTensor<T>& b,       \
              Mask mask, Times times, const BinaryRepeatParams& params) {                        \
        opkit::Call(adapter, opkit::Row{row}, opkit::Lanes(isSetMask, mask, times, params), dst, \
                    a, b);                                                                       \
    }
#define OPKIT_BINARY(Name, row) OPKIT_BINARY_BY("lanewise", Name, row)

#define OPKIT_WITH_SCALAR(Name, row)                                                              \
    template <typename T, bool isSetMask = true>                                                  \
    void Name(const LocalTensor<T>& dst, const LocalTensor<T>& src, const opkit::Given<T>& b,     \
              const int32_t& count) {                                                             \
        opkit::Call("with_scalar", opkit::Row{row}, opkit::Counted<isSetMask>(count), b, dst,     \
                    src);                                                                         \
    }                                                                                             \
    template <typename T, bool isSetMask = true, typename Mask, typename Times>                   \
    void Name(const LocalTensor<T>& dst, const LocalTensor<T>& src, const opkit::Given<T>& b,     \
              Mask mask, Times times, const UnaryRepeatParams& params) {                          \
        opkit::Call("with_scalar", opkit::Row{row}, opkit::Lanes(isSetMask, mask, times, params), \
                    b, dst, src);                                                                 \
    }

namespace AscendC {
OPKIT_UNARY(Abs, "abs")
OPKIT_UNARY(Relu, "relu")
OPKIT_UNARY(Exp, "exp")
OPKIT_UNARY(Ln, "ln")
OPKIT_UNARY(Sqrt, "sqrt")
OPKIT_UNARY(Rsqrt, "rsqrt")
OPKIT_UNARY(Reciprocal, "reciprocal")
OPKIT_UNARY(Not, "bit_not")

OPKIT_BINARY(Add, "add")
OPKIT_BINARY(Sub, "sub")
OPKIT_BINARY(Mul, "mul")
OPKIT_BINARY(Div, "div")
OPKIT_BINARY(Max, "max")
OPKIT_BINARY(Min, "min")
OPKIT_BINARY_BY("bitwise", And, "bit_and")
OPKIT_BINARY_BY("bitwise", Or, "bit_or")
OPKIT_BINARY(AddRelu, "add_relu")
OPKIT_BINARY(SubRelu, "sub_relu")
OPKIT_BINARY(FusedMulAdd, "fused_mul_add")

OPKIT_WITH_SCALAR(Adds, "adds")
OPKIT_WITH_SCALAR(Muls, "muls")
OPKIT_WITH_SCALAR(Maxs, "maxs")
OPKIT_WITH_SCALAR(Mins, "mins")
OPKIT_WITH_SCALAR(LeakyRelu, "leaky_relu")
OPKIT_WITH_SCALAR(ShiftLeft, "shift_left")
OPKIT_WITH_SCALAR(ShiftRight, "shift_right")

template <typename T, typename U>
void MulAddDst(const LocalTensor<T>& dst, const LocalTensor<U>& a, const LocalTensor<U>& b,
               const int32_t& count) {
    opkit::Call("lanewise", opkit::Row{"mul_add"}, count, dst, a, b);
}
template <typename T, typename U, bool isSetMask = true>
void MulAddDst(const LocalTensor<T>& dst, const LocalTensor<U>& a, const LocalTensor<U>& b,
               opkit::Mask mask, opkit::Times times, const BinaryRepeatParams& params) {
    opkit::Call("lanewise", opkit::Row{"mul_add"}, opkit::Lanes(isSetMask, mask, times, params),
                dst, a, b);
}

template <typename T, typename U>
void Axpy(const LocalTensor<T>& dst, const LocalTensor<U>& src, const opkit::Given<U>& b,
          const int32_t& count) {
    opkit::Call("with_scalar", opkit::Row{"axpy"}, count, b, dst, src);
}
template <typename T, typename U, bool isSetMask = true>
void Axpy(const LocalTensor<T>& dst, const LocalTensor<U>& src, const opkit::Given<U>& b,
          opkit::Mask mask, opkit::Times times, const UnaryRepeatParams& params) {
    opkit::Call("with_scalar", opkit::Row{"axpy"}, opkit::Lanes(isSetMask, mask, times, params), b,
                dst, src);
}

template <typename T>
void Duplicate(const LocalTensor<T>& dst, const opkit::Given<T>& value, const int32_t& count) {
    opkit::Call("fill", count, dst, opkit::BitsOf(value));
}
template <typename T, bool isSetMask = true>
void Duplicate(const LocalTensor<T>& dst, const opkit::Given<T>& value, opkit::Mask mask,
               opkit::Times times, uint16_t block, uint8_t stride) {
    opkit::Call("fill", opkit::Lanes(isSetMask, mask, times, stride, 8, 8, block, 1, 1), dst,
                opkit::BitsOf(value));
}

template <typename T>
void CreateVecIndex(const LocalTensor<T>& dst, const opkit::Given<T>& first, uint32_t count) {
    opkit::Call("arange", count, dst, first);
}
template <typename T>
void CreateVecIndex(const LocalTensor<T>& dst, const opkit::Given<T>& first, opkit::Mask mask,
                    opkit::Times times, uint16_t block, uint8_t stride) {
    opkit::Call("arange", opkit::Lanes(true, mask, times, stride, 8, 8, block, 1, 1), dst, first);
}

// In the order of opkit.device.table.ROUNDINGS.
enum class RoundMode : uint8_t {
    CAST_NONE,
    CAST_RINT,
    CAST_FLOOR,
    CAST_CEIL,
    CAST_ROUND,
    CAST_TRUNC,
    CAST_ODD
};

template <typename T, typename U>
void Cast(const LocalTensor<T>& dst, const LocalTensor<U>& src, const RoundMode& rounding,
          uint32_t count) {
    opkit::Call("cast", count, dst, src, rounding);
}
template <typename T, typename U, bool isSetMask = true>
void Cast(const LocalTensor<T>& dst, const LocalTensor<U>& src, const RoundMode& rounding,
          opkit::Mask mask, opkit::Times times, const UnaryRepeatParams& params) {
    opkit::Call("cast", opkit::Lanes(isSetMask, mask, times, params), dst, src, rounding);
}
inline void SetDeqScale(half scale) { opkit::Call("set_scale", scale); }
}  // namespace AscendC
