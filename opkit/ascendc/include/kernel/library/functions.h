// Mathematical functions and activations. The work buffer and the count may each be left out.
// The overloads keep the vendor's exact types, because operators pass them as template arguments.
#pragma once

#include "kernel/tensors.h"

namespace opkit {
using Work = AscendC::LocalTensor<uint8_t>;

template <typename T, typename W, typename... Sources>
void Function(const char* row, const AscendC::LocalTensor<T>& dst, const W& work, uint32_t count,
              const Sources&... sources) {
    Call("function", Row{row}, dst, work, count, sources...);
}
}  // namespace opkit

#define OPKIT_LIST(...) __VA_ARGS__
// `counted` is the source whose size is the count, where none is given.
#define OPKIT_OVERLOADS(Name, row, counted, parameters, sources)                           \
    template <typename T, bool = false, bool = false>                                      \
    void Name(const LocalTensor<T>& dst, OPKIT_LIST parameters, const opkit::Work& work,   \
              uint32_t count) {                                                            \
        opkit::Function(row, dst, work, count, OPKIT_LIST sources);                        \
    }                                                                                      \
    template <typename T, bool = false, bool = false>                                      \
    void Name(const LocalTensor<T>& dst, OPKIT_LIST parameters, uint32_t count) {          \
        opkit::Function(row, dst, nullptr, count, OPKIT_LIST sources);                     \
    }                                                                                      \
    template <typename T, bool = false, bool = false>                                      \
    void Name(const LocalTensor<T>& dst, OPKIT_LIST parameters, const opkit::Work& work) { \
        opkit::Function(row, dst, work, counted.GetSize(), OPKIT_LIST sources);            \
    }                                                                                      \
    template <typename T, bool = false, bool = false>                                      \
    void Name(const LocalTensor<T>& dst, OPKIT_LIST parameters) {                          \
        opkit::Function(row, dst, nullptr, counted.GetSize(), OPKIT_LIST sources);         \
    }
#define OPKIT_OF_ONE(Name, row) OPKIT_OVERLOADS(Name, row, a, (const LocalTensor<T>& a), (a))
#define OPKIT_OF_TWO(Name, row) \
    OPKIT_OVERLOADS(Name, row, a, (const LocalTensor<T>& a, const LocalTensor<T>& b), (a, b))

#define OPKIT_CLAMP(Name, row)                                                             \
    template <typename T, bool = false>                                                    \
    void Name(const LocalTensor<T>& dst, const LocalTensor<T>& a, const opkit::Work& work, \
              opkit::Given<T> limit, uint32_t count) {                                     \
        opkit::Function(row, dst, work, count, a, limit);                                  \
    }                                                                                      \
    template <typename T, bool = false>                                                    \
    void Name(const LocalTensor<T>& dst, const LocalTensor<T>& a, opkit::Given<T> limit,   \
              uint32_t count) {                                                            \
        opkit::Function(row, dst, nullptr, count, a, limit);                               \
    }

namespace AscendC {
OPKIT_OF_ONE(Acos, "acos")
OPKIT_OF_ONE(Acosh, "acosh")
OPKIT_OF_ONE(Asin, "asin")
OPKIT_OF_ONE(Asinh, "asinh")
OPKIT_OF_ONE(Atan, "atan")
OPKIT_OF_ONE(Atanh, "atanh")
OPKIT_OF_ONE(Ceil, "ceil")
OPKIT_OF_ONE(Cos, "cos")
OPKIT_OF_ONE(Cosh, "cosh")
OPKIT_OF_ONE(Erf, "erf")
OPKIT_OF_ONE(Erfc, "erfc")
OPKIT_OF_ONE(FasterGelu, "faster_gelu")
OPKIT_OF_ONE(Floor, "floor")
OPKIT_OF_ONE(Frac, "frac")
OPKIT_OF_ONE(Gelu, "gelu")
OPKIT_OF_ONE(Lgamma, "lgamma")
OPKIT_OF_ONE(Log, "log")
OPKIT_OF_ONE(Log10, "log10")
OPKIT_OF_ONE(Log2, "log2")
OPKIT_OF_ONE(Round, "round")
OPKIT_OF_ONE(Sigmoid, "sigmoid")
OPKIT_OF_ONE(Sign, "sign")
OPKIT_OF_ONE(Silu, "silu")
OPKIT_OF_ONE(Sin, "sin")
OPKIT_OF_ONE(Sinh, "sinh")
OPKIT_OF_ONE(Tan, "tan")
OPKIT_OF_ONE(Tanh, "tanh")
OPKIT_OF_ONE(Trunc, "trunc")

OPKIT_OF_TWO(Fmod, "fmod")
OPKIT_OF_TWO(GeGLU, "geglu")
OPKIT_OF_TWO(Power, "power")
OPKIT_OF_TWO(ReGlu, "reglu")
OPKIT_OF_TWO(Xor, "bit_xor")
OPKIT_OVERLOADS(Power, "power", a, (const LocalTensor<T>& a, const opkit::Given<T>& b), (a, b))
OPKIT_OVERLOADS(Power, "power", b, (const opkit::Given<T>& a, const LocalTensor<T>& b), (a, b))
OPKIT_OVERLOADS(SwiGLU, "swiglu", a,
                (const LocalTensor<T>& a, const LocalTensor<T>& b, const float& beta), (a, b, beta))

OPKIT_CLAMP(ClampMax, "clamp_max")
OPKIT_CLAMP(ClampMin, "clamp_min")

template <typename T, bool = false>
void Swish(const LocalTensor<T>& dst, const LocalTensor<T>& a, uint32_t count,
           opkit::Given<T> beta) {
    opkit::Function("swish", dst, nullptr, count, a, beta);
}
}  // namespace AscendC

#undef OPKIT_CLAMP
#undef OPKIT_OF_TWO
#undef OPKIT_OF_ONE
#undef OPKIT_OVERLOADS
#undef OPKIT_LIST
