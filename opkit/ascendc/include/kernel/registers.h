// The register API of ascend950. A mode that is not modelled has no enumerator here.
#pragma once

#include "kernel/bridge.h"
#include "kernel/constants.h"

namespace opkit {
inline int open_scopes, live_registers;

// The extent of a vector function.
struct Scope {
    Scope() { ++open_scopes; }
    ~Scope() {
        if (!--open_scopes) Call("end_function");
    }
};

// A __simd_vf__ function that is called directly has no Scope. It ends with its last register.
struct Variable {
    Variable() { ++live_registers; }
    Variable(const Variable& other) : handle(other.handle) { ++live_registers; }
    Variable& operator=(const Variable&) = default;
    ~Variable() {
        if (!--live_registers && !open_scopes) Call("end_function");
    }
    int64_t Address() const { return reinterpret_cast<int64_t>(this); }

    int64_t handle = 0;
};
}  // namespace opkit

#define __simd_vf__
#define __simd_callee__
#define __VEC_SCOPE__ if (::opkit::Scope opkit_scope; true)

namespace AscendC {
constexpr uint32_t GetVecLen() { return VECTOR_REG_WIDTH; }

namespace Reg {
enum class HighLowPart { LOWEST, HIGHEST };
enum class IndexOrder { INCREASE_ORDER, DECREASE_ORDER };
enum class MaskMergeMode { MERGING = 1, ZEROING };
enum class MaskPattern {
    ALL,
    VL1,
    VL2,
    VL3,
    VL4,
    VL8,
    VL16,
    VL32,
    VL64,
    VL128,
    M3,
    M4,
    H,
    Q,
    ALLF = 15
};
enum class MemType { VEC_STORE, VEC_LOAD, SCALAR_STORE, SCALAR_LOAD, VEC_ALL, SCALAR_ALL };
enum class PostLiteral { POST_MODE_UPDATE = 1 };
enum class LoadDist { DIST_NORM };
enum class StoreDist { DIST_NORM = 16 };

struct DefaultType {};
struct RegTrait {
    int REG_NUM = 1;
};
inline constexpr RegTrait RegTraitNumOne{1}, RegTraitNumTwo{2};

template <typename T, const RegTrait& regTrait = RegTraitNumOne>
struct RegTensor : opkit::Variable {
    static_assert(regTrait.REG_NUM == 1 || sizeof(T) == 8, "RegTraitNumTwo, except of 64 bits");
    using ActualT = T;
    static constexpr RegTrait trait = regTrait;
    static constexpr int REG_NUM = regTrait.REG_NUM;
};
struct MaskReg : opkit::Variable {};
struct UnalignReg : opkit::Variable {};
using UnalignRegForStore = UnalignReg;

// It arrives as two arguments.
template <typename T, const RegTrait& trait>
void Put(const RegTensor<T, trait>& tensor) {
    opkit::Put(opkit::Type<T>{});
    opkit::Put(opkit::Words<3>{tensor.Address(), trait.REG_NUM * GetVecLen(), tensor.handle});
}
inline void Put(const MaskReg& mask) { opkit::Put(mask.handle); }
inline void Put(const UnalignReg& tail) { opkit::Put(tail.Address()); }

template <typename T, MaskPattern pattern = MaskPattern::ALL,
          const RegTrait& trait = RegTraitNumOne>
MaskReg CreateMask() {
    MaskReg mask;
    mask.handle = *opkit::Call("mask_create", opkit::Type<T>{},
                               trait.REG_NUM * GetVecLen() / sizeof(T), pattern);
    return mask;
}
template <typename T, const RegTrait& trait = RegTraitNumOne>
MaskReg UpdateMask(uint32_t& count) {
    MaskReg mask;
    const uint64_t* words = opkit::Call("mask_update", opkit::Type<T>{},
                                        trait.REG_NUM * GetVecLen() / sizeof(T), count);
    mask.handle = words[0];
    count = words[1];
    return mask;
}
template <HighLowPart part = HighLowPart::LOWEST>
void Pack(MaskReg& dst, MaskReg& src) {
    dst.handle = *opkit::Call("mask_pack", src, part);
}
template <HighLowPart part = HighLowPart::LOWEST>
void MaskPack(MaskReg& dst, MaskReg& src) {
    Pack<part>(dst, src);
}

template <MemType first, MemType then>
void LocalMemBar() {
    if (first != MemType::VEC_STORE && first != MemType::VEC_ALL)
        return;  // only stores are followed
    const bool all = then == MemType::VEC_ALL;
    opkit::Call("order_stores", all || then == MemType::VEC_LOAD,
                all || then == MemType::VEC_STORE);
}

// Each of these has an older name too.
#define OPKIT_MOVES(Load, Store, Append, Flush, Collect)                                        \
    template <typename T, LoadDist = LoadDist::DIST_NORM, typename U, const RegTrait & trait>   \
    void Load(RegTensor<U, trait>& dst, T* src) {                                               \
        dst.handle = *opkit::Call("reg_load", dst, opkit::Pointer<T>{src});                     \
    }                                                                                           \
    template <typename T, PostLiteral, LoadDist = LoadDist::DIST_NORM, typename U,              \
              const RegTrait & trait>                                                           \
    void Load(RegTensor<U, trait>& dst, T*& src, int32_t step) {                                \
        Load(dst, src);                                                                         \
        src += step;                                                                            \
    }                                                                                           \
    template <typename T, StoreDist = StoreDist::DIST_NORM, typename U, const RegTrait & trait> \
    void Store(T* dst, RegTensor<U, trait>& src, MaskReg& mask) {                               \
        opkit::Call("reg_store", opkit::Pointer<T>{dst}, src, mask);                            \
    }                                                                                           \
    template <typename T, PostLiteral, StoreDist = StoreDist::DIST_NORM, typename U,            \
              const RegTrait & trait>                                                           \
    void Store(T*& dst, RegTensor<U, trait>& src, int32_t step, MaskReg& mask) {                \
        Store(dst, src, mask);                                                                  \
        dst += step;                                                                            \
    }                                                                                           \
    template <typename T, PostLiteral = PostLiteral::POST_MODE_UPDATE, typename U,              \
              const RegTrait & trait>                                                           \
    void Append(T*& dst, RegTensor<U, trait>& src, UnalignReg& tail, uint32_t count) {          \
        opkit::Call("reg_append", opkit::Pointer<T>{dst}, src, tail, count);                    \
        dst += count;                                                                           \
    }                                                                                           \
    template <typename T, PostLiteral = PostLiteral::POST_MODE_UPDATE>                          \
    void Flush(T*& dst, UnalignReg& tail, int32_t step) {                                       \
        opkit::Call("reg_flush", opkit::Pointer<T>{dst}, tail);                                 \
        dst += step;                                                                            \
    }                                                                                           \
    template <typename = DefaultType, typename T, typename = DefaultType, typename U,           \
              const RegTrait & trait, typename Index>                                           \
    void Collect(RegTensor<U, trait>& dst, T* base, Index& index, MaskReg& mask) {              \
        dst.handle = *opkit::Call("reg_gather", dst, opkit::Pointer<T>{base}, index, mask);     \
    }
OPKIT_MOVES(LoadAlign, StoreAlign, StoreUnAlign, StoreUnAlignPost, Gather)
OPKIT_MOVES(DataCopy, DataCopy, DataCopyUnAlign, DataCopyUnAlignPost, DataCopyGather)
#undef OPKIT_MOVES

#define OPKIT_BINARY(Name, row, can_merge)                                                     \
    template <typename = DefaultType, MaskMergeMode mode = MaskMergeMode::ZEROING, typename T, \
              const RegTrait & trait>                                                          \
    void Name(RegTensor<T, trait>& dst, RegTensor<T, trait>& a, RegTensor<T, trait>& b,        \
              MaskReg& mask) {                                                                 \
        constexpr bool merges = mode == MaskMergeMode::MERGING;                                \
        static_assert(can_merge || !merges, #Name " has no MERGING mode");                     \
        dst.handle = *opkit::Call("reg_binary", opkit::Row{row}, dst, a, b, mask, merges);     \
    }
OPKIT_BINARY(Add, "reg_add", true)
OPKIT_BINARY(Sub, "reg_sub", false)
OPKIT_BINARY(Mul, "reg_mul", false)
OPKIT_BINARY(Div, "reg_div", false)
#undef OPKIT_BINARY

template <typename = DefaultType, typename T, const RegTrait& trait>
void Duplicate(RegTensor<T, trait>& dst, opkit::Given<T> value) {
    dst.handle = *opkit::Call("reg_fill", dst, opkit::BitsOf(value), nullptr, false);
}
template <typename = DefaultType, MaskMergeMode mode = MaskMergeMode::ZEROING, typename T,
          const RegTrait& trait>
void Duplicate(RegTensor<T, trait>& dst, opkit::Given<T> value, MaskReg& mask) {
    dst.handle =
        *opkit::Call("reg_fill", dst, opkit::BitsOf(value), mask, mode == MaskMergeMode::MERGING);
}
template <typename = DefaultType, IndexOrder order = IndexOrder::INCREASE_ORDER, typename T,
          const RegTrait& trait>
void Arange(RegTensor<T, trait>& dst, opkit::Given<T> least) {
    dst.handle = *opkit::Call("reg_arange", dst, opkit::BitsOf(least), order);
}
template <typename = DefaultType, typename = DefaultType, HighLowPart part = HighLowPart::LOWEST,
          typename T, typename U, const RegTrait& trait>
void Pack(RegTensor<T>& dst, RegTensor<U, trait>& src) {
    dst.handle = *opkit::Call("reg_pack", dst, src, part);
}
}  // namespace Reg

namespace MicroAPI = Reg;
}  // namespace AscendC
