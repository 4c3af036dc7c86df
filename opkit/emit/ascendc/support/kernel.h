//: BLOCK_BYTES
constexpr int64_t BLOCK_BYTES = 32;

//: SizeOf
template <typename T>
__aicore__ inline constexpr int64_t SizeOf()
{
    return sizeof(T);
}

//: RoundUp
__aicore__ inline constexpr int64_t RoundUp(int64_t value, int64_t multiple)
{
    return (value + multiple - 1) / multiple * multiple;
}

//: InBits
// A value that fits in so many bits.
template <int64_t bits>
__aicore__ inline constexpr int64_t InBits(int64_t value)
{
    return static_cast<Std::conditional_t<(bits <= 32), int32_t, int64_t>>(value);
}

//: Optional
template <typename T>
struct Optional {
    bool is_present;
    T content;

    __aicore__ inline bool has_value() const { return is_present; }
    __aicore__ inline const T& value() const { return content; }
};

//: Array
// A short list. A negative index counts from the end.
template <typename T>
class Array {
public:
    __aicore__ inline Array() : items_{}, size_(0) {}

    template <typename... Items>
    __aicore__ inline explicit Array(Items... items) : items_{static_cast<T>(items)...}, size_(sizeof...(items))
    {
    }

    __aicore__ inline int64_t Size() const { return size_; }
    __aicore__ inline const T* begin() const { return items_; }
    __aicore__ inline const T* end() const { return items_ + size_; }
    __aicore__ inline const T& operator[](int64_t index) const { return items_[FromFront(index, size_)]; }
    __aicore__ inline T& operator[](int64_t index) { return items_[FromFront(index, size_)]; }
    //: Array Append

    __aicore__ inline void Append(const T& item)
    {
        if (size_ == CAPACITY) {
            Trap();
        }
        items_[size_++] = item;
    }
    //: Array Contains

    template <typename U>
    __aicore__ inline bool Contains(U wanted) const
    {
        for (const T& item : *this) {
            if (item == wanted) {
                return true;
            }
        }
        return false;
    }
    //: Array Slice

    __aicore__ inline Array Slice(int64_t first, int64_t stop) const
    {
        Array part;
        for (int64_t index = SliceBound(first, size_); index < SliceBound(stop, size_); ++index) {
            part.Append(items_[index]);
        }
        return part;
    }
    //: Array From

    __aicore__ inline Array From(int64_t first) const { return Slice(first, size_); }
    //: Array JoinsArrays

    __aicore__ inline Array operator+(const Array& other) const
    {
        Array joined = *this;
        for (const T& item : other) {
            joined.Append(item);
        }
        return joined;
    }
    //: Array RepeatsArrays

    __aicore__ inline Array operator*(int64_t times) const
    {
        Array repeated;
        for (int64_t index = 0; index < times * size_; ++index) {
            repeated.Append(items_[index % size_]);
        }
        return repeated;
    }
    //: Array ComparesArrays

    __aicore__ inline bool operator==(const Array& other) const
    {
        bool is_same = size_ == other.size_;
        for (int64_t index = 0; is_same && index < size_; ++index) {
            is_same = items_[index] == other.items_[index];
        }
        return is_same;
    }

    __aicore__ inline bool operator!=(const Array& other) const { return !(*this == other); }
    //: Array

private:
    static constexpr int64_t CAPACITY = LONGEST_LIST;
    T items_[CAPACITY];
    int64_t size_;
};

//: Shape
using Shape = Array<int64_t>;

//: ArrayOf
template <typename T, typename Stored, size_t N>
__aicore__ inline Array<T> ArrayOf(const Stored (&field)[N])
{
    Array<T> items;
    for (const Stored& item : field) {
        items.Append(item);
    }
    return items;
}

//: Scalar
// What the scalar unit computes with, for elements of type T.
template <typename T>
using Scalar = Std::conditional_t<
    Std::is_same_v<T, half> || Std::is_same_v<T, bfloat16_t> || Std::is_same_v<T, float>, float, int64_t>;

//: ToScalar
template <typename T>
__aicore__ inline Scalar<T> ToScalar(T element)
{
    if constexpr (Std::is_same_v<T, bfloat16_t>) {
        return ToFloat(element);
    } else {
        return static_cast<Scalar<T>>(element);
    }
}

//: ToElement
template <typename T, typename Number>
__aicore__ inline T ToElement(Number value)
{
    if constexpr (Std::is_same_v<T, bfloat16_t>) {
        return ToBfloat16(static_cast<float>(value));
    } else if constexpr (Std::is_same_v<T, half>) {
        return static_cast<half>(static_cast<float>(value));
    } else {
        return static_cast<T>(value);
    }
}

//: GlobalAt
template <typename T>
__aicore__ inline GlobalTensor<T> GlobalAt(const __gm__ void* address)
{
    GlobalTensor<T> tensor;
    tensor.SetGlobalBuffer((__gm__ T*)address);
    return tensor;
}

//: GlobalIfGiven
// An optional tensor that a call leaves out has no address.
template <typename T>
__aicore__ inline Optional<GlobalTensor<T>> GlobalIfGiven(GM_ADDR address)
{
    return {address != nullptr, GlobalAt<T>(address)};
}

//: View
// The same bytes as another dtype.
template <typename U, typename T>
__aicore__ inline LocalTensor<U> View(const LocalTensor<T>& tensor)
{
    return tensor.template ReinterpretCast<U>();
}

//: View ViewsGlobal
template <typename U, typename T>
__aicore__ inline GlobalTensor<U> View(const GlobalTensor<T>& tensor)
{
    return GlobalAt<U>(tensor.GetPhyAddr());
}

//: SetGlobal
// GlobalTensor::SetValue needs a tensor that is not const.
template <typename T>
__aicore__ inline void SetGlobal(GlobalTensor<T> tensor, int64_t index, T value)
{
    tensor.SetValue(index, value);
}

//: GlobalList
// The tensors of a dynamic input or output.
template <typename T>
class GlobalList {
public:
    __aicore__ inline explicit GlobalList(GM_ADDR address, int64_t position = 0)
        : address_(address), position_(position)
    {
    }

    __aicore__ inline int64_t Size() const { return ListTensorDesc(address_).GetSize(); }

    __aicore__ inline GlobalTensor<T> operator[](int64_t index) const
    {
        return GlobalAt<T>(ListTensorDesc(address_).GetDataPtr<T>(FromFront(index, Size())));
    }

    __aicore__ inline GlobalList begin() const { return *this; }
    __aicore__ inline GlobalList end() const { return GlobalList(address_, Size()); }
    __aicore__ inline bool operator!=(const GlobalList& other) const { return position_ != other.position_; }
    __aicore__ inline void operator++() { ++position_; }
    __aicore__ inline GlobalTensor<T> operator*() const { return (*this)[position_]; }

private:
    GM_ADDR address_;
    int64_t position_;
};

//: Share
// This core's part of the items from 0 on. Parts differ in length by one at most.
class Share {
public:
    __aicore__ inline explicit Share(int64_t items)
        : item_(Max(items, 0) * GetBlockIdx() / GetBlockNum()), stop_(items * (GetBlockIdx() + 1) / GetBlockNum())
    {
    }

    __aicore__ inline Share begin() const { return *this; }
    __aicore__ inline int64_t end() const { return stop_; }
    __aicore__ inline bool operator!=(int64_t stop) const { return item_ < stop; }
    __aicore__ inline void operator++() { ++item_; }
    __aicore__ inline int64_t operator*() const { return item_; }

private:
    int64_t item_;
    int64_t stop_;
};

//: Tiles
// The start and length of each tile in this core's `per_core` of `total` elements.
class Tiles {
public:
    __aicore__ inline Tiles(int64_t total, int64_t per_core, int64_t tile)
        : start_(GetBlockIdx() * per_core), stop_(Min(total, start_ + per_core)), tile_(tile)
    {
    }

    __aicore__ inline Tiles begin() const { return *this; }
    __aicore__ inline int64_t end() const { return stop_; }
    __aicore__ inline bool operator!=(int64_t stop) const { return start_ < stop; }
    __aicore__ inline void operator++() { start_ += tile_; }
    __aicore__ inline Pair<int64_t, int64_t> operator*() const { return {start_, Min(tile_, stop_ - start_)}; }

private:
    int64_t start_;
    int64_t stop_;
    int64_t tile_;
};

//: Core
struct Core {
    TPipe pipe;
    //: Core UsesWorkspace
    GlobalTensor<uint8_t> workspace;
    //: Core Buffer

    // Scratch space for the rest of the kernel.
    template <typename T>
    __aicore__ inline LocalTensor<T> Buffer(int64_t n)
    {
        TBuf<TPosition::VECCALC> buffer;
        pipe.InitBuffer(buffer, BufferBytes<T>(n));
        return buffer.Get<T>();
    }
    //: Core

    // InitBuffer takes no empty buffer.
    template <typename T>
    __aicore__ inline static uint32_t BufferBytes(int64_t n)
    {
        return Max(n * SizeOf<T>(), BLOCK_BYTES);
    }
};

//: Sync
// Later work on one pipe follows earlier work on another.
template <HardEvent event>
__aicore__ inline void Sync(TEventID id = GetTPipePtr()->FetchEventID(event))
{
    SetFlag<event>(id);
    WaitFlag<event>(id);
}

//: Flush
// Publishes this core's scalar stores to GM.
__aicore__ inline void Flush()
{
    GlobalTensor<uint8_t> anywhere;
    DataCacheCleanAndInvalid<uint8_t, CacheLine::ENTIRE_DATA_CACHE, DcciDst::CACHELINE_OUT>(anywhere);
}

//: CopyBlocks
// Rows of whole blocks. Lengths count elements, and a pitch runs from the start of a row to that of the next.
template <typename T, template <typename> class Dst, template <typename> class Src>
__aicore__ inline void CopyBlocks(
    const Dst<T>& dst, const Src<T>& src, int64_t n, int64_t rows, int64_t dst_pitch = 0, int64_t src_pitch = 0)
{
    DataCopyParams params;
    params.blockCount = rows;
    params.blockLen = n * SizeOf<T>() / BLOCK_BYTES;
    params.srcStride = rows > 1 ? (src_pitch - n) * SizeOf<T>() / BLOCK_BYTES : 0;
    params.dstStride = rows > 1 ? (dst_pitch - n) * SizeOf<T>() / BLOCK_BYTES : 0;
    DataCopy(dst, src, params);
}

//: CopyIn
// Rows of any length, from GM to UB. Lengths count elements, and a pitch runs from one row's start to the next's.
template <typename T>
__aicore__ inline void CopyIn(
    const LocalTensor<T>& dst, const GlobalTensor<T>& src, int64_t n, int64_t rows = 1, int64_t dst_pitch = 0,
    int64_t src_pitch = 0, const DataCopyPadExtParams<T>& padding = {})
{
    const int64_t padded = padding.leftPadding + n + padding.rightPadding;
    DataCopyExtParams params;
    params.blockCount = rows;
    params.blockLen = n * SizeOf<T>();
    params.srcStride = rows > 1 ? (src_pitch - n) * SizeOf<T>() : 0;
    params.dstStride = rows > 1 ? (dst_pitch - padded) * SizeOf<T>() / BLOCK_BYTES : 0;
    DataCopyPad(dst, src, params, padding);
}

//: CopyOut
// Rows of any length, from UB to GM. Lengths count elements, and a pitch runs from one row's start to the next's.
template <typename T>
__aicore__ inline void CopyOut(
    const GlobalTensor<T>& dst, const LocalTensor<T>& src, int64_t n, int64_t rows = 1, int64_t dst_pitch = 0,
    int64_t src_pitch = 0)
{
    DataCopyExtParams params;
    params.blockCount = rows;
    params.blockLen = n * SizeOf<T>();
    params.srcStride = rows > 1 ? (src_pitch - n) * SizeOf<T>() / BLOCK_BYTES : 0;
    params.dstStride = rows > 1 ? (dst_pitch - n) * SizeOf<T>() : 0;
    DataCopyPad(dst, src, params);
}

//: Queue
// Buffers of `n` elements that take turns passing from one pipe to another.
template <typename Que, typename T>
class Queue {
public:
    __aicore__ inline Queue() {}

    __aicore__ inline Queue(Core& core, int64_t n, int64_t buffers = 2)
    {
        core.pipe.InitBuffer(que_, buffers, Core::BufferBytes<T>(n));
    }

    //: Queue Alloc
    __aicore__ inline LocalTensor<T> Alloc() { return que_.template AllocTensor<T>(); }
    //: Queue Enqueue
    __aicore__ inline void Enqueue(const LocalTensor<T>& buffer) { que_.EnQue(buffer); }
    //: Queue Dequeue
    __aicore__ inline LocalTensor<T> Dequeue() { return que_.template DeQue<T>(); }
    //: Queue Free
    __aicore__ inline void Free(LocalTensor<T> buffer) { que_.FreeTensor(buffer); }
    //: Queue Load

    // Rows start `stride` elements apart in GM, and `pitch` apart in UB.
    __aicore__ inline LocalTensor<T> Load(
        const GlobalTensor<T>& src, int64_t start, int64_t n, int64_t rows = 1, int64_t stride = 0, int64_t pitch = 0)
    {
        const bool is_dense = n == stride && n == pitch;
        const LocalTensor<T> buffer = Alloc();
        CopyIn(buffer, src[start], is_dense ? n * rows : n, is_dense ? 1 : rows, pitch, stride);
        Enqueue(buffer);
        return Dequeue();
    }
    //: Queue Store

    // Hands a filled buffer over, copies it out and frees it.
    __aicore__ inline void Store(
        const GlobalTensor<T>& dst, int64_t start, const LocalTensor<T>& buffer, int64_t n, int64_t rows = 1,
        int64_t stride = 0, int64_t pitch = 0)
    {
        Enqueue(buffer);
        Drain(dst[start], Dequeue(), n, rows, stride, pitch);
    }
    //: Queue Move

    // From GM to GM.
    __aicore__ inline void Move(
        const GlobalTensor<T>& dst, const GlobalTensor<T>& src, int64_t n, int64_t rows = 1, int64_t stride = 0,
        int64_t pitch = 0)
    {
        Drain(dst, Load(src, 0, n, rows, stride, pitch), n, rows, stride, pitch);
    }
    //: Queue

private:
    //: Queue Drain
    __aicore__ inline void Drain(
        const GlobalTensor<T>& dst, const LocalTensor<T>& buffer, int64_t n, int64_t rows, int64_t stride,
        int64_t pitch)
    {
        const bool is_dense = n == stride && n == pitch;
        CopyOut(dst, buffer, is_dense ? n * rows : n, is_dense ? 1 : rows, stride, pitch);
        Free(buffer);
    }

    //: Queue
    Que que_;
};

//: Repeats
// The strided form of a vector instruction. Strides count blocks: `*_stride` between repeats, `*_block` within one.
struct Repeats {
    int64_t lanes;
    int64_t times;
    int64_t dst_stride = 8;
    int64_t a_stride = 8;
    int64_t b_stride = 8;
    int64_t dst_block = 1;
    int64_t a_block = 1;
    int64_t b_block = 1;
    //: Repeats Unary

    __aicore__ inline UnaryRepeatParams Unary() const
    {
        return UnaryRepeatParams(dst_block, a_block, dst_stride, a_stride);
    }
    //: Repeats Binary

    __aicore__ inline BinaryRepeatParams Binary() const
    {
        return BinaryRepeatParams(dst_block, a_block, b_block, dst_stride, a_stride, b_stride);
    }
    //: Repeats
};
