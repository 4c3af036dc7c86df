// Not for every source: repositories define the same name for themselves.
#pragma once

namespace Ops::Base {
inline const gert::Shape& EnsureNotScalar(const gert::Shape& shape) {
    static const gert::Shape one{1};
    return shape.IsScalar() ? one : shape;
}
}  // namespace Ops::Base
