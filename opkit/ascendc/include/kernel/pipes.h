// TPipe, and the queues, buffers and pools that it hands on-chip memory to.
#pragma once

#include "kernel/sync.h"

namespace opkit {
using AscendC::TPosition;

// TQue names one position, which stands for the way from one memory to the next.
constexpr TPosition SourceOf(TPosition position) {
    switch (position) {
        case TPosition::VECIN:
        case TPosition::A1:
        case TPosition::B1:
        case TPosition::C1:
            return TPosition::GM;
        case TPosition::A2:
            return TPosition::A1;
        case TPosition::B2:
            return TPosition::B1;
        case TPosition::C2:
            return TPosition::C1;
        default:
            return position;
    }
}
constexpr TPosition TargetOf(TPosition position) {
    return position == TPosition::VECOUT ? TPosition::GM
           : position == TPosition::CO1  ? TPosition::CO2
                                         : position;
}

constexpr int64_t kAfterTheRest = -1;
constexpr uint32_t WholeBlocks(uint32_t bytes) { return (bytes + 31) / 32 * 32; }
}  // namespace opkit

namespace AscendC {
struct TQueConfig {
    bool nd2nz = false, nz2nd = false, scmBlockGroup = false;
    uint32_t bufferLen = 0, bufferNumber = 0, consumerSize = 0;
    TPosition consumer[8] = {};
    bool enableStaticEvtId = false, enableLoopQueue = false;
};

template <TPosition source, TPosition target, int32_t depth, auto config = 0>
class TQueBind {
public:
    template <typename T>
    LocalTensor<T> AllocTensor() {
        return {opkit::PlaceFrom(opkit::Call("alloc", Handle())), kPosition};
    }
    template <typename T>
    void AllocTensor(LocalTensor<T>& tensor) {
        tensor = AllocTensor<T>();
    }
    template <typename T>
    bool EnQue(const LocalTensor<T>& tensor) {
        opkit::Call("enqueue", Handle(), tensor);
        return Count();
    }
    template <TPosition from, TPosition to, typename T>
    bool EnQue(const LocalTensor<T>& tensor) {
        opkit::Call("enqueue", Handle(), tensor, opkit::NameOf(from), opkit::NameOf(to));
        return Count();
    }
    template <typename T>
    LocalTensor<T> DeQue() {
        --queued_;
        return {opkit::PlaceFrom(opkit::Call("dequeue", Handle())), kPosition};
    }
    template <TPosition from, TPosition to, typename T>
    LocalTensor<T> DeQue() {
        --queued_;
        const auto* words =
            opkit::Call("dequeue", Handle(), opkit::NameOf(from), opkit::NameOf(to));
        return {opkit::PlaceFrom(words), kPosition};
    }
    void DeQue() { DeQue<uint8_t>(); }
    template <typename T>
    void DeQue(LocalTensor<T>& tensor) {
        tensor = DeQue<T>();
    }
    template <typename T>
    void FreeTensor(const LocalTensor<T>& tensor) {
        opkit::Call("free", Handle(), tensor);
    }
    void FreeAllEvent() { opkit::Call("drain", queue_); }

    int32_t GetTensorCountInQue() { return opkit::Call("count_buffers", queue_)[0]; }
    bool HasIdleBuffer() { return opkit::Call("count_buffers", queue_)[1]; }
    bool HasTensorInQue() { return GetTensorCountInQue(); }
    bool VacantInQue() { return GetTensorCountInQue() < depth; }

    void Init(int64_t buffers, uint32_t bytes, int64_t address) {
        queued_ = 0;
        queue_ = *opkit::Call("init_queue", opkit::NameOf(source), opkit::NameOf(target), buffers,
                              bytes, address);
    }

private:
    int64_t Handle() const {
        if (!queue_) opkit::Call("lack_buffers");
        return queue_;
    }
    bool Count() {
        if (depth && ++queued_ > depth) opkit::Call("overfill", depth);
        return true;
    }

    static constexpr TPosition kPosition =
        target == TPosition::GM || target == TPosition::CO2 ? source : target;
    int64_t queue_ = 0, queued_ = 0;
};

template <TPosition position, int32_t depth, auto config = 0>
class TQue : public TQueBind<opkit::SourceOf(position), opkit::TargetOf(position), depth, config> {
};

// It orders nothing, though it takes a queue's calls.
template <TPosition position = TPosition::LCM>
class TBuf {
public:
    template <typename T>
    LocalTensor<T> Get() const {
        return {place_, position};
    }
    template <typename T>
    LocalTensor<T> Get(uint32_t elements) const {
        return GetWithOffset<T>(elements, 0);
    }
    template <typename T>
    LocalTensor<T> GetWithOffset(uint32_t elements, uint32_t bytes) const {
        LocalTensor<T> tensor = Get<uint8_t>()[bytes].template ReinterpretCast<T>();
        tensor.SetSize(elements);
        return tensor;
    }
    template <typename T>
    LocalTensor<T> AllocTensor() const {
        return Get<T>();
    }
    template <typename T>
    LocalTensor<T> DeQue() const {
        return Get<T>();
    }
    template <typename T>
    void EnQue(const LocalTensor<T>&) const {}
    template <typename T>
    void FreeTensor(const LocalTensor<T>&) const {}

    void Init(int64_t, uint32_t bytes, int64_t address) {
        place_ =
            opkit::PlaceFrom(opkit::Call("init_buffer", opkit::NameOf(position), bytes, address));
    }

private:
    opkit::Place place_;
};

template <TPosition position, uint32_t = 4>
class TBufPool {
public:
    template <typename Queue>
    bool InitBuffer(Queue& queue, uint8_t buffers, uint32_t bytes) {
        queue.Init(buffers, bytes, Take(buffers * opkit::WholeBlocks(bytes)));
        return true;
    }
    template <TPosition other>
    bool InitBuffer(TBuf<other>& buffer, uint32_t bytes) {
        return InitBuffer(buffer, 1, bytes);
    }
    template <typename Pool>
    bool InitBufPool(Pool& pool, uint32_t bytes) {
        return pool.Init(Take(opkit::WholeBlocks(bytes)), bytes);
    }
    template <typename Pool, typename Shared>
    bool InitBufPool(Pool& pool, uint32_t bytes, Shared& shared) {
        return pool.Init(shared.start_, bytes);
    }
    void Reset() {
        opkit::Call("release", opkit::NameOf(position), start_, start_ + used_);
        used_ = 0;
    }

    bool Init(int64_t address, uint32_t bytes) {
        if (address == opkit::kAfterTheRest) {
            address = *opkit::Call("reserve", opkit::NameOf(position), opkit::WholeBlocks(bytes));
        }
        start_ = address, size_ = opkit::WholeBlocks(bytes), used_ = 0;
        return true;
    }

    int64_t start_ = 0;

private:
    int64_t Take(uint32_t bytes) {
        opkit::Call("fill_pool", used_ += bytes, size_);
        return start_ + used_ - bytes;
    }

    int64_t size_ = 0, used_ = 0;
};

class TPipe {
public:
    TPipe() { Init(); }
    ~TPipe() { Destroy(); }

    void Init() {
        opkit::core->pipe = this;
        Reset();
    }
    void Reset() {
        opkit::Call("reset");
        for (uint64_t& ids : taken_) ids = 0;
    }
    void Destroy() { PipeBarrier<PIPE_ALL>(); }

    template <typename Queue>
    bool InitBuffer(Queue& queue, uint8_t buffers, uint32_t bytes) {
        queue.Init(buffers, bytes, opkit::kAfterTheRest);
        return true;
    }
    template <TPosition position>
    bool InitBuffer(TBuf<position>& buffer, uint32_t bytes) {
        return InitBuffer(buffer, 1, bytes);
    }
    template <typename Pool>
    bool InitBufPool(Pool& pool, uint32_t bytes) {
        return pool.Init(opkit::kAfterTheRest, bytes);
    }
    template <typename Pool, typename Shared>
    bool InitBufPool(Pool& pool, uint32_t bytes, Shared& shared) {
        return pool.Init(shared.start_, bytes);
    }

    TEventID FetchEventID(HardEvent event) { return __builtin_ctzll(~taken_[int(event)]); }
    template <HardEvent event>
    TEventID FetchEventID() {
        return FetchEventID(event);
    }
    template <HardEvent event>
    TEventID AllocEventID() {
        const TEventID id = FetchEventID(event);
        taken_[int(event)] |= uint64_t{1} << id;
        return id;
    }
    template <HardEvent event>
    void ReleaseEventID(TEventID id) {
        taken_[int(event)] &= ~(uint64_t{1} << id);
    }

private:
    uint64_t taken_[int(HardEvent::MAX)];
};

// All the memory that no buffer has.
template <typename T, TPosition position>
bool PopStackBuffer(LocalTensor<T>& tensor) {
    tensor = {opkit::PlaceFrom(opkit::Call("spare", opkit::NameOf(position))), position};
    return true;
}
}  // namespace AscendC

inline AscendC::TPipe* GetTPipePtr() { return opkit::core->pipe; }

namespace AscendC {
using ::GetTPipePtr;
}
