// Errors are kept, as the reason for a refusal. As on a device by default, the arguments of
// lesser messages are not even evaluated.
#pragma once

#include <sstream>

#include "host/contexts.h"

namespace opkit {
void LogError(Place place, const char* format, ...);
int Unevaluated(...);

inline std::string Words(const char* text) { return text ? text : ""; }
inline std::string Words(const std::string& text) { return text; }
template <class T, class = std::enable_if_t<std::is_arithmetic_v<T>>>
std::string Words(T number) {
    return std::to_string(number);
}

// `link` joins what was given to what is wanted, or to the reason.
void LogInvalid(Place place, const char* property, const char* link, const std::string& name,
                const std::string& given, const std::string& rest);
}  // namespace opkit

namespace Ops::Base {
inline const char* GetSafeStr(const char* text) { return text ? text : "nil"; }
inline const char* GetSafeStr(const std::string& text) { return text.c_str(); }
inline const char* GetOpInfo(const char* name) { return GetSafeStr(name); }
inline const std::string& GetOpInfo(const std::string& name) { return name; }
inline std::string GetOpInfo(const gert::ExtendedKernelContext* context) {
    return context ? context->GetNodeName() : "nil";
}
std::string ToString(ge::DataType type);
std::string ToString(ge::Format format);
std::string ToString(const gert::Shape& shape);
std::string ToString(const std::vector<const gert::Shape*>& shapes);
}  // namespace Ops::Base

enum { OP = 63 };  // the module that operators log as
enum { DLOG_DEBUG, DLOG_INFO, DLOG_WARN, DLOG_ERROR };
inline int32_t CheckLogLevel(int32_t, int32_t level) { return level >= DLOG_ERROR; }

#define likely(condition) __builtin_expect(!!(condition), 1)
#define unlikely(condition) __builtin_expect(!!(condition), 0)

#define OP_LOGE(who, ...) ::opkit::LogError({}, __VA_ARGS__)
#define OP_LOGD(who, ...) static_cast<void>(sizeof(::opkit::Unevaluated(0, ##__VA_ARGS__)))
#define OP_LOGI OP_LOGD
#define OP_LOGW OP_LOGD
#define D_OP_LOGD OP_LOGD
#define D_OP_LOGI OP_LOGD
#define D_OP_LOGW OP_LOGD
#define D_OP_LOGE OP_LOGE
#define OP_LOGE_WITHOUT_REPORT OP_LOGE
#define REPORT_INNER_ERR_MSG OP_LOGE

#define OP_CHECK_IF(condition, log, leave) \
    do {                                   \
        if (condition) {                   \
            log;                           \
            leave;                         \
        }                                  \
    } while (false)
#define OP_CHECK_NULL_WITH_CONTEXT(context, pointer)                            \
    OP_CHECK_IF((pointer) == nullptr, OP_LOGE(context, "%s is null", #pointer), \
                return ge::GRAPH_FAILED)

#define OPKIT_INVALID(property, link, who, name, given, rest)                            \
    ::opkit::LogInvalid({}, property, link, ::opkit::Words(name), ::opkit::Words(given), \
                        ::opkit::Words(rest))
#define OPKIT_EXPECTED(property, ...) OPKIT_INVALID(property, ", but should be ", __VA_ARGS__)
#define OPKIT_BECAUSE(property, ...) OPKIT_INVALID(property, ": ", __VA_ARGS__)

#define OP_LOGE_FOR_INVALID_SHAPE(...) OPKIT_EXPECTED("shape", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_SHAPE_WITH_REASON(...) OPKIT_BECAUSE("shape", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_SHAPES_WITH_REASON(...) OPKIT_BECAUSE("shape", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_SHAPEDIM(...) OPKIT_EXPECTED("rank", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_SHAPEDIM_WITH_REASON(...) OPKIT_BECAUSE("rank", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_SHAPEDIMS_WITH_REASON(...) OPKIT_BECAUSE("rank", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_SHAPESIZE(...) OPKIT_EXPECTED("size", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_SHAPESIZE_WITH_REASON(...) OPKIT_BECAUSE("size", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_SHAPESIZES_WITH_REASON(...) OPKIT_BECAUSE("size", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_FORMAT(...) OPKIT_EXPECTED("format", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_FORMAT_WITH_REASON(...) OPKIT_BECAUSE("format", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_FORMATS_WITH_REASON(...) OPKIT_BECAUSE("format", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_DTYPE(...) OPKIT_EXPECTED("dtype", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_DTYPE_WITH_REASON(...) OPKIT_BECAUSE("dtype", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_DTYPES_WITH_REASON(...) OPKIT_BECAUSE("dtype", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_TENSORNUM(...) OPKIT_EXPECTED("tensor count", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_TENSORNUMS_WITH_REASON(...) OPKIT_BECAUSE("tensor count", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_VALUE(...) OPKIT_EXPECTED("value", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_VALUE_WITH_REASON(...) OPKIT_BECAUSE("value", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_VALUES_WITH_REASON(...) OPKIT_BECAUSE("value", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_LISTSIZE(...) OPKIT_EXPECTED("length", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_LISTSIZE_WITH_REASON(...) OPKIT_BECAUSE("length", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_STRIDE(...) OPKIT_EXPECTED("stride", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_CONFIG_WITH_REASON(who, file, ...) \
    OPKIT_BECAUSE("setting", who, __VA_ARGS__)
#define OP_LOGE_WITH_INVALID_ATTR OP_LOGE_FOR_INVALID_VALUE
#define OP_LOGE_WITH_INVALID_ATTR_SIZE OP_LOGE_FOR_INVALID_LISTSIZE
#define OP_LOGE_WITH_INVALID_INPUT_SHAPE OP_LOGE_FOR_INVALID_SHAPE
#define OP_LOGE_WITH_INVALID_INPUT_SHAPESIZE OP_LOGE_FOR_INVALID_SHAPESIZE
#define OP_LOGE_WITH_INVALID_INPUT_FORMAT OP_LOGE_FOR_INVALID_FORMAT
#define OP_LOGE_WITH_INVALID_INPUT_DTYPE OP_LOGE_FOR_INVALID_DTYPE
#define OP_LOGE_WITH_INVALID_INPUT(who, name) \
    OP_LOGE(who, "%s is missing", ::opkit::Words(name).c_str())
