// Carries a call to the function of that name in opkit.ascendc.kernel.adapters. bridge.cpp has the
// rest.
#pragma once

#include "kernel/traits.h"

namespace AscendC {
class TPipe;
}

namespace opkit {
// The block that is running. Python fills in the first four fields.
struct Core {
    int64_t index, count;
    uint8_t* system_workspace;
    uint64_t tiling_size;
    AscendC::TPipe* pipe;
    uint16_t merged[4];  // how many pairs the last MrgSort took from each list
};
extern Core* core;

// Each argument is a tag, which says how Python is to read it, and some words.
void Begin(const char* adapter);
void PutWords(char tag, const char* text, const void* words = nullptr, int count = 0);
const uint64_t* Send();

// Notes that the kernel has a raw pointer into the buffer that starts here, and gives that back.
uint64_t Exposed(uint64_t start);

// The name of a row of the instruction table. It arrives as an Instruction.
struct Row {
    const char* name;
};
// It arrives as a DType.
template <typename T>
struct Type {};
// An address in GM or on chip. It arrives as a View.
template <typename T>
struct Pointer {
    const T* address;
};
// Integers that arrive as one tuple.
template <int count>
struct Words {
    int64_t words[count];
};

template <typename T>
constexpr const char* NameOf() {
    constexpr const char* integers[2][4] = {{"u8", "u16", "u32", "u64"},
                                            {"i8", "i16", "i32", "i64"}};
    using U = std::remove_cv_t<T>;
    return std::is_same_v<U, half>         ? "f16"
           : std::is_same_v<U, bfloat16_t> ? "bf16"
           : std::is_same_v<U, float>      ? "f32"
           : std::is_same_v<U, double>     ? "f64"
           : std::is_same_v<U, AscendC::int4b_t>
               ? "i4"
               : integers[std::is_signed_v<U>][__builtin_ctz(sizeof(Unsigned<U>))];
}
template <typename T>
constexpr const char* kName = NameOf<T>();

// For another kind of argument, overload Put in its own namespace or in this one.
template <typename T, std::enable_if_t<std::is_integral_v<T> || std::is_enum_v<T>, int> = 0>
void Put(T value) {
    const uint64_t word = static_cast<uint64_t>(value);
    PutWords(std::is_unsigned_v<T> ? 'Q' : 'q', "", &word, 1);
}
inline void Put(double value) { PutWords('d', "", &value, 1); }
inline void Put(float value) { Put(static_cast<double>(value)); }
inline void Put(half value) { Put(static_cast<double>(value)); }
inline void Put(bfloat16_t value) { Put(static_cast<float>(value)); }
inline void Put(std::nullptr_t) { PutWords('n', ""); }
inline void Put(const char* literal) { PutWords('s', literal); }
inline void Put(Row row) { PutWords('r', row.name); }
template <typename T>
void Put(Type<T>) {
    PutWords('y', kName<T>);
}
template <typename T>
void Put(Pointer<T> pointer) {
    PutWords('p', kName<T>, &pointer, 1);
}
template <int count>
void Put(const Words<count>& tuple) {
    PutWords('w', "", tuple.words, count);
}

// Gives the integers that the adapter returns, which are good until the next call.
template <typename... Arguments>
const uint64_t* Call(const char* adapter, const Arguments&... arguments) {
    Begin(adapter);
    (Put(arguments), ...);
    return Send();
}

// For what has to compile, because a branch that is not taken may name it.
inline void Unsupported(const char* what) { Call("unsupported", what); }
}  // namespace opkit
