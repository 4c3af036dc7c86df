//: FloatFloorMod
inline double FloatFloorMod(double a, double b)
{
    const double rest = std::fmod(a, b);
    return rest == 0 ? std::copysign(0.0, b) : (rest < 0) != (b < 0) ? rest + b : rest;
}

//: FloatFloorDiv
inline double FloatFloorDiv(double a, double b)
{
    const double rest = std::fmod(a, b);
    const double whole = (a - rest) / b - (rest != 0 && (rest < 0) != (b < 0) ? 1 : 0);
    return whole == 0 ? std::copysign(0.0, a / b) : std::floor(whole) + (whole - std::floor(whole) > 0.5 ? 1 : 0);
}

//:
template <typename T>
void Write(std::ostream& out, const T& value)
{
    if constexpr (std::is_same_v<T, ge::DataType> || std::is_same_v<T, ge::Format>) {
        out << Ops::Base::ToString(value);
    } else {
        out << std::boolalpha << value;
    }
}

//: WritesOptional
template <typename T>
void Write(std::ostream& out, const std::optional<T>& value)
{
    value ? Write(out, *value) : Write(out, "nothing");
}

//:
template <typename... Parts>
std::string Message(const Parts&... parts)
{
    std::ostringstream out;
    (Write(out, parts), ...);
    return out.str();
}

// Refuses the call unless the condition holds. The registered function logs why, and fails.
template <typename... Parts>
void Require(bool condition, const Parts&... message)
{
    if (!condition) {
        throw std::invalid_argument(Message(message...));
    }
}

//: NonZero
template <typename T>
T NonZero(T value)
{
    Require(value != 0, "a divisor or a step is zero");
    return value;
}

//:
template <typename T>
T& Given(T* pointer, const char* what)
{
    Require(pointer != nullptr, what, " is missing");
    return *pointer;
}

// A list whose indexes are checked. A negative one counts from the end.
template <typename T>
class Array {
public:
    Array() = default;
    Array(std::initializer_list<T> items) : items_(items) {}
    template <typename Iterator>
    explicit Array(Iterator first, Iterator last) : items_(first, last)
    {
    }

    int64_t Size() const { return static_cast<int64_t>(items_.size()); }
    auto begin() const { return items_.begin(); }
    auto end() const { return items_.end(); }
    decltype(auto) operator[](int64_t index) const { return items_[Checked(index)]; }
    decltype(auto) operator[](int64_t index) { return items_[Checked(index)]; }
    bool operator==(const Array& other) const { return items_ == other.items_; }
    bool operator!=(const Array& other) const { return items_ != other.items_; }
    void Append(const T& item) { items_.push_back(item); }
    //: Contains

    template <typename U>
    bool Contains(const U& item) const
    {
        return std::find(begin(), end(), item) != end();
    }
    //: Slice

    Array Slice(int64_t first, int64_t stop) const
    {
        first = SliceBound(first, Size());
        return Array(begin() + first, begin() + Max(first, SliceBound(stop, Size())));
    }
    //: From

    Array From(int64_t first) const { return Slice(first, Size()); }
    //: JoinsArrays

    Array operator+(const Array& other) const
    {
        Array joined = *this;
        joined.items_.insert(joined.items_.end(), other.begin(), other.end());
        return joined;
    }
    //: RepeatsArrays

    Array operator*(int64_t times) const
    {
        Array repeated;
        for (int64_t turn = 0; turn < times; ++turn) {
            repeated.items_.insert(repeated.items_.end(), begin(), end());
        }
        return repeated;
    }
    //:

    friend std::ostream& operator<<(std::ostream& out, const Array& array)
    {
        for (int64_t index = 0; index < array.Size(); ++index) {
            Write(out << (index == 0 ? "(" : ", "), array[index]);
        }
        return out << (array.Size() == 0 ? "()" : array.Size() == 1 ? ",)" : ")");
    }

private:
    int64_t Checked(int64_t index) const
    {
        Require(-Size() <= index && index < Size(), "index ", index, " is out of range for ", Size(), " items");
        return FromFront(index, Size());
    }

    std::vector<T> items_;
};

using Shape = Array<int64_t>;

//: Narrow
// A number for a narrower field, which it must fit.
template <typename T, typename Wide>
T Narrow(Wide value)
{
    const T narrow = static_cast<T>(value);
    if constexpr (std::is_same_v<T, float>) {
        Require(std::isfinite(narrow) || !std::isfinite(value), value, " does not fit in a float");
    } else {
        const bool keeps_sign = std::is_signed_v<T> || value >= 0;
        Require(static_cast<Wide>(narrow) == value && keeps_sign, value, " does not fit in its field");
    }
    return narrow;
}

//: Fill
// Puts a list in an array of a tiling struct. The rest of the array stays zero.
template <typename T, size_t N, typename Item>
void Fill(T (&field)[N], const Array<Item>& items)
{
    Require(items.Size() <= static_cast<int64_t>(N), items.Size(), " items do not fit in an array of ", N);
    for (int64_t index = 0; index < items.Size(); ++index) {
        if constexpr (std::is_same_v<T, Item>) {
            field[index] = items[index];
        } else {
            field[index] = Narrow<T>(items[index]);
        }
    }
}

//: BitsOf
inline int64_t BitsOf(ge::DataType dtype)
{
    const int64_t size = ge::GetSizeByDataType(dtype);
    return size > ge::kDataTypeSizeBitOffset ? size - ge::kDataTypeSizeBitOffset : size * 8;
}

//: SizeOf
inline int64_t SizeOf(ge::DataType dtype)
{
    return (BitsOf(dtype) + 7) / 8;
}

//:
// An input. Its shape is the logical one, which CANN calls the origin shape.
struct Tensor {
    Shape shape;
    ge::DataType dtype = ge::DT_UNDEFINED;
    //: layout
    ge::Format layout = ge::FORMAT_ND;
    //: stored_shape
    Shape stored_shape;
    //: Values
    const gert::Tensor* data = nullptr;
    //: Rank

    int64_t Rank() const { return shape.Size(); }
    //: Elements

    int64_t Elements() const { return std::accumulate(shape.begin(), shape.end(), int64_t{1}, std::multiplies<>()); }
    //:
};

inline Shape ToShape(const gert::Shape& shape)
{
    Shape extents;
    for (size_t axis = 0; axis < shape.GetDimNum(); ++axis) {
        extents.Append(shape.GetDim(axis));
    }
    return extents;
}

//: layout
inline ge::Format LayoutOf(const gert::CompileTimeTensorDesc& desc)
{
    return static_cast<ge::Format>(ge::GetPrimaryFormat(desc.GetStorageFormat()));
}

//:
inline Tensor ToTensor(const gert::Shape& shape, const gert::CompileTimeTensorDesc& desc)
{
    Tensor tensor;
    tensor.shape = ToShape(shape);
    tensor.dtype = desc.GetDataType();
    //: layout
    tensor.layout = LayoutOf(desc);
    //:
    return tensor;
}

inline Tensor ToTensor(const gert::StorageShape& shape, const gert::CompileTimeTensorDesc& desc)
{
    //: stored_shape
    Tensor tensor = ToTensor(shape.GetOriginShape(), desc);
    tensor.stored_shape = ToShape(shape.GetStorageShape());
    return tensor;
    //: !stored_shape
    return ToTensor(shape.GetOriginShape(), desc);
    //:
}

// One of the tensors that a call has for an input of the OpDef, if it has so many.
template <typename Context>
std::optional<Tensor> FindInput(const Context* context, size_t index, size_t position = 0)
{
    const auto* shape = context->GetDynamicInputShape(index, position);
    if (shape == nullptr) {
        return std::nullopt;
    }
    Tensor tensor = ToTensor(*shape, Given(context->GetDynamicInputDesc(index, position), "an input's description"));
    //: Values
    tensor.data = context->GetDynamicInputTensor(index, position);
    //:
    return tensor;
}

//: ReadInput
template <typename Context>
Tensor ReadInput(const Context* context, size_t index)
{
    const std::optional<Tensor> tensor = FindInput(context, index);
    Require(tensor.has_value(), "input ", index, " is missing");
    return *tensor;
}

//: ReadInputs
template <typename Context>
Array<Tensor> ReadInputs(const Context* context, size_t index)
{
    Array<Tensor> tensors;
    while (const std::optional<Tensor> tensor = FindInput(context, index, tensors.Size())) {
        tensors.Append(*tensor);
    }
    return tensors;
}

//: Values
template <typename T>
Shape ValuesAs(const Tensor& tensor)
{
    const T* values = Given(tensor.data, "a value-dependent input").template GetData<T>();
    Require(values != nullptr || tensor.Elements() == 0, "the values of a value-dependent input are missing");
    const Shape items(values, values + tensor.Elements());
    for (const int64_t item : items) {
        Require(std::is_signed_v<T> || item >= 0, "a value-dependent input does not fit in int64");
    }
    return items;
}

inline Shape Values(const Tensor& tensor)
{
    switch (tensor.dtype) {
        case ge::DT_INT8:
            return ValuesAs<int8_t>(tensor);
        case ge::DT_BOOL:
        case ge::DT_UINT8:
            return ValuesAs<uint8_t>(tensor);
        case ge::DT_INT16:
            return ValuesAs<int16_t>(tensor);
        case ge::DT_UINT16:
            return ValuesAs<uint16_t>(tensor);
        case ge::DT_INT32:
            return ValuesAs<int32_t>(tensor);
        case ge::DT_UINT32:
            return ValuesAs<uint32_t>(tensor);
        case ge::DT_UINT64:
            return ValuesAs<uint64_t>(tensor);
        default:
            return ValuesAs<int64_t>(tensor);
    }
}

//: ReadAttr
template <typename T, typename Stored>
T ReadAttr(const Stored* value, const char* name)
{
    if constexpr (std::is_same_v<T, std::string>) {
        return &Given(value, name);
    } else {
        return Given(value, name);
    }
}

//: ReadList
template <typename T, typename Stored>
Array<T> ReadList(const gert::TypedContinuousVector<Stored>* list, const char* name)
{
    const Stored* items = Given(list, name).GetData();
    return Array<T>(items, items + list->GetSize());
}

//: Output
// The type of an output.
struct Output {
    ge::DataType dtype;
    //: Output layout
    ge::Format layout;
    //: Output
};

//: CountOutputs
// How many tensors a call has for an output of the OpDef.
inline size_t CountOutputs(const gert::ExtendedKernelContext* context, size_t index)
{
    return Given(context->GetIrOutputInstanceInfo(index), "an output").GetInstanceNum();
}

//: FirstOutput
// Where they start among all its outputs.
inline size_t FirstOutput(const gert::ExtendedKernelContext* context, size_t index)
{
    return Given(context->GetIrOutputInstanceInfo(index), "an output").GetInstanceStart();
}

//: ReadOutput
inline Output ReadOutput(const gert::ExtendedKernelContext* context, size_t position)
{
    const gert::CompileTimeTensorDesc& desc = Given(context->GetOutputDesc(position), "an output's description");
    //: ReadOutput layout
    return {desc.GetDataType(), LayoutOf(desc)};
    //: ReadOutput !layout
    return {desc.GetDataType()};
    //: ReadOutput
}

//:
inline void SetShape(gert::InferShapeContext* context, size_t position, const Shape& extents)
{
    gert::Shape& shape = Given(context->GetOutputShape(position), "an output");
    shape.SetDimNum(0);
    for (const int64_t extent : extents) {
        shape.AppendDim(extent);
    }
}

// While a graph is compiled, an extent may still be -1, and a whole shape {-2}.
inline bool HasUnknownShapes(const gert::InferShapeContext* context)
{
    for (size_t position = 0; position < context->GetComputeNodeInputNum(); ++position) {
        const Shape shape = ToShape(Given(context->GetInputShape(position), "an input"));
        if (std::any_of(shape.begin(), shape.end(), [](int64_t extent) { return extent < 0; })) {
            return true;
        }
    }
    return false;
}

// A strategy's answer: the struct for the kernel and how to launch it, or why it declines.
class Plan {
public:
    Plan() = default;
    explicit Plan(std::string reason) : reason_(std::move(reason)) {}

    template <typename T>
    Plan(T* buffer, const T& tiling, int64_t cores, uint64_t key, int64_t workspace = 0)
        : buffer_(&Given(buffer, "room for the tiling data")),
          bytes_(reinterpret_cast<const char*>(&tiling), sizeof(T)),
          cores_(cores),
          key_(key),
          workspace_(workspace)
    {
    }
    //: IsDeclined

    bool IsDeclined(const gert::TilingContext* context) const
    {
        if (buffer_ == nullptr) {
            OP_LOGD(context->GetNodeName(), "a strategy declined: %s", reason_.c_str());
        }
        return buffer_ == nullptr;
    }
    //:

    // CANN keeps the first `reserved` bytes of the workspace for itself.
    void Commit(gert::TilingContext* context, size_t reserved) const
    {
        Require(buffer_ != nullptr, "every strategy declined, the last because ", reason_);
        Require(cores_ >= 1 && cores_ <= UINT16_MAX, "the plan has ", cores_, " cores");
        Require(workspace_ >= 0, "the plan has a workspace of ", workspace_, " bytes");
        Require(key_ != UINT64_MAX, "the plan's key is not declared");
        std::copy(bytes_.begin(), bytes_.end(), static_cast<char*>(buffer_));
        context->GetRawTilingData()->SetDataSize(bytes_.size());
        context->SetBlockDim(static_cast<uint32_t>(cores_));
        context->SetTilingKey(key_);
        Given(context->GetWorkspaceSizes(1), "the workspace's size") = reserved + static_cast<size_t>(workspace_);
    }

private:
    std::string reason_;
    void* buffer_ = nullptr;
    std::string bytes_;
    int64_t cores_ = 0;
    uint64_t key_ = 0;
    int64_t workspace_ = 0;
};

//: Decline
template <typename... Parts>
Plan Decline(const Parts&... reason)
{
    return Plan(Message(reason...));
}

//: AskedOrFirst
// The dtype that the caller asks for, if it is one of those that fit the inputs.
inline ge::DataType AskedOrFirst(ge::DataType asked, std::initializer_list<ge::DataType> dtypes)
{
    return std::find(dtypes.begin(), dtypes.end(), asked) != dtypes.end() ? asked : *dtypes.begin();
}

//: MemorySize
inline int64_t MemorySize(const platform_ascendc::PlatformAscendC& platform, platform_ascendc::CoreMemType memory)
{
    uint64_t size = 0;
    platform.GetCoreMemSize(memory, size);
    return static_cast<int64_t>(size);
}
