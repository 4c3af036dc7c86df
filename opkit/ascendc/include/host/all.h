// What every host source gets first. The vendor's headers bring in much of the standard library,
// and operators rely on that.
#pragma once

#include <algorithm>
#include <array>
#include <cassert>
#include <cfloat>
#include <cinttypes>
#include <climits>
#include <cmath>
#include <cstring>
#include <functional>
#include <iostream>
#include <limits>
#include <list>
#include <map>
#include <memory>
#include <mutex>
#include <numeric>
#include <set>
#include <sstream>
#include <string>
#include <tuple>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "host/arithmetic.h"
#include "host/contexts.h"
#include "host/logging.h"
#include "host/platform.h"
#include "host/registry.h"
#include "host/secure.h"
#include "host/shape_rules.h"
#include "host/template_keys.h"
#include "host/tiling_structs.h"

namespace AscendC {}
using std::make_shared, std::map, std::pair, std::string, std::to_string, std::unique_ptr,
    std::vector;
