"""Waits, queues and state."""

from opkit.lang import Pipe, bf16, f32, i32, u8, vec
from tests.device.planted.declaring import filled, planted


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


@planted("unsupported-dtype")
def operands_of_two_dtypes(core, x, y, fault):
    vec.add(filled(core), filled(core), filled(core, dtype=i32 if fault else f32), 64)  # here
