// Ops::Base's figures. Not for every kernel: some define the same names for themselves.
#pragma once

namespace Ops::Base {
constexpr uint32_t GetUbBlockSize() { return AscendC::ONE_BLK_SIZE; }
constexpr uint32_t GetVRegSize() { return AscendC::ONE_REPEAT_BYTE_SIZE; }
}  // namespace Ops::Base
