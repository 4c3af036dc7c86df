"""Each kernel here has a fault on the line marked `# here`, and is a near miss without it.

A line marked `# there` is the other place that the finding must name.
"""

import inspect

import numpy as np
import pytest

from opkit.lang import Pipe, Repeats, bf16, dma, f16, f32, i32, u8, u32, vec
from opkit.spec.findings import Severity
from tests.kernels import launch, source_at

X = np.arange(100, dtype=np.float32)
PLANTED = []


def planted(rule, y=0, **options):
    def declare(kernel):
        options["y"] = np.empty(y, np.float32)
        PLANTED.append(pytest.param(kernel, rule, options, id=f"{rule}:{kernel.__name__}"))
        return kernel

    return declare


def filled(core, n=64, dtype=f32):
    buffer = core.buffer(dtype, n)
    vec.fill(buffer, 1, n)
    core.barrier()
    return buffer


# What operator authors report most.


@planted("misaligned-address", y=100)
def a_row_that_is_not_whole_blocks_loses_its_tail(core, x, y, fault):
    queue = core.copy_queue(f32, 100)
    tile = queue.alloc()
    (dma.copy if fault else dma.copy_pad)(tile, x, 100)  # here
    queue.store(y, 0, tile, 100)


@planted("core-race", y=32, cores=2)
def writing_a_column_of_width_one_damages_its_neighbours(core, x, y, fault):
    column = filled(core, 8 * 16)
    if fault and core.index:
        dma.copy(y[1:], column, 8)  # here
    dma.copy_pad(y[core.index :], column, 1, rows=16, dst_pitch=2, src_pitch=8)  # there


@planted("misaligned-address")
def an_operand_starts_inside_a_block(core, x, y, fault):
    buffer = filled(core)
    vec.abs(core.buffer(f32, 8), buffer[7 if fault else 8 :], 8)  # here


@planted("missing-sync", y=16, cores=2)
def a_barrier_is_missing_where_a_branch_is_not_taken(core, x, y, fault):
    buffer = core.buffer(f32, 8)
    vec.fill(buffer, 1, 8)  # there
    if core.index == 0 or not fault:
        core.sync(Pipe.V, Pipe.MTE3)
    dma.copy(y[8 * core.index :], buffer, 8)  # here


@planted("ub-capacity")
def double_buffering_overflows_ub(core, x, y, fault):
    core.input_queue(u8, 65_536, buffers=1)  # there
    core.output_queue(u8, 65_536 + fault)  # here


@planted("unsupported-dtype")
def bf16_has_no_arithmetic_on_910b(core, x, y, fault):
    buffer = filled(core, dtype=bf16 if fault else f16)
    vec.add(buffer, buffer, buffer, 64)  # here


# Bounds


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


# Alignment and field widths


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


# Undefined bytes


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


# Ordering on one core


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


# Between cores


@planted("core-race", y=16, cores=2)
def shares_overlap_by_one_element(core, x, y, fault):
    dma.copy_pad(y[8 * core.index :], filled(core), 8 + (fault and not core.index))  # here


@planted("core-race", cores=2)
def scalar_stores_share_a_cache_line(core, x, y, fault):
    core.workspace.set(core.index * (63 if fault else 64), 1)  # here


@planted("core-race", cores=2)
def one_core_reads_what_another_writes(core, x, y, fault):
    shared, ones = core.workspace.view(f32), filled(core)
    dma.copy(shared[8 * core.index :], ones, 8)  # there
    core.barrier() if fault else core.sync_all()
    if core.index:
        dma.copy(ones, shared, 8)  # here


@planted("core-race", cores=2)
def a_barrier_does_not_publish_a_scalar_store(core, x, y, fault):
    if core.index == 0:
        core.workspace.set(0, 1)  # there
        if not fault:
            core.flush()
    core.sync_all()
    if core.index == 1:
        core.workspace.get(0)  # here


@planted("core-race", y=8, cores=3)
def atomics_race_with_the_clearing_of_their_target(core, x, y, fault):
    ones = filled(core)
    if core.index == 0:
        dma.copy(y, ones, 8)  # there
    core.barrier() if fault else core.sync_all()
    core.atomic_add(f32)
    dma.copy(y, ones, 8)  # here
    core.atomic_off()


@planted("core-race", y=8, cores=2)
def cores_use_atomics_of_two_kinds(core, x, y, fault):
    ones = filled(core)
    if core.index == 0:
        dma.copy(y, ones, 8)
    core.sync_all()
    (core.atomic_max if fault and core.index else core.atomic_add)(f32)
    dma.copy(y, ones, 8)  # here
    core.atomic_off()


@planted("missing-sync", y=8)
def one_core_uses_atomics_of_two_kinds(core, x, y, fault):
    ones = filled(core)
    dma.copy(y, ones, 8)
    core.barrier()
    core.atomic_add(f32)
    dma.copy(y, ones, 8)  # there
    if not fault:
        core.barrier(Pipe.MTE3)
    core.atomic_min(f32)
    dma.copy(y, ones, 8)  # here
    core.atomic_off()


@planted("unsupported-dtype")
def an_atomic_is_set_for_another_dtype(core, x, y, fault):
    ones = filled(core, dtype=f16)
    core.atomic_add(f32 if fault else f16)  # there
    dma.copy_pad(core.workspace.view(f16), ones, 3)  # here
    core.atomic_off()


@planted("missing-sync", y=9, auto_sync=False)
def a_scalar_store_shares_a_line_with_a_running_copy(core, x, y, fault):
    dma.copy(y, filled(core), 8)  # there
    if not fault:
        core.sync(Pipe.MTE3, Pipe.S)
    y.set(8, 9.0)  # here


# Waits, queues and state


@planted("deadlock")
def a_wait_has_no_set(core, x, y, fault):
    core.set_flag(Pipe.V, Pipe.MTE3, 0)
    core.wait_flag(Pipe.V, Pipe.MTE3, int(fault))  # here


@planted("deadlock")
def alloc_finds_no_free_buffer(core, x, y, fault):
    queue = core.input_queue(f32, 8, buffers=1 if fault else 2)
    first = queue.alloc()  # there
    queue.free(queue.alloc())  # here
    queue.free(first)


@planted("deadlock")
def dequeue_finds_nothing(core, x, y, fault):
    queue = core.input_queue(f32, 8)
    if not fault:
        queue.enqueue(queue.alloc())
    queue.free(queue.dequeue())  # here


@planted("deadlock", cores=3)
def an_idle_core_skips_the_barrier(core, x, y, fault):
    for _ in range(2 - (fault and core.index == 2)):
        core.sync_all()  # here


@planted("deadlock", cores=3)
def core_0_skips_the_last_barrier(core, x, y, fault):
    for _ in range(2 - (fault and core.index == 0)):
        core.sync_all()  # here


@planted("deadlock", cores=49)
def a_barrier_needs_more_cores_than_there_are(core, x, y, fault):
    core.sync_all() if fault else core.barrier()  # here


@planted("queue-misuse")
def a_buffer_is_freed_twice(core, x, y, fault):
    queue = core.input_queue(f32, 8)
    first, second = queue.alloc(), queue.alloc()
    queue.free(first)  # there
    queue.free(first if fault else second)  # here
    if fault:
        queue.free(second)


@planted("queue-misuse")
def a_buffer_is_used_after_it_is_freed(core, x, y, fault):
    queue = core.input_queue(f32, 8)
    first, second = queue.load(x, 0, 8), queue.load(x, 8, 8)
    queue.free(first)  # there
    vec.abs(second, first if fault else second, 8)  # here
    queue.free(second)


@planted("queue-misuse")
def a_buffer_is_never_freed(core, x, y, fault):
    queue = core.input_queue(f32, 8)
    tile = queue.load(x, 0, 8)  # here
    if not fault:
        queue.free(tile)


@planted("queue-misuse")
def queues_run_out_of_event_ids(core, x, y, fault):
    core.input_queue(f32, 8, buffers=7)
    core.input_queue(f32, 8, buffers=1 + fault)  # here


@planted("flag-misuse")
def a_flag_is_set_twice(core, x, y, fault):
    core.set_flag(Pipe.V, Pipe.MTE3, 0)  # there
    core.set_flag(Pipe.V, Pipe.MTE3, 1 - fault)  # here
    for event in range(2 - fault):
        core.wait_flag(Pipe.V, Pipe.MTE3, event)


@planted("flag-misuse")
def a_flag_is_left_set(core, x, y, fault):
    core.set_flag(Pipe.V, Pipe.MTE3)  # here
    if not fault:
        core.wait_flag(Pipe.V, Pipe.MTE3)


@planted("atomic-left-on", cores=2)
def one_core_leaves_atomics_on(core, x, y, fault):
    core.atomic_max(f32)  # here
    if core.index == 0 or not fault:
        core.atomic_off()


@planted("atomic-left-on")
def saturation_is_left_on(core, x, y, fault):
    core.saturate(fault)  # here


@planted("unsupported-dtype")
def a_cast_lacks_a_rounding(core, x, y, fault):
    vec.cast(core.buffer(bf16, 64), filled(core), "none" if fault else "rint", 64)  # here


@planted("unsupported-dtype")
def integers_compare_only_for_equality_on_910b(core, x, y, fault):
    vec.compare(core.buffer(u8, 8), filled(core, dtype=i32), 0, "<" if fault else "==", 64)  # here


@pytest.mark.parametrize(("kernel", "rule", "options"), PLANTED)
def test_a_planted_fault_is_found_at_its_line(kernel, rule, options):
    findings = launch(kernel, X, fault=True, **options).findings
    finding = next(f for f in findings if f.rule == rule and "# here" in source_at(f.location))
    assert finding.severity is Severity.ERROR
    assert finding.core is not None
    if "# there" in inspect.getsource(kernel):
        assert any("# there" in source_at(place) for place, _ in finding.related)


@pytest.mark.parametrize(("kernel", "rule", "options"), PLANTED)
def test_its_near_miss_is_quiet(kernel, rule, options):
    assert launch(kernel, X, fault=False, **options).findings == []


@pytest.mark.parametrize(("n", "severity"), [(104, Severity.WARNING), (105, Severity.ERROR)])
def test_a_read_past_the_end_is_a_warning_only_within_the_last_block(n, severity):
    (finding,) = launch(lambda core, x, y: dma.copy_pad(core.buffer(f32, n), x, n), X).findings
    assert (finding.rule, finding.severity) == ("gm-out-of-bounds", severity)
    assert finding.byte_range == (400, n * 4)


def test_an_overrun_still_gives_the_values_inside_the_tensor():
    def kernel(core, x, y):
        core.copy_queue(f32, 128).move(y, x, 128)

    ran = launch(kernel, X, y=X)
    assert set(ran.rules) == {"gm-out-of-bounds"}
    np.testing.assert_array_equal(ran.y, X)


def test_a_repeated_fault_is_one_finding_with_a_count_and_the_first_core():
    def kernel(core, x, y):
        for _ in range(5 if core.index else 0):
            vec.fill(core.buffer(f32, 8), 0, 9)

    (finding,) = launch(kernel, X, cores=3).findings
    assert (finding.core, finding.count, finding.byte_range) == (1, 10, (32, 36))


def test_950_does_not_promise_that_a_count_of_zero_does_nothing():
    def kernel(core, x, y):
        vec.fill(core.buffer(f32, 8), 0, 0)

    assert launch(kernel, X).findings == []
    assert [f.severity for f in launch(kernel, X, soc="950").findings] == [Severity.WARNING]


def test_atomics_of_one_kind_need_no_order():
    def kernel(core, x, y):
        ones = filled(core)
        if core.index == 0:
            dma.copy(y, ones, 8)
        core.sync_all()
        core.atomic_add(f32)
        dma.copy(y, ones, 8)
        dma.copy(y, ones, 8)
        core.atomic_off()

    ran = launch(kernel, X, y=X[:8], cores=3)
    assert (ran.findings, ran.y.tolist()) == ([], [7] * 8)


@pytest.mark.parametrize(("auto_sync", "element"), [(True, 8), (False, 16)])
def test_a_scalar_store_may_follow_a_copy_with_auto_sync_or_in_another_line(auto_sync, element):
    def kernel(core, x, y):
        dma.copy(y, filled(core), element)
        y.set(element, 9.0)

    ran = launch(kernel, X, y=X[: element + 1], auto_sync=auto_sync)
    assert (ran.findings, ran.y.tolist()) == ([], [1] * element + [9])


@pytest.mark.parametrize("soc", ["910b", "950"])
@pytest.mark.parametrize("reduce", [vec.reduce_sum, vec.reduce_max])
def test_a_work_buffer_is_in_ub_and_aligned_even_where_it_goes_unused(reduce, soc):
    def kernel(core, x, y, in_gm):
        reduce(core.buffer(f32, 8), filled(core), x if in_gm else core.buffer(f32, 64)[3:], 64)

    assert launch(kernel, X, soc=soc, in_gm=False).rules == ["misaligned-address"]
    with pytest.raises(TypeError, match="works on UB"):
        launch(kernel, X, soc=soc, in_gm=True)


@pytest.mark.parametrize("soc", ["910b", "950"])
@pytest.mark.parametrize(("given", "missing"), [("pitch", "stride"), ("stride", "pitch")])
def test_rows_say_which_distance_is_missing(given, missing, soc):
    def kernel(core, x, y):
        core.copy_queue(f32, 32).move(y, x, 8, rows=4, **{given: 8})

    (finding,) = launch(kernel, X, y=X[:32], soc=soc).findings
    assert f"4 rows, but their {missing} in" in finding.message


@pytest.mark.parametrize(
    "step",
    [
        lambda x, b: vec.abs(b, b, 8.0),
        lambda x, b: vec.abs(b, b, Repeats(8, 1, 8.0)),
        lambda x, b: vec.reduce_sum(b, b, b, 8.0),
        lambda x, b: vec.repeat_sum(b, b, 8.0, 1),
        lambda x, b: dma.copy(b, x, 8.0),
        lambda x, b: dma.copy_pad(b, x, 8, rows=8.0),
        lambda x, b: x[8.0:],
    ],
)
def test_a_float_is_refused_where_an_int_belongs(step):
    with pytest.raises(TypeError, match=r"must be an int, not 8\.0; divide with //"):
        launch(lambda core, x, y: step(x, filled(core)), X)


def test_a_tile_must_be_positive_unless_there_is_no_work():
    def kernel(core, x, y, total, tile):
        assert list(core.tiles(total, total, tile)) == []

    assert launch(kernel, X, total=0, tile=0).findings == []
    for tile in (0, -1):
        with pytest.raises(ValueError, match="a tile of at least 1 element"):
            launch(kernel, X, total=8, tile=tile)


@pytest.mark.parametrize(("writes", "rules"), [(False, []), (True, ["missing-sync"])])
def test_a_vector_write_may_follow_a_scalar_read_but_not_a_scalar_write(writes, rules):
    def kernel(core, y):
        buffer = core.buffer(f32, 8)
        vec.fill(buffer, 1, 8)
        core.barrier()
        buffer.set(0, 2.0) if writes else buffer.get(0)
        vec.fill(buffer, 3, 8)

    assert launch(kernel, auto_sync=False).rules == rules


@pytest.mark.parametrize(("soc", "rules"), [("ascend910b", ["missing-sync"]), ("ascend950", [])])
def test_only_ascend910b_needs_a_barrier_between_vector_instructions(soc, rules):
    def kernel(core, y):
        buffer = core.buffer(f32, 8)
        vec.fill(buffer, 1, 8)
        vec.abs(buffer, buffer, 8)

    assert launch(kernel, auto_sync=False, soc=soc).rules == rules
