"""What operator authors report most."""

from opkit.lang import Pipe, bf16, dma, f16, f32, u8, vec
from tests.device.planted.declaring import filled, planted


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
