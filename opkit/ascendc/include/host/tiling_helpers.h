// Not for every source: repositories define the same names for themselves.
#pragma once

namespace Ops::Base {
template <class Context>
bool IsRegbaseSocVersion(const Context* context) {
    return platform_ascendc::PlatformAscendC(context->GetPlatformInfo()).GetCurNpuArch() ==
           NpuArch::DAV_3510;
}

inline const gert::Shape& EnsureNotScalar(const gert::Shape& shape) {
    static const gert::Shape one{1};
    return shape.IsScalar() ? one : shape;
}
}  // namespace Ops::Base
