// What tiling asks about the high-level API.
#pragma once

#include "host/library/sizes.h"
#include "host/library/softmax.h"

// Operators name these for ascend950 in files that also serve ascend910b. None is defined.
namespace optiling {
BEGIN_TILING_DATA_DEF(LayerNormSeparateTiling)
TILING_DATA_FIELD_DEF_ARR(uint32_t, 26, fields)
END_TILING_DATA_DEF
}  // namespace optiling

namespace AscendC {
void GetLayerNormMaxMinTmpSize(const ge::Shape&, uint32_t, bool, bool, bool, uint32_t&, uint32_t&);
void GetLayerNormNDTilingInfo(const ge::Shape&, uint32_t, uint32_t, bool, bool,
                              optiling::LayerNormSeparateTiling&);
void GetNormalizeMaxMinTmpSize(const ge::Shape&, uint32_t, uint32_t, bool, bool, bool, uint32_t&,
                               uint32_t&);
void GetWelfordFinalizeMaxMinTmpSize(const ge::Shape&, uint32_t, bool, uint32_t&, uint32_t&);
void GetWelfordUpdateMaxMinTmpSize(const ge::Shape&, uint32_t, uint32_t, bool, bool, uint32_t&,
                                   uint32_t&);
}  // namespace AscendC
