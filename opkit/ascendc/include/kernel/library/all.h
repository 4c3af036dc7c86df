// The high-level API. A call with no work buffer sends a null one.
#pragma once

#include "kernel/library/functions.h"
#include "kernel/library/matrices.h"
#include "kernel/library/softmax.h"
#include "kernel/library/sorting.h"
