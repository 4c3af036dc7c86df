// What bridge.cpp and pointers.cpp have from each other. Kernels see none of it.
#pragma once

#include <stddef.h>
#include <stdint.h>

#pragma GCC visibility push(hidden)
namespace opkit {
struct Frame {
    const Frame* caller;
    const void* return_address;
};

// The addresses of GM and on-chip memory, and the one that this code is loaded at.
inline uint64_t arena, arena_size, library;

// The library is loaded anew for each launch, so an address in it goes by its offset.
inline uint64_t Offset(const void* address) {
    return reinterpret_cast<uint64_t>(address) - library;
}

// Writes the offsets that the kernel's frames return to, from the innermost out, and counts them.
int Trace(const Frame* frame, uint64_t* offsets, int most);

void FlushAccesses();
void SendAccesses(const void* origins, size_t origin_bytes, const void* accesses,
                  size_t access_bytes);
}  // namespace opkit
#pragma GCC visibility pop
