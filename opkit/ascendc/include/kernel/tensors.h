// LocalTensor and GlobalTensor: an address and an element type.
#pragma once

#include "kernel/bridge.h"
#include "kernel/constants.h"

namespace AscendC {
enum class TPosition : uint8_t {
    GM,
    A1,
    A2,
    B1,
    B2,
    C1,
    C2,
    CO1,
    CO2,
    VECIN,
    VECOUT,
    VECCALC,
    LCM = VECCALC,
    SPM,
    TSCM,
    C2PIPE2GM,
    C2PIPE2LOCAL,
    MAX
};
using QuePosition = TPosition;

enum class CacheMode {
    CACHE_MODE_DISABLE,
    CACHE_MODE_NORMAL,
    CACHE_MODE_LAST,
    CACHE_MODE_PERSISTENT
};
enum class CacheRwMode { READ = 1, WRITE, RW };
}  // namespace AscendC

namespace opkit {
// Adapters take a position by its name.
constexpr const char* NameOf(AscendC::TPosition position) {
    constexpr const char* names[] = {
        "GM",    "A1",     "A2",      "B1",  "B2",   "C1",        "C2",           "CO1", "CO2",
        "VECIN", "VECOUT", "VECCALC", "SPM", "TSCM", "C2PIPE2GM", "C2PIPE2LOCAL", "MAX"};
    return names[static_cast<int>(position)];
}

template <typename T>
constexpr int64_t BytesOf(int64_t elements) {
    return std::is_same_v<T, AscendC::int4b_t> ? elements / 2 : elements * int64_t{sizeof(T)};
}
template <typename T>
constexpr int64_t ElementsIn(int64_t bytes) {
    return std::is_same_v<T, AscendC::int4b_t> ? bytes * 2 : bytes / int64_t{sizeof(T)};
}

// Part of an on-chip buffer. An adapter that gives one returns these five words.
struct Place {
    int64_t buffer = 0, offset = 0, lease = 0;
    uint64_t start = 0;  // the address of the buffer
    int64_t size = 0;
};
inline Place PlaceFrom(const uint64_t* words) { return *reinterpret_cast<const Place*>(words); }
}  // namespace opkit

namespace AscendC {
template <typename T>
class LocalTensor {
public:
    using PrimType = T;

    LocalTensor() {}
    LocalTensor(const opkit::Place& place, TPosition position)
        : place_(place), position_(position) {}
    LocalTensor(TPosition position, uint32_t address, uint32_t elements)
        : LocalTensor(opkit::PlaceFrom(opkit::Call("place", opkit::NameOf(position), address,
                                                   opkit::BytesOf<T>(elements))),
                      position) {}

    LocalTensor operator[](uint32_t element) const {
        LocalTensor rest = *this;
        // On-chip addresses wrap at 32 bits, so a negative index steps back.
        const int64_t bytes = opkit::BytesOf<T>(static_cast<int32_t>(element));
        rest.place_.offset += bytes;
        rest.place_.size -= bytes;
        return rest;
    }
    template <typename U>
    LocalTensor<U> ReinterpretCast() const {
        return {place_, position_};
    }

    T GetValue(uint32_t element) const {
        return opkit::FromBits<T>(*opkit::Call("get_value", (*this)[element]));
    }
    template <typename U>
    void SetValue(uint32_t element, U value) const {
        opkit::Call("set_value", (*this)[element], opkit::BitsOf(static_cast<T>(value)));
    }
    // The address alone would not show that the element lies in another buffer.
    T& operator()(uint32_t element) const {
        const LocalTensor rest = (*this)[element];
        if (rest.place_.offset < 0 || rest.place_.size < int64_t{sizeof(T)}) {
            opkit::Call("reach", rest);
        }
        return *reinterpret_cast<T*>(rest.GetPhyAddr());
    }

    uint64_t GetPhyAddr() const { return opkit::Exposed(place_.start) + place_.offset; }
    uint64_t GetPhyAddr(uint32_t element) const { return (*this)[element].GetPhyAddr(); }
    int32_t GetPosition() const { return static_cast<int32_t>(position_); }
    uint32_t GetSize() const { return opkit::ElementsIn<T>(place_.size); }
    uint32_t GetLength() const { return place_.size; }
    void SetSize(uint32_t elements) { place_.size = opkit::BytesOf<T>(elements); }
    void SetBufferLen(uint32_t bytes) { place_.size = bytes; }

    opkit::Place place_;
    TPosition position_ = TPosition::VECCALC;
};

template <typename T>
class GlobalTensor {
public:
    using PrimType = T;

    void SetGlobalBuffer(T* address, uint64_t elements = 0) {
        address_ = address;
        size_ = elements;
    }
    GlobalTensor operator[](uint64_t element) const {
        GlobalTensor rest;
        rest.address_ =
            reinterpret_cast<T*>(reinterpret_cast<uint64_t>(address_) + opkit::BytesOf<T>(element));
        rest.size_ = size_ - element;
        return rest;
    }
    template <typename U>
    GlobalTensor<U> ReinterpretCast() const {
        return {reinterpret_cast<U*>(address_),
                static_cast<uint64_t>(opkit::ElementsIn<U>(opkit::BytesOf<T>(size_)))};
    }

    T GetValue(uint64_t element) const {
        return opkit::FromBits<T>(*opkit::Call("get_value", (*this)[element]));
    }
    void SetValue(uint64_t element, T value) const {
        opkit::Call("set_value", (*this)[element], opkit::BitsOf(value));
    }
    T& operator()(uint64_t element) const { return address_[element]; }

    const T* GetPhyAddr() const { return address_; }
    T* GetPhyAddr(uint64_t element) const { return (*this)[element].address_; }
    uint64_t GetSize() const { return size_; }
    template <CacheRwMode = CacheRwMode::RW>
    void SetL2CacheHint(CacheMode) {}  // it bears on speed alone

    T* address_ = nullptr;
    uint64_t size_ = 0;
};

template <typename T>
void Put(const LocalTensor<T>& tensor) {
    opkit::PutWords('l', opkit::kName<T>, &tensor.place_, 3);
}
template <typename T>
void Put(const GlobalTensor<T>& tensor) {
    opkit::PutWords('p', opkit::kName<T>, &tensor.address_, 1);
}
}  // namespace AscendC
