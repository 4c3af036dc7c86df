// Everything that kernel_operator.h gives a kernel.
#pragma once

#include "kernel/compare.h"
#include "kernel/copies.h"
#include "kernel/cube.h"
#include "kernel/library/all.h"
#include "kernel/lists.h"
#include "kernel/pipes.h"
#include "kernel/reductions.h"
#include "kernel/scalars.h"
#include "kernel/shuffles.h"
#include "kernel/sync.h"
#include "kernel/system.h"
#include "kernel/tiling.h"
#include "kernel/vector.h"

#if __NPU_ARCH__ == 3510
#include "kernel/simt.h"
#endif
