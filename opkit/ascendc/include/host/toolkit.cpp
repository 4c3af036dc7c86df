// The parts of the host API that need nothing from a call in progress.
#include <cerrno>

namespace {
int BitsOf(ge::DataType type) {
#define CASE(name, code, bits) \
    case code:                 \
        return bits;
    switch (type) { OPKIT_DTYPES(CASE) }
#undef CASE
    return 0;
}

template <class Items, class Spell>
std::string Listed(const Items* items, size_t count, Spell spell) {
    std::string text;
    for (size_t index = 0; index < count; ++index)
        text += (index ? ", " : "") + spell(items[index]);
    return "[" + text + "]";
}
}  // namespace

errno_t memcpy_s(void* to, size_t room, const void* from, size_t size) {
    if (!to || !from || size > room) return ERANGE;
    std::memmove(to, from, size);
    return EOK;
}

errno_t memset_s(void* to, size_t room, int value, size_t size) {
    if (to) std::memset(to, value, std::min(room, size));
    return to && size <= room ? EOK : ERANGE;
}

namespace ge {
int GetSizeByDataType(DataType type) {
    const int bits = BitsOf(type);
    return !bits ? -1 : bits % 8 ? kDataTypeSizeBitOffset + bits : bits / 8;
}

int64_t GetSizeInBytes(int64_t count, DataType type) {
    return count < 0 || !BitsOf(type) ? -1 : (count * BitsOf(type) + 7) / 8;
}

bool TypeUtils::GetDataTypeLength(DataType type, uint32_t& length) {
    if (BitsOf(type)) length = GetSizeByDataType(type);
    return BitsOf(type);
}

std::string TypeUtils::DataTypeToSerialString(DataType type) {
#define CASE(name, code, bits) \
    case code:                 \
        return #name;
    switch (type) { OPKIT_DTYPES(CASE) }
#undef CASE
    return "UNDEFINED";
}

std::string TypeUtils::FormatToSerialString(Format format) {
#define CASE(name, code) \
    case code:           \
        return #name + std::strlen("FORMAT_");
    switch (format) { OPKIT_FORMATS(CASE) }
#undef CASE
    return "RESERVED";
}

AscendString TypeUtils::DataTypeToAscendString(DataType type) {
    return DataTypeToSerialString(type).c_str();
}
AscendString TypeUtils::FormatToAscendString(Format format) {
    return FormatToSerialString(format).c_str();
}

int64_t Shape::GetShapeSize() const {
    return std::accumulate(dims_.begin(), dims_.end(), int64_t{!dims_.empty()},
                           std::multiplies<>());
}
}  // namespace ge

namespace gert {
Shape::Shape(const std::initializer_list<int64_t>& dims) {
    for (int64_t extent : dims) AppendDim(extent);
}

bool Shape::operator==(const Shape& other) const {
    return std::equal(dims_, dims_ + rank_, other.dims_, other.dims_ + other.rank_);
}

int64_t Shape::GetShapeSize() const {
    int64_t size = 1;
    for (size_t axis = 0; axis < rank_; ++axis) {
        if (__builtin_mul_overflow(size, dims_[axis], &size)) return kInvalidDimValue;
    }
    return size;
}

void Shape::SetDim(size_t axis, int64_t extent) {
    if (axis >= kMaxDimNum) return;
    dims_[axis] = extent;
    rank_ =
        std::max(rank_, axis);  // as the vendor's does: the axis itself is left outside the rank
}

Shape& Shape::AppendDim(int64_t extent) {
    if (rank_ < kMaxDimNum) dims_[rank_++] = extent;
    return *this;
}

Tensor* Side::At(size_t index) const {
    return index < tensors.size() ? const_cast<Tensor*>(&tensors[index]) : nullptr;
}

Tensor* Side::At(size_t port, size_t position) const {
    return Port(port) && position < ports[port].count ? At(ports[port].start + position) : nullptr;
}

const AnchorInstanceInfo* Side::Port(size_t port) const {
    return port < ports.size() ? &ports[port] : nullptr;
}

Shape* InferShapeContext::GetOutputShape(size_t index) {
    Tensor* tensor = node_->outputs.At(index);
    return tensor ? &tensor->shape.MutableOriginShape() : nullptr;
}
}  // namespace gert

namespace fe {
uint64_t PlatFormInfos::Figure(const char* name) const { return std::stoull(figures.at(name)); }

uint32_t PlatFormInfos::GetCoreNumByType(const std::string& type) const {
    return Figure(type == "VectorCore" ? "vector_core_cnt" : "cube_core_cnt");
}

void PlatFormInfos::GetLocalMemSize(LocalMemType memory, uint64_t& size) const {
    const char* names[] = {"l0_a_size", "l0_b_size", "l0_c_size", "l1_size", "l2_size", "ub_size"};
    size = size_t(memory) < std::size(names) ? Figure(names[size_t(memory)]) : 0;
}

bool PlatFormInfos::GetPlatformRes(const std::string&, const std::string& name,
                                   std::string& value) const {
    if (figures.count(name)) value = figures.at(name);
    return figures.count(name);
}
}  // namespace fe

namespace platform_ascendc {
void PlatformAscendC::GetCoreMemSize(CoreMemType memory, uint64_t& size) const {
    platform_->GetLocalMemSize(fe::LocalMemType(memory), size);
    if (memory == CoreMemType::UB || memory == CoreMemType::L1) {
        size -= platform_->Figure("ub_size") - platform_->Figure("host_ub_size");
    }
    if (memory == CoreMemType::UB) size -= reserved_;
    if (memory == CoreMemType::BT) size = platform_->Figure("bt_size");
}

uint32_t PlatformAscendC::CalcTschBlockDim(uint32_t slices, uint32_t cubes,
                                           uint32_t vectors) const {
    return cubes && cubes <= vectors ? Ops::Base::CeilDiv(slices, vectors / cubes) : slices;
}
}  // namespace platform_ascendc

namespace Ops::Base {
std::string ToString(ge::DataType type) { return ge::TypeUtils::DataTypeToSerialString(type); }
std::string ToString(ge::Format format) { return ge::TypeUtils::FormatToSerialString(format); }

std::string ToString(const gert::Shape& shape) {
    return Listed(&shape[0], shape.GetDimNum(),
                  [](int64_t extent) { return std::to_string(extent); });
}

std::string ToString(const std::vector<const gert::Shape*>& shapes) {
    return Listed(shapes.data(), shapes.size(), [](auto* shape) { return ToString(*shape); });
}

bool IsUnknownShape(const gert::Shape& shape) {
    return std::count(&shape[0], &shape[shape.GetDimNum()], ge::UNKNOWN_DIM);
}

void SetUnknownShape(int64_t rank, gert::Shape& shape) {
    for (shape.SetScalar(); rank > 0; --rank) shape.AppendDim(ge::UNKNOWN_DIM);
}

bool BroadcastShape(const gert::Shape* first, const gert::Shape* second, gert::Shape* result) {
    if (first->GetDimNum() < second->GetDimNum()) std::swap(first, second);
    gert::Shape joint = *first;
    const size_t skipped = first->GetDimNum() - second->GetDimNum();
    for (size_t axis = 0; axis < second->GetDimNum(); ++axis) {
        int64_t &ours = joint[skipped + axis], theirs = second->GetDim(axis);
        if (ours == 1) ours = theirs;
        if (theirs != 1 && theirs != ours) return false;
    }
    *result = joint;
    return true;
}

bool BroadcastShape(const std::vector<const gert::Shape*>& shapes, gert::Shape* result) {
    gert::Shape joint;
    for (auto* shape : shapes) {
        if (!shape || !BroadcastShape(&joint, shape, &joint)) return false;
    }
    *result = joint;
    return true;
}

ge::graphStatus InferShape4Broadcast(gert::InferShapeContext* context, size_t inputs) {
    std::vector<const gert::Shape*> shapes;
    for (size_t index = 0; index < inputs; ++index) shapes.push_back(context->GetInputShape(index));
    if (BroadcastShape(shapes, context->GetOutputShape(0))) return ge::GRAPH_SUCCESS;
    opkit::LogError({"", 0}, "the inputs do not broadcast");
    return ge::GRAPH_FAILED;
}

ge::graphStatus InferShape4Broadcast(gert::InferShapeContext* context) {
    return InferShape4Broadcast(context, 2);
}

ge::graphStatus InferShape4Elewise(gert::InferShapeContext* context) {
    return InferShape4Broadcast(context, 1);
}
}  // namespace Ops::Base

uint64_t opkit::PackKey(const std::vector<KeyField>& fields, std::initializer_list<uint64_t> values,
                        Place place) {
    uint64_t key = 0;
    unsigned shift = 0;
    for (size_t index = 0; index < std::min(fields.size(), values.size()); ++index) {
        const auto& [name, bits, declared] = fields[index];
        uint64_t stored = values.begin()[index];
        if (!declared.empty()) {
            std::vector<uint64_t> listed;
            const bool has_ranges = declared[0] != ASCENDC_TPL_UI_LIST;
            size_t next = 1 + has_ranges;
            for (size_t range = 0; has_ranges && range < declared.at(1); ++range, next += 2) {
                for (auto value = declared.at(next); value <= declared.at(next + 1); ++value)
                    listed.push_back(value);
            }
            if (declared[0] != ASCENDC_TPL_UI_RANGE)
                listed.insert(listed.end(), declared.begin() + next, declared.end());
            const auto found = std::find(listed.begin(), listed.end(), stored);
            if (found == listed.end()) {
                LogError(place, "%" PRIu64 " is not a declared value of %s", stored, name);
                return INVALID_TILING_KEY;
            }
            stored = found - listed.begin();
        }
        if (shift + bits > 64) return INVALID_TILING_KEY;
        key |= stored << shift;
        shift += bits;
    }
    return key;
}
