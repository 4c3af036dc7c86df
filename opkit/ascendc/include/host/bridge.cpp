// What opkit/ascendc/host/bridge.py calls. A call comes as numbers, and the answer is JSON.
#include <cstdarg>
#include <utility>

using opkit::Place;

namespace {
// Far more than any capacity, so that a host that writes too much lives to be told.
constexpr size_t kRoom = 8 << 20;

struct Schema {
    std::vector<opkit::StructField> fields;
    Place place;
};

// Registrations run before this file's own globals are constructed.
struct Registry {
    std::map<std::string, opkit::Implementation> implementations;
    std::vector<std::pair<const char*, const char* (*)()>> owners;
    std::map<std::string, Schema> schemas;
};
Registry& Registered() {
    static Registry registry;
    return registry;
}

fe::PlatFormInfos platform;
gert::ComputeNodeInfo node;
const void* compile_info;
alignas(64) char buffer[kRoom];
size_t buffer_used, data_size;
std::string answer;  // the members of an object, each after a comma
bool has_error;

std::string Json(const char* text) {
    std::string quoted = "\"";
    for (const char* plain = text;; ++text) {
        if (static_cast<unsigned char>(*text) >= ' ' && *text != '"' && *text != '\\') continue;
        quoted.append(plain, text - plain);
        if (!*text) return quoted += '"';
        quoted += *text == '"' ? "\\\"" : *text == '\\' ? "\\\\" : " ";
        plain = text + 1;
    }
}
template <class Number, class = std::enable_if_t<std::is_integral_v<Number>>>
std::string Json(Number number) {
    return std::to_string(number);
}

std::string List(const std::vector<std::string>& items) {
    std::string text;
    for (auto& item : items) (text += text.empty() ? "" : ",") += item;
    return "[" + text + "]";
}
std::string Json(Place place) { return "[" + Json(place.file) + "," + Json(place.line) + "]"; }

// If a name comes twice, the later value stands.
void Say(const char* name, const std::string& value) {
    answer.append(",\"").append(name).append("\":").append(value);
}

const char* Answer() {
    static std::string text;
    text.assign("{").append(answer, !answer.empty()).append("}");
    answer.clear();
    has_error = false;
    return text.c_str();
}

opkit::Implementation& Ours() { return Registered().implementations[node.type]; }

template <class Context>
bool Succeeds(ge::graphStatus (*function)(Context*), Context& context) {
    try {
        if (function(&context) == ge::GRAPH_SUCCESS) return true;
        Say("refused", "true");
    } catch (const std::exception& error) {
        Say("thrown", Json(error.what()));
    }
    return false;
}

gert::Shape ShapeOf(const int64_t*& numbers) {
    gert::Shape shape;
    for (int64_t rank = *numbers++; rank > 0; --rank) shape.AppendDim(*numbers++);
    return shape;
}

const char* ValueOf(const int64_t*& numbers, const char* values) {
    const int64_t offset = *numbers++;
    return offset < 0 ? nullptr : values + offset;
}

// A count of ports; for each, a count of tensors; for each, the fields that are read here.
void SetSide(gert::Side& side, const int64_t*& numbers, const char* values) {
    side.ports.clear();
    side.tensors.clear();
    for (int64_t ports = *numbers++; ports > 0; --ports) {
        side.ports.push_back({side.tensors.size(), size_t(*numbers++)});
        for (size_t count = side.ports.back().count; count > 0; --count) {
            gert::Tensor& tensor = side.tensors.emplace_back();
            tensor.dtype = ge::DataType(*numbers++);
            tensor.format.origin = ge::Format(*numbers++);
            tensor.format.stored = ge::Format(*numbers++);
            tensor.shape.MutableOriginShape() = ShapeOf(numbers);
            tensor.shape.MutableStorageShape() = ShapeOf(numbers);
            tensor.data = ValueOf(numbers, values);
        }
    }
}

void SetCall(const int64_t* numbers, const char* values) {
    SetSide(node.inputs, numbers, values);
    SetSide(node.outputs, numbers, values);
    node.attributes.values.resize(*numbers++);
    for (const void*& value : node.attributes.values) value = ValueOf(numbers, values);
}
}  // namespace

extern "C" {
const char* opkit_describe(const char* type) {
    node.type = strdup(type);
    std::vector<std::string> owners, structs, inputs;
    for (auto [owner, construct] : Registered().owners)
        owners.push_back(List({Json(owner), Json(construct())}));
    for (auto& [name, schema] : Registered().schemas) {
        std::vector<std::string> fields;
        for (auto& field : schema.fields) {
            fields.push_back(
                List({Json(field.name), Json(field.type), Json(field.size), Json(field.length)}));
        }
        structs.push_back(List({Json(name.c_str()), Json(schema.place), List(fields)}));
    }
    for (int port : Ours().value_inputs) inputs.push_back(Json(port));
    Say("owners", List(owners));
    Say("structs", List(structs));
    Say("value_inputs", List(inputs));
    if (Ours().infer) Say("infer", Json(Ours().infer_place));
    if (Ours().tiling) Say("tiling", Json(Ours().tiling_place));
    return Answer();
}

void opkit_set_figure(const char* name, const char* value) {
    platform.figures[name] = value;
    compile_info = nullptr;
}

const char* opkit_infer(const int64_t* numbers, const char* values) {
    SetCall(numbers, values);
    gert::InferShapeContext context(&node);
    std::vector<std::string> shapes;
    for (auto& tensor : node.outputs.tensors) tensor.shape.MutableOriginShape().untouched = true;
    if (Succeeds(Ours().infer, context)) {
        for (auto& tensor : node.outputs.tensors) {
            const gert::Shape& shape = tensor.GetOriginShape();
            shapes.push_back(shape.untouched && shape.IsScalar() ? "null"
                                                                 : Ops::Base::ToString(shape));
        }
    }
    Say("shapes", List(shapes));
    return Answer();
}

const char* opkit_tile(const int64_t* numbers, const char* values, uint32_t capacity) {
    SetCall(numbers, values);
    data_size = 0;
    if (Ours().parse && !compile_info) {
        gert::TilingParseContext context(&node);
        context.compile_info = Ours().new_compile_info();
        if (!Succeeds(Ours().parse, context)) return Answer();
        compile_info = context.compile_info;
    }
    std::memset(buffer, 0, std::max(buffer_used, std::min<size_t>(capacity, 1 << 16)));
    buffer_used = 0;
    gert::TilingContext context(&node);
    auto& plan = context.plan;
    plan.compile_info = compile_info;
    plan.data = {buffer, capacity, 0};
    Succeeds(Ours().tiling, context);
    Say("key", Json(plan.key));
    Say("cores", Json(plan.cores));
    Say("size", Json(data_size = std::min(plan.data.size, kRoom)));
    Say("needs_atomic", Json(plan.needs_atomic));
    Say("workspace",
        Json(std::accumulate(plan.workspaces, plan.workspaces + plan.workspace_count, size_t{})));
    return Answer();
}

const void* opkit_tiling_data() { return buffer; }
int opkit_tiling_size() { return data_size; }
}

namespace opkit {
// The first error is the innermost, and the rest only pass it on.
void LogError(Place place, const char* format, ...) {
    if (std::exchange(has_error, true)) return;
    char text[1024];
    va_list values;
    va_start(values, format);
    vsnprintf(text, sizeof text, format, values);
    va_end(values);
    Say("error", List({Json(text), Json(place)}));
}

void LogInvalid(Place place, const char* property, const char* link, const std::string& name,
                const std::string& given, const std::string& rest) {
    LogError(place, "the %s of %s is %s%s%s", property, name.c_str(), given.c_str(), link,
             rest.c_str());
}

void NoteTilingData(const char* type, size_t size, Place place) {
    if (*type) Say("struct", Json(type));
    if (size > buffer_used) {
        buffer_used = std::min(size, kRoom);
        Say("largest", List({Json(type), Json(size), Json(place)}));
    }
}

bool RegisterStruct(const char* owner, const char* (*construct)()) {
    Registered().owners.emplace_back(owner, construct);
    return true;
}
}  // namespace opkit

namespace gert {
OpImplRegisterV2::OpImplRegisterV2(const char* type)
    : entry_(&Registered().implementations[type]) {}

OpImplRegisterV2& OpImplRegisterV2::InferShape(opkit::InferFunction function, Place place) {
    entry_->infer = function;
    entry_->infer_place = place;
    return *this;
}

OpImplRegisterV2& OpImplRegisterV2::Tiling(opkit::TilingFunction function, size_t, Place place) {
    entry_->tiling = function;
    entry_->tiling_place = place;
    return *this;
}

OpImplRegisterV2& OpImplRegisterV2::InputsDataDependency(std::initializer_list<int32_t> ports) {
    entry_->value_inputs.insert(ports);
    return *this;
}

size_t TilingData::GetCapacity() const {
    Say("asked_capacity", "true");
    return capacity;
}

void TilingData::SetDataSize(size_t bytes, Place place) {
    opkit::NoteTilingData("", size = bytes, place);
}

void* TilingData::Expand(size_t bytes, Place place) {
    SetDataSize(size + bytes, place);
    return data + size - bytes;
}

fe::PlatFormInfos* TilingParseContext::GetPlatformInfo() const { return &platform; }
fe::PlatFormInfos* TilingContext::GetPlatformInfo() const { return &platform; }

size_t* TilingContext::GetWorkspaceSizes(size_t count) {
    if (count > std::size(plan.workspaces)) return nullptr;
    plan.workspace_count = count;
    return plan.workspaces;
}

ge::graphStatus TilingContext::SetTilingKey(uint64_t key, Place place) {
    plan.key = key;
    Say("key_place", Json(place));
    return ge::GRAPH_SUCCESS;
}

ge::graphStatus TilingContext::SetBlockDim(uint32_t cores, Place place) {
    plan.cores = cores;
    Say("cores_place", Json(place));
    return ge::GRAPH_SUCCESS;
}
}  // namespace gert

platform_ascendc::PlatformAscendC* platform_ascendc::PlatformAscendCManager::GetInstance(
    const char*) {
    static PlatformAscendC instance(&platform);
    return &instance;
}

fe::PlatformInfoManager& fe::PlatformInfoManager::Instance() {
    static PlatformInfoManager instance;
    return instance;
}

uint32_t fe::PlatformInfoManager::GetPlatformInfoWithOutSocVersion(PlatformInfo& info,
                                                                   OptionalInfo& optional) {
    info.str_info.short_soc_version = platform.figures["Short_SoC_version"];
    info.soc_info = {platform.GetCoreNumByType("AiCore"), platform.GetCoreNum()};
    optional.soc_version = platform.figures["SoC_version"];
    return ge::GRAPH_SUCCESS;
}

namespace optiling {
size_t TilingDef::opkit_field(opkit::StructField field) {
    fields_.push_back(field);
    const size_t offset = Ops::Base::CeilAlign(size_, field.size ? field.size : 8);
    size_ = offset + field.size * std::abs(field.length);
    return offset;
}

size_t TilingDef::opkit_nest(const char* name, TilingDef& member) {
    const size_t offset = opkit_field({name, member.name_, 0, -1});
    nested_.emplace_back(reinterpret_cast<char*>(&member) - reinterpret_cast<char*>(this), offset);
    size_ += member.size_;
    return offset;
}

void TilingDef::opkit_finish(const char* name, void* buffer, Place place) {
    name_ = name;
    size_ = Ops::Base::CeilAlign<size_t>(size_, 8);
    Registered().schemas.try_emplace(name, Schema{fields_, place});
    own_.reset(static_cast<char*>(calloc(size_ + 1, 1)), free);
    SetDataPtr(buffer ? buffer : own_.get());
}

void TilingDef::SetDataPtr(void* buffer) {
    data_ = static_cast<char*>(buffer);
    for (auto [member, offset] : nested_) {
        reinterpret_cast<TilingDef*>(reinterpret_cast<char*>(this) + member)
            ->SetDataPtr(data_ + offset);
    }
}

void TilingDef::SaveToBuffer(void* to, size_t capacity, Place place) const {
    if (to == buffer) opkit::NoteTilingData(name_, size_, place);
    if (to == buffer || size_ <= capacity) std::memmove(to, data_, size_);
}
}  // namespace optiling
