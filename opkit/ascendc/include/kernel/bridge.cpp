// The part of the bridge that every kernel shares. opkit/ascendc/kernel/bridge.py is its other end.
#include "kernel/bridge.h"

#include <dlfcn.h>
#include <setjmp.h>
#include <stdio.h>
#include <string.h>

namespace {
constexpr int kMostArguments = 48, kMostFrames = 24, kMostStores = 4096;

struct Argument {
    char tag;
    const char* text;
    int words;
};

struct Store {
    uint64_t address, size, code;
};

struct Frame {
    const Frame* caller;
    uint64_t return_address;
};

struct Running : opkit::Core {
    jmp_buf way_out;
};

// It returns whether to go on. The key 0 asks it to take the stores.
int (*serve)(uint64_t key);
uint64_t arena, arena_size;

const char* adapter;
Argument arguments[kMostArguments];
uint64_t frames[kMostFrames];
int argument_count, word_count, frame_count;
uint64_t key;

void Mix(uint64_t value) { key = ((key << 23 | key >> 41) ^ value) * 0x9E3779B97F4A7C15; }

void Serve(uint64_t wanted) {
    auto* const self = static_cast<Running*>(opkit::core);
    const int goes_on = serve(wanted);
    opkit::core = self;  // other cores have run meanwhile, if this was a barrier
    if (!goes_on) longjmp(self->way_out, 1);
}

// What an uninitialised local holds must not depend on what Python last did with the stack.
__attribute__((noinline)) void ClearStack() {
    char stack[1 << 16];
    explicit_bzero(stack, sizeof stack);
}
}  // namespace

extern "C" {
uint64_t opkit_words[256];
Store opkit_stores[kMostStores];
int opkit_store_count;

void opkit_enter(uint8_t** arguments);

// Gives the address that the library is loaded at.
uint64_t opkit_connect(int (*callback)(uint64_t), uint64_t start, uint64_t size) {
    serve = callback;
    arena = start;
    arena_size = size;
    Dl_info library;
    dladdr(opkit_words, &library);
    return reinterpret_cast<uint64_t>(library.dli_fbase);
}

void opkit_run(int64_t index, int64_t count, uint8_t* workspace, uint64_t tiling_size,
               uint8_t** tensors) {
    Running running{{index, count, workspace, tiling_size, nullptr}, {}};
    opkit::core = &running;
    if (setjmp(running.way_out)) return;
    ClearStack();
    opkit_enter(tensors);
    if (opkit_store_count) Serve(0);
}

// The call that is being sent: its adapter, its stack, and then a line for each argument.
const char* opkit_describe() {
    static char text[1 << 14];
    char* end = text + sprintf(text, "%.200s\n", adapter);
    for (int i = 0; i < frame_count; ++i) end += sprintf(end, "%lu ", frames[i]);
    for (int i = 0; i < argument_count; ++i) {
        const Argument& argument = arguments[i];
        end += sprintf(end, "\n%c %d %.200s", argument.tag, argument.words, argument.text);
    }
    return text;
}
}

namespace opkit {
Core* core;

void Begin(const char* name) {
    if (opkit_store_count) Serve(0);
    adapter = name;
    argument_count = word_count = 0;
    key = reinterpret_cast<uint64_t>(name);
}

void PutTag(char tag, const char* text) {
    arguments[argument_count++] = {tag, text, 0};
    Mix(reinterpret_cast<uint64_t>(text) + tag);
}

void PutWords(char tag, const char* text, const void* words, int count) {
    PutTag(tag, text);
    arguments[argument_count - 1].words = count;
    memcpy(opkit_words + word_count, words, count * sizeof(uint64_t));
    word_count += count;
}

// The key stands for all that is the same each time: Python works that out once.
const uint64_t* Send() {
    auto* frame = static_cast<const Frame*>(__builtin_frame_address(0));
    const void* const outermost = core;  // it is a local of opkit_run
    for (frame_count = 0; frame < outermost && frame_count < kMostFrames; frame = frame->caller) {
        Mix(frames[frame_count++] = frame->return_address);
    }
    Serve(key | 1);
    return opkit_words;
}
}  // namespace opkit

// Kernels are built with -fsanitize=kernel-address, so each store through a pointer comes here
// first. Those that go to GM or on-chip memory are logged, and neighbours from one line are joined.
namespace {
void Log(uint64_t address, uint64_t size, void* return_address) {
    if (address - arena >= arena_size) return;
    const auto code = reinterpret_cast<uint64_t>(return_address);
    if (opkit_store_count) {
        Store& last = opkit_stores[opkit_store_count - 1];
        if (last.code == code && last.address + last.size == address) {
            last.size += size;
            return;
        }
    }
    if (opkit_store_count == kMostStores) Serve(0);
    opkit_stores[opkit_store_count++] = {address, size, code};
}
}  // namespace

extern "C" {
void __asan_store1_noabort(uint64_t at) { Log(at, 1, __builtin_return_address(0)); }
void __asan_store2_noabort(uint64_t at) { Log(at, 2, __builtin_return_address(0)); }
void __asan_store4_noabort(uint64_t at) { Log(at, 4, __builtin_return_address(0)); }
void __asan_store8_noabort(uint64_t at) { Log(at, 8, __builtin_return_address(0)); }
void __asan_store16_noabort(uint64_t at) { Log(at, 16, __builtin_return_address(0)); }
void __asan_storeN_noabort(uint64_t at, uint64_t size) {
    Log(at, size, __builtin_return_address(0));
}
void __asan_handle_no_return() {}
void __asan_before_dynamic_init(const char*) {}
void __asan_after_dynamic_init() {}
}
