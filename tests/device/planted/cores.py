"""Between cores."""

from opkit.lang import Pipe, dma, f16, f32
from tests.device.planted.declaring import filled, planted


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
