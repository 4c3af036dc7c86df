// Shape inference that operators share.
#pragma once

#include "host/contexts.h"

namespace Ops::Base {
// Shapes are always known here, but inference written for graphs asks.
inline bool IsUnknownRank(const gert::Shape& shape) {
    return shape == gert::Shape{ge::UNKNOWN_DIM_NUM};
}
inline void SetUnknownRank(gert::Shape& shape) { shape = {ge::UNKNOWN_DIM_NUM}; }
bool IsUnknownShape(const gert::Shape& shape);
void SetUnknownShape(int64_t rank, gert::Shape& shape);

bool BroadcastShape(const gert::Shape* first, const gert::Shape* second, gert::Shape* result);
bool BroadcastShape(const std::vector<const gert::Shape*>& shapes, gert::Shape* result);
ge::graphStatus InferShape4Elewise(gert::InferShapeContext* context);
ge::graphStatus InferShape4Broadcast(gert::InferShapeContext* context);
ge::graphStatus InferShape4Broadcast(gert::InferShapeContext* context, size_t inputs);
}  // namespace Ops::Base
