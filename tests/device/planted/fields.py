"""Alignment and field widths."""

from opkit.lang import Repeats, dma, f16, f32, i32, u8, u32, vec
from tests.device.planted.declaring import filled, planted


@planted("misaligned-address")
def rows_in_ub_are_packed(core, x, y, fault):
    buffer = core.buffer(f32, 64)
    dma.copy_pad(buffer, x, 5, rows=4, dst_pitch=5 if fault else 8, src_pitch=5)  # here


@planted("misaligned-address")
def compare_skips_a_partial_repeat(core, x, y, fault):
    vec.compare(core.buffer(u8, 32), filled(core, 128), 0.0, "<", 100 if fault else 128)  # here


@planted("misaligned-address")
def gather_offsets_count_elements(core, x, y, fault):
    offsets = core.buffer(i32, 8)
    vec.arange(offsets, 0, 8)
    vec.muls(offsets, offsets, 1 if fault else 4, 8)
    vec.gather(core.buffer(f32, 8), filled(core), offsets.view(u32), 8)  # here


@planted("narrow-integer")
def repeats_do_not_fit_in_8_bits(core, x, y, fault):
    vec.fill(core.buffer(f32, 256 * 64), 0, Repeats(64, 255 + fault))  # here


@planted("narrow-integer")
def a_stride_does_not_fit_in_8_bits(core, x, y, fault):
    vec.fill(core.buffer(f32, 4096), 0, Repeats(64, 2, dst_stride=255 + fault))  # here


@planted("narrow-integer")
def a_copy_has_too_many_rows(core, x, y, fault):
    buffer = core.buffer(u8, 4096 * 32)
    dma.copy_pad(buffer, core.workspace, 1, rows=4095 + fault, dst_pitch=32, src_pitch=1)  # here


@planted("narrow-integer")
def an_offset_does_not_fit_in_32_bits(core, x, y, fault):
    core.narrow(2**31 - 1 + fault, 32)  # here


@planted("narrow-integer")
def a_scalar_does_not_fit_its_dtype(core, x, y, fault):
    vec.fill(core.buffer(i32, 8), 2**31 - 1 + fault, 8)  # here


@planted("operand-overlap")
def a_widening_cast_is_in_place(core, x, y, fault):
    buffer = filled(core, 256)
    wide, narrow = buffer, buffer.view(f16)
    vec.cast(*((wide, narrow) if fault else (narrow, wide)), "none", 256)  # here


@planted("operand-overlap")
def a_later_repeat_reads_what_an_earlier_one_wrote(core, x, y, fault):
    buffer = filled(core, 256)
    vec.abs(*((buffer[64:], buffer) if fault else (buffer, buffer[64:])), 192)  # here


@planted("operand-overlap")
def a_gather_is_in_place(core, x, y, fault):
    buffer, offsets = filled(core), core.buffer(u32, 8)
    vec.fill(offsets, 0, 8)
    vec.gather(buffer if fault else buffer[8:], buffer, offsets, 8)  # here


@planted("operand-overlap")
def mul_add_reads_the_destination_of_an_earlier_repeat(core, x, y, fault):
    total, ones = filled(core, 256), filled(core, 256)
    vec.mul_add(total, ones, ones, Repeats(8, 4, dst_stride=0 if fault else 2))  # here


@planted("operand-overlap")
def axpy_reads_the_destination_of_an_earlier_repeat(core, x, y, fault):
    total, ones = filled(core, 256), filled(core, 256)
    vec.axpy(total, ones, 2.0, Repeats(64, 4, dst_stride=7 if fault else 8))  # here


@planted("operand-overlap")
def only_the_second_source_accumulates(core, x, y, fault):
    total = filled(core, 256)
    a, b, strides = (total, total[64:], (0, 8)) if fault else (total[64:], total, (8, 0))
    vec.add(total, a, b, Repeats(64, 3, 0, *strides))  # here


@planted("operand-overlap")
def the_first_source_follows_the_destination_beside_an_accumulator(core, x, y, fault):
    buffer = filled(core, 256)
    vec.add(buffer[64:], buffer[0 if fault else 64 :], buffer[64:], Repeats(64, 2, 8, 8, 0))  # here


@planted("operand-overlap")
def row_sums_land_on_a_later_row(core, x, y, fault):
    buffer = filled(core, 256)
    vec.repeat_sum(buffer[64 if fault else 0 :], buffer, 64, 4)  # here


@planted("operand-overlap")
def partial_maxima_land_on_a_later_repeat(core, x, y, fault):
    buffer = filled(core, 256)
    vec.reduce_max(core.buffer(f32, 8), buffer, buffer[64 if fault else 0 :], 256)  # here


@planted("operand-overlap")
def a_mask_lands_on_lanes_that_are_yet_to_be_compared(core, x, y, fault):
    a, b = filled(core, 256), filled(core, 256)
    vec.compare(b[64 if fault else 0 :].view(u8), a, b, "<", 256)  # here


@planted("operand-overlap")
def a_select_writes_over_its_mask(core, x, y, fault):
    buffer, ones = filled(core, 264), filled(core, 256)
    vec.select(buffer, buffer[0 if fault else 256 :].view(u8), ones, 0.0, 256)  # here


@planted("operand-overlap")
def a_gather_writes_over_later_offsets(core, x, y, fault):
    buffer = core.buffer(f32, 136)
    vec.fill(buffer, 0, 128)
    vec.gather(buffer[8 if fault else 0 :], filled(core), buffer.view(u32), 128)  # here
