"""Undefined bytes."""

from opkit.lang import Pipe, dma, f32, u8, u32, vec
from tests.device.planted.declaring import filled, planted


@planted("uninitialised-read", y=1)
def a_sum_takes_in_the_filler_of_a_row(core, x, y, fault):
    source, total = core.input_queue(f32, 16), core.buffer(f32, 1)
    row = source.load(x, 0, 13)  # there
    vec.reduce_sum(total, row, core.buffer(f32, 8), 16 if fault else 13)
    source.free(row)
    core.sync(Pipe.V, Pipe.MTE3)
    dma.copy_pad(y, total, 1)  # here


@planted("uninitialised-read")
def a_scalar_is_read_from_a_padding_lane(core, x, y, fault):
    buffer = core.buffer(f32, 64)  # there
    vec.fill(buffer, 1, 10)
    vec.exp(buffer, buffer, 64)
    buffer.get(9 + fault)  # here


@planted("uninitialised-read", y=16)
def only_the_unused_bits_of_a_mask_may_be_undefined(core, x, y, fault):
    values, out, mask = core.buffer(f32, 64), filled(core), core.buffer(u8, 32)
    vec.fill(values, 1, 13)
    vec.compare(mask, values, 0.0, ">", 64)
    vec.select(out, mask, out, 5.0, 13 + fault)
    core.barrier()
    dma.copy(y, out, 16)  # here


@planted("uninitialised-read", y=64)
def select_picks_an_undefined_lane(core, x, y, fault):
    ones, mask = filled(core), core.buffer(u8, 32)
    vec.compare(mask, ones, 0.0, "<" if fault else ">", 64)
    vec.select(ones, mask, ones, core.buffer(f32, 64), 64)
    core.barrier()
    dma.copy(y, ones, 64)  # here


@planted("uninitialised-read", y=8)
def a_buffer_does_not_keep_its_contents_across_free(core, x, y, fault):
    queue = core.output_queue(f32, 8, buffers=1)
    first = queue.alloc()
    vec.fill(first, 1, 8)
    queue.free(first)
    second = queue.alloc()  # there
    vec.adds(second, second if fault else filled(core), 1, 8)
    queue.store(y, 0, second, 8)  # here


@planted("uninitialised-read", y=8)
def an_atomic_adds_to_an_output_that_was_never_cleared(core, x, y, fault):
    ones = filled(core)
    if not fault:
        dma.copy(y, ones, 8)
        core.barrier(Pipe.MTE3)
    core.atomic_add(f32)
    dma.copy(y, ones, 8)  # here
    core.atomic_off()


@planted("uninitialised-read")
def a_gather_has_an_undefined_offset(core, x, y, fault):
    offsets = core.buffer(u32, 8)
    vec.fill(offsets, 0, 7)
    vec.gather(core.buffer(f32, 8), filled(core), offsets, 7 + fault)  # here


@planted("output-unwritten", y=24, cores=3)
def the_cores_leave_a_gap(core, x, y, fault):
    dma.copy_pad(y[8 * core.index :], filled(core), 8 - (fault and core.index == 1))  # here
