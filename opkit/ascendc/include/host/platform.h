// The SoC, as tiling is told of it. The figures come from opkit's profiles.
#pragma once

#include <map>

#include "host/logging.h"

enum class NpuArch : uint32_t {
    DAV_1001 = 1001,
    DAV_2002 = 2002,
    DAV_2201 = 2201,
    DAV_3002 = 3002,
    DAV_3003 = 3003,
    DAV_3113 = 3113,
    DAV_3510 = 3510,
    DAV_5102 = 5102,
    DAV_RESV = 0xFFFF
};

namespace fe {
enum class LocalMemType { L0_A, L0_B, L0_C, L1, L2, UB, HBM, RESERVED };

class PlatFormInfos {
public:
    uint32_t GetCoreNum() const { return Figure("vector_core_cnt"); }
    uint32_t GetCoreNumByType(const std::string& type) const;
    void GetLocalMemSize(LocalMemType memory, uint64_t& size) const;
    bool GetPlatformRes(const std::string& section, const std::string& name,
                        std::string& value) const;
    bool GetPlatformResWithLock(const std::string& section, const std::string& name,
                                std::string& value) const {
        return GetPlatformRes(section, name, value);
    }
    uint64_t Figure(const char* name) const;
    std::map<std::string, std::string> figures;
};

// The older way to ask, which shape inference uses.
struct PlatformInfo {
    struct {
        std::string short_soc_version;
    } str_info;
    struct {
        uint32_t ai_core_cnt, vector_core_cnt;
    } soc_info;
};

struct OptionalInfo {
    std::string soc_version;
};

struct PlatformInfoManager {
    static PlatformInfoManager& Instance();
    uint32_t GetPlatformInfoWithOutSocVersion(PlatformInfo& info, OptionalInfo& optional);
};
}  // namespace fe

namespace platform_ascendc {
enum class CoreMemType { L0_A, L0_B, L0_C, L1, L2, UB, HBM, FB, BT, RESERVED };
enum class ReservedSize { RESERVED_SIZE_8K, RESERVED_SIZE_16K, RESERVED_SIZE_32K };
enum class SocVersion {
    ASCEND910,
    ASCEND910B,
    ASCEND310P,
    ASCEND310B,
    ASCEND950,
    ASCEND910_55,
    ASCEND310 = 8,
    ASCEND610,
    ASCEND610Lite,
    ASCEND910_93,
    MC62 = 17,
    KIRINX90 = 19,
    KIRIN9030,
    ASCEND350 = 22,
    ASCEND910_95 = ASCEND950,
    MC62CM12A = MC62,
    RESERVED_VERSION = 99999
};

class PlatformAscendC {
public:
    explicit PlatformAscendC(fe::PlatFormInfos* platform) : platform_(platform) {}
    uint32_t GetCoreNum() const { return platform_->GetCoreNum(); }
    uint32_t GetCoreNumAiv() const { return platform_->Figure("vector_core_cnt"); }
    uint32_t GetCoreNumAic() const { return platform_->Figure("cube_core_cnt"); }
    uint32_t GetCoreNumVector() const { return 0; }  // only ascend310p has these further cores
    uint32_t GetVecRegLen() const { return platform_->Figure("vector_reg_width"); }
    uint32_t GetLibApiWorkSpaceSize() const { return platform_->Figure("system_workspace"); }
    uint32_t CalcTschBlockDim(uint32_t slices, uint32_t cubes, uint32_t vectors) const;
    uint32_t CalcTschNumBlocks(uint32_t slices, uint32_t cubes, uint32_t vectors) const {
        return CalcTschBlockDim(slices, cubes, vectors);
    }
    void GetCoreMemSize(CoreMemType memory, uint64_t& size) const;
    void ReserveLocalMemory(ReservedSize size) { reserved_ = 8192 << static_cast<int>(size); }
    NpuArch GetCurNpuArch() const { return NpuArch(platform_->Figure("NpuArch")); }
    SocVersion GetSocVersion() const {  // ascend910_93 too answers ASCEND910B
        return GetCurNpuArch() == NpuArch::DAV_3510 ? SocVersion::ASCEND950
                                                    : SocVersion::ASCEND910B;
    }

private:
    fe::PlatFormInfos* platform_;
    uint32_t reserved_ = 0;
};

struct PlatformAscendCManager {
    static PlatformAscendC* GetInstance(const char* soc = nullptr);
};
}  // namespace platform_ascendc

namespace Ops::Base {
#define OPKIT_FIGURE(name, value)           \
    template <class Context>                \
    uint32_t name(const Context* context) { \
        return value;                       \
    }
OPKIT_FIGURE(GetAivCoreNum, context->GetPlatformInfo()->Figure("vector_core_cnt"))
OPKIT_FIGURE(GetAicCoreNum, context->GetPlatformInfo()->Figure("cube_core_cnt"))
OPKIT_FIGURE(GetUbSize, context->GetPlatformInfo()->Figure("host_ub_size"))
OPKIT_FIGURE(GetWorkspaceSize, context->GetPlatformInfo()->Figure("system_workspace"))
OPKIT_FIGURE(GetUbBlockSize, 32)
OPKIT_FIGURE(GetVRegSize, 256)
OPKIT_FIGURE(GetCacheLineSize, 256)
OPKIT_FIGURE(GetSectorCacheLineSize, 128)
OPKIT_FIGURE(GetNddmaDcacheSize, 8 << 10)
OPKIT_FIGURE(GetSimtMaxThreadNum, 2048)
OPKIT_FIGURE(GetSimtMaxDCacheSize, 128 << 10)
#undef OPKIT_FIGURE
}  // namespace Ops::Base
