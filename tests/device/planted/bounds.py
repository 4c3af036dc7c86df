"""Bounds."""

from opkit.lang import dma, f32, u32, vec
from tests.device.planted.declaring import filled, planted


@planted("gm-out-of-bounds", y=7)
def a_write_passes_the_end_by_one_element(core, x, y, fault):
    dma.copy_pad(y, filled(core), 7 + fault)  # here


@planted("gm-out-of-bounds")
def a_read_starts_before_the_tensor(core, x, y, fault):
    dma.copy_pad(core.buffer(f32, 8), x[-fault:], 8)  # here


@planted("gm-out-of-bounds")
def the_last_strided_row_passes_the_end(core, x, y, fault):
    dma.copy_pad(core.buffer(f32, 80), x, 2, rows=10, dst_pitch=8, src_pitch=10 + 2 * fault)  # here


@planted("gm-out-of-bounds")
def a_scalar_read_is_far_outside(core, x, y, fault):
    x.get(1000 if fault else 99)  # here


@planted("ub-out-of-bounds")
def a_count_passes_the_buffer(core, x, y, fault):
    buffer = core.buffer(f32, 64)  # there
    vec.fill(buffer, 0, 64 + fault)  # here


@planted("ub-out-of-bounds")
def a_gather_reaches_past_its_source(core, x, y, fault):
    offsets = core.buffer(u32, 8)
    vec.fill(offsets, 256 if fault else 252, 8)
    vec.gather(core.buffer(f32, 8), filled(core), offsets, 8)  # here


@planted("ub-out-of-bounds")
def the_work_buffer_of_a_maximum_is_too_small(core, x, y, fault):
    work = core.buffer(f32, 8 if fault else 16)
    vec.reduce_max(core.buffer(f32, 1), filled(core, 512), work, 512)  # here


@planted("ub-capacity")
def select_has_no_room_for_its_scratch(core, x, y, fault):
    buffer = filled(core, (196_608 - 8192) // 4 + fault)
    vec.select(buffer, buffer[64:], buffer, 0.0, 64)  # here


@planted("input-written", y=8)
def an_input_is_overwritten(core, x, y, fault):
    dma.copy(x if fault else y, filled(core), 8)  # here
