"""Every call that a kernel can make, as Python and as the Ascend C that it is exported to."""

import re

import numpy as np
import pytest

from opkit.emit.ascendc.kernel_library import KernelLibrary
from opkit.lang import Core, Global, Local, Queue, cube, dma, vec

_ROWS = """
    vec.abs(out, a, n); vec.relu(out, a, n); vec.exp(out, a, n); vec.ln(out, b, n)
    vec.sqrt(out, b, n); vec.rsqrt(out, b, n); vec.reciprocal(out, b, every_other)
    vec.add(out, a, b, n)
    vec.sub(out, a, b, Repeats(16, 2, 2, 2, b_stride=0)); vec.mul(out, a, b, n)
    vec.div(out, a, b, n); vec.max(out, a, b, n); vec.min(out, a, b, every_other)
    vec.mul_add(out, a, b, n); vec.adds(out, a, 0.1, n); vec.muls(out, a, n, every_other)
    vec.maxs(out, a, t.gain, n); vec.mins(out, a, float("inf"), n); vec.axpy(out, a, -2, n)
    vec.leaky_relu(out, a, 1 / 3, n); vec.fill(out, a.get(3), every_other); vec.arange(out, 2, n)
    vec.bit_not(out.view(u16), a.view(u16), 16)
    vec.bit_and(out.view(u16), a.view(u16), b.view(u16), 16)
    vec.bit_or(out.view(u16), a.view(u16), b.view(u16), 16)
    vec.shift_left(out.view(u16), a.view(u16), 1, 16)
    vec.shift_right(out.view(i32), a.view(i32), n // 64, 8)
    vec.tanh(out, a, work, n); vec.sigmoid(out, a, work, n); vec.erf(out, a, work, n)
    vec.sin(out, a, work, n); vec.cos(out, a, work, n); vec.power(out, b, a, work, n)
    vec.power(out, 2, a, work, n); vec.power(out, b, t.gain, work, n)
    vec.reduce_sum(out, a, work.view(a.dtype), n)
    vec.reduce_max(out[1:], a, work.view(a.dtype), n)
    vec.reduce_min(out, a, work.view(a.dtype), n); vec.repeat_sum(out, a, 20, 2, 1, 3)
    vec.repeat_max(out, a, 64, 1); vec.repeat_min(out, a, 9, 2, 2, dst_stride=2)
    vec.row_max(out, a, work, 3, 16); vec.row_min(out, a, work, 3, 16)
    vec.column_max(out, a, work, 3, 16); vec.column_min(out, a, work, 3, 16)
    vec.broadcast(out, a, work, 2, 16, 0); vec.broadcast(out, a, work, 8, 16, 1)
    vec.spread(out, a, 1); choose(out, a, b, work, "<", n); choose(out, a, b, work, ">=", n)
    rounded(out, a, work, n); dma.copy(out, a, 32); dma.copy(out, a, 16, 2, 32, 16)
"""
ROWS = [row.strip() for row in re.split(r"[;\n]", _ROWS) if row.strip()]
TOUR = (
    """
    inputs = [{ name = "x" }]
    outputs = [{ name = "y" }, { name = "total" }]
    attrs = [{ name = "gain", type = "float", default = 0.3 }]
    signatures = [{ x = ["f16", "f32"], y = "same as x", total = "f32" }]
    variants = [{ tiling = "Tour", kernel = "run" }]
    """,
    f"""
    @struct
    class Tour:
        gain: float

    def infer(x: Tensor, gain: float) -> tuple[Shape, Shape]:
        return ({len(ROWS) + 3}, 128), (16,)

    @strategy
    def only(host: Host, x: Tensor, gain: float) -> Plan:
        return Plan(Tour(gain), 2, workspace=128)
    """,
    """
from .tiling import Tour

def choose(out: Local, a: Local, b: Local, mask: Local, relation: str, n: int) -> None:
    vec.compare(mask, a, b, relation, n)
    vec.select(out, mask, a, b, n)
    vec.compare(mask, a, 0.5, "<=" if n > 1 else "!=", n)
    vec.select(out, mask, out, -1, n)

def other(dtype: DType) -> DType:
    if dtype == f16:
        return f32
    return f16

def as_f32(a: Local, spare: Local, n: int) -> Local:
    if a.dtype == f32:
        return a
    vec.cast(spare, a, "none", n)
    return spare

def rounded(out: Local, a: Local, work: Local, n: int) -> None:
    middle = work.view(other(a.dtype))
    vec.cast(middle, a, "none" if a.dtype.size == 2 else "floor", n)
    if a.dtype.bits == 16 and n > 0:
        vec.cast(out, middle, "ceil", Repeats(64, 2, dst_stride=4))
    values = a
    if a.dtype != f32:
        values = middle
    vec.row_sum(work.view(f32)[256:], values, work[2048:], 4, 8)
    vec.column_sum(work.view(f32)[264:], values, work[2048:], 4, 8)
    out.set(0, work.view(f32).get(257) + work.view(f32).get(265))

def queues(core: Core, dtype: DType) -> tuple[Queue, Queue]:
    source = core.input_queue(dtype, 128)
    return source, core.output_queue(dtype, 128, 1)

def drain(queue: Queue, y: Global) -> None:
    tile = queue.dequeue()
    dma.copy_pad(y, tile, 128)
    queue.free(tile)

def meet(core: Core, total: Global, sums: Local) -> None:
    shared = core.workspace.view(f32)
    shared.set(16 * core.index, sums.get(core.index))
    core.flush()
    if core.index == 0:
        vec.fill(sums, 1, 16)
        core.sync(Pipe.V, Pipe.MTE3)
        dma.copy(total, sums, 16)
    core.sync_all()
    vec.fill(sums, shared.get(16 * (core.count - 1 - core.index)), 16)
    core.set_flag(Pipe.V, Pipe.MTE3)
    core.sync(Pipe.V, Pipe.MTE3)
    core.wait_flag(Pipe.V, Pipe.MTE3)
    core.atomic_add(f32)
    dma.copy(total, sums, 8)
    core.atomic_max(f32)
    dma.copy(total[8:], sums, 8)
    core.atomic_off()
    core.barrier()

@kernel
def run(core: Core, x: Global, y: Global, total: Global, t: Tour) -> None:
    n, every_other = 128, Repeats(8, 4, 2, 2, 2)
    source, result = queues(core, x.dtype)
    copies, work = core.copy_queue(x.dtype, n), core.buffer(u8, 8192)
    source.enqueue(source.load(x, 0, n))
    second = source.alloc()
    dma.copy(second, x[n:], n)
    source.enqueue(second)
    a, b = source.dequeue(), source.dequeue()
    vec.abs(b, b, n)
    require(t.gain < 9, "too much gain")
    if core.index == 0:
"""
    + "".join(
        f"        out = result.alloc()\n        vec.fill(out, 0, n)\n        {row}\n"
        f"        result.store(y, {number} * n, out, n)\n"
        for number, row in enumerate(ROWS)
    )
    + f"""
        tile = copies.alloc()
        dma.copy_pad(tile, x, 27, 4, 32, 30, left=2, right=3, value=1.5)
        copies.enqueue(tile)
        drain(copies, y[{len(ROWS)} * n :])
        out = result.alloc()
        core.saturate(True)
        vec.muls(out, a, 60000, n)
        core.saturate(False)
        core.barrier(Pipe.V)
        result.enqueue(out)
        drain(result, y[{len(ROWS) + 1} * n :])
        copies.move(y[{len(ROWS) + 2} * n :], x, 32, 4, 32, 32)
    meet(core, total, as_f32(a, work.view(f32), 16))
    source.free(a)
    source.free(b)
""",
)


@pytest.mark.parametrize(("soc", "dtype"), [("ascend910b", "float16"), ("ascend950", "float32")])
def test_every_instruction_does_the_same(twins, soc, dtype):
    pair = twins(TOUR, soc=soc)
    x = np.random.default_rng(0).uniform(-2, 2, 256).astype(dtype)
    ours, theirs = pair.outputs(pair.call(x))
    rows = zip([*ROWS, "pad", "saturate", "move"], ours["y"], theirs["y"], strict=True)
    assert [row for row, one, other in rows if one.tobytes() != other.tobytes()] == []
    assert ours["total"].tolist() == theirs["total"].tolist()


def test_every_call_that_a_kernel_can_make_has_a_spelling():
    library = KernelLibrary(None)
    modules = {each.__name__.rpartition(".")[2]: each for each in (vec, dma, cube)}
    names = [
        f"{stem}.{name}"
        for stem, module in modules.items()
        for name, value in vars(module).items()
        if getattr(value, "__module__", "") == module.__name__ and name[0] != "_"
    ]
    for name, cls in {"Core": Core, "Queue": Queue, "Local": Local, "Global": Global}.items():
        names += (f"{name}.{n}" for n in dir(cls) if n[0] != "_" and _is_method(cls, n))
    assert len(names) > 90
    assert [name for name in names if not library.takes(name)] == []


def _is_method(cls, name):
    return getattr(getattr(cls, name), "__module__", "").startswith("opkit.lang")
