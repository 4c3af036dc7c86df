// Not for every source: repositories define the same names for themselves.
#pragma once

#include "host/scalar_shapes.h"

namespace Ops::Base {
template <class Context>
bool IsRegbaseSocVersion(const Context* context) {
    return platform_ascendc::PlatformAscendC(context->GetPlatformInfo()).GetCurNpuArch() ==
           NpuArch::DAV_3510;
}
}  // namespace Ops::Base
