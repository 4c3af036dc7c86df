// Logs a kernel's loads and stores through raw pointers, for the model to check in batches.
// Kernels are built with -fsanitize=thread, which calls one of the hooks below before each.
#include <dlfcn.h>
#include <stddef.h>

#include "kernel/bridge_parts.h"

namespace opkit {
namespace {
constexpr int kMostOrigins = 32, kMostAccesses = 4096;

// A place in the code. bridge.py reads both of these structs as rows of 64-bit words.
struct Origin {
    uint64_t is_store, last, low, high;  // its last access, and the bounds of them all
    uint64_t stack[12];
};
struct Access {
    uint64_t origin, address, size;
};

Origin origins[kMostOrigins];
Access accesses[kMostAccesses];
int origin_count, access_count;

// For each 32-byte block on chip, whether a buffer that the kernel has a pointer into starts there.
constexpr uint32_t kBlock = 32, kMostUb = 1 << 19;
bool exposed[kMostUb / kBlock];

// A loop that goes on into such a buffer may mean to. One that enters any other has overrun.
bool StartsExposedBuffer(uint32_t address) {
    return address < kMostUb && address % kBlock == 0 && exposed[address / kBlock];
}

// The model takes a batch's loads before its stores, so a load cannot join a batch that may hold
// a store to its bytes. Gives whether it needs checking, which it does not if they were just
// stored.
bool MakeWayForLoad(uint64_t start, uint64_t stop) {
    for (const Origin* each = origins; each < origins + origin_count; ++each) {
        if (!each->is_store || start >= each->high || stop <= each->low) continue;
        const Access& last = accesses[each->last];
        if (start >= last.address && stop <= last.address + last.size) return false;
        FlushAccesses();
    }
    return true;
}

void Log(uint64_t start, uint64_t size, bool is_store, const Frame* hook) {
    const uint64_t stop = start + size, code = Offset(hook->return_address);
    if (!size || (!is_store && !MakeWayForLoad(start, stop))) return;
    if (origin_count == kMostOrigins || access_count == kMostAccesses) FlushAccesses();
    Origin* origin = origins;
    while (origin < origins + origin_count &&
           (origin->stack[0] != code || origin->is_store != is_store)) {
        ++origin;
    }
    if (origin == origins + origin_count) {
        origins[origin_count++] = {is_store, 0, start, stop};
        Trace(hook, origin->stack, sizeof origin->stack / sizeof(uint64_t));
    } else {
        if (start < origin->low) origin->low = start;
        if (stop > origin->high) origin->high = stop;
        Access& last = accesses[origin->last];
        const uint64_t end = last.address + last.size;
        const bool is_next = start == end && !StartsExposedBuffer(start);
        if (is_next || (start >= last.address && start < end)) {  // such accesses are joined
            if (stop > end) last.size = stop - last.address;
            return;
        }
    }
    origin->last = access_count;
    accesses[access_count++] = {static_cast<uint64_t>(origin - origins), start, size};
}

template <typename Function>
Function* FromLibc(Function*, const char* name) {
    return reinterpret_cast<Function*>(dlsym(RTLD_NEXT, name));
}
}  // namespace

uint64_t Exposed(uint64_t start) {
    if (const uint32_t address = start; address < kMostUb) exposed[address / kBlock] = true;
    return start;
}

void FlushAccesses() {
    if (!access_count) return;
    const size_t origin_bytes = origin_count * sizeof(Origin);
    const size_t access_bytes = access_count * sizeof(Access);
    origin_count = access_count = 0;
    SendAccesses(origins, origin_bytes, accesses, access_bytes);
}
}  // namespace opkit

#define OPKIT_LOG(pointer, size, is_store)                   \
    if (const auto at = reinterpret_cast<uint64_t>(pointer); \
        at - opkit::arena < opkit::arena_size)               \
    opkit::Log(at, size, is_store, static_cast<opkit::Frame*>(__builtin_frame_address(0)))
#define OPKIT_HOOKS(size)                                                      \
    void __tsan_read##size(void* address) { OPKIT_LOG(address, size, false); } \
    void __tsan_write##size(void* address) { OPKIT_LOG(address, size, true); }

extern "C" {
OPKIT_HOOKS(1)
OPKIT_HOOKS(2)
OPKIT_HOOKS(4)
OPKIT_HOOKS(8)
OPKIT_HOOKS(16)
void __tsan_read_range(void* address, size_t size) { OPKIT_LOG(address, size, false); }
void __tsan_write_range(void* address, size_t size) { OPKIT_LOG(address, size, true); }
void __tsan_vptr_update(void*, void*) {}
void __tsan_init() {}

// The library is linked so that the kernel gets these in place of libc's.
void* memset(void* to, int byte, size_t size) {
    static auto* const real = opkit::FromLibc(memset, "memset");
    OPKIT_LOG(to, size, true);
    return real(to, byte, size);
}
void* memmove(void* to, const void* from, size_t size) {
    static auto* const real = opkit::FromLibc(memmove, "memmove");
    OPKIT_LOG(from, size, false);
    OPKIT_LOG(to, size, true);
    return real(to, from, size);
}
void* memcpy(void*, const void*, size_t) __attribute__((alias("memmove")));
}
