"""Ordering on one core."""

from opkit.lang import Pipe, dma, f32, u8, vec
from tests.device.planted.declaring import planted


@planted("missing-sync", y=8)
def an_input_queue_does_not_order_the_copy_out(core, x, y, fault):
    queue = (core.input_queue if fault else core.copy_queue)(f32, 8)
    tile = queue.load(x, 0, 8)  # there
    dma.copy(y, tile, 8)  # here
    queue.free(tile)


@planted("missing-sync", y=16)
def a_buffer_is_reused_while_it_is_copied_out(core, x, y, fault):
    buffer = core.buffer(f32, 8)
    for start in (0, 8):
        vec.fill(buffer, start, 8)  # here
        core.sync(Pipe.V, Pipe.MTE3)
        dma.copy(y[start:], buffer, 8)  # there
        core.sync(Pipe.MTE3, Pipe.MTE2 if fault else Pipe.V)


@planted("missing-sync")
def a_flag_is_set_before_the_work_that_it_should_cover(core, x, y, fault):
    buffer = core.buffer(f32, 8)
    if fault:
        core.set_flag(Pipe.MTE2, Pipe.V)
    dma.copy(buffer, x, 8)  # there
    if not fault:
        core.set_flag(Pipe.MTE2, Pipe.V)
    core.wait_flag(Pipe.MTE2, Pipe.V)
    vec.abs(buffer, buffer, 8)  # here


@planted("missing-sync", y=8)
def ordering_passes_through_a_third_pipe_only_in_order(core, x, y, fault):
    buffer, hops = core.buffer(f32, 8), [(Pipe.MTE2, Pipe.V), (Pipe.V, Pipe.MTE3)]
    dma.copy(buffer, x, 8)
    for hop in hops[:: -1 if fault else 1]:
        core.sync(*hop)
    dma.copy(y, buffer, 8)  # here


@planted("missing-sync")
def two_copies_in_overlap_but_interleaved_rows_do_not(core, x, y, fault):
    buffer = core.buffer(f32, 80)
    dma.copy(buffer, x, 8, rows=4, dst_pitch=16, src_pitch=8)  # there
    dma.copy(buffer[16 if fault else 8 :], x, 8, rows=4, dst_pitch=16, src_pitch=8)  # here


@planted("missing-sync", auto_sync=False)
def vector_after_vector_needs_a_barrier_without_auto_sync(core, x, y, fault):
    buffer = core.buffer(f32, 8)
    vec.fill(buffer, 1, 8)  # there
    if not fault:
        core.barrier(Pipe.V)
    vec.abs(buffer, buffer, 8)  # here


@planted("missing-sync", auto_sync=False)
def a_scalar_read_needs_a_flag_without_auto_sync(core, x, y, fault):
    buffer = core.buffer(f32, 8)
    vec.fill(buffer, 1, 8)  # there
    core.sync(Pipe.V, Pipe.MTE3 if fault else Pipe.S)
    buffer.get(0)  # here


@planted("missing-sync")
def a_copy_reads_a_scalar_store_that_is_still_cached(core, x, y, fault):
    core.workspace.set(0, 1)  # there
    if not fault:
        core.flush()
    dma.copy_pad(core.buffer(u8, 32), core.workspace, 1)  # here
