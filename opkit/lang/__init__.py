"""What operator authors import: the tiling API, the kernel API and shared helpers.

`opkit check` reads these modules as source, for their signatures, and never imports them.
"""

from opkit.device.operands import Repeats
from opkit.device.pipes import Pipe
from opkit.lang import cube, dma, lines, sums, vec
from opkit.lang.axes import AxisTiles, tile_along, tile_at
from opkit.lang.core import Core, Queue
from opkit.lang.dtypes import bf16, f16, f32, f64, i8, i16, i32, i64, u8, u16, u32, u64
from opkit.lang.floats import narrow, widen
from opkit.lang.host import Decline, Host, Key, Output, Plan, Shape, Tensor, require
from opkit.lang.layouts import FRACTAL_NZ, FRACTAL_ROWS, NC1HWC0, NCHW, ND, NHWC
from opkit.lang.machine_words import (
    WIDE_ROW,
    gather_words,
    lane_size,
    wide_length,
    word_size,
    word_type,
)
from opkit.lang.markers import kernel, strategy, struct
from opkit.lang.move_kernel import run_clear, run_move
from opkit.lang.move_tiling import Move, plan_clear, plan_move
from opkit.lang.offsets import lane_offsets, repeat_offsets
from opkit.lang.sizes import (
    BLOCK,
    MAX_ROWS,
    REPEAT,
    align_down,
    align_up,
    ceil_div,
    cores_for,
    normal_axis,
    product,
    split,
    tile_length,
)
from opkit.lang.tensors import Global, Local
from opkit.spec.dtypes import DType
from opkit.spec.layouts import Layout, default_c0

__all__ = [
    "BLOCK",
    "FRACTAL_NZ",
    "FRACTAL_ROWS",
    "MAX_ROWS",
    "NC1HWC0",
    "NCHW",
    "ND",
    "NHWC",
    "REPEAT",
    "WIDE_ROW",
    "AxisTiles",
    "Core",
    "DType",
    "Decline",
    "Global",
    "Host",
    "Key",
    "Layout",
    "Local",
    "Move",
    "Output",
    "Pipe",
    "Plan",
    "Queue",
    "Repeats",
    "Shape",
    "Tensor",
    "align_down",
    "align_up",
    "bf16",
    "ceil_div",
    "cores_for",
    "cube",
    "default_c0",
    "dma",
    "f16",
    "f32",
    "f64",
    "gather_words",
    "i8",
    "i16",
    "i32",
    "i64",
    "kernel",
    "lane_offsets",
    "lane_size",
    "lines",
    "narrow",
    "normal_axis",
    "plan_clear",
    "plan_move",
    "product",
    "repeat_offsets",
    "require",
    "run_clear",
    "run_move",
    "split",
    "strategy",
    "struct",
    "sums",
    "tile_along",
    "tile_at",
    "tile_length",
    "u8",
    "u16",
    "u32",
    "u64",
    "vec",
    "wide_length",
    "widen",
    "word_size",
    "word_type",
]
