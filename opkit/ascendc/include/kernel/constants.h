// The sizes and limits that kernels take from the toolkit by name.
#pragma once

#include "kernel/language.h"

namespace AscendC {
constexpr uint16_t ONE_BLK_SIZE = 32, TWO_BLK_SIZE = 64;
constexpr int32_t ONE_REPEAT_BYTE_SIZE = 256, DEFAULT_BLOCK_SIZE = 256, DEFAULT_C0_SIZE = 32;
constexpr int32_t MAX_REPEAT_TIMES = 255, DEFAULT_BLK_NUM = 8, DEFAULT_BLK_STRIDE = 1;
constexpr uint8_t DEFAULT_REPEAT_STRIDE = 8, HALF_DEFAULT_REPEAT_STRIDE = 4;
constexpr uint8_t ONE_FOURTH_DEFAULT_REPEAT_STRIDE = 2;
constexpr uint8_t DEFAULT_DATA_COPY_NBURST = 1, DEFAULT_DATA_COPY_STRIDE = 0;
constexpr int32_t ONE_BYTE_BIT_SIZE = 8, BLOCK_CUBE = 16, NCHW_CONV_ADDR_LIST_SIZE = 16;
constexpr uint8_t B8_BYTE_SIZE = 1, B16_BYTE_SIZE = 2, B32_BYTE_SIZE = 4, B64_BYTE_SIZE = 8;
constexpr uint8_t B16_DATA_NUM_PER_BLOCK = 16, B32_DATA_NUM_PER_BLOCK = 8;
constexpr int32_t B16_DATA_NUM_PER_REPEAT = 128, B32_DATA_NUM_PER_REPEAT = 64;
constexpr uint32_t ONE_BLK_HALF_NUM = 16, ONE_BLK_FLOAT_NUM = 8;
constexpr uint32_t ONE_REPEAT_HALF_SIZE = 128, ONE_REPEAT_FLOAT_SIZE = 64;
constexpr uint32_t BRCB_BROADCAST_NUMBER = 8, CACHE_LINE_SIZE = 64;
constexpr uint32_t F32_INF = 0x7F800000, F32_NEG_INF = 0xFF800000, F32_NAN = 0x7FC00000;
constexpr uint64_t FULL_MASK = ~uint64_t{0}, MASK_PLACEHOLDER = 0;
constexpr uint64_t MASK_PLACEHOLDER_LIST[2] = {};
constexpr uint32_t TOTAL_UB_SIZE = OPKIT_UB_SIZE, TMP_UB_SIZE = 8 * 1024;
constexpr size_t RESERVED_WORKSPACE = OPKIT_SYSTEM_WORKSPACE;
#if __NPU_ARCH__ == 3510
constexpr uint32_t VECTOR_REG_WIDTH = 256, ONE_BLOCK_SIZE = 32;
#endif
}  // namespace AscendC
