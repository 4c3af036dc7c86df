// Flags and barriers, within a core and between cores.
#pragma once

#include "kernel/tensors.h"

namespace AscendC {
// Each value holds its two pipes.
#define OPKIT_EVENT(from, to) from##_##to = PIPE_##from * 8 + PIPE_##to
#define OPKIT_EVENTS(a, b) OPKIT_EVENT(a, b), OPKIT_EVENT(b, a)
enum class HardEvent : uint8_t {
    OPKIT_EVENT(V, V),
    OPKIT_EVENT(FIX, FIX),
    OPKIT_EVENTS(S, V),
    OPKIT_EVENTS(S, MTE2),
    OPKIT_EVENTS(S, MTE3),
    OPKIT_EVENTS(V, MTE2),
    OPKIT_EVENTS(V, MTE3),
    OPKIT_EVENTS(MTE2, MTE3),
    OPKIT_EVENTS(MTE1, MTE2),
    OPKIT_EVENTS(MTE1, MTE3),
    OPKIT_EVENTS(MTE1, V),
    OPKIT_EVENTS(M, MTE1),
    OPKIT_EVENTS(M, MTE2),
    OPKIT_EVENTS(M, V),
    OPKIT_EVENTS(FIX, M),
    OPKIT_EVENTS(FIX, MTE1),
    OPKIT_EVENTS(FIX, MTE2),
    OPKIT_EVENT(FIX, MTE3),
    OPKIT_EVENT(FIX, S),
    OPKIT_EVENT(M, S),
    MAX = 64
};
#undef OPKIT_EVENTS
#undef OPKIT_EVENT

using TEventID = int8_t;
enum class MemDsbT : uint8_t { ALL, DDR, UB, SEQ };
}  // namespace AscendC

inline void set_flag(pipe_t from, pipe_t to, int id) { opkit::Call("set_flag", from, to, id); }
inline void wait_flag(pipe_t from, pipe_t to, int id) { opkit::Call("wait_flag", from, to, id); }
inline void pipe_barrier(pipe_t pipe) { opkit::Call("barrier", pipe); }

namespace AscendC {
template <HardEvent event>
void SetFlag(int32_t id) {
    set_flag(pipe_t(int(event) / 8), pipe_t(int(event) % 8), id);
}
template <HardEvent event>
void WaitFlag(int32_t id) {
    wait_flag(pipe_t(int(event) / 8), pipe_t(int(event) % 8), id);
}
template <pipe_t pipe>
void PipeBarrier() {
    pipe_barrier(pipe);
}

template <pipe_t from, pipe_t to>
struct TQueSync {
    void SetFlag(TEventID id) { set_flag(from, to, id); }
    void WaitFlag(TEventID id) { wait_flag(from, to, id); }
};

// It waits for the scalar pipe's own accesses, which the model keeps in order anyway.
template <MemDsbT>
void DataSyncBarrier() {}

template <bool isAIVOnly = true>
void SyncAll() {
    opkit::Call("sync_all");
}
template <bool isAIVOnly = true>
void SyncAll(const GlobalTensor<int32_t>&, const LocalTensor<int32_t>&, int32_t usedCores = 0) {
    if (usedCores && usedCores != opkit::core->count) {
        opkit::Unsupported("SyncAll among only some of the cores");
    }
    opkit::Call("sync_all");
}

// Only mode 0 is modelled, in which all the cores of one kind meet.
template <uint8_t mode, pipe_t pipe>
void CrossCoreSetFlag(uint16_t flag) {
    if (mode) opkit::Unsupported("CrossCoreSetFlag between vector and cube cores");
    opkit::Call("arrive", flag);
}
template <uint8_t mode = 0, pipe_t pipe = PIPE_S>
void CrossCoreWaitFlag(uint16_t flag) {
    opkit::Call("meet", flag);
}
constexpr uint16_t SYNC_AIV_ONLY_ALL = 14;
}  // namespace AscendC
